//! Responses made ready for a response model, with their weights and their absent items.

use crate::ops::prelude::*;
use crate::ops::shared::response_fit::{FitStatistics, MASTERY, THETA};
use crate::values::ids::id_order;
use crate::values::model_summary::{Family, ModelSummary};
use crate::values::person_scores::{Person, PersonScores};
use crate::values::response_model::{DECLARE_ABSENT, ResponseModel};
use base::memory;
use numerics::response::{Patterns, Requirements, footprint};
use std::borrow::Cow;
use std::sync::Arc;

pub struct Sample {
    pub responses: Arc<Responses>,
    /// In id order. One that is declared absent is an item that no one answered.
    items: Vec<ItemId>,
    /// Those of the Q matrix, if one was loaded.
    pub attributes: Vec<String>,
    pub patterns: Patterns,
}

/// Reads responses for an op that has no weighted form.
pub fn load_unweighted(task: &Task, input: &Input<Responses>) -> Result<Arc<Responses>> {
    let problem = "these responses have sampling weights, which this op cannot use; \
        give it a `responses` stage that has the weights' column in `ignore` and no `weight_column`";
    Some(task.load(input)?)
        .filter(|responses| responses.weights().is_none())
        .ok_or_else(|| task.blame(input, problem))
}

pub fn size(persons: usize, items: usize) -> String {
    format!(
        "{} by {}",
        counted(persons, "person"),
        counted(items, "item")
    )
}

impl Sample {
    /// Passes over the items that the bank has dropped.
    pub fn load(task: &Task, input: &Input<Responses>, bank: Option<&ItemBank>) -> Result<Self> {
        let mut responses = task.load(input)?;
        let is_dropped = |item: &ItemId| bank.is_some_and(|bank| bank.is_dropped(item));
        if let Some(bank) = bank.filter(|_| responses.items.iter().any(is_dropped)) {
            let kept = responses.without_dropped(bank);
            responses = Arc::new(kept.blame(task, input)?);
        }
        Self::new(responses, is_dropped, &[])
            .map_err(|error| task.blame(input, error.into_message()))
    }

    /// Takes any answers to these items as missing.
    pub fn load_ignoring(
        task: &Task,
        input: &Input<Responses>,
        ignored: &[ItemId],
    ) -> Result<Self> {
        Self::new(task.load(input)?, |_| false, ignored)
            .map_err(|error| task.blame(input, error.into_message()))
    }

    fn new(
        responses: Arc<Responses>,
        is_dropped: impl Fn(&ItemId) -> bool,
        ignored: &[ItemId],
    ) -> Result<Self> {
        let (given, ignored) = (IdIndex::new(&responses.items)?, IdIndex::new(ignored)?);
        let absent = responses.absent().iter().filter(|item| !is_dropped(item));
        let mut items: Vec<ItemId> = responses.items.iter().chain(absent).cloned().collect();
        items.sort_by_cached_key(id_order);
        let column = |item| {
            given
                .position(item)
                .filter(|_| ignored.position(item).is_none())
        };
        let columns: Vec<Option<usize>> = items.iter().map(column).collect();
        let binary = responses.binary()?;
        let (persons, answers) = (responses.persons.len(), binary.iter().flatten().count());
        let _memory = memory::reserve(
            format!("sorting the answers of {}", size(persons, items.len())),
            footprint::patterns(persons, items.len(), answers),
        )?;
        let cells: Cow<[_]> = if columns.iter().copied().eq((0..items.len()).map(Some)) {
            Cow::Borrowed(binary)
        } else {
            let rows = binary.chunks(responses.items.len().max(1));
            rows.flat_map(|row| columns.iter().map(|&column| row[column?]))
                .collect()
        };
        Ok(Self {
            patterns: Patterns::weighted(items.len(), &cells, responses.weights())?,
            items,
            attributes: Vec::new(),
            responses,
        })
    }

