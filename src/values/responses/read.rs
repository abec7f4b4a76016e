//! Reads a file of responses: finds its columns, and reads it if it has a row per person.

use super::coding::Selection;
use super::scoring::{Scorer, Tally};
use super::{
    ABSENT_PREFIX, Coding, Responses, SCALE_COLUMN, Score, WEIGHT_COLUMN, doubts, long, stray_rows,
};
use crate::values::ids::{ItemId, check_persons};
use base::memory::{Reservation, reserve};
use base::wording::grouped;
use indexmap::IndexMap;
use std::collections::HashSet;
use std::io::Read;
use tables::DataError;
use tables::sheet::{Row, Sheet};

pub(super) const PERSON_COLUMNS: [&str; 2] = ["person", "id"];

/// What a file of responses held.
pub struct Found<T> {
    pub responses: Responses<T>,
    /// The rows that were wholly empty, and the persons whose weight is 0.
    pub empty_rows: usize,
    /// For each item, the codes that were given.
    pub codes: Vec<IndexMap<String, Tally>>,
}

/// The columns that say who answered.
pub(super) struct PersonColumns {
    pub id: Option<usize>,
    pub weight: Option<usize>,
}

/// The memory that is set aside for the answers, as their number grows.
#[derive(Default)]
pub(super) struct Room {
    cells: usize,
    held: Option<Reservation>,
}

impl Room {
    pub fn make<T>(&mut self, persons: usize, items: usize) -> Result<(), DataError> {
        if persons * items > self.cells {
            (self.cells, self.held) = (persons * items / 4 * 5, None);
            let job = format!(
                "a table of {} persons or more by {} items",
                grouped(persons),
                grouped(items)
            );
            // A list that grows is held twice for a moment, and the larger has room to spare.
            let held = reserve(job, (3 * self.cells * size_of::<Option<T>>()) as u64);
            self.held = Some(held.map_err(|error| DataError::Unreadable(error.to_string()))?);
        }
        Ok(())
    }
}

impl<T: Score> Found<T> {
    pub fn read(source: impl Read, coding: &Coding) -> Result<Self, DataError> {
        let mut sheet = Sheet::open_as(source, &coding.reading)?;
        let find = |named: Option<&str>, usual: &[&str]| match named {
            Some(name) => sheet.require(&[name]).map(Some),
            None => sheet.column(usual),
        };
        let person = PersonColumns {
            id: find(coding.id_column, &PERSON_COLUMNS)?,
            weight: find(coding.weight_column, &[WEIGHT_COLUMN])?,
        };
        if let (Some(column), None, false) =
            (sheet.weighted_by(), person.weight, coding.only_counts)
        {
            let name = &sheet.header()[column];
            let to_weight = match coding.scale {
                Some(_) => "factor models take no weights;".into(),
                None => format!(
                    "a `responses` stage takes sampling weights by `weight_column = {name:?}`;"
                ),
            };
            return Err(DataError::Whole(format!(
                "SPSS weights this file by `{name}`, and {to_weight} for unweighted results, set `ignore = [{name:?}]`"
            )));
        }
        if let (Some(column), None) = (sheet.column(&[SCALE_COLUMN])?, coding.scale) {
            let scale = sheet.next_row()?.map_or("", |row| row.text(column));
            return Err(DataError::Whole(format!(
                "these are ratings from {scale}, and `gdina`, `hull`, `irt` and the other ops that take \
                 `responses` need answers scored 0 or 1; give ratings to `factor` as its `scores`, \
                 or score them with `full_credit` in place of `scale`"
            )));
        }
        if let Some(bank) = coding
            .bank
            .filter(|_| coding.scale.is_some() && coding.reverse)
            && sheet.column(&[SCALE_COLUMN])?.is_some()
            && bank.reversed()?.contains(&true)
        {
            return Err(DataError::Whole(
                "a `responses` stage wrote these ratings, so their reversed items may be turned round \
                 already; set `reverse = false`, or give the raw file".into(),
            ));
        }
        let mut found: Self = match long::Columns::of(&sheet, coding)? {
            Some(columns) => long::read(sheet, coding, &person, columns)?,
            None => read_wide(sheet, coding, &person)?,
        };
        if let Some(weights) = found.responses.weights.clone() {
            found.responses = found.responses.retaining(|person| weights[person] > 0.0);
            found.empty_rows += weights.len() - found.responses.persons.len();
        }
        Ok(found)
    }
}

