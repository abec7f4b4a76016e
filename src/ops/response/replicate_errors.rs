//! The `replicate_errors` op, which gives standard errors from a model's fits to a survey's replicates.

use crate::ops::prelude::*;
use crate::ops::shared::response_fit::load_with_origin;
use crate::values::replicate::Replicate;
use crate::values::response_model::{Estimates, ResponseModel};
use numerics::response::gdina::prevalence;
use numerics::statistics::moments::quantile;
use std::collections::BTreeSet;

/// Among this many replicates, one that gives most of the variance is suspect.
const MANY: usize = 20;
/// An estimate with a smaller error stayed on a bound in every replicate, which says nothing of its precision.
const LEAST_ERROR: f64 = 1e-7;

/// Gives a fit's standard errors from its refits under replicate weights, so that they allow for schools and strata.
///
/// Unavailable if the fit of any replicate is, or did not converge.
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct ReplicateErrors {
    /// A `gdina` or `irt` stage of the whole sample.
    fit: Input<ResponseModel>,
    /// The same model fitted to each replicate, gathered.
    refits: Gathered<ResponseModel>,
    /// The `replicate_weights` stage, gathered.
    weights: Gathered<Replicate>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Summary {
    replicates: usize,
    /// The median over the items' parameters.
    design_effect: Option<f64>,
    /// The replicate that gives most of the variance, if one does.
    outlier: Option<String>,
}

/// An estimate of the whole sample, with its error if the persons were drawn one by one, and its value in each replicate.
struct Estimate {
    item: Option<ItemId>,
    name: String,
    value: f64,
    independent_error: Option<f64>,
    /// `None` if the answers do not determine it, in the sample or in some replicate.
    replicates: Option<Vec<f64>>,
}

impl Op for ReplicateErrors {
    const NAME: &'static str = "replicate_errors";
    const REVISION: u32 = 1;
    const OUTPUTS: &'static [Output] = &[
        Output::open_table(
            "summary.csv",
            "The number of replicates, and the median design effect.",
        ),
        Output::open_table(
            "parameters.csv",
            "Each item's parameters and each attribute's prevalence, with the replicates' standard error and the design effect.",
        ),
        Output::FINDINGS,
        Output::KEPT.open(),
    ];

    fn run(&self, task: &Task) -> Result<()> {
        let (fit, origin) = load_with_origin(task, &self.fit)?;
        let (mut labels, mut refits) = (Vec::new(), Vec::new());
        for member in task.gather(&self.refits)? {
            let refit = member.value.and_then(|it| {
                Some(it)
                    .filter(|it| it.converged)
                    .ok_or("its fit did not converge".into())
            });
            refits.push(refit.map_err(|reason| {
                TaskError::unavailable(format!("{}: {reason}", member.labels))
            })?);
            labels.push(member.labels);
        }
        let factor = self.factor(task, refits.len())?;
        if !refits.iter().all(|it| it.is_same_model(&fit)) {
            return Err(TaskError::failed(
                "`refits` are not all of the same model as `fit`; give both stages the same parameters",
            ));
        }
        if refits.iter().all(|it| {
            it.origin
                .as_ref()
                .is_some_and(|it| it.responses == origin.responses)
        }) {
            return Err(TaskError::failed(
                "`refits` were fitted to the whole sample; give their stage the `replicate_weights` stage as its `responses`",
            ));
        }

        let mut table = Table::new([
            "item",
            "parameter",
            "estimate",
            "se",
            "se_independent",
            "design_effect",
        ]);
        let (mut effects, mut shares) = (Vec::new(), vec![0.0; refits.len()]);
        for it in estimates(&fit, &refits)? {
            let squares = Vec::from_iter(
                it.replicates
                    .iter()
                    .flatten()
                    .map(|value| (value - it.value).powi(2)),
            );
            let sum: f64 = squares.iter().sum();
            let error = Some((factor * sum).sqrt()).filter(|it| *it >= LEAST_ERROR);
            let effect = error
                .zip(it.independent_error)
                .map(|(own, other)| (own / other).powi(2));
            if let Some(effect) = effect {
                effects.push(effect);
                (shares.iter_mut().zip(squares))
                    .for_each(|(share, square)| *share += effect * square / sum);
            }
            table.push(row![
                it.item.as_ref(),
                it.name,
                it.value,
                error,
                it.independent_error,
                effect
            ]);
        }
        let half = shares.iter().sum::<f64>() / 2.0;
        let outlier = shares
            .iter()
            .position(|&share| share > half && shares.len() >= MANY);
        let summary = Summary {
            replicates: refits.len(),
            design_effect: quantile(effects, 0.5),
            outlier: outlier.map(|at| labels[at].to_string()),
        };
        task.save("parameters.csv", &table)?;
        task.save(
            "summary.csv",
            &Table::single(record![
                "model" = origin.model,
                "replicates" = summary.replicates,
                "median_design_effect" = summary.design_effect
            ]),
        )?;
        task.keep(&summary)
    }

    fn findings(results: &Results) -> Result<Vec<Finding>> {
        results.each(|Summary { replicates, design_effect, outlier }| {
            let result = design_effect.map(|effect| {
                Finding::result(format!(
                    "By {replicates} replicates, the items' standard errors are {:.2} times those of persons drawn one by one, at the median (a design effect of {effect:.2}).",
                    effect.sqrt()
                ))
                .shown_in("parameters.csv")
            });
            let caution = outlier.as_ref().map(|labels| {
                Finding::caution(format!(
                    "One replicate, {labels}, gives most of the variance. Its fit may be at another maximum, and the standard errors too large."
                ))
            });
            result.into_iter().chain(caution).collect()
        })
    }
}

