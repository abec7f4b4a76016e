//! Every table as a sheet of one Excel workbook. Text is written as text, so nothing in it can be a formula.

use super::columns::{is_numeric, number};
use super::document::{CaptionedTable, Document};
use super::names::Names;
use rust_xlsxwriter::{DocProperties, ExcelDateTime, Format, Workbook, Worksheet, XlsxError};

/// Excel's limits on a sheet's name, a cell's text and a sheet's columns.
const LONGEST_NAME: usize = 31;
const LONGEST_TEXT: usize = 32_767;
const MOST_COLUMNS: u16 = 16_384;
const CONTENTS: &str = "Contents";

pub fn workbook(document: &Document) -> Result<Vec<u8>, XlsxError> {
    let mut book = Workbook::new();
    // The time of writing would make each run's bytes differ.
    book.set_properties(
        &DocProperties::new().set_creation_datetime(&ExcelDateTime::from_ymd(2000, 1, 1)?),
    );
    let bold = Format::new().set_bold();
    let mut contents = Worksheet::new();
    contents
        .set_name(CONTENTS)?
        .set_column_width(0, 32)?
        .set_column_width(1, 60)?;
    contents.write_row_with_format(0, 0, ["sheet", "table", "about"], &bold)?;
    let (mut names, mut sheets) = (Names::new(LONGEST_NAME, &[CONTENTS, "History"]), Vec::new());
    for (captioned, row) in document.tables().zip(1..) {
        let name = names.take(&captioned.name.to_string()).to_string();
        contents.write_row(
            row,
            0,
            [&name, &captioned.title, &captioned.about].map(|text| fitted(text)),
        )?;
        sheets.push(sheet(captioned, &name, &bold)?);
    }
    for sheet in [contents].into_iter().chain(sheets) {
        book.push_worksheet(sheet);
    }
    book.save_to_buffer()
}

fn fitted(text: &str) -> &str {
    &text[..text.floor_char_boundary(LONGEST_TEXT)]
}

fn sheet(captioned: &CaptionedTable, name: &str, bold: &Format) -> Result<Worksheet, XlsxError> {
    let (table, mut sheet) = (&captioned.table, Worksheet::new());
    sheet.set_name(name)?.set_freeze_panes(1, 0)?;
    for ((at, heading), column) in table.columns().iter().enumerate().zip(0..MOST_COLUMNS) {
        sheet.write_string_with_format(0, column, fitted(heading), bold)?;
        let is_numeric = is_numeric(captioned, at);
        let is_flag = table
            .rows()
            .iter()
            .all(|row| matches!(&*row[at].text(), "TRUE" | "FALSE" | ""));
        let mut width = heading.len();
        for (cells, row) in table.rows().iter().zip(1..) {
            let text = cells[at].text();
            width = width.max(text.len().min(if is_numeric { 10 } else { 50 }));
            match number(&text).filter(|value| is_numeric && value.is_finite()) {
                Some(value) => sheet.write_number(row, column, value)?,
                None if text.is_empty() || is_numeric && text == "NA" => continue,
                None if is_flag => sheet.write_boolean(row, column, text == "TRUE")?,
                None => sheet.write_string(row, column, fitted(&text))?,
            };
        }
        sheet.set_column_width(column, width.min(50) as f64 + 2.0)?;
    }
    Ok(sheet)
}
