//! Turns one sheet of an Excel workbook into comma-separated text, a record for each of its rows.

use super::number_format::NumberFormat;
use crate::DataError;
use crate::limits::{MAX_TEXT_BYTES, MIB, Text, too_much_text, unpacked_sizes, unwritten};
use base::wording::{first_few, grouped};
use calamine::{DataRef, Dimensions, Reader, SheetType, SheetVisible, Style, Xlsx};
use std::collections::{BTreeMap, HashMap};
use std::fmt::{Display, Write};
use std::io::Cursor;

/// Excel's own limits.
const MAX_ROWS: u32 = 1 << 20;
const MAX_COLUMNS: u32 = 1 << 14;
/// What the library holds in memory: all but the sheets and the pictures.
const MAX_HELD_BYTES: usize = 512 * MIB;

type Workbook<'a> = Xlsx<Cursor<&'a [u8]>>;

pub fn to_csv(bytes: &[u8], wanted: Option<&str>) -> Result<(Vec<u8>, Formats), DataError> {
    let parts = unpacked_sizes(bytes)?.into_iter();
    let held = parts.filter(|(name, _)| name.ends_with(".xml") && !name.contains("worksheets/"));
    if let size @ MAX_HELD_BYTES.. = held.map(|(_, size)| size).sum() {
        return Err(DataError::Unreadable(format!(
            "its texts and styles unpack to {} MiB, and the limit is {} MiB; save the sheet as CSV",
            size / MIB,
            MAX_HELD_BYTES / MIB
        )));
    }
    let mut workbook = Xlsx::new(Cursor::new(bytes)).map_err(unreadable)?;
    let name = choose_sheet(&mut workbook, wanted)?;
    let merged = (workbook.merge_cells_by_sheet_name(&name)).map_err(unreadable)?;
    let mut grid = Grid::new(&merged);
    let formats = Formats::read(&mut workbook, &name, &grid.merged)?;
    let mut cells = workbook.worksheet_cells_reader(&name).map_err(unreadable)?;
    while let Some(cell) = cells
        .next_cell_with_formula_metadata()
        .map_err(unreadable)?
    {
        match cell.value {
            DataRef::Empty if cell.formula.is_some() => {
                let problem =
                    "a formula has no stored value; open the workbook in Excel, and save it".into();
                return Err(DataError::AtRow {
                    row: u64::from(cell.pos.0) + 1,
                    problem,
                });
            }
            DataRef::Empty => {}
            value => {
                let text = grid.cell(cell.pos)?;
                match (&value, formats.at(cell.pos)) {
                    // 007 is the same number, and so needs no other spelling.
                    (&DataRef::Float(number), Some(format))
                        if format.only_pads() && number.fract() == 0.0 =>
                    {
                        *text = format.show(number)
                    }
                    _ => write_cell(text, &value).map_err(unreadable)?,
                }
                let bytes = text.len();
                grid.count(bytes)?;
            }
        }
    }
    grid.end_row()?;
    Ok((grid.writer.into_inner().map_err(unwritten)?.0, formats))
}

/// The numbers of a sheet that are shown as something else than their digits.
pub struct Formats {
    by_style: Vec<Option<NumberFormat>>,
    /// By column, downwards: a cell's rows, which are several if it is merged, and its style.
    cells: HashMap<u32, Vec<(u32, u32, usize)>>,
}

impl Formats {
    fn read(
        workbook: &mut Workbook,
        sheet: &str,
        merged: &HashMap<(u32, u32), u32>,
    ) -> Result<Self, DataError> {
        let mut reader = workbook.worksheet_cells_reader(sheet).map_err(unreadable)?;
        let parse = |style: &Style| NumberFormat::parse(&style.number_format.as_ref()?.format_code);
        let (by_style, mut cells) = (
            Vec::from_iter(reader.styles().iter().map(parse)),
            HashMap::<_, Vec<_>>::new(),
        );
        if by_style.iter().any(Option::is_some) {
            while let Some((cell, style)) = reader.next_cell_with_style_id().map_err(unreadable)? {
                if let (DataRef::Float(_) | DataRef::Int(_), Some(Some(_))) =
                    (cell.get_value(), by_style.get(style))
                {
                    let (row, column) = cell.get_position();
                    let last = merged.get(&(row, column)).copied().unwrap_or(row);
                    cells.entry(column).or_default().push((row, last, style));
                }
            }
        }
        Ok(Self { by_style, cells })
    }

    pub(super) fn at(&self, (row, column): (u32, u32)) -> Option<&NumberFormat> {
        let cells = self.cells.get(&column)?;
        let &(_, last, style) = cells[..cells.partition_point(|cell| cell.0 <= row)].last()?;
        self.by_style[style].as_ref().filter(|_| row <= last)
    }
}

/// The sheet that is named, or else the only visible one that holds anything.
fn choose_sheet(workbook: &mut Workbook, wanted: Option<&str>) -> Result<String, DataError> {
    let mut sheets = workbook.sheets_metadata().to_vec();
    sheets.retain(|sheet| sheet.typ == SheetType::WorkSheet);
    if let Some(wanted) = wanted {
        let names = Vec::from_iter(sheets.into_iter().map(|sheet| sheet.name));
        let is_wanted = |name: &&String| name.trim().to_lowercase() == wanted.trim().to_lowercase();
        return names.iter().find(is_wanted).cloned().ok_or_else(|| {
            DataError::Whole(format!(
                "there is no sheet named `{wanted}`; the workbook has {}",
                first_few(&names)
            ))
        });
    }
    let mut filled = Vec::new();
    for sheet in sheets {
        if sheet.visible == SheetVisible::Visible && holds_data(workbook, &sheet.name)? {
            filled.push(sheet.name);
        }
    }
    match &filled[..] {
        [] => Err(DataError::Whole(
            "no visible sheet of the workbook holds data".into(),
        )),
        [only] => Ok(only.clone()),
        [first, ..] => Err(DataError::Whole(format!(
            "several sheets hold data: {}; choose one, with `sheet = {first:?}` on a `responses` or \
             `corpus` stage, and elsewhere by giving the file as `{{ path = \"…\", sheet = {first:?} }}`",
            first_few(&filled)
        ))),
    }
}

