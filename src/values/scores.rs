//! The score matrix Y: a column per item, and a row per word or, for ratings, per person.

use super::ids::{IdIndex, ItemId, check_persons};
use super::{DataError, raw_ratings};
use flow::engine::{AnyError, Format};
use ndarray::{Array2, ArrayView2, Axis};
use numerics::factor::standardize::{Standardized, UnfitScores};
use std::fmt::Display;
use std::io::{BufRead, Write};
use std::sync::OnceLock;
use tables::sheet::{ReadOptions, Sheet};
use tables::summary_row::ends_in_summary;
use tables::table::{Cell, write_csv};

/// What a row stands for, which a file tells by its column of labels. Only persons may have missing cells.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Unit {
    #[default]
    Word,
    Person,
    /// Of the items' own vectors, which stand in for words where there is no corpus.
    Dimension,
}

impl Unit {
    /// The name of the column of labels.
    pub fn name(self) -> &'static str {
        match self {
            Self::Word => "word",
            Self::Person => "person",
            Self::Dimension => "dimension",
        }
    }

    pub fn plural(self) -> &'static str {
        match self {
            Self::Word => "words",
            Self::Person => "persons",
            Self::Dimension => "dimensions",
        }
    }
}

/// What a file says that its rows are. Only words' labels may be shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rows {
    Words,
    Persons,
    Dimensions,
    /// Under R's row names. They are fitted as words are, but may be persons' ids.
    Unstated,
}

impl Rows {
    fn unit(self) -> Unit {
        match self {
            Self::Words | Self::Unstated => Unit::Word,
            Self::Persons => Unit::Person,
            Self::Dimensions => Unit::Dimension,
        }
    }

