//! Faults between inputs that can be told before any text is encoded, from the files and the shape of the pipeline.

use crate::values::design::Design;
use crate::values::ids::{ItemId, match_ids};
use crate::values::item_text::Template;
use crate::values::items::ItemBank;
use crate::values::q::QMatrix;
use crate::values::responses::Responses;
use crate::values::scores::Scores;
use crate::values::vectors::Vectors;
use crate::values::words::WordList;
use flow::engine::{Preview, TaskError};
use serde::Deserialize;

/// For an op whose result is about the items of one of its inputs: that input.
const ITEMS_FROM: [(&str, &str); 10] = [
    ("embed_items", "items"),
    ("scores", "items"),
    ("design", "items"),
    ("subsample", "scores"),
    ("factor", "scores"),
    ("adopt", "fits"),
    ("q_matrix", "fit"),
    ("hull", "q"),
    ("permute_q", "q"),
    ("simulate", "q"),
];

pub fn foresee(task: &Preview) -> Result<(), TaskError> {
    // Ratings are refused as they are read.
    let responses = task.value::<Responses>("responses")?;
    match task.op() {
        "embed_items" => keys_name_options(task),
        "design" => {
            framework_exists(task)?;
            same_items(task, ("items", "the bank"), ("q", "the Q matrix"), |_| true)
        }
        "compare_pairs" => {
            framework_exists(task)?;
            same_items(
                task,
                ("items", "the bank"),
                ("ratings", "the ratings"),
                |_| true,
            )
        }
        "factor" => {
            scores_can_be_fitted(task)?;
            same_items(
                task,
                ("scores", "the scores"),
                ("design", "the design"),
                |_| true,
            )
        }
        "efa" | "parallel_analysis" if task.takes::<Scores>("scores") => scores_can_be_fitted(task),
        "gdina" | "hull" => same_items(
            task,
            ("responses", "the responses"),
            ("q", "the Q matrix"),
            |item| !responses.as_ref().is_some_and(|it| it.is_absent(item)),
        ),
        _ => Ok(()),
    }
}

fn keys_name_options(task: &Preview) -> Result<(), TaskError> {
    #[derive(Deserialize)]
    struct Parameters {
        template: String,
        spell_out_key: bool,
    }
    let (bank, given) = (
        task.value::<ItemBank>("items")?,
        task.parameters::<Parameters>()?,
    );
    let template = Template::parse(&given.template)?;
    for item in bank.iter().flat_map(|bank| &bank.items) {
        (template.fill(item, given.spell_out_key)).map_err(|error| task.blame("items", error))?;
    }
    Ok(())
}

fn framework_exists(task: &Preview) -> Result<(), TaskError> {
    #[derive(Deserialize)]
    struct Parameters {
        framework: Option<String>,
    }
    let Parameters { framework } = task.parameters()?;
    if let (Some(bank), Some(name)) = (task.value::<ItemBank>("items")?, framework) {
        (bank.framework(&name)).map_err(|error| task.blame("items", error))?;
    }
    Ok(())
}

fn scores_can_be_fitted(task: &Preview) -> Result<(), TaskError> {
    let Some(items) = items_in_use(task, "scores")? else {
        return Ok(());
    };
    if let Some(scores) = task.value::<Scores>("scores")?
        && scores.items() == items
    {
        (scores.standardized()).map_err(|error| task.blame("scores", error))?;
    }
    let Some([maker]) = task
        .makers("scores")
        .and_then(|it| <[_; 1]>::try_from(it).ok())
    else {
        return Ok(());
    };
    match maker.value::<WordList>("vocab")? {
        Some(words) if words.0.len() <= items.len() => Err(maker.blame(
            "vocab",
            format!(
                "there are {} words for {} items, and a fit needs more words than items; \
                 lower `min_df` or use a larger corpus",
                words.0.len(),
                items.len()
            ),
        )),
        _ => Ok(()),
    }
}

/// Each input comes with what to call it in a message.
fn same_items(
    task: &Preview,
    (first, first_name): (&str, &str),
    (second, second_name): (&str, &str),
    counts: impl Fn(&ItemId) -> bool,
) -> Result<(), TaskError> {
    if let (Some(wanted), Some(mut found)) =
        (items_in_use(task, first)?, items_in_use(task, second)?)
    {
        found.retain(counts);
        match_ids((&wanted, first_name), (&found, second_name))
            .map_err(|error| task.blame(second, error))?;
    }
    Ok(())
}

/// The items that an input will hold, without those that the task's bank has dropped. `None` if that cannot be told.
fn items_in_use(task: &Preview, input: &str) -> Result<Option<Vec<ItemId>>, TaskError> {
    let mut items = items_of(task, input)?;
    if task.takes::<ItemBank>("items") {
        let Some(bank) = task.value::<ItemBank>("items")? else {
            return Ok(None);
        };
        (items.iter_mut()).for_each(|items| items.retain(|item| !bank.is_dropped(item)));
    }
    Ok(items)
}

fn items_of(task: &Preview, input: &str) -> Result<Option<Vec<ItemId>>, TaskError> {
    let labels = |vectors: &Vectors| vectors.labels().iter().map(ItemId::new).collect();
    let known = (task.value::<ItemBank>(input)?.map(|it| it.ids()))
        .or(task.value::<QMatrix>(input)?.map(|it| it.items().to_vec()))
        .or(task.value::<Design>(input)?.map(|it| it.items.clone()))
        .or(task.value::<Scores>(input)?.map(|it| it.items().to_vec()))
        .or(task.value::<Responses>(input)?.map(|it| it.items.clone()))
        .or(task.value::<Vectors>(input)?.map(|it| labels(&it)));
    if known.is_some() {
        return Ok(known);
    }
    let mut lists = Vec::new();
    for maker in task.makers(input).unwrap_or_default() {
        lists.push(match ITEMS_FROM.iter().find(|(op, _)| *op == maker.op()) {
            Some((_, source)) => items_in_use(&maker, source)?,
            None => None,
        });
    }
    lists.dedup();
    Ok(lists.pop().filter(|_| lists.is_empty()).flatten())
}
