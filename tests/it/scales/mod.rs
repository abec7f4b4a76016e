//! Placing, screening and choosing items.

mod analysis;
mod correlations;
mod parameters;
mod placing;
mod real_banks;
mod short_forms;

use crate::support::{Project, repository};
use ndarray::{Array1, Array2, ArrayView2};
use numerics::statistics::random::stream;
use rand::Rng;
use rand_distr::StandardNormal;
use std::collections::BTreeMap;

type Row = BTreeMap<String, String>;

const DIMENSIONS: usize = 40;
const TRAITS: usize = 3;

fn number(row: &Row, column: &str) -> f64 {
    row[column]
        .parse()
        .unwrap_or_else(|_| panic!("{column} in {row:?}"))
}

fn column(rows: &[Row], name: &str) -> Array1<f64> {
    rows.iter().map(|row| number(row, name)).collect()
}

fn noise(rows: usize, columns: usize, seed: u64) -> Array2<f64> {
    let mut generator = stream("scales tests", seed, 0);
    Array2::from_shape_simple_fn((rows, columns), || generator.sample(StandardNormal))
}

/// A table whose rows are labelled `{prefix}1`, `{prefix}2` and so on, and whose columns `i1`, `i2`.
fn matrix_csv(label: &str, prefix: &str, values: ArrayView2<f64>) -> String {
    let mut text = format!(
        "{label}{}\n",
        String::from_iter((1..=values.ncols()).map(|at| format!(",i{at}")))
    );
    for (at, row) in values.rows().into_iter().enumerate() {
        text += &format!(
            "{prefix}{}{}\n",
            at + 1,
            String::from_iter(row.iter().map(|it| format!(",{it:.4}")))
        );
    }
    text
}

/// A simulated item's trait and keying.
fn planted(item: usize) -> (usize, f64) {
    (
        item % TRAITS,
        if (item / TRAITS).is_multiple_of(2) {
            1.0
        } else {
            -1.0
        },
    )
}

/// As with real text, a reversed item shares its trait's topic, and differs in one dimension for all traits.
fn simulated_vectors(items: usize, seed: u64) -> Array2<f64> {
    let mut vectors = noise(items, DIMENSIONS, seed) * 0.13;
    for (item, mut vector) in vectors.rows_mut().into_iter().enumerate() {
        let (topic, sign) = planted(item);
        vector[topic] += 0.9;
        vector[TRAITS] += 0.4 * sign;
        vector[TRAITS + 1] += 0.6;
    }
    vectors
}

/// Writes `{name}.csv`, `{name}-vectors.csv` and `{name}-ratings.csv`, which are raw. `loading` is each item's.
fn simulate(
    project: &Project,
    name: &str,
    items: usize,
    seed: u64,
    loading: impl Fn(usize) -> f64,
) {
    let line = |item| {
        format!(
            "i{},Statement {item} of {name},t{},{}\n",
            item + 1,
            planted(item).0,
            planted(item).1
        )
    };
    project.write(
        &format!("{name}.csv"),
        format!(
            "id,text,trait,keying\n{}",
            String::from_iter((0..items).map(line))
        ),
    );
    project.write(
        &format!("{name}-vectors.csv"),
        matrix_csv("id", "i", simulated_vectors(items, seed).view()),
    );
    let (traits, errors) = (
        noise(400, TRAITS, seed + 100),
        noise(400, items, seed + 200),
    );
    let ratings = Array2::from_shape_fn(errors.dim(), |(person, item)| {
        let ((topic, sign), loading) = (planted(item), loading(item));
        (3.0 + sign * loading * traits[(person, topic)]
            + (1.0 - loading * loading).sqrt() * errors[(person, item)])
            .round()
            .clamp(1.0, 5.0)
    });
    project.write(
        &format!("{name}-ratings.csv"),
        matrix_csv("person", "p", ratings.view()),
    );
}

/// Runs these stages as `p.toml`, into `out`. Gives what the run said.
#[track_caller]
fn run(project: &Project, status: i32, stages: &str) -> String {
    project.write("p.toml", format!("[stage]\n{stages}"));
    let ended = project
        .itemflow(&["run", "p.toml", "--out", "out"])
        .expect(status);
    ended.stdout + &ended.stderr
}

/// A project with the demo's questionnaire as `bank.csv` and `ratings.csv`.
fn demo_questionnaire() -> Project {
    let project = Project::new();
    for (ours, theirs) in [
        ("bank.csv", "rating-items.csv"),
        ("ratings.csv", "ratings.csv"),
    ] {
        project.write(
            ours,
            std::fs::read(repository("pipelines/demo/data").join(theirs)).unwrap(),
        );
    }
    project
}
