//! Scored responses: a row per person, and a 0, a 1 or nothing per item.

use super::DataError;
use super::ids::{IdIndex, ItemId, id_order, match_ids};
use super::items::ItemBank;
use super::sheet::{Row, Sheet};
use super::table::guard;
use ndarray::Array1;
use std::io::Read;

/// The fewest answers that keep a person in the sample, unless a pipeline says otherwise.
pub const MIN_ANSWERS: usize = 2;

/// Its items are in id order, however they were given.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Responses {
    pub items: Vec<ItemId>,
    /// Each person's id, or else the number of their row in the file, counted from 1 below the header.
    pub persons: Vec<String>,
    /// By person, and then by item.
    pub cells: Vec<Option<bool>>,
}

/// What a file of responses holds besides 0, 1, blanks and `NA`.
#[derive(Default)]
pub struct Coding<'a> {
    /// The column of person ids. By default `person`, `id` or an unnamed first one, if there is one.
    pub id_column: Option<&'a str>,
    /// More codes for a missing answer.
    pub missing: &'a [String],
    /// The bank whose items the columns must be. Columns of its dropped items are passed over.
    pub bank: Option<&'a ItemBank>,
}

impl Responses {
    /// Also returns the number of rows that were wholly empty.
    pub fn from_csv(source: impl Read, coding: &Coding) -> Result<(Self, usize), DataError> {
        let mut sheet = Sheet::open(source)?;
        let named_id = match coding.id_column {
            Some(name) => Some(sheet.require(&[name])?),
            None => sheet.column(&["person", "id"])?,
        };
        let mut id = named_id.or_else(|| sheet.header().first()?.is_empty().then_some(0));
        let (columns, items) = item_columns(&sheet, id, coding.bank)?;

        let mut responses = Self {
            items,
            persons: Vec::new(),
            cells: Vec::new(),
        };
        while let Some(row) = sheet.next_row()? {
            for &column in &columns {
                let answer = coding.answer(&row, column).ok_or_else(|| {
                    let code = row.text(column);
                    let problem = format!(
                        "`{code}` is not 0, 1 or a missing code; score the answer, \
                         or declare the code in a `responses` stage, as in `missing = [\"{code}\"]`"
                    );
                    row.cell_error(column, problem)
                })?;
                responses.cells.push(answer);
            }
            // pandas counts its rows from 0; that is no id.
            if named_id.is_none() && responses.persons.is_empty() && row.text(0) == "0" {
                id = None;
            }
            let given = id.and_then(|id| row.value(id)).map(str::to_owned);
            let number = responses.persons.len() + sheet.blank_rows() + 1;
            responses
                .persons
                .push(given.unwrap_or_else(|| number.to_string()));
        }
        Ok((responses, sheet.blank_rows()))
    }

    pub fn rows(&self) -> impl Iterator<Item = &[Option<bool>]> {
        self.cells.chunks(self.items.len().max(1))
    }

    /// Drops the persons with fewer answers, and refuses to drop everyone.
    pub fn with_at_least(mut self, answers: usize) -> Result<Self, DataError> {
        let stays: Vec<bool> = self
            .rows()
            .map(|row| row.iter().flatten().count() >= answers)
            .collect();
        let mut by_person = stays.iter();
        let mut by_cell = stays
            .iter()
            .flat_map(|stays| std::iter::repeat_n(stays, self.items.len()));
        self.persons.retain(|_| by_person.next() == Some(&true));
        self.cells.retain(|_| by_cell.next() == Some(&true));
        if self.persons.is_empty() {
            return Err(DataError::Whole(format!(
                "no person has {answers} or more answers; the file needs a row per person and a column of 0 and 1 per item"
            )));
        }
        Ok(self)
    }

    /// Without the bank's dropped items, and the persons that this leaves with too few answers.
    pub fn without_dropped(&self, bank: &ItemBank) -> Result<Self, DataError> {
        let kept = bank.kept(&self.items);
        let fewest = self
            .rows()
            .map(|row| row.iter().flatten().count())
            .min()
            .unwrap_or_default();
        Self {
            items: kept.iter().map(|&item| self.items[item].clone()).collect(),
            persons: self.persons.clone(),
            cells: self
                .rows()
                .flat_map(|row| kept.iter().map(|&item| row[item]))
                .collect(),
        }
        .with_at_least(fewest.clamp(1, MIN_ANSWERS))
    }

    /// The persons whose positions pass a test.
    pub fn of_persons(&self, stays: impl Fn(usize) -> bool) -> Self {
        let all = self.persons.iter().zip(self.rows()).enumerate();
        let (persons, rows): (Vec<_>, Vec<_>) = all
            .filter(|&(position, _)| stays(position))
            .map(|(_, (person, row))| (person.clone(), row))
            .unzip();
        Self {
            items: self.items.clone(),
            persons,
            cells: rows.concat(),
        }
    }

    /// The answers that were given to an item, as 0 and 1.
    pub fn answers_to(&self, item: usize) -> Array1<f64> {
        let answers = self.rows().filter_map(|row| row[item]);
        answers.map(f64::from).collect()
    }

    pub fn to_csv(&self) -> Result<Vec<u8>, csv::Error> {
        let mut writer = csv::Writer::from_writer(Vec::new());
        writer.write_field("person")?;
        writer.write_record(
            self.items
                .iter()
                .map(|item| guard(item.as_str()).into_owned()),
        )?;
        for (person, row) in self.persons.iter().zip(self.rows()) {
            writer.write_field(guard(person).as_bytes())?;
            writer.write_record(
                row.iter()
                    .map(|cell| cell.map_or("", |correct| if correct { "1" } else { "0" })),
            )?;
        }
        writer
            .into_inner()
            .map_err(|error| error.into_error().into())
    }
}

impl Coding<'_> {
    /// A cell's answer, or `None` for an unknown code.
    fn answer(&self, row: &Row, column: usize) -> Option<Option<bool>> {
        let Some(text) = row.value(column) else {
            return Some(None);
        };
        let is_code = |code: &String| {
            code == text
                || code
                    .parse::<f64>()
                    .is_ok_and(|code| row.number(column).ok() == Some(code))
        };
        match row.binary(column) {
            Some(correct) => Some(Some(correct)),
            None => self.missing.iter().any(is_code).then_some(None),
        }
    }
}

/// The items' columns and ids, in id order. A bank's spelling of an id wins.
fn item_columns<R: Read>(
    sheet: &Sheet<R>,
    id: Option<usize>,
    bank: Option<&ItemBank>,
) -> Result<(Vec<usize>, Vec<ItemId>), DataError> {
    let named = sheet
        .other_columns(id.as_slice())
        .into_iter()
        .map(|(column, name)| (column, ItemId::new(name)));
    let mut columns: Vec<_> = named
        .filter(|(_, item)| !bank.is_some_and(|bank| bank.is_dropped(item)))
        .collect();
    columns.sort_by_cached_key(|(_, item)| id_order(item));
    let (columns, mut items): (Vec<_>, Vec<_>) = columns.into_iter().unzip();
    IdIndex::new(&items)?;
    if let Some(bank) = bank {
        let ids = bank.ids();
        let places = match_ids((&items, "the responses"), (&ids, "the item bank"))?;
        items = places.into_iter().map(|place| ids[place].clone()).collect();
    }
    Ok((columns, items))
}
