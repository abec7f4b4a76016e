//! The `irt` op with a `design`: several factors, with a map's pattern of loadings.

use super::Irt;
use crate::ops::prelude::*;
use crate::ops::shared::fit_findings::FitStatus;
use crate::ops::shared::response_fit::{ESTIMATES, FitStatistics, save_summary, task_error};
use crate::ops::shared::sample::Sample;
use crate::values::json_bytes;
use crate::values::loading_pattern::LoadingPattern;
use crate::values::model_summary::{FactorsSummary, Family};
use crate::values::person_scores::PersonScores;
use crate::values::response_model::{DECLARE_ABSENT, Estimates, Origin, ResponseModel};
use numerics::response::identification::{self, Caution};
use numerics::response::mirt::{self, MAX_FACTORS, MAX_PARAMETERS};
use numerics::response::{Requirements, footprint};

/// The factors' names, and those of each of the sample's items. A factor with no item that varies is left out.
fn load_design(
    task: &Task,
    input: &Input<LoadingPattern>,
    sample: &Sample,
) -> Result<(Vec<String>, Requirements)> {
    let pattern = task.load(input)?;
    let cells = pattern.0.as_ref().map_err(TaskError::unavailable)?;
    let places = match_ids(
        (sample.items(), "the responses"),
        (cells.items(), "the design"),
    )
    .map_err(|error| task.blame(input, format!("{error}. {DECLARE_ABSENT}")))?;
    let column = |factor: usize| {
        Vec::from_iter((0..places.len()).filter(|&item| {
            cells.rows()[places[item]][factor] && !sample.patterns.is_constant(item)
        }))
    };
    let kept =
        Vec::from_iter((0..cells.attributes().len()).filter(|&factor| !column(factor).is_empty()));
    let names = Vec::from_iter(
        kept.iter()
            .map(|&factor| cells.attributes()[factor].clone()),
    );
    if !(1..=MAX_FACTORS).contains(&kept.len()) {
        let problem = format!(
            "{} have items that vary, and an IRT model takes from 1 to the limit of {MAX_FACTORS}",
            counted(kept.len(), "factor")
        );
        return Err(task.blame(input, problem));
    }
    let mut pairs = numerics::statistics::correlation::pairs(kept.len());
    if let Some((one, other)) = pairs.find(|&(one, other)| column(kept[one]) == column(kept[other]))
    {
        return Err(TaskError::unavailable(format!(
            "the factors `{}` and `{}` have the same items, so the answers cannot tell them apart",
            names[one], names[other]
        )));
    }
    let rows = places
        .iter()
        .map(|&row| Vec::from_iter(kept.iter().map(|&factor| cells.rows()[row][factor])));
    Ok((
        names,
        Requirements::new(kept.len(), rows).blame(task, input)?,
    ))
}

impl Irt {
    pub(super) fn run_with_design(
        &self,
        task: &Task,
        input: &Input<LoadingPattern>,
        mut sample: Sample,
    ) -> Result<()> {
        // This refuses a 2PL item with more than two scores.
        let controls = self.models.settings(&sample)?.controls;
        let design;
        (sample.attributes, design) = load_design(task, input, &sample)?;
        let (patterns, factors) = (&sample.patterns, &sample.attributes);
        let items_on = |factor: usize| {
            design
                .rows()
                .iter()
                .filter(|row| row.contains(factor))
                .count()
        };
        let general = (0..factors.len()).find(|&factor| items_on(factor) == patterns.items());
        let mut correlated =
            Vec::from_iter((0..factors.len()).filter(|&factor| Some(factor) != general));
        if !self.correlated.unwrap_or(general.is_none()) || correlated.len() < 2 {
            correlated.clear();
        }
        let parameters = mirt::parameters(patterns, &design, &correlated);
        if parameters > MAX_PARAMETERS {
            return Err(TaskError::failed(format!(
                "this model has {} parameters, and the limit with a `design` is {}; use fewer items or cross-loadings",
                grouped(parameters),
                grouped(MAX_PARAMETERS)
            )));
        }
        let mut cautions =
            identification::irt(patterns, parameters).map_err(|it| sample.unavailable(it))?;
        let job = format!(
            "an IRT model of {} and {}",
            counted(factors.len(), "factor"),
            sample.size()
        );
        let _memory =
            base::memory::reserve(job, footprint::mirt(patterns, factors.len(), parameters))?;
        let fit = mirt::fit(patterns, &design, &correlated, &controls).map_err(task_error)?;

        let any = |places: Vec<usize>| (!places.is_empty()).then_some(places);
        let statistics = FitStatistics::new(fit.criteria, fit.convergence, controls.tolerance);
        let family = Family::Multidimensional(FactorsSummary {
            factors: factors.len(),
            general_share: general
                .filter(|_| factors.len() > 1)
                .map(|factor| general_share(&fit.model, factor)),
            is_correlated: !correlated.is_empty(),
            integration_error: fit.integration_error,
        });
        let summary = sample.summary(
            family,
            &statistics,
            fit.errors.is_some(),
            fit.runaways.len(),
        );
        save_summary(task, &summary)?;
        cautions.extend(sample.unused_scores());
        cautions.extend(any(fit.runaways.clone()).map(Caution::SlopePrior));
        cautions.extend(
            any((0..factors.len())
                .filter(|&factor| items_on(factor) < 3)
                .collect())
            .map(Caution::ThinFactors),
        );
        task.keep(&FitStatus::new(&sample, &summary, cautions))?;
        save_tables(task, &sample, &fit)?;

        let ids = || sample.items().iter().cloned();
        let model = ResponseModel {
            unanswered: sample.unanswered(),
            converged: fit.convergence.converged,
            origin: Some(Origin::of(&summary)),
            priors: None,
            errors: ids()
                .zip(fit.errors.into_iter().flat_map(|it| it.items))
                .collect(),
            categories: sample.categories.clone(),
            estimates: Estimates::Multidimensional {
                factors: factors.clone(),
                items: ids().zip(fit.model.items).collect(),
                correlations: fit.model.correlations,
            },
        };
        task.save(ESTIMATES.file, &model)?;
        task.write(
            "result.json",
            &json_bytes(&FitResult {
                statistics,
                integration_error: fit.integration_error,
                estimates: &model.estimates,
            })?,
        )?;
        sample.save_scores(
            task,
            &PersonScores::Factors(factors.clone(), fit.scores),
            &model,
        )
    }
}

