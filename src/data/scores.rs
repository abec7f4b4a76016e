//! The score matrix Y: a row per word, a column per item.

use super::DataError;
use super::ids::{IdIndex, ItemId};
use super::sheet::Sheet;
use super::table::{Cell, Table};
use crate::factor::standardize::{Standardized, UnfitScores};
use ndarray::{Array2, ArrayView2, Axis};
use std::sync::OnceLock;

#[derive(Clone, Debug)]
pub struct Scores {
    words: Vec<String>,
    items: Vec<ItemId>,
    values: Array2<f64>,
    standardized: OnceLock<Result<Standardized, UnfitScores>>,
}

impl Scores {
    /// `values` has a row per word and a column per item.
    pub fn new(
        words: Vec<String>,
        items: Vec<ItemId>,
        values: Array2<f64>,
    ) -> Result<Self, DataError> {
        IdIndex::new(&items)?;
        if values.is_empty() || values.dim() != (words.len(), items.len()) {
            return Err(DataError::Whole(format!(
                "there are {} scores for {} words and {} items; scores need the column `word`, then a column per item, and a row per word",
                values.len(),
                words.len(),
                items.len()
            )));
        }
        Ok(Self {
            words,
            items,
            values,
            standardized: OnceLock::new(),
        })
    }

    pub fn from_csv(bytes: &[u8]) -> Result<Self, DataError> {
        let mut sheet = Sheet::open(bytes)?;
        let word = sheet.label_column(&["word"])?;
        let (columns, items): (Vec<usize>, Vec<ItemId>) = sheet
            .other_columns(&[word])
            .into_iter()
            .map(|(at, id)| (at, ItemId::new(id)))
            .unzip();
        IdIndex::new(&items)?;
        let (mut words, mut values) = (Vec::new(), Vec::new());
        while let Some(row) = sheet.next_row()? {
            words.push(row.text(word).to_owned());
            for &column in &columns {
                values.push(row.number(column)?);
            }
        }
        let values = Array2::from_shape_vec((words.len(), items.len()), values).unwrap_or_default();
        Self::new(words, items, values)
    }

    pub fn to_table(&self) -> Table {
        let mut table =
            Table::new(std::iter::once("word").chain(self.items.iter().map(ItemId::as_str)));
        for (word, scores) in self.words.iter().zip(self.values.rows()) {
            table.push(
                std::iter::once(word.into())
                    .chain(scores.iter().copied().map(Cell::from))
                    .collect(),
            );
        }
        table
    }

    pub fn words(&self) -> &[String] {
        &self.words
    }

    pub fn items(&self) -> &[ItemId] {
        &self.items
    }

    pub fn values(&self) -> ArrayView2<'_, f64> {
        self.values.view()
    }

    /// The scores of the items at these positions.
    pub fn only(&self, items: &[usize]) -> Result<Self, DataError> {
        let ids = items.iter().map(|&at| self.items[at].clone()).collect();
        Self::new(self.words.clone(), ids, self.values.select(Axis(1), items))
    }

    /// Computed on first use, and then shared by every fit of these scores.
    pub fn standardized(&self) -> Result<&Standardized, DataError> {
        let standardized = self
            .standardized
            .get_or_init(|| Standardized::new(self.values.view()));
        standardized.as_ref().map_err(|error| {
            DataError::Whole(match *error {
                UnfitScores::TooFewWords { .. } => {
                    format!("{error}; lower `min_df` or use a larger corpus")
                }
                UnfitScores::NotFinite { column } | UnfitScores::Constant { column } => {
                    format!(
                        "item {}: {error}; correct its scores or drop the item",
                        self.items[column]
                    )
                }
            })
        })
    }
}