fn read_wide<T: Score>(
    mut sheet: Sheet,
    coding: &Coding,
    person: &PersonColumns,
) -> Result<Found<T>, DataError> {
    let known = [person.id, person.weight, sheet.column(&[SCALE_COLUMN])?];
    let (mut named, mut marked) = (Vec::new(), Vec::new());
    for (column, name) in sheet.other_columns(&Vec::from_iter(known.into_iter().flatten())) {
        match name.strip_prefix(ABSENT_PREFIX) {
            Some(id) => marked.push(ItemId::new(id)),
            None => named.push((column, ItemId::new(name))),
        }
    }
    let selection = Selection::new(coding, marked)?;
    named.retain(|(_, id)| !selection.passes_over(id));
    let ids = Vec::from_iter(named.iter().map(|(_, id)| id.clone()));
    let arranged = (selection.arrange(&ids)).map_err(|it| sheet.header_error(it.to_string()))?;
    let scorer = |(column, id): &(usize, ItemId)| {
        Ok((*column, Scorer::new(coding, id, selection.is_absent(id))?))
    };
    let mut scorers = (arranged.iter().map(|(at, _)| scorer(&named[*at])))
        .collect::<Result<Vec<_>, DataError>>()?;
    let mut absent = (named
        .iter()
        .filter(|(_, id)| selection.is_absent(id))
        .map(scorer))
    .collect::<Result<Vec<_>, DataError>>()?;

    let items = arranged.into_iter().map(|(_, id)| id).collect();
    let mut responses = Responses::new(items, Vec::new(), Vec::new());
    let (mut id, mut lines, mut weights) =
        (person.id.or(sheet.row_names()), Vec::new(), Vec::new());
    let (mut unnamed, mut summary, mut room) = (Vec::new(), None, Room::default());
    // The other rules refuse a mean or a total by themselves.
    let takes_any_number = coding.key.is_some() || !coding.full_credit.is_empty();
    while let Some(row) = sheet.next_row()? {
        if stray_rows::is_moodle_mean(&row) {
            continue;
        }
        if lines.is_empty() {
            stray_rows::check_first(&row, &scorers)?;
        }
        if takes_any_number || coding.only_counts {
            stray_rows::check_sums(&row, &scorers)?;
        }
        summary = stray_rows::summary_name(&row, &scorers).map(str::to_owned);
        room.make::<T>(lines.len() + 1, scorers.len())?;
        let start = responses.cells.len();
        let scored = scorers.iter_mut().try_for_each(|(column, scorer)| {
            (responses.cells).push(scorer.score(&row, *column)?.map(T::from_points));
            Ok(())
        });
        scored.or_else(|error| stray_rows::check_sums(&row, &scorers).and(Err(error)))?;
        for (column, scorer) in &mut absent {
            scorer.score(&row, *column)?;
        }
        let has_answers = || responses.cells[start..].iter().any(Option::is_some);
        if let Some(column) = person.weight {
            weights.push(if has_answers() {
                weight(&row, column)?
            } else {
                0.0
            });
        }
        // pandas counts its rows from 0; that is no id.
        if person.id.is_none() && lines.is_empty() && id.is_some_and(|id| row.text(id) == "0") {
            id = None;
        }
        lines.push(row.line());
        let given = id.filter(|&id| !row.is_failed_formula(id));
        let given = given.and_then(|id| row.value(id)).map(str::to_owned);
        let number = lines.len() + sheet.blank_rows();
        unnamed.extend((id.is_some() && given.is_none()).then_some(lines.len() - 1));
        (responses.persons).push(given.unwrap_or_else(|| number.to_string()));
    }
    // A person with no id takes the row's number, unless that is another's id.
    let taken: HashSet<String> = responses
        .persons
        .iter()
        .enumerate()
        .filter(|(at, _)| !unnamed.is_empty() && unnamed.binary_search(at).is_err())
        .map(|(_, id)| id.clone())
        .collect();
    for person in unnamed
        .into_iter()
        .filter(|&at| taken.contains(&responses.persons[at]))
        .collect::<Vec<_>>()
    {
        responses.persons[person].insert_str(0, "row ");
    }
    if let Some((name, &line)) = summary.zip(lines.last()) {
        return Err(sheet.error_at(
            line,
            format!("the row `{name}` is no person, if it holds totals or means; remove it"),
        ));
    }
    check_persons(&sheet, &responses.persons, &lines)?;
    doubts::check(&sheet, &Vec::from_iter(scorers.iter().map(|(_, it)| it)))?;
    responses.weights = person.weight.map(|_| weights);
    let codes = scorers.into_iter().map(|(_, it)| it.tallies).collect();
    drop(absent);
    responses.absent = selection.into_absent();
    Ok(Found {
        responses,
        empty_rows: sheet.blank_rows(),
        codes,
    })
}

pub(super) fn weight(row: &Row, column: usize) -> Result<f64, DataError> {
    row.check_mark(column)?;
    (row.as_number(column).filter(|weight| *weight >= 0.0)).ok_or_else(|| {
        let text = row.code(column);
        row.cell_error(
            column,
            format!("`{text}` is no weight; give everyone who answered a number, 0 or more"),
        )
    })
}
