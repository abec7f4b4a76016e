//! A whole `itemflow run` on an empty cache against the peer's fitting call alone, in CPU time.
//!
//! Both take one start to R's tolerance. Ours also reads the files, and writes standard errors,
//! diagnostics and the persons' scores.

use super::run_cold;
use crate::measure::{Outcome, measure, quickest, r_package, repository, rscript};
use crate::tables::{Goal, Races};
use serde_json::Value;
use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

const TRIES: usize = 7;
/// Our log-likelihood may be this far below the peer's: both stop short of the maximum.
const SHORTFALL: f64 = 0.05;
/// With one maximum, it may be this far above, since plain EM stops sooner.
const SURPLUS: f64 = 2.0;

const CDM: &str = "op = 'gdina', q = 'q.csv', starts = 1, tolerance = 1e-4, monotone = false";
const MONOTONE: &str = "op = 'gdina', q = 'q.csv', starts = 1, tolerance = 1e-4";
const HULL: &str =
    "op = 'hull', q = 'q.csv', starts = 1, tolerance = 1e-4, monotone = false, searches = 1";
const IRT: &str = "op = 'irt', tolerance = 1e-4";
const SCORE: &str = "op = 'score_persons'";

/// A name, our stage in two parts, and the peer's package with its work in `peers.R`.
type Row = (
    &'static str,
    &'static str,
    &'static str,
    &'static str,
    &'static str,
);

const HIGHER_ORDER: &str = ", distribution = 'higher_order'";

const SEVEN_ATTRIBUTES: &[Row] = &[
    ("G-DINA, saturated", CDM, "", "GDINA", "saturated"),
    (
        "G-DINA, higher-order",
        CDM,
        HIGHER_ORDER,
        "GDINA",
        "higher_order",
    ),
];

const FOUR_ATTRIBUTES: &[Row] = &[
    ("G-DINA, saturated", CDM, "", "GDINA", "saturated"),
    (
        "G-DINA, higher-order",
        CDM,
        HIGHER_ORDER,
        "GDINA",
        "higher_order",
    ),
    ("Hull", HULL, "", "cdmTools", "hull"),
    ("2PL", IRT, "", "mirt", "mirt"),
];

/// Every item of `booklet-k4` has one attribute, and then these models are all the same.
const REDUCED: &[Row] = &[
    ("DINA", CDM, ", model = 'dina'", "GDINA", "DINA"),
    ("DINO", CDM, ", model = 'dino'", "GDINA", "DINO"),
    ("additive model", CDM, ", model = 'acdm'", "GDINA", "ACDM"),
    ("monotone G-DINA", MONOTONE, "", "GDINA", "monotone"),
];

const OTHERS: &[Row] = &[
    ("2PL", IRT, "", "TAM", "TAM"),
    (
        "weighted G-DINA (the peer repeats rows)",
        CDM,
        "",
        "GDINA",
        "weighted",
    ),
    (
        "weighted Hull (the peer repeats rows)",
        HULL,
        "",
        "cdmTools",
        "weighted_hull",
    ),
    ("weighted 2PL", IRT, "", "mirt", "weighted_mirt"),
    (
        "mastery from a stored fit",
        SCORE,
        ", fit = 'stored/cdm/estimates.json'",
        "GDINA",
        "mastery",
    ),
    (
        "θ from a stored fit",
        SCORE,
        ", fit = 'stored/irt/estimates.json'",
        "mirt",
        "theta",
    ),
];

