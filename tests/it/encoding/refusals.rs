//! Models and words that cannot be encoded: when that is found out, and what the user is told.

use std::fs;
use std::time::Duration;

use serde_json::json;

use super::fixtures::{edit_json, reference_project};
use super::hub::{downloads, run};
use super::mock_hub::MockHub;
use crate::support::{Ended, Project, assert_says};

#[test]
fn a_model_that_cannot_run_here_is_refused_before_its_weights_are_downloaded() {
    for (change, phrases) in [
        (
            json!({"model_type": "gpt2"}),
            ["architecture `gpt2`", "xlm-roberta"],
        ),
        (
            json!({"num_hidden_layers": 1_u64 << 40}),
            ["of memory", "itemflow pull"],
        ),
        (
            json!({"vocab_size": u64::MAX}),
            ["of memory", "smaller model"],
        ),
    ] {
        let (project, hub) = (reference_project(), MockHub::start());
        edit_json(&project.path("model/config.json"), change);
        hub.state().folder = project.path("model");
        assert_says(&run(&project, &hub, &[]).expect(1).stderr, &phrases);
        assert!(downloads(&hub.take_requests()).is_empty());
        assert_says(&project.run_to(1, &["study.toml"]), &phrases);
    }
}

#[test]
fn with_the_vectors_cached_a_variant_needs_neither_the_model_nor_the_hub() {
    let (project, hub) = (reference_project(), MockHub::start());
    run(&project, &hub, &[]).expect(0);
    fs::remove_dir_all(project.path("hf")).unwrap();
    hub.take_requests();
    let variant = ["--set", "vocab.min_df=3", "--set", r#"items.drop=["i2"]"#];
    assert_eq!(
        run(&project, &hub, &variant).expect(0).json()["stages"]["Y"]["ran"],
        1
    );
    assert!(hub.take_requests().is_empty() && !project.path("hf").exists());
}

#[test]
#[cfg(unix)]
fn unchanged_weights_are_not_hashed_again_and_yet_an_edit_is_noticed() {
    let (project, hub) = (reference_project(), MockHub::start());
    let encode = |window: usize| {
        let window = format!("embed.window={window}");
        run(&project, &hub, &["-vv", "--set", &window])
    };
    let hashes_weights = |log: &str| {
        (log.lines()).any(|line| line.contains("hashing") && line.ends_with(".safetensors"))
    };
    encode(60).expect(0);
    // A file's times vouch for it only once they are clearly in the past.
    std::thread::sleep(Duration::from_millis(3100));
    assert!(hashes_weights(&encode(61).expect(0).stderr));
    assert!(!hashes_weights(&encode(62).expect(0).stderr));

    let snapshot = format!("hf/hub/models--org--tiny/snapshots/{}", "a".repeat(40));
    let path = project.path(&format!("{snapshot}/model-00001-of-00002.safetensors"));
    let (mut bytes, before) = (fs::read(&path).unwrap(), fs::metadata(&path).unwrap());
    *bytes.last_mut().unwrap() ^= 1;
    fs::write(&path, bytes).unwrap();
    let file = fs::File::open(&path).unwrap();
    file.set_modified(before.modified().unwrap()).unwrap();
    std::thread::sleep(Duration::from_millis(3100));
    assert_says(
        &encode(63).expect(1).stderr,
        &["model-00001", "expected hash"],
    );
}

#[test]
fn a_word_that_the_tokenizer_drops_is_named_with_that_cause() {
    let project = reference_project();
    let drop_omega = json!({"type": "Replace", "pattern": {"String": "ω"}, "content": ""});
    edit_json(
        &project.path("model/tokenizer.json"),
        json!({"normalizer": drop_omega}),
    );
    project.write("corpus.txt", "Cut ωω ribbon\nFold ωω ribbon\n");
    let phrases = ["no vector for ωω", "tokenizer drops", "stop_words"];
    assert_says(&project.run_to(1, &["study.toml"]), &phrases);
    project.write("stop.txt", "ωω\n");
    project.run(&["study.toml", "--set", "vocab.stop_words=stop.txt"]);

    project.write("corpus.txt", "ωω\nωω\n");
    assert_says(&project.run_to(1, &["study.toml"]), &["tokenizer drops"]);
}

#[test]
fn a_tokenizer_with_more_tokens_than_the_weights_is_refused() {
    let project = reference_project();
    let mut tokenizer = project.json("model/tokenizer.json");
    tokenizer["model"]["vocab"]["3"] = json!(5000);
    project.write("model/tokenizer.json", tokenizer.to_string());
    assert_says(
        &project.run_to(1, &["study.toml"]),
        &["tokenizer.json", "token 5000"],
    );
}

#[test]
fn a_document_that_is_too_long_is_refused_with_its_size() {
    let project = reference_project();
    project.write(
        "corpus.txt",
        format!("A ribbon\n{}\n", "x".repeat(17_000_000)),
    );
    let phrases = ["document 2", "17.0 MB", "16.0 MB"];
    assert_says(&project.run_to(1, &["study.toml"]), &phrases);
}

#[test]
#[cfg(target_os = "linux")]
fn more_scores_than_fit_in_memory_are_refused_with_their_size() {
    let vectors = |label: &str, count: usize| {
        let rows = (0..count).map(|number| format!("x{number},1,{number}\n"));
        format!("{label},v1,v2\n{}", String::from_iter(rows))
    };
    let project = Project::with(&[
        ("words.csv", vectors("word", 50_000).as_str()),
        ("items.csv", vectors("id", 2_000).as_str()),
        (
            "study.toml",
            r#"stage.Y = { op = "scores", words = "words.csv", items = "items.csv" }"#,
        ),
    ]);
    let mut limited = std::process::Command::new("sh");
    limited
        .args([
            "-c",
            r#"ulimit -v 4000000; exec "$0" run study.toml -j1 --cache cache"#,
        ])
        .arg(env!("CARGO_BIN_EXE_itemflow"))
        .current_dir(project.path(""));
    let refusal = Ended::of(&mut limited).expect(1).stderr;
    assert_says(&refusal, &["50000 words against 2000 items", "4.0 GB"]);
}
