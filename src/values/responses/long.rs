//! Reads responses in long form: a row for each answer.

use super::cells::{CellMemory, Cells};
use super::coding::{Coding, Selection};
use super::filter::RowFilter;
use super::person_columns::{ID_COLUMNS, PersonColumns, group, weight};
use super::read::Stop;
use super::scoring::Scorer;
use super::unknown::{self, UnknownCell};
use super::{ResponseFile, Responses, doubts};
use crate::values::ids::{ItemId, MAX_ITEMS, too_many_items};
use crate::values::scale::Scale;
use indexmap::IndexSet;
use std::collections::HashMap;
use tables::DataError;
use tables::sheet::{Row, Sheet};
use tables::summary_row::names_summary;

#[derive(Clone, Copy)]
pub(super) struct Columns {
    item: usize,
    score: usize,
}

impl Columns {
    /// `None` unless the header is that of the long form.
    pub fn of(sheet: &Sheet, coding: &Coding) -> Result<Option<Self>, DataError> {
        let Some(item) = sheet.column(&["item"])? else {
            return Ok(None);
        };
        let mut names = ["score", "response", "resp", "answer"];
        // A file may have both, and a key is for the raw answer.
        names.rotate_left(usize::from(
            coding.key.is_some() || !coding.full_credit.is_empty() || coding.only_counts,
        ));
        let score = sheet.column(&names)?;
        Ok(score.map(|score| Self { item, score }))
    }
}

/// The columns of the item and of the answer, if a file has a row for each answer.
pub fn long_form(sheet: &Sheet) -> Result<Option<(usize, usize)>, DataError> {
    let raw = Coding {
        only_counts: true,
        ..Coding::default()
    };
    Ok(Columns::of(sheet, &raw)?.map(|it| (it.item, it.score)))
}

/// One item's answers so far.
struct ItemAnswers<'a, T> {
    id: ItemId,
    scorer: Scorer<'a>,
    /// By person: whether there was a row, and its score.
    given: Vec<Option<Option<T>>>,
}

/// The items in the order of their first rows.
struct Items<'a, T> {
    all: Vec<ItemAnswers<'a, T>>,
    /// By each spelling that was met; `None` for an item that is passed over.
    positions: HashMap<String, Option<usize>>,
    /// The position after that of the last row, which is the next one in most files.
    next: usize,
}

/// Persons come in the order of their first rows, and other columns are passed over.
pub(super) fn read(
    sheet: Sheet,
    coding: &Coding,
    scale: Scale,
    person: &PersonColumns,
    columns: Columns,
) -> Result<ResponseFile, Stop> {
    match scale {
        Scale::BINARY => read_as(sheet, coding, scale, person, columns, |points| points == 1),
        _ => read_as(sheet, coding, scale, person, columns, |points| points),
    }
}

