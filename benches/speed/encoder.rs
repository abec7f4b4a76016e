//! MiniLM from text to word vectors beside ONNX Runtime's forward pass, and the text ops at ten times the size.

use crate::measure::{Outcome, Usage, itemflow, measure, repository};
use crate::tables::{Goal, Growths, Races};
use hub;
use itemflow::values::vectors::Vectors;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde::Deserialize;
use std::fs;
use std::path::Path;
use std::process::Command;

const MINILM: &str = "sentence-transformers/all-MiniLM-L6-v2";
/// Of MathQA's 37,297 problems, every twelfth is taken.
const SAMPLE_STEP: usize = 12;

/// What encoder.py prints.
#[derive(Deserialize)]
struct Peer {
    version: String,
    batch: usize,
    seconds: f64,
    tokens: usize,
}

pub fn race(races: &mut Races) -> Outcome<()> {
    let Some(problems) = mathqa_sample()? else {
        races.absent("MathQA in ../shared/data");
        return Ok(());
    };
    let (folder, model) = (tempfile::tempdir()?, downloaded_minilm()?);
    let folder = folder.path();
    let ours = embed_words(folder, &problems)?;
    let mut python = Command::new("python3");
    let found = measure(python.args(["-c", "import onnxruntime, huggingface_hub"])).is_ok();
    let peer = if found {
        let peer = onnx_runtime(folder, &model, &problems)?;
        let tokens = tokens_encoded(folder)?;
        if tokens != peer.tokens {
            return Err(format!("we read {tokens} tokens, and the peer {}", peer.tokens).into());
        }
        let name = format!("ONNX Runtime {}, batches of {}", peer.version, peer.batch);
        Some((name, peer.seconds))
    } else {
        races.absent("ONNX Runtime (with huggingface_hub, for python3)");
        None
    };
    let work = format!(
        "MiniLM over {} MathQA problems ({} tokens), text to word vectors, CPU time on one thread",
        problems.len(),
        tokens_encoded(folder)?
    );
    races.add(&work, ours.cpu, peer, Goal::TimesPeer(1.0));
    Ok(())
}

/// So that no timed run downloads it.
fn downloaded_minilm() -> Outcome<std::path::PathBuf> {
    Ok(hub::fetch(&hub::lock(&MINILM.parse()?, false)?)?)
}

fn mathqa_sample() -> Outcome<Option<Vec<String>>> {
    #[derive(Deserialize)]
    struct Record {
        #[serde(rename = "Problem")]
        problem: String,
    }
    let mut records: Vec<Record> = Vec::new();
    for part in ["dev", "test", "train"] {
        let Ok(json) = fs::read(repository(&format!("../shared/data/mathqa/{part}.json"))) else {
            return Ok(None);
        };
        records.extend(serde_json::from_slice::<Vec<_>>(&json)?);
    }
    let sample = records.into_iter().step_by(SAMPLE_STEP);
    Ok(Some(sample.map(|record| record.problem).collect()))
}

fn onnx_runtime(folder: &Path, model: &Path, texts: &[String]) -> Outcome<Peer> {
    let tokenize = || -> tokenizers::Result<Vec<Vec<u32>>> {
        let mut tokenizer = tokenizers::Tokenizer::from_file(model.join(hub::TOKENIZER))?;
        tokenizer.with_padding(None).with_truncation(None)?;
        let ids = |text: &String| Ok(tokenizer.encode(text.as_str(), true)?.get_ids().to_vec());
        texts.iter().map(ids).collect()
    };
    let (ids, file) = (
        tokenize().map_err(|it| it.to_string())?,
        folder.join("ids.json"),
    );
    fs::write(&file, serde_json::to_vec(&ids)?)?;
    let script = repository("benches/speed/encoder.py");
    let printed = measure(Command::new("python3").arg(script).arg(file))?.stdout;
    Ok(serde_json::from_str(&printed)?)
}

fn tokens_encoded(folder: &Path) -> Outcome<usize> {
    #[derive(Deserialize)]
    struct Summary {
        tokens: usize,
    }
    let mut summary = csv::Reader::from_path(folder.join("out/embed/summary.csv"))?;
    let row: Summary = summary.deserialize().next().ok_or("no summary")??;
    Ok(row.tokens)
}

/// A run on one thread, from an empty cache.
fn run(folder: &Path, pipeline: &str) -> Outcome<Usage> {
    fs::write(folder.join("p.toml"), pipeline.replace("MINILM", MINILM))?;
    measure(&mut itemflow(
        folder,
        &["run", "p.toml", "--jobs", "1", "--out", "out"],
    ))
}

fn embed_words(folder: &Path, documents: &[String]) -> Outcome<Usage> {
    fs::write(folder.join("corpus.json"), serde_json::to_vec(documents)?)?;
    let pipeline = "stage.vocab = { op = 'vocab', corpus = 'corpus.json', min_df = 1 }
                    stage.embed = { op = 'embed_words', model = 'MINILM', vocab = '@vocab' }";
    run(folder, pipeline)
}

pub fn grow(growths: &mut Growths) -> Outcome<()> {
    downloaded_minilm()?;
    let mut add = |work, sizes, small: usize, at: fn(&Path, usize) -> Outcome<Usage>| {
        let usage = |size| at(tempfile::tempdir()?.path(), size);
        growths.add(work, sizes, &usage(small)?, &usage(10 * small)?);
        Outcome::Ok(())
    };
    add(
        "`embed_words`, MiniLM",
        "200 → 2,000 documents",
        200,
        |folder, count| embed_words(folder, &texts(count)?),
    )?;
    add("`embed_items`, MiniLM", "40 → 400 items", 40, embed_items)?;
    add("`scores`, 400 items", "2,000 → 20,000 words", 2_000, scores)
}

/// Texts of 10 to 50 words, drawn from the demo's stories.
fn texts(count: usize) -> Outcome<Vec<String>> {
    let stories = fs::read_to_string(repository("pipelines/demo/data/stories.txt"))?;
    let words: Vec<&str> = stories.split_whitespace().collect();
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let text = |_| {
        let drawn =
            (0..random.random_range(10..=50)).map(|_| words[random.random_range(0..words.len())]);
        Vec::from_iter(drawn).join(" ")
    };
    Ok((0..count).map(text).collect())
}

fn embed_items(folder: &Path, count: usize) -> Outcome<Usage> {
    let mut bank = csv::Writer::from_path(folder.join("items.csv"))?;
    bank.write_record(["id", "text"])?;
    for (number, text) in texts(count)?.into_iter().enumerate() {
        bank.write_record([format!("i{number}"), text])?;
    }
    bank.flush()?;
    run(
        folder,
        "stage.embed = { op = 'embed_items', model = 'MINILM', items = 'items.csv' }",
    )
}

fn scores(folder: &Path, words: usize) -> Outcome<Usage> {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    for (name, count) in [("words", words), ("items", 400)] {
        let rows = (0..count).map(|number| {
            let vector = (0..384).map(|_| random.random_range(-1.0..1.0));
            (format!("{name}{number}"), vector.collect())
        });
        let vectors = Vectors::from_rows(rows)?.to_safetensors()?;
        fs::write(folder.join(format!("{name}.safetensors")), vectors)?;
    }
    let pipeline =
        "stage.Y = { op = 'scores', words = 'words.safetensors', items = 'items.safetensors' }";
    run(folder, pipeline)
}
