//! The `adopt` op: chooses the fit with the lowest BIC as the map.

use crate::ops::factor::design::{DESIGN, DESIGN_TABLE, save_design};
use crate::ops::prelude::*;
use crate::ops::shared::gathered_fits::{none_usable, same_data, usable};
use crate::ops::shared::map_figure::{fitted, map_spec};
use crate::ops::shared::relabelled;
use crate::values::fit::ParameterCount;
use ndarray::s;
use numerics::factor::design::Structure;
use numerics::factor::markers::{MarkerRule, TIE_BAND, adopt};

/// Adopts the converged fit with the lowest BIC as the semantic map, and orients its factors.
///
/// BIC is by the rank count if every fit has it. A later stage can read the result as a fit or as a design.
#[serde_inline_default]
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Adopt {
    /// The fits to choose from, such as `"@step2[depth=4, rule=*, structure=bifactor]"`.
    fits: Gathered<Fit>,
    /// A fit with disjoint markers is adopted if its BIC is within this of the lowest.
    #[serde_inline_default(TIE_BAND)]
    tie_band: f64,
}

pub fn check_tie_band(tie_band: f64) -> Result<(), Invalid> {
    Invalid::unless(tie_band >= 0.0, "tie_band", "must not be negative")
}

impl Op for Adopt {
    const NAME: &'static str = "adopt";
    const REVISION: u32 = 2;
    const METHOD: Option<Method> = Method::new(
        "The fit with the lowest BIC was adopted as the map, with a difference of up to {tie_band} taken as a tie.",
        &[],
    );
    const OUTPUTS: &'static [Output] = &[
        Output::of::<Fit>("result.json", "The adopted fit, with its signs oriented.").open(),
        Output::open_table(
            "summary.csv",
            "One row: which fit was adopted, its selected cells and its fit statistics.",
        ),
        Output::open_table(
            "map.csv",
            "A row per item and factor: loading, PIP, and whether it is imposed and selected.",
        ),
        Output::open_table("loadings.csv", "The loadings, a column per factor."),
        Output::open_table(
            "pip.csv",
            "The PIPs, a column per factor; empty where a cell is not free.",
        ),
        DESIGN,
        DESIGN_TABLE,
        Output::FINDINGS,
        Output::KEPT.open(),
    ];
    const OPEN_PARAMETERS: &'static [&'static str] = &["tie_band"];
    const FIGURES: &'static [FigureSpec] =
        &[map_spec("Items on factors", |stage| stage.draw_each(map))];

    fn check(&self) -> Result<(), Invalid> {
        check_tie_band(self.tie_band)
    }

    fn items_from(&self) -> Option<&dyn Handle> {
        Some(&self.fits)
    }

    fn aligned(results: &Results) -> Result<Vec<(&'static str, Table)>> {
        let fit = relabelled::fit(results)?;
        Ok(vec![
            (
                "map.csv",
                fit.cells_table()
                    .with_constant(K_BY_HAND.column, fit.design.k_by_hand.into()),
            ),
            ("loadings.csv", fit.wide_loadings_table()),
            ("pip.csv", fit.wide_pip_table()),
        ])
    }

    fn run(&self, task: &Task) -> Result<()> {
        let gathered = task.gather(&self.fits)?;
        let candidates: Vec<(&Labels, &Fit)> = gathered
            .iter()
            .filter_map(|member| Some((&member.labels, usable(member).ok()?)))
            .collect();
        for pair in candidates.windows(2) {
            same_data(pair[0], pair[1])?;
        }
        let count = ParameterCount::shared_by(candidates.iter().map(|&(_, fit)| fit));
        let criteria: Vec<_> = candidates
            .iter()
            .map(|(_, fit)| {
                (
                    fit.bic(count),
                    fit.design.marking.map(|marking| marking.rule),
                )
            })
            .collect();
        let (labels, fit) =
            candidates[adopt(&criteria, self.tie_band).ok_or_else(|| none_usable(&gathered))?];
        let fit = fit.oriented();

        let adopted = Adopted::new(labels, &fit, gathered.len() - candidates.len());
        task.save("summary.csv", &adopted.summary())?;
        let is_other = |other: &&Fit| {
            other.outcome.structure != fit.outcome.structure || other.selected() != fit.selected()
        };
        let others = candidates.iter().map(|it| it.1).filter(is_other);
        let lead = others
            .map(|it| it.bic(count) - fit.bic(count))
            .reduce(f64::min);
        task.keep(&adopted.choice(lead))?;
        task.save("map.csv", &K_BY_HAND.add_column(task, fit.cells_table()))?;
        task.save("loadings.csv", &fit.wide_loadings_table())?;
        task.save("pip.csv", &fit.wide_pip_table())?;
        save_design(task, &fit.design)?;
        task.save("result.json", &fit)
    }

    fn findings(results: &Results) -> Result<Vec<Finding>> {
        results.each(Choice::findings)
    }
}

