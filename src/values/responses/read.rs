//! Opens a file of responses, refuses one that does not suit the stage, and reads it in its wide or long form.

use super::coding::{Answers, Coding};
use super::person_columns::PersonColumns;
use super::{ResponseFile, Responses, SCALE_COLUMN, long, not_binary, wide};
use crate::values::prelude::*;
use crate::values::scale::Scale;
use std::io::Read;

impl Responses {
    pub fn from_csv(source: impl Read, coding: &Coding) -> Result<Self, DataError> {
        Ok(ResponseFile::read(source, coding)?.responses)
    }
}

/// Why the reading of a file ended early.
pub(super) enum Stop {
    Refused(DataError),
    /// Its answers turned out to be the options' texts.
    ByText,
}

impl From<DataError> for Stop {
    fn from(error: DataError) -> Self {
        Self::Refused(error)
    }
}

impl ResponseFile {
    /// A file whose answers may be options' texts is held in memory, since it may have to be read twice.
    pub fn read(mut source: impl Read, coding: &Coding) -> Result<Self, DataError> {
        let has_options = coding
            .bank
            .is_some_and(|bank| bank.items.iter().any(|it| it.options.is_some()));
        let mut bytes = Vec::new();
        if has_options && coding.key.is_some() && coding.answers.is_none() {
            source.read_to_end(&mut bytes)?;
        }
        match Self::read_once(bytes.as_slice().chain(source), coding) {
            Ok(file) => Ok(file),
            Err(Stop::Refused(error)) => Err(error),
            Err(Stop::ByText) => {
                let by_text = Coding {
                    answers: Some(Answers::Text),
                    ..coding.clone()
                };
                Self::read(bytes.as_slice(), &by_text)
            }
        }
    }

    fn read_once(source: impl Read, coding: &Coding) -> Result<Self, Stop> {
        let mut sheet = Sheet::open_as(source, &coding.reading)?;
        let person = PersonColumns::of(&sheet, coding)?;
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
            Err(DataError::Whole(format!(
                "SPSS weights this file by `{name}`, and {to_weight} for unweighted results, set `ignore = [{name:?}]`"
            )))?;
        }
        if let (Some(column), None) = (sheet.column(&[SCALE_COLUMN])?, coding.scale) {
            let scale = sheet.next_row()?.map_or("", |row| row.text(column));
            Err(not_binary(scale))?;
        }
        if let Some(bank) = coding
            .bank
            .filter(|_| coding.scale.is_some() && coding.reverse)
            && sheet.column(&[SCALE_COLUMN])?.is_some()
            && bank.reversed()?.contains(&true)
        {
            Err(DataError::Whole(
                "a `responses` stage wrote these ratings, so their reversed items may be turned round \
                 already; set `reverse = false`, or give the raw file".into(),
            ))?;
        }
        let scale = coding.scale.unwrap_or(Scale::BINARY);
        let mut file = match long::Columns::of(&sheet, coding)? {
            Some(columns) => long::read(sheet, coding, scale, &person, columns)?,
            None => wide::read(sheet, coding, scale, &person)?,
        };
        if let Some(weights) = file.responses.weights.clone() {
            file.responses = file.responses.retaining(|person| weights[person] > 0.0);
            file.empty_rows += weights.len() - file.responses.persons.len();
        }
        Ok(file)
    }
}
