//! The encoders against transformers, and the models that they must refuse.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use candle_core::{DType, Device};
use itemflow::encoder::{Encoder, Pooling, WordSums, model_pooling};
use itemflow::hub;
use itemflow::text::{Document, Lemmatizer};
use serde_json::json;

use super::fixtures::{MINILM, assert_close, copy_tiny_model, edit_json, expected, fixture};

fn analyze<'a>(texts: impl IntoIterator<Item = &'a str>) -> Vec<Document> {
    let mut lemmatizer = Lemmatizer::english();
    texts
        .into_iter()
        .map(|text| lemmatizer.analyze(text.to_owned()))
        .collect()
}

fn corpus() -> Vec<Document> {
    analyze(fs::read_to_string(fixture("corpus.txt")).unwrap().lines())
}

fn vector(sums: &WordSums, lemma: &str) -> Vec<f64> {
    let row = sums.lemmas.iter().position(|l| l == lemma).unwrap();
    (&sums.sums.row(row) / sums.documents[row] as f64).to_vec()
}

fn assert_agrees_with_transformers(folder: &Path, model: &str) {
    let expected = expected(model);
    let encoder = Encoder::load(folder, None).unwrap();
    let sums = encoder.word_sums(&corpus()).unwrap();
    for (word, wanted) in &expected.word_vectors {
        assert_close(vector(&sums, word), wanted, word);
    }
    let items = csv::Reader::from_path(fixture("items.csv")).unwrap();
    let (ids, texts): (Vec<String>, Vec<String>) = items
        .into_deserialize::<(String, String)>()
        .map(Result::unwrap)
        .unzip();
    let items = encoder
        .text_vectors(&texts, model_pooling(folder).unwrap())
        .unwrap();
    assert_eq!(ids.len(), expected.item_vectors.len());
    for (id, row) in ids.iter().zip(items.vectors.rows()) {
        assert_close(row.to_vec(), &expected.item_vectors[id], id);
    }
}

#[test]
fn qwen3_agrees_with_transformers() {
    assert_agrees_with_transformers(&fixture("qwen3-tiny"), "qwen3-tiny");
}

#[test]
#[ignore = "downloads MiniLM"]
fn minilm_agrees_with_transformers() {
    let lock = hub::lock(&MINILM.parse().unwrap(), false).unwrap();
    assert_agrees_with_transformers(&hub::fetch(&lock).unwrap(), "all-MiniLM-L6-v2");
}

#[test]
fn qwen3_loads_as_newer_libraries_save_it() {
    let folder = tempfile::tempdir().unwrap();
    let model = folder.path();
    copy_tiny_model(model);
    let mut tensors = HashMap::new();
    for file in hub::model_files(model).unwrap() {
        if hub::is_weights(&file) {
            for (name, tensor) in
                candle_core::safetensors::load(model.join(&file), &Device::Cpu).unwrap()
            {
                tensors.insert(
                    format!("model.{name}"),
                    tensor.to_dtype(DType::F32).unwrap(),
                );
            }
            fs::remove_file(model.join(file)).unwrap();
        }
    }
    candle_core::safetensors::save(&tensors, model.join("model.safetensors")).unwrap();
    let rope = json!({"rope_type": "default", "rope_theta": 1e6});
    edit_json(
        &model.join("config.json"),
        json!({"rope_theta": null, "rope_parameters": rope}),
    );
    fs::write(
        model.join("1_Pooling/config.json"),
        r#"{"pooling_mode": "lasttoken"}"#,
    )
    .unwrap();
    assert_agrees_with_transformers(model, "qwen3-tiny");
}

#[test]
fn what_would_give_wrong_vectors_is_refused_by_name() {
    let config = "config.json";
    let pooling = "1_Pooling/config.json";
    for (file, change, named) in [
        (
            config,
            json!({"model_type": "mpnet"}),
            "architecture `mpnet`",
        ),
        (config, json!({"hidden_act": "relu"}), "activation `relu`"),
        (
            config,
            json!({"rope_scaling": {"type": "yarn"}}),
            "rope scaling `yarn`",
        ),
        (
            config,
            json!({"rope_parameters": {"rope_type": "linear"}}),
            "rope scaling `linear`",
        ),
        (
            config,
            json!({"use_sliding_window": true}),
            "sliding-window",
        ),
        (config, json!({"is_causal": false}), "bidirectional"),
        (config, json!({"num_key_value_heads": 3}), "does not divide"),
        (config, json!({"num_attention_heads": 0}), "config.json"),
        (
            config,
            json!({"num_hidden_layers": 3}),
            "`layers.2.input_layernorm.weight` is missing",
        ),
        (
            config,
            json!({"intermediate_size": 65}),
            "shape [64, 32], not [65, 32]",
        ),
        (
            pooling,
            json!({"pooling_mode_max_tokens": true}),
            "max_tokens",
        ),
        (
            "model.safetensors.index.json",
            json!({"weight_map": {"a": "../a.safetensors"}}),
            "../a",
        ),
    ] {
        let folder = tempfile::tempdir().unwrap();
        copy_tiny_model(folder.path());
        edit_json(&folder.path().join(file), change);
        let message = refusal(folder.path());
        assert!(message.contains(named), "{message}");
    }
    let dense = r#"[{"path": "2_Dense", "type": "sentence_transformers.models.Dense"}]"#;
    for (file, content, named) in [
        ("modules.json", Some(dense), "`Dense` module"),
        (
            "model-00002-of-00002.safetensors",
            Some("not weights"),
            "cut short",
        ),
        (
            "model-00002-of-00002.safetensors",
            None,
            "has no model-00002",
        ),
        ("tokenizer.json", None, "has no tokenizer.json"),
        (pooling, None, "Set `pooling`"),
    ] {
        let folder = tempfile::tempdir().unwrap();
        copy_tiny_model(folder.path());
        match content {
            Some(content) => fs::write(folder.path().join(file), content).unwrap(),
            None => fs::remove_file(folder.path().join(file)).unwrap(),
        }
        let message = refusal(folder.path());
        assert!(message.contains(named), "{message}");
    }
}