struct Adopted<'a> {
    labels: &'a Labels,
    fit: &'a Fit,
    /// How many selected cells each item has, without the general factor.
    groups_of_item: Vec<usize>,
    unusable_fits: usize,
}

impl<'a> Adopted<'a> {
    fn new(labels: &'a Labels, fit: &'a Fit, unusable_fits: usize) -> Self {
        let selected = fit.selected().mapv(usize::from);
        let groups_of_item = selected
            .slice(s![.., fit.general_columns()..])
            .rows()
            .into_iter()
            .map(|row| row.sum())
            .collect();
        Self {
            labels,
            fit,
            groups_of_item,
            unusable_fits,
        }
    }

    fn summary(&self) -> Table {
        let items = self.fit.items().iter().zip(&self.groups_of_item);
        let without: Vec<&str> = items
            .filter(|&(_, &groups)| groups == 0)
            .map(|(item, _)| item)
            .map(ItemId::as_str)
            .collect();
        let own = record![
            "adopted" = self.labels.to_string(),
            "rule" = self.fit.design.marking.map(|marking| marking.rule.name()),
            "selected_group_cells" = self.groups_of_item.iter().sum::<usize>(),
            "items_without_group" = without.join(" "),
            "largest_row" = self.groups_of_item.iter().max().copied(),
            "unusable_fits" = self.unusable_fits
        ];
        Table::single(own.into_iter().chain(self.fit.summary()))
    }

    fn choice(&self, lead: Option<f64>) -> Choice {
        let Fit {
            design,
            outcome,
            names,
            ..
        } = self.fit;
        let categories = &design.factors[..design.categories.len()];
        let alone = self
            .fit
            .items()
            .iter()
            .zip(&self.groups_of_item)
            .filter(|it| *it.1 == 0);
        Choice {
            structure: outcome.structure,
            rule: design
                .marking
                .filter(|_| design.k() > design.backbone)
                .map(|marking| marking.rule),
            lead,
            names: names.clone(),
            unearned: categories
                .iter()
                .filter(|it| !names.contains(it))
                .cloned()
                .collect(),
            without_group: alone.map(|it| it.0.clone()).collect(),
            unusable_fits: self.unusable_fits,
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
struct Choice {
    structure: Structure,
    rule: Option<MarkerRule>,
    /// The least BIC of any other model, less its own.
    lead: Option<f64>,
    names: Vec<String>,
    /// The categories whose items lead no factor.
    unearned: Vec<String>,
    without_group: Vec<ItemId>,
    unusable_fits: usize,
}

impl Choice {
    fn findings(&self) -> Vec<Finding> {
        let (k, names) = (self.names.len(), joined(&self.names));
        let mut text = match self.structure {
            Structure::Bifactor => format!(
                "The adopted map has a general factor and {}: {names}.",
                counted(k, "group factor")
            ),
            other => format!(
                "The adopted map has {}: {names}.",
                counted(k, &format!("{} factor", other.name()))
            ),
        };
        if !self.unearned.is_empty() {
            text += &format!(
                " No factor is led by the items of {}.",
                joined(&self.unearned)
            );
        }
        let markers = self
            .rule
            .map(|rule| format!(", with {} markers,", rule.name()))
            .unwrap_or_default();
        let margin = self.lead.map(|lead| match lead > TIE_BAND {
            true => format!("The map's fit{markers} has a BIC {lead:.1} below the next best."),
            false => format!(
                "The map's fit{markers} is tied with another, whose BIC differs by {:.1}.",
                lead.abs()
            ),
        });
        let unusable = (self.unusable_fits > 0).then(|| {
            format!(
                "{} could not be adopted, being unavailable or unconverged.",
                counted(self.unusable_fits, "fit")
            )
        });
        let alone = (!self.without_group.is_empty()).then(|| {
            format!(
                "On no group factor of the map: {}.",
                joined(&self.without_group)
            )
        });
        let findings = [
            Some(Finding::result(text).answering(HOW_MANY)),
            margin.map(Finding::result),
            alone.map(|it| Finding::result(it).answering(WHICH_ITEMS)),
            unusable.map(Finding::caution),
        ];
        findings
            .into_iter()
            .flatten()
            .map(|it| it.shown_in("map.csv"))
            .collect()
    }
}

fn map(task: TaskView) -> Result<Option<Figure>> {
    let fit: Fit = task.load("result.json")?;
    let made_it = |maker: &TaskView| {
        maker
            .load::<Fit>("result.json")
            .is_ok_and(|it| it.outcome == fit.outcome)
    };
    let fitter = std::iter::successors(Some(task), |task| task.makers().find(made_it)).last();
    Ok(Some(Figure {
        emphasis: Emphasis::Leading,
        ..fitted(task, &fit, fitter)?
    }))
}
