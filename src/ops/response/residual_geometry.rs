//! The `residual_geometry` op, which asks whether a 2PL's residual correlations follow the map.

use crate::ops::prelude::*;
use crate::ops::shared::bank_inputs::{BANK, check_count, load_sorted_bank, places_in};
use crate::ops::shared::preflight::check_responses;
use crate::ops::shared::response_fit::{load_converged, task_error};
use crate::ops::shared::sample::Sample;
use crate::values::items::Framework;
use crate::values::response_model::{ResponseModel, curves};
use base::memory::{self, Reservation};
use ndarray::{Array2, Axis, s};
use numerics::linalg::product;
use numerics::response::footprint;
use numerics::response::irt::{ResidualPair, residual_correlations};
use numerics::statistics::mantel::{Association, Pair, mantel};

const MAX_PERMUTATIONS: usize = 10_000_000;

/// Correlates the item pairs' residual correlations under a 2PL (Yen's Q3) with the cosines of their
/// group loadings, over the pairs that were given together and share no stem.
///
/// It does so for all items, without each shared stem's items, and without those of every shared stem.
#[serde_inline_default]
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct ResidualGeometry {
    /// The factor fit. A general factor is left out.
    fit: Input<Fit>,
    /// An `irt` stage.
    irt: Input<ResponseModel>,
    /// The responses.
    responses: Input<Responses>,
    /// The item bank.
    items: Input<ItemBank>,
    /// The bank's column of shared stems. By default `stem`, if there is one.
    stem_column: Option<String>,
    /// Takes unselected loadings as zero. An item with none selected then has a cosine of 0 with every other.
    #[serde(default)]
    selected_only: bool,
    /// A pair was given together if this many persons answered both.
    #[serde_inline_default(30)]
    min_persons: usize,
    /// How often the items trade their loadings, for the null distribution of Pearson's r.
    #[serde_inline_default(10_000)]
    permutations: usize,
    /// Seeds the permutations.
    #[serde_inline_default(SEED)]
    seed: u64,
}

/// What is known of the pairs, with the items in id order.
struct Geometry {
    stems: Framework,
    /// Those that were given together and share no stem.
    pairs: Vec<ResidualPair>,
    cosines: Array2<f64>,
    _memory: Reservation,
}

/// The result for one set of items.
struct SetResult {
    items: usize,
    pairs: usize,
    constant_pairs: usize,
    association: Option<Association>,
}

impl Op for ResidualGeometry {
    const NAME: &'static str = "residual_geometry";
    const REVISION: u32 = 2;
    const OUTPUTS: &'static [Output] = &[
        Output::of::<Table>(
            "summary.csv",
            "Per set of items: its pairs, Pearson's r, Spearman's ρ, and r's z among the permutations.",
        ),
        Output::open_table(
            "item_sets.csv",
            "The summary, with each stem named by its first item.",
        ),
        Output::open_table(
            "pairs.csv",
            "Per pair: its persons, residual correlation and cosine.",
        ),
        Output::FINDINGS,
        Output::KEPT.open(),
    ];
    const OPEN_PARAMETERS: &'static [&'static str] = &[
        "stem_column",
        "selected_only",
        "min_persons",
        "permutations",
        "seed",
    ];

    fn check(&self) -> Result<(), Invalid> {
        Invalid::unless(self.min_persons >= 3, "min_persons", "must be at least 3")?;
        check_count(self.permutations, "permutations", 2, MAX_PERMUTATIONS)
    }

    fn cost(&self) -> f64 {
        2e-5 * self.permutations as f64
    }

    fn preflight(&self, task: &PreflightTask) -> Result<()> {
        check_responses(task, Some(&self.responses))
    }

    fn run(&self, task: &Task) -> Result<()> {
        let bank = load_sorted_bank(task, &self.items)?;
        let geometry = self.geometry(task, &bank)?;
        let mut summary = Table::new([
            "item_set",
            "items",
            "pairs",
            "pearson",
            "spearman",
            "z",
            "null_mean",
            "null_sd",
            "constant_pairs",
        ]);
        let mut item_sets = summary.clone();
        let mut add = |result: &SetResult, name: &str, open_name: &str| {
            summary.push(result.cells(name));
            item_sets.push(result.cells(open_name));
        };
        let all = self.correlate(&geometry, |_| true);
        add(&all, "all items", "all items");
        let stems = &geometry.stems;
        for (stem, name) in stems.categories.iter().enumerate() {
            let first = stems.category_of.iter().position(|&it| it == Some(stem));
            let first = &bank.items[first.unwrap_or_default()].id;
            add(
                &self.correlate(&geometry, |other| other != Some(stem)),
                &format!("without {name}"),
                &format!("without the stem of {first}"),
            );
        }
        if stems.categories.len() > 1 {
            let name = "without any shared stem";
            add(
                &self.correlate(&geometry, |stem| stem.is_none()),
                name,
                name,
            );
        }
        let mut pairs = Table::new(["item", "other", "persons", "residual_correlation", "cosine"]);
        for pair in &geometry.pairs {
            let [item, other] = pair.items.map(|item| &bank.items[item].id);
            let cosine = geometry.cosines[pair.items];
            pairs.push(row![item, other, pair.persons, pair.correlation, cosine]);
        }
        task.save("summary.csv", &summary)?;
        task.save("item_sets.csv", &item_sets)?;
        task.save("pairs.csv", &pairs)?;
        task.keep(&Overall {
            pairs: all.pairs,
            r: all.association.map(|it| it.pearson),
            z: all.z(),
        })
    }

    fn findings(results: &Results) -> Result<Vec<Finding>> {
        results.each(|Overall { pairs, r, z }| {
            let z = z.map(|z| format!(" (z = {z:.2} against item permutations)")).unwrap_or_default();
            let sentence = match r {
                Some(r) => format!("Over {pairs} item pairs, the 2PL's residual correlations and the cosines of the group loadings correlate at r = {r:.3}{z}."),
                None => format!("The residual correlations or the cosines of the {pairs} item pairs do not vary, so they have no correlation."),
            };
            vec![Finding::result(sentence).shown_in("item_sets.csv")]
        })
    }
}

