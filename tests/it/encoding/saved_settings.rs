//! The settings that sentence-transformers saves with a model: each is followed, or refused by name.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use encoder::{Framing, Pooling};
use serde::Deserialize;
use serde_json::{Value, json};

use super::encoder::{analyze, vector};
use super::fixtures::{
    assert_close, copy_model, edit_json, fixture, in_windows, load_on_cpu, reference_project, widen,
};
use crate::support::{Project, assert_says};

pub const MODEL: &str = "config_sentence_transformers.json";
pub const SENTENCE: &str = "sentence_bert_config.json";
pub const TOKENIZER: &str = "tokenizer_config.json";

/// What sentence-transformers gives for a model with these edits to its files.
#[derive(Deserialize)]
struct Case {
    model: String,
    edits: Value,
    window: usize,
    texts: BTreeMap<String, Vec<f64>>,
    ribbon: Vec<f64>,
}

/// Copies a model and edits its files. An object's keys are set, a list replaces the file, and null deletes it.
pub fn copy_edited(model: &str, folder: &Path, edits: &Value) {
    copy_model(model, folder);
    for (file, change) in edits.as_object().unwrap() {
        let file = folder.join(file);
        match change {
            Value::Null => fs::remove_file(file).unwrap(),
            Value::Object(_) => edit_json(&file, change.clone()),
            _ => fs::write(file, change.to_string()).unwrap(),
        }
    }
}

pub fn default_prompt() -> Value {
    json!({MODEL: {"prompts": {"query": "query: "}, "default_prompt_name": "query"}})
}

fn project_with(edits: &Value) -> Project {
    let project = reference_project();
    fs::remove_dir_all(project.path("model")).unwrap();
    copy_edited("bert-tiny", &project.path("model"), edits);
    project
}

#[test]
fn vectors_and_windows_are_those_of_sentence_transformers() {
    let cases = fs::read_to_string(fixture("expected-saved-settings.jsonl")).unwrap();
    assert_eq!(cases.lines().count(), 20);
    for line in cases.lines() {
        let case: Case = serde_json::from_str(line).unwrap();
        let what = format!("{} {}", case.model, case.edits);
        let folder = tempfile::tempdir().unwrap();
        copy_edited(&case.model, folder.path(), &case.edits);
        let encoder = load_on_cpu(folder.path()).unwrap();
        let pooling = encoder.pooling().unwrap();
        let encode = |text: &str, framing| encoder.text_vector(text, pooling, framing).unwrap();
        for (text, wanted) in &case.texts {
            assert_close(
                widen(&encode(text, Framing::default()).vector),
                wanted,
                &what,
            );
        }
        let documents = analyze(case.texts.keys().map(String::as_str));
        let sums = encoder.word_sums(&documents, Framing::default()).unwrap();
        assert_close(vector(&sums, "ribbon"), &case.ribbon, &what);

        let long = "a b c ".repeat(50);
        let [own, same, shorter] = [
            Framing::default(),
            in_windows(case.window),
            in_windows(case.window - 1),
        ]
        .map(|framing| encode(&long, framing).vector);
        assert!(own == same && own != shorter, "{what}");
    }
}

#[test]
fn the_prompt_opens_every_window_and_is_no_part_of_the_text() {
    let encoder = load_on_cpu(&fixture("bert-tiny")).unwrap();
    // [CLS], the prompt's three tokens and [SEP] leave room for four tokens of text.
    let framing = Framing {
        window: Some(9),
        prompt: Some("ribbon: "),
    };
    let encode = |text, framing| encoder.word_sums(&analyze([text]), framing).unwrap();
    let long = encode("a b c d e f g h ribbon", framing);
    assert_eq!((long.amounts.tokens, long.amounts.windowed), (10, 1));
    let mut written_out = analyze(["ribbon: g h ribbon"]);
    written_out[0].lemmas.get_mut("ribbon").unwrap().remove(0);
    let wanted = encoder.word_sums(&written_out, Framing::default()).unwrap();
    assert_close(
        vector(&long, "ribbon"),
        &vector(&wanted, "ribbon"),
        "ribbon",
    );

    let prompt = "a ".repeat(70);
    let crowded = Framing {
        window: None,
        prompt: Some(&prompt),
    };
    let refusal = encoder
        .text_vector("b", Pooling::Mean, crowded)
        .err()
        .unwrap();
    assert_says(&refusal.to_string(), &["shorten the `prompt`"]);
}