#[derive(Serialize)]
struct FitResult<'a> {
    #[serde(flatten)]
    statistics: FitStatistics,
    integration_error: f64,
    #[serde(flatten)]
    estimates: &'a Estimates,
}

/// The explained common variance: the general factor's share of the squared loadings.
fn general_share(model: &mirt::Model, general: usize) -> f64 {
    let cells = (0..model.items.len())
        .flat_map(|item| model.items[item].slopes.iter().zip(model.loadings(item)));
    let squares =
        cells.map(|(&(factor, _), loading)| (f64::from(factor == general), loading * loading));
    let (own, all) = squares.fold((0.0, 0.0), |(own, all), (is_own, square)| {
        (own + is_own * square, all + square)
    });
    own / all
}

fn save_tables(task: &Task, sample: &Sample, fit: &mirt::Fit) -> Result<()> {
    let (factors, scores) = (
        &sample.attributes,
        sample.categories.as_ref().map(|it| it.of(sample.items())),
    );
    let mut items = Table::new(["item", "answers", "d", "se_d", "boundary"]);
    let mut slopes = Table::new(["item", "factor", "a", "se_a", "loading"]);
    let mut steps = Table::new(["item", "score", "d", "se_d"]);
    for (place, (id, item)) in sample.items().iter().zip(&fit.model.items).enumerate() {
        let mut cells = row![id, sample.patterns.answered(place)];
        if sample.patterns.is_answered(place) {
            let error = |at: usize| fit.errors.as_ref()?.items[place][at];
            for (at, (&(factor, slope), loading)) in item
                .slopes
                .iter()
                .zip(fit.model.loadings(place))
                .enumerate()
            {
                slopes.push(row![id, &factors[factor], slope, error(at), loading]);
            }
            let (first, is_binary) = (item.slopes.len(), item.intercepts.len() == 1);
            let own = scores.iter().flat_map(|it| &it[place][1..]);
            for (at, (&score, &intercept)) in own.zip(&item.intercepts).enumerate() {
                steps.push(row![id, i64::from(score), intercept, error(first + at)]);
            }
            let on_boundary = fit.runaways.contains(&place) || sample.patterns.is_constant(place);
            cells.extend(row![
                is_binary.then(|| item.intercepts[0]),
                error(first).filter(|_| is_binary),
                on_boundary
            ]);
        }
        items.push(cells);
    }
    let mut correlations = Table::new(["factor_1", "factor_2", "r", "se"]);
    for (at, ((one, other), &value)) in fit
        .model
        .correlations
        .pairs()
        .zip(&fit.model.correlations.values)
        .enumerate()
    {
        correlations.push(row![
            &factors[other],
            &factors[one],
            value,
            fit.errors.as_ref().and_then(|it| it.correlations[at])
        ]);
    }
    task.save("items.csv", &items)?;
    task.save("slopes.csv", &slopes)?;
    let optional = [("steps.csv", steps), ("correlations.csv", correlations)];
    (optional.iter().filter(|it| !it.1.rows().is_empty()))
        .try_for_each(|(file, table)| task.save(file, table))
}
