//! The reduced models, the constraints, sampling weights and new persons' scores, against GDINA, cdmTools and mirt.

use super::case::{Case, number};
use crate::support::repository;
use serde_json::Value;
use std::fs;

fn fixture(file: &str) -> String {
    fs::read_to_string(repository("tests/fixtures/response/small-k3-models").join(file)).unwrap()
}

fn in_r(part: &str) -> Value {
    serde_json::from_str::<Value>(&fixture("expected.json")).unwrap()[part].take()
}

fn flat(value: &Value) -> Vec<f64> {
    match value {
        Value::Array(values) => values.iter().flat_map(flat).collect(),
        _ => vec![value.as_f64().unwrap()],
    }
}

/// These columns of a table's first rows, row by row, are R's numbers.
#[track_caller]
fn assert_matches(case: &Case, file: &str, columns: &[&str], theirs: &Value, allowed: f64) {
    let (rows, theirs) = (case.project.rows(&format!("out/{file}.csv")), flat(theirs));
    let ours: Vec<f64> = (rows
        .iter()
        .flat_map(|row| columns.iter().map(|&it| number(&row[it]))))
    .collect();
    assert!(ours.len() == theirs.len() || file.ends_with("mastery") && ours.len() > theirs.len());
    for (place, (ours, theirs)) in ours.iter().zip(theirs).enumerate() {
        assert!(
            (ours - theirs).abs() <= allowed,
            "{file} {columns:?} at {place}: {ours} is not {theirs}"
        );
    }
}

const ATTRIBUTES: [&str; 3] = ["A1", "A2", "A3"];

fn assert_fit_matches(case: &Case, name: &str, parameters: &str) {
    let theirs = in_r(name);
    for accelerate in [true, false] {
        case.fit(
            "gdina",
            &format!("{parameters}\naccelerate = {accelerate}\ntolerance = 1e-8"),
        );
        for column in ["logL", "n_parameters", "AIC", "BIC"] {
            assert_matches(case, "fit/summary", &[column], &theirs[column], 1e-3);
        }
        // Only R's model has R's `se`.
        let se = parameters.contains("monotone = false").then_some("se");
        for column in ["probability", "se_itemwise"].into_iter().chain(se) {
            assert_matches(case, "fit/probabilities", &[column], &theirs[column], 1e-4);
        }
        assert_matches(case, "fit/mastery", &ATTRIBUTES, &theirs["mastery"], 1e-3);
        if !theirs["effect"].is_null() {
            assert_matches(case, "fit/effects", &["estimate"], &theirs["effect"], 1e-4);
            if let Some(se) = se {
                assert_matches(case, "fit/effects", &[se], &theirs["effect_se"], 1e-4);
            }
        }
    }
}

#[test]
fn dina_and_dino() {
    let case = Case::simulated("small-k3");
    assert_fit_matches(&case, "dina", "model = 'dina'\nmonotone = false");
    assert_fit_matches(&case, "dino", "model = 'dino'\nmonotone = false");
    assert_fit_matches(
        &case,
        "higher_order_dina",
        "model = 'dina'\ndistribution = 'higher_order'\nmonotone = false",
    );
}

fn decreases(case: &Case) -> f64 {
    number(&case.project.rows("out/fit/summary.csv")[0]["decreases"])
}

#[test]
fn the_additive_model_with_and_without_monotonicity() {
    let case = Case::simulated("small-k3");
    case.edit("q.csv", |rows| {
        [4, 5, 8, 9]
            .iter()
            .for_each(|&item| rows[item][1..].fill("1".into()))
    });
    assert_fit_matches(&case, "acdm", "model = 'acdm'\nmonotone = false");
    assert!(decreases(&case) > 0.0);
    assert_fit_matches(&case, "monotone_acdm", "model = 'acdm'\nmonotone = true");
    assert_eq!(decreases(&case), 0.0);
}