fn refusal(model: &Path) -> String {
    Encoder::load(model, None)
        .and_then(|_| model_pooling(model))
        .unwrap_err()
        .to_string()
}

#[test]
fn a_word_beyond_the_window_gets_the_vector_of_the_last_window() {
    // Each digit is a token, and so is the closing <|endoftext|>.
    let encoder = Encoder::load(&fixture("qwen3-tiny"), Some(33)).unwrap();
    let word_tokens = encoder.word_sums(&analyze([" ribbon"])).unwrap().tokens as usize;
    let text = format!("{} ribbon", "0123456789".repeat(90));
    let last_window = &text[900 - (32 - word_tokens)..];
    let long = encoder.word_sums(&analyze([text.as_str()])).unwrap();
    let short = encoder.word_sums(&analyze([last_window])).unwrap();
    assert_eq!((long.windowed, short.windowed, short.tokens), (1, 0, 32));
    assert_close(vector(&long, "ribbon"), &vector(&short, "ribbon"), "ribbon");
}

#[test]
fn a_causal_model_gives_the_same_state_however_many_tokens_are_wanted() {
    let encoder = Encoder::load(&fixture("qwen3-tiny"), None).unwrap();
    // Alone, the word's few queries make one block; among many words they come in the third.
    let text = format!("{}ribbon, and more", "xz zx ".repeat(50));
    let mut documents = analyze([text.as_str()]);
    let among_many = encoder.word_sums(&documents).unwrap();
    documents[0].lemmas.retain(|found| found.lemma == "ribbon");
    let alone = encoder.word_sums(&documents).unwrap();
    assert_eq!(among_many.windowed, 0);
    assert_close(
        vector(&among_many, "ribbon"),
        &vector(&alone, "ribbon"),
        "ribbon",
    );
}

#[test]
fn a_long_text_is_the_weighted_mean_of_its_windows() {
    let encoder = Encoder::load(&fixture("qwen3-tiny"), Some(7)).unwrap();
    let texts = ["12345678", "123456", "345678"];
    let result = encoder.text_vectors(&texts, Pooling::Last).unwrap();
    let wanted = &result.vectors.row(1) * 0.75 + &result.vectors.row(2) * 0.25;
    assert_eq!((result.windowed, result.tokens), (1, vec![8, 6, 6]));
    assert_close(
        result.vectors.row(0).to_vec(),
        &wanted.to_vec(),
        "the long text",
    );
}

#[test]
fn equal_documents_each_count() {
    let encoder = Encoder::load(&fixture("qwen3-tiny"), None).unwrap();
    let (first, second) = ("A ribbon and a ribbon.", "Cut the ribbon.");
    let ribbon = |texts: &[&str]| {
        vector(
            &encoder.word_sums(&analyze(texts.to_vec())).unwrap(),
            "ribbon",
        )
    };
    let parts = ribbon(&[first]).into_iter().zip(ribbon(&[second]));
    let wanted: Vec<f64> = parts.map(|(a, b)| (2.0 * a + b) / 3.0).collect();
    assert_close(ribbon(&[first, second, first]), &wanted, "ribbon");
}

#[test]
fn the_number_of_threads_changes_no_bit() {
    let encoder = Encoder::load(&fixture("qwen3-tiny"), None).unwrap();
    let texts: Vec<String> = (0..400)
        .map(|n| format!("Cut {n} ribbons into pieces."))
        .collect();
    let documents = analyze(texts.iter().map(String::as_str));
    let [one, four] = [1, 4].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap();
        pool.install(|| encoder.word_sums(&documents).unwrap().sums)
    });
    assert_eq!(one, four);
}
