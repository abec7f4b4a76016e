//! The `compare` op: compares a fit with a baseline, by factor and by pair of items.

use crate::ops::prelude::*;
use crate::ops::shared::map_agreement::{self, MapAgreement, agreement_columns};
use crate::values::any_fit::AnyFit;
use crate::values::fit_matching::NamedMap;
use numerics::factor::alignment::{Alignment, Overlay, Pair};
use numerics::factor::matching::Matching;
use numerics::factor::pair_agreement::PairAgreement;
use numerics::factor::stability::{SupportAgreement, tally};
use report::drawing::dots::dots;
use report::drawing::plot::Axis;

/// Compares a fit with a baseline, factor by factor and over the pairs of the items that they share.
///
/// Either may be a `factor`, `adopt`, `efa` or `pseudo_factor` stage, of any structure and K, of text or of ratings.
/// General factors pair. Each group factor of the narrower fit takes one of the other's, with either sign.
/// If two take the same one, the groups' comparison is inadmissible and its columns are empty.
/// Unavailable if either fit did not converge.
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Compare {
    /// The fit to compare with, such as `"@study:adopted"`.
    baseline: Input<AnyFit>,
    /// The fit to compare.
    fit: Input<AnyFit>,
    /// How group factors find their partners. `one_to_one` suits unlike fits, such as text against ratings.
    #[serde(default)]
    matching: Matching,
}

/// The comparisons of a stage with more than this are told as one finding.
const MOST_TOLD: usize = 4;

impl Op for Compare {
    const NAME: &'static str = "compare";
    const REVISION: u32 = 3;
    const OUTPUTS: &'static [Output] = &[
        Output::open_table(
            "summary.csv",
            "One row: the general factors' centred r and congruence, the groups' least congruence, agreement on the cells that are free in both fits and over the item pairs, and the unmatched factors.",
        ),
        Output::open_table(
            "factors.csv",
            "A row per pair of factors with its congruence, then per factor without a partner.",
        ),
        Output::open_table(
            "congruence.csv",
            "Tucker's congruence of every factor of the baseline with every factor of the fit.",
        ),
        Output::open_table(
            "cells.csv",
            "A row per shared item and pair of group factors, in both fits, with the baseline's signs. Empty after a collision.",
        ),
        Output::FINDINGS,
        Output::KEPT.open(),
    ];
    const OPEN_PARAMETERS: &'static [&'static str] = &["matching"];
    const FIGURES: &'static [FigureSpec] = &[
        MAPS_COMPARED.figure("congruence", "Congruence", congruences),
        map_agreement::figure_spec(agreements),
    ];

    fn run(&self, task: &Task) -> Result<()> {
        let (baseline, fit) = (task.load(&self.baseline)?, task.load(&self.fit)?);
        let baseline = (baseline.usable_map())
            .map_err(|reason| TaskError::unavailable(format!("the baseline: {reason}")))?;
        let fit = fit.usable_map().map_err(TaskError::unavailable)?;
        let alignment = baseline.align(&fit, self.matching).blame(task, &self.fit)?;
        let comparison = Comparison {
            baseline_cells: baseline.map.cells(),
            overlay: alignment.overlay(baseline.map, fit.map),
            item_pairs: PairAgreement::new(baseline.map, fit.map, &alignment.rows),
            baseline,
            fit,
            alignment,
        };
        task.save("summary.csv", &comparison.summary(task))?;
        task.save("factors.csv", &comparison.factors_table())?;
        task.save("congruence.csv", &comparison.congruence_table())?;
        task.save("cells.csv", &comparison.cells_table())?;
        task.keep(&comparison.outcome())
    }

    fn findings(results: &Results) -> Result<Vec<Finding>> {
        if results.tasks.len() <= MOST_TOLD {
            return results.each(|it: &Outcome| {
                [it.finding().shown_in("summary.csv")]
                    .into_iter()
                    .chain(it.caution())
                    .collect()
            });
        }
        let all = Vec::from_iter(
            results
                .kept::<Outcome>()?
                .iter()
                .map(|(_, it)| it.agreement),
        );
        Ok(Vec::from_iter(
            map_agreement::finding(&all).map(|it| it.shown_in("summary.csv")),
        ))
    }
}