impl ReplicateErrors {
    /// Refuses a set of replicates that is not whole, since its errors would be too small.
    fn factor(&self, task: &Task, refits: usize) -> Result<f64> {
        let members = task.gather(&self.weights)?.into_iter().map(|it| it.value);
        let all = members
            .collect::<Result<Vec<_>, _>>()
            .map_err(TaskError::unavailable)?;
        let Replicate { count, factor, .. } = *all
            .first()
            .ok_or_else(|| TaskError::failed("`weights` gathers no replicate"))?;
        let numbers = BTreeSet::from_iter(all.iter().map(|it| it.number));
        if [numbers.len(), all.len(), refits] != [count; 3] {
            return Err(TaskError::failed(format!(
                "the design has {count} replicates, and there are {} sets of weights and {refits} refits; \
                 set `each.replicate = \"1:{count}\"`, and gather only that axis",
                all.len()
            )));
        }
        Ok(factor)
    }
}

fn estimates(fit: &ResponseModel, refits: &[ResponseModel]) -> Result<Vec<Estimate>> {
    let ids = fit.items();
    let named = |model: &ResponseModel| -> Result<Vec<Vec<(String, f64)>>> {
        Ok(model
            .of_items((&ids, "the fit"))?
            .iter()
            .map(|it| it.named())
            .collect())
    };
    let of_refits = refits.iter().map(named).collect::<Result<Vec<_>>>()?;
    let scores = |model: &ResponseModel| model.categories.as_ref().map(|it| it.of(&ids));
    let (own_scores, their_scores) = (scores(fit), Vec::from_iter(refits.iter().map(scores)));
    let error =
        |model: &ResponseModel, item: usize, at: usize| *model.errors.get(&ids[item])?.get(at)?;

    let mut estimates = Vec::new();
    for (item, own) in named(fit)?
        .into_iter()
        .enumerate()
        .filter(|(item, _)| !fit.unanswered.contains(&ids[*item]))
    {
        // A replicate that lacks one of the item's scores has other parameters.
        let is_alike = their_scores.iter().all(|theirs| {
            theirs.as_ref().map(|it| &it[item]) == own_scores.as_ref().map(|it| &it[item])
        });
        for (at, (name, value)) in own.into_iter().enumerate() {
            let independent_error = error(fit, item, at);
            let of_refit = |(refit, named): (&ResponseModel, &Vec<Vec<(String, f64)>>)| {
                error(refit, item, at)
                    .and(named[item].get(at))
                    .map(|it| it.1)
            };
            let replicates = refits
                .iter()
                .zip(&of_refits)
                .map(of_refit)
                .collect::<Option<_>>();
            estimates.push(Estimate {
                item: Some(ids[item].clone()),
                name,
                value,
                independent_error,
                replicates: replicates.filter(|_| is_alike && independent_error.is_some()),
            });
        }
    }
    if let Estimates::Gdina {
        attributes,
        items,
        prevalence_errors,
        ..
    } = &fit.estimates
    {
        for (attribute, name) in attributes.iter().enumerate() {
            let of = |model: &ResponseModel| match &model.estimates {
                Estimates::Gdina {
                    class_proportions, ..
                } => prevalence(class_proportions, attribute),
                _ => f64::NAN,
            };
            let measures = |item: usize| {
                items[item].required.contains(attribute)
                    && (0..items[item].success.len()).any(|at| error(fit, item, at).is_some())
            };
            estimates.push(Estimate {
                item: None,
                name: format!("prevalence of {name}"),
                value: of(fit),
                independent_error: prevalence_errors.get(attribute).copied().flatten(),
                replicates: (0..items.len())
                    .any(measures)
                    .then(|| refits.iter().map(of).collect()),
            });
        }
    }
    Ok(estimates)
}
