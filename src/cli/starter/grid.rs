//! Chooses a bank's framework, and sizes the search to the bank.

use crate::values::items::{ItemBank, KEYING};
use numerics::factor::design::MAX_FACTORS;
use tables::DataError;

/// Columns that are most likely the framework, the likeliest first.
const USUAL_FRAMEWORKS: [&str; 10] = [
    "content",
    "trait",
    "scale",
    "subscale",
    "domain",
    "dimension",
    "construct",
    "factor",
    "topic",
    "category",
];
/// Columns that are not about what an item measures.
const NO_FRAMEWORKS: [&str; 9] = [
    KEYING, "stem", "format", "type", "block", "booklet", "source", "remarks", "notes",
];
/// The most factors that the search adds to those that it starts from.
const MOST_ADDED: usize = 8;
const ITEMS_PER_FACTOR: usize = 3;

pub struct Grid {
    pub items: usize,
    /// Fewer than `items`, if the ratings lack some.
    pub rated_items: usize,
    pub framework: Option<String>,
    /// The other columns that could be the framework.
    pub alternatives: Vec<String>,
    /// Without a framework: a column that gives every item the same trait.
    pub single_trait: Option<String>,
    /// The framework's categories, or 1 without one.
    pub backbone: usize,
    /// Anchors a category, and markers a factor.
    pub depths: Vec<usize>,
    pub largest_k: usize,
}

impl Grid {
    pub fn of(bank: &ItemBank, named: Option<&str>) -> Result<Self, DataError> {
        let items = bank.items.len();
        let is_suitable = |name: &&str| {
            bank.framework(name).is_ok_and(|it| {
                let labelled = it.category_of.iter().flatten().count();
                let most = (items / ITEMS_PER_FACTOR).min(MAX_FACTORS / 2);
                (2..=most).contains(&it.categories.len()) && labelled * 2 > items
            }) && !NO_FRAMEWORKS.iter().any(|other| name.ends_with(other))
        };
        let mut suitable = Vec::from_iter(bank.label_columns().into_iter().filter(is_suitable));
        suitable.sort_by_key(|name| {
            USUAL_FRAMEWORKS
                .iter()
                .position(|it| it == name)
                .unwrap_or(usize::MAX)
        });
        let framework = named.or(suitable.first().copied()).map(str::to_lowercase);
        suitable.retain(|name| Some(*name) != framework.as_deref());
        let is_single = |name: &&str| {
            framework.is_none()
                && bank
                    .framework(name)
                    .is_ok_and(|it| it.categories.len() == 1)
        };
        let single_trait = USUAL_FRAMEWORKS
            .into_iter()
            .find(is_single)
            .map(String::from);
        let backbone = match &framework {
            Some(name) => bank.framework(name)?.categories.len(),
            None => 1,
        };
        // The anchors leave at least two items in five free. Without any, as many must do for the markers of a few factors.
        let factors = if framework.is_some() { backbone } else { 4 };
        let mut depths = Vec::from_iter(
            [2, 4, 6]
                .into_iter()
                .filter(|depth| 5 * depth * factors <= 3 * items),
        );
        depths.extend(depths.is_empty().then_some(1));
        // A count is judged by the three after it.
        let wanted = (items / ITEMS_PER_FACTOR).min(backbone + MOST_ADDED);
        let largest_k = wanted
            .max((backbone + 3).min(items / 2))
            .min(MAX_FACTORS - 1)
            .max(backbone);
        Ok(Self {
            items,
            rated_items: items,
            alternatives: suitable.into_iter().map(String::from).collect(),
            framework,
            single_trait,
            backbone,
            depths,
            largest_k,
        })
    }

    /// The column that says which trait each item is meant to measure.
    pub fn traits(&self) -> Option<&String> {
        self.framework.as_ref().or(self.single_trait.as_ref())
    }

    /// The sweep's axis, and its range. Without a framework the number of groups is not known yet.
    pub fn sweep(&self) -> (&'static str, String) {
        match self.framework {
            Some(_) => ("k", format!("{}:{}", self.backbone, self.largest_k)),
            None => (
                "added",
                format!("0:{}", (self.items / 8).clamp(3, MOST_ADDED)),
            ),
        }
    }

    /// The depth whose count goes on to Step 2.
    pub fn featured_depth(&self) -> usize {
        self.depths
            .iter()
            .copied()
            .rfind(|&depth| depth <= 4)
            .unwrap_or(1)
    }

    /// The number of factors where one must be given.
    pub fn plain_k(&self) -> usize {
        let guess = if self.framework.is_some() {
            self.backbone
        } else {
            (self.items / 6).min(5)
        };
        guess.min(self.rated_items / ITEMS_PER_FACTOR).max(1)
    }

    pub fn note(&self) -> String {
        let framework = match &self.framework {
            Some(name) => format!(
                "the framework is `{name}`, with {} categories",
                self.backbone
            ),
            None => "no column is taken for a framework (--framework names one), so the map starts from groups found in the text".into(),
        };
        format!("Items: {}; {framework}.", self.items)
    }
}
