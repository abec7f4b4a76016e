//! Ratings with up to three quarters missing, against lavaan's full-information maximum likelihood.
//!
//! `fixtures/missing-ratings/make.R` simulates them and stores lavaan's fits.

use super::assert_agrees;
use crate::support::{Project, assert_says, repository};
use ndarray::{Array2, Axis};
use numerics::factor::design::{Constraint, Structure};
use numerics::factor::estimator::{Settings, estimate};
use numerics::factor::standardize::Standardized;
use numerics::factor::statistics::FitStatistics;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};
use std::fs;

const RATINGS: &str =
    "y = { op = 'responses', file = 'y.csv', scale = [1, 9], reverse = false, min_answers = 1 }";

fn stored(file: &str) -> String {
    fs::read_to_string(repository("tests/fixtures/missing-ratings").join(file)).unwrap()
}

/// Of the 12 items, with each cell by its item and factor.
pub fn design(factors: usize, cell: impl Fn(usize, usize) -> i32) -> String {
    let mut text = ["item", "a", "b", "c", "d"][..=factors].join(",");
    for item in 0..12 {
        text += &format!("\ni{:02}", item + 1);
        text.extend((0..factors).map(|factor| format!(",{}", cell(item, factor))));
    }
    text + "\n"
}

pub fn project(case: &str, stages: &str) -> Project {
    let own = |item: usize, factor: usize| item % 3 == factor;
    Project::with(&[
        ("y.csv", &stored(&format!("{case}.csv"))),
        (
            "three.csv",
            &design(3, |item, factor| own(item, factor).into()),
        ),
        (
            "free.csv",
            &design(3, |item, factor| if own(item, factor) { 1 } else { -1 }),
        ),
        ("one.csv", &design(1, |_, _| 1)),
        ("p.toml", &format!("[stage]\n{RATINGS}\n{stages}")),
    ])
}

fn lavaans(case: &str) -> Value {
    serde_json::from_str::<Value>(&stored("expected.json")).unwrap()[case].take()
}

const FITS: &str = "
oblique = { op = 'factor', scores = '@y', design = 'three.csv' }
bifactor = { op = 'factor', scores = '@y', design = 'three.csv', structure = 'bifactor' }
one = { op = 'factor', scores = '@y', design = 'one.csv' }
free = { op = 'factor', scores = '@y', design = 'free.csv', structure = 'bifactor' }";

#[test]
fn fits_and_their_statistics_are_lavaans() {
    // lavaan also counts the pairs that no one rated together.
    for (case, unseen) in [("chance", 0), ("routed", 0), ("blocks", 9)] {
        let (project, expected) = (project(case, FITS), lavaans(case));
        assert_eq!(project.run(&["p.toml"])["unavailable"], 0);
        let fit = |model: &str| project.json(&format!("results/p/{model}/result.json"));
        for (model, wanted) in expected.as_object().unwrap() {
            let (found, place) = (fit(model), format!("{case} {model}"));
            assert_eq!(found["converged"], true, "{place}");
            for matrix in ["loadings", "phi"] {
                assert_agrees(&found[matrix], &wanted[matrix], 0.03, &place);
            }
            let wanted = &wanted["fit"];
            assert_eq!(
                found["df"],
                wanted["df"].as_i64().unwrap() - unseen,
                "{place}"
            );
            // lavaan stops its saturated model after 500 iterations, short of the maximum.
            assert_agrees(&found["chi_square"], &wanted["chisq"], 2.0, &place);
            for index in ["cfi", "tli", "rmsea"].into_iter().filter(|_| unseen == 0) {
                assert_agrees(&found[index], &wanted[index], 0.002, &place);
            }
        }
        // Free cells that are not selected are near 0, where lavaan's are fixed at it.
        let (free, wanted) = (fit("free"), &expected["bifactor"]["loadings"]);
        assert_eq!(free["parameters"], fit("bifactor")["parameters"], "{case}");
        assert_agrees(&free["loadings"], wanted, 0.05, case);
        let [wrong, right] = [fit("one"), fit("bifactor")].map(|fit| {
            ["cfi", "rmsea_per_pair", "srmr", "bic", "elbo"].map(|name| fit[name].as_f64().unwrap())
        });
        assert!(
            wrong[0] < 0.85 && wrong[1] > 0.08 && wrong[2] > 0.08,
            "{case}: {wrong:?}"
        );
        assert!(
            right[0] > 0.95 && right[1] < 0.06 && right[2] < 0.06,
            "{case}: {right:?}"
        );
        assert!(right[3] < wrong[3] && right[4] > wrong[4], "{case}");
    }
}

