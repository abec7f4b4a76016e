//! The tables and the `result.json` of a Hull search that settled.

use crate::ops::prelude::*;
use crate::ops::shared::attribute_names::{Keyed, by_digits, listed};
use crate::ops::shared::response_fit::FitStatistics;
use indexmap::IndexMap;
use numerics::response::AttributeSet;
use numerics::response::hull::{FittedQ, Search, Searches, Suggestion};

/// Hull's searches, with the names that its outputs need.
pub struct Validation<'a> {
    pub items: &'a [ItemId],
    pub attributes: &'a [String],
    pub searches: &'a Searches,
    /// The one that ended at the commonest Q.
    pub search: &'a Search,
    pub tolerance: f64,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Status {
    Stable,
    Unstable,
    /// There was one search.
    NotRepeated,
}

#[derive(Serialize)]
pub struct SearchResult<'a> {
    status: Status,
    refits: usize,
    refit_tolerance: f64,
    revised_q: Option<IndexMap<&'a ItemId, String>>,
    edits: Option<Vec<RowEdit<'a>>>,
    path: Vec<Refit<'a>>,
    first_pass: IndexMap<&'a ItemId, Option<Evidence>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    revised_saturated: Option<FitStatistics>,
    #[serde(skip_serializing_if = "Option::is_none")]
    revised_higher_order: Option<FitStatistics>,
}

#[derive(Serialize)]
struct RowEdit<'a> {
    item: &'a ItemId,
    from: String,
    to: String,
}

#[derive(Serialize)]
struct Refit<'a> {
    step: usize,
    edits: Vec<RowEdit<'a>>,
    #[serde(flatten)]
    statistics: FitStatistics,
}

#[derive(Serialize)]
struct Evidence {
    pvaf: Keyed,
    best_by_size: Vec<String>,
    st_by_size: Vec<Option<f64>>,
    suggested: String,
}

