//! Data and searches that do not end well, each of which must be reported as what it is.

use super::case::{Case, number};
use crate::support::assert_says;

fn small() -> Case {
    Case::simulated("small-k3")
}

#[test]
fn an_item_with_no_attribute_has_its_mean_and_is_revised() {
    let case = small();
    case.edit("q.csv", |rows| rows[2][2] = "0".into());
    let fit = case.fit("gdina", "");
    assert_eq!(fit["n_parameters"], 56);
    assert_eq!(
        case.project.rows("out/fit/summary.csv")[0]["items_without_attribute"],
        "I02"
    );
    let mean = case
        .project
        .rows("responses.csv")
        .iter()
        .map(|row| number(&row["I02"]))
        .sum::<f64>()
        / 500.0;
    assert!((fit["items"]["I02"]["probability"][""].as_f64().unwrap() - mean).abs() < 1e-9);
    assert_eq!(case.fit("hull", "")["revised_q"]["I02"], "010");
}

#[test]
fn an_attribute_with_no_item_is_unavailable() {
    let case = small();
    case.edit("q.csv", |rows| {
        rows[1..].iter_mut().for_each(|row| row[3] = "0".into())
    });
    for op in ["gdina", "hull"] {
        assert_says(&case.reason(op, ""), &["no item", "`A3`"]);
    }
}

#[test]
fn constant_items_are_named_and_on_the_boundary() {
    let case = small();
    case.edit("responses.csv", |rows| {
        rows[1..]
            .iter_mut()
            .for_each(|row| row[13..].clone_from_slice(&["1", "0"].map(String::from)))
    });
    for (op, table) in [("gdina", "probabilities"), ("irt", "items")] {
        case.fit(op, "");
        let summary = &case.project.rows("out/fit/summary.csv")[0];
        assert_eq!(
            [&summary["constant_items"], &summary["eligible"]],
            ["I14; I15", "TRUE"]
        );
        let rows = case.project.rows(&format!("out/fit/{table}.csv"));
        let constant: Vec<_> = rows
            .iter()
            .filter(|row| row["item"].as_str() >= "I14")
            .collect();
        assert!(constant.len() >= 2 && constant.iter().all(|row| row["boundary"] == "TRUE"));
    }
    let hull = case.fit("hull", "");
    assert!(hull["first_pass"]["I14"].is_null());
    assert!(
        case.project
            .rows("out/fit/edits.csv")
            .iter()
            .all(|edit| edit["item"].as_str() < "I14")
    );
}

#[test]
fn a_slope_that_runs_away_is_on_the_boundary() {
    let case = small();
    case.edit("responses.csv", |rows| {
        for row in &mut rows[1..] {
            let answer = row[1].clone();
            row[2..5].fill(answer);
        }
    });
    let fit = case.fit("irt", "");
    assert_eq!(fit["converged"], true);
    assert!(fit["items"]["I02"]["se_a"].is_null() && fit["items"]["I08"]["se_a"].is_number());
    assert_eq!(
        case.project.rows("out/fit/summary.csv")[0]["boundary_items"],
        "4"
    );
}

#[test]
fn the_longer_run_is_five_times_as_long_and_then_the_fit_has_not_converged() {
    let case = small();
    for op in ["gdina", "irt"] {
        for accelerate in [true, false] {
            for (longer_run, steps) in [(true, 15), (false, 3)] {
                let fit = case.fit(
                    op,
                    &format!(
                        "max_iterations = 3\naccelerate = {accelerate}\nlonger_run = {longer_run}"
                    ),
                );
                assert_eq!(
                    (&fit["iterations"], &fit["converged"]),
                    (&steps.into(), &false.into())
                );
            }
        }
    }
    assert_eq!(case.fit("gdina", "max_iterations = 30")["converged"], true);
}

#[test]
fn hull_is_unavailable_at_its_limits() {
    let case = small();
    assert_says(
        &case.reason("hull", "max_iterations = 1"),
        &["the initial Q did not converge in 5"],
    );
    assert_says(
        &case.reason("hull", "max_steps = 1\nmonotone = false"),
        &["step limit"],
    );
    assert_eq!(
        case.fit("hull", "max_steps = 2\nmonotone = false")["refits"],
        2
    );
}

#[test]
fn hull_reports_loops_and_emptied_attributes_on_poor_samples() {
    let case = small();
    let study = "stage.s = { op = 'simulate', q = 'q.csv', persons = 30, each.seed = '1:40', publish = false, each.kind = { \
                   noisy = { guess = [0.3, 0.45], slip = [0.3, 0.45] }, \
                   one_trait = { guess = [0, 0.01], slip = [0, 0.01], slope = [30, 30], intercept = [0, 0] } } }\n\
                 stage.hull = { op = 'hull', q = 'q.csv', responses = '@s', searches = 1, monotone = false, publish = false }\n\
                 stage.all = { op = 'table', from = '@hull[*]/summary.csv' }";
    case.project.write("p.toml", study);
    case.project.run(&["p.toml", "--out", "out"]);
    let endings = case.project.read("out/all/table.csv");
    assert_says(
        &endings,
        &[
            "Hull loop: step",
            "returns to the",
            "Hull empty attribute: step",
            "with no item",
        ],
    );
    assert!(!endings.contains("step limit") && !endings.contains("did not converge"));
}

#[test]
fn pairs_never_given_together_are_left_out_and_counted() {
    let case = Case::simulated("booklet-k4");
    case.fit("gdina", "starts = 1");
    let summary = &case.project.rows("out/fit/summary.csv")[0];
    assert_eq!(
        [&summary["pairs"], &summary["pairs_left_out"]],
        ["314", "466"]
    );
}
