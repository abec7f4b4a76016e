//! `init` for a user's own files.

use crate::support::{Project, assert_says, repository};
use std::fs;

const WORDS: [&str; 12] = [
    "rope", "egg", "train", "coin", "angle", "circle", "price", "tank", "class", "ribbon",
    "garden", "clock",
];

/// A bank of twelve items, a corpus in which word number `n` is in `n` documents, and answers by `cell`.
fn project(framework: bool, cell: impl Fn(usize, usize) -> String) -> Project {
    let mut items = String::from("Code,Wording,format,keying,topic\n");
    for (item, word) in WORDS.iter().enumerate() {
        let topic = if framework {
            ["a", "b", "c"][item % 3]
        } else {
            ""
        };
        items += &format!(
            "I{item},Find the {word} {},{},{},{topic}\n",
            WORDS[item * 5 % 12],
            item % 2,
            if item == 1 { -1 } else { 1 }
        );
    }
    let document = |number: usize| {
        let words = (0..130)
            .filter(|word| word / 5 >= number)
            .map(|word| format!("{}{word} ", WORDS[word % 12]));
        format!("{{\"question\": \"{}\"}}\n", String::from_iter(words))
    };
    let row =
        |person: usize| String::from_iter((0..11).map(|item| format!(",{}", cell(person, item))));
    let header = String::from_iter((0..11).map(|item| format!(",I{item}")));
    Project::with(&[
        ("my data/items.csv", &items),
        (
            "my data/${texts}/a.jsonl",
            &String::from_iter((0..26).map(document)),
        ),
        (
            "my data/answers.csv",
            &format!(
                "age{header}\n{}",
                String::from_iter((0..80).map(|person| format!("30{}\n", row(person))))
            ),
        ),
    ])
}

const INIT: [&str; 10] = [
    "init",
    "new/study",
    "--items",
    "my data/items.csv",
    "--column",
    "id=Code",
    "--column",
    "text=Wording",
    "--responses",
    "my data/answers.csv",
];
const CORPUS: [&str; 2] = ["--corpus", "my data/${texts}"];

fn noise(person: usize, item: usize) -> usize {
    usize::from(blake3::hash(&[person as u8, item as u8]).as_bytes()[0])
}

/// Runs the pipeline to its report, with a small encoder of random weights.
#[track_caller]
fn run_it(project: &Project) -> serde_json::Value {
    let model = format!(
        "model={}",
        repository("tests/fixtures/encoder/qwen3-tiny").display()
    );
    let counts = project.run(&["new/study/study.toml", "--set", &model, "--out", "out"]);
    assert!(project.path("out/report/report.html").exists());
    counts
}

#[test]
fn a_bank_with_a_framework_and_scored_answers_runs_to_its_response_models() {
    let project = project(true, |person, item| match noise(person, item) {
        0..10 => "-9".into(),
        draw => usize::from(draw + person * 2 > 200).to_string(),
    });
    let said = project.says(&[&INIT[..], &CORPUS].concat());
    assert_says(
        &said,
        &[
            "`topic`, with 3 categories",
            "a cutoff of 3 leaves 120 words",
            "[-9]",
        ],
    );
    assert_says(
        &project.read("new/study/study.toml"),
        &[
            "\"../../my data/items.csv\"",
            "each.k = \"3:6\"",
            "each.depth = [2]",
            "absent = [\"I11\"]",
        ],
    );
    run_it(&project);
    assert_eq!(project.rows("out/vocab/summary.csv")[0]["words"], "120");
    assert_eq!(project.rows("out/irt/summary.csv")[0]["persons"], "80");
    assert!(
        project
            .path("out/cdm/origin=framework,revision=initial/summary.csv")
            .exists()
    );

    project.write("new/study/study.toml", "mine");
    assert_says(
        &project.itemflow(&INIT).expect(2).stderr,
        &["already exists"],
    );
}

#[test]
fn ratings_run_with_or_without_a_framework_and_a_corpus() {
    for (framework, corpus) in [
        (true, &CORPUS[..]),
        (false, &CORPUS),
        (true, &[]),
        (false, &[]),
    ] {
        let project = project(framework, |person, item| match noise(person, item) {
            0..5 => "9".into(),
            draw => (1 + (draw + person * 3) / 100).to_string(),
        });
        if framework {
            let bank = project.read("my data/items.csv");
            project.write("my data/items.csv", &bank[..bank.find("I11").unwrap()]);
        }
        assert_says(
            &project.says(&[&INIT, corpus].concat()),
            &["ratings from 1 to 5", "[9]"],
        );
        let counts = run_it(&project);
        assert_eq!(
            project.rows("out/responses/summary.csv")[0]["reversed_items"],
            "1"
        );
        assert_eq!(counts["stages"]["direction"].is_object(), framework);
        assert_eq!(counts["stages"]["vocab"].is_object(), !corpus.is_empty());
        assert!(counts["stages"]["sweep"].is_object() && counts["stages"]["verdict"].is_object());
    }
}