/// Until every row is read, a score is held as `narrow` makes it, so that a binary one takes a byte.
fn read_as<T: Copy + Into<i16>>(
    mut sheet: Sheet,
    coding: &Coding,
    scale: Scale,
    person: &PersonColumns,
    columns: Columns,
    narrow: impl Fn(i16) -> T,
) -> Result<ResponseFile, Stop> {
    let id_column = person.id.map_or_else(|| sheet.require(&ID_COLUMNS), Ok)?;
    let selection = Selection::new(coding, Vec::new())?;
    let mut items = Items::<T> {
        all: Vec::new(),
        positions: HashMap::new(),
        next: 0,
    };
    let (mut persons, mut weights, mut at) = (IndexSet::<String>::new(), Vec::new(), 0);
    let (mut groups, mut memory) = (Vec::new(), CellMemory::default());
    let mut filter = RowFilter::new(&sheet, coding.conditions)?;
    while let Some(row) = sheet.next_row()? {
        if !filter.admits(&row) {
            continue;
        }
        let id = row.required(id_column)?;
        if id == "NA" {
            return Err(row
                .cell_error(
                    id_column,
                    "the person is `NA`; give each row its person's id",
                )
                .into());
        }
        let is_at = |at: &usize| persons.get_index(*at).is_some_and(|it| it == id);
        at = match [at, at + 1]
            .into_iter()
            .find(is_at)
            .or_else(|| persons.get_index_of(id))
        {
            Some(at) => at,
            None => persons.insert_full(id.to_owned()).0,
        };
        memory.reserve(scale, persons.len(), items.all.len() + 1)?;
        let differs = |column: usize, what: &str| {
            let problem = format!(
                "the person `{id}` has another {what} in an earlier row; give each person one"
            );
            row.cell_error(column, problem)
        };
        if let Some(column) = person.group {
            groups.resize(persons.len(), None);
            if let Some(group) = group(&row, column)?
                && *groups[at].get_or_insert_with(|| group.clone()) != group
            {
                return Err(differs(column, "group").into());
            }
        }
        let Some(answers) = items.of(&row, columns.item, coding, &selection)? else {
            continue;
        };
        let Ok(score) = answers.scorer.score(&row, columns.score) else {
            let (cell, own) = (UnknownCell::at(&row, columns.score)?, answers.id.clone());
            for _ in 0..unknown::MOST_ROWS {
                let Ok(Some(row)) = sheet.next_row() else {
                    break;
                };
                if filter.admits(&row)
                    && let Ok(Some(answers)) = items.of(&row, columns.item, coding, &selection)
                {
                    unknown::count(&mut answers.scorer, &row, columns.score);
                }
            }
            let all = Vec::from_iter(items.all.iter().map(|it| &it.scorer));
            let at = all.iter().position(|it| it.item == own).unwrap_or_default();
            return Err(cell.explain(&sheet, all[at], &all));
        };
        answers.given.resize(answers.given.len().max(at + 1), None);
        if answers.given[at].replace(score.map(&narrow)).is_some() {
            return Err(row.error(format!(
                "the person `{id}` has a second row for {}; if those are of several occasions, choose one with `where`",
                answers.id
            )).into());
        }
        if let (Some(column), Some(_)) = (person.weight, score) {
            let weight = weight(&row, column)?;
            weights.resize(persons.len(), None);
            if *weights[at].get_or_insert(weight) != weight {
                return Err(differs(column, "weight").into());
            }
        }
    }

    if let Some(name) = persons.last().filter(|name| names_summary(name)) {
        return Err(DataError::Whole(format!(
            "the rows of `{name}` are no person's, if they hold totals or means; remove them"
        ))
        .into());
    }
    filter.check(&sheet)?;
    doubts::check(
        &sheet,
        &Vec::from_iter(items.all.iter().map(|it| &it.scorer)),
    )?;
    let arranged = selection.arrange(&Vec::from_iter(items.all.iter().map(|it| it.id.clone())))?;
    let mut cells = Cells::with_capacity(scale, persons.len() * arranged.len());
    for person in 0..persons.len() {
        let score = |(item, _): &(usize, _)| (*items.all[*item].given.get(person)?)?;
        (arranged.iter()).for_each(|item| cells.push(score(item).map(T::into)));
    }
    weights.resize(persons.len(), None);
    let weights = weights.into_iter().map(Option::unwrap_or_default);
    let codes = (arranged.iter())
        .map(|(item, _)| std::mem::take(&mut items.all[*item].scorer.tallies))
        .collect();
    Ok(ResponseFile {
        responses: Responses {
            items: arranged.into_iter().map(|(_, id)| id).collect(),
            persons: persons.into_iter().collect(),
            scale,
            cells,
            weights: person.weight.map(|_| weights.collect()),
            groups: person.group.map(|_| groups),
            absent: selection.into_absent(),
        },
        empty_rows: 0,
        filtered_rows: filter.left_out,
        codes,
    })
}

impl<'a, T> Items<'a, T> {
    /// The answers to a row's item, unless it is passed over.
    fn of(
        &mut self,
        row: &Row,
        column: usize,
        coding: &'a Coding,
        selection: &Selection,
    ) -> Result<Option<&mut ItemAnswers<'a, T>>, DataError> {
        let name = row.required(column)?;
        let position = match self.all.get(self.next) {
            Some(answers) if answers.id.as_str() == name => Some(self.next),
            _ => match self.positions.get(name) {
                Some(&position) => position,
                None => {
                    let position = self.add(ItemId::new(name), coding, selection)?;
                    self.positions.insert(name.to_owned(), position);
                    position
                }
            },
        };
        if self.all.len() > MAX_ITEMS {
            return Err(row.error(too_many_items()));
        }
        self.next = position.map_or(self.next, |position| position + 1);
        Ok(position.map(|position| &mut self.all[position]))
    }

    fn add(
        &mut self,
        id: ItemId,
        coding: &'a Coding,
        selection: &Selection,
    ) -> Result<Option<usize>, DataError> {
        if selection.passes_over(&id) {
            return Ok(None);
        }
        let folded = id.folded();
        if let Some(known) = self.all.iter().position(|it| it.id.folded() == folded) {
            return Ok(Some(known));
        }
        self.all.push(ItemAnswers {
            scorer: Scorer::new(coding, &id, selection.is_absent(&id))?,
            id,
            given: Vec::new(),
        });
        Ok(Some(self.all.len() - 1))
    }
}
