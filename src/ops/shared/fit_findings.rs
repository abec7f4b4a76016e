//! What a response model's op keeps of a fit, and the findings that it makes of that.

use crate::ops::prelude::*;
use crate::ops::shared::convergence::convergence;
use crate::ops::shared::identification::quoted;
use crate::ops::shared::sample::Sample;
use crate::values::model_summary::{FactorsSummary, Family, ModelSummary};
use numerics::response::gdina::ItemModel;
use numerics::response::identification::{Caution, FEW};
use std::collections::BTreeMap;

#[derive(Clone, Serialize, Deserialize)]
pub struct FitStatus {
    converged: bool,
    bic: f64,
    cautions: Vec<Caution>,
    lone_maximum: Option<LoneMaximum>,
    /// The items on which mastering one more attribute lowers the chance of success.
    nonmonotone_items: usize,
    factors: Option<FactorsSummary>,
    /// How many items have each model, if they differ.
    models: BTreeMap<ItemModel, usize>,
    items: Vec<ItemId>,
    attributes: Vec<String>,
}

/// Several starts were tried, and only one reached the best maximum.
#[derive(Clone, Serialize, Deserialize)]
struct LoneMaximum {
    starts: usize,
    spread: f64,
}

/// `model` is what the sentences call one fit.
pub fn fit_findings(results: &Results, model: &str) -> Result<Vec<Finding>> {
    let fits = results.kept::<FitStatus>()?;
    let converged = Vec::from_iter(fits.iter().map(|(_, it)| it.converged));
    let overall = convergence(
        results,
        model,
        &converged,
        fits.first().map(|(_, it)| it.bic),
    );
    let cautions = results.labelled(fits.iter().map(|(labels, it)| (*labels, it.findings())));
    let falling = Vec::from_iter(
        fits.iter()
            .map(|it| it.1.nonmonotone_items as f64)
            .filter(|&it| it > 0.0),
    );
    let falling = span(falling.iter().copied(), 0).map(|items| Finding::caution(format!(
"In {} of {}, mastering one more attribute lowers the chance of success on some items ({items} of them). `monotone = true` forbids that.",
falling.len(), counted(fits.len(), model)
)));
    let lone = Vec::from_iter(fits.iter().filter_map(|it| it.1.lone_maximum.as_ref()));
    let lone = span(lone.iter().map(|it| it.spread), 1).map(|spread| {
        let which = if fits.len() > 1 { format!("In {} of {}, the", lone.len(), counted(fits.len(), model)) } else { "The".into() };
        Finding::caution(format!(
            "{which} best log-likelihood was reached by only one of {} starts, and the worst ended {spread} below it. \
             A higher maximum may exist, and another `seed` may give other estimates. Raise `restarts`, or fit a model with fewer parameters.",
            lone[0].starts
        )).shown_in("summary.csv")
    });
    Ok(overall
        .into_iter()
        .chain(falling)
        .chain(lone)
        .chain(cautions)
        .collect())
}

impl FitStatus {
    pub fn new(sample: &Sample, summary: &ModelSummary, cautions: Vec<Caution>) -> Self {
        let search = summary
            .gdina()
            .filter(|it| it.starts > 1 && it.times_reached == 1);
        Self {
            converged: summary.converged,
            bic: summary.bic,
            nonmonotone_items: summary.gdina().map_or(0, |it| it.nonmonotone_items),
            cautions,
            lone_maximum: search.map(|it| LoneMaximum {
                starts: it.starts,
                spread: it.start_spread,
            }),
            factors: match &summary.family {
                Family::Multidimensional(it) => Some(it.clone()),
                _ => None,
            },
            models: summary
                .gdina()
                .map(|it| it.models.clone())
                .filter(|it| it.len() > 1)
                .unwrap_or_default(),
            items: sample.items().to_vec(),
            attributes: sample.attributes.clone(),
        }
    }

    pub fn has_design(&self) -> bool {
        self.factors.is_some()
    }

