//! The `embed_words` op: encodes a corpus, and gives each lemma the mean of its contextual vectors.

use crate::ops::prelude::*;
use crate::values::occurrences::{Occurrences, read_occurrences, write_occurrences};
use encoder::text::Boundaries;
use encoder::{Amounts, Encoder, Framing, Hardware, Loader, Precision, WordTotals};
use flow::engine::{Model, ShardSink};
use std::path::Path;
use std::sync::Arc;

/// About MiniLM's pace on one core.
pub(super) const SECONDS_PER_BYTE: f64 = 6e-5;

/// About 64 shards of a corpus. The more there are, the more of them start alike, which saves a causal model work.
pub(super) const BATCH_COST: f64 = 2.6e6 * SECONDS_PER_BYTE;

/// Gives every lemma of a corpus its contextual vector: the mean of the encoder's last layer over
/// the tokens of an occurrence, then over a document's occurrences, then over the documents.
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct EmbedWords {
    /// A hub name, optionally NAME@REVISION, or a folder that is absolute or starts with a dot.
    model: Model,
    /// A `vocab` stage. Only its occurrences are read, so its cutoff makes no difference.
    vocab: Input<Occurrences>,
    /// Tokens that the model sees at a time; by default its own limit, up to 8192. A longer
    /// document is encoded in windows that overlap by half.
    window: Option<usize>,
    /// Text that goes before a document in every window, such as "query: " for e5; by default the
    /// model's default prompt, if it has one. Its words are not the corpus's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    prompt: Option<String>,
    /// `f32`, the default, or `bf16`, which halves the weights' memory and is faster on a GPU, but
    /// keeps only two or three digits.
    #[serde(default, skip_serializing_if = "Precision::is_default")]
    precision: Precision,
}

impl Op for EmbedWords {
    const NAME: &'static str = "embed_words";
    const REVISION: u32 = 1;
    const COST: f64 = 0.5;
    const METHOD: Option<Method> = Method::new(
        "Each word's vector is the mean over its occurrences in the corpus under {model}.",
        &[],
    );
    const OUTPUTS: &'static [Output] = &[
        Output::of::<Vectors>("vectors.safetensors", "A vector for each lemma.").open(),
        Output::open_table(
            "summary.csv",
            "Vectors, their dimension, and the texts encoded: all, their tokens, and those longer than the window.",
        ),
    ];
    const OPEN_PARAMETERS: &'static [&'static str] = &["window", "prompt", "precision"];
    const SHARD_INPUTS: Option<&'static [&'static str]> = Some(&["model"]);
    const SHARD_BATCH_COST: f64 = BATCH_COST;
    const OPEN_SHARDS: bool = true;

    fn split(&self, task: &Task) -> Result<()> {
        task.stream(&self.vocab, |from, _| {
            let mut boundaries = Boundaries::default();
            let mut documents = read_occurrences(from).peekable();
            while documents.peek().is_some() {
                let (mut shard, mut text_bytes) = (Vec::new(), 0);
                for document in documents.by_ref() {
                    let document = document?;
                    write_occurrences(&mut shard, &document)?;
                    text_bytes += document.text.len();
                    if boundaries.ends_shard(&document.text) {
                        break;
                    }
                }
                task.add_shard(&shard, text_bytes as f64 * SECONDS_PER_BYTE)?;
            }
            Ok(())
        })
    }

    fn vet_model(&self, folder: &Path, memory: Option<u64>) -> Result<()> {
        Ok(Loader::check(folder, self.precision, memory)?)
    }

    fn run_shards(&self, task: &Task, shards: &[Vec<u8>], done: ShardSink) -> Result<()> {
        let documents = shards
            .iter()
            .map(|shard| read_occurrences(&shard[..]).collect());
        let shards: Vec<Vec<_>> = documents.collect::<Result<_, _>>()?;
        let (window, prompt) = (self.window, self.prompt.as_deref());
        let encoder = encoder(task, &self.model, self.precision)?;
        let done = |at, sums| done(at, postcard::to_stdvec(&sums).map_err(Into::into));
        Ok(encoder.word_sums_of_each(&shards, Framing { window, prompt }, done)?)
    }

    fn run(&self, task: &Task) -> Result<()> {
        let mut totals = WordTotals::default();
        for result in task.shard_results() {
            totals.add(postcard::from_bytes(&result?)?)?;
        }
        let amounts = totals.amounts;
        let mut means = totals.into_means().peekable();
        if means.peek().is_none() {
            let problem = "the documents have no words, or the model's tokenizer drops all their \
                           characters; check the stop words, and that the model reads this script";
            return Err(task.blame(&self.vocab, problem));
        }
        let vectors = Vectors::from_rows(means).blame(task, &self.vocab)?;
        save_vectors(task, &vectors, amounts)
    }
}

/// The encoder, which both embedding ops share.
pub(super) fn encoder(task: &Task, model: &Model, precision: Precision) -> Result<Arc<Encoder>> {
    let device = task.device();
    task.model(
        model,
        precision,
        |folder, overrides| {
            Ok(Loader::read(
                folder,
                overrides,
                Hardware::open(device)?,
                precision,
            )?)
        },
        |loader| Ok(loader.load()?),
    )
}

pub(super) fn save_vectors(task: &Task, vectors: &Vectors, amounts: Amounts) -> Result<()> {
    task.save("vectors.safetensors", vectors)?;
    let summary = record![
        "vectors" = vectors.labels().len(),
        "dimension" = vectors.dimension(),
        "texts" = amounts.texts,
        "tokens" = amounts.tokens,
        "windowed_texts" = amounts.windowed
    ];
    task.save("summary.csv", &Table::single(summary))
}