    /// The header of the column of labels.
    fn header(self) -> &'static str {
        match self {
            Self::Unstated => "",
            stated => stated.unit().name(),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Scores {
    rows: Rows,
    labels: Vec<String>,
    items: Vec<ItemId>,
    values: Array2<f64>,
    standardized: OnceLock<Result<Result<Standardized, UnfitScores>, base::memory::TooLarge>>,
}

impl Scores {
    /// `values` has a row per word and a column per item.
    pub fn new(
        words: Vec<String>,
        items: Vec<ItemId>,
        values: Array2<f64>,
    ) -> Result<Self, DataError> {
        Self::of_unit(Unit::Word, words, items, values)
    }

    /// `values` has a row per person and a column per item, and NaN where a rating is missing.
    pub fn of_persons(
        persons: Vec<String>,
        items: Vec<ItemId>,
        values: Array2<f64>,
    ) -> Result<Self, DataError> {
        Self::of_unit(Unit::Person, persons, items, values)
    }

    pub fn of_unit(
        unit: Unit,
        labels: Vec<String>,
        items: Vec<ItemId>,
        values: Array2<f64>,
    ) -> Result<Self, DataError> {
        IdIndex::new(&items)?;
        if values.is_empty() || values.dim() != (labels.len(), items.len()) {
            let unit = unit.name();
            return Err(DataError::Whole(format!(
                "there are {} scores for {} {unit}s and {} items; scores need the column `{unit}`, then a column per item, and a row per {unit}",
                values.len(),
                labels.len(),
                items.len()
            )));
        }

        Ok(Self {
            rows: match unit {
                Unit::Word => Rows::Words,
                Unit::Person => Rows::Persons,
                Unit::Dimension => Rows::Dimensions,
            },
            labels,
            items,
            values,
            standardized: OnceLock::new(),
        })
    }

    /// Persons' ratings, unlike words' scores, may hold codes, weights and the like.
    fn checked(self, check: raw_ratings::Check) -> Result<Self, AnyError> {
        let is_persons = self.unit() == Unit::Person;
        let problem = is_persons.then(|| check(&self.labels, &self.items, self.values()));
        problem
            .flatten()
            .map_or(Ok(self), |problem| Err(problem.into()))
    }

    pub fn from_sheet(mut sheet: Sheet) -> Result<Self, DataError> {
        if let Some(name) = sheet.weighted_by().map(|at| &sheet.header()[at]) {
            return Err(DataError::Whole(format!(
                "SPSS weights this file by `{name}`, and factor models take no weights; for an unweighted fit \
                 give the file as `{{ path = \"…\", ignore = [{name:?}] }}`"
            )));
        }
        // If both names occur, the later one is an item's.
        let (unit, label) = match (sheet.column(&["word"]), sheet.column(&["person"])) {
            (Ok(word), Ok(Some(person))) if word.is_none_or(|word| person < word) => {
                (Unit::Person, person)
            }
            (Ok(None), _)
                if sheet
                    .header()
                    .first()
                    .is_some_and(|it| it == Unit::Dimension.name()) =>
            {
                (Unit::Dimension, 0)
            }
            _ => (Unit::Word, sheet.label_column(&["word"])?),
        };
        let (columns, items): (Vec<usize>, Vec<ItemId>) = sheet
            .other_columns(&[label])
            .into_iter()
            .map(|(at, id)| (at, ItemId::new(id)))
            .unzip();
        IdIndex::new(&items).map_err(|error| sheet.header_error(error.to_string()))?;
        let (mut labels, mut lines, mut values) = (Vec::new(), Vec::new(), Vec::new());
        let (has_row_names, mut gap) = (sheet.row_names() == Some(label), None);
        while let Some(row) = sheet.next_row()? {
            labels.push(row.required(label)?.to_owned());
            lines.push(row.line());
            for &column in &columns {
                values.push(match unit {
                    Unit::Person if row.value(column).is_none() => f64::NAN,
                    Unit::Word if has_row_names && row.value(column).is_none() => {
                        gap = gap.or_else(|| row.number(column).err());
                        f64::NAN
                    }
                    _ if (unit == Unit::Person || has_row_names)
                        && row.as_number(column).is_none() =>
                    {
                        return Err(raw_ratings::no_number(&row, column));
                    }
                    _ => row.number(column)?,
                });
            }
        }
        // Row names do not say what the rows are, but only ratings are whole numbers, and only persons are numbered.
        let is_numbered = |label: &String| label.contains(|it: char| it.is_ascii_digit());
        let unit = match gap {
            _ if has_row_names && values.iter().all(|it| it.is_nan() || it.fract() == 0.0) => {
                Unit::Person
            }
            _ if has_row_names && labels.iter().all(is_numbered) => Unit::Person,
            Some(error) => return Err(error),
            None => unit,
        };
        let values =
            Array2::from_shape_vec((labels.len(), items.len()), values).unwrap_or_default();
        if let (true, Some(name), Some(&line)) = (
            ends_in_summary(&labels, values.view()),
            labels.last(),
            lines.last(),
        ) {
            let problem = format!(
                "the row `{name}` sums up the others, and is no {}; remove it",
                unit.name()
            );
            return Err(sheet.error_at(line, problem));
        }
        if unit == Unit::Person {
            check_persons(&sheet, &labels, &lines)?;
        }
        let mut scores = Self::of_unit(unit, labels, items, values)?;
        if has_row_names && unit == Unit::Word {
            scores.rows = Rows::Unstated;
        }
        Ok(scores)
    }

    pub fn write_csv(&self, to: impl Write) -> std::io::Result<()> {
        let items = self.items.iter().map(ItemId::as_str);
        let header = Vec::from_iter(std::iter::once(self.rows.header()).chain(items));
        let rows = self
            .labels
            .iter()
            .zip(self.values.rows())
            .map(|(label, scores)| {
                let scores = scores.into_iter().map(|&score| Cell::from(score));
                Vec::from_iter(std::iter::once(label.into()).chain(scores))
            });
        write_csv(&header, rows, to)
    }

    pub fn unit(&self) -> Unit {
        self.rows.unit()
    }

    pub fn rows(&self) -> Rows {
        self.rows
    }

    /// For an op that takes neither persons nor missing cells.
    pub fn require_words(&self, op: &str) -> Result<(), DataError> {
        match self.unit() {
            Unit::Word | Unit::Dimension => Ok(()),
            Unit::Person => Err(DataError::Whole(format!(
                "these are persons' ratings, and `{op}` takes only words' scores; name a `scores` stage, or a file with the column `word`"
            ))),
        }
    }

    /// The rows' labels: words, or persons' ids.
    pub fn words(&self) -> &[String] {
        &self.labels
    }

    pub fn items(&self) -> &[ItemId] {
        &self.items
    }

    /// NaN where a rating is missing.
    pub fn values(&self) -> ArrayView2<'_, f64> {
        self.values.view()
    }

    /// The scores of the items at these positions.
    pub fn only(&self, items: &[usize]) -> Result<Self, DataError> {
        let ids = items.iter().map(|&at| self.items[at].clone()).collect();
        self.part(self.labels.clone(), ids, self.values.select(Axis(1), items))
    }

    /// Some of these scores, whose rows are no better known than these.
    pub fn part(
        &self,
        labels: Vec<String>,
        items: Vec<ItemId>,
        values: Array2<f64>,
    ) -> Result<Self, DataError> {
        Ok(Self {
            rows: self.rows,
            ..Self::of_unit(self.unit(), labels, items, values)?
        })
    }

    /// Computed on first use, and then shared by every fit of these scores.
    pub fn standardized(&self) -> Result<&Standardized, DataError> {
        let standardized = self.standardized.get_or_init(|| {
            let (rows, items) = self.values.dim();
            let job = format!(
                "standardising {rows} {} by {items} items",
                self.unit().plural()
            );
            let bytes = Standardized::peak_bytes(self.values.view());
            base::memory::reserve(job, bytes).map(|_memory| Standardized::new(self.values.view()))
        });
        let standardized = standardized
            .as_ref()
            .map_err(|error| DataError::Whole(error.to_string()))?;
        standardized.as_ref().map_err(|error| {
            let unit = self.unit().name();
            let of_item = |column: usize, problem: &dyn Display| {
                let item = &self.items[column];
                format!("item {item}: {problem}; correct its scores or drop the item")
            };
            DataError::Whole(match *error {
                UnfitScores::TooFewRows { rows, items } => format!(
                    "there are {rows} {unit}s for {items} items, and a fit needs at least one item and more {unit}s than items; {}",
                    match self.unit() {
                        Unit::Word => "lower `min_df` or use a larger corpus",
                        Unit::Person => "drop items, or add persons",
Unit::Dimension => "use a corpus",
                    }
                ),
                UnfitScores::NotFinite { column } => of_item(column, error),
                UnfitScores::Unobserved { column } => {
                    of_item(column, &format!("fewer than two {unit}s have a score"))
                }
                UnfitScores::Constant { column } => {
                    of_item(column, &format!("every {unit} has the same score"))
                }
            })
        })
    }
}

impl Format for Scores {
    const NAME: &'static str = "scores";
    const IS_MATRIX: bool = true;
    const IS_TABLE: bool = true;
    const EXTENSION: &'static str = "csv";
    const REVISION: u32 = 4;

    /// A user's file goes through `import` or `read_with`, so this is a stage's or a script's.
    fn read(bytes: &[u8], _: &str) -> Result<Self, AnyError> {
        Self::from_sheet(Sheet::open(bytes)?)?.checked(raw_ratings::in_output)
    }

    fn read_with(bytes: &[u8], _: &str, options: &ReadOptions) -> Result<Self, AnyError> {
        Self::from_sheet(Sheet::open_as(bytes, options)?)?.checked(raw_ratings::in_users_file)
    }

    fn read_canonical(bytes: &[u8], _: &str) -> Result<Self, AnyError> {
        Self::from_sheet(Sheet::open_canonical(bytes)?)?.checked(raw_ratings::in_output)
    }

    fn write(&self) -> Result<Vec<u8>, AnyError> {
        let mut bytes = Vec::new();
        self.write_csv(&mut bytes)?;
        Ok(bytes)
    }

    /// The text is twice the size of the numbers, so it is streamed.
    fn import(from: &mut dyn BufRead, _: &str, to: &mut dyn Write) -> Result<(), AnyError> {
        let scores = Self::from_sheet(Sheet::open(from)?)?;
        Ok(scores.checked(raw_ratings::in_users_file)?.write_csv(to)?)
    }
}
