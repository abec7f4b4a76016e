//! Corpus files and replaced word lists, through the binary.

use crate::support::{Project, assert_says};

const PIPELINE: &str = r#"
[vars]
file = "a.txt"

[stage.corpus]
op = "corpus"
files = ["${file}"]
field = ["Problem", "question"]

[stage.vocab]
op = "vocab"
corpus = "@corpus"
min_df = 1
"#;

const TEXT: &str = "Two cats, one café\n\nThe cat ran\n";
const WORDS: &str = "word,documents\ncafé,1\ncat,2\none,1\nrun,1\ntwo,1\n";

fn project() -> Project {
    Project::with(&[("p.toml", PIPELINE), ("a.txt", TEXT)])
}

#[test]
fn the_same_documents_in_another_format_rerun_only_the_reader() {
    let project = project();
    project.run(&["p.toml", "--out", "out"]);
    assert_eq!(project.read("out/vocab/words.csv"), WORDS);
    assert_eq!(
        project.rows("out/corpus/summary.csv")[0]["blank_records"],
        "1"
    );
    for (file, content) in [
        ("b.txt", "\u{feff}Two cats, one café \r\nThe cat ran"),
        ("c.txt", "Two cats, one café\rThe cat ran\r"),
        (
            "a.json",
            r#"[{"Problem": "Two cats, one caf\u00e9", "n": [1]}, {"Problem": null, "question": "The cat ran"}]"#,
        ),
        (
            "b.json",
            "\u{feff}[\"Two cats, one café\", \"The cat ran\"]\n",
        ),
        (
            "a.jsonl",
            "{\"question\": \"no\", \"Problem\": \"Two cats, one café\"}\n\n{\"question\": \"The cat ran\"}",
        ),
        (
            "a.csv",
            "id,problem,question\n1,\"Two cats, one café\",\n2,NA,The cat ran\n",
        ),
        (
            "a.tsv",
            "id\tquestion\n1\tTwo cats, one café\n2\tThe cat ran\n",
        ),
    ] {
        project.write(file, content);
        let counts = project.run(&["p.toml", "--set", &format!("file={file}")]);
        assert_eq!(
            (&counts["ran"], &counts["stages"]["vocab"]["cached"]),
            (&1.into(), &1.into()),
            "{file}"
        );
    }
    project.write(
        "direct.toml",
        "stage.vocab = { op = 'vocab', corpus = 'b.txt', min_df = 1 }",
    );
    assert_eq!(project.run(&["direct.toml"])["ran"], 0);
}

#[test]
fn a_bad_corpus_is_named_with_its_place() {
    let project = project();
    for (file, content, phrases) in [
        (
            "a.jsonl",
            &b"{\"question\": \"a\"}\n{\"body\": \"b\"}"[..],
            ["only body", "line 2"],
        ),
        (
            "b.jsonl",
            b"{\"question\": 3}",
            ["`question` must hold text", "line 1"],
        ),
        ("a.json", b"[{\"question\": \"a\"},\n", ["EOF", "line 2"]),
        ("b.json", b"[[\"a\"]]", ["expected a document", "line 1"]),
        ("a.csv", b"id,body\n1,a\n", ["only id, body", "`field`"]),
        ("b.txt", b"fine\ncaf\xe9\n", ["line 2", "UTF-8"]),
        ("a.pdf", b"%PDF", [".pdf", ".jsonl"]),
    ] {
        project.write(file, content);
        let said = project.run_to(1, &["p.toml", "--set", &format!("file={file}")]);
        assert_says(&said, &[&phrases[..], &[file]].concat());
    }
    for (content, phrase) in [("\n \n", "no document"), ("the 3 of\n", "no words")] {
        project.write("a.txt", content);
        assert_says(&project.run_to(1, &["p.toml"]), &[phrase]);
    }
}

#[test]
fn files_replace_the_stop_list_and_the_dictionary() {
    let project = project();
    project.write("stop.txt", "One\nTWO\n");
    project.write("lemmas.csv", "word,lemma\nCats,feline\ncat,feline\n");
    let settings = [
        "--set",
        "vocab.stop_words=stop.txt",
        "--set",
        "vocab.lemmas=lemmas.csv",
    ];
    let arguments = [&["p.toml", "--out", "out"], &settings[..]].concat();
    project.run(&arguments);
    assert_eq!(
        project.read("out/vocab/words.csv"),
        "word,documents\ncafé,1\nfeline,2\nran,1\nthe,1\n"
    );

    project.write("lemmas.csv", "word,lemma\nsaw,see\nSaw,saw\n");
    assert_says(
        &project
            .itemflow(&[&["run"], &arguments[..]].concat())
            .stderr,
        &["line 3", "two lemmas"],
    );
}
