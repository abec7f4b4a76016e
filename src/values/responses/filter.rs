//! Picks the rows of a file of responses that a pipeline's `where` asks for.

use super::codes::{Code, Codes, Given};
use crate::values::prelude::*;
use indexmap::IndexSet;
use std::collections::BTreeMap;
use tables::sheet::Row;

/// For each column, the values that a row may have there.
pub type Conditions = BTreeMap<String, Codes>;

const VALUES_SHOWN: usize = 10;

pub struct RowFilter<'a> {
    conditions: Vec<Condition<'a>>,
    admitted: usize,
    pub left_out: usize,
}

struct Condition<'a> {
    column: usize,
    wanted: &'a [Code],
    is_met: bool,
    /// The first few, for a message.
    others: IndexSet<String>,
}

impl<'a> RowFilter<'a> {
    pub fn new(sheet: &Sheet, conditions: Option<&'a Conditions>) -> Result<Self, DataError> {
        let condition = |(name, codes): (&String, &'a Codes)| {
            let column = sheet.column(&[name])?.ok_or_else(|| {
                sheet.header_error(format!(
                    "`where` names `{name}`, but the header has {}",
                    first_few(sheet.header())
                ))
            })?;
            Ok(Condition {
                column,
                wanted: codes.all(),
                is_met: false,
                others: IndexSet::new(),
            })
        };
        let conditions = conditions.into_iter().flatten().map(condition);
        Ok(Self {
            conditions: conditions.collect::<Result<_, DataError>>()?,
            admitted: 0,
            left_out: 0,
        })
    }

    pub fn columns(&self) -> impl Iterator<Item = usize> {
        self.conditions.iter().map(|it| it.column)
    }

    pub fn admits(&mut self, row: &Row) -> bool {
        let mut is_admitted = true;
        for condition in &mut self.conditions {
            let text = row.code(condition.column);
            let given = Given {
                text,
                number: row.parse(text),
                label: row.label(condition.column),
            };
            if given.is_among(condition.wanted) {
                condition.is_met = true;
                continue;
            }
            is_admitted = false;
            if condition.others.len() < VALUES_SHOWN {
                condition.others.insert(format!("{text:?}"));
            }
        }
        *(if is_admitted {
            &mut self.admitted
        } else {
            &mut self.left_out
        }) += 1;
        is_admitted
    }

    /// Refuses conditions that left out every row.
    pub fn check(&self, sheet: &Sheet) -> Result<(), DataError> {
        if self.admitted > 0 || self.left_out == 0 {
            return Ok(());
        }
        Err(DataError::Whole(
            match self.conditions.iter().find(|it| !it.is_met) {
                Some(unmet) => format!(
                    "no row meets `where`: the column `{}` holds {}; write one of those",
                    sheet.header()[unmet.column],
                    first_few(&Vec::from_iter(&unmet.others))
                ),
                None => {
                    "no row meets all the conditions of `where` at once; drop or widen one".into()
                }
            },
        ))
    }
}
