//! Looks at a whole file of responses: what each column holds, which names the persons, and which rows are trials.

use super::answers::Declared;
use super::headings::Heading;
use crate::values::ids::ItemId;
use crate::values::items::{Item, ItemBank};
use crate::values::missing_codes::{is_unmistakable, means_no_answer};
use crate::values::rating_words::folded;
use crate::values::responses::{Code, Codes, Conditions, RowFilter, is_moodle_mean, long_form};
use indexmap::IndexMap;
use tables::DataError;
use tables::sheet::{ReadOptions, Row, Sheet};

/// Of a column with more different values, the rest are not counted.
const MOST_VALUES: usize = 128;
/// Qualtrics', LimeSurvey's and REDCap's.
const ID_COLUMNS: [&str; 4] = ["ResponseId", "Response ID", "record_id", "Record ID"];
const STATUS: &str = "Status";
/// What Qualtrics' `Status` holds for a preview, a test and spam, as a number or as text.
const TRIALS: [&str; 6] = ["1", "2", "8", "Survey Preview", "Survey Test", "Spam"];

pub struct Survey {
    pub reading: ReadOptions,
    /// In long form, one for each item.
    pub columns: Vec<Column>,
    pub id_column: Option<String>,
    /// By SPSS's `WEIGHT BY`.
    pub weight_column: Option<String>,
    pub conditions: Conditions,
    /// The number of previews and the like, which `conditions` leave out.
    pub trials: usize,
}

pub struct Column {
    pub name: String,
    pub heading: Heading,
    /// By the cell's text, without what plainly means no answer.
    pub values: IndexMap<String, Value>,
}

pub struct Value {
    pub count: usize,
    pub number: Option<f64>,
    pub label: Option<String>,
}

impl Survey {
    pub fn read(bytes: &[u8], declared: &Declared) -> Result<Self, DataError> {
        let survey = Self::read_rows(bytes, declared, declared.conditions.clone())?;
        let is_qualtrics = survey.id_column.as_deref() == Some(ID_COLUMNS[0]);
        let status = survey
            .columns
            .iter()
            .find(|it| is_qualtrics && it.name == STATUS);
        let values = status.iter().flat_map(|it| &it.values);
        let (trials, others): (Vec<_>, Vec<_>) =
            values.partition(|(code, _)| TRIALS.contains(&code.as_str()));
        if trials.is_empty() || others.is_empty() {
            return Ok(survey);
        }
        let mut conditions = survey.conditions.clone();
        let kept = others.iter().map(|(code, _)| Code::Text((*code).clone()));
        conditions.insert(STATUS.into(), Codes::Several(kept.collect()));
        Ok(Self {
            trials: trials.iter().map(|(_, it)| it.count).sum(),
            ..Self::read_rows(bytes, declared, conditions)?
        })
    }