impl Validation<'_> {
    pub fn revised_q(&self) -> Result<QMatrix, DataError> {
        let memberships = |row: &AttributeSet| {
            (0..self.attributes.len())
                .map(|attribute| row.contains(attribute))
                .collect()
        };
        let rows = self.search.last().q.rows().iter().map(memberships);
        QMatrix::new(
            self.attributes.to_vec(),
            self.items.iter().cloned().zip(rows),
        )
    }

    pub fn summary(&self) -> Table {
        let (initial, revised) = (&self.search.initial, self.search.last());
        let memberships =
            |fitted: &FittedQ| fitted.q.rows().iter().map(|row| row.len()).sum::<usize>();
        let count = |added: bool| self.changes().filter(|change| change.2 == added).count();
        let if_revised = |count: usize| self.searches.is_revision().then_some(count).into();
        Table::single([
            ("attributes", self.attributes.len().into()),
            ("initial_memberships", memberships(initial).into()),
            ("additions", if_revised(count(true))),
            ("removals", if_revised(count(false))),
            ("revised_memberships", if_revised(memberships(revised))),
            (
                "changed_items",
                if_revised(self.row_edits(initial, revised).len()),
            ),
            ("refits", self.search.refits.len().into()),
            ("stable", self.searches.is_stable().into()),
            ("searches", self.searches.all().len().into()),
            (
                "times_reached",
                self.searches.times_reached(self.search).into(),
            ),
            ("disputed_cells", self.disputed_cells().into()),
        ])
    }

    pub fn edits(&self) -> Table {
        let mut table = Table::new(["item", "attribute", "change"]);
        for (item, attribute, added) in self.changes() {
            table.push(row![
                item,
                attribute,
                if added { "addition" } else { "removal" }
            ]);
        }
        table
    }

    pub fn path(&self) -> Table {
        let mut table = Table::default();
        let mut before = &self.search.initial;
        for (step, fitted) in self.search.path().enumerate() {
            let (changed, criteria) = (self.row_edits(before, fitted).len(), fitted.criteria);
            table.add(record![
                "step" = step,
                "changed_items" = changed,
                "n_parameters" = criteria.parameters,
                "logL" = criteria.log_likelihood,
                "AIC" = criteria.aic,
                "BIC" = criteria.bic,
                "iterations" = fitted.convergence.iterations
            ]);
            before = fitted;
        }
        table
    }

    pub fn first_pass(&self) -> Table {
        let mut table = Table::new(["item", "size", "attributes", "pvaf", "st", "suggested"]);
        for (item, suggestion) in self.items.iter().zip(&self.search.first_pass) {
            let Some(suggestion) = suggestion else {
                table.push(row![item]);
                continue;
            };
            for (&best, &st) in suggestion.best_by_size.iter().zip(&suggestion.st_by_size) {
                table.push(row![
                    item,
                    best.len(),
                    listed(best, self.attributes),
                    suggestion.pvaf[best.index()],
                    st,
                    best == suggestion.suggested
                ]);
            }
        }
        table
    }

    pub fn result(&self, revised_higher_order: Option<FitStatistics>) -> SearchResult<'_> {
        let (search, is_revision) = (self.search, self.searches.is_revision());
        let statistics = |fitted: &FittedQ| {
            FitStatistics::new(fitted.criteria, fitted.convergence, self.tolerance)
        };
        let steps = (1..).zip(search.path().zip(&search.refits));
        let evidence = search
            .first_pass
            .iter()
            .map(|suggestion| Some(self.evidence(suggestion.as_ref()?)));
        SearchResult {
            status: match self.searches.is_stable() {
                Some(true) => Status::Stable,
                Some(false) => Status::Unstable,
                None => Status::NotRepeated,
            },
            refits: search.refits.len(),
            refit_tolerance: self.tolerance,
            revised_q: is_revision.then(|| {
                let rows = search.last().q.rows().iter().map(|&row| self.digits(row));
                self.items.iter().zip(rows).collect()
            }),
            edits: is_revision.then(|| self.row_edits(&search.initial, search.last())),
            path: steps
                .map(|(step, (before, after))| Refit {
                    step,
                    edits: self.row_edits(before, after),
                    statistics: statistics(after),
                })
                .collect(),
            first_pass: self.items.iter().zip(evidence).collect(),
            revised_saturated: search.refits.last().filter(|_| is_revision).map(statistics),
            revised_higher_order,
        }
    }

    fn evidence(&self, suggestion: &Suggestion) -> Evidence {
        Evidence {
            // The empty row, which comes first, is no candidate.
            pvaf: by_digits(&suggestion.pvaf).split_off(1),
            best_by_size: suggestion
                .best_by_size
                .iter()
                .map(|&best| self.digits(best))
                .collect(),
            st_by_size: suggestion.st_by_size.clone(),
            suggested: self.digits(suggestion.suggested),
        }
    }

    /// Each item and attribute at which the revised Q differs, and whether the membership was added.
    pub fn changes(&self) -> impl Iterator<Item = (&ItemId, &String, bool)> {
        let rows = self
            .search
            .initial
            .q
            .rows()
            .iter()
            .zip(self.search.last().q.rows());
        self.items.iter().zip(rows).flat_map(|(item, (from, to))| {
            let changed = self
                .attributes
                .iter()
                .enumerate()
                .filter(|&(at, _)| from.contains(at) != to.contains(at));
            changed.map(move |(at, attribute)| (item, attribute, to.contains(at)))
        })
    }

    fn row_edits(&self, before: &FittedQ, after: &FittedQ) -> Vec<RowEdit<'_>> {
        let rows = self
            .items
            .iter()
            .zip(before.q.rows().iter().zip(after.q.rows()));
        rows.filter(|(_, (from, to))| from != to)
            .map(|(item, (&from, &to))| RowEdit {
                item,
                from: self.digits(from),
                to: self.digits(to),
            })
            .collect()
    }

    fn digits(&self, row: AttributeSet) -> String {
        row.digits(self.attributes.len())
    }
}