#[test]
fn monotone_gdina() {
    let case = Case::simulated("small-k3");
    assert_fit_matches(&case, "monotone", "monotone = true");
    assert_eq!(decreases(&case), 0.0);
    assert!(case.expected["saturated"]["diagnostics"]["decreases"].as_u64() > Some(0));
}

/// The small case, whose `responses.csv` has a column `weight`.
pub fn weighted_case() -> Case {
    let (case, weights) = (Case::simulated("small-k3"), fixture("weights.csv"));
    case.edit("responses.csv", |rows| {
        (rows.iter_mut().zip(weights.lines())).for_each(|(row, weight)| row.push(weight.into()))
    });
    case
}

pub const WEIGHTED: &str = "
    stage.r = { op = 'responses', file = 'responses.csv', weight_column = 'weight' }
    stage.cdm = { op = 'gdina', q = 'q.csv', responses = '@r', tolerance = 1e-8, monotone = false }
    stage.hull = { op = 'hull', q = 'q.csv', responses = '@r', monotone = false }
    stage.irt = { op = 'irt', responses = '@r', tolerance = 1e-8 }
";

#[test]
fn sampling_weights() {
    let case = weighted_case();
    case.project.write("p.toml", WEIGHTED);
    case.project.run(&["p.toml", "--out", "out"]);
    let theirs = in_r("weighted");
    assert_matches(&case, "cdm/summary", &["logL"], &theirs["logL"], 1e-3);
    for (ours, name) in [("probability", "probability"), ("se", "se_sandwich")] {
        assert_matches(&case, "cdm/probabilities", &[ours], &theirs[name], 1e-4);
    }
    let theirs = in_r("weighted_two_pl");
    assert_matches(&case, "irt/summary", &["logL"], &theirs["logL"], 1e-3);
    for column in ["a", "d", "se_a", "se_d"] {
        let theirs = &theirs[column.replace("se_", "se_sandwich_")];
        assert_matches(&case, "irt/items", &[column], theirs, 1e-3);
    }
    let (ours, theirs) = (
        case.project.json("out/hull/result.json"),
        in_r("weighted_hull"),
    );
    let rows: Value = ours["revised_q"]
        .as_object()
        .unwrap()
        .values()
        .cloned()
        .collect();
    assert_eq!(
        (&rows, &ours["refits"]),
        (&theirs["revised_q"], &theirs["refits"])
    );
    assert!((flat(&ours["revised_saturated"]["logL"])[0] - flat(&theirs["logL"])[0]).abs() < 1e-3);
}

#[test]
fn new_persons_are_scored_from_a_stored_fit() {
    let case = Case::simulated("small-k3");
    for (op, model) in [("gdina", "monotone = false"), ("irt", "")] {
        case.fit(op, &format!("tolerance = 1e-8\n{model}"));
        (case.project).write(
            &format!("{op}.json"),
            case.project.read("out/fit/estimates.json"),
        );
    }
    case.project.write("new.csv", fixture("new-persons.csv"));
    case.project.write(
        "p.toml",
        "stage.cdm = { op = 'score_persons', fit = 'gdina.json', responses = 'new.csv' }
         stage.irt = { op = 'score_persons', fit = 'irt.json', responses = 'new.csv' }",
    );
    case.project.run(&["p.toml", "--out", "out"]);
    let theirs = in_r("new_persons");
    assert_matches(&case, "cdm/summary", &["logL"], &theirs["logL"], 1e-3);
    assert_matches(&case, "cdm/mastery", &ATTRIBUTES, &theirs["mastery"], 1e-4);
    let persons = case.project.rows("out/cdm/mastery.csv");
    let classes: Value = persons.iter().map(|row| &*row["map_class"]).collect();
    assert_eq!(classes, theirs["map_class"]);
    for column in ["theta", "sd"] {
        assert_matches(&case, "irt/theta", &[column], &theirs[column], 1e-4);
    }
}
