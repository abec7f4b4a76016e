//! The item bank: each item's text, and its category in each framework.

use super::answer_options::option_texts;
use crate::values::prelude::*;
use std::collections::{BTreeMap, BTreeSet};
use tables::sheet::is_failed_formula;
use tables::summary_row::names_summary;

/// The column that says which items are worded against their trait.
pub const KEYING: &str = "keying";
/// Beside these scales, of the PANAS and the DS14, `NA` stands for negative affect.
const BESIDE_NEGATIVE_AFFECT: [&str; 2] = ["PA", "SI"];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Item {
    pub id: ItemId,
    pub text: String,
    /// As in the file, such as `A) 8 m | B) 12 m`.
    pub options: Option<String>,
    pub key: Option<String>,
    /// The file's other columns, by lower-case name: frameworks, `stem` and the like. Empty cells are absent.
    pub labels: BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ItemBank {
    pub items: Vec<Item>,
    /// Items removed from the study, which other files may still mention.
    pub dropped: BTreeSet<ItemId>,
    /// Columns in which `NA` is likely a scale's name. Elsewhere it is R's missing value.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    columns_with_na: BTreeSet<String>,
}

/// The categories of one framework, sorted, and the category of each item of the bank.
pub struct Framework {
    pub categories: Vec<String>,
    pub category_of: Vec<Option<usize>>,
}

impl Framework {
    /// The items of each category, in the bank that it came from.
    pub fn members(&self, bank: &ItemBank) -> Vec<Vec<ItemId>> {
        let mut members = vec![Vec::new(); self.categories.len()];
        for (item, category) in bank.items.iter().zip(&self.category_of) {
            category
                .iter()
                .for_each(|&at| members[at].push(item.id.clone()));
        }
        members
    }
}

impl Item {
    pub fn has_option(&self, text: &str) -> bool {
        let texts = self.options.as_deref().and_then(option_texts);
        texts.is_some_and(|texts| texts.contains(&text))
    }

    pub fn is_reversed(&self) -> Result<bool, DataError> {
        let Some(keying) = self.labels.get(KEYING) else {
            return Ok(false);
        };
        let spelled = keying.to_lowercase().replace('−', "-").replace(',', ".");
        match (spelled.as_str(), spelled.parse::<f64>()) {
            ("+" | "positive", _) | (_, Ok(1.0)) => Ok(false),
            ("-" | "negative" | "reversed" | "r", _) | (_, Ok(-1.0)) => Ok(true),
            _ => Err(DataError::Whole(format!(
                "the bank's `keying` of item {} is `{keying}`; write 1, or -1 for a reversed item",
                self.id
            ))),
        }
    }
}

impl ItemBank {
    pub fn from_sheet(mut sheet: Sheet) -> Result<Self, DataError> {
        let id = sheet.label_column(&["id", "item"])?;
        let text = sheet.require(&["text"])?;
        let (options, key) = (sheet.column(&["options"])?, sheet.column(&["key"])?);
        let known: Vec<usize> = [Some(id), Some(text), options, key]
            .into_iter()
            .flatten()
            .collect();
        let others = sheet.other_columns(&known);
        for (_, name) in &others {
            sheet.require(&[name])?;
        }
        let (mut items, mut columns_with_na) = (Vec::<Item>::new(), BTreeSet::new());
        let mut ids = IdColumn::new(id);
        while let Some(row) = sheet.next_row()? {
            let optional = |column: Option<usize>| {
                let filled = column.filter(|&at| row.value(at).is_some());
                filled.map(|at| row.shown(at)).transpose()
            };
            // SPSS holds a category as a number with a label.
            let label = |(at, name): &(usize, String)| {
                let (name, value) = (name.to_lowercase(), row.value(*at)?);
                let label = row.label(*at).filter(|_| name != KEYING).unwrap_or(value);
                Some((name, label.to_owned()))
            };
            let with_na = others.iter().filter(|(at, _)| row.text(*at) == "NA");
            columns_with_na.extend(with_na.map(|(_, name)| name.to_lowercase()));
            if names_summary(row.text(id)) && row.as_number(text).is_some() {
                return Err(row.cell_error(text, "a number is no item's text"));
            }
            items.push(Item {
                id: ids.read(&row)?,
                text: row.shown(text)?,
                options: optional(options)?,
                key: optional(key)?,
                labels: others.iter().filter_map(label).collect(),
            });
        }
        columns_with_na.retain(|name: &String| {
            let mut labels = items.iter().filter_map(|item| item.labels.get(name));
            labels.any(|label| BESIDE_NEGATIVE_AFFECT.contains(&label.as_str()))
        });
        Self {
            items,
            dropped: BTreeSet::new(),
            columns_with_na,
        }
        .checked()
    }

    pub fn checked(self) -> Result<Self, DataError> {
        if self.items.is_empty() {
            return Err(DataError::Whole("the bank has no items".into()));
        }
        self.index()?;
        Ok(self)
    }

    pub fn ids(&self) -> Vec<ItemId> {
        self.items.iter().map(|item| item.id.clone()).collect()
    }

    pub fn index(&self) -> Result<IdIndex, DataError> {
        IdIndex::new(self.items.iter().map(|item| &item.id))
    }

    pub fn is_dropped(&self, id: &ItemId) -> bool {
        let id = id.folded();
        self.dropped.iter().any(|dropped| dropped.folded() == id)
    }

    /// The positions of those of `ids` that were not dropped.
    pub fn kept(&self, ids: &[ItemId]) -> Vec<usize> {
        (0..ids.len())
            .filter(|&at| !self.is_dropped(&ids[at]))
            .collect()
    }

    pub fn without(mut self, ids: &BTreeSet<ItemId>) -> Result<Self, DataError> {
        let index = self.index()?;
        for id in ids {
            let position = index.position(id).ok_or_else(|| {
                DataError::Whole(format!("`drop` names {id}, which is not in the bank"))
            })?;
            self.dropped.insert(self.items[position].id.clone());
        }
        self.items.retain(|item| !self.dropped.contains(&item.id));
        self.checked()
    }

    /// Categories that differ only in letter case are one, spelled as its first item has it.
    pub fn framework(&self, name: &str) -> Result<Framework, DataError> {
        let column = name.to_lowercase();
        if self.columns_with_na.contains(&column) {
            return Err(DataError::Whole(format!(
                "the column `{name}` holds `NA`, which may be a category or a missing value; \
                 give the category a longer name, or leave the cells empty"
            )));
        }
        let labels = || self.items.iter().map(|item| item.labels.get(&column));
        if let Some(label) = labels().flatten().find(|label| is_failed_formula(label)) {
            return Err(DataError::Whole(format!(
                "the column `{name}` holds `{label}`, a formula that failed; correct or empty the cell"
            )));
        }
        let mut spellings = BTreeMap::new();
        for label in labels().flatten() {
            spellings.entry(label.to_lowercase()).or_insert(label);
        }
        if spellings.is_empty() {
            return Err(DataError::Whole(format!(
                "the items have no framework `{name}`; their filled columns are: {}",
                first_few(&self.label_columns())
            )));
        }
        let position = |label: &String| {
            spellings
                .keys()
                .position(|key| *key == label.to_lowercase())
        };
        Ok(Framework {
            category_of: labels().map(|label| label.and_then(position)).collect(),
            categories: spellings
                .values()
                .map(|&spelling| spelling.clone())
                .collect(),
        })
    }

    /// The labels that two or more items have in a column of stems, as categories. The column must be
    /// filled only if it is named; by default it is `stem`.
    pub fn shared_stems(&self, column: Option<&str>) -> Result<Framework, DataError> {
        let stems = match (self.framework(column.unwrap_or("stem")), column) {
            (Err(_), None) => Framework {
                categories: Vec::new(),
                category_of: vec![None; self.items.len()],
            },
            (stems, _) => stems?,
        };
        let size = |stem| {
            stems
                .category_of
                .iter()
                .filter(|&&it| it == Some(stem))
                .count()
        };
        let shared = Vec::from_iter((0..stems.categories.len()).filter(|&stem| size(stem) > 1));
        Ok(Framework {
            categories: (shared.iter().map(|&stem| stems.categories[stem].clone())).collect(),
            category_of: (stems.category_of.iter())
                .map(|&stem| shared.binary_search(&stem?).ok())
                .collect(),
        })
    }

    /// Whether each item is worded against its trait, by the column `keying`. An empty cell says no.
    pub fn reversed(&self) -> Result<Vec<bool>, DataError> {
        self.items.iter().map(Item::is_reversed).collect()
    }

    pub fn to_table(&self) -> Table {
        let labels = self.label_columns();
        let mut table = Table::new(
            ["id", "text", "options", "key"]
                .iter()
                .chain(&labels)
                .copied(),
        );
        for item in &self.items {
            let mut cells = row![
                &item.id,
                &item.text,
                item.options.as_ref(),
                item.key.as_ref()
            ];
            cells.extend(labels.iter().map(|&name| Cell::from(item.labels.get(name))));
            table.push(cells);
        }
        table
    }

    /// The names of the other columns that some item has filled.
    pub fn label_columns(&self) -> Vec<&str> {
        let names = self
            .items
            .iter()
            .flat_map(|item| item.labels.keys().map(String::as_str));
        names.collect::<BTreeSet<_>>().into_iter().collect()
    }
}

impl Format for ItemBank {
    const NAME: &'static str = "items";
    const EXTENSION: &'static str = "json";
    const REVISION: u32 = 3;
    const FROM_SHEET: Option<FromSheet<Self>> = Some(Self::from_sheet);

    fn read(bytes: &[u8], extension: &str) -> Result<Self, AnyError> {
        Ok(match extension {
            "json" => serde_json::from_slice::<Self>(bytes)?.checked()?,
            _ => Self::from_sheet(Sheet::open(bytes)?)?,
        })
    }

    fn write(&self) -> Result<Vec<u8>, AnyError> {
        Ok(json_bytes(self)?)
    }
}
