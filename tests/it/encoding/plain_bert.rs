//! BERT against the textbook forward pass, on a small model with random weights.

use std::collections::HashMap;
use std::fs;

use candle_core::{D, Device, Result, Tensor};
use encoder::text::Document;
use encoder::{Encoder, Framing, Pooling, WordTotals};
use rand::{Rng, SeedableRng};
use serde_json::json;

use super::fixtures::{assert_close, fixture, on_both_backends, widen};

const HIDDEN: usize = 24;
const INNER: usize = 40;
const HEADS: usize = 2;
const LINEAR: [(&str, [usize; 2]); 6] = [
    ("attention.self.query", [HIDDEN, HIDDEN]),
    ("attention.self.key", [HIDDEN, HIDDEN]),
    ("attention.self.value", [HIDDEN, HIDDEN]),
    ("attention.output.dense", [HIDDEN, HIDDEN]),
    ("intermediate.dense", [INNER, HIDDEN]),
    ("output.dense", [HIDDEN, INNER]),
];

fn random_weights() -> HashMap<String, Tensor> {
    let mut shapes = Vec::new();
    let mut norms = vec!["embeddings".to_owned()];
    for (table, rows) in [("word", 331), ("position", 400), ("token_type", 2)] {
        shapes.push((
            format!("embeddings.{table}_embeddings.weight"),
            vec![rows, HIDDEN],
        ));
    }
    for layer in ["encoder.layer.0", "encoder.layer.1"] {
        for (name, shape) in LINEAR {
            shapes.push((format!("{layer}.{name}.weight"), shape.to_vec()));
            shapes.push((format!("{layer}.{name}.bias"), vec![shape[0]]));
        }
        norms.extend([
            format!("{layer}.attention.output"),
            format!("{layer}.output"),
        ]);
    }
    for norm in norms {
        shapes.extend(["gamma", "beta"].map(|n| (format!("{norm}.LayerNorm.{n}"), vec![HIDDEN])));
    }
    let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(1);
    let tensors = shapes.into_iter().map(|(name, shape)| {
        let values = (0..shape.iter().product()).map(|_| rng.random_range(-0.8f32..0.8));
        let tensor = Tensor::from_vec(values.collect(), shape, &Device::Cpu);
        (format!("bert.{name}"), tensor.unwrap())
    });
    tensors.collect()
}

fn plain_forward(weights: &HashMap<String, Tensor>, ids: &[u32]) -> Result<Tensor> {
    let get = |name: &str| &weights[&format!("bert.{name}")];
    let norm = |x: Tensor, name: &str| {
        let x = x.broadcast_sub(&x.mean_keepdim(1)?)?;
        x.broadcast_div(&(x.sqr()?.mean_keepdim(1)? + 1e-12)?.sqrt()?)?
            .broadcast_mul(get(&format!("{name}.LayerNorm.gamma")))?
            .broadcast_add(get(&format!("{name}.LayerNorm.beta")))
    };
    let table = |name: &str| get(&format!("embeddings.{name}_embeddings.weight"));
    let words = table("word").index_select(&Tensor::new(ids, &Device::Cpu)?, 0)?;
    let placed = (words + table("position").narrow(0, 0, ids.len())?)?;
    let mut x = norm(
        placed.broadcast_add(&table("token_type").get(0)?)?,
        "embeddings",
    )?;
    for layer in ["encoder.layer.0", "encoder.layer.1"] {
        let linear = |x: &Tensor, number: usize| {
            let name = format!("{layer}.{}", LINEAR[number].0);
            let product = x.matmul(&get(&format!("{name}.weight")).t()?)?;
            product.broadcast_add(get(&format!("{name}.bias")))
        };
        let heads = |number| {
            let split = linear(&x, number)?.reshape((ids.len(), HEADS, HIDDEN / HEADS))?;
            split.transpose(0, 1)?.contiguous()
        };
        let scores =
            (heads(0)?.matmul(&heads(1)?.t()?)? / ((HIDDEN / HEADS) as f64).sqrt())?.exp()?;
        let shares = scores.broadcast_div(&scores.sum_keepdim(D::Minus1)?)?;
        let mixed = shares
            .matmul(&heads(2)?)?
            .transpose(0, 1)?
            .flatten_from(1)?;
        x = norm(
            (linear(&mixed, 3)? + x)?,
            &format!("{layer}.attention.output"),
        )?;
        x = norm(
            (linear(&linear(&x, 4)?.gelu_erf()?, 5)? + x)?,
            &format!("{layer}.output"),
        )?;
    }
    Ok(x)
}

#[test]
fn packed_texts_of_any_length_match_the_plain_forward_pass() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let weights = random_weights();
    candle_core::safetensors::save(&weights, folder.path().join("model.safetensors"))?;
    fs::copy(
        fixture("qwen3-tiny/tokenizer.json"),
        folder.path().join("tokenizer.json"),
    )?;
    let config = json!({
        "model_type": "bert", "hidden_act": "gelu", "hidden_size": HIDDEN,
        "intermediate_size": INNER, "num_attention_heads": HEADS, "num_hidden_layers": 2,
        "vocab_size": 331, "type_vocab_size": 2, "max_position_embeddings": 400,
    });
    fs::write(folder.path().join("config.json"), config.to_string())?;

    let encoders = on_both_backends(folder.path());
    (encoders.iter()).try_for_each(|encoder| assert_plain(encoder, &weights))
}

fn assert_plain(encoder: &Encoder, weights: &HashMap<String, Tensor>) -> Result<()> {
    let tokenizer = tokenizers::Tokenizer::from_file(fixture("qwen3-tiny/tokenizer.json")).unwrap();
    let digits = "3141592653".repeat(40);
    let texts = [1, 399, 17, 127, 128, 2, 300].map(|length| &digits[..length]);
    // Each document's only word is its last digit, and is named by the document's length.
    let documents = texts.map(|text| Document {
        text: text.to_owned(),
        lemmas: [(text.len().to_string(), vec![(text.len() - 1, text.len())])].into(),
    });
    let mut totals = WordTotals::default();
    totals
        .add(encoder.word_sums(&documents, Framing::default()).unwrap())
        .unwrap();
    let words: HashMap<_, _> = totals.into_means().collect();

    for text in texts {
        let states = plain_forward(weights, tokenizer.encode(text, true).unwrap().get_ids())?;
        let pooled = |pooling| {
            encoder
                .text_vector(text, pooling, Framing::default())
                .unwrap()
                .vector
        };
        for (got, wanted) in [
            (pooled(Pooling::Mean), states.mean(0)?),
            (pooled(Pooling::Cls), states.get(0)?),
            (pooled(Pooling::Last), states.get(text.len())?),
            (
                words[&text.len().to_string()].clone(),
                states.get(text.len() - 1)?,
            ),
        ] {
            assert_close(widen(&got), &widen(&wanted.to_vec1()?), text);
        }
    }
    Ok(())
}
