//! The other checks and held-out prediction, against R and scikit-learn and through the binary.
//!
//! `fixtures/checks` holds simulated items, vectors and responses in three booklets, for the items of
//! `fixtures/factor-simulated`. Its expected values come from R 4.2.2 (`psych::skew` and `kurtosi` of
//! type 1, on each column's answers; `eigen(cor(t(Y)))`; `psych::fa` with minres and GPArotation's oblimin; `kmeans` from 5,000
//! starts, and `chisq.test`; the 2PL by `nlminb`; `cor` of its residuals with the cosines of vbpm's
//! loadings, and 100,000 permutations) and scikit-learn 1.9.1 (`adjusted_rand_score`, and `Ridge` refitted
//! in every inner and outer fold).

mod bad_input;
mod held_out;
mod own_files;
mod references;
mod statistics;
mod studies;

use crate::support::{Project, repository};
use std::collections::BTreeMap;
use std::fs;

const STAGES: &str = r#"
[stage.irt]
op = "irt"
responses = "responses.csv"

[stage.map]
op = "factor"
scores = "scores.csv"
design = "design.csv"
structure = "bifactor"

[stage.item_table]
op = "item_statistics"
items = "items.csv"
responses = "responses.csv"
irt = "@irt"

[stage.shape]
op = "marginal_shape"
each.of = { scores = { scores = "scores.csv" }, responses = { responses = "responses.csv" } }

[stage.profiles]
op = "profile_concentration"
scores = "scores.csv"
responses = "responses.csv"

[stage.efa]
op = "efa"
scores = "scores.csv"
k = 4

[stage.clusters]
op = "clusters"
vectors = "vectors.csv"
items = "items.csv"
framework = "domain"

[stage.geometry]
op = "residual_geometry"
fit = "@map"
irt = "@irt"
responses = "responses.csv"
items = "items.csv"
stem_column = "testlet"

[stage.ridge]
op = "predict_parameters"
irt = "@irt"
items = "items.csv"
stem_column = "testlet"
penalties = [0.01, 0.3, 1, 3, 100]
each.features = { scores = { scores = "scores.csv" }, vectors = { vectors = "vectors.csv" } }
each.target = ["b", "log_a"]

[stage.ridges]
op = "table"
from = "@ridge[*]/summary.csv"
"#;

fn fixture(path: &str) -> String {
    fs::read_to_string(repository("tests/fixtures").join(path)).unwrap()
}

/// The fixtures, with every check in `p.toml`.
fn project() -> Project {
    Project::with(&[
        ("items.csv", &fixture("checks/items.csv")),
        ("vectors.csv", &fixture("checks/vectors.csv")),
        ("responses.csv", &fixture("checks/responses.csv")),
        ("scores.csv", &fixture("factor-simulated/scores.csv")),
        (
            "design.csv",
            &fixture("factor-simulated/bifactor-k4/design.csv"),
        ),
        ("p.toml", STAGES),
    ])
}

/// Runs one stage of `p.toml` into `out/`, with these `--set`s.
#[track_caller]
fn run(project: &Project, stage: &str, settings: &[&str]) -> serde_json::Value {
    project.run(&arguments(stage, settings))
}

fn arguments<'a>(stage: &'a str, settings: &[&'a str]) -> Vec<&'a str> {
    let sets = settings.iter().flat_map(|setting| ["--set", setting]);
    let start = ["p.toml", "--out", "out", "--only", stage];
    start.into_iter().chain(sets).collect()
}

/// Rewrites a CSV file that has no quotes, its header being row 0.
fn edit(project: &Project, file: &str, change: impl FnOnce(&mut Vec<Vec<String>>)) {
    let text = project.read(file);
    let cells = |line: &str| line.split(',').map(String::from).collect();
    let mut rows = text.lines().map(cells).collect();
    change(&mut rows);
    let lines = rows.iter().map(|row| row.join(",") + "\n");
    project.write(file, lines.collect::<String>());
}

fn expected(name: &str) -> Vec<f64> {
    let all: BTreeMap<String, Vec<f64>> =
        serde_json::from_str(&fixture("checks/expected.json")).unwrap();
    all[name].clone()
}

/// Some columns of a file under `out/`, row by row.
fn numbers(project: &Project, file: &str, columns: &[&str]) -> Vec<f64> {
    let rows = project.rows(&format!("out/{file}"));
    let cells = (rows.iter()).flat_map(|row| columns.iter().map(|&column| &row[column]));
    cells.map(|cell| cell.parse().unwrap()).collect()
}

#[track_caller]
fn assert_close(found: &[f64], wanted: &[f64], tolerance: f64) {
    let is_close = |(found, wanted): (&f64, &f64)| (found - wanted).abs() <= tolerance;
    assert!(
        found.len() == wanted.len() && found.iter().zip(wanted).all(is_close),
        "{found:?} is not {wanted:?}"
    );
}
