//! From texts to scores through the binary, and what each change encodes again.

use itemflow::values::vectors::Vectors;
use serde_json::{Value, json};

use super::fixtures::{
    MINILM, assert_close, assert_scores, edit_json, expected, fixture, reference_project,
};
use crate::support::{Project, assert_says};

/// `itemflow run study.toml` into `out`, with these overrides.
#[track_caller]
fn run(project: &Project, settings: &[&str]) -> Value {
    let settings = settings.iter().flat_map(|setting| ["--set", setting]);
    let arguments: Vec<_> = ["study.toml", "--out", "out"]
        .into_iter()
        .chain(settings)
        .collect();
    project.run(&arguments)
}

pub fn shards(counts: &Value, stage: &str, kind: &str) -> u64 {
    counts["stages"][stage][kind].as_u64().unwrap_or(0)
}

fn encoded(counts: &Value) -> [u64; 2] {
    ["embed", "embed_items"].map(|stage| shards(counts, stage, "shards_ran"))
}

fn assert_study_agrees(model_setting: &str, reference: &str) {
    let (project, expected) = (reference_project(), expected(reference));
    assert_eq!(encoded(&run(&project, &[model_setting])), [1, 3]);
    assert_scores(&project, "out/Y/scores.csv", &expected.cosine);
    for (stage, wanted) in [
        ("embed", &expected.word_vectors),
        ("embed_items", &expected.item_vectors),
    ] {
        let vectors = Vectors::from_safetensors(
            &project.files("out")[&format!("{stage}/vectors.safetensors")],
        )
        .unwrap();
        for (label, wanted) in wanted {
            let row = vectors.labels().get_index_of(label).unwrap();
            assert_close(vectors.values().row(row).to_vec(), wanted, label);
        }
    }
    assert_eq!(run(&project, &[model_setting, "Y.metric=dot"])["ran"], 1);
    assert_scores(&project, "out/Y/scores.csv", &expected.dot);
}

#[test]
fn qwen3_gives_the_scores_of_transformers() {
    assert_study_agrees("model=./model", "qwen3-tiny");
}

#[test]
fn xlm_roberta_and_mpnet_give_the_scores_of_transformers() {
    for model in ["xlm-roberta-tiny", "mpnet-tiny"] {
        assert_study_agrees(&format!("model={}", fixture(model).display()), model);
    }
}

#[test]
#[ignore = "downloads MiniLM"]
fn minilm_gives_the_scores_of_transformers() {
    assert_study_agrees(&format!("model={MINILM}"), "all-MiniLM-L6-v2");
}