    fn read_rows(
        bytes: &[u8],
        declared: &Declared,
        conditions: Conditions,
    ) -> Result<Self, DataError> {
        let reading = ReadOptions {
            sheet: declared.sheet.clone(),
            encoding: declared.encoding.filter(|_| super::needs_encoding(bytes)),
            ..ReadOptions::default()
        };
        let mut sheet = Sheet::open_as(bytes, &reading)?;
        let (mut filter, long) = (
            RowFilter::new(&sheet, Some(&conditions))?,
            long_form(&sheet)?,
        );
        let id = match &declared.id_column {
            Some(name) => Some(sheet.require(&[name])?),
            None if sheet.column(&["redcap_event_name"])?.is_some() => Some(0),
            None => sheet.column(&ID_COLUMNS)?,
        };
        let known = Vec::from_iter(
            id.into_iter()
                .chain(sheet.weighted_by())
                .chain(filter.columns()),
        );
        let mut places = sheet.other_columns(&known);
        places.retain(|_| long.is_none());
        let labelled = Vec::from_iter(
            places
                .iter()
                .map(|(at, name)| (name.as_str(), sheet.label(*at))),
        );
        let named = places.iter().zip(Heading::of_all(&labelled));
        let mut columns =
            Vec::from_iter(named.map(|((_, name), heading)| Column::new(name, heading)));
        let mut items = IndexMap::<String, Column>::new();
        while let Some(row) = sheet.next_row()? {
            if is_moodle_mean(&row) || !filter.admits(&row) {
                continue;
            }
            for (column, (at, _)) in columns.iter_mut().zip(&places) {
                column.count(&row, *at);
            }
            if let Some((item, answer)) = long {
                let name = row.required(item)?;
                let new = || {
                    Column::new(
                        name,
                        Heading {
                            code: Some(name.into()),
                            ..Heading::default()
                        },
                    )
                };
                items
                    .entry(name.to_lowercase())
                    .or_insert_with(new)
                    .count(&row, answer);
            }
        }
        filter.check(&sheet)?;
        columns.extend(items.into_values());
        for column in &mut columns {
            column.values.retain(|code, value| {
                let is_declared = declared.missing.iter().any(|it| folded(it) == folded(code));
                !(is_declared
                    || means_no_answer(value.word(code))
                    || value.label.is_none() && value.number.is_some_and(is_unmistakable))
            });
        }
        let name = |at: usize| sheet.header()[at].clone();
        Ok(Self {
            reading,
            columns,
            id_column: id.map(name),
            weight_column: sheet.weighted_by().map(name),
            conditions,
            trials: 0,
        })
    }

    /// The column of each item that the file holds: the one with its id as name, else with its wording, else with its id as code.
    pub fn columns_of(&self, bank: &ItemBank) -> Vec<(ItemId, &Column)> {
        let mut free = Vec::from_iter(&self.columns);
        // A quiz has the same wording over an answer and over its marks.
        free.sort_by_key(|it| !it.heading.holds_marks);
        let is =
            |text: Option<&String>, other: &str| text.is_some_and(|it| folded(it) == folded(other));
        type Rule<'a> = &'a dyn Fn(&Column, &Item) -> bool;
        let rules: [Rule; 3] = [
            &|column, item| is(Some(&column.name), item.id.as_str()),
            &|column, item| is(column.heading.wording.as_ref(), &item.text),
            &|column, item| is(column.heading.code.as_ref(), item.id.as_str()),
        ];
        let mut found = vec![None; bank.items.len()];
        for is_its in rules {
            for (item, place) in bank
                .items
                .iter()
                .zip(&mut found)
                .filter(|it| it.1.is_none())
            {
                *place = free
                    .iter()
                    .position(|it| is_its(it, item))
                    .map(|at| free.remove(at));
            }
        }
        let pairs = bank.items.iter().zip(found);
        pairs
            .filter_map(|(item, column)| Some((item.id.clone(), column?)))
            .collect()
    }
}

impl Column {
    fn new(name: &str, heading: Heading) -> Self {
        Self {
            name: name.into(),
            heading,
            values: IndexMap::new(),
        }
    }

    fn count(&mut self, row: &Row, column: usize) {
        let Some(text) = row.value(column) else {
            return;
        };
        if let Some(value) = self.values.get_mut(text) {
            value.count += 1;
        } else if self.values.len() < MOST_VALUES {
            let (number, label) = (row.parse(text), row.label(column).map(String::from));
            self.values.insert(
                text.into(),
                Value {
                    count: 1,
                    number,
                    label,
                },
            );
        }
    }

    /// What a quiz writes for a right answer: Moodle the most marks, and Google Forms the like of `2.00 / 2`.
    pub fn full_marks(&self) -> Option<Code> {
        let of_form = || {
            let mut parts = self.values.keys().filter_map(|text| text.split_once(" / "));
            let most: u16 = parts.next()?.1.parse().ok().filter(|&most| most > 0)?;
            Some(Code::Text(format!("{most}.00 / {most}")))
        };
        let most = self.heading.most_marks.map(Code::Number);
        most.or_else(of_form).filter(|_| self.heading.holds_marks)
    }
}

impl Value {
    /// Its label, or else the cell's own text.
    pub fn word<'a>(&'a self, code: &'a str) -> &'a str {
        self.label.as_deref().unwrap_or(code)
    }
}
