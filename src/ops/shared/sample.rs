//! Responses made ready for a response model, with their weights and their absent items.

use crate::ops::prelude::*;
use crate::ops::shared::response_fit::{FitStatistics, MASTERY, THETA};
use crate::values::categories::{Categories, category_of};
use crate::values::ids::id_order;
use crate::values::model_summary::{Family, ModelSummary};
use crate::values::person_scores::{Person, PersonScores};
use crate::values::response_model::{DECLARE_ABSENT, Estimates, ResponseModel};
use base::memory;
use indexmap::IndexSet;
use numerics::response::identification::Caution;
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
    /// `None` for binary responses.
    pub categories: Option<Categories>,
    /// If this sample's items are the steps of ordered items: the sample of those.
    whole: Option<Box<Sample>>,
}

/// Reads binary responses for an op that has no weighted form.
pub fn load_unweighted(task: &Task, input: &Input<Responses>) -> Result<Arc<Responses>> {
    let problem = "these responses have sampling weights, which this op cannot use; \
        give it a `responses` stage that has the weights' column in `ignore` and no `weight_column`";
    let responses = task.load(input)?;
    responses.binary().blame(task, input)?;
    Some(responses)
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
    /// Binary responses. Like each way of loading, it passes over the items that the bank has dropped.
    pub fn load(task: &Task, input: &Input<Responses>, bank: Option<&ItemBank>) -> Result<Self> {
        Self::load_with(task, input, bank, |_| Ok(None), &[])
    }

    /// Responses on any scale. An item's categories are the scores that someone got.
    pub fn load_ordered(
        task: &Task,
        input: &Input<Responses>,
        bank: Option<&ItemBank>,
    ) -> Result<Self> {
        Self::load_with(task, input, bank, Categories::observed, &[])
    }

    /// In a model's own categories or steps. Answers to the items that it has no estimates for are taken as missing.
    pub fn load_for(
        model: &ResponseModel,
        task: &Task,
        input: &Input<Responses>,
        bank: Option<&ItemBank>,
    ) -> Result<Self> {
        let categories = |responses: &Responses| match &model.categories {
            Some(own) if own.scale != responses.scale() => Err(DataError::Whole(format!(
                "these are scores from {}, and the model's were from {}; read them in a `responses` stage with the same `scale`",
                responses.scale(),
                own.scale
            ))),
            own => Ok(own.clone()),
        };
        let sample = Self::load_with(task, input, bank, categories, &model.unanswered)?;
        match model.estimates {
            Estimates::Gdina { .. } => sample.into_steps(),
            _ => Ok(sample),
        }
    }

    fn load_with(
        task: &Task,
        input: &Input<Responses>,
        bank: Option<&ItemBank>,
        categories: impl Fn(&Responses) -> Result<Option<Categories>, DataError>,
        ignored: &[ItemId],
    ) -> Result<Self> {
        let mut responses = task.load(input)?;
        let is_dropped = |item: &ItemId| bank.is_some_and(|bank| bank.is_dropped(item));
        if let Some(bank) = bank.filter(|_| responses.items.iter().any(is_dropped)) {
            let kept = responses.without_dropped(bank);
            responses = Arc::new(kept.blame(task, input)?);
        }
        let categories = categories(&responses).blame(task, input)?;
        Self::new(responses, categories, is_dropped, ignored)
            .map_err(|error| task.blame(input, error.into_message()))
    }

    fn new(
        responses: Arc<Responses>,
        categories: Option<Categories>,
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
        let patterns = match &categories {
            None => binary_patterns(&responses, &columns)?,
            Some(categories) => ordered_patterns(&responses, &columns, &categories.of(&items))?,
        };
        Ok(Self {
            patterns,
            items,
            attributes: Vec::new(),
            responses,
            categories,
            whole: None,
        })
    }

    /// Makes a binary item of each step from a score to the next, which only those who reached it answered.
    /// The step to the score 2 of `I1` is `I1:2`, and an item with one step keeps its id.
    fn into_steps(self) -> Result<Self> {
        let Some(categories) = &self.categories else {
            return Ok(self);
        };
        let mut items = Vec::new();
        for (item, scores) in self.items.iter().zip(categories.of(&self.items)) {
            match &scores[1..] {
                [_] => items.push(item.clone()),
                scores => items.extend(scores.iter().map(|it| ItemId::new(format!("{item}:{it}")))),
            }
        }
        IdIndex::new(&items)?;
        let persons = self.patterns.persons();
        let _memory = reserve_sorting(persons, items.len(), persons * items.len())?;
        let patterns = self
            .patterns
            .steps(self.responses.weights())
            .map_err(|error| {
                TaskError::failed(format!(
                    "each step from one score to the next counts as an item, and {error}"
                ))
            })?;
        Ok(Self {
            responses: self.responses.clone(),
            items,
            attributes: Vec::new(),
            patterns,
            categories: self.categories.clone(),
            whole: Some(Box::new(self)),
        })
    }

    /// The sample of the items as they were answered, if this is one of their steps.
    pub fn whole(&self) -> &Self {
        self.whole.as_deref().unwrap_or(self)
    }

    /// A caution on the items that skip a score.
    pub fn unused_scores(&self) -> Option<Caution> {
        let scores = self.categories.as_ref()?.of(&self.items);
        let skips = |&item: &usize| {
            !self.patterns.is_constant(item)
                && scores[item].windows(2).any(|it| it[1].abs_diff(it[0]) > 1)
        };
        let items = Vec::from_iter((0..self.items.len()).filter(skips));
        (!items.is_empty()).then_some(Caution::UnusedScores(items))
    }

    pub fn items(&self) -> &[ItemId] {
        &self.items
    }

    pub fn unanswered(&self) -> Vec<ItemId> {
        let places = (0..self.items.len()).filter(|&item| !self.patterns.is_answered(item));
        places.map(|item| self.items[item].clone()).collect()
    }

    /// Each person's id, pattern and number of answers.
    pub fn persons(&self) -> impl Iterator<Item = (&str, usize, usize)> {
        let ids = self.responses.persons.iter().map(String::as_str);
        let whole = &self.whole().patterns;
        let patterns = self
            .patterns
            .pattern_of_person()
            .iter()
            .zip(whole.pattern_of_person());
        (ids.zip(patterns)).map(|(id, (&own, &of_whole))| (id, own, whole.items_of(of_whole).len()))
    }

    /// Reads the responses, with the attributes and the rows of a Q for their items. The bank's dropped items are passed over.
    /// If `is_sequential`, the items are steps, and one without a row of its own has its item's.
    pub fn load_with_q(
        task: &Task,
        responses: &Input<Responses>,
        input: &Input<QMatrix>,
        bank: &Option<Input<ItemBank>>,
        is_sequential: bool,
    ) -> Result<(Self, Requirements)> {
        let bank = task.load_optional(bank)?;
        let mut sample = match is_sequential {
            true => Self::load_ordered(task, responses, bank.as_deref())?.into_steps()?,
            false => Self::load(task, responses, bank.as_deref())?,
        };
        let q = task.load(input)?;
        let is_kept = |item: &ItemId| !bank.as_ref().is_some_and(|bank| bank.is_dropped(item));
        let (items, rows): (Vec<_>, Vec<_>) = q
            .items()
            .iter()
            .cloned()
            .zip(q.rows())
            .filter(|(item, _)| is_kept(item))
            .unzip();
        let (listed, whole) = (IdIndex::new(&items)?, sample.whole());
        let item_of_step = (whole.items.iter().enumerate()).flat_map(|(place, item)| {
            std::iter::repeat_n(item, whole.patterns.categories(place) - 1)
        });
        let mut wanted = IndexSet::new();
        let row_of_step =
            Vec::from_iter(sample.items.iter().zip(item_of_step).map(|(step, item)| {
                wanted
                    .insert_full(listed.position(step).map_or(item, |_| step).clone())
                    .0
            }));
        let places = match_ids(
            (&Vec::from_iter(wanted), "the responses"),
            (&items, "the Q matrix"),
        )
        .map_err(|error| task.blame(input, format!("{error}. {DECLARE_ABSENT}")))?;
        let requirements = Requirements::new(
            q.attributes().len(),
            row_of_step.into_iter().map(|row| rows[places[row]]),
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
            responses: self.whole().patterns.fingerprint(),
            persons: patterns.persons(),
            effective_persons: patterns.effective_persons(),
            items: self.whole().items.len() - unanswered_items.len(),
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
            PersonScores::Theta(_) | PersonScores::Factors(..) => THETA,
        };
        let is_telling = Vec::from_iter(self.items.iter().map(|item| model.tells_apart(item)));
        let persons = self.persons().map(|(id, pattern, answers)| {
            let mut items = self.patterns.items_of(pattern);
            Person {
                id,
                answers,
                pattern: items.any(|item| is_telling[item]).then_some(pattern),
            }
        });
        task.write_stream(output.file, |to| Ok(scores.write_csv(persons, to)?))
    }
}

