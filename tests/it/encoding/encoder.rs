//! The encoders against transformers, and the models that they must refuse.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use candle_core::{DType, Device};
use encoder::text::{Document, Lemmatizer};
use encoder::{Encoder, Framing, Pooling, WordSums, WordTotals};
use serde_json::json;

use super::fixtures::{
    MINILM, MPNET, assert_close, copy_model, copy_tiny_model, edit_json, expected, fixture,
    in_windows, load_on_cpu, on_both_backends, widen,
};

pub fn analyze<'a>(texts: impl IntoIterator<Item = &'a str>) -> Vec<Document> {
    let mut lemmatizer = Lemmatizer::english();
    texts
        .into_iter()
        .map(|text| lemmatizer.analyze(text.to_owned()))
        .collect()
}

pub fn corpus() -> Vec<Document> {
    analyze(fs::read_to_string(fixture("corpus.txt")).unwrap().lines())
}

pub fn vector(sums: &WordSums, lemma: &str) -> Vec<f64> {
    let mut totals = WordTotals::default();
    totals.add(sums.clone()).unwrap();
    widen(
        &totals
            .into_means()
            .find(|(found, _)| found == lemma)
            .unwrap()
            .1,
    )
}

fn tiny() -> Encoder {
    load_on_cpu(&fixture("qwen3-tiny")).unwrap()
}

fn assert_agrees_with_transformers(folder: &Path, model: &str) {
    for encoder in on_both_backends(folder) {
        assert_encoder_agrees(&encoder, model);
    }
}