    fn findings(&self) -> Vec<Finding> {
        let models = Vec::from_iter(
            self.models
                .iter()
                .map(|(model, count)| format!("{} for {count}", model.name())),
        );
        let models = (!models.is_empty()).then(|| {
            format!(
                "The items that need several attributes have these models: {}.",
                joined(&models)
            )
        });
        let factors = self.factors.iter().map(|it| {
            let general = it.general_share.map(|share| format!("In the responses, the general factor carries {:.0}% of the items' common variance. ", 100.0 * share));
            format!("{}The log-likelihood of {} is an approximate integral, good to about {:.2}.", general.unwrap_or_default(), counted(it.factors, "factor"), it.integration_error.max(0.01))
        });
        models
            .into_iter()
            .chain(factors)
            .map(Finding::result)
            .chain(self.cautions())
            .collect()
    }

    fn cautions(&self) -> Vec<Finding> {
        let sentences = self.cautions.iter().map(|it| self.caution(it));
        sentences.map(Finding::caution).collect()
    }

    fn caution(&self, caution: &Caution) -> String {
        match caution {
            Caution::ConstantItems(items) => format!(
                "Everyone got the same score on each of these items, so they measure nothing and their estimates are only bounds: {}.",
                quoted(&self.items, items)
            ),
            Caution::FewAnswers(items) => format!(
                "Fewer than {FEW} persons answered these items, so their estimates are rough: {}.",
                quoted(&self.items, items)
            ),
            &Caution::MoreParametersThanPersons { parameters, persons } => format!(
                "The model has {} parameters for {} persons, so many of its estimates are rough.",
                grouped(parameters),
                grouped(persons)
            ),
            Caution::FewItems(attributes) => format!(
                "Fewer than three items measure these attributes, so their prevalence and mastery are weakly determined: {}.",
                quoted(&self.attributes, attributes)
            ),
            Caution::NeverAlone(attributes) => format!(
                "No item requires these attributes alone, so under this model some classes answer alike, and the answers cannot say who masters them there: {}.",
                quoted(&self.attributes, attributes)
            ),
            &Caution::NeverTogether([one, other]) => format!(
                "No one answered items of both {} and {}, so the answers do not say how the two go together, in a class or in a person.",
                quoted(&self.attributes, &[one]),
                quoted(&self.attributes, &[other])
            ),
            Caution::HigherOrderOfFew => {
                "Fewer than three attributes do not identify the higher-order slopes and intercepts. Use the saturated distribution, which fits as well with fewer parameters.".into()
            }
            Caution::Undetermined(items) => format!(
                "The answers do not determine some success probabilities of these items, as when no one is in a group (`expected_n`). Those are arbitrary, and their `se` is empty: {}.",
                quoted(&self.items, items)
            ),
            Caution::RunawaySlopes(items) => format!(
                "The slopes of these items grow without bound and were stopped, so θ may look surer than it is: {}. Look for duplicate items, or too few persons.",
                quoted(&self.items, items)
            ),
            Caution::OnlyGuessed(items) => format!(
                "Hardly anyone passes these items more often than by guessing, so their difficulty grows without bound and was stopped: {}. They tell nothing about θ. Check their keys.",
                quoted(&self.items, items)
            ),
            Caution::SlopePrior(items) => format!(
                "The answers put no bound on the slopes of {}, so every slope was given a weak prior, with a standard deviation of {}. The design may have more cells than these answers can support.",
                quoted(&self.items, items), numerics::response::mirt::SLOPE_PRIOR_DEVIATION
            ),
            Caution::ThinFactors(factors) => format!(
                "Fewer than three items load on these factors, so their slopes and scores are weakly determined, if at all: {}.",
                quoted(&self.attributes, factors)
            ),
            Caution::UnusedScores(items) => format!(
                "These items skip a score that no one got, so the scores on either side of it count as neighbours: {}.",
                quoted(&self.items, items)
            ),
            Caution::NoStandardErrors => {
                "The likelihood is flat in some direction, so some estimates are arbitrary and there are no standard errors.".into()
            }
        }
    }
}
