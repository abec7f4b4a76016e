//! Sampling weights: how they are scaled, and that no op passes over them in silence.

use super::agreement::assert_agrees;
use super::case::{Case, number};
use super::peers::{WEIGHTED, weighted_case};
use crate::support::{Project, assert_says, repository};
use serde_json::Value;

/// The three fits, after a change to each person's weight.
fn fits(change: impl FnOnce(&mut Vec<Vec<String>>), pipeline: &str) -> [Value; 3] {
    let case = weighted_case();
    case.edit("responses.csv", change);
    case.project.write("p.toml", pipeline);
    case.project.run(&["p.toml", "--out", "out"]);
    ["cdm", "hull", "irt"].map(|stage| case.project.json(&format!("out/{stage}/result.json")))
}

fn reweigh(rows: &mut [Vec<String>], change: impl Fn(f64) -> f64) {
    for row in &mut rows[1..] {
        row[15] = format!("{:e}", change(number(&row[15])));
    }
}

#[test]
fn neither_the_scale_of_the_weights_nor_the_order_of_the_persons_matters() {
    let given = fits(|_| {}, WEIGHTED);
    for power in [-900, 1020] {
        let scaled = fits(
            |rows| reweigh(rows, |weight| weight * 2f64.powi(power)),
            WEIGHTED,
        );
        assert!(scaled == given);
    }
    assert!(fits(|rows| rows[1..].reverse(), WEIGHTED) == given);
}

#[test]
fn equal_weights_are_no_weights() {
    let equal = fits(|rows| reweigh(rows, |_| 0.3), WEIGHTED);
    let none = fits(
        |rows| rows.iter_mut().for_each(|row| row.truncate(15)),
        &WEIGHTED.replace(", weight_column = 'weight'", ""),
    );
    assert_eq!([&equal[0]["BIC"], &equal[1]], [&none[0]["BIC"], &none[1]]);
    assert_agrees(&equal[0], &none[0], |_, _| Some(1e-9));
    // The 2PL's sandwich also allows for misfit, so its standard errors differ.
    assert_agrees(&equal[2], &none[2], |path, _| {
        (!path[path.len() - 1].starts_with("se_")).then_some(0.0)
    });
}

#[test]
fn persons_of_weight_zero_are_not_in_the_fit() {
    let zeroed = fits(|rows| reweigh(&mut rows[400..], |_| 0.0), WEIGHTED);
    let without = fits(|rows| rows.truncate(401), WEIGHTED);
    for stage in [0, 2] {
        let [one, other] = [&zeroed, &without].map(|fits| fits[stage]["BIC"].as_f64().unwrap());
        assert!((one - other).abs() < 1e-6, "{one} is not {other}");
    }
    assert_eq!(zeroed[1]["revised_q"], without[1]["revised_q"]);
}

const HELD_OUT: &str = "
    stage.in_sample = { op = 'score_persons', fit = '@irt', responses = '@r' }
    stage.split = { op = 'split_persons', responses = '@r', folds = 3, each.fold = '1:3' }
    stage.scored = { op = 'score_persons', responses = '@split/held_out.csv', each.source = { cdm = { fit = '@cdm' }, irt = { fit = '@irt' } } }
    stage.summed = { op = 'sum_folds', folds = '@scored[fold=*]', responses = '@r' }
    stage.both = { op = 'compare_held_out', held_out = '@summed[*]', fits = { cdm = '@cdm', irt = '@irt' } }
    stage.models = { op = 'compare_models', fits = '@cdm', irt = '@irt' }
";

