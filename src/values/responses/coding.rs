//! What a pipeline says about a file of responses, and which of its items that leaves.

use super::codes::{Code, Codes};
use super::filter::Conditions;
use crate::values::ids::{id_order, match_ids};
use crate::values::items::Item;
use crate::values::items::ItemBank;
use crate::values::prelude::*;
use crate::values::scale::{Scale, ScaleWords};
use schemars::JsonSchema;
use std::collections::BTreeMap;
use tables::sheet::ReadOptions;

/// What a file of responses holds besides 0, 1, blanks and `NA`.
#[derive(Clone, Default)]
pub struct Coding<'a> {
    pub reading: ReadOptions,
    /// The column of person ids. By default `person`, `id` or an unnamed first one, if there is one.
    pub id_column: Option<&'a str>,
    pub weight_column: Option<&'a str>,
    pub group_column: Option<&'a str>,
    /// More codes for a missing answer.
    pub missing: &'a [Code],
    pub key: Option<&'a Key>,
    pub full_credit: &'a [Code],
    pub answers: Option<Answers>,
    /// Whether every code is taken and counted, to see what the file holds. None earns anything.
    pub only_counts: bool,
    pub no_credit: &'a [Code],
    pub scale: Option<Scale>,
    /// The words that stand for the scale's points, unless the file has numbers.
    pub words: ScaleWords,
    /// Whether ratings are turned round by the bank's `keying`.
    pub reverse: bool,
    /// The bank whose items the file must hold. Its dropped items are passed over.
    pub bank: Option<&'a ItemBank>,
    /// Whether whatever else is not an item of the bank is passed over too.
    pub ignore_others: bool,
    /// In place of a bank: the items that the file must hold. Whatever else it has is passed over.
    pub selected: Option<&'a [ItemId]>,
    pub absent: &'a [ItemId],
    /// Which rows are read.
    pub conditions: Option<&'a Conditions>,
}

impl<'a> Coding<'a> {
    pub(super) fn item(&self, id: &ItemId) -> Option<&'a Item> {
        let folded = id.folded();
        self.bank?
            .items
            .iter()
            .find(|item| item.id.folded() == folded)
    }
}

/// How a file names the option that was chosen.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Answers {
    /// By its letter or number: B or 2 is the second.
    Position,
    /// By its text, as the bank's `options` have it.
    Text,
}

impl Answers {
    pub(super) fn other(self) -> Self {
        match self {
            Self::Position => Self::Text,
            Self::Text => Self::Position,
        }
    }
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(
    untagged,
    expecting = "expected \"bank\", or a table of item → right answer, such as { I1 = \"B\", I2 = [3, 4] }"
)]
pub enum Key {
    From(KeySource),
    ByItem(BTreeMap<ItemId, Codes>),
}

#[derive(Clone, Copy, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum KeySource {
    Bank,
}

impl Key {
    pub const BANK: Self = Self::From(KeySource::Bank);
}

/// Finds whether a file's column, or its row in long form, is for an item in use.
pub(super) struct Selection<'a> {
    coding: &'a Coding<'a>,
    in_bank: Option<IdIndex>,
    selected: Option<IdIndex>,
    absent: Vec<ItemId>,
}

impl<'a> Selection<'a> {
    /// `marked` are the items that the file itself marks as absent.
    pub fn new(coding: &'a Coding, marked: Vec<ItemId>) -> Result<Self, DataError> {
        let mut selection = Self {
            coding,
            in_bank: coding.bank.map(ItemBank::index).transpose()?,
            selected: coding.selected.map(IdIndex::new).transpose()?,
            absent: [coding.absent, &marked].concat(),
        };
        let dropped = |id: &ItemId| coding.bank.is_some_and(|bank| bank.is_dropped(id));
        selection.absent.retain(|id| !dropped(id));
        selection.absent.sort_by_cached_key(id_order);
        selection.absent.dedup_by_key(|id| id.folded());
        if let (Some(bank), Some(index)) = (coding.bank, &selection.in_bank) {
            for id in &mut selection.absent {
                let position = index.position(id).ok_or_else(|| {
                    DataError::Whole(format!("`absent` names {id}, which is not in the bank"))
                })?;
                id.clone_from(&bank.items[position].id);
            }
        }
        Ok(selection)
    }

    pub fn passes_over(&self, id: &ItemId) -> bool {
        let is_other = |index: &IdIndex| index.position(id).is_none();
        self.coding.bank.is_some_and(|bank| bank.is_dropped(id))
            || self.selected.as_ref().is_some_and(is_other)
            || (self.coding.ignore_others && self.in_bank.as_ref().is_some_and(is_other))
    }

    pub fn is_absent(&self, id: &ItemId) -> bool {
        self.absent.iter().any(|it| it.folded() == id.folded())
    }

    /// The file's items in id order, each with its position in `found`. A bank's spelling of an id wins.
    pub fn arrange(&self, found: &[ItemId]) -> Result<Vec<(usize, ItemId)>, DataError> {
        let in_file = IdIndex::new(found)?;
        if let Some(Key::ByItem(keys)) = self.coding.key {
            let is_stray = |id: &&ItemId| {
                in_file.position(id).is_none() && !self.is_absent(id) && !self.passes_over(id)
            };
            let stray = Vec::from_iter(keys.keys().filter(is_stray));
            if !stray.is_empty() {
                return Err(DataError::Whole(format!(
                    "`key` names {}, which the file does not hold; correct the ids",
                    first_few(&stray)
                )));
            }
        }
        let is_lacking = |id: &&ItemId| in_file.position(id).is_none() && !self.is_absent(id);
        let lacking = Vec::from_iter(
            self.coding
                .selected
                .into_iter()
                .flatten()
                .filter(is_lacking),
        );
        if !lacking.is_empty() {
            return Err(DataError::Whole(format!(
                "the file holds no {}. Give its own names for them in `columns`, or list in `absent` the items that were not asked",
                first_few(&lacking)
            )));
        }
        let mut items = Vec::from_iter(found.iter().cloned().enumerate());
        items.retain(|(_, id)| !self.is_absent(id));
        if let Some(bank) = self.coding.bank {
            let given = Vec::from_iter(items.iter().map(|(_, id)| id.clone()));
            let mut ids = bank.ids();
            ids.retain(|id| !self.is_absent(id));
            let places = match_ids((&given, "the responses"), (&ids, "the item bank"));
            let places = places.map_err(|error| {
                DataError::Whole(format!(
                    "{error}. If the file has other names for the items, give them in `columns`, as in \
                     `columns = {{ I1 = \"V001\" }}`. `ignore` and `ignore_others` are for columns that are no items, \
                     and `absent` for items that were not asked"
                ))
            })?;
            for ((_, id), place) in items.iter_mut().zip(places) {
                id.clone_from(&ids[place]);
            }
        }
        items.sort_by_cached_key(|(_, id)| id_order(id));
        Ok(items)
    }

    pub fn into_absent(self) -> Vec<ItemId> {
        self.absent
    }
}
