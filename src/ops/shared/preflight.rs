//! Checks that several ops make of their inputs in the preflight, before any text is encoded.

use crate::ops::prelude::*;
use crate::values::design::Design;
use crate::values::words::WordList;

/// Refuses responses that are ratings.
pub fn check_responses(task: &PreflightTask, responses: Option<&Input<Responses>>) -> Result<()> {
    if let Some(input) = responses
        && let Some(known) = task.load(input)?
    {
        known.binary().map_err(|error| task.blame(input, error))?;
    }
    Ok(())
}

pub fn check_q_fits_responses(
    task: &PreflightTask,
    q: &Input<QMatrix>,
    responses: &Input<Responses>,
) -> Result<()> {
    check_responses(task, Some(responses))?;
    let known = task.load(responses)?;
    let counts = |item: &ItemId| !known.as_ref().is_some_and(|it| it.is_absent(item));
    check_same_items(
        task,
        (responses, "the responses"),
        (q, "the Q matrix"),
        counts,
    )
}

pub fn check_framework(task: &PreflightTask, items: &Input<ItemBank>, name: &str) -> Result<()> {
    if let Some(bank) = task.load(items)? {
        (bank.framework(name)).map_err(|error| task.blame(items, error))?;
    }
    Ok(())
}

pub fn check_scores(task: &PreflightTask, scores: &Input<Scores>) -> Result<()> {
    let Some(items) = items_in_use(task, scores)? else {
        return Ok(());
    };
    if let Some(known) = task.load(scores)?
        && known.items() == items
    {
        (known.standardized()).map_err(|error| task.blame(scores, error))?;
    }
    if let [maker] = task.makers(scores)[..]
        && let Some(vocab) = maker.input_of::<WordList>()
        && let Some(words) = maker.load(&vocab)?
        && words.0.len() <= items.len()
    {
        let problem = format!(
            "there are {} words for {} items, and a fit needs more words than items; \
             lower `min_df` or use a larger corpus",
            words.0.len(),
            items.len()
        );
        return Err(maker.blame(&vocab, problem));
    }
    Ok(())
}

/// Each input comes with what to call it in a message. `counts` picks the items of the second that must match.
pub fn check_same_items(
    task: &PreflightTask,
    (first, first_name): (&dyn Handle, &str),
    (second, second_name): (&dyn Handle, &str),
    counts: impl Fn(&ItemId) -> bool,
) -> Result<()> {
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
fn items_in_use(task: &PreflightTask, input: &dyn Handle) -> Result<Option<Vec<ItemId>>> {
    let mut items = items_of(task, input)?;
    if let Some(bank) = task.input_of::<ItemBank>() {
        let Some(bank) = task.load(&bank)? else {
            return Ok(None);
        };
        (items.iter_mut()).for_each(|items| items.retain(|item| !bank.is_dropped(item)));
    }
    Ok(items)
}

fn items_of(task: &PreflightTask, input: &dyn Handle) -> Result<Option<Vec<ItemId>>> {
    let labels = |vectors: &Vectors| vectors.labels().iter().map(ItemId::new).collect();
    let known = (task.load_as::<ItemBank>(input)?.map(|it| it.ids()))
        .or((task.load_as::<QMatrix>(input)?).map(|it| it.items().to_vec()))
        .or(task.load_as::<Design>(input)?.map(|it| it.items.clone()))
        .or(task.load_as::<Scores>(input)?.map(|it| it.items().to_vec()))
        .or(task.load_as::<Responses>(input)?.map(|it| it.items.clone()))
        .or(task.load_as::<Vectors>(input)?.map(|it| labels(&it)));
    if known.is_some() {
        return Ok(known);
    }
    let mut lists = Vec::new();
    for maker in task.makers(input) {
        let source = maker.items_from();
        lists.push(source.map_or(Ok(None), |it| items_in_use(&maker, it))?);
    }
    lists.dedup();
    Ok(lists.pop().filter(|_| lists.is_empty()).flatten())
}