pub fn race(races: &mut Races) -> Outcome<()> {
    let versions = ["GDINA", "cdmTools", "mirt", "TAM"].map(|name| (name, r_package(name)));
    for (name, _) in versions.iter().filter(|(_, version)| version.is_none()) {
        races.absent(name);
    }
    let versions = BTreeMap::from(versions);
    for (case, rows, goal, surplus) in [
        ("booklet-k7", SEVEN_ATTRIBUTES, Some(50.0), f64::INFINITY),
        ("booklet-k4", FOUR_ATTRIBUTES, Some(20.0), SURPLUS),
        ("booklet-k4", OTHERS, None, SURPLUS),
        ("small-k3", REDUCED, None, SURPLUS),
    ] {
        let folder = tempfile::tempdir()?;
        prepare(folder.path(), case)?;
        for row @ &(name, _, _, package, work) in rows {
            let (ours, reached) = time_ours(folder.path(), row)?;
            let mut peer = None;
            if let Some(version) = &versions[package] {
                let (seconds, theirs) = time_peer(folder.path(), "peers.R", work, package)?;
                if !(-SHORTFALL..surplus).contains(&(reached - theirs)) {
                    return Err(format!(
                        "{name} on {case}: logL is {reached}, and {package}'s {theirs}"
                    )
                    .into());
                }
                peer = Some((format!("{package} {version}"), seconds));
            }
            // The other rows have a goal only where the peer takes over a second.
            let is_slow = peer.as_ref().is_some_and(|(_, seconds)| *seconds > 1.0);
            let goal = goal
                .or(is_slow.then_some(20.0))
                .map_or(Goal::None, Goal::TimesPeer);
            races.add(&format!("{name}, `{case}`, CPU"), ours, peer, goal);
        }
    }
    Ok(())
}

/// Writes the case's files, its responses with weights of 1, 1 and 2 in turn, and two fits to score from.
fn prepare(folder: &Path, case: &str) -> Outcome<()> {
    for file in ["q.csv", "responses.csv"] {
        fs::copy(
            repository(&format!("tests/fixtures/response/{case}/{file}")),
            folder.join(file),
        )?;
    }
    let responses = fs::read_to_string(folder.join("responses.csv"))?;
    let weights = ["weight"]
        .into_iter()
        .chain(["1", "1", "2"].into_iter().cycle());
    let rows = responses
        .lines()
        .zip(weights)
        .map(|(row, weight)| format!("{row},{weight}\n"));
    fs::write(folder.join("weighted.csv"), rows.collect::<String>())?;
    let stored = format!(
        "stage.cdm = {{ {CDM}, responses = 'responses.csv' }}\nstage.irt = {{ {IRT}, responses = 'responses.csv' }}"
    );
    run_cold(folder, &stored, "stored").map(drop)
}

/// The CPU seconds, and the log-likelihood of the last fit.
fn time_ours(folder: &Path, &(_, op, more, _, work): &Row) -> Outcome<(f64, f64)> {
    let stages = if work.starts_with("weighted") {
        format!(
            "stage.r = {{ op = 'responses', file = 'weighted.csv', weight_column = 'weight' }}\n\
             stage.fit = {{ {op}{more}, responses = '@r' }}"
        )
    } else {
        format!("stage.fit = {{ {op}{more}, responses = 'responses.csv' }}")
    };
    let usage = quickest(TRIES, || {
        fs::create_dir_all(folder.join("out"))?;
        fs::remove_dir_all(folder.join("out"))?;
        run_cold(folder, &stages, "out")
    })?;
    let table = if op == HULL {
        "path.csv"
    } else {
        "summary.csv"
    };
    let mut reader = csv::Reader::from_path(folder.join("out/fit").join(table))?;
    let last: BTreeMap<String, Value> = reader.deserialize().last().ok_or("no fit")??;
    Ok((usage.cpu, last["logL"].as_f64().ok_or("no logL")?))
}

pub fn time_peer(folder: &Path, script: &str, work: &str, package: &str) -> Outcome<(f64, f64)> {
    let script = repository("benches/speed/response").join(script);
    let printed = measure(
        rscript()
            .arg(script)
            .args([work, package])
            .current_dir(folder),
    )?
    .stdout;
    match printed.split_whitespace().collect::<Vec<_>>()[..] {
        [.., seconds, log_likelihood] => Ok((seconds.parse()?, log_likelihood.parse()?)),
        _ => Err(format!("{package} printed: {printed}").into()),
    }
}