#[test]
fn a_cutoff_or_a_dropped_item_encodes_nothing_and_a_changed_model_everything() {
    let project = reference_project();
    run(&project, &[]);
    let counts = run(&project, &["vocab.min_df=3"]);
    assert_eq!((&counts["ran"], encoded(&counts)), (&json!(2), [0, 0]));
    assert_eq!(
        project.read("out/vocab/words.csv"),
        "word,documents\nequal,3\ntriangle,4\n"
    );
    assert_eq!(project.rows("out/Y/scores.csv").len(), 2);

    assert_eq!(encoded(&run(&project, &[r#"items.drop=["i2"]"#])), [0, 0]);
    assert!(project.read("out/Y/scores.csv").starts_with("word,i1,i3\n"));

    edit_json(
        &project.path("model/config.json"),
        json!({"rope_theta": 100}),
    );
    assert_eq!(encoded(&run(&project, &[])), [1, 3]);
}

/// Few tokens for their bytes, which keeps many shards quick.
fn documents(numbers: std::ops::Range<usize>) -> String {
    let filler = "<|endoftext|>".repeat(40);
    numbers
        .map(|n| format!("Cut {n} ribbons {filler} at an angle.\n"))
        .collect()
}

#[test]
fn shards_follow_the_content_and_not_the_threads() {
    let project = reference_project();
    project.write("corpus.txt", documents(0..900));
    let first = encoded(&project.run(&[
        "study.toml",
        "--out",
        "one",
        "--jobs",
        "1",
        "--cache",
        "other",
    ]))[0];
    assert!(first >= 8, "{first}");
    project.run(&["study.toml", "--out", "out", "--jobs", "4"]);
    for file in [
        "embed/vectors.safetensors",
        "embed_items/vectors.safetensors",
        "Y/scores.csv",
    ] {
        assert!(
            project.files("one")[file] == project.files("out")[file],
            "{file}"
        );
    }

    project.write(
        "corpus.txt",
        documents(0..900).replace("Cut 450 ", "Fold 450 "),
    );
    assert!((1..=2).contains(&encoded(&run(&project, &[]))[0]));

    project.write("corpus.txt", documents(0..900));
    project.write("more.txt", "A new ribbon.\n");
    let counts = run(&project, &[r#"corpus.files=["more.txt", "corpus.txt"]"#]);
    assert_eq!(
        (
            encoded(&counts)[0],
            shards(&counts, "embed", "shards_cached")
        ),
        (1, first - 1)
    );
}

#[test]
fn a_repeated_shard_counts_each_time() {
    let project = reference_project();
    let vector = |corpus: String| {
        project.write("corpus.txt", corpus);
        run(&project, &["vocab.min_df=1"]);
        let vectors =
            Vectors::from_safetensors(&project.files("out")["embed/vectors.safetensors"]).unwrap();
        vectors
            .values()
            .row(vectors.labels().get_index_of("ribbon").unwrap())
            .to_owned()
    };
    // Longer than any shard, so that each copy is a shard of its own.
    let (long, short) = (
        format!("A ribbon{}\n", "<|endoftext|>".repeat(10_000)),
        "Cut the ribbon\n",
    );
    let wanted = (vector(long.clone()) * 2.0 + vector(short.into())) / 3.0;
    assert_close(
        vector(format!("{long}{long}{short}")),
        &wanted.to_vec(),
        "ribbon",
    );
    assert_eq!(
        project.rows("out/embed/summary.csv")[0]["windowed_texts"],
        "2"
    );
}

#[test]
fn the_template_builds_the_reference_texts_from_options_and_keys() {
    let project = reference_project();
    project.write(
        "items.csv",
        "id,text,options,key\n\
         i3,Solve 3x + 4 = 19.,,5\n\
         i2,A square has a side of 7 cm. What is its area?,A) 14 cm² | B) 28 cm² | C) 49 cm²,C\n\
         i1,What is 2/5 of 35?,,14\n",
    );
    run(&project, &[]);
    assert_scores(&project, "out/Y/scores.csv", &expected("qwen3-tiny").cosine);

    run(
        &project,
        &[
            r#"embed_items.template="Q: {text}\n({key})""#,
            "embed_items.spell_out_key=false",
        ],
    );
    let text = &project.rows("out/embed_items/texts.csv")[1]["text"];
    assert_eq!(
        text,
        "Q: A square has a side of 7 cm. What is its area?\n(C)"
    );
}

#[test]
fn settings_that_cannot_work_are_explained() {
    let project = reference_project();
    project.write("keyed.csv", "id,text,options,key\nq7,Pick,A) 1 | B) 2,D\n");
    for (status, setting, phrases) in [
        (
            2,
            r#"embed_items.template="{txet}""#,
            ["{txet}", "the fields are"],
        ),
        (2, "vocab.min_df=0", ["min_df", "at least 1"]),
        (1, "vocab.min_df=50", ["word list is empty", "min_df"]),
        (1, "embed.window=513", ["513", "from 3 to 512"]),
        (1, "items.file=keyed.csv", ["q7", "key `D`"]),
    ] {
        assert_says(
            &project.run_to(status, &["study.toml", "--set", setting]),
            &phrases,
        );
    }
}
