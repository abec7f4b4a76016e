//! Takes the items from a file of responses, for a study that was given no bank.

use super::FEWEST_ITEMS;
use super::answers::Declared;
use super::shared_scale::largest_set;
use super::survey::{Column, Survey};
use crate::values::ids::ItemId;
use crate::values::items::{ItemBank, KEYING};
use crate::values::rating_words::folded;
use crate::values::scale::DeclaredScale;
use base::wording::{counted, first_few, shortened};
use std::collections::{BTreeSet, HashSet};
use tables::sheet::Sheet;
use tables::table::Table;
use tables::{DataError, row};

/// The bank that is written beside the pipeline.
pub const BANK_FILE: &str = "items.csv";

pub struct FoundItems<'a> {
    pub columns: Vec<(ItemId, &'a Column)>,
    /// The columns of answers that are not taken for items.
    others: Vec<String>,
}

impl<'a> FoundItems<'a> {
    pub fn of(
        survey: &'a Survey,
        declared: &Declared,
        dropped: &BTreeSet<ItemId>,
    ) -> Result<Self, DataError> {
        let questions = Vec::from_iter(
            survey
                .columns
                .iter()
                .filter(|it| !it.heading.is_about_response && !it.values.is_empty()),
        );
        // Where the file has no codes, a question's id is its number, whichever are chosen.
        let has_marks = questions.iter().any(|it| it.full_marks().is_some());
        let (mut named, mut number) = (Vec::new(), 0);
        for &column in questions
            .iter()
            .filter(|it| !has_marks || it.full_marks().is_some())
        {
            number += 1;
            named.push((
                ItemId::new(
                    column
                        .heading
                        .code
                        .clone()
                        .unwrap_or_else(|| format!("Q{number}")),
                ),
                column,
            ));
        }
        let matches = |pattern: &str, (id, column): &(ItemId, &Column)| {
            [id.as_str(), &column.name]
                .iter()
                .any(|name| is_like(&folded(pattern), &folded(name)))
        };
        let mut patterns = declared
            .select
            .iter()
            .map(String::as_str)
            .chain(dropped.iter().map(ItemId::as_str));
        if let Some(stray) = patterns.find(|pattern| !named.iter().any(|it| matches(pattern, it))) {
            return Err(DataError::Whole(format!(
                "no column is `{stray}`; the questions are {}",
                described(&named)
            )));
        }
        let chosen = match declared.select.is_empty() {
            true if has_marks => named.iter().map(|it| it.1).collect(),
            true => likely_items(named.iter().map(|it| it.1), declared),
            false => (named
                .iter()
                .filter(|it| declared.select.iter().any(|pattern| matches(pattern, it))))
            .map(|it| it.1)
            .collect(),
        };
        let (columns, others): (Vec<_>, Vec<_>) = named.iter().cloned().partition(|it| {
            chosen.iter().any(|column| std::ptr::eq(*column, it.1))
                && !dropped.iter().any(|id| matches(id.as_str(), it))
        });
        if columns.len() < FEWEST_ITEMS {
            return Err(DataError::Whole(format!(
                "a study needs {FEWEST_ITEMS} items or more that share a scale, and {} found. Name the items' columns with --select, or for a test \
                 give a bank with the column `key` as --items. The questions are {}",
                if columns.len() == 1 {
                    "1 was".into()
                } else {
                    format!("{} were", columns.len())
                },
                described(&named)
            )));
        }
        Ok(Self {
            columns,
            others: others.iter().map(description).collect(),
        })
    }

    /// Texts such as "Item 1" and "Item 2" are no wording.
    pub fn has_wording(&self) -> bool {
        let texts = self
            .columns
            .iter()
            .filter_map(|(_, it)| it.heading.wording.as_ref());
        let letters = texts
            .clone()
            .map(|text| text.replace(|it: char| !it.is_alphabetic(), ""));
        let is_sum = |text: &String| text.contains(['?', '=']);
        texts.clone().count() == self.columns.len()
            && (2 * HashSet::<_>::from_iter(letters).len() > self.columns.len()
                || texts.clone().all(is_sum))
    }

    /// With empty columns for what only the user knows. An item with no wording has its id for text.
    pub fn to_csv(&self) -> Result<Vec<u8>, DataError> {
        let mut table = Table::new(["id", "text", KEYING, "trait", "block"]);
        for (id, Column { heading, .. }) in &self.columns {
            table.push(row![
                id,
                heading.wording.as_deref().unwrap_or(id.as_str()),
                "",
                "",
                heading.grid.as_ref()
            ]);
        }
        table.to_csv()
    }

    pub fn bank(&self) -> Result<ItemBank, DataError> {
        ItemBank::from_sheet(Sheet::open_canonical(self.to_csv()?.as_slice())?)
    }

    pub fn note(&self) -> String {
        let ids = Vec::from_iter(self.columns.iter().map(|(id, _)| id));
        let mut note = format!("Items: {}, which are {}.", ids.len(), first_few(&ids));
        note += &match self.has_wording() {
            true => format!(
                " Their wording is copied to {BANK_FILE}: check it, and fill in `{KEYING}` (-1 for a reversed item) and `trait` where you know them."
            ),
            false => " The file does not hold their wording, so the study is of the responses alone; for the text too, give a bank as --items.".into(),
        };
        if !self.others.is_empty() {
            note += &format!(
                "\nNot taken for items: {}, {}. --select names the items yourself, as in --select 'Q1_*,Q7'.",
                counted(self.others.len(), "column"),
                first_few(&self.others)
            );
        }
        note
    }
}

/// Those on the declared scale of words, or else the most that share any scale.
fn likely_items<'a>(
    columns: impl Iterator<Item = &'a Column>,
    declared: &Declared,
) -> Vec<&'a Column> {
    let mut columns = Vec::from_iter(columns.filter(|it| !it.heading.is_attention_check()));
    // Among questions, a column with no wording is one that the survey filled in, such as a condition.
    if 2 * columns
        .iter()
        .filter(|it| it.heading.wording.is_some())
        .count()
        > columns.len()
    {
        columns.retain(|it| it.heading.wording.is_some());
    }
    let words = declared
        .scale
        .as_ref()
        .map(DeclaredScale::words)
        .unwrap_or_default();
    if words.is_empty() {
        return largest_set(&columns);
    }
    columns.retain(|column| {
        let known = column
            .values
            .iter()
            .filter(|(code, it)| words.point(it.word(code)).is_some());
        column.values.len() > 1 && 2 * known.count() > column.values.len()
    });
    columns
}

/// Only `*` is special, since ids may hold brackets.
fn is_like(pattern: &str, name: &str) -> bool {
    let parts = Vec::from_iter(pattern.split('*').map(glob::Pattern::escape));
    glob::Pattern::new(&parts.join("*")).is_ok_and(|it| it.matches(name))
}

fn description((id, column): &(ItemId, &Column)) -> String {
    match &column.heading.wording {
        Some(text) => format!("{id} ({})", shortened(text, 30)),
        None => id.to_string(),
    }
}

fn described(columns: &[(ItemId, &Column)]) -> String {
    first_few(&Vec::from_iter(columns.iter().map(description)))
}
