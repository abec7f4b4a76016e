//! The `persistence` op.

use super::gathered_fits::{FitsByCount, usable};
use crate::data::fit::Fit;
use crate::data::persistence::{FitRecord, Persistence};
use crate::data::summarise::UNAVAILABLE;
use flow::engine::{Gathered, Halt, Invalid, Member, Op, Output, Task};
use numerics::factor::counts::GAIN_THRESHOLD;
use numerics::factor::persistence::{PROFILES, Profile, Sweep, check_profiles};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tables::row;
use tables::table::Table;

/// Reads the count evidence of one specification's sweep, and finds the largest K whose factors persist in wider fits.
///
/// A fit that is unavailable or did not converge leaves unresolved whatever needs it.
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct FindPersistence {
    /// One specification's fits over K, such as `"@sweep[k=*]"`.
    fits: Gathered<Fit>,
    /// Under a profile, K persists if each of the next `horizon` fits matches it with no collision
    /// and a congruence of at least `cutoff`.
    #[serde(default = "profiles")]
    profiles: Vec<Profile>,
    /// ELBO and BIC each read the first K, after their largest gain, from which one more factor
    /// gains less than this share of it.
    #[serde(default = "gain_threshold")]
    gain_threshold: f64,
}

fn profiles() -> Vec<Profile> {
    PROFILES.to_vec()
}

fn gain_threshold() -> f64 {
    GAIN_THRESHOLD
}

impl Op for FindPersistence {
    const NAME: &'static str = "persistence";
    const REVISION: u32 = 1;
    const OUTPUTS: &'static [Output] = &[
        Output::of::<Persistence>(
            "result.json",
            "The fits' criteria, the count readings, the profiles and the comparisons.",
        )
        .open(),
        Output::of::<Table>(
            "summary.csv",
            "One row: the count readings, and K_p and its layer under each profile.",
        )
        .open(),
        Output::of::<Table>(
            "profiles.csv",
            "A row per profile: the persistent counts, K_p, its layer and g_CP.",
        )
        .open(),
        Output::of::<Table>(
            "comparisons.csv",
            "Each candidate K against the wider fits: congruence, RMSD and collision.",
        )
        .open(),
        Output::of::<Table>(
            "path.csv",
            "A row per K: ELBO and BIC, and the gains and agreement of the step to K + 1.",
        )
        .open(),
    ];
    const OPEN_PARAMETERS: &'static [&'static str] = &["profiles", "gain_threshold"];

    fn check(&self) -> Result<(), Invalid> {
        check_profiles(&self.profiles).map_err(|error| Invalid::new("profiles", error))?;
        Invalid::unless(
            (0.0..=1.0).contains(&self.gain_threshold),
            "gain_threshold",
            "must be a share from 0 to 1",
        )
    }

    fn run(&self, task: &Task) -> Result<(), Halt> {
        let gathered = task.gather(&self.fits)?;
        let FitsByCount { members, sweep, .. } = FitsByCount::new(&gathered)?;
        let candidates = sweep.candidates(&self.profiles);
        let counts = sweep.count_evidence(self.gain_threshold);
        let comparisons = sweep.comparisons(candidates.clone(), &self.profiles);
        let result = Persistence {
            fits: sweep
                .counts()
                .map(|k| record(k, members.get(&k).copied()))
                .collect(),
            counts,
            profiles: self
                .profiles
                .iter()
                .map(|profile| profile.read(candidates.clone(), &comparisons, counts))
                .collect(),
            comparisons,
        };
        task.save("summary.csv", &result.summary_table())?;
        task.save("profiles.csv", &result.profiles_table())?;
        task.save("comparisons.csv", &result.comparisons_table())?;
        task.save("path.csv", &path_table(&result.fits, &sweep))?;
        task.save("result.json", &result)
    }
}

fn record(k: usize, member: Option<&Member<Fit>>) -> FitRecord {
    let unavailable = member.map_or(Some("the sweep has no such fit".into()), |member| {
        usable(member).err()
    });
    match member.map(|member| &member.value) {
        Some(Ok(Fit { outcome, .. })) => FitRecord {
            k,
            iterations: outcome.iterations.clone(),
            converged: outcome.converged,
            elbo: Some(outcome.elbo),
            bic: Some(outcome.statistics.bic),
            parameters: Some(outcome.statistics.parameters),
            unavailable,
        },
        _ => FitRecord {
            k,
            unavailable,
            ..FitRecord::default()
        },
    }
}

fn path_table(fits: &[FitRecord], sweep: &Sweep) -> Table {
    let mut table = Table::new([
        "k",
        "elbo",
        "bic",
        "parameters",
        "elbo_gain_percent",
        "bic_gain_percent",
        "phi",
        "rmsd",
        "collision",
        UNAVAILABLE,
    ]);
    let gains = sweep.gains();
    for (step, fit) in fits.iter().enumerate() {
        let [elbo_gain, bic_gain] = gains
            .each_ref()
            .map(|gains| Some(100.0 * (*gains.get(step)?)?));
        let next = sweep
            .compare(fit.k, fit.k + 1)
            .map(|comparison| comparison.agreement);
        let (phi, rmsd, collision) = (
            next.map(|next| next.phi),
            next.map(|next| next.rmsd),
            next.map(|next| next.collision),
        );
        table.push(row![
            fit.k,
            fit.elbo,
            fit.bic,
            fit.parameters,
            elbo_gain,
            bic_gain,
            phi,
            rmsd,
            collision,
            fit.unavailable.as_ref()
        ]);
    }
    table
}