struct Comparison<'a> {
    baseline: NamedMap<'a>,
    fit: NamedMap<'a>,
    alignment: Alignment,
    baseline_cells: Overlay,
    overlay: Option<Overlay>,
    item_pairs: PairAgreement,
}

impl Comparison<'_> {
    fn pairs(&self) -> impl Iterator<Item = &Pair> {
        self.alignment.general.iter().chain(&self.alignment.groups)
    }

    /// The factors without a partner: the baseline's, and the fit's.
    fn unmatched(&self) -> [Vec<String>; 2] {
        let of = |fit: &NamedMap, column: fn(&Pair) -> usize| {
            let factors = fit.factors.iter().cloned().enumerate();
            factors
                .filter(|(at, _)| self.pairs().all(|pair| column(pair) != *at))
                .map(|(_, name)| name)
                .collect()
        };
        [
            of(&self.baseline, |pair| pair.baseline),
            of(&self.fit, |pair| pair.other),
        ]
    }

    fn support(&self) -> Option<SupportAgreement> {
        let (own, theirs) = (&self.baseline_cells, self.overlay.as_ref()?);
        let tallies = tally(own.dim(), [own, theirs]);
        Some(SupportAgreement::new(own, theirs, tallies.view()))
    }

    fn summary(&self, task: &Task) -> Table {
        let [baseline_unmatched, unmatched] = self.unmatched().map(|names| names.join("; "));
        let rows_of = |unit| {
            self.fit
                .rows
                .filter(|rows| rows.0 == unit)
                .map(|rows| rows.1)
        };
        let mut cells = record![
            "words" = rows_of(Unit::Word),
            "shared_items" = self.alignment.rows.len(),
            "baseline_k" = self.baseline.k(),
            "k" = self.fit.k()
        ];
        cells.extend(agreement_columns(&self.alignment, self.support()));
        cells.extend(record![
            "baseline_unmatched" = baseline_unmatched,
            "unmatched" = unmatched,
            (K_BY_HAND.column) = task.has_caveat(K_BY_HAND),
            "persons" = rows_of(Unit::Person),
            "item_pairs" = self.item_pairs.pairs,
            "pair_r" = self.item_pairs.correlation,
            "pair_agreement" = self.item_pairs.placement,
            "adjusted_rand_index" = self.item_pairs.adjusted_rand_index
        ]);
        Table::single(cells)
    }

    fn factors_table(&self) -> Table {
        let mut table = Table::new([
            "baseline_factor",
            "factor",
            "flipped",
            "phi",
            "r",
            "rmsd",
            "collision",
        ]);
        let (own, theirs) = (&self.baseline.factors, &self.fit.factors);
        for pair in self.pairs() {
            let sharing = (self.pairs())
                .filter(|other| other.baseline == pair.baseline || other.other == pair.other);
            table.push(row![
                &own[pair.baseline],
                &theirs[pair.other],
                pair.flipped,
                pair.congruence,
                pair.correlation,
                pair.rmsd,
                sharing.count() > 1
            ]);
        }
        let [own, theirs] = self.unmatched();
        own.iter().for_each(|name| table.push(row![name]));
        theirs.iter().for_each(|name| table.push(row!["", name]));
        table
    }

    fn congruence_table(&self) -> Table {
        let mut table = Table::new(["baseline_factor", "factor", "phi"]);
        for ((own, theirs), &phi) in self.alignment.congruences.indexed_iter() {
            table.push(row![
                &self.baseline.factors[own],
                &self.fit.factors[theirs],
                phi
            ]);
        }
        table
    }

    fn cells_table(&self) -> Table {
        let columns = [
            "item",
            "baseline_factor",
            "baseline_loading",
            "loading",
            "baseline_pip",
            "pip",
            "baseline_selected",
            "selected",
        ];
        let mut table = Table::new(columns);
        let factors = &self.baseline.factors;
        for (at @ (item, factor), cell) in self.overlay.iter().flat_map(|it| it.indexed_iter()) {
            if let Some((own, theirs)) = self.baseline_cells[at].zip(*cell) {
                table.push(row![
                    &self.baseline.items[item],
                    &factors[factor],
                    own.loading,
                    theirs.loading,
                    own.pip,
                    theirs.pip,
                    own.selected,
                    theirs.selected
                ]);
            }
        }
        table
    }

    fn outcome(&self) -> Outcome {
        let named = |pair: &Pair| {
            let (own, theirs) = (&self.baseline.factors, &self.fit.factors);
            (
                own[pair.baseline].clone(),
                theirs[pair.other].clone(),
                pair.congruence,
            )
        };
        Outcome {
            rows: [self.baseline.rows, self.fit.rows],
            shared_items: self.alignment.rows.len(),
            agreement: MapAgreement::of(&self.alignment),
            partners: self.pairs().map(named).collect(),
            unmatched: self.unmatched(),
            pair_r: self.item_pairs.correlation,
        }
    }
}

