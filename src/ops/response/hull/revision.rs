//! What Hull changed, as findings and as a figure.

use super::outputs::Validation;
use crate::ops::prelude::*;
use report::drawing::colour::{BLUE, GREY, VERMILION};
use report::drawing::grid::{Grid, Row, Tile};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Serialize, Deserialize)]
pub struct Revision {
    /// The attributes that changed, by item. `None` if no Q was stable.
    edits: Option<BTreeMap<ItemId, BTreeSet<String>>>,
    items: usize,
    cells: usize,
    disputed_cells: usize,
    searches: usize,
    times_reached: usize,
}

impl Revision {
    pub fn of(validation: &Validation) -> Self {
        let mut edits = BTreeMap::<_, BTreeSet<_>>::new();
        for (item, attribute, _) in validation.changes() {
            edits
                .entry(item.clone())
                .or_default()
                .insert(attribute.clone());
        }
        Self {
            edits: validation.searches.is_revision().then_some(edits),
            items: validation.items.len(),
            cells: validation.items.len() * validation.attributes.len(),
            disputed_cells: validation.disputed_cells(),
            searches: validation.searches.all().len(),
            times_reached: validation.searches.times_reached(validation.search),
        }
    }

    /// A finding, unless every search ended at one Q.
    fn disagreement(&self) -> Option<Finding> {
        let Self {
            times_reached,
            searches,
            disputed_cells,
            ..
        } = self;
        let ended = format!(
            "ended {times_reached} of {searches} searches, which differ in {disputed_cells} of {}. `agreement.csv` has each cell.",
            counted(self.cells, "cell")
        );
        let finding = match self.edits {
            _ if times_reached == searches => return None,
            Some(_) => Finding::caution(format!("Hull's Q recurs, but not every time: it {ended}")),
            None => Finding::problem(format!(
                "Hull found no stable Q, so it revises nothing. The commonest {ended} More `starts` may help. If not, these responses do not settle the Q."
            )),
        };
        Some(finding.shown_in("agreement.csv"))
    }
}

pub fn findings(results: &Results) -> Result<Vec<Finding>> {
    let all = results.kept::<Revision>()?;
    let mut findings = results.labelled(
        all.iter()
            .map(|(labels, it)| (*labels, Vec::from_iter(it.disagreement()))),
    );
    let revised = Vec::from_iter(
        all.iter()
            .filter_map(|(_, it)| Some((it.edits.as_ref()?.len(), it.items))),
    );
    let (same, changed): (Vec<_>, Vec<_>) = revised.iter().partition(|(rows, _)| *rows == 0);
    let range = |of: fn(&(usize, usize)) -> usize| span(changed.iter().map(|it| of(it) as f64), 0);
    let sentence = match (range(|it| it.0).zip(range(|it| it.1)), revised.len()) {
        (_, 0) => return Ok(findings),
        (None, 1) => "Hull left the Q matrix as it was.".into(),
        (None, count) => format!("Hull left all {count} Q matrices as they were."),
        (Some((rows, items)), 1) => format!("Hull changed {rows} of the Q matrix's {items} rows."),
        (Some((rows, items)), count) if same.is_empty() => {
            format!("Hull changed {rows} of the {items} rows in each of {count} Q matrices.")
        }
        (Some((rows, items)), count) => format!(
            "Hull left {} of {count} Q matrices unchanged, and changed {rows} of the {items} rows in the rest.",
            same.len()
        ),
    };
    findings.insert(0, Finding::result(sentence).shown_in("edits.csv"));
    if !changed.is_empty() && !results.is_final {
        findings.push(Finding::caution("A Q matrix that Hull revised on the same responses has an advantage that AIC and BIC do not charge for."));
    }
    Ok(findings)
}

pub fn figure(task: TaskView) -> Result<Option<Figure>> {
    let Some(edits) = task.kept::<Revision>()?.edits else {
        return Ok(None);
    };
    let q: QMatrix = task.load("q.csv")?;
    let tile = |before: bool, after: bool| match (before, after) {
        (true, true) => Tile::new(GREY.at(0.45), "1"),
        (false, true) => Tile::new(BLUE, "+"),
        (true, false) => Tile::new(VERMILION, "−"),
        (false, false) => Tile::blank(),
    };
    let (mut data, mut rows) = (
        Table::new(["item", "attribute", "before", "after"]),
        Vec::new(),
    );
    for (item, memberships) in q.items().iter().zip(q.rows()) {
        let tiles = q
            .attributes()
            .iter()
            .zip(memberships)
            .map(|(attribute, &after)| {
                let before = after != edits.get(item).is_some_and(|it| it.contains(attribute));
                data.push(row![
                    item,
                    attribute,
                    usize::from(before),
                    usize::from(after)
                ]);
                tile(before, after)
            });
        rows.push(Row::new(item, tiles));
    }
    let legend = vec![
        (tile(true, true), "kept"),
        (tile(false, true), "added"),
        (tile(true, false), "removed"),
    ];
    let grid = Grid {
        columns: q.attributes().to_vec(),
        rows,
        legend,
    };
    Ok(Some(Figure::new(
        "Each item's attributes.",
        grid.draw(),
        data,
    )))
}
