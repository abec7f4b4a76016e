//! Finds the rows of a file of responses that are no person's: wording, the key, means and totals.

use super::scoring::Scorer;
use tables::DataError;
use tables::sheet::Row;
use tables::summary_row::names_summary;

/// The labels of the rows of means that end Moodle's reports.
const MOODLE_MEANS: [&str; 4] = [
    "Overall average",
    "Group average",
    "Gesamtdurchschnitt",
    "Gruppendurchschnitt",
];
/// Fewer rows match their own means by chance.
const FEWEST_ROWS: usize = 5;

pub fn is_moodle_mean(row: &Row) -> bool {
    MOODLE_MEANS.contains(&row.raw(0))
}

/// The row's first cell, if it is no answer or group and says that the row sums up others.
pub(super) fn summary_name<'a>(
    row: &Row<'a>,
    items: &[(usize, Scorer)],
    group: Option<usize>,
) -> Option<&'a str> {
    let (column, text) = row
        .first_filled()
        .filter(|(column, _)| Some(*column) != group)?;
    (names_summary(text) && items.iter().all(|(at, _)| *at != column)).then_some(text)
}

/// Refuses a first row that holds the key, or the items' wording.
pub(super) fn check_first(row: &Row, items: &[(usize, Scorer)]) -> Result<(), DataError> {
    let name = row
        .first_filled()
        .filter(|(column, _)| items.iter().all(|(at, _)| at != column));
    if name.is_some_and(|(_, name)| ["key", "answer key"].contains(&name.to_lowercase().as_str())) {
        return Err(row.error(
            "this row holds the key, and is no person; remove it, and give the key by `key`",
        ));
    }
    let is_wording = |(column, scorer): &(usize, Scorer)| {
        let cell = row.code(*column);
        let item = scorer
            .coding
            .bank
            .and_then(|bank| bank.items.iter().find(|it| it.id == scorer.item));
        let has_text =
            item.is_some_and(|item| item.text.contains(' ') && cell.contains(&item.text));
        (has_text || cell.contains(' ') && cell.contains('?'))
            && scorer.options.with_text(cell).is_none()
    };
    match 2 * items.iter().filter(|item| is_wording(item)).count() > items.len() {
        true => Err(row.error(
            "this row is a second header, with the items' wording, and is no person; remove it",
        )),
        false => Ok(()),
    }
}

/// Refuses a row that holds the means or the totals of the rows above, whatever it is called. Those have been scored, and it has not.
pub(super) fn check_sums(row: &Row, items: &[(usize, Scorer)]) -> Result<(), DataError> {
    let (mut are_means, mut are_totals, mut telling) = (true, true, [0, 0]);
    for (column, scorer) in items.iter().filter(|(at, _)| !row.raw(*at).is_empty()) {
        // A column of free answers is too long to add up for every row.
        let Some(cell) = row
            .as_number(*column)
            .filter(|_| scorer.tallies.len() <= 128)
        else {
            continue;
        };
        let numbers = scorer
            .answers()
            .filter_map(|(given, it)| Some((given.number?, it.count)));
        let (count, sum, highest) =
            numbers.fold((0, 0.0, 0.0), |(n, sum, highest), (number, count)| {
                (n + count, sum + number * count as f64, number.max(highest))
            });
        let rounding = if (cell * 10.0).fract() == 0.0 {
            0.051
        } else {
            0.0051
        };
        are_means &= (sum / count as f64 - cell).abs() <= rounding;
        are_totals &= sum == cell;
        if count < FEWEST_ROWS || !(are_means || are_totals) {
            return Ok(());
        }
        // Half points, and small totals, could be someone's scores.
        let is_new = (scorer.tallies.get(row.code(*column))).is_none_or(|it| it.is_unknown);
        telling[0] += usize::from(is_new && (cell * 2.0).fract() != 0.0);
        telling[1] += usize::from(cell > 2.0 * highest);
    }
    let what = match telling {
        [means, _] if are_means && means >= 2 => "means",
        [_, totals] if are_totals && totals >= 2 => "totals",
        _ => return Ok(()),
    };
    Err(row.error(format!(
        "this row holds the {what} of the rows above, and is no person; remove it"
    )))
}
