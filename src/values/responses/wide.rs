//! Reads responses in wide form: a row for each person.

use super::cells::{CellMemory, Cells};
use super::coding::{Coding, Selection};
use super::person_columns::{PersonColumns, group, weight};
use super::scoring::Scorer;
use super::{ABSENT_PREFIX, ResponseFile, Responses, SCALE_COLUMN, doubts, stray_rows};
use crate::values::ids::check_persons;
use crate::values::prelude::*;
use crate::values::scale::Scale;
use std::collections::HashSet;

pub(super) fn read(
    mut sheet: Sheet,
    coding: &Coding,
    scale: Scale,
    person: &PersonColumns,
) -> Result<ResponseFile, DataError> {
    let known = [
        person.id,
        person.weight,
        person.group,
        sheet.column(&[SCALE_COLUMN])?,
    ];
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
        if stray_rows::is_moodle_mean(&row) {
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
        let scored = scorers.iter_mut().try_for_each(|(column, scorer)| {
            cells.push(scorer.score(&row, *column)?);
            Ok(())
        });
        scored.or_else(|error| stray_rows::check_sums(&row, &scorers).and(Err(error)))?;
        for (column, scorer) in &mut absent {
            scorer.score(&row, *column)?;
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
        let number = lines.len() + sheet.blank_rows();
        unnamed.extend((id.is_some() && given.is_none()).then_some(lines.len() - 1));
        persons.push(given.unwrap_or_else(|| number.to_string()));
    }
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
        return Err(sheet.error_at(
            line,
            format!("the row `{name}` is no person, if it holds totals or means; remove it"),
        ));
    }
    check_persons(&sheet, &persons, &lines)?;
    doubts::check(&sheet, &Vec::from_iter(scorers.iter().map(|(_, it)| it)))?;
    Ok(ResponseFile {
        responses: Responses {
            items: arranged.into_iter().map(|(_, id)| id).collect(),
            persons,
            scale,
            cells,
            weights: person.weight.map(|_| weights),
            groups: person.group.map(|_| groups),
            absent: selection.into_absent(),
        },
        empty_rows: sheet.blank_rows(),
        codes: scorers.into_iter().map(|(_, it)| it.tallies).collect(),
    })
}
