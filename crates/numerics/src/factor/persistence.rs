//! Persistence: the largest number of factors whose columns come back in wider fits.

use super::counts::{Counts, first_small_step, relative_gains};
use super::design::MAX_FACTORS;
use super::matching::{Agreement, match_columns};
use ndarray::Array2;
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;

/// K persists if each of the next `horizon` fits matches it with no collision and a congruence of at least `cutoff`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Profile {
    pub cutoff: f64,
    pub horizon: usize,
}

pub const PROFILES: [Profile; 3] = [
    Profile {
        cutoff: 0.85,
        horizon: 1,
    },
    Profile {
        cutoff: 0.80,
        horizon: 2,
    },
    Profile {
        cutoff: 0.70,
        horizon: 3,
    },
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "there must be at least one profile and none twice, each with a `cutoff` from 0 to 1 and a `horizon` from 1 to {MAX_FACTORS}"
)]
pub struct InvalidProfiles;

pub fn check_profiles(profiles: &[Profile]) -> Result<(), InvalidProfiles> {
    let valid = |(at, profile): (usize, &Profile)| {
        (0.0..=1.0).contains(&profile.cutoff)
            && (1..=MAX_FACTORS).contains(&profile.horizon)
            && !profiles[..at].contains(profile)
    };
    if !profiles.is_empty() && profiles.iter().enumerate().all(valid) {
        Ok(())
    } else {
        Err(InvalidProfiles)
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.cutoff, self.horizon)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Layer {
    /// Persistent, and in the count set.
    L1,
    /// Persistent, beside the count set.
    L2,
    /// Every candidate fails.
    L3,
    /// Unresolved, or persistent with no count from ELBO or BIC.
    #[serde(rename = "unclassified")]
    Unclassified,
}

impl Layer {
    pub fn name(self) -> &'static str {
        match self {
            Self::L1 => "L1",
            Self::L2 => "L2",
            Self::L3 => "L3",
            Self::Unclassified => "unclassified",
        }
    }
}

/// The K fit set against a wider one.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Comparison {
    pub k: usize,
    pub wider: usize,
    #[serde(flatten)]
    pub agreement: Agreement,
}

/// What one profile finds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ProfileResult {
    pub cutoff: f64,
    pub horizon: usize,
    /// Every candidate that persists.
    pub persistent: Vec<usize>,
    /// K_p: the largest of those, once every larger candidate is known to fail.
    pub k: Option<usize>,
    pub layer: Layer,
    /// K_p's least distance to the count set.
    pub g_cp: Option<usize>,
}

/// What the search reads of one converged fit.
#[derive(Clone, Debug)]
pub struct SweepFit {
    pub loadings: Array2<f64>,
    pub elbo: f64,
    pub bic: f64,
}

/// The fits of one specification, on the same items in the same order.
#[derive(Clone, Debug)]
pub struct Sweep {
    /// Every K that was asked for, with `None` where there is no converged fit.
    pub fits: BTreeMap<usize, Option<SweepFit>>,
    /// How many leading columns pair by position.
    pub backbone: usize,
}

impl Sweep {
    /// From the narrowest K to the widest, gaps included.
    pub fn counts(&self) -> Range<usize> {
        let ends = self.fits.keys().next().zip(self.fits.keys().next_back());
        ends.map_or(0..0, |(&narrowest, &widest)| narrowest..widest + 1)
    }

    /// The counts that leave room for the longest horizon.
    pub fn candidates(&self, profiles: &[Profile]) -> Range<usize> {
        self.counts().start..self.counts().end.saturating_sub(longest_horizon(profiles))
    }

    /// The relative gain of each step K → K + 1, by ELBO and by BIC.
    pub fn gains(&self) -> [Vec<Option<f64>>; 2] {
        let criteria: [fn(&SweepFit) -> f64; 2] = [|fit| fit.elbo, |fit| -fit.bic];
        criteria.map(|criterion| {
            relative_gains(
                &self
                    .counts()
                    .map(|k| self.fit(k).map(criterion))
                    .collect::<Vec<_>>(),
            )
        })
    }

    pub fn count_evidence(&self, threshold: f64) -> Counts {
        let [elbo, bic] = self
            .gains()
            .map(|gains| Some(self.counts().start + first_small_step(&gains, threshold)?));
        Counts { elbo, bic }
    }

