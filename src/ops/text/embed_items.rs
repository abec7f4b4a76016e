//! The `embed_items` op: encodes each item's text as a vector.

use crate::ops::prelude::*;
use crate::ops::text::embed_words::{BATCH_COST, SECONDS_PER_BYTE, encoder, save_vectors};
use crate::values::item_text::{DEFAULT_TEMPLATE, Template};
use encoder::{Amounts, Framing, Loader, Pooling, Precision, TextVector};
use flow::engine::{Model, ShardSink};
use std::path::Path;

/// Gives every item a vector, from its problem, options and key, by the model's own pooling.
#[serde_inline_default]
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct EmbedItems {
    /// A hub name, optionally NAME@REVISION, or a folder that is absolute or starts with a dot.
    model: Model,
    /// The item bank.
    items: Input<ItemBank>,
    /// The text that is embedded, with the fields {text}, {options} and {key}. A line with a
    /// field that an item lacks is left out.
    #[serde_inline_default(DEFAULT_TEMPLATE.into())]
    template: String,
    /// Shows a key that is a letter as the text of that option.
    #[serde_inline_default(true)]
    spell_out_key: bool,
    /// Replaces the pooling in the model's 1_Pooling/config.json, or stands in for it.
    pooling: Option<Pooling>,
    /// Tokens that the model sees at a time; by default its own limit, up to 8192. A longer item
    /// gets the mean of its overlapping windows.
    window: Option<usize>,
    /// Text that goes before an item in every window, such as "query: " for e5; by default the
    /// model's default prompt, if it has one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    prompt: Option<String>,
    /// `f32`, the default, or `bf16`, which halves the weights' memory and is faster on a GPU, but
    /// keeps only two or three digits.
    #[serde(default, skip_serializing_if = "Precision::is_default")]
    precision: Precision,
}

impl Op for EmbedItems {
    const NAME: &'static str = "embed_items";
    const REVISION: u32 = 1;
    const METHOD: Option<Method> = Method::new("The items were embedded with {model}.", &[]);
    const OUTPUTS: &'static [Output] = &[
        Output::of::<Vectors>("vectors.safetensors", "A vector for each item.").open(),
        Output::open_table("vectors.csv", "The same vectors."),
        Output::of::<Table>(
            "texts.csv",
            "The text that was embedded for each item, and its tokens.",
        ),
        Output::open_table(
            "summary.csv",
            "Vectors, their dimension, and the texts encoded: all, their tokens, and those longer than the window.",
        ),
    ];
    const OPEN_PARAMETERS: &'static [&'static str] = &[
        "template",
        "spell_out_key",
        "pooling",
        "window",
        "prompt",
        "precision",
    ];
    const SHARD_INPUTS: Option<&'static [&'static str]> = Some(&["model"]);
    const SHARD_BATCH_COST: f64 = BATCH_COST;
    const OPEN_SHARDS: bool = true;

    fn check(&self) -> Result<(), Invalid> {
        let template = Template::parse(&self.template);
        template
            .map(drop)
            .map_err(|error| Invalid::new("template", error))
    }

    /// Each item is a shard, so its vector owes not a bit to the others, and dropping one encodes nothing.
    fn split(&self, task: &Task) -> Result<()> {
        for (_, text) in self.texts(task)? {
            task.add_shard(text.as_bytes(), text.len() as f64 * SECONDS_PER_BYTE)?;
        }
        Ok(())
    }

    fn vet_model(&self, folder: &Path, memory: Option<u64>) -> Result<()> {
        Ok(Loader::check(folder, self.precision, memory)?)
    }

    fn run_shards(&self, task: &Task, shards: &[Vec<u8>], done: ShardSink) -> Result<()> {
        let encoder = encoder(task, &self.model, self.precision)?;
        let pooling = self.pooling.map_or_else(|| encoder.pooling(), Ok)?;
        let (window, prompt) = (self.window, self.prompt.as_deref());
        let framing = Framing { window, prompt };
        // A template that begins with the prompt does not get it twice.
        let repeated = Some(encoder.prompt(framing)).filter(|&it| self.template.starts_with(it));
        let texts = shards.iter().map(|shard| {
            let text = str::from_utf8(shard)?;
            Ok(repeated
                .and_then(|it| text.strip_prefix(it))
                .unwrap_or(text))
        });
        let texts: Vec<_> = texts.collect::<Result<_>>()?;
        let done = |at, vector| done(at, postcard::to_stdvec(&vector).map_err(Into::into));
        Ok(encoder.text_vector_of_each(&texts, pooling, framing, done)?)
    }

    fn preflight(&self, task: &PreflightTask) -> Result<()> {
        let (bank, template) = (task.load(&self.items)?, Template::parse(&self.template)?);
        for item in bank.iter().flat_map(|bank| &bank.items) {
            (template.fill(item, self.spell_out_key)).map_err(|it| task.blame(&self.items, it))?;
        }
        Ok(())
    }

    fn items_from(&self) -> Option<&dyn Handle> {
        Some(&self.items)
    }

    fn run(&self, task: &Task) -> Result<()> {
        let mut texts = Table::new(["id", "text", "tokens"]);
        let (mut rows, mut total) = (Vec::new(), Amounts::default());
        for ((id, text), result) in self.texts(task)?.into_iter().zip(task.shard_results()) {
            let TextVector { vector, amounts } = postcard::from_bytes(&result?)?;
            texts.push(row![&id, text, amounts.tokens]);
            rows.push((id, vector));
            total += amounts;
        }
        let vectors = Vectors::from_rows(rows)?;
        task.save("texts.csv", &texts)?;
        task.save("vectors.csv", &vectors.to_table("id"))?;
        save_vectors(task, &vectors, total)
    }
}

impl EmbedItems {
    /// Each item's id and text.
    fn texts(&self, task: &Task) -> Result<Vec<(String, String)>> {
        let (bank, template) = (task.load(&self.items)?, Template::parse(&self.template)?);
        let texts = bank.items.iter().map(|item| {
            let text = template.fill(item, self.spell_out_key);
            Ok((item.id.to_string(), text.blame(task, &self.items)?))
        });
        texts.collect()
    }
}
