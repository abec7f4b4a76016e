//! Revision of a Q matrix by the Hull method on PVAF, with test-attribute iteration.

mod pvaf;
mod recurrence;
mod suggestion;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

pub use recurrence::Searches;
pub use suggestion::Suggestion;

use super::gdina::{self, Distribution, Fit, Settings};
use super::patterns::Answer;
use super::{AttributeSet, Convergence, Criteria, Patterns, Requirements, ResponseError};

/// Why a search stopped. Only one that settled proposes a revision.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    /// Every row is its own suggestion.
    Settled,
    /// The next Q would be the one at this place in [`Search::path`].
    Loop {
        stage: usize,
    },
    /// The next Q would leave this attribute without an item.
    EmptyAttribute {
        attribute: usize,
    },
    /// The next Q would give this item more attributes than G-DINA allows.
    OversizedItem {
        item: usize,
    },
    StepLimit,
    /// The last fit did not converge.
    NotConverged,
}

/// A Q that the search fitted.
#[derive(Debug, Clone, PartialEq)]
pub struct FittedQ {
    pub q: Requirements,
    pub criteria: Criteria,
    pub convergence: Convergence,
    /// Whether several starts were tried, and all reached one maximum.
    pub is_unanimous: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Search {
    pub ending: Ending,
    pub initial: FittedQ,
    pub refits: Vec<FittedQ>,
    /// By item, from the initial fit. An item whose success does not vary has none, and keeps its row.
    pub first_pass: Vec<Option<Suggestion>>,
}

impl Search {
    /// The last Q fitted, which is the revised one if the search settled.
    pub fn last(&self) -> &FittedQ {
        self.refits.last().unwrap_or(&self.initial)
    }

    /// Every Q that was fitted, in order.
    pub fn path(&self) -> impl Iterator<Item = &FittedQ> {
        std::iter::once(&self.initial).chain(&self.refits)
    }
}

/// Revises `q` with at most `max_steps` refits. Every fit is saturated, and starts afresh.
pub fn search(
    patterns: &Patterns,
    q: &Requirements,
    settings: &Settings,
    max_steps: usize,
) -> Result<Search, ResponseError> {
    let settings = Settings {
        distribution: Distribution::Saturated,
        ..settings.clone()
    };
    let candidates = AttributeSet::all(q.attributes());
    let examine = |q: Requirements| {
        let fit = gdina::fit(patterns, &q, &settings)?;
        let suggest = |item| suggest(patterns, &fit, item, &candidates);
        let suggestions: Vec<_> = (0..patterns.items()).into_par_iter().map(suggest).collect();
        Ok((
            FittedQ {
                q,
                criteria: fit.criteria,
                convergence: fit.convergence,
                is_unanimous: fit.times_reached() == fit.starts.len().max(2),
            },
            suggestions,
        ))
    };

    let (initial, mut suggestions) = examine(q.clone())?;
    let mut search = Search {
        ending: Ending::Settled,
        initial,
        refits: Vec::new(),
        first_pass: suggestions.clone(),
    };
    search.ending = loop {
        let last = search.last();
        if !last.convergence.converged {
            break Ending::NotConverged;
        }
        let Some(next) = next_q(&last.q, &suggestions) else {
            break Ending::Settled;
        };
        if let Some(stage) = search.path().position(|fitted| fitted.q == next) {
            break Ending::Loop { stage };
        }
        if let Some(attribute) = next.unmeasured_attribute(patterns) {
            break Ending::EmptyAttribute { attribute };
        }
        if let Some(item) = settings.oversized_item(&next) {
            break Ending::OversizedItem { item };
        }
        if search.refits.len() == max_steps {
            break Ending::StepLimit;
        }
        let fitted;
        (fitted, suggestions) = examine(next)?;
        search.refits.push(fitted);
    };
    Ok(search)
}

fn suggest(
    patterns: &Patterns,
    fit: &Fit,
    item: usize,
    candidates: &[AttributeSet],
) -> Option<Suggestion> {
    if patterns.is_constant(item) {
        return None;
    }
    let [wrong, right] = [false, true].map(|correct| fit.class_counts(Answer::new(item, correct)));
    Some(Suggestion::new(
        pvaf::pvaf(fit.class_shares(), wrong, right)?,
        candidates,
    ))
}

/// A lone item that differs from its suggestion takes it; several each move one size toward theirs.
/// `None` if no item differs.
fn next_q(q: &Requirements, suggestions: &[Option<Suggestion>]) -> Option<Requirements> {
    let mut rows = q.rows().to_vec();
    let suggested = rows
        .iter_mut()
        .zip(suggestions)
        .filter_map(|(row, suggestion)| Some((row, suggestion.as_ref()?)));
    let mut differing: Vec<_> = suggested
        .filter(|(row, suggestion)| **row != suggestion.suggested)
        .collect();
    match &mut differing[..] {
        [] => return None,
        [(row, suggestion)] => **row = suggestion.suggested,
        several => several
            .iter_mut()
            .for_each(|(row, suggestion)| **row = suggestion.step_from(**row)),
    }
    Some(q.with_rows(rows))
}
