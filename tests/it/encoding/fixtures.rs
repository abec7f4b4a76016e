//! The reference corpus, items and tiny model, with the vectors that transformers gives for them.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use encoder::{Encoder, EncoderError, Framing, Hardware, Loader, Precision};
use serde::Deserialize;
use serde_json::Value;

use crate::support::{Project, repository};

pub const MINILM: &str = "sentence-transformers/all-MiniLM-L6-v2";
pub const MPNET: &str = "sentence-transformers/all-mpnet-base-v2";
/// Models with random weights, among the fixtures.
pub const TINY_MODELS: [&str; 3] = ["qwen3-tiny", "xlm-roberta-tiny", "mpnet-tiny"];
pub const TOLERANCE: f64 = 1e-4;

pub fn fixture(name: &str) -> PathBuf {
    repository("tests/fixtures/encoder").join(name)
}

#[derive(Deserialize)]
pub struct Expected {
    pub word_vectors: BTreeMap<String, Vec<f64>>,
    pub cosine: BTreeMap<String, BTreeMap<String, f64>>,
    pub dot: BTreeMap<String, BTreeMap<String, f64>>,
    pub item_vectors: BTreeMap<String, Vec<f64>>,
    #[serde(default)]
    pub text_vectors: BTreeMap<String, Vec<f64>>,
}

pub fn expected(model: &str) -> Expected {
    serde_json::from_slice(&fs::read(fixture(&format!("expected-{model}.json"))).unwrap()).unwrap()
}

pub fn widen(vector: &[f32]) -> Vec<f64> {
    vector.iter().copied().map(f64::from).collect()
}

#[track_caller]
pub fn assert_close(got: impl IntoIterator<Item = f64>, wanted: &[f64], what: &str) {
    let got: Vec<f64> = got.into_iter().collect();
    assert_eq!(got.len(), wanted.len(), "{what}");
    for (got, wanted) in got.iter().zip(wanted) {
        assert!(
            (got - wanted).abs() < TOLERANCE,
            "{what}: {got} is not {wanted}"
        );
    }
}

/// Copies the tiny model to `folder`, where a test may change it.
pub fn copy_tiny_model(folder: &Path) {
    copy_model("qwen3-tiny", folder);
}

pub fn copy_model(name: &str, folder: &Path) {
    fs::create_dir_all(folder.join("1_Pooling")).unwrap();
    for (file, content) in files_in(&fixture(name)) {
        fs::write(folder.join(file), content).unwrap();
    }
}

pub fn files_in(folder: &Path) -> BTreeMap<String, Vec<u8>> {
    Project::new().files(folder.to_str().unwrap())
}

/// Sets the keys of `changes` in a JSON object's file, which need not exist.
pub fn edit_json(file: &Path, changes: Value) {
    let mut json: serde_json::Map<_, _> = match fs::read(file) {
        Ok(bytes) => serde_json::from_slice(&bytes).unwrap(),
        Err(_) => Default::default(),
    };
    json.extend(changes.as_object().unwrap().clone());
    fs::write(file, serde_json::to_vec(&json).unwrap()).unwrap();
}

const STUDY: &str = r#"
[vars]
model = "./model"

[stage.items]
op = "items"
file = "items.csv"

[stage.corpus]
op = "corpus"
files = ["corpus.txt"]

[stage.vocab]
op = "vocab"
corpus = "@corpus"
min_df = 2

[stage.embed]
op = "embed_words"
model = "${model}"
vocab = "@vocab"

[stage.embed_items]
op = "embed_items"
model = "${model}"
items = "@items"

[stage.Y]
op = "scores"
words = "@embed"
vocab = "@vocab"
items = "@embed_items"
"#;

/// A project whose `study.toml` takes the reference texts through the tiny model to scores.
pub fn reference_project() -> Project {
    let project = Project::with(&[("study.toml", STUDY)]);
    for file in ["corpus.txt", "items.csv"] {
        project.write(file, fs::read(fixture(file)).unwrap());
    }
    copy_tiny_model(&project.path("model"));
    project
}

#[track_caller]
pub fn assert_scores(
    project: &Project,
    file: &str,
    wanted: &BTreeMap<String, BTreeMap<String, f64>>,
) {
    let rows = project.rows(file);
    for (word, scores) in wanted {
        let row = rows.iter().find(|row| row["word"] == *word).unwrap();
        let got = scores.keys().map(|item| row[item].parse().unwrap());
        assert_close(got, &scores.values().copied().collect::<Vec<_>>(), word);
    }
}

/// The backend of the GPUs, on the one device that every machine has.
pub fn candle_cpu(largest_tensor: usize) -> Hardware {
    Hardware::Candle {
        device: candle_core::Device::Cpu,
        largest_tensor,
    }
}

pub fn in_windows(tokens: usize) -> Framing<'static> {
    Framing {
        window: Some(tokens),
        prompt: None,
    }
}

pub fn load(folder: &Path, hardware: Hardware, precision: Precision) -> Encoder {
    let overrides = hub::Overrides::read(folder).unwrap();
    let loader = Loader::read(folder, &overrides, hardware, precision);
    loader.and_then(Loader::load).unwrap()
}

pub fn on_both_backends(folder: &Path) -> [Encoder; 2] {
    [Hardware::Cpu, candle_cpu(usize::MAX)].map(|hardware| load(folder, hardware, Precision::F32))
}

/// In f32, after the checks of a model's folder.
pub fn load_on_cpu(folder: &Path) -> Result<Encoder, EncoderError> {
    hub::model_files(folder)?;
    let overrides = hub::Overrides::read(folder)?;
    Loader::read(folder, &overrides, Hardware::Cpu, Precision::F32)?.load()
}
