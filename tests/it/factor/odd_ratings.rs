//! Ratings that are degenerate, or that are given where they do not belong.

use super::ratings::{arguments, project};
use crate::support::{Project, assert_says};

/// The ratings as a file of scores, after a change to each cell by its row and its item, both from 1.
fn with_cells(change: impl Fn(usize, usize, &str) -> &str) -> Project {
    let project = project();
    let mut text = String::new();
    for (row, line) in project.read("ratings.csv").lines().enumerate() {
        let cells = line.split(',').enumerate();
        let cells = cells.map(|(item, cell)| {
            if row * item > 0 {
                change(row, item, cell)
            } else {
                cell
            }
        });
        text += &(Vec::from_iter(cells).join(",") + "\n");
    }
    project.write("own.csv", text);
    project
}

const OWN: [&str; 1] = ["fit.scores='own.csv'"];

/// What a run says that must end without results, before or in a task.
fn refusal(project: &Project, stage: &str, settings: &[&str]) -> String {
    let ended = project.itemflow(&[&["run"], &arguments(stage, settings)[..]].concat());
    assert!([1, 2].contains(&ended.status), "{}", ended.stderr);
    ended.stderr
}

#[test]
fn persons_with_no_rating_change_nothing() {
    let project = with_cells(|_, _, cell| cell);
    project.run(&arguments("fit", &OWN));
    let before = project.files("out/fit");
    project.write(
        "own.csv",
        project.read("own.csv") + "401" + &",NA".repeat(24) + "\n",
    );
    assert_eq!(project.run(&arguments("fit", &OWN))["ran"], 2);
    assert!(project.files("out/fit") == before);
}

#[test]
fn an_item_that_is_unrated_or_constant_is_named() {
    let unrated = with_cells(|row, item, cell| if item == 3 && row > 1 { "" } else { cell });
    assert_says(
        &refusal(&unrated, "fit", &OWN),
        &["R03", "fewer than two persons"],
    );
    let constant = with_cells(|_, item, cell| {
        if item == 3 && !cell.is_empty() {
            "2"
        } else {
            cell
        }
    });
    assert_says(
        &refusal(&constant, "fit", &OWN),
        &["R03", "every person has the same"],
    );
}

#[test]
fn only_persons_may_have_missing_cells() {
    let project = with_cells(|_, _, cell| cell);
    project.write(
        "own.csv",
        project.read("own.csv").replacen("person", "word", 1),
    );
    assert_says(
        &refusal(&project, "fit", &OWN),
        &["own.csv", "line ", "column `R"],
    );
}

#[test]
fn items_never_rated_together_are_fitted_and_have_no_correlation() {
    let project = with_cells(|row, item, cell| if item == 1 + row % 2 { "" } else { cell });
    project.run(&arguments("fit", &OWN));
    assert_eq!(
        project.json("out/fit/structure=oblique/result.json")["converged"],
        true
    );
    let stages = "[stage]\nefa = { op = 'efa', scores = 'own.csv', k = 2 }\n\
        count = { op = 'parallel_analysis', scores = 'own.csv' }\n\
        reasons = { op = 'table', from = { efa = '@efa', count = '@count' } }";
    project.write("q.toml", stages);
    project.run(&["q.toml"]);
    for row in project.rows("results/q/reasons/table.csv") {
        assert_says(&row["unavailable"], &["R01 and R02 have no correlation"]);
    }
    project.run(&arguments(
        "pairs",
        &["pairs.ratings='own.csv'", "pairs.keyed=false"],
    ));
    assert_eq!(project.rows("out/pairs/pairs.csv").len(), 24 * 23 / 2 - 1);
    assert_says(
        &project.read("out/pairs/findings.txt"),
        &["no correlation: 1."],
    );
}

#[test]
fn ops_for_words_refuse_persons_and_the_reverse() {
    let project = project();
    for (op, more) in [
        ("subsample", "fraction = 0.5"),
        ("profile_concentration", ""),
    ] {
        project.write(
            "q.toml",
            format!("[stage.s]\nop = '{op}'\nscores = 'ratings.csv'\n{more}"),
        );
        assert_says(&project.run_to(1, &["q.toml"]), &["persons' ratings", op]);
    }
    let said = refusal(&project, "pairs", &["pairs.ratings='scores.csv'"]);
    assert_says(&said, &["scores.csv", "its rows are words"]);
}
