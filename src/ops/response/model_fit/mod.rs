//! The `model_fit` op, which tests whether a response model reproduces its responses.

mod present;

use crate::ops::prelude::*;
use crate::ops::shared::response_fit::{load_with_origin, task_error};
use crate::ops::shared::sample::Sample;
use crate::values::absolute_fit::AbsoluteFit;
use crate::values::response_model::ResponseModel;
use numerics::response::footprint;
use numerics::response::goodness::{self, Goodness, PairFit};
use present::Kept;

/// The level of the tests.
const LEVEL: f64 = 0.05;

/// Tests whether a response model reproduces its responses: M2, RMSEA2 and SRMSR, and the fit of each item and pair.
///
/// It allows for booklets and sampling weights. Unavailable if the model did not converge.
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct ModelFit {
    /// A `gdina` or `irt` stage, or the `estimates.json` that one wrote.
    fit: Input<ResponseModel>,
    /// The responses that it was fitted to.
    responses: Input<Responses>,
    /// The item bank, if the fit was given it to pass over dropped items.
    items: Option<Input<ItemBank>>,
}

impl Op for ModelFit {
    const NAME: &'static str = "model_fit";
    const REVISION: u32 = 1;
    const OUTPUTS: &'static [Output] = &[
        Output::open_table(
            "summary.csv",
            "M2 with its degrees of freedom and p-value, RMSEA2 with its 90% interval, and SRMSR.",
        ),
        Output::open_table(
            "items.csv",
            "Per item: its RMSD, and the fit of the pairs that it is in.",
        ),
        Output::open_table(
            "pairs.csv",
            "Per pair of items: the observed and implied correlations, and a test of their difference.",
        ),
        Output::of::<AbsoluteFit>("result.json", "The summary, as `compare_models` reads it.")
            .open(),
        Output::FINDINGS,
        Output::KEPT.open(),
    ];
    const FIGURES: &'static [FigureSpec] = present::FIGURES;

    const COST: f64 = 0.1;

    fn preflight(&self, task: &PreflightTask) -> Result<()> {
        task.load(&self.responses).map(drop)
    }

    fn run(&self, task: &Task) -> Result<()> {
        let (model, origin) = load_with_origin(task, &self.fit)?;
        let bank = task.load_optional(&self.items)?;
        let modelled = Sample::load_for(&model, task, &self.responses, bank.as_deref())?;
        let sample = modelled.whole();
        if origin.responses != sample.patterns.fingerprint() {
            let problem = "the model was fitted to other responses or weights, and can be tested only on those; \
                give this stage the fit's own `responses` and `items`, or judge other persons with `score_persons`";
            return Err(task.blame(&self.responses, problem));
        }
        let classes = (model.class_model(
            (modelled.items(), "the responses"),
            &modelled.patterns,
            &sample.patterns,
        ))
        .blame(task, &self.fit)?;
        let _memory = base::memory::reserve(
            format!("testing the fit of {}", sample.size()),
            footprint::goodness(&sample.patterns, &*classes),
        )?;
        let found = goodness::assess(&*classes, &sample.patterns).map_err(task_error)?;

        let fit = AbsoluteFit {
            origin,
            m2: found.m2,
            srmsr: found.srmsr,
        };
        let kept = Kept::new(fit, sample, &found);
        task.save("summary.csv", &summary(&kept, sample, &found))?;
        task.save("items.csv", &items(sample, &found))?;
        task.save("pairs.csv", &pairs(sample, &found))?;
        task.save("result.json", &kept.fit)?;
        task.keep(&kept)
    }

    fn findings(results: &Results) -> Result<Vec<Finding>> {
        present::findings(results)
    }
}

fn misfits(pair: &PairFit) -> bool {
    pair.p_holm < LEVEL
}

fn summary(kept: &Kept, sample: &Sample, found: &Goodness) -> Table {
    let routed = sample.items_where(|item| found.items[item].is_routed);
    let design_effect = found.m2.ok().and_then(|it| it.design_effect);
    let mut cells = record!["model" = &kept.fit.origin.model];
    cells.extend(AbsoluteFit::cells(Some(&kept.fit)));
    cells.extend(record![
        "persons" = sample.patterns.persons(),
        "pairs" = kept.pairs,
        "misfitting_pairs" = kept.misfitting,
        "design_effect" = design_effect,
        "routed_items" = routed.join("; "),
    ]);
    Table::single(cells)
}

fn items(sample: &Sample, found: &Goodness) -> Table {
    let mut pairs_of = vec![Vec::new(); found.items.len()];
    for pair in &found.pairs {
        let [one, other] = pair.items;
        pairs_of[one].push((pair, other));
        pairs_of[other].push((pair, one));
    }
    let mut table = Table::new([
        "item",
        "answers",
        "rmsd",
        "routed",
        "pairs",
        "misfitting_pairs",
        "worst_with",
        "worst_z",
        "worst_p_holm",
    ]);
    for (item, (fit, pairs)) in found.items.iter().zip(pairs_of).enumerate() {
        let worst = (pairs.iter()).max_by(|one, other| one.0.z.abs().total_cmp(&other.0.z.abs()));
        table.push(row![
            &sample.items()[item],
            sample.patterns.answered(item),
            fit.rmsd,
            fit.is_routed,
            pairs.len(),
            pairs.iter().filter(|(pair, _)| misfits(pair)).count(),
            worst.map(|&(_, other)| &sample.items()[other]),
            worst.map(|(pair, _)| pair.z),
            worst.map(|(pair, _)| pair.p_holm),
        ]);
    }
    table
}

fn pairs(sample: &Sample, found: &Goodness) -> Table {
    let mut table = Table::new([
        "item", "other", "persons", "observed", "implied", "residual", "z", "p", "p_holm",
    ]);
    for it in &found.pairs {
        let [item, other] = it.items.map(|item| &sample.items()[item]);
        table.push(row![
            item,
            other,
            it.persons,
            it.observed,
            it.implied,
            it.residual(),
            it.z,
            it.p,
            it.p_holm
        ]);
    }
    table
}
