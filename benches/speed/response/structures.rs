//! Links, item models, hierarchies and designs beside GDINA and mirt, and the 2PL beside the Python packages.

use super::analyses::ratings;
use super::peers::time_peer;
use super::run_cold;
use crate::measure::{Outcome, measure, quickest, r_package, repository};
use crate::tables::{Goal, Races};
use serde_json::Value;
use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;

/// How far below a peer's log-likelihood ours may be, since both stop short of the maximum and some integrals are approximate.
const SHORTFALL: f64 = 1.0;
const CDM: &str = "op = 'gdina', q = 'q.csv', monotone = false, starts = 1, tolerance = 1e-4";
const DESIGN: &str = "op = 'irt', design = 'q.csv'";
const ECPE: [&str; 2] = [
    "../shared/reference/response/ecpe/responses.csv",
    "../shared/reference/response/ecpe/q.csv",
];
const BIFACTOR: [&str; 2] = [
    "tests/fixtures/response/factors/bifactor.csv",
    "tests/fixtures/response/factors/bifactor-design.csv",
];

type Pair = [&'static str; 2];

/// A name, the responses and the Q, our op with more parameters, and the peer's package with its work in `structures.R`.
const ROWS: [(&str, Pair, Pair, Pair); 6] = [
    (
        "logit link, ECPE",
        ECPE,
        [CDM, ", model = 'llm'"],
        ["GDINA", "LLM"],
    ),
    (
        "log link, ECPE",
        ECPE,
        [CDM, ", model = 'rrum'"],
        ["GDINA", "RRUM"],
    ),
    (
        "Wald tests and the refit, ECPE",
        ECPE,
        [CDM, ", select_models = true"],
        ["GDINA", "select"],
    ),
    (
        "a hierarchy, ECPE",
        ECPE,
        [
            CDM,
            ", hierarchy = [['lexical', 'cohesive', 'morphosyntactic']]",
        ],
        ["GDINA", "chain"],
    ),
    (
        "IRT of 3 correlated factors, ECPE",
        ECPE,
        [DESIGN, ""],
        ["mirt", "correlated"],
    ),
    (
        "bifactor IRT of 1 + 5 factors, 1,000 × 25",
        BIFACTOR,
        [DESIGN, ""],
        ["mirt", "bifactor"],
    ),
];

/// Our CPU seconds.
fn time_ours(folder: &Path, stage: &str) -> Outcome<f64> {
    let usage = quickest(3, || {
        fs::create_dir_all(folder.join("out"))?;
        fs::remove_dir_all(folder.join("out"))?;
        run_cold(folder, &format!("stage.fit = {{ {stage} }}"), "out")
    })?;
    Ok(usage.cpu)
}

pub fn race(races: &mut Races) -> Outcome<()> {
    let folder = tempfile::tempdir()?;
    let folder = folder.path();
    for (name, [responses, q], [op, more], [package, work]) in ROWS {
        fs::write(
            folder.join("responses.csv"),
            fs::read(repository(responses))?,
        )?;
        fs::write(folder.join("q.csv"), fs::read(repository(q))?)?;
        let ours = time_ours(folder, &format!("{op}{more}, responses = 'responses.csv'"))?;
        let mut reader = csv::Reader::from_path(folder.join("out/fit/summary.csv"))?;
        let summary: BTreeMap<String, Value> = reader.deserialize().next().ok_or("no result")??;
        let mut peer = None;
        if let Some(version) = r_package(package) {
            let (seconds, theirs) = time_peer(folder, "structures.R", work, package)?;
            if summary["logL"]
                .as_f64()
                .is_none_or(|it| it < theirs - SHORTFALL)
            {
                return Err(format!(
                    "{name}: we have {}, and {package} {theirs}",
                    summary["logL"]
                )
                .into());
            }
            peer = Some((format!("{package} {version}"), seconds));
        }
        let is_slow = peer.as_ref().is_some_and(|(_, seconds)| *seconds > 1.0);
        races.add(
            &format!("{name}, CPU"),
            ours,
            peer,
            if is_slow {
                Goal::TimesPeer(20.0)
            } else {
                Goal::None
            },
        );
    }
    race_python(races, folder)
}

/// The two Python packages, on one thread.
fn race_python(races: &mut Races, folder: &Path) -> Outcome<()> {
    for (persons, items, size) in [(5_000, 40, "5,000 × 40"), (50_000, 100, "50,000 × 100")] {
        let text = ratings(persons, items);
        let (header, rows) = text.split_once(",group\n").ok_or("no header")?;
        let rows = rows
            .replace(",a\n", "\n")
            .replace(",b\n", "\n")
            .replace('1', "0")
            .replace(['2', '3', '4'], "1");
        fs::write(folder.join("binary.csv"), format!("{header}\n{rows}"))?;
        let ours = time_ours(
            folder,
            "op = 'irt', responses = 'binary.csv', tolerance = 1e-4",
        )?;
        for package in ["theta-irt", "mirt"] {
            let mut python = Command::new("python3");
            python
                .arg(repository("benches/speed/response/peers.py"))
                .arg(package)
                .current_dir(folder);
            let threads = [
                "OMP_NUM_THREADS",
                "OPENBLAS_NUM_THREADS",
                "RAYON_NUM_THREADS",
            ];
            let Ok(usage) = measure(python.envs(threads.map(|it| (it, "1")))) else {
                races.absent(&format!("Python's {package}"));
                continue;
            };
            for (work, seconds) in ["the peer's fit alone", "with errors and θ"]
                .iter()
                .zip(usage.stdout.split_whitespace())
            {
                let peer = Some((format!("Python's {package}"), seconds.parse()?));
                races.add(
                    &format!("2PL, {size}, {work}, CPU"),
                    ours,
                    peer,
                    Goal::TimesPeer(10.0),
                );
            }
        }
    }
    Ok(())
}
