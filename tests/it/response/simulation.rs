//! Simulation studies: planting errors in a Q, scoring Qs against the truth, and the shipped study of Hull.

use super::case::{Case, number};
use crate::support::{Project, assert_says};
use ndarray::Array1;
use numerics::response::misspecify::misspecify;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

proptest! {
    #![proptest_config(Config { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn planted_errors_are_nested_and_empty_nothing(bits in prop::collection::vec(0..16u8, 1..12), errors in 0..30usize, seed: u64) {
        let truth: Vec<Vec<bool>> = bits.iter().map(|row| (0..4).map(|at| row >> at & 1 == 1).collect()).collect();
        let cells: Vec<_> = (0..truth.len()).flat_map(|item| (0..4).map(move |at| (item, at))).collect();
        let mut rows = truth.clone();
        let flipped = misspecify(&mut rows, &cells, errors, seed);
        prop_assert!(misspecify(&mut truth.clone(), &cells, errors + 3, seed).starts_with(&flipped));
        let differing = cells.iter().filter(|&&(item, at)| rows[item][at] != truth[item][at]);
        prop_assert_eq!(differing.count(), flipped.len());
        let zeros = truth.iter().flatten().filter(|member| !**member).count();
        prop_assert!((errors.min(zeros)..=errors).contains(&flipped.len()));
        for (item, at) in cells.into_iter().filter(|&(item, at)| truth[item][at]) {
            prop_assert!(rows[item].contains(&true) && rows.iter().any(|row| row[at]));
        }
    }
}

#[test]
fn errors_are_of_the_kind_and_number_asked_for_and_are_found_again() {
    let case = Case::simulated("small-k3");
    let study = "
        stage.wrong = { op = 'misspecify_q', q = 'q.csv', rate = 0.11, keep = ['i07'], each.errors = ['additions', 'removals'], each.seed = '1:10' }
        stage.edits = { op = 'table', from = '@wrong[*]/edits.csv' }
        stage.score = { op = 'score_q', q = '@wrong[*]', truth = 'q.csv', by = ['errors'] }";
    case.project.write("p.toml", study);
    case.project.run(&["p.toml", "--out", "out"]);
    let edits = case.project.rows("out/edits/table.csv");
    assert_eq!(edits.len(), 20 * 5);
    assert!(
        edits
            .iter()
            .all(|it| it["item"] != "I07" && it["errors"].starts_with(&it["change"]))
    );
    for run in case.project.rows("out/score/runs.csv") {
        let expected = if run["errors"] == "additions" {
            ["5", "0"]
        } else {
            ["0", "5"]
        };
        assert_eq!([&run["extra"], &run["missing"]], expected);
    }
    let summary = case.project.rows("out/score/summary.csv");
    assert_eq!(
        [&summary[1]["errors"], &summary[1]["runs"]],
        ["removals", "10"]
    );
    assert_eq!(number(&summary[1]["cell_accuracy"]), 40.0 / 45.0);

    for (parameters, phrase) in [
        ("rate = 10", "from 0 to 1"),
        ("rate = 0.5\nerrors = 'removals'", "only 8 can be planted"),
        ("rate = 0.1\nkeep = ['X9']", "X9"),
    ] {
        assert_says(&case.refusal("misspecify_q", parameters), &[phrase]);
    }
}

#[test]
fn a_q_is_scored_by_ids_and_names_whatever_their_order() {
    let project = Project::with(&[
        ("truth.csv", "item,a,b\nI1,1,0\nI2,0,1\nI3,1,1\n"),
        ("start.csv", "item,a,b\nI1,1,1\nI2,1,1\nI3,1,1\n"),
        ("q.csv", "item,B,A\ni3,1,0\nI2,1,1\nI1,0,1\n"),
        (
            "p.toml",
            "stage.s = { op = 'score_q', q = 'q.csv', truth = 'truth.csv', initial = 'start.csv' }",
        ),
    ]);
    project.run(&["p.toml", "--out", "out"]);
    assert_eq!(
        project.read("out/s/runs.csv"),
        "exact,extra,missing,wrong_rows,initial_errors,corrected,introduced,unavailable\nFALSE,1,1,2,2,1,1,\n"
    );
    let summary = &project.rows("out/s/summary.csv")[0];
    assert_eq!(
        [&summary["errors_corrected"], &summary["right_cells_kept"]],
        ["0.5", "0.75"]
    );
    assert_says(
        &project.run_to(1, &["p.toml", "--set", "s.by=['seed']"]),
        &["`seed`"],
    );
    project.write("q.csv", "item,a,c\nI1,1,0\nI2,0,1\nI3,1,1\n");
    assert_says(&project.run_to(1, &["p.toml"]), &["a, c", "same names"]);
}

