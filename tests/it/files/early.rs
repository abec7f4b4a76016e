//! Faults in raw inputs are found by `plan`, and by `run` before anything is encoded.

use crate::support::{Project, assert_says, repository};

const PIPELINE: &str = r#"
[stage]
items = { op = "items", file = "items.csv" }
responses = { op = "responses", file = "responses.csv" }
corpus = { op = "corpus", files = ["corpus.txt"] }
vocab = { op = "vocab", corpus = "@corpus", min_df = 1 }
embed = { op = "embed_words", model = "${model}", vocab = "@vocab" }
embed_items = { op = "embed_items", model = "${model}", items = "@items" }
Y = { op = "scores", words = "@embed", vocab = "@vocab", items = "@embed_items" }
design = { op = "design", items = "@items", framework = "topic", anchors = "anchors.csv" }
central = { op = "design", items = "@items", framework = "level", anchors = "central", vectors = "@embed_items" }
fit = { op = "factor", scores = "@Y", design = "@design", max_iterations = 3 }
own = { op = "factor", scores = "@Y", design = "design.csv", max_iterations = 3 }
Q = { op = "q_matrix", fit = "@fit" }
semantic = { op = "gdina", q = "@Q", responses = "@responses", starts = 1 }
expert = { op = "gdina", q = "q.csv", responses = "@responses", starts = 1, max_iterations = 2 }
"#;

fn project() -> Project {
    let model = repository("tests/fixtures/encoder/qwen3-tiny");
    Project::with(&[
        ("p.toml", &format!("vars.model = {model:?}{PIPELINE}")),
        (
            "items.csv",
            "id,text,topic,level\na,Add two,x,1\nb,Cut rope,x,1\nc,Buy eggs,x,2\n",
        ),
        ("responses.csv", "a,b,c\n1,0,1\n0,0,1\n1,1,0\n"),
        ("corpus.txt", "Zoe cuts ribbons\nMice eat cheese\n"),
        ("anchors.csv", "framework,category,rank,item\ntopic,x,1,a\n"),
        ("design.csv", "item,F\na,1\nb,1\nc,-1\n"),
        ("q.csv", "item,A\na,1\nb,1\nc,1\n"),
    ])
}

#[test]
fn each_fault_is_found_before_any_encoding() {
    for (file, text, phrases) in [
        (
            "items.csv",
            "id,text,topic,level\na,One,x,1\nA,Two,y,1\n",
            &["items.csv", "line 3", "twice"][..],
        ),
        (
            "items.csv",
            "id,text,topic\na,One,x\nb,Two,x\nc,Three,x\n",
            &["no framework `level`"],
        ),
        (
            "items.csv",
            "id,text,options,key,topic,level\na,One,A) 1 | B) 2,D,x,1\nb,Two,,,x,1\nc,Three,,,x,2\n",
            &["item a", "names none of its options"],
        ),
        (
            "responses.csv",
            "a,b,c\n1,0,1\n0,-9,1\n",
            &["responses.csv", "line 3", "`-9`"],
        ),
        (
            "responses.csv",
            "a,b,z\n1,0,1\n",
            &["semantic", "in the responses but not in the Q matrix: z"],
        ),
        ("corpus.txt", "\n", &["no document"]),
        (
            "corpus.txt",
            "the mice eat cheese\n",
            &["3 words for 3 items", "`min_df`"],
        ),
        (
            "anchors.csv",
            "framework,category,rank,item\ntopic,x,1,z\n",
            &["anchors.csv", "z", "not in the bank"],
        ),
        (
            "design.csv",
            "item,F\na,1\nb,1\n",
            &["design.csv", "not in the design: c"],
        ),
        (
            "q.csv",
            "item,A\na,1\nb,1\nz,1\n",
            &["q.csv", "not in the responses: z"],
        ),
        (
            "q.csv",
            "item,A,Remarks\na,1,easy\n",
            &["q.csv", "line 2", "`Remarks`", "ignore = [\"Remarks\"]"],
        ),
    ] {
        let project = project();
        project.write(file, text);
        assert_says(
            &project.itemflow(&["plan", "p.toml"]).expect(2).stderr,
            phrases,
        );
        assert!(!project.path("cache").exists());

        let ended = project.itemflow(&["run", "p.toml", "--json"]).expect(1);
        assert_says(&ended.stderr, phrases);
        let stages = &ended.json()["stages"];
        assert_eq!(
            [&stages["embed"]["ran"], &stages["embed_items"]["ran"]],
            [0, 0],
            "{text}"
        );
    }
}

#[test]
fn sound_inputs_pass_and_their_tasks_count_and_are_logged_as_run() {
    let project = project();
    project.says(&["plan", "p.toml"]);
    let counts = project.run(&["p.toml"]);
    assert_eq!([&counts["ran"], &counts["cached"]], [14, 0]);
    assert!(!project.says(&["log", "p.toml"]).contains(" cached\n"));
    assert_eq!(project.run(&["p.toml"])["ran"], 0);

    // A plan reads what the cache holds, and adds nothing to it.
    let objects = project.files("cache/objects");
    let ended = project.itemflow(&["plan", "p.toml", "--set", "vocab.min_df=2"]);
    assert_says(&ended.expect(2).stderr, &["0 words for 3 items"]);
    assert!(project.files("cache/objects") == objects);

    // With nothing to encode, a fault holds back only what depends on it.
    project.write("q.csv", "item,A\nz,1\n");
    let counts = project
        .itemflow(&["run", "p.toml", "--json"])
        .expect(1)
        .json();
    assert_eq!([&counts["failed"], &counts["skipped"]], [1, 0]);
}

#[test]
fn a_plan_finds_the_faults_of_a_scores_file() {
    let project = project();
    project.write(
        "p.toml",
        "stage.fit = { op = 'factor', scores = 'y.csv', design = 'design.csv' }",
    );
    for (rows, phrases) in [
        (
            "w,1,2,3\nx,1,5,2\ny,1,3,7\nz,1,0,1\n",
            &["item a", "the same score"][..],
        ),
        ("w,1,2,3\nx,2,,2\n", &["line 3", "column `b`", "missing"]),
        ("w,1,2,3\nx,2,NA,2\n", &["line 3", "column `b`", "missing"]),
        ("w,1,2,3\nx,2,1,2\n", &["2 words for 3 items"]),
        (
            "w,1,2,3\nx,2,5,2\ny,4,3,7\nz,1,0,1\nTotal,9,9,9\n",
            &["line 6", "`Total`"],
        ),
        (
            "W,1,2,3\nx,2,5,2\ny,4,3,7\nz,1,0,1\nsum,8,10,13\n",
            &["line 6", "`sum`"],
        ),
        (
            "w,1,2,3\nx,2,5,2\ny,4,3,7\nz,1,0,1\nmean,2,2.5,3.25\n",
            &["line 6", "`mean`"],
        ),
    ] {
        project.write("y.csv", format!("word,a,b,c\n{rows}"));
        let said = project.itemflow(&["plan", "p.toml"]).expect(2).stderr;
        assert_says(&said, &[&["y.csv"], phrases].concat());
    }
    project.write(
        "y.csv",
        "word,a,b,c\nw,1,2,3\nx,2,5,2\ny,4,3,7\nz,1,0,1\ntotal,3,1,9\n",
    );
    project.says(&["plan", "p.toml"]);
}
