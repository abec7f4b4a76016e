//! Devices and precisions. The GPUs' backend runs here on candle's CPU device.

use base::device::Device;
use encoder::text::Document;
use encoder::{Encoder, Framing, Hardware, Pooling, Precision, WordTotals};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::encoder::{analyze, corpus, vector};
use super::fixtures::{
    TINY_MODELS, assert_close, candle_cpu, copy_tiny_model, edit_json, expected, fixture,
    in_windows, load, load_on_cpu, on_both_backends, reference_project, widen,
};
use crate::support::{Project, assert_says};

fn all_word_vectors(encoder: &Encoder, documents: &[Document], window: usize) -> Vec<f64> {
    let mut totals = WordTotals::default();
    totals
        .add(encoder.word_sums(documents, in_windows(window)).unwrap())
        .unwrap();
    let means = totals.into_means();
    means.flat_map(|(_, mean)| widen(&mean)).collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 6,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn the_backends_agree_on_any_mix_of_lengths(
        texts in prop::collection::vec("([a-e]{1,5} |[0-9]{1,9} ){0,6}|([a-e]{1,5} ){40,150}", 1..12),
        window in prop_oneof![4..40usize, 280..=320usize],
    ) {
        let documents = analyze(texts.iter().map(String::as_str));
        for model in TINY_MODELS {
            let [fused, batched] = on_both_backends(&fixture(model));
            let wanted = all_word_vectors(&fused, &documents, window);
            assert_close(all_word_vectors(&batched, &documents, window), &wanted, model);
            let text = format!("a {}", texts.concat());
            let [wanted, got] = [fused, batched]
                .map(|encoder| encoder.text_vector(&text, Pooling::Mean, in_windows(window)).unwrap());
            assert_close(widen(&got.vector), &widen(&wanted.vector), model);
        }
    }
}

#[test]
fn a_batch_that_runs_out_of_memory_is_halved_until_one_text_is_left() {
    let folder = fixture("qwen3-tiny");
    let with_room = |values| load(&folder, candle_cpu(values), Precision::F32);
    let texts = Vec::from_iter((0..300).map(|number| format!("Cut {number} ribbons x{number}")));
    let documents = analyze(texts.iter().map(String::as_str));
    let wanted = all_word_vectors(&load_on_cpu(&folder).unwrap(), &documents, 64);
    // The widest layer has 64 values for a token, so this is room for 100 tokens of some thousands.
    let halved = all_word_vectors(&with_room(6400), &documents, 64);
    assert_close(halved, &wanted, "in halved batches");

    let refusal = with_room(100)
        .word_sums(&corpus(), Framing::default())
        .err()
        .unwrap();
    assert_says(
        &refusal.to_string(),
        &["no memory left for one text", "`window`"],
    );
}

/// The largest distance of a word vector from transformers' in f32, as a share of its length.
fn rounding_error(encoder: &Encoder, model: &str) -> f64 {
    let sums = encoder.word_sums(&corpus(), Framing::default()).unwrap();
    let errors = expected(model)
        .word_vectors
        .into_iter()
        .map(|(word, wanted)| {
            let pairs = vector(&sums, &word).into_iter().zip(&wanted);
            let distance: f64 = pairs.map(|(got, wanted)| (got - wanted).powi(2)).sum();
            (distance / wanted.iter().map(|x| x * x).sum::<f64>()).sqrt()
        });
    errors.fold(0.0, f64::max)
}

#[test]
fn bf16_rounds_the_weights_on_the_cpu_and_the_states_too_on_a_device() {
    for model in TINY_MODELS {
        let [cpu, device] = [Hardware::Cpu, candle_cpu(usize::MAX)]
            .map(|on| rounding_error(&load(&fixture(model), on, Precision::Bf16), model));
        let stored_in_bf16 = model == "qwen3-tiny";
        assert_eq!(cpu < 1e-5, stored_in_bf16, "{model}: {cpu}");
        assert!(cpu < device && device < 0.03, "{model}: {cpu}, {device}");
    }
}

#[test]
#[cfg(any(feature = "cuda", feature = "metal"))]
#[ignore = "needs a GPU"]
fn a_gpu_agrees_with_transformers() {
    let device = if cfg!(feature = "cuda") {
        Device::Cuda(0)
    } else {
        Device::Metal
    };
    for model in TINY_MODELS {
        let on_gpu = |precision| load(&fixture(model), Hardware::open(device).unwrap(), precision);
        super::encoder::assert_encoder_agrees(&on_gpu(Precision::F32), model);
        assert!(rounding_error(&on_gpu(Precision::Bf16), model) < 0.03);
    }
}

#[test]
fn the_precision_is_in_the_key_and_the_device_in_the_lineage() {
    let project = reference_project();
    let model = format!("model={}", fixture("mpnet-tiny").display());
    let run = |more: &[&str]| {
        project.run(&[&["study.toml", "--out", "out", "--set", &model], more].concat())
    };
    run(&[]);
    let file = "out/embed/vectors.safetensors";
    assert_says(&project.says(&["why", file]), &["its model ran on cpu"]);
    let lineage = project.itemflow(&["why", file, "--json"]).json();
    let task = &lineage["tasks"][lineage["task"].to_string()];
    assert_eq!(task["devices"], json!(["cpu"]));
    assert_eq!(task["parameters"].get("precision"), None);
    assert_eq!(
        run(&["--device", "cpu", "--set", "embed.precision=f32"])["ran"],
        0
    );

    // The items' model is loaded in f32 in the same run, and must not stand in.
    let before = project.files("out");
    run(&[
        "--set",
        "embed.precision=bf16",
        "--set",
        "embed_items.window=200",
    ]);
    let changed = |file: &str| project.files("out")[file] != before[file];
    assert!(changed("embed/vectors.safetensors") && !changed("embed_items/vectors.safetensors"));
    assert_says(&project.says(&["why", file]), &["precision = \"bf16\""]);
}

