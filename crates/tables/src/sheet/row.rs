//! Reads the cells of one row as text, numbers and codes.

use super::variable::Variable;
use super::workbook::Formats;
use super::{Kind, Sheet};
use crate::DataError;
use crate::summary_row::names_summary;
use crate::table::unguard;
use csv::StringRecord;
use std::cell::Cell;
use std::fmt::Display;

/// What a spreadsheet shows for a formula that failed.
const FORMULA_ERRORS: [&str; 21] = [
    "#DIV/0!",
    "#N/A",
    "#NAME?",
    "#NULL!",
    "#NUM!",
    "#REF!",
    "#VALUE!",
    "#SPILL!",
    "#CALC!",
    "#FIELD!",
    "#BLOCKED!",
    "#CONNECT!",
    "#BUSY!",
    "#UNKNOWN!",
    "#PYTHON!",
    "#DATA!",
    "#ERROR!",
    "#NV",
    "#WERT!",
    "#BEZUG!",
    "#ZAHL!",
];

pub fn is_failed_formula(text: &str) -> bool {
    text.starts_with('#') && FORMULA_ERRORS.contains(&text)
}

/// `TRUE` or `FALSE` in any letter case, also as `T` or `F`.
pub fn truth(text: &str) -> Option<bool> {
    let is = |spellings: [&str; 2]| spellings.iter().any(|it| it.eq_ignore_ascii_case(text));
    let is_true = is(["true", "t"]);
    (is_true || is(["false", "f"])).then_some(is_true)
}

/// Whether the digits on both sides of a mark could be thousands, as in `1,234`.
fn may_be_grouped(whole: &str, part: &str) -> bool {
    part.len() == 3 && (1..=3).contains(&whole.len()) && !whole.starts_with('0')
}

/// One row of a [`Sheet`], with stray spaces removed.
pub struct Row<'a> {
    sheet: &'a dyn Place,
    record: &'a StringRecord,
    header: &'a [String],
    /// Empty unless the file is SPSS's or Stata's.
    variables: &'a [Variable],
    formats: Option<&'a Formats>,
    /// Whether commas do not separate the cells, so that any comma in a number is a decimal one.
    pub(crate) decimal_comma: bool,
    marks: &'a Cell<Marks>,
}

/// What the file's numbers have been written with so far.
#[derive(Clone, Copy, Default)]
pub(super) struct Marks {
    point: bool,
    comma: bool,
    /// One could be thousands, as `1,234` could.
    grouped: bool,
}

/// Where a sheet is in its file, which is worked out only when asked.
trait Place {
    fn line(&self) -> u64;
    fn error(&self, problem: String) -> DataError;
}

impl Place for Sheet<'_> {
    fn line(&self) -> u64 {
        Sheet::line(self)
    }

    fn error(&self, problem: String) -> DataError {
        self.error_at(Sheet::line(self), problem)
    }
}

impl<'a> Row<'a> {
    pub(super) fn of(sheet: &'a Sheet) -> Self {
        Self {
            sheet,
            record: &sheet.record,
            header: &sheet.header,
            variables: match &sheet.kind {
                Kind::Labelled(variables) => variables,
                _ => &[],
            },
            formats: match &sheet.kind {
                Kind::Workbook(formats) => Some(formats),
                _ => None,
            },
            decimal_comma: sheet.delimiter != b',',
            marks: &sheet.marks,
        }
    }

    pub fn line(&self) -> u64 {
        self.sheet.line()
    }