#[test]
fn weights_follow_their_persons_through_the_folds() {
    let case = weighted_case();
    case.project
        .write("p.toml", format!("{WEIGHTED}{HELD_OUT}"));
    case.project.run(&["p.toml", "--out", "out"]);
    // Every fold is scored under the whole sample's fit, so the folds add up to that fit's own likelihood.
    let rows = case.project.rows("out/both/table.csv");
    for row in &rows {
        assert!((number(&row["held_out_logL"]) - number(&row["logL"])).abs() < 1e-6);
    }
    let [cdm, irt] = ["cdm", "irt"].map(|it| {
        case.project
            .rows(&format!("out/summed/source={it}/persons.csv"))
    });
    let column =
        |rows: &[std::collections::BTreeMap<String, String>], name: &str| -> ndarray::Array1<f64> {
            rows.iter().map(|row| number(&row[name])).collect()
        };
    let (gaps, weights) = (
        column(&irt, "logL") - column(&cdm, "logL"),
        column(&cdm, "weight"),
    );
    let weights = &weights / weights.mean().unwrap();
    let deviations = &weights * (&gaps - gaps.dot(&weights) / 500.0);
    let error = (deviations.dot(&deviations) * 500.0 / 499.0).sqrt();
    assert!((number(&rows[1]["from_best_se"]) - error).abs() < 1e-8);

    let effective = 500.0 * 500.0 / weights.dot(&weights);
    let summary = &case.project.rows("out/cdm/summary.csv")[0];
    assert!((number(&summary["effective_persons"]) - effective).abs() < 1e-8);
    assert_says(
        &case.project.read("out/models/findings.txt"),
        &["weighted", "effective sample size"],
    );
}

#[test]
fn a_weighted_fit_is_not_ranked_beside_an_unweighted_one() {
    let case = weighted_case();
    let plain = Case::simulated("small-k3").project.read("responses.csv");
    case.project.write("plain.csv", plain);
    case.project
        .write("p.toml", format!("{WEIGHTED}{HELD_OUT}"));
    let refusal = |setting| case.project.run_to(1, &["p.toml", "--set", setting]);
    assert_says(
        &refusal("irt.responses=plain.csv"),
        &["different responses or weights"],
    );
    assert_says(
        &refusal("split.responses=plain.csv"),
        &["weights in only one"],
    );
}

/// A new op that reads responses must be added to the pins, and so comes under this test.
#[test]
fn every_op_that_reads_responses_uses_their_weights_or_refuses_them() {
    let (project, pins) = (
        Project::new(),
        repository("tests/fixtures/pins/pipeline.toml"),
    );
    let pipeline = pins.to_str().unwrap();
    let declared: toml::Table = std::fs::read_to_string(pipeline).unwrap().parse().unwrap();
    let stages = declared["stage"].as_table().unwrap().iter();
    let readers = stages.filter(|(_, stage)| {
        stage.get("responses").and_then(|it| it.as_str()) == Some("@responses")
    });
    let readers: Vec<&String> = readers.map(|(name, _)| name).collect();
    assert!(readers.len() >= 8);

    project.run(&[pipeline, "--out", "out", "--only", "responses"]);
    let plain = project.read("out/responses/responses.csv");
    let weights = ["[weight]"]
        .into_iter()
        .chain(["1", "4", "9"].into_iter().cycle());
    let rows = plain
        .lines()
        .zip(weights)
        .map(|(row, weight)| format!("{row},{weight}\n"));
    project.write("weighted.csv", rows.collect::<String>());
    // `sum_folds` only checks who the persons are, and takes the weights from its folds.
    for stage in readers.into_iter().filter(|stage| *stage != "sum_folds") {
        project.run(&[pipeline, "--out", "out", "--only", stage]);
        let setting = format!("{stage}.responses=weighted.csv");
        let ended = project.itemflow(&[
            "run", pipeline, "--out", "weighted", "--only", stage, "--set", &setting,
        ]);
        if ended.status == 0 {
            let [plain, weighted] =
                ["out", "weighted"].map(|it| project.files(&format!("{it}/{stage}")));
            assert!(
                plain.keys().eq(weighted.keys()) && plain != weighted,
                "{stage} ignores the weights"
            );
        } else {
            // `model_fit` takes only the weights of its fit.
            assert_says(
                &ended.stderr,
                &[if stage == "model_fit" {
                    "other responses or weights"
                } else {
                    "weight_column"
                }],
            );
        }
    }
}

#[test]
fn weights_are_never_factored_as_an_item() {
    let case = weighted_case();
    let efa = "stage.efa = { op = 'efa', scores = '@r/responses.csv', k = 2 }";
    case.project.write("p.toml", format!("{WEIGHTED}{efa}"));
    let said = case.project.run_to(1, &["p.toml", "--only", "efa"]);
    assert_says(&said, &["sampling weights"]);
}