pub fn assert_encoder_agrees(encoder: &Encoder, model: &str) {
    let expected = expected(model);
    let sums = encoder.word_sums(&corpus(), Framing::default()).unwrap();
    for (word, wanted) in &expected.word_vectors {
        assert_close(vector(&sums, word), wanted, word);
    }
    let items = csv::Reader::from_path(fixture("items.csv")).unwrap();
    let texts: HashMap<String, String> = items.into_deserialize().map(Result::unwrap).collect();
    let items = (expected.item_vectors.iter()).map(|(id, wanted)| (&texts[id], wanted));
    for (text, wanted) in items.chain(&expected.text_vectors) {
        let item = encoder.text_vector(text, encoder.pooling().unwrap(), Framing::default());
        assert_close(widen(&item.unwrap().vector), wanted, text);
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
fn mpnet_agrees_with_transformers() {
    assert_agrees_with_transformers(&fixture("mpnet-tiny"), "mpnet-tiny");
}

#[test]
#[ignore = "downloads MPNet"]
fn all_mpnet_base_agrees_with_transformers() {
    let lock = hub::lock(&MPNET.parse().unwrap(), false).unwrap();
    assert_agrees_with_transformers(&hub::fetch(&lock).unwrap(), "all-mpnet-base-v2");
}

#[test]
fn xlm_roberta_and_roberta_agree_with_transformers() {
    let folder = tempfile::tempdir().unwrap();
    copy_model("xlm-roberta-tiny", folder.path());
    assert_agrees_with_transformers(folder.path(), "xlm-roberta-tiny");
    edit_json(
        &folder.path().join("config.json"),
        json!({"model_type": "roberta"}),
    );
    assert_agrees_with_transformers(folder.path(), "xlm-roberta-tiny");
}

#[test]
fn the_window_leaves_out_the_positions_that_padding_takes() {
    for model in ["xlm-roberta-tiny", "mpnet-tiny"] {
        for encoder in on_both_backends(&fixture(model)) {
            let encode = |window| {
                encoder.text_vector(
                    &"a ".repeat(700),
                    Pooling::Mean,
                    Framing {
                        window,
                        prompt: None,
                    },
                )
            };
            assert_eq!(
                encode(None).unwrap().vector,
                encode(Some(320)).unwrap().vector
            );
            let refusal = encode(Some(321)).err().unwrap().to_string();
            assert!(refusal.contains("from 4 to 320"), "{refusal}");
        }
    }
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
        (config, json!({"model_type": "t5"}), "architecture `t5`"),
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
    let pooling = load_on_cpu(model).and_then(|encoder| encoder.pooling());
    pooling.unwrap_err().to_string()
}

#[test]
fn a_word_beyond_the_window_gets_the_vector_of_the_last_window() {
    // Each digit is a token, and so is the closing <|endoftext|>.
    let encoder = tiny();
    let encode = |text: &str| encoder.word_sums(&analyze([text]), in_windows(33)).unwrap();
    let word_tokens = encode(" ribbon").amounts.tokens;
    let text = format!("{} ribbon", "0123456789".repeat(90));
    let (long, short) = (encode(&text), encode(&text[900 - (32 - word_tokens)..]));
    assert_eq!(
        (
            long.amounts.windowed,
            short.amounts.windowed,
            short.amounts.tokens
        ),
        (1, 0, 32)
    );
    assert_close(vector(&long, "ribbon"), &vector(&short, "ribbon"), "ribbon");
}

#[test]
fn a_causal_model_gives_the_same_state_however_many_tokens_are_wanted() {
    let encoder = tiny();
    // Alone, the word's queries make one block; among many words they come in a later one.
    let text = format!("{}ribbon, and more", "xz zx ".repeat(50));
    let mut documents = analyze([text.as_str()]);
    let among_many = encoder.word_sums(&documents, Framing::default()).unwrap();
    documents[0].lemmas.retain(|lemma, _| lemma == "ribbon");
    let alone = encoder.word_sums(&documents, Framing::default()).unwrap();
    assert_eq!(among_many.amounts.windowed, 0);
    assert_close(
        vector(&among_many, "ribbon"),
        &vector(&alone, "ribbon"),
        "ribbon",
    );
}

#[test]
fn a_long_text_is_the_weighted_mean_of_its_windows() {
    let encoder = tiny();
    let [long, first, second] = ["12345678", "123456", "345678"].map(|text| {
        encoder
            .text_vector(text, Pooling::Last, in_windows(7))
            .unwrap()
    });
    let parts = widen(&first.vector).into_iter().zip(widen(&second.vector));
    let wanted: Vec<f64> = parts.map(|(a, b)| 0.75 * a + 0.25 * b).collect();
    assert_eq!((long.amounts.windowed, first.amounts.windowed), (1, 0));
    assert_close(widen(&long.vector), &wanted, "the long text");
}

#[test]
fn a_text_that_is_tokenized_in_pieces_keeps_its_tokens_and_their_places() {
    for model in ["bert-tiny", "qwen3-tiny", "xlm-roberta-tiny"] {
        let encoder = load_on_cpu(&fixture(model)).unwrap();
        let encode = |repeats| {
            let text = format!("{}ribbon", "the café a ".repeat(repeats));
            let mut documents = analyze(["ribbon"]);
            let span = (text.len() - "ribbon".len(), text.len());
            documents[0].lemmas.insert("ribbon".into(), vec![span]);
            documents[0].text = text;
            encoder.word_sums(&documents, in_windows(32)).unwrap()
        };
        let [short, longer, long] = [100, 101, 45_100].map(encode);
        let per_repeat = longer.amounts.tokens - short.amounts.tokens;
        assert_eq!(
            long.amounts.tokens,
            short.amounts.tokens + 45_000 * per_repeat
        );
        assert_close(vector(&long, "ribbon"), &vector(&short, "ribbon"), model);
    }
}

#[test]
fn equal_documents_each_count() {
    let encoder = tiny();
    let (first, second) = ("A ribbon and a ribbon.", "Cut the ribbon.");
    let ribbon = |texts: &[&str]| {
        vector(
            &encoder
                .word_sums(&analyze(texts.to_vec()), Framing::default())
                .unwrap(),
            "ribbon",
        )
    };
    let parts = ribbon(&[first]).into_iter().zip(ribbon(&[second]));
    let wanted: Vec<f64> = parts.map(|(a, b)| (2.0 * a + b) / 3.0).collect();
    assert_close(ribbon(&[first, second, first]), &wanted, "ribbon");
}
