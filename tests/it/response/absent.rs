//! Items that no one in a sample answered, and several samples against one Q.

use super::case::{Case, number};
use crate::support::{Project, assert_says};

const FITS: &str = "
    stage.cdm = { op = 'gdina', q = 'q.csv', responses = '@r', tolerance = 1e-9, starts = 1, each.model = ['gdina', 'dina', 'acdm'] }
    stage.hull = { op = 'hull', q = 'q.csv', responses = '@r' }
    stage.irt = { op = 'irt', responses = '@r', tolerance = 1e-9 }
";

/// The small case with this done to I10 in each row of the responses.
fn small(change: impl Fn(usize, &mut Vec<String>), parameters: &str) -> Case {
    let case = Case::simulated("small-k3");
    case.project
        .write("whole.csv", case.project.read("responses.csv"));
    case.edit("responses.csv", |rows| {
        rows.iter_mut()
            .enumerate()
            .for_each(|(at, row)| change(at, row))
    });
    let responses = format!("stage.r = {{ op = 'responses', file = 'responses.csv'{parameters} }}");
    case.project.write("p.toml", responses + FITS);
    case
}

fn declared_absent() -> Case {
    small(|_, row| drop(row.remove(9)), ", absent = ['I10']")
}

#[test]
fn an_item_that_no_one_answered_has_no_parameters_and_keeps_its_row() {
    let never_listed = small(|_, row| drop(row.remove(9)), "");
    assert_says(
        &never_listed.project.run_to(1, &["p.toml"]),
        &["I10", "absent"],
    );
    never_listed.edit("q.csv", |rows| drop(rows.remove(10)));
    never_listed.project.run(&["p.toml", "--out", "out"]);

    let blank = small(|at, row| row[9].truncate(if at == 0 { 3 } else { 0 }), "");
    for case in [declared_absent(), blank] {
        case.project.run(&["p.toml", "--out", "out"]);
        for (task, table, estimate, error) in [
            ("cdm/model=gdina", "probabilities", "probability", "se"),
            ("cdm/model=dina", "effects", "estimate", "se"),
            ("cdm/model=acdm", "effects", "estimate", "se"),
            ("irt", "items", "a", "se_a"),
        ] {
            let read =
                |case: &Case, table: &str| case.project.rows(&format!("out/{task}/{table}.csv"));
            let (summary, without) = (
                &read(&case, "summary")[0],
                &read(&never_listed, "summary")[0],
            );
            for column in ["n_parameters", "AIC", "BIC", "items", "boundary_items"] {
                assert!(
                    (number(&summary[column]) - number(&without[column])).abs() < 1e-6,
                    "{task} {column}"
                );
            }
            assert_eq!(
                [&summary["unanswered_items"], &summary["constant_items"]],
                ["I10", ""]
            );
            let (own, others): (Vec<_>, Vec<_>) = read(&case, table)
                .into_iter()
                .partition(|row| row["item"] == "I10");
            assert!(
                !own.is_empty()
                    && own
                        .iter()
                        .all(|row| row[estimate].is_empty() && row[error].is_empty())
            );
            for (row, without) in others.iter().zip(read(&never_listed, table)) {
                assert!((number(&row[error]) - number(&without[error])).abs() < 1e-5);
            }
        }
        let revised = case.project.read("out/hull/q.csv");
        assert_says(&revised, &["I10,0,1,1\n"]);
        assert_eq!(
            revised.replace("I10,0,1,1\n", ""),
            never_listed.project.read("out/hull/q.csv")
        );
    }
}

#[test]
fn answers_to_an_item_without_estimates_are_not_scored() {
    let case = declared_absent();
    let scoring = "
        vars.each.on = { whole = { file = 'whole.csv' }, own = { file = '@r' } }
        stage.mastery = { op = 'score_persons', fit = '@cdm[model=gdina]', responses = '${file}' }
        stage.theta = { op = 'score_persons', fit = '@irt', responses = '${file}' }";
    case.project
        .write("p.toml", case.project.read("p.toml") + scoring);
    case.project.run(&["p.toml", "--out", "out"]);
    for (stage, fit) in [("mastery", "cdm/model=gdina"), ("theta", "irt")] {
        let [whole, own] =
            ["whole", "own"].map(|on| case.project.files(&format!("out/{stage}/on={on}")));
        assert!(whole == own);
        let file = format!("{stage}.csv");
        assert!(own[&file] == case.project.files(&format!("out/{fit}"))[&file]);
        let summary = &case
            .project
            .rows(&format!("out/{stage}/on=whole/summary.csv"))[0];
        assert_eq!(summary["unscored_items"], "I10");
    }
}

#[test]
fn an_attribute_whose_items_are_all_absent_is_unavailable() {
    let case = declared_absent();
    case.edit("q.csv", |rows| {
        (1..rows.len()).for_each(|item| rows[item][3] = u8::from(item == 10).to_string())
    });
    let counts = case.project.run(&["p.toml", "--out", "out"]);
    assert_eq!(counts["unavailable"], 4);
}

#[test]
fn the_shipped_examples_hold_one_revised_q_and_find_the_true_model() {
    let project = Project::new();
    project.says(&["init", "."]);
    let counts = project.run(&["samples.toml", "--out", "out"]);
    assert_eq!(counts["stages"]["hull"]["ran"], 1);
    let rows = project.rows("out/by_sample/table.csv");
    assert_eq!(rows.len(), 6);
    assert!(
        rows.iter()
            .all(|row| (row["revision"] == "revised") == (row["BIC_rank"] == "1"))
    );

    project.run(&["item-models.toml", "--out", "models"]);
    assert_says(
        &project.read("models/model_comparison/findings.txt"),
        &["A-CDM (additive)"],
    );
    assert_eq!(
        project
            .rows("models/scores/under=additive/mastery.csv")
            .len(),
        400
    );
}
