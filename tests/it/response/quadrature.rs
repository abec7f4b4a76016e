//! The integrals over θ, against sums on a far finer and wider grid.

use super::case::{Case, number};
use super::sample::{logistic, responses_csv, two_pl};
use crate::support::Project;
use ndarray::{Array1, Array2, Axis};
use numerics::linalg::product;
use serde_json::json;

fn grid(step: f64, reach: f64) -> (Array1<f64>, Array1<f64>) {
    let nodes =
        Array1::from_iter((0..=(2.0 * reach / step) as usize).map(|at| at as f64 * step - reach));
    let weights =
        nodes.mapv(|node| step * (-node * node / 2.0).exp() / std::f64::consts::TAU.sqrt());
    (nodes, weights)
}

/// Each person's log-likelihood, and the mean and deviation of θ, under each item's a and d.
fn exact(items: &[[f64; 2]], answers: &[Vec<Option<bool>>], reach: f64) -> Vec<[f64; 3]> {
    let (nodes, weights) = grid(0.02, reach);
    let log_chances = Array2::from_shape_fn((2 * items.len(), nodes.len()), |(row, node)| {
        let [a, d] = items[row / 2];
        logistic([-1.0, 1.0][row % 2] * (a * nodes[node] + d)).ln()
    });
    let given = Array2::from_shape_fn((answers.len(), 2 * items.len()), |(person, row)| {
        f64::from(answers[person][row / 2] == Some(row % 2 == 1))
    });
    let joint = product(given.view(), log_chances.view()) + weights.ln();
    let of_person = |joint: ndarray::ArrayView1<f64>| {
        let peak = joint.fold(f64::MIN, |peak, &it| peak.max(it));
        let shares = (&joint - peak).exp();
        let total = shares.sum();
        let mean = shares.dot(&nodes) / total;
        [
            peak + total.ln(),
            mean,
            (shares.dot(&(&nodes - mean).pow2()) / total).sqrt(),
        ]
    };
    joint.axis_iter(Axis(0)).map(of_person).collect()
}

#[track_caller]
fn assert_abilities(project: &Project, exact: &[[f64; 3]]) {
    for (row, [_, mean, deviation]) in project.rows("out/s/theta.csv").iter().zip(exact) {
        assert!(
            (number(&row["theta"]) - mean).abs() < 1e-3 * deviation,
            "{row:?} {mean}"
        );
        assert!(
            (number(&row["sd"]) / deviation - 1.0).abs() < 1e-3,
            "{row:?} {deviation}"
        );
    }
}

#[test]
fn a_fit_of_a_long_or_steep_test_is_the_maximum_of_the_exact_likelihood() {
    for (persons, items, slope) in [(100, 200, 2.0), (200, 30, 7.0)] {
        let answers = two_pl(persons, items, slope);
        let project = Project::with(&[("r.csv", &responses_csv(&answers))]);
        project.write("p.toml", "stage.s = { op = 'irt', responses = 'r.csv' }");
        project.run(&["p.toml", "--out", "out"]);
        let rows = project.rows("out/s/items.csv");
        let curves = Vec::from_iter(rows.iter().map(|row| ["a", "d"].map(|it| number(&row[it]))));
        let total = |persons: &[[f64; 3]]| persons.iter().map(|it| it[0]).sum::<f64>();
        let at_estimates = exact(&curves, &answers, 6.0);
        assert_abilities(&project, &at_estimates);
        let reported = number(&project.rows("out/s/summary.csv")[0]["logL"]);
        assert!((reported - total(&at_estimates)).abs() < 2e-3);
        // A coarse grid errs most in the origin and unit of θ. At the maximum, θ's moments are the prior's.
        let moment =
            |of: fn(&[f64; 3]) -> f64| at_estimates.iter().map(of).sum::<f64>() / persons as f64;
        assert!(moment(|it| it[1]).abs() < 1e-3);
        assert!((moment(|it| it[1].powi(2) + it[2].powi(2)) - 1.0).abs() < 1e-3);
    }
}

#[test]
fn scores_are_right_with_steep_items_and_beyond_six() {
    for (items, slope) in [(600, 0.4), (4, 30.0)] {
        let curves =
            Vec::from_iter((0..items).map(|item| [slope, slope * f64::from(item % 4) / 7.0]));
        let item = |(item, [a, d]): (usize, &[f64; 2])| {
            (
                format!("I{item}"),
                json!({ "curve": { "slope": a, "intercept": d, "on_boundary": false } }),
            )
        };
        let estimates = serde_json::Map::from_iter((1..).zip(&curves).map(item));
        let answers =
            [0, 2, 4].map(|least| Vec::from_iter((0..items).map(|item| Some(item % 4 >= least))));
        let project = Project::with(&[
            ("r.csv", &responses_csv(&answers)),
            (
                "fit.json",
                &json!({ "converged": true, "estimates": { "two_pl": estimates } }).to_string(),
            ),
            (
                "p.toml",
                "stage.s = { op = 'score_persons', fit = 'fit.json', responses = 'r.csv' }",
            ),
        ]);
        project.run(&["p.toml", "--out", "out"]);
        assert_abilities(&project, &exact(&curves, &answers, 14.0));
    }
}

#[test]
fn higher_order_proportions_are_those_of_a_normal_trait_under_steep_slopes() {
    let project = Case::simulated("small-k3").project;
    project.write(
        "p.toml",
        "stage.r = { op = 'simulate', q = 'q.csv', persons = 1000, slope = [8, 8] }
         stage.s = { op = 'gdina', q = 'q.csv', responses = '@r', distribution = 'higher_order', monotone = true, starts = 1 }",
    );
    project.run(&["p.toml", "--out", "out"]);
    let (attributes, (nodes, weights)) = (project.rows("out/s/attributes.csv"), grid(0.02, 7.0));
    assert!(attributes.iter().any(|row| number(&row["slope"]) > 4.9));
    for class in project.rows("out/s/classes.csv") {
        let mut joint = weights.clone();
        for (digit, row) in class["class"].chars().zip(&attributes) {
            let logits = &nodes * number(&row["slope"]) + number(&row["intercept"]);
            joint *= &logits.mapv(|it| logistic(if digit == '1' { it } else { -it }));
        }
        assert!((joint.sum() - number(&class["proportion"])).abs() < 1e-6);
    }
}
