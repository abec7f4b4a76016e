//! The `q_matrix` op: makes a Q matrix from a framework or a factor fit.

use crate::ops::prelude::*;
use ndarray::Array2;
use numerics::factor::design::Constraint;

/// Makes a Q matrix from a framework's categories, or from the selected cells of a factor fit.
///
/// Give `items` and `framework`, or `fit`. A Q is never repaired: an item may have no attribute, and
/// an attribute with no item makes it unavailable, as does a fit that did not converge.
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct MakeQ {
    /// The item bank.
    items: Option<Input<ItemBank>>,
    /// A column of the bank, whose categories become the attributes.
    framework: Option<String>,
    /// A fit whose factors, a general one aside, become the attributes. Signs are dropped.
    fit: Option<Input<Fit>>,
    /// A Q with more attributes is unavailable, and so are the stages that read it. Without this, they fail past their limit of 15.
    max_attributes: Option<usize>,
}

impl Op for MakeQ {
    const NAME: &'static str = "q_matrix";
    const REVISION: u32 = 2;
    const RUNS_IN_PREFLIGHT: bool = true;
    const OUTPUTS: &'static [Output] = &[
        Output::of::<QMatrix>("q.csv", "A row per item and a column per attribute.").open(),
        Output::open_table(
            "cells.csv",
            "A row per item and attribute: whether it is in Q, imposed, or kept with a negative loading.",
        ),
        Output::open_table(
            "summary.csv",
            "One row: the counts of attributes and memberships, and the items with no attribute.",
        ),
    ];
    const OPEN_PARAMETERS: &'static [&'static str] = &["framework", "max_attributes"];

    fn check(&self) -> Result<(), Invalid> {
        let given = (
            self.items.is_some(),
            self.framework.is_some(),
            self.fit.is_some(),
        );
        let one_source = matches!(given, (true, true, false) | (false, false, true));
        Invalid::unless(
            one_source,
            "fit",
            "give either `fit`, or both `items` and `framework`",
        )
    }

    fn items_from(&self) -> Option<&dyn Handle> {
        Some(self.fit.as_ref()?)
    }

    fn run(&self, task: &Task) -> Result<()> {
        let projection = match (task.load_optional(&self.fit)?, &self.items, &self.framework) {
            (Some(fit), ..) => {
                Projection::of_fit(fit.if_converged().map_err(TaskError::unavailable)?)
            }
            (None, Some(items), Some(framework)) => {
                Projection::of_framework(&*task.load(items)?, framework).blame(task, items)?
            }
            _ => return Err(TaskError::failed("there is neither a fit nor a framework")),
        };
        let attributes = projection.attributes.len();
        if let Some(most) = self.max_attributes.filter(|&most| attributes > most) {
            return Err(TaskError::unavailable(format!(
                "the Q matrix would have {attributes} attributes, and `max_attributes` is {most}"
            )));
        }
        let columns = projection.attributes.iter().zip(projection.cells.columns());
        let empty: Vec<_> = columns
            .filter(|(_, cells)| cells.iter().all(|cell| !cell.member))
            .map(|(name, _)| name)
            .collect();
        if !empty.is_empty() {
            return Err(TaskError::unavailable(format!(
                "the Q matrix has no item for {}",
                first_few(&empty)
            )));
        }
        let rows = projection
            .cells
            .rows()
            .into_iter()
            .map(|row| row.iter().map(|cell| cell.member).collect());
        task.save(
            "q.csv",
            &QMatrix::new(
                projection.attributes.clone(),
                projection.items.iter().cloned().zip(rows),
            )?,
        )?;
        task.save("cells.csv", &projection.cells_table())?;
        task.save("summary.csv", &projection.summary(task))
    }
}

/// A Q matrix with the reason for each of its cells.
struct Projection {
    items: Vec<ItemId>,
    attributes: Vec<String>,
    cells: Array2<Membership>,
}

struct Membership {
    member: bool,
    imposed: bool,
    loading: Option<f64>,
    pip: Option<f64>,
}

impl Membership {
    fn is_negative(&self) -> bool {
        self.member && self.loading.is_some_and(|loading| loading < 0.0)
    }
}

impl Projection {
    fn of_framework(bank: &ItemBank, name: &str) -> Result<Self, DataError> {
        let framework = bank.framework(name)?;
        let cells = Array2::from_shape_fn(
            (bank.items.len(), framework.categories.len()),
            |(item, category)| {
                let member = framework.category_of[item] == Some(category);
                Membership {
                    member,
                    imposed: member,
                    loading: None,
                    pip: None,
                }
            },
        );
        Ok(Self {
            items: bank.ids(),
            attributes: framework.categories,
            cells,
        })
    }

    fn of_fit(fit: &Fit) -> Self {
        let (solution, selected) = (fit.oriented().solution, fit.selected());
        let cells = Array2::from_shape_fn(fit.design.cells.dim(), |(item, group)| {
            let cell = (item, fit.general_columns() + group);
            Membership {
                member: selected[cell],
                imposed: solution.constraints[cell] == Constraint::Present,
                loading: Some(solution.loadings[cell]),
                pip: solution.pip[cell],
            }
        });
        Self {
            items: fit.items().to_vec(),
            attributes: fit.names.clone(),
            cells,
        }
    }

    fn cells_table(&self) -> Table {
        let mut table = Table::default();
        for ((item, attribute), cell) in self.cells.indexed_iter() {
            table.add(record![
                "item" = &self.items[item],
                "attribute" = &self.attributes[attribute],
                "q" = i64::from(cell.member),
                "imposed" = cell.imposed,
                "negative" = cell.is_negative(),
                "loading" = cell.loading,
                "pip" = cell.pip
            ]);
        }
        table
    }

    fn summary(&self, task: &Task) -> Table {
        let count =
            |holds: fn(&Membership) -> bool| self.cells.iter().filter(|cell| holds(cell)).count();
        let rows = self.items.iter().zip(self.cells.rows());
        let without: Vec<&str> = rows
            .filter(|(_, cells)| cells.iter().all(|cell| !cell.member))
            .map(|(item, _)| item.as_str())
            .collect();
        Table::single(record![
            "items" = self.items.len(),
            "attributes" = self.attributes.len(),
            "memberships" = count(|cell| cell.member),
            "imposed" = count(|cell| cell.imposed),
            "negative" = count(Membership::is_negative),
            "items_without_attribute" = without.join(" "),
            (K_BY_HAND.column) = task.has_caveat(K_BY_HAND)
        ])
    }
}
