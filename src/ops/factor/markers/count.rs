//! Chooses the number of factors for Step 2, and says why.

use crate::ops::prelude::*;
use crate::values::persistence::{FitRecord, Persistence};
use numerics::factor::counts::relative_gains;
use numerics::factor::persistence::{by_support, choose_count};

/// A gain this near to the threshold, as a share of the largest gain, could have fallen on its other side.
const NEAR_THRESHOLD: f64 = 0.02;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Basis {
    ByHand,
    Eligible,
    BestSupported,
    Backbone,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Count {
    pub k: usize,
    basis: Basis,
    /// Under how many profiles it persists, and of how many.
    profiles: [usize; 2],
    /// The counts that ELBO and BIC read.
    readings: Vec<usize>,
    close_calls: Vec<CloseCall>,
}

/// A criterion's step from `k` to `k + 1` that all but changed its reading.
#[derive(Clone, Serialize, Deserialize)]
struct CloseCall {
    criterion: String,
    reading: usize,
    k: usize,
    gain: f64,
    threshold: f64,
}

impl Count {
    pub fn by_hand(k: usize) -> Self {
        Self {
            k,
            basis: Basis::ByHand,
            profiles: [0; 2],
            readings: Vec::new(),
            close_calls: Vec::new(),
        }
    }

    /// The counts to try, in order. Only the paper's rule applies unless there is a `backbone` to fall back on.
    pub fn candidates(search: &Persistence, max_g_cp: usize, backbone: Option<usize>) -> Vec<Self> {
        let eligible = choose_count(&search.profiles, max_g_cp).map(|k| (k, Basis::Eligible));
        let others = backbone.into_iter().flat_map(|backbone| {
            let supported = by_support(&search.profiles, search.counts).into_iter();
            (supported.map(|k| (k, Basis::BestSupported))).chain([(backbone, Basis::Backbone)])
        });
        let mut readings = Vec::from_iter(search.counts.elbo.into_iter().chain(search.counts.bic));
        readings.dedup();
        let count = |(k, basis)| {
            let persists = search
                .profiles
                .iter()
                .filter(|it| it.persistent.contains(&k));
            let profiles = [persists.count(), search.profiles.len()];
            Self {
                k,
                basis,
                profiles,
                readings: readings.clone(),
                close_calls: close_calls(search),
            }
        };
        eligible.into_iter().chain(others).map(count).collect()
    }

    pub fn findings(&self) -> Vec<Finding> {
        let (factors, [under, all]) = (counted(self.k, "group factor"), self.profiles);
        let criteria = match &self.readings[..] {
            [] => "ELBO and BIC give no number".into(),
            [one] => format!("fit alone (ELBO or BIC) gives {one}"),
            both => format!("fit alone (ELBO and BIC) gives {}", joined(both)),
        };
        let sentence = match self.basis {
            Basis::ByHand => format!("The map has {factors}, a number that was set by hand."),
            Basis::Eligible => format!(
                "The search chose {factors}, which come back when more are added under {under} of its {all} tests; {criteria}."
            ),
            Basis::BestSupported => format!(
                "No number of factors met the search's rule, so the map uses the best supported: {factors}, which come back when more are added under {under} of {all} tests; {criteria}."
            ),
            Basis::Backbone => format!(
                "No number of factors held up when more were added, so the map has one for each category that it started from: {factors}; {criteria}."
            ),
        };
        let close = self.close_calls.iter().map(|it| {
            let (gain, threshold) = (100.0 * it.gain, (1e4 * it.threshold).round() / 100.0);
            Finding::caution(format!(
                "{} reads {} factors only narrowly: going from {} to {} gains {gain:.1}% of the largest gain, against a cutoff of {threshold}%.",
                it.criterion, it.reading, it.k, it.k + 1
            )).answering(HOW_SURE)
        });
        let answer = Finding::result(sentence)
            .answering(HOW_MANY)
            .shown_in("summary.csv");
        [answer].into_iter().chain(close).collect()
    }
}

fn close_calls(search: &Persistence) -> Vec<CloseCall> {
    let call = |criterion: &str, reading: Option<usize>, of: fn(&FitRecord) -> Option<f64>| {
        let (reading, threshold) = (reading?, search.gain_threshold?);
        let values = search
            .fits
            .iter()
            .map(|fit| of(fit).filter(|_| fit.converged));
        let steps = search
            .fits
            .iter()
            .zip(relative_gains(&Vec::from_iter(values)));
        let mut deciding =
            steps.filter(|(fit, _)| fit.k == reading || fit.k.checked_add(1) == Some(reading));
        deciding.find_map(|(fit, gain)| {
            let gain = gain.filter(|gain| (gain - threshold).abs() < NEAR_THRESHOLD)?;
            Some(CloseCall {
                criterion: criterion.into(),
                reading,
                k: fit.k,
                gain,
                threshold,
            })
        })
    };
    let elbo = call("ELBO", search.counts.elbo, |fit| fit.elbo);
    (elbo
        .into_iter()
        .chain(call("BIC", search.counts.bic, |fit| Some(-fit.bic?))))
    .collect()
}
