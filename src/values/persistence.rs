//! What the search found for one specification, as it passes between stages and as tables.

use crate::values::prelude::*;
use numerics::factor::counts::Counts;
use numerics::factor::persistence::{Comparison, ProfileResult, check_profiles};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Persistence {
    pub fits: Vec<FitRecord>,
    pub counts: Counts,
    /// The share of the largest gain under which a criterion reads its count.
    pub gain_threshold: Option<f64>,
    pub profiles: Vec<ProfileResult>,
    pub comparisons: Vec<Comparison>,
}

/// One K of the sweep.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FitRecord {
    pub k: usize,
    pub iterations: Vec<usize>,
    pub converged: bool,
    pub elbo: Option<f64>,
    pub bic: Option<f64>,
    pub parameters: Option<usize>,
    /// Why the search could not use this K.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unavailable: Option<String>,
}

impl Persistence {
    pub fn profiles_table(&self) -> Table {
        let mut table = Table::default();
        for ProfileResult {
            cutoff,
            horizon,
            persistent,
            k,
            layer,
            g_cp,
        } in &self.profiles
        {
            let persistent = persistent
                .iter()
                .map(usize::to_string)
                .collect::<Vec<_>>()
                .join(" ");
            table.add(record![
                "cutoff" = *cutoff,
                "horizon" = *horizon,
                "k_bic" = self.counts.bic,
                "k_elbo" = self.counts.elbo,
                "persistent" = persistent,
                "k_p" = *k,
                "layer" = layer.name(),
                "g_cp" = *g_cp
            ]);
        }
        table
    }

    /// One row: the count readings, then K_p and its layer under each profile.
    pub fn summary_table(&self) -> Table {
        let mut cells = vec![
            ("k_bic".to_owned(), self.counts.bic.into()),
            ("k_elbo".to_owned(), self.counts.elbo.into()),
        ];
        for reading in &self.profiles {
            let profile = format!("{}_{}", reading.cutoff, reading.horizon);
            cells.push((format!("k_p_{profile}"), reading.k.into()));
            cells.push((format!("layer_{profile}"), reading.layer.name().into()));
        }
        let unusable = self
            .fits
            .iter()
            .filter(|fit| fit.unavailable.is_some())
            .count();
        cells.push(("profiles_agree".into(), self.profiles_agree().into()));
        cells.push(("unusable_fits".into(), unusable.into()));
        Table::single(cells)
    }

    pub fn comparisons_table(&self) -> Table {
        let mut table = Table::new(["k", "wider", "phi", "rmsd", "collision"]);
        for &Comparison {
            k,
            wider,
            agreement,
        } in &self.comparisons
        {
            table.push(row![
                k,
                wider,
                agreement.phi,
                agreement.rmsd,
                agreement.collision
            ]);
        }
        table
    }

    /// Whether every profile gives the same persistent count.
    pub fn profiles_agree(&self) -> bool {
        let first = self.profiles.first().and_then(|reading| reading.k);
        first.is_some() && self.profiles.iter().all(|reading| reading.k == first)
    }
}

impl Format for Persistence {
    const NAME: &'static str = "persistence";
    const EXTENSION: &'static str = "json";

    fn read(bytes: &[u8], _: &str) -> Result<Self, AnyError> {
        let result: Self = read_result(bytes, "a `persistence`")?;
        check_profiles(&Vec::from_iter(
            result.profiles.iter().map(ProfileResult::profile),
        ))?;
        Ok(result)
    }

    fn write(&self) -> Result<Vec<u8>, AnyError> {
        Ok(json_bytes(self)?)
    }
}
