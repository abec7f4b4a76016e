//! Three models from text to word vectors beside their peers' forward passes, and the text ops at ten times the size.

use crate::measure::{Outcome, Usage, itemflow, measure, repository};
use crate::tables::{Goal, Growths, Races};
use itemflow::values::vectors::Vectors;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde::Deserialize;
use std::fs;
use std::path::Path;
use std::process::Command;

const MINILM: &str = "sentence-transformers/all-MiniLM-L6-v2";
const MPNET: &str = "sentence-transformers/all-mpnet-base-v2";
/// About as many of MathQA's problems as are encoded together.
const BATCH_PROBLEMS: usize = 16_000;
/// About as many as go through the model at once.
const NEIGHBOURS: usize = 25;

/// What encoder.py prints of each.
#[derive(Deserialize)]
struct Peer {
    name: String,
    seconds: f64,
}

pub fn race(races: &mut Races) -> Outcome<()> {
    let Some(problems) = mathqa()? else {
        races.absent("MathQA in ../shared/data");
        return Ok(());
    };
    let every = |step| Vec::from_iter(problems.iter().step_by(step).cloned());
    let imports = "import onnx, onnxruntime, torch, transformers";
    let has_peers = measure(Command::new("python3").args(["-c", imports])).is_ok();
    let mut models = vec![
        ("MiniLM", downloaded(MINILM)?, every(36), 1.15),
        ("MPNet", downloaded(MPNET)?, every(180), 1.15),
    ];
    let qwen3 = tempfile::tempdir()?;
    if has_peers {
        python("make", qwen3.path(), &problems)?;
        models.push((
            "Qwen3 at the 0.6B model's shape",
            qwen3.path().into(),
            neighbours(&problems),
            1.5,
        ));
    } else {
        races.absent("PyTorch and ONNX Runtime (with transformers and onnx, for python3)");
    }
    for (name, model, texts, goal) in models {
        let folder = tempfile::tempdir()?;
        let ours = embed_words(folder.path(), &model, &texts)?.cpu;
        let (count, tokens) = (texts.len(), tokens_encoded(folder.path())?);
        let work = format!(
            "{name} over {count} MathQA problems ({tokens} tokens), text to word vectors, CPU"
        );
        if !has_peers {
            races.add(&work, ours, None, Goal::None);
            continue;
        }
        let printed = python("time", &model, &token_ids(&model, &texts)?)?;
        for Peer { name, seconds } in serde_json::from_str::<Vec<_>>(&printed)? {
            races.add(&work, ours, Some((name, seconds)), Goal::TimesPeer(goal));
        }
    }
    let (model, texts) = (downloaded(MPNET)?, every(180));
    let as_corpus = embed_words(tempfile::tempdir()?.path(), &model, &texts)?.cpu;
    let as_items = embed_items(tempfile::tempdir()?.path(), &model, &texts)?.cpu;
    let work = format!("MPNet over {} items, CPU", texts.len());
    races.add(
        &work,
        as_items,
        Some(("itemflow, as a corpus".into(), as_corpus)),
        Goal::None,
    );
    Ok(())
}

/// So that no timed run downloads it.
fn downloaded(name: &str) -> Outcome<std::path::PathBuf> {
    Ok(hub::fetch(&hub::lock(&name.parse()?, false)?)?)
}

/// A causal model takes hours over the corpus, and scattered problems would not start alike as often as the corpus's do.
/// So these are twelve evenly spaced runs of neighbours, in the sorted order in which one batch of shards is encoded.
fn neighbours(problems: &[String]) -> Vec<String> {
    let mut batch = Vec::from_iter(problems.iter().take(BATCH_PROBLEMS));
    batch.sort();
    let parts = batch.chunks(BATCH_PROBLEMS.div_ceil(12));
    parts
        .flat_map(|part| part.iter().skip(part.len() / 2).take(NEIGHBOURS))
        .map(|&it| it.clone())
        .collect()
}

fn mathqa() -> Outcome<Option<Vec<String>>> {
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
    Ok(Some(
        records.into_iter().map(|record| record.problem).collect(),
    ))
}

fn token_ids(model: &Path, texts: &[String]) -> Outcome<Vec<Vec<u32>>> {
    let tokenize = || -> tokenizers::Result<Vec<Vec<u32>>> {
        let mut tokenizer = tokenizers::Tokenizer::from_file(model.join(hub::TOKENIZER))?;
        tokenizer.with_padding(None).with_truncation(None)?;
        let ids = |text: &String| Ok(tokenizer.encode(text.as_str(), true)?.get_ids().to_vec());
        texts.iter().map(ids).collect()
    };
    Ok(tokenize().map_err(|it| it.to_string())?)
}

/// What a step of encoder.py prints.
fn python(step: &str, model: &Path, input: &impl serde::Serialize) -> Outcome<String> {
    let file = tempfile::NamedTempFile::new()?;
    fs::write(&file, serde_json::to_vec(input)?)?;
    let mut python = Command::new("python3");
    python.arg(repository("benches/speed/encoder.py")).arg(step);
    Ok(measure(python.args([model, file.path()]))?.stdout)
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
    fs::write(folder.join("p.toml"), pipeline)?;
    measure(&mut itemflow(
        folder,
        &["run", "p.toml", "--jobs", "1", "--out", "out"],
    ))
}

fn embed_words(folder: &Path, model: &Path, documents: &[String]) -> Outcome<Usage> {
    fs::write(folder.join("corpus.json"), serde_json::to_vec(documents)?)?;
    let pipeline = format!(
        "stage.vocab = {{ op = 'vocab', corpus = 'corpus.json', min_df = 1 }}
         stage.embed = {{ op = 'embed_words', model = '{}', vocab = '@vocab' }}",
        model.display()
    );
    run(folder, &pipeline)
}

pub fn grow(growths: &mut Growths) -> Outcome<()> {
    let model = downloaded(MINILM)?;
    let mut add = |work, sizes, small: usize, at: &dyn Fn(&Path, usize) -> Outcome<Usage>| {
        let usage = |size| at(tempfile::tempdir()?.path(), size);
        growths.add(work, sizes, &usage(small)?, &usage(10 * small)?);
        Outcome::Ok(())
    };
    add(
        "`embed_words`, MiniLM",
        "200 → 2,000 documents",
        200,
        &|folder, count| embed_words(folder, &model, &texts(count)?),
    )?;
    add(
        "`embed_items`, MiniLM",
        "40 → 400 items",
        40,
        &|folder, count| embed_items(folder, &model, &texts(count)?),
    )?;
    add(
        "`scores`, 400 items",
        "2,000 → 20,000 words",
        2_000,
        &scores,
    )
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

fn embed_items(folder: &Path, model: &Path, texts: &[String]) -> Outcome<Usage> {
    let mut bank = csv::Writer::from_path(folder.join("items.csv"))?;
    bank.write_record(["id", "text"])?;
    for (number, text) in texts.iter().enumerate() {
        bank.write_record([&format!("i{number}"), text])?;
    }
    bank.flush()?;
    run(
        folder,
        &format!(
            "stage.embed = {{ op = 'embed_items', model = '{}', items = 'items.csv' }}",
            model.display()
        ),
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