#[test]
fn routing_does_not_shrink_the_correlations() {
    let stages = "
        efa = { op = 'efa', scores = '@y', k = 3 }
        count = { op = 'parallel_analysis', scores = '@y', replications = 10 }
        fit = { op = 'factor', scores = '@y', design = 'three.csv', structure = 'bifactor' }
        residuals = { op = 'covariance_residuals', scores = '@y', fit = '@fit' }";
    let project = project("routed", stages);
    project.run(&["p.toml"]);
    let communality = |stage: &str| {
        let found = project.json(&format!("results/p/{stage}/result.json"))["uniqueness"].take();
        1.0 - serde_json::from_value::<Vec<f64>>(found)
            .unwrap()
            .iter()
            .sum::<f64>()
            / 12.0
    };
    assert_agrees(
        &json!(communality("efa")),
        &json!(communality("fit")),
        0.02,
        "efa",
    );
    assert_eq!(
        project.rows("results/p/count/summary.csv")[0]["factors"],
        "3"
    );
    let residuals = &project.rows("results/p/residuals/summary.csv")[0];
    assert!(
        residuals["rms"].parse::<f64>().unwrap() < 0.04,
        "{residuals:?}"
    );
}

#[test]
fn too_few_persons_a_pair_leave_the_tests_empty() {
    let project = project(
        "chance",
        "fit = { op = 'factor', scores = '@y', design = 'one.csv' }",
    );
    project.write(
        "y.csv",
        Vec::from_iter(project.read("y.csv").lines().take(120)).join("\n"),
    );
    project.run(&["p.toml"]);
    let summary = &project.rows("results/p/fit/summary.csv")[0];
    assert_eq!((&*summary["chi_square"], &*summary["cfi"]), ("", ""));
    assert_says(&summary["note"], &["saturated model"]);
}

#[test]
fn one_missing_cell_hardly_changes_a_fit() {
    let random = &mut ChaCha8Rng::seed_from_u64(1);
    let mut uniform = |columns| {
        Array2::from_shape_simple_fn((600, columns), || random.random_range(-1.0..1.0_f64))
    };
    let traits = [0, 1, 2].repeat(5);
    let mut scores = uniform(3).select(Axis(1), &traits) + uniform(15) + uniform(1) * 0.8;
    let design = Array2::from_shape_fn((15, 3), |(item, factor)| {
        match traits[item] == factor && item < 9 {
            true => Constraint::Present,
            false => Constraint::Free,
        }
    });
    let complete = Standardized::new(scores.view()).unwrap();
    scores[(0, 0)] = f64::NAN;
    let incomplete = Standardized::new(scores.view()).unwrap();
    for structure in [Structure::Oblique, Structure::Bifactor] {
        let [(one, its), (other, theirs)] = [&complete, &incomplete].map(|scores| {
            let fit = estimate(scores, design.view(), structure, &Settings::default()).unwrap();
            let statistics = FitStatistics::new(scores, &fit, structure, 0.5).unwrap();
            (fit, statistics)
        });
        let gaps = &one.solution.loadings - &other.solution.loadings;
        assert!(gaps.iter().all(|gap| gap.abs() < 0.01), "{gaps}");
        assert!((one.elbo - other.elbo).abs() < 4.0);
        assert_eq!(its.df, theirs.df);
        assert!((its.chi_square.unwrap() - theirs.chi_square.unwrap()).abs() < 2.0);
        assert!((its.srmr.unwrap() - theirs.srmr.unwrap()).abs() < 0.002);
    }
}
