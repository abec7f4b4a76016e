//! A cache of 0.2.0, which read fewer of a model's settings: its right vectors serve, and its wrong ones do not.
//!
//! 0.2.0 made the stored cache from its `study.toml`, with bert-tiny as `org/tiny`. It read neither
//! tokenizer_config.json nor config_sentence_transformers.json, so the cache stands for any content of those.

use std::fs;

use serde_json::{Value, json};

use super::fixtures::{MINILM, files_in, fixture};
use super::hub::{command, downloads, run};
use super::mock_hub::MockHub;
use super::saved_settings::{MODEL, SENTENCE, TOKENIZER, copy_edited, default_prompt};
use super::study::shards;
use crate::support::{Ended, Project, assert_says};

fn upgraded(edits: &Value) -> (Project, MockHub) {
    let (project, hub) = (Project::new(), MockHub::start());
    for (file, content) in files_in(&fixture("study-0.2.0")) {
        project.write(&file, content);
    }
    copy_edited("bert-tiny", &project.path("model"), edits);
    hub.state().folder = project.path("model");
    (project, hub)
}

/// The shards that were encoded: of the corpus, of the corpus under `window = 40`, and of the items.
fn encoded(counts: &Value) -> [u64; 3] {
    ["embed", "fixed", "embed_items"].map(|stage| shards(counts, stage, "shards_ran"))
}

fn offline(project: &Project, hub: &MockHub, model: &str) -> Ended {
    Ended::of(command(project, hub, model, &[]).env("HF_HUB_OFFLINE", "1"))
}

#[test]
fn only_vectors_that_a_setting_changes_are_encoded_again() {
    let unused = json!({"prompts": {"query": "query: "}, "truncate_dim": 16});
    for (edits, wanted) in [
        (json!({}), [0, 0, 0]),
        (json!({MODEL: null, TOKENIZER: null}), [0, 0, 0]),
        (
            json!({MODEL: unused, TOKENIZER: {"model_max_length": 512, "strip_accents": true}}),
            [0, 0, 0],
        ),
        (json!({TOKENIZER: {"model_max_length": 20}}), [1, 0, 1]),
        (json!({TOKENIZER: {"do_lower_case": false}}), [1, 1, 1]),
        (json!({MODEL: {"truncate_dim": 8}}), [1, 1, 1]),
        (default_prompt(), [1, 1, 1]),
    ] {
        for model in ["org/tiny", "./model"] {
            let (project, hub) = upgraded(&edits);
            let counts = Ended::of(&mut command(&project, &hub, model, &[]))
                .expect(0)
                .json();
            assert_eq!(encoded(&counts), wanted, "{model} {edits}");
            if wanted == [0, 0, 0] {
                assert!(downloads(&hub.take_requests()).is_empty());
            }
            // The lock now holds the settings.
            let _ = fs::remove_dir_all(project.path("hf"));
            assert_eq!(offline(&project, &hub, model).expect(0).json()["ran"], 0);
        }
    }
}

#[test]
fn a_setting_that_is_now_refused_is_refused_with_the_vectors_cached() {
    let (project, hub) = upgraded(&json!({MODEL: {"model_type": "SparseEncoder"}}));
    assert_says(
        &run(&project, &hub, &[]).expect(1).stderr,
        &["SparseEncoder"],
    );
    assert_says(
        &offline(&project, &hub, "./model").expect(1).stderr,
        &["SparseEncoder"],
    );
}

#[test]
fn a_setting_in_a_file_that_was_hashed_all_along_is_in_the_key_too() {
    let (project, hub) = upgraded(&json!({}));
    // The cache holds what 0.2.0 made of both.
    let with = |config: &str| {
        project.write(&format!("model/{SENTENCE}"), config);
        offline(&project, &hub, "./model")
    };
    let shorter = with(r#"{"processing_kwargs": {"text": {"max_length": 20}}}"#);
    assert_eq!(encoded(&shorter.expect(0).json()), [1, 0, 1]);
    let refused = with(r#"{"config_args": {"layer_norm_eps": 1}}"#);
    assert_says(&refused.expect(1).stderr, &["`layer_norm_eps`"]);
}

#[test]
fn offline_the_vectors_serve_only_if_the_settings_are_known() {
    let (project, hub) = upgraded(&json!({}));
    let refusal = offline(&project, &hub, "org/tiny").expect(1).stderr;
    assert_says(
        &refusal,
        &[TOKENIZER, "Run once where the hub can be reached"],
    );

    let (file, lock) = project.files("cache/models").pop_first().unwrap();
    let lock = String::from_utf8(lock).unwrap().replace("org/tiny", MINILM);
    let file = file
        .replace("org", "sentence-transformers")
        .replace("tiny", "all-MiniLM-L6-v2");
    project.write(&format!("cache/models/{file}"), lock);
    assert_eq!(
        encoded(&offline(&project, &hub, MINILM).expect(0).json()),
        [0, 0, 0]
    );

    let snapshot = format!("hf/hub/models--org--tiny/snapshots/{}", "a".repeat(40));
    copy_edited("bert-tiny", &project.path(&snapshot), &default_prompt());
    assert_eq!(
        encoded(&offline(&project, &hub, "org/tiny").expect(0).json()),
        [1, 1, 1]
    );
    assert!(hub.take_requests().is_empty());
}