#[test]
fn a_device_that_the_build_lacks_is_refused_before_anything_runs() {
    let project = reference_project();
    for (device, built, phrase) in [
        ("cuda", cfg!(feature = "cuda"), "--features cuda"),
        ("cuda:1", cfg!(feature = "cuda"), "--features cuda"),
        ("metal", cfg!(feature = "metal"), "--features metal"),
        ("gpu", false, "cpu, cuda, cuda:N or metal"),
        ("cuda:-1", false, "is not a device"),
    ] {
        if !built {
            assert_says(
                &project.run_to(2, &["study.toml", "--device", device]),
                &[phrase],
            );
        }
    }
    assert!(!project.path("cache").exists());
}

#[test]
fn a_device_is_stored_as_it_is_written() {
    for (device, text) in [
        (Device::Cpu, "cpu"),
        (Device::Cuda(3), "cuda:3"),
        (Device::Metal, "metal"),
    ] {
        assert_eq!(json!(device), text);
        assert_eq!(
            serde_json::from_value::<Device>(json!(text)).unwrap(),
            device
        );
    }
}

/// Texts that start alike for a few tokens, for more than a causal model shares, or not at all.
fn kindred_texts() -> Vec<String> {
    let starts = [
        String::new(),
        "Cut the ribbon into ".into(),
        "xz zx ribbon ".repeat(25),
    ];
    let ends = [
        "ribbon",
        "ribbon and string",
        "seven equal parts",
        "parts of a long ribbon",
    ];
    let texts = starts
        .iter()
        .flat_map(|start| ends.map(|end| format!("{start}{end}")));
    texts.collect()
}

fn assert_company_changes_no_bit(encoder: &Encoder, model: &str) {
    let (texts, framing) = (kindred_texts(), Framing::default());
    let texts = Vec::from_iter(texts.iter().map(String::as_str));
    for pooling in [Pooling::Mean, Pooling::Last] {
        let mut together = vec![Vec::new(); texts.len()];
        (encoder.text_vector_of_each(&texts, pooling, framing, |at, it| together[at] = it.vector))
            .unwrap();
        for (text, together) in texts.iter().zip(together) {
            let alone = encoder.text_vector(text, pooling, framing).unwrap().vector;
            assert!(alone == together, "{model}: {text}");
        }
    }
    let shard = |first: usize| analyze(texts[first..].iter().copied().step_by(3));
    let shards = [shard(0), shard(1), Vec::new(), shard(2), shard(3)];
    let bytes = |sums| serde_json::to_string(&sums).unwrap();
    let mut together = vec![String::new(); shards.len()];
    (encoder.word_sums_of_each(&shards, framing, |at, sums| together[at] = bytes(sums))).unwrap();
    for (shard, together) in shards.iter().zip(together) {
        assert!(
            bytes(encoder.word_sums(shard, framing).unwrap()) == together,
            "{model}"
        );
    }
}

#[test]
fn no_bit_depends_on_what_else_is_in_a_batch() {
    for model in TINY_MODELS {
        assert_company_changes_no_bit(&load_on_cpu(&fixture(model)).unwrap(), model);
    }
}

#[test]
fn shared_starts_give_each_text_its_own_vector_on_both_backends() {
    let texts = kindred_texts();
    let texts = Vec::from_iter(texts.iter().map(String::as_str));
    let [fused, batched] = on_both_backends(&fixture("qwen3-tiny"));
    let (pooling, framing) = (Pooling::Mean, Framing::default());
    let mut together = vec![Vec::new(); texts.len()];
    (batched.text_vector_of_each(&texts, pooling, framing, |at, it| together[at] = it.vector))
        .unwrap();
    for (text, together) in texts.iter().zip(together) {
        let alone = fused.text_vector(text, pooling, framing).unwrap();
        assert_close(widen(&together), &widen(&alone.vector), text);
    }
}

#[test]
fn an_item_that_cannot_be_encoded_fails_no_task_that_leaves_it_out() {
    let pipeline = "stage.bank = { op = 'items', file = 'i.csv', each.size = { all = {}, less = { drop = ['b'] } } }
        stage.embed = { op = 'embed_items', model = './model', items = '@bank', template = '{text}' }";
    let items = "id,text\na,Cut the ribbon\nb,##\nc,Add the parts\n";
    let project = Project::with(&[("p.toml", pipeline), ("i.csv", items)]);
    copy_tiny_model(&project.path("model"));
    let drops_b = json!({"type": "Replace", "pattern": {"String": "#"}, "content": ""});
    edit_json(
        &project.path("model/tokenizer.json"),
        json!({"normalizer": drops_b}),
    );
    assert_says(
        &project.run_to(1, &["p.toml"]),
        &["embed[size=all] failed", "holds nothing"],
    );
    assert_eq!(
        project.rows("results/p/embed/size=less/vectors.csv").len(),
        2
    );
}