    pub fn items(&self) -> &[ItemId] {
        &self.items
    }

    pub fn unanswered(&self) -> Vec<ItemId> {
        let places = (0..self.items.len()).filter(|&item| !self.patterns.is_answered(item));
        places.map(|item| self.items[item].clone()).collect()
    }

    /// Each person's id and pattern.
    pub fn persons(&self) -> impl Iterator<Item = (&str, usize)> {
        let ids = self.responses.persons.iter().map(String::as_str);
        ids.zip(self.patterns.pattern_of_person().iter().copied())
    }

    /// Reads the responses, with the attributes and the rows of a Q for their items. The bank's dropped items are passed over.
    pub fn load_with_q(
        task: &Task,
        responses: &Input<Responses>,
        input: &Input<QMatrix>,
        bank: &Option<Input<ItemBank>>,
    ) -> Result<(Self, Requirements)> {
        let bank = task.load_optional(bank)?;
        let mut sample = Self::load(task, responses, bank.as_deref())?;
        let q = task.load(input)?;
        let is_kept = |item: &ItemId| !bank.as_ref().is_some_and(|bank| bank.is_dropped(item));
        let (items, rows): (Vec<_>, Vec<_>) = q
            .items()
            .iter()
            .cloned()
            .zip(q.rows())
            .filter(|(item, _)| is_kept(item))
            .unzip();
        let places = match_ids((sample.items(), "the responses"), (&items, "the Q matrix"))
            .map_err(|error| task.blame(input, format!("{error}. {DECLARE_ABSENT}")))?;
        let requirements = Requirements::new(
            q.attributes().len(),
            places.into_iter().map(|place| rows[place]),
        )
        .blame(task, input)?;
        sample.attributes = q.attributes().to_vec();
        Ok((sample, requirements))
    }

    /// The persons and items, in words.
    pub fn size(&self) -> String {
        size(self.patterns.persons(), self.items.len())
    }

    /// The ids of the items whose positions pass a test.
    pub fn items_where(&self, holds: impl Fn(usize) -> bool) -> Vec<String> {
        let items = self.items().iter().enumerate();
        items
            .filter(|&(item, _)| holds(item))
            .map(|(_, id)| id.to_string())
            .collect()
    }

    pub fn summary(
        &self,
        family: Family,
        statistics: &FitStatistics,
        has_standard_errors: bool,
        boundary_items: usize,
    ) -> ModelSummary {
        let patterns = &self.patterns;
        let unanswered_items = self.items_where(|item| !patterns.is_answered(item));
        ModelSummary {
            responses: patterns.fingerprint(),
            persons: patterns.persons(),
            effective_persons: patterns.effective_persons(),
            items: patterns.items() - unanswered_items.len(),
            parameters: statistics.n_parameters,
            log_likelihood: statistics.log_likelihood,
            aic: statistics.aic,
            bic: statistics.bic,
            iterations: statistics.iterations,
            converged: statistics.converged,
            has_standard_errors,
            boundary_items,
            constant_items: self
                .items_where(|item| patterns.is_answered(item) && patterns.is_constant(item)),
            unanswered_items,
            family,
        }
    }

    /// Writes `mastery.csv` or `theta.csv`.
    pub fn save_scores(
        &self,
        task: &Task,
        scores: &PersonScores,
        model: &ResponseModel,
    ) -> Result<()> {
        let output = match scores {
            PersonScores::Mastery(..) => MASTERY,
            PersonScores::Theta(_) => THETA,
        };
        let is_telling = Vec::from_iter(self.items.iter().map(|item| model.tells_apart(item)));
        let persons = self.persons().map(|(id, pattern)| {
            let mut items = self.patterns.items_of(pattern);
            Person {
                id,
                answers: items.len(),
                pattern: items.any(|item| is_telling[item]).then_some(pattern),
            }
        });
        task.write_stream(output.file, |to| Ok(scores.write_csv(persons, to)?))
    }
}