fn holds_data(workbook: &mut Workbook, sheet: &str) -> Result<bool, DataError> {
    let mut cells = workbook.worksheet_cells_reader(sheet).map_err(unreadable)?;
    while let Some(cell) = cells.next_cell().map_err(unreadable)? {
        if *cell.get_value() != DataRef::Empty {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Writes cells that come in reading order as rows. A cell that is merged downwards counts in each of its rows.
struct Grid {
    writer: csv::Writer<Text>,
    row: u32,
    /// The row's cells are the first `width` of these.
    cells: Vec<String>,
    width: usize,
    /// The last row of each merged range, by its first cell.
    merged: HashMap<(u32, u32), u32>,
    /// By column: the last row of the merged range that is open, and its text.
    carried: BTreeMap<u32, (u32, String)>,
    /// So far: the bytes in cells, and the cells up to each row's last.
    bytes: usize,
    area: usize,
}

impl Grid {
    fn new(merged: &[Dimensions]) -> Self {
        Self {
            writer: (csv::WriterBuilder::new().flexible(true)).from_writer(Text::default()),
            row: 0,
            cells: Vec::new(),
            width: 0,
            merged: merged.iter().map(|it| (it.start, it.end.0)).collect(),
            carried: BTreeMap::new(),
            bytes: 0,
            area: 0,
        }
    }

    fn cell(&mut self, (row, column): (u32, u32)) -> Result<&mut String, DataError> {
        if !(self.row..MAX_ROWS).contains(&row) || column >= MAX_COLUMNS {
            return Err(unreadable("its cells are out of order"));
        }
        while self.row < row {
            self.end_row()?;
        }
        Ok(self.cell_in_row(column))
    }

    /// Many cells can share one long text, so a single row can pass the limit.
    fn count(&mut self, bytes: usize) -> Result<(), DataError> {
        self.bytes += bytes;
        match self.bytes > MAX_TEXT_BYTES || self.bytes > self.writer.get_ref().0.len() + 256 * MIB
        {
            true => Err(too_much_text(self.bytes)),
            false => Ok(()),
        }
    }

    fn cell_in_row(&mut self, column: u32) -> &mut String {
        self.width = self.width.max(column as usize + 1);
        (self.cells).resize(self.cells.len().max(self.width), String::new());
        &mut self.cells[column as usize]
    }

    fn end_row(&mut self) -> Result<(), DataError> {
        let mut carried = std::mem::take(&mut self.carried);
        carried.retain(|_, (last, _)| *last >= self.row);
        // A row with nothing of its own stays empty, as below a header that is two rows high.
        if self.width > 0 {
            for (&column, (_, text)) in &carried {
                self.count(text.len())?;
                self.cell_in_row(column).clone_from(text);
            }
        }
        self.area += self.width;
        if self.area > 16 * MIB + 100 * self.bytes {
            return Err(DataError::Unreadable(format!(
                "up to row {} the sheet spans {} cells, nearly all empty; remove what stands far to the right, in column {}",
                self.row + 1,
                grouped(self.area),
                self.width
            )));
        }
        let cells = &mut self.cells[..self.width];
        for (column, text) in (0..).zip(&*cells) {
            if let Some(&last) = self.merged.get(&(self.row, column)) {
                carried.insert(column, (last, text.clone()));
            }
        }
        self.writer.write_record(&*cells).map_err(unwritten)?;
        cells.iter_mut().for_each(String::clear);
        (self.row, self.width, self.carried) = (self.row + 1, 0, carried);
        Ok(())
    }
}

fn write_cell(cell: &mut String, value: &DataRef) -> std::fmt::Result {
    match value {
        DataRef::Empty => Ok(()),
        DataRef::Int(number) => write!(cell, "{number}"),
        DataRef::Float(number) => write!(cell, "{number}"),
        DataRef::Bool(flag) => cell.write_str(if *flag { "TRUE" } else { "FALSE" }),
        DataRef::SharedString(text) => cell.write_str(text),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
            cell.write_str(text)
        }
        // As text, so that no reader takes Excel's count of days for a number.
        DataRef::DateTime(time) => match time.to_ymd_hms_milli() {
            (year, month, day, 0, 0, 0, _) => write!(cell, "{year}-{month:02}-{day:02}"),
            (.., hour, minute, 0, _) if time.as_f64() < 1.0 => write!(cell, "{hour}:{minute:02}"),
            (year, month, day, hour, minute, second, _) => write!(
                cell,
                "{year}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}"
            ),
        },
        DataRef::Error(error) => write!(cell, "{error}"),
    }
}

fn unreadable(cause: impl Display) -> DataError {
    DataError::Unreadable(format!(
        "this cannot be read as an .xlsx workbook: {cause}; download it again, or save it as .xlsx or \"CSV UTF-8\""
    ))
}