#[test]
fn a_prompt_is_the_same_from_the_model_a_parameter_or_a_template() {
    let scores = |edits: &Value, settings: &[&str]| {
        let project = project_with(edits);
        let settings = settings.iter().flat_map(|setting| ["--set", setting]);
        project.run(&Vec::from_iter(
            ["study.toml", "--out", "out"].into_iter().chain(settings),
        ));
        project.read("out/Y/scores.csv")
    };
    let (plain, prompted) = (json!({}), default_prompt());
    let (without, with) = (scores(&plain, &[]), scores(&prompted, &[]));
    assert_ne!(without, with);
    let given = [
        r#"embed.prompt="query: ""#,
        r#"embed_items.prompt="query: ""#,
    ];
    assert_eq!(scores(&plain, &given), with);
    assert_eq!(
        scores(&prompted, &[r#"embed_items.template="query: {text}""#]),
        with
    );
    assert_eq!(
        scores(
            &prompted,
            &[r#"embed.prompt="""#, r#"embed_items.prompt="""#]
        ),
        without
    );
}

#[test]
fn a_setting_that_is_not_followed_is_refused_by_name() {
    let last_layer = json!({"method": "forward", "method_output_name": "last_hidden_state"});
    let pooler = json!({"method": "forward", "method_output_name": "pooler_output"});
    let spaced = json!({"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always"});
    for (edits, named) in [
        (
            json!({SENTENCE: {"modality_config": {"text": last_layer, "message": last_layer}}}),
            "chat template",
        ),
        (
            json!({SENTENCE: {"modality_config": {"text": pooler}}}),
            "`modality_config`",
        ),
        (
            json!({SENTENCE: {"transformer_task": "fill-mask"}}),
            "fill-mask",
        ),
        (
            json!({SENTENCE: {"processing_kwargs": {"text": {"add_special_tokens": false}}}}),
            "`add_special_tokens`",
        ),
        (
            json!({SENTENCE: {"processing_kwargs": {"common": {"text_pair": "a"}}}}),
            "`text_pair`",
        ),
        (
            json!({SENTENCE: {"tokenizer_args": {"add_eos_token": true}}}),
            "`add_eos_token`",
        ),
        (
            json!({SENTENCE: {"config_args": {"num_hidden_layers": 1}}}),
            "`num_hidden_layers`",
        ),
        (
            json!({SENTENCE: {"tokenizer_name_or_path": "org/other"}}),
            "`tokenizer_name_or_path`",
        ),
        (
            json!({MODEL: {"default_prompt_name": "absent"}}),
            "`default_prompt_name`",
        ),
        (
            json!({MODEL: {"model_type": "SparseEncoder"}}),
            "SparseEncoder",
        ),
        (json!({MODEL: {"truncate_dim": 0}}), MODEL),
        (
            json!({TOKENIZER: {"added_tokens_decoder": {"200": {"content": "sine"}}}}),
            "`sine`",
        ),
        (
            json!({TOKENIZER: {"add_prefix_space": false}, "tokenizer.json": {"pre_tokenizer": spaced}}),
            "`add_prefix_space`",
        ),
        (
            json!({"modules.json": [{"path": "", "type": "custom_st.Transformer"}]}),
            "`custom_st.Transformer`",
        ),
        (json!({"adapter_config.json": {}}), "adapter"),
    ] {
        let folder = tempfile::tempdir().unwrap();
        copy_edited("bert-tiny", folder.path(), &edits);
        assert_says(
            &load_on_cpu(folder.path()).err().unwrap().to_string(),
            &[named],
        );
    }
}

#[test]
fn a_length_that_is_all_of_the_positions_overrides_nothing() {
    for (model, positions) in [
        ("bert-tiny", 64),
        ("xlm-roberta-tiny", 320),
        ("mpnet-tiny", 320),
    ] {
        let window = |length: f64| {
            let folder = tempfile::tempdir().unwrap();
            copy_edited(
                model,
                folder.path(),
                &json!({TOKENIZER: {"model_max_length": length}}),
            );
            hub::Overrides::read(folder.path()).unwrap().window
        };
        let lengths = [1e30, positions as f64, positions as f64 - 1.0];
        assert_eq!(lengths.map(window), [None, None, Some(positions - 1)]);
    }
}