/// Where there are two of a thing, the baseline's comes first.
#[derive(Clone, Serialize, Deserialize)]
struct Outcome {
    rows: [Option<(Unit, usize)>; 2],
    shared_items: usize,
    agreement: MapAgreement,
    /// Two factors, and their congruence.
    partners: Vec<(String, String, f64)>,
    unmatched: [Vec<String>; 2],
    pair_r: Option<f64>,
}

impl Outcome {
    fn caution(&self) -> Option<Finding> {
        let [own, theirs] = self
            .rows
            .map(|rows| matches!(rows, Some((Unit::Person, _))));
        (own != theirs).then(|| Finding::caution(
"A congruence between text and ratings is high even for unrelated texts, above all where the fits share a design. A `verdict` stage sets it against chance.",
))
    }
    fn finding(&self) -> Finding {
        let shared = self.shared_items;
        let [own_unit, unit] = self.rows.map(|rows| Some(rows?.0));
        let [own, theirs] = self.rows.map(|rows| match rows {
            Some((unit, count)) => format!("{count} {}", unit.plural()),
            None => "the items' cosines".into(),
        });
        let mut text = match own_unit == unit {
            true => format!("On {theirs} and {shared} shared items, "),
            false => {
                format!("With {theirs} against a baseline of {own}, on {shared} shared items, ")
            }
        };
        text += &match self.agreement.least_congruence {
            Some(phi) => format!("the groups' least congruence with the baseline is {phi:.4}"),
            None => {
                "two group factors take the same partner, so the groups' comparison is inadmissible"
                    .into()
            }
        };
        text.extend(
            (self.agreement.general_r)
                .map(|r| format!("; the general factors' centred r is {r:.4}")),
        );
        text += ".";
        // Fits of unlike data seldom agree throughout, and then the least congruence says little.
        if own_unit != unit {
            let each = self
                .partners
                .iter()
                .map(|(name, _, phi)| format!("{name} {phi:.2}"));
            text += &format!(
                " Congruence per factor: {}.",
                Vec::from_iter(each).join(", ")
            );
            text.extend((self.pair_r).map(|r| {
                format!(" The item correlations that the two imply agree at r = {r:.2}.")
            }));
        }
        for (names, whose) in self.unmatched.iter().zip(["baseline", "fit"]) {
            if !names.is_empty() {
                text += &format!(" Unmatched in the {whose}: {}.", names.join(", "));
            }
        }
        Finding::result(text)
    }
}

/// For a stage that makes one comparison. Those of many are drawn together.
fn congruences(stage: StageView) -> Result<Vec<Figure>> {
    StageView::draw_first(
        stage.available().filter(|_| stage.tasks.len() == 1),
        |task| {
            let (kept, data) = (task.kept::<Outcome>()?, task.table("factors.csv")?);
            let ([own, theirs], partners) = (kept.unmatched, kept.partners.into_iter());
            let rows = (partners.map(|(a, b, phi)| (format!("{a} and {b}"), [Some(phi)])))
                .chain(own.iter().map(|it| (format!("{it} and none"), [None])))
                .chain(theirs.iter().map(|it| (format!("none and {it}"), [None])));
            let drawing = dots(
                ["congruence"],
                rows,
                Axis::new("Tucker's congruence", &[0.0, 1.0]),
                None,
            );
            let caption = "Each factor of the baseline, and its partner in the other fit.";
            Ok(drawing.map(|it| Figure::new(caption, it, data)))
        },
    )
}

fn agreements(stage: StageView) -> Result<Vec<Figure>> {
    let each = stage
        .available()
        .map(|task| Ok((task.labels.spoken(), task.kept::<Outcome>()?.agreement)));
    Ok(Vec::from_iter(map_agreement::figure(
        each.collect::<Result<_>>()?,
    )))
}