fn reserve_sorting(persons: usize, items: usize, answers: usize) -> Result<memory::Reservation> {
    let job = format!("sorting the answers of {}", size(persons, items));
    Ok(memory::reserve(
        job,
        footprint::patterns(persons, items, answers),
    )?)
}

/// `columns` has each item's place in the responses, if it has answers there.
fn binary_patterns(responses: &Responses, columns: &[Option<usize>]) -> Result<Patterns> {
    let binary = responses.binary()?;
    let _memory = reserve_sorting(
        responses.persons.len(),
        columns.len(),
        binary.iter().flatten().count(),
    )?;
    let cells: Cow<[_]> = if columns.iter().copied().eq((0..columns.len()).map(Some)) {
        Cow::Borrowed(binary)
    } else {
        let rows = binary.chunks(responses.items.len().max(1));
        rows.flat_map(|row| columns.iter().map(|&column| row[column?]))
            .collect()
    };
    Ok(Patterns::weighted(
        columns.len(),
        &cells,
        responses.weights(),
    )?)
}

fn ordered_patterns(
    responses: &Responses,
    columns: &[Option<usize>],
    scores: &[Vec<i16>],
) -> Result<Patterns> {
    let persons = responses.persons.len();
    let _memory = reserve_sorting(persons, columns.len(), persons * columns.len())?;
    let row = |person: usize| {
        let cells = columns.iter().zip(scores);
        cells.map(move |(&column, scores)| {
            Some(category_of(responses.score(person, column?)?, scores))
        })
    };
    let (cells, counts) = (
        Vec::from_iter((0..persons).flat_map(row)),
        Vec::from_iter(scores.iter().map(Vec::len)),
    );
    Ok(Patterns::ordered(&counts, &cells, responses.weights())?)
}