#[test]
fn loops_and_other_unavailable_runs_stay_in_the_denominators() {
    let case = Case::simulated("small-k3");
    // Hull all but never suggests a row with every attribute.
    case.edit("q.csv", |rows| {
        [rows[7][2], rows[15][1]] = ["0", "0"].map(String::from)
    });
    let study = "
        stage.r = { op = 'simulate', q = 'q.csv', each.persons = [30, 3000], each.seed = '1:20', publish = false }
        stage.wrong = { op = 'misspecify_q', q = 'q.csv', rate = 0.2, each.seed = '1:20', publish = false }
        stage.hull = { op = 'hull', q = '@wrong', responses = '@r', max_steps = 3, starts = 1, searches = 1, monotone = false, publish = false }
        stage.score = { op = 'score_q', q = '@hull[*]', initial = '@wrong[*]', truth = 'q.csv', by = ['persons'] }";
    case.project.write("p.toml", study);
    case.project.run(&["p.toml", "--out", "out"]);
    let (summary, runs) = (
        case.project.rows("out/score/summary.csv"),
        case.project.rows("out/score/runs.csv"),
    );
    assert!(
        number(&summary[0]["loops"])
            * number(&summary[0]["other_unavailable"])
            * number(&summary[1]["exact"])
            > 0.0
    );
    for condition in &summary {
        let own = || {
            runs.iter()
                .filter(|run| run["persons"] == condition["persons"])
        };
        let count = |column: &str, text: &str| {
            own().filter(|run| run[column].starts_with(text)).count() as f64
        };
        let wrong = own().map(|run| match &*run["unavailable"] {
            "" => number(&run["extra"]) + number(&run["missing"]),
            _ => 9.0,
        });
        for (column, expected) in [
            ("runs", 20.0),
            ("loops", count("unavailable", "Hull loop")),
            ("available", 20.0 - count("unavailable", "Hull")),
            ("exact_rate", count("exact", "TRUE") / 20.0),
            ("cell_accuracy", (900.0 - wrong.sum::<f64>()) / 900.0),
            ("initial_cell_accuracy", 0.8),
        ] {
            assert_eq!(number(&condition[column]), expected, "{column}");
        }
    }
}

#[test]
fn more_replications_of_the_shipped_study_run_only_the_new_ones() {
    let project = Project::new();
    project.says(&["init", "."]);
    let ran = |replications: &str| {
        let counts = project.run(&["hull-recovery.toml", "--out", "out", "--set", replications]);
        ["responses", "wrong_q", "hull", "recovery"]
            .map(|stage| counts["stages"][stage]["ran"].as_u64().unwrap())
    };
    assert_eq!(ran("replications=2"), [6, 6, 18, 1]);
    assert_eq!(ran("replications=3"), [3, 3, 9, 1]);
    let summary = project.rows("out/recovery/summary.csv");
    assert!(summary.len() == 9 && summary.iter().all(|row| row["runs"] == "3"));
    assert!(
        project
            .files("out")
            .keys()
            .all(|path| !path.contains("seed="))
    );
}

/// Each op orders the same 60 things. If two shared their numbers, those that one puts first would be those of the other.
#[test]
fn ops_given_one_seed_draw_unrelated_numbers() {
    let q: String = (1..=60)
        .map(|item| format!("I{item},{}\n", u8::from(item <= 30)))
        .collect();
    let zeros: String = (1..=60).map(|item| format!("I{item},0\n")).collect();
    let project = Project::with(&[
        ("q.csv", &format!("item,A\n{q}")),
        ("zeros.csv", &format!("item,A\n{zeros}")),
    ]);
    let study = "
        vars.each.seed = '1:30'
        stage.simulated = { op = 'simulate', q = 'q.csv', persons = 60, seed = '${seed}' }
        stage.split = { op = 'split_persons', responses = '@simulated', folds = 60, fold = 1, seed = '${seed}' }
        stage.permuted = { op = 'permute_q', q = 'q.csv', seed = '${seed}' }
        stage.wrong = { op = 'misspecify_q', q = 'zeros.csv', rate = 0.5, seed = '${seed}' }";
    project.write("p.toml", study);
    project.run(&["p.toml", "--out", "out"]);
    let column = |stage: &str, file: &str, name: &str| -> Array1<f64> {
        let rows =
            (1..=30).flat_map(|seed| project.rows(&format!("out/{stage}/seed={seed}/{file}.csv")));
        rows.map(|row| number(&row[name])).collect()
    };
    let (permuted, wrong) = (column("permuted", "q", "A"), column("wrong", "q", "A"));
    // Under one order, the row that comes first is that of the first half, and its place is among those flipped.
    let held_out = column("split", "held_out", "person");
    let is_first_half = |seed: usize| permuted[60 * seed + held_out[seed] as usize - 1];
    let share = (0..30).map(is_first_half).sum::<f64>() / 30.0;
    assert!((0.2..0.8).contains(&share), "{share}");
    // Under one order, as many of the first 30 rows would stay in the first 30 places as are flipped.
    let in_first_half = |values: &Array1<f64>, seed: usize| {
        values.slice(ndarray::s![60 * seed..60 * seed + 30]).sum()
    };
    let alike =
        (0..30).filter(|&seed| in_first_half(&permuted, seed) == in_first_half(&wrong, seed));
    assert!(alike.count() < 15);

    let theta = column("simulated", "persons", "theta");
    for other in [&permuted, &wrong] {
        let correlation = theta.dot(&(other - 0.5)) / (theta.len() as f64 * theta.std(0.0) * 0.5);
        assert!(correlation.abs() < 0.1, "{correlation}");
    }
}
