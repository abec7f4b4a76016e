//! What the checks say of input that is wrong or degenerate.

use super::{arguments, edit, numbers, project, run};
use crate::support::{Project, assert_says};

#[track_caller]
fn refusal(project: &Project, status: i32, stage: &str, settings: &[&str]) -> String {
    let said = project.run_to(status, &arguments(stage, settings));
    Vec::from_iter(said.replace('│', " ").split_whitespace()).join(" ")
}

#[test]
fn values_that_cannot_work_are_refused_by_name() {
    let project = project();
    for (status, setting, phrase) in [
        (2, "efa.k=65", "64"),
        (1, "efa.k=15", "20 items cannot identify 15 factors"),
        (2, "clusters.k=1", "must be from 2"),
        (1, "clusters.framework=content", "domain, testlet"),
        (1, "geometry.stem_column=passage", "`passage`"),
        (2, "geometry.permutations=1", "must be from 2"),
        (2, "ridge.penalties=[0]", "none below"),
        (2, "ridge.folds=1", "must be from 2"),
    ] {
        let stage = setting.split('.').next().unwrap();
        assert_says(&refusal(&project, status, stage, &[setting]), &[phrase]);
    }
}

#[test]
fn an_item_that_only_one_input_has_is_named() {
    let project = project();
    edit(&project, "items.csv", |rows| rows[7][0] = "other".into());
    for stage in ["item_table", "clusters", "geometry", "ridge"] {
        assert_says(&refusal(&project, 1, stage, &[]), &["other", "i07"]);
    }
}

#[test]
fn what_cannot_be_computed_is_unavailable_with_its_reason() {
    let project = project();
    edit(&project, "vectors.csv", |rows| {
        for at in 3..rows.len() {
            let copy = rows[1 + at % 2][1..].to_vec();
            rows[at].splice(1.., copy);
        }
    });
    for (stage, setting, reason) in [
        ("clusters", "clusters.k=3", "fewer than 3 distinct vectors"),
        ("efa", "efa.max_iterations=2", "did not converge in 2"),
        ("ridge", "ridge.folds=18", "17 groups, and 18 folds need 18"),
        ("geometry", "irt.max_iterations=1", "did not converge"),
    ] {
        let ended = project.itemflow(&[&["run"], &arguments(stage, &[setting])[..]].concat());
        let ended = ended.expect(0);
        assert_says(&(ended.stdout + &ended.stderr), &["has no result", reason]);
    }
}

#[test]
fn an_item_that_everyone_solved_is_left_out_and_counted() {
    let project = project();
    edit(&project, "responses.csv", |rows| {
        let answered = rows[1..].iter_mut().filter(|row| !row[0].is_empty());
        answered.for_each(|row| row[0] = "1".into());
    });
    assert_eq!(project.run(&["p.toml", "--out", "out"])["unavailable"], 0);
    let shape = "shape/of=responses/summary.csv";
    assert_eq!(numbers(&project, shape, &["constant_items"]), [1.0]);
    let pairs = numbers(
        &project,
        "geometry/summary.csv",
        &["pairs", "constant_pairs"],
    );
    assert_eq!(pairs[..2], [102.0, 9.0]);
    let ridges = project.rows("out/ridges/table.csv");
    assert!(ridges.iter().all(|row| row["items_left_out"] == "i01"));
}

#[test]
fn a_bank_needs_no_stems_and_the_pairs_may_be_none() {
    let project = project();
    let pipeline = project
        .read("p.toml")
        .replace("stem_column = \"testlet\"\n", "");
    project.write("p.toml", pipeline);
    // Three booklets of ten items, which overlap twice by five: 3 · 45 − 2 · 10.
    for (settings, pairs) in [(&[][..], 115.0), (&["geometry.min_persons=601"], 0.0)] {
        run(&project, "geometry", settings);
        assert_eq!(
            numbers(&project, "geometry/summary.csv", &["pairs"]),
            [pairs]
        );
    }
}
