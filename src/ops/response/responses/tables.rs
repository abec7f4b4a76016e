//! The tables that describe what a `responses` stage read.

use crate::ops::prelude::*;
use crate::values::responses::{Coding, ResponseFile};
use crate::values::scale::Scale;

pub struct Descriptives<'a> {
    responses: &'a Responses,
    scale: Option<Scale>,
    /// Per item: the number of answers, and the sum of their scores.
    totals: Vec<(usize, i64)>,
    reversed: Vec<bool>,
}

impl<'a> Descriptives<'a> {
    pub fn new(responses: &'a Responses, coding: &Coding) -> Result<Self, DataError> {
        let mut totals = vec![(0, 0); responses.items.len()];
        for row in responses.rows() {
            for ((answers, sum), cell) in totals.iter_mut().zip(row) {
                *answers += usize::from(cell.is_some());
                *sum += i64::from(cell.unwrap_or(0));
            }
        }
        let mut reversed = vec![false; totals.len()];
        if let Some(bank) = coding
            .bank
            .filter(|_| coding.scale.is_some() && coding.reverse)
        {
            let index = bank.index()?;
            for (reversed, id) in reversed.iter_mut().zip(&responses.items) {
                *reversed = index
                    .position(id)
                    .map_or(Ok(false), |at| bank.items[at].is_reversed())?;
            }
        }
        Ok(Self {
            responses,
            scale: coding.scale,
            totals,
            reversed,
        })
    }

    pub fn items(&self) -> Table {
        let mut table = Table::new(match self.scale {
            Some(_) => vec!["item", "answers", "mean", "reversed"],
            None => vec!["item", "answers", "proportion_correct"],
        });
        for (at, (item, &(answers, sum))) in
            self.responses.items.iter().zip(&self.totals).enumerate()
        {
            let mut cells = row![item, answers, sum as f64 / answers as f64];
            cells.extend(self.scale.map(|_| self.reversed[at].into()));
            table.push(cells);
        }
        table
    }

    /// `rows` counts the persons before any was dropped.
    pub fn summary(&self, rows: usize, filtered: Option<usize>, min_answers: usize) -> Table {
        let (responses, persons) = (self.responses, self.responses.persons.len());
        let answers: usize = self.totals.iter().map(|(answers, _)| answers).sum();
        let mut cells = record![
            "persons" = persons,
            "dropped_persons" = rows - persons,
            "min_answers" = min_answers,
            "items" = responses.items.len(),
            "answers" = answers
        ];
        if let Some(scale) = self.scale {
            let reversed = self.reversed.iter().filter(|&&reversed| reversed).count();
            cells.push(("scale", scale.to_string().into()));
            cells.push(("reversed_items", reversed.into()));
        }
        if let Some(weights) = responses.weights() {
            cells.push(("sum_of_weights", weights.iter().sum::<f64>().into()));
        }
        cells.extend(
            responses
                .group_count()
                .map(|count| ("groups", count.into())),
        );
        if !responses.absent().is_empty() {
            cells.push(("absent_items", responses.absent().len().into()));
        }
        cells.extend(filtered.map(|count| ("filtered_rows", count.into())));
        Table::single(cells)
    }

    /// The items to which no answer was right, since their key may not fit the file.
    pub fn never_right(&self) -> Result<Vec<ItemId>, &'static str> {
        if self.totals.iter().all(|&(_, right)| right == 0) {
            return Err(
                "no answer earns credit; check that `key` and `full_credit` are in the file's own codes",
            );
        }
        let items = self.responses.items.iter().zip(&self.totals);
        let never = items.filter(|&(_, &(answers, right))| answers > 0 && right == 0);
        Ok(never.map(|(item, _)| item.clone()).collect())
    }
}

pub fn codes(found: &ResponseFile) -> Table {
    let mut table = Table::new(["item", "code", "count", "score"]);
    for (item, codes) in found.responses.items.iter().zip(&found.codes) {
        let mut codes = Vec::from_iter(
            codes
                .iter()
                .filter(|(code, _)| !matches!(code.as_str(), "" | "NA")),
        );
        codes.sort_by_key(|&(code, _)| (code.len(), code));
        for (code, tally) in codes {
            table.push(row![item, code, tally.count, tally.points.map(i64::from)]);
        }
    }
    table
}
