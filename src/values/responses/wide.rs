//! Reads responses in wide form: a row for each person.

use super::cells::{CellMemory, Cells};
use super::coding::{Coding, Selection};
use super::filter::RowFilter;
use super::person_columns::{PersonColumns, group, weight};
use super::read::Stop;
use super::scoring::Scorer;
use super::unknown::{self, UnknownCell};
use super::{ABSENT_PREFIX, ResponseFile, Responses, SCALE_COLUMN, doubts, stray_rows};
use crate::values::ids::check_persons;
use crate::values::prelude::*;
use crate::values::scale::Scale;
use std::collections::HashSet;
use tables::sheet::Row;

pub(super) fn read(
    mut sheet: Sheet,
    coding: &Coding,
    scale: Scale,
    person: &PersonColumns,
) -> Result<ResponseFile, Stop> {
    let mut filter = RowFilter::new(&sheet, coding.conditions)?;
    let known = [
        person.id,
        person.weight,
        person.group,
        sheet.column(&[SCALE_COLUMN])?,
    ];
    let (mut named, mut marked) = (Vec::new(), Vec::new());
    let known = Vec::from_iter(known.into_iter().flatten().chain(filter.columns()));
    for (column, name) in sheet.other_columns(&known) {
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

    let (mut id, mut cells) = (
        person.id.or(sheet.row_names()),
        Cells::with_capacity(scale, 0),
    );
    let (mut persons, mut lines) = (Vec::<String>::new(), Vec::new());
    let (mut weights, mut groups) = (Vec::new(), Vec::new());
    let (mut unnamed, mut summary, mut memory) = (Vec::new(), None, CellMemory::default());
    // The other rules refuse a mean or a total by themselves.
    let takes_any_number = coding.key.is_some() || !coding.full_credit.is_empty();
    while let Some(row) = sheet.next_row()? {
        if stray_rows::is_moodle_mean(&row) || !filter.admits(&row) {
            continue;
        }
        if lines.is_empty() {
            stray_rows::check_first(&row, &scorers)?;
        }
        if takes_any_number || coding.only_counts {
            stray_rows::check_sums(&row, &scorers)?;
        }
        summary = stray_rows::summary_name(&row, &scorers, person.group).map(str::to_owned);
        memory.reserve(scale, lines.len() + 1, scorers.len())?;
        let unscored = scorers.iter_mut().position(|(column, scorer)| {
            scorer
                .score(&row, *column)
                .map(|score| cells.push(score))
                .is_err()
        });
        if let Some(at) = unscored {
            stray_rows::check_sums(&row, &scorers)?;
            let cell = UnknownCell::at(&row, scorers[at].0)?;
            count_row(&row, &mut scorers[at + 1..]);
            count_the_rest(&mut sheet, &mut filter, &mut scorers);
            let all = Vec::from_iter(scorers.iter().map(|(_, it)| it));
            return Err(cell.explain(&sheet, all[at], &all));
        }
        for (column, scorer) in &mut absent {
            if scorer.score(&row, *column).is_err() {
                let cell = UnknownCell::at(&row, *column)?;
                return Err(cell.explain(&sheet, scorer, &[]));
            }
        }
        if let Some(column) = person.weight {
            let start = lines.len() * scorers.len();
            let answer = cells.scores(start..start + scorers.len()).flatten().next();
            weights.push(answer.map_or(Ok(0.0), |_| weight(&row, column))?);
        }
        if let Some(column) = person.group {
            groups.push(group(&row, column)?);
        }
        // pandas counts its rows from 0; that is no id.
        if person.id.is_none() && lines.is_empty() && id.is_some_and(|id| row.text(id) == "0") {
            id = None;
        }
        lines.push(row.line());
        let given = id.filter(|&id| !row.is_failed_formula(id));
        let given = given.and_then(|id| row.value(id)).map(str::to_owned);
        let number = lines.len() + sheet.blank_rows() + filter.left_out;
        unnamed.extend((id.is_some() && given.is_none()).then_some(lines.len() - 1));
        persons.push(given.unwrap_or_else(|| number.to_string()));
    }
    filter.check(&sheet)?;
    // A person with no id takes the row's number, unless that is another's id.
    let taken: HashSet<String> = (persons.iter().enumerate())
        .filter(|(at, _)| !unnamed.is_empty() && unnamed.binary_search(at).is_err())
        .map(|(_, id)| id.clone())
        .collect();
    for at in unnamed {
        if taken.contains(&persons[at]) {
            persons[at].insert_str(0, "row ");
        }
    }
    if let Some((name, &line)) = summary.zip(lines.last()) {
        Err(sheet.error_at(
            line,
            format!("the row `{name}` is no person, if it holds totals or means; remove it"),
        ))?;
    }
    let mut responses = Responses {
        items: arranged.into_iter().map(|(_, id)| id).collect(),
        persons,
        scale,
        cells,
        weights: person.weight.map(|_| weights),
        groups: person.group.map(|_| groups),
        absent: selection.into_absent(),
    };
    if check_persons(&sheet, &responses.persons, &lines).is_err() {
        let stays = rows_of_their_own(&responses);
        lines = Vec::from_iter(
            lines
                .into_iter()
                .zip(&stays)
                .filter_map(|(line, stays)| stays.then_some(line)),
        );
        responses = responses.retaining(|row| stays[row]);
        check_persons(&sheet, &responses.persons, &lines)?;
    }
    doubts::check(&sheet, &Vec::from_iter(scorers.iter().map(|(_, it)| it)))?;
    Ok(ResponseFile {
        responses,
        empty_rows: sheet.blank_rows(),
        filtered_rows: filter.left_out,
        codes: scorers.into_iter().map(|(_, it)| it.tallies).collect(),
    })
}

/// REDCap has a row for each event of a person, and those of other events hold no answer. Someone with only such rows keeps one.
fn rows_of_their_own(responses: &Responses) -> Vec<bool> {
    let has_answers = Vec::from_iter(responses.rows().map(|mut row| row.any(|it| it.is_some())));
    let rows = || responses.persons.iter().zip(&has_answers);
    let mut seen = HashSet::<_>::from_iter(rows().filter(|row| *row.1).map(|row| row.0));
    rows()
        .map(|(id, &has_answers)| has_answers || seen.insert(id))
        .collect()
}

fn count_row(row: &Row, scorers: &mut [(usize, Scorer)]) {
    (scorers.iter_mut()).for_each(|(column, scorer)| unknown::count(scorer, row, *column));
}

/// A later fault of another kind only ends the count.
fn count_the_rest(sheet: &mut Sheet, filter: &mut RowFilter, scorers: &mut [(usize, Scorer)]) {
    for _ in 0..unknown::MOST_ROWS {
        let Ok(Some(row)) = sheet.next_row() else {
            return;
        };
        if row.summary_name().is_none() && filter.admits(&row) {
            count_row(&row, scorers);
        }
    }
}