#[test]
fn raw_answers_take_the_banks_keys_and_faults_are_said() {
    let project = Project::with(&[
        (
            "i.csv",
            "id,text,options,key\na,One,x|y|z,B\nb,Two,x|y|z,C\nc,Six,x|y|z,A\n",
        ),
        ("r.csv", "a,b,c\n2,3,1\n1,3,2\n2,9,\n"),
        ("other.csv", "x,y\n1,0\n"),
        ("small.txt", "Two words\n"),
        (
            "c.json",
            "[{\"body\": \"Three longer words, green apples\"}]",
        ),
    ]);
    let init = |folder, more: &[&str]| {
        project.itemflow(&[&["init", folder, "--items", "i.csv"], more].concat())
    };
    assert_says(
        &init("a", &["--responses", "r.csv"]).expect(0).stdout,
        &["the bank's `key`", "[9]"],
    );
    project.run(&["a/study.toml", "--only", "responses", "--out", "out"]);
    assert_eq!(
        project.read("out/responses/responses.csv"),
        "person,a,b,c\n1,1,1,1\n2,0,1,0\n"
    );
    assert_says(
        &init("c", &["--corpus", "c.json", "--field", "body"])
            .expect(0)
            .stdout,
        &["under ten words"],
    );
    for (more, phrase) in [
        (["--corpus", "small.txt"], "2 words for 3 items"),
        (["--corpus", "c.json"], "--field"),
        (["--corpus", "none.txt"], "none.txt"),
        (["--responses", "other.csv"], "no column has the id"),
        (["--responses", "none.csv"], "none.csv"),
        (["--framework", "trait"], "no framework `trait`"),
    ] {
        assert_says(&init("d", &more).expect(2).stderr, &[phrase]);
        assert!(fs::metadata(project.path("d")).is_err());
    }
}

#[test]
fn hull_is_left_out_where_a_q_may_have_many_attributes() {
    let project = Project::new();
    project.says(&["init"]);
    project.run(&["study.toml", "--only", "responses", "--out", "out"]);
    let bank = project.rows("data/items.csv");
    let plain = bank
        .iter()
        .map(|item| format!("{},Some text\n", item["id"]));
    project.write(
        "plain.csv",
        format!("id,text\n{}", String::from_iter(plain)),
    );
    for (items, hulls, fits) in [("data/items.csv", Some(1), 3), ("plain.csv", None, 1)] {
        let folder = format!("{fits}");
        let rest = [
            "--corpus",
            "data/problems.jsonl",
            "--responses",
            "out/responses/responses.csv",
        ];
        project.says(&[&["init", &folder, "--items", items], &rest[..]].concat());
        let plan = project.itemflow(&["plan", "--json", &format!("{folder}/study.toml")]);
        let stages = &plan.expect(0).json()["stages"];
        assert_eq!(stages["hull"]["will_run"].as_u64(), hulls);
        assert_eq!(stages["cdm"]["will_run"], fits);
    }
}

#[test]
fn the_scale_is_told_from_a_common_missing_code_and_across_an_unused_midpoint() {
    for (codes, note) in [
        (["9", "9", "9", "0", "1"], "scored 0 and 1. The codes [9]"),
        (["1", "2", "4", "5", "5"], "ratings from 1 to 5."),
    ] {
        let project = project(true, |person, item| codes[noise(person, item) % 5].into());
        assert_says(&project.says(&INIT), &[note]);
    }
}

#[test]
fn a_key_that_names_no_option_is_refused_and_k_suits_the_items_that_were_rated() {
    let project = project(true, |person, item| {
        (1 + noise(person, item) % 5).to_string()
    });
    let answers = project.read("my data/answers.csv");
    let first_five = answers
        .lines()
        .map(|line| Vec::from_iter(line.split(',').take(6)).join(",") + "\n");
    project.write("my data/answers.csv", String::from_iter(first_five));
    project.says(&INIT);
    run_it(&project);

    project.write(
        "i.csv",
        "id,text,options,key\na,A,x|y,A\nb,B,x|y,B\nc,C,x|y,E\n",
    );
    assert_says(
        &super::init_refusal(&project, &["--items", "i.csv"]),
        &["`E` names none"],
    );
}