impl ResidualGeometry {
    fn geometry(&self, task: &Task, bank: &ItemBank) -> Result<Geometry> {
        let stems = bank
            .shared_stems(self.stem_column.as_deref())
            .blame(task, &self.items)?;
        let sample = Sample::load(task, &self.responses, Some(bank))?;
        // Both are in id order, so once they match, positions agree.
        places_in(
            task,
            &self.responses,
            bank,
            (sample.items(), "the responses"),
        )?;
        let estimates = load_converged(task, &self.irt)?
            .two_pl((&bank.ids(), BANK))
            .blame(task, &self.irt)?;
        let curves = curves(&estimates);
        let memory = memory::reserve(
            format!("correlating the residuals of {}", sample.size()),
            footprint::residual_correlations(&sample.patterns, &curves),
        )?;
        let mut pairs = residual_correlations(&curves, &sample.patterns).map_err(task_error)?;
        pairs.retain(|pair| {
            let [one, other] = pair.items.map(|item| stems.category_of[item]);
            pair.persons >= self.min_persons && (one.is_none() || one != other)
        });

        let fit = task.load(&self.fit)?;
        let rows = places_in(task, &self.fit, bank, (fit.items(), "the factor fit"))?;
        let solution = &fit.if_converged().map_err(TaskError::unavailable)?.solution;
        let loadings = if self.selected_only {
            solution.selected_loadings(fit.outcome.pip_threshold)
        } else {
            solution.loadings.clone()
        };
        let groups = (loadings.slice(s![.., fit.general_columns()..])).select(Axis(0), &rows);
        let lengths = groups.pow2().sum_axis(Axis(1)).sqrt() + f64::MIN_POSITIVE;
        let directions = groups / lengths.insert_axis(Axis(1));
        Ok(Geometry {
            stems,
            pairs,
            _memory: memory,
            cosines: product(directions.view(), directions.t()),
        })
    }

    /// Among the items whose stem, or lack of one, passes a test.
    fn correlate(&self, geometry: &Geometry, stays: impl Fn(Option<usize>) -> bool) -> SetResult {
        let stem_of = &geometry.stems.category_of;
        let kept = Vec::from_iter((0..stem_of.len()).filter(|&item| stays(stem_of[item])));
        let (mut pairs, mut constant_pairs) = (Vec::new(), 0);
        for pair in &geometry.pairs {
            let [Ok(one), Ok(other)] = pair.items.map(|item| kept.binary_search(&item)) else {
                continue;
            };
            let units = [one, other];
            match pair.correlation {
                Some(value) => pairs.push(Pair { units, value }),
                None => constant_pairs += 1,
            }
        }
        let cosines = (geometry.cosines.select(Axis(0), &kept)).select(Axis(1), &kept);
        SetResult {
            items: kept.len(),
            pairs: pairs.len(),
            constant_pairs,
            association: mantel(&pairs, cosines.view(), self.permutations, self.seed),
        }
    }
}

impl SetResult {
    fn z(&self) -> Option<f64> {
        self.association.and_then(|it| it.null?.z(it.pearson))
    }

    fn cells(&self, item_set: &str) -> Vec<Cell> {
        let null = self.association.and_then(|it| it.null);
        row![
            item_set,
            self.items,
            self.pairs,
            self.association.map(|it| it.pearson),
            self.association.map(|it| it.spearman),
            self.z(),
            null.map(|null| null.mean),
            null.and_then(|null| null.deviation),
            self.constant_pairs,
        ]
    }
}

/// The result for all the items.
#[derive(Clone, Serialize, Deserialize)]
struct Overall {
    pairs: usize,
    r: Option<f64>,
    z: Option<f64>,
}