    /// `None` unless both fits are there.
    pub fn compare(&self, k: usize, wider: usize) -> Option<Comparison> {
        let matches = match_columns(
            self.fit(k)?.loadings.view(),
            self.fit(wider)?.loadings.view(),
            self.backbone,
        )?;
        Some(Comparison {
            k,
            wider,
            agreement: Agreement::of(&matches),
        })
    }

    /// Each of `counts` against the wider fits that the profiles look at.
    pub fn comparisons(&self, counts: Range<usize>, profiles: &[Profile]) -> Vec<Comparison> {
        let horizon = longest_horizon(profiles);
        counts
            .flat_map(|k| (1..=horizon).filter_map(move |step| self.compare(k, k + step)))
            .collect()
    }

    fn fit(&self, k: usize) -> Option<&SweepFit> {
        self.fits.get(&k)?.as_ref()
    }
}

fn longest_horizon(profiles: &[Profile]) -> usize {
    profiles
        .iter()
        .map(|profile| profile.horizon)
        .max()
        .unwrap_or_default()
}

impl Profile {
    /// Whether `k` persists. One failed comparison settles it; otherwise a missing one leaves it open.
    pub fn persists(self, k: usize, comparisons: &[Comparison]) -> Option<bool> {
        let mut complete = true;
        for wider in k + 1..=k + self.horizon {
            match comparisons
                .iter()
                .find(|pair| (pair.k, pair.wider) == (k, wider))
            {
                Some(pair) if pair.agreement.collision || pair.agreement.phi < self.cutoff => {
                    return Some(false);
                }
                Some(_) => {}
                None => complete = false,
            }
        }
        complete.then_some(true)
    }

    /// Goes down through the candidates to the first that does not fail.
    pub fn evaluate(
        self,
        candidates: Range<usize>,
        comparisons: &[Comparison],
        counts: Counts,
    ) -> ProfileResult {
        let verdicts: Vec<_> = candidates
            .map(|k| (k, self.persists(k, comparisons)))
            .collect();
        let highest = verdicts
            .iter()
            .rfind(|(_, persists)| *persists != Some(false));
        let k = highest.and_then(|&(k, persists)| persists.map(|_| k));
        let g_cp = k.and_then(|k| counts.distance(k));
        let layer = match g_cp {
            Some(0) => Layer::L1,
            Some(_) => Layer::L2,
            None if highest.is_none() && !verdicts.is_empty() => Layer::L3,
            None => Layer::Unclassified,
        };
        let persistent = verdicts
            .iter()
            .filter(|(_, persists)| *persists == Some(true))
            .map(|&(k, _)| k)
            .collect();
        ProfileResult {
            cutoff: self.cutoff,
            horizon: self.horizon,
            persistent,
            k,
            layer,
            g_cp,
        }
    }
}

impl ProfileResult {
    pub fn profile(&self) -> Profile {
        Profile {
            cutoff: self.cutoff,
            horizon: self.horizon,
        }
    }
}

/// The count for Step 2. Of the K_p within `max_g_cp` of the count set, it is the one that most
/// profiles give, then the nearest to that set, then the smallest.
pub fn choose_count(results: &[ProfileResult], max_g_cp: usize) -> Option<usize> {
    let eligible = || {
        results
            .iter()
            .filter_map(|result| result.k.zip(result.g_cp))
            .filter(|&(_, g_cp)| g_cp <= max_g_cp)
    };
    let votes = |k: usize| eligible().filter(|&(other, _)| other == k).count();
    eligible()
        .min_by_key(|&(k, g_cp)| (Reverse(votes(k)), g_cp, k))
        .map(|(k, _)| k)
}

/// For when [`choose_count`] gives none: every count that persists at all, the best supported first. That
/// is the one that persists under most profiles, then the nearest to the count set, then the smallest.
pub fn by_support(results: &[ProfileResult], counts: Counts) -> Vec<usize> {
    let all = Vec::from_iter(results.iter().flat_map(|it| &it.persistent).copied());
    let mut ranked = all.clone();
    ranked.sort_by_key(|&k| {
        (
            Reverse(all.iter().filter(|&&it| it == k).count()),
            counts.distance(k),
            k,
        )
    });
    ranked.dedup();
    ranked
}

/// A persistent count is eligible if it is no further than this from the count set, unless the user says otherwise.
pub const MAX_G_CP: usize = 2;