    /// The cell exactly as the file has it.
    #[inline]
    pub fn raw(&self, column: usize) -> &'a str {
        self.record.get(column).unwrap_or_default()
    }

    /// The cell's text, even if SPSS declares it missing.
    pub fn code(&self, column: usize) -> &'a str {
        unguard(self.raw(column).trim())
    }

    /// SPSS's label for the cell's value.
    pub fn label(&self, column: usize) -> Option<&'a str> {
        self.variables.get(column)?.value_label(self.code(column))
    }

    /// The cell's text, which is empty if SPSS declares it missing.
    pub fn text(&self, column: usize) -> &'a str {
        let code = self.code(column);
        match self.variables.get(column) {
            Some(variable) if variable.is_missing(code) => "",
            _ => code,
        }
    }

    /// The cell's text, unless it is empty or R's `NA`.
    pub fn value(&self, column: usize) -> Option<&'a str> {
        Some(self.text(column)).filter(|text| !matches!(*text, "" | "NA"))
    }

    /// A workbook's number as it is shown, if that says something else than its digits, as 25% does.
    pub fn formatted(&self, column: usize) -> Option<String> {
        let formats = self.formats?;
        let row = self.line().checked_sub(1)?.try_into().ok()?;
        let format = formats.at((row, column.try_into().ok()?))?;
        Some(format.show(self.as_number(column)?))
    }

    /// The cell as a reader sees it, for a column of text. A formula that failed is refused.
    pub fn shown(&self, column: usize) -> Result<String, DataError> {
        let stored = self.required(column)?;
        Ok(self.formatted(column).unwrap_or_else(|| stored.into()))
    }

    /// The first cell that holds anything, with its column.
    pub fn first_filled(&self) -> Option<(usize, &'a str)> {
        let mut cells = self.record.iter().map(str::trim).enumerate();
        cells.find(|(_, cell)| !cell.is_empty())
    }

    /// The cell's text, which must not be empty.
    pub fn required(&self, column: usize) -> Result<&'a str, DataError> {
        match self.text(column) {
            "" => Err(self.cell_error(column, "the cell is empty; fill it in")),
            text if self.is_failed_formula(column) => Err(self.cell_error(
                column,
                format!("the cell holds `{text}`, a formula that failed; type its text behind an apostrophe"),
            )),
            text => Ok(text),
        }
    }

    /// The cell as a finite number, if it is one. It may have a decimal comma, but in a comma-separated file `1,234` is none.
    pub fn as_number(&self, column: usize) -> Option<f64> {
        self.parse(self.text(column))
    }

    /// Reads text as a cell of this file is read as a number.
    pub fn parse(&self, text: &str) -> Option<f64> {
        let respelled = || {
            let text = text.replacen('−', "-", 1);
            let parts = text.trim_start_matches('-').split_once(',');
            match self.decimal_comma || parts.is_some_and(|it| !may_be_grouped(it.0, it.1)) {
                true => text.replacen(',', ".", 1).parse(),
                false => text.parse(),
            }
        };
        let number: f64 = text.parse().or_else(|_| respelled()).ok()?;
        number.is_finite().then_some(number)
    }

    /// Where decimal commas are allowed, refuses a number that may have a separator of thousands instead.
    pub fn check_mark(&self, column: usize) -> Result<(), DataError> {
        let text = self.raw(column).trim().trim_start_matches('-');
        let Some((whole, part)) = self
            .decimal_comma
            .then(|| text.split_once(['.', ',']))
            .flatten()
        else {
            return Ok(());
        };
        let mut marks = self.marks.get();
        *(if text.contains(',') {
            &mut marks.comma
        } else {
            &mut marks.point
        }) = true;
        marks.grouped |= may_be_grouped(whole, part);
        self.marks.set(marks);
        match marks.point && marks.comma && marks.grouped {
            true => Err(self.cell_error(
                column,
                "the file's numbers have both `.` and `,`; remove the separators of thousands",
            )),
            false => Ok(()),
        }
    }

    pub fn is_failed_formula(&self, column: usize) -> bool {
        is_failed_formula(self.text(column))
    }

    #[inline]
    pub fn number(&self, column: usize) -> Result<f64, DataError> {
        // Nearly every cell of a matrix is a bare number, which needs no trimming and no check of its marks.
        let is_plain = !self.decimal_comma && self.variables.is_empty();
        if is_plain
            && let Ok(number) = self.raw(column).parse::<f64>()
            && number.is_finite()
        {
            return Ok(number);
        }
        self.check_mark(column)?;
        self.as_number(column).ok_or_else(|| {
            let problem = match self.value(column) {
                None => "the number is missing; fill it in".into(),
                Some(text) => format!("`{text}` is not a number; write one such as 0.25"),
            };
            self.data_error(column, problem)
        })
    }

    /// A 0 or a 1, also as `1.0`, `TRUE` or `T`.
    pub fn binary(&self, column: usize) -> Option<bool> {
        let text = self.text(column);
        let number = self.parse(text).filter(|&it| it == 0.0 || it == 1.0);
        number.map(|it| it == 1.0).or_else(|| truth(text))
    }

    pub fn error(&self, problem: impl Into<String>) -> DataError {
        let remedy = match self.summary_name() {
            Some(name) => format!(". If the row `{name}` sums up the others, remove it"),
            None => String::new(),
        };
        self.sheet.error(problem.into() + &remedy)
    }

    /// The first cell, if it says that the row sums up others.
    pub fn summary_name(&self) -> Option<&'a str> {
        Some(self.first_filled()?.1).filter(|first| names_summary(first))
    }

    pub fn cell_error(&self, column: usize, problem: impl Display) -> DataError {
        self.error(format!("column `{}`: {problem}", self.name(column)))
    }

    /// For a cell that should hold data, in a column that may be only remarks.
    pub fn data_error(&self, column: usize, problem: impl Display) -> DataError {
        let name = self.name(column);
        self.cell_error(
            column,
            format!(
                "{problem}. If the column holds no data, remove it, or give the file as \
                 `{{ path = \"…\", ignore = [{name:?}] }}`"
            ),
        )
    }

    pub fn name(&self, column: usize) -> &'a str {
        self.header.get(column).map_or("", String::as_str)
    }
}
