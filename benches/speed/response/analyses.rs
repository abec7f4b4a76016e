//! Ordered categories, absolute fit and DIF beside mirt and TAM, as `peers.rs` times the binary fits.

use super::peers::time_peer;
use super::run_cold;
use crate::measure::{Outcome, quickest, r_package};
use crate::tables::{Goal, Races};
use rand::{Rng, SeedableRng};
use rand_distr::StandardNormal;
use serde_json::Value;
use std::collections::BTreeMap;
use std::fs;

/// How far apart the two log-likelihoods or M2s may be, since both fits stop short of the maximum.
const AGREEMENT: f64 = 0.5;
const RATINGS: &str = "scale = [0, 4]";
const BINARY: &str = "full_credit = [2, 3, 4], no_credit = [0, 1]";

/// A name, how the ratings are read, the `irt` stage's model, any op after it, and the peer's package with its work in `analyses.R`.
const ROWS: [[&str; 6]; 6] = [
    ["graded model", RATINGS, "graded", "", "mirt", "graded"],
    ["GPCM", RATINGS, "gpcm", "", "mirt", "gpcm"],
    ["GPCM", RATINGS, "gpcm", "", "TAM", "TAM"],
    ["3PL", BINARY, "3pl", "", "mirt", "three_pl"],
    [
        "M2, with our fit but not the peer's",
        BINARY,
        "2pl",
        "op = 'model_fit'",
        "mirt",
        "m2",
    ],
    [
        "DIF of every item",
        BINARY,
        "2pl",
        "op = 'invariance', purify = false",
        "mirt",
        "dif",
    ],
];

/// Ratings from 0 to 4 under the graded model, by two groups of persons.
pub fn ratings(persons: usize, items: usize) -> String {
    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
    let mut text = String::from_iter((1..=items).map(|item| format!("I{item},"))) + "group\n";
    for person in 0..persons {
        let ability = random.sample::<f64, _>(StandardNormal) + 0.3 * (person % 2) as f64;
        for item in 0..items {
            let share: f64 = random.random();
            let latent = (0.8 + 0.1 * (item % 7) as f64) * ability + (share / (1.0 - share)).ln();
            text += &format!(
                "{},",
                (latent + 1.5 + 0.25 * (item % 5) as f64).clamp(0.0, 4.0) as u8
            );
        }
        text += ["a\n", "b\n"][person % 2];
    }
    text
}

pub fn race(races: &mut Races) -> Outcome<()> {
    let folder = tempfile::tempdir()?;
    let folder = folder.path();
    fs::write(folder.join("ratings.csv"), ratings(5_000, 40))?;
    for [name, scoring, model, after, package, work] in ROWS {
        let mut stages = format!(
            "stage.r = {{ op = 'responses', file = 'ratings.csv', group_column = 'group', {scoring} }}\n\
             stage.fit = {{ op = 'irt', responses = '@r', model = '{model}', tolerance = 1e-4 }}\n"
        );
        if !after.is_empty() {
            stages += &format!("stage.after = {{ {after}, fit = '@fit', responses = '@r' }}");
        }
        let usage = quickest(3, || {
            fs::create_dir_all(folder.join("out"))?;
            fs::remove_dir_all(folder.join("out"))?;
            run_cold(folder, &stages, "out")
        })?;
        let last = if after.is_empty() { "fit" } else { "after" };
        let mut reader = csv::Reader::from_path(folder.join("out").join(last).join("summary.csv"))?;
        let summary: BTreeMap<String, Value> = reader.deserialize().next().ok_or("no result")??;
        let ours = summary
            .get("m2")
            .or(summary.get("logL"))
            .and_then(Value::as_f64)
            .ok_or("no result")?;
        let mut peer = None;
        if let Some(version) = r_package(package) {
            let (seconds, theirs) = time_peer(folder, "analyses.R", work, package)?;
            // TAM's 21 nodes are too few for a test this long.
            if package != "TAM" && (ours - theirs).abs() > AGREEMENT {
                return Err(format!("{name}: we have {ours}, and {package} {theirs}").into());
            }
            peer = Some((format!("{package} {version}"), seconds));
        }
        let is_slow = peer.as_ref().is_some_and(|(_, seconds)| *seconds > 1.0);
        let goal = if is_slow {
            Goal::TimesPeer(20.0)
        } else {
            Goal::None
        };
        races.add(&format!("{name}, 5,000 × 40, CPU"), usage.cpu, peer, goal);
    }
    Ok(())
}
