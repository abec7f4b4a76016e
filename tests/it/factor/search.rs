//! From the sweep to the Q matrices through the binary, on simulated scores with four factors.

use super::simulated_project;
use crate::support::{Project, assert_says};
use std::collections::BTreeMap;

const PIPELINE: &str = r#"
[stage.design]
op = "design"
items = "items.csv"
framework = "domain"
anchors = "anchors.csv"
depth = 2

[stage.sweep]
op = "factor"
scores = "scores.csv"
design = "@design"
each.k = "4:8"

[stage.persistence]
op = "persistence"
fits = "@sweep[k=*]"

[stage.census]
op = "census"
counts = { only = "@persistence" }

[stage.markers]
op = "markers"
count = "@persistence"
fits = "@sweep[k=*]"
per_factor = 2
each.rule = ["overlap", "disjoint"]

[stage.step2]
op = "factor"
scores = "scores.csv"
design = "@markers"
rank = true
each.structure = ["oblique", "bifactor"]

[stage.structures]
op = "compare_structures"
fits = "@step2[*]"

[stage.adopted]
op = "adopt"
fits = "@step2[rule=*, structure=bifactor]"

[stage.unrestricted_design]
op = "design"
items = "items.csv"
factors_of = "@adopted"

[stage.unrestricted]
op = "factor"
scores = "scores.csv"
design = "@unrestricted_design"
structure = "orthogonal"
rotation = "varimax"

[stage.Q]
op = "q_matrix"
each.origin.framework = { items = "items.csv", framework = "domain" }
each.origin.semantic = { fit = "@adopted" }
"#;

pub fn run_with(overrides: &[&str]) -> Project {
    let project = simulated_project(PIPELINE);
    let overrides = overrides.iter().flat_map(|&setting| ["--set", setting]);
    project.run(
        &["p.toml", "--out", "out"]
            .into_iter()
            .chain(overrides)
            .collect::<Vec<_>>(),
    );
    project
}

pub fn summary(project: &Project, task: &str) -> BTreeMap<String, String> {
    project.rows(&format!("out/{task}/summary.csv")).remove(0)
}

#[test]
fn a_count_set_by_hand_is_reported_wherever_it_is_used() {
    let project = run_with(&["markers.k=5"]);
    for task in [
        "markers/rule=overlap",
        "step2/rule=disjoint,structure=oblique",
        "structures",
        "adopted",
        "unrestricted",
        "Q/origin=semantic",
    ] {
        assert_eq!(summary(&project, task)["k_by_hand"], "TRUE", "{task}");
    }
    assert_eq!(summary(&project, "sweep/k=5")["k_by_hand"], "FALSE");
    assert_says(
        &project.read("out/adopted/findings.txt"),
        &["5 group factors", "by hand"],
    );
    assert_says(
        &project.read("out/structures/findings.txt"),
        &["of 2", "by hand"],
    );
}

#[test]
fn the_adopted_map_gives_its_design_its_references_and_its_q() {
    let project = run_with(&["markers.k=5"]);
    let adopted = summary(&project, "adopted");
    assert_eq!(
        project.read("out/adopted/design.json"),
        project.read(&format!("out/markers/rule={}/design.json", adopted["rule"]))
    );
    assert_eq!(summary(&project, "unrestricted")["factors"], "6");
    assert_eq!(project.rows("out/unrestricted/rotated.csv")[0].len(), 7);

    let q = project.rows("out/Q/origin=semantic/q.csv");
    let map = project.rows("out/adopted/map.csv");
    assert_eq!((q.len(), q[0].len(), map.len()), (20, 6, 120));
    for cell in map.iter().filter(|cell| cell["factor"] != "G") {
        let row = q.iter().find(|row| row["item"] == cell["item"]).unwrap();
        assert_eq!(row[&cell["factor"]] == "1", cell["selected"] == "TRUE");
        assert_eq!(cell["pip"].is_empty(), cell["imposed"] == "TRUE");
    }
    assert_eq!(
        summary(&project, "Q/origin=semantic")["memberships"],
        adopted["selected_group_cells"]
    );
    assert_eq!(summary(&project, "Q/origin=framework")["memberships"], "20");
}

#[test]
fn each_definition_is_compared_by_the_rank_count() {
    let project = run_with(&["markers.k=5"]);
    let rows = project.rows("out/structures/summary.csv");
    assert_eq!(rows.len(), 2);
    for row in rows {
        let bic = |structure| {
            summary(
                &project,
                &format!("step2/rule={},structure={structure}", row["rule"]),
            )["bic_rank"]
                .parse::<f64>()
                .unwrap()
        };
        let difference = bic("oblique") - bic("bifactor");
        assert_eq!(row["delta_bic"].parse(), Ok(difference));
        assert_eq!(
            row["verdict"],
            if difference > 0.0 {
                "bifactor"
            } else {
                "oblique"
            }
        );
    }
}

#[test]
fn with_no_added_factor_the_disjoint_definition_is_adopted() {
    let project = run_with(&["markers.k=4"]);
    assert_eq!(summary(&project, "adopted")["rule"], "disjoint");
    assert!(
        project
            .rows("out/markers/rule=overlap/markers.csv")
            .is_empty()
    );
}

#[test]
fn too_few_items_make_one_definition_unavailable() {
    let project = run_with(&["markers.k=6", "markers.per_factor=7"]);
    let rows = project.rows("out/structures/summary.csv");
    assert_says(&rows[0]["unavailable"], &["disjoint", "14", "12"]);
    assert_eq!(
        (&*rows[1]["rule"], &*rows[1]["unavailable"]),
        ("overlap", "")
    );
    assert_eq!(summary(&project, "adopted")["rule"], "overlap");
}

#[test]
fn a_sweep_that_does_not_converge_leaves_step_2_unavailable() {
    let project = run_with(&["sweep.max_iterations=3"]);
    assert_eq!(summary(&project, "census")["layer_0.85_1"], "unclassified");
    assert_says(
        &project.rows("out/persistence/path.csv")[0]["unavailable"],
        &["did not converge"],
    );
    assert_says(
        &summary(&project, "structures")["unavailable"],
        &["no number of factors held up", "`k`"],
    );
    assert_eq!(summary(&project, "Q/origin=framework")["attributes"], "4");
}

#[test]
fn a_second_try_is_made_only_when_it_is_needed() {
    let (plain, retried) = (
        run_with(&["sweep.retry_iterations=20000"]),
        run_with(&["sweep.max_iterations=3", "sweep.retry_iterations=10000"]),
    );
    assert_eq!(summary(&plain, "sweep/k=4")["retried"], "FALSE");
    assert_eq!(summary(&retried, "sweep/k=4")["retried"], "TRUE");
    assert_eq!(
        plain.read("out/sweep/k=4/loadings.csv"),
        retried.read("out/sweep/k=4/loadings.csv")
    );
}

#[test]
fn an_attribute_with_no_item_makes_the_q_unavailable() {
    let project = simulated_project(
        "[stage.fit]\nop = 'factor'\nscores = 'scores.csv'\ndesign = 'design.csv'\n[stage.Q]\nop = 'q_matrix'\nfit = '@fit'",
    );
    project.write(
        "design.csv",
        project.read("design.csv").replace(",-1\n", ",0\n"),
    );
    assert_eq!(project.run(&["p.toml"])["stages"]["Q"]["unavailable"], 1);
}

#[test]
fn a_q_too_wide_for_a_model_is_written_unless_it_has_a_limit() {
    let project = simulated_project(
        "stage.design = { op = 'design', items = 'wide.csv', framework = 'kind' }
        stage.fit = { op = 'factor', scores = 'scores.csv', design = '@design', tolerance = 1e-2 }
        stage.Q = { op = 'q_matrix', fit = '@fit' }
        stage.limited = { op = 'q_matrix', fit = '@fit', each.max_attributes = [15, 16] }",
    );
    let design = project.rows("design.csv");
    let rows = (design.iter().enumerate())
        .map(|(at, row)| format!("{},Item {at},k{}\n", row["item"], at % 16));
    project.write(
        "wide.csv",
        format!("id,text,kind\n{}", String::from_iter(rows)),
    );
    let ended = project.run(&["p.toml", "--out", "out"]);
    assert_eq!(ended["stages"]["limited"]["unavailable"], 1);
    assert_eq!(project.rows("out/Q/q.csv")[0].len(), 17);
}

#[test]
fn the_results_are_the_same_on_any_number_of_threads() {
    let [one, four] = ["1", "4"].map(|jobs| {
        let project = simulated_project(PIPELINE);
        project.run(&[
            "p.toml",
            "--out",
            "out",
            "--set",
            "markers.k=5",
            "--jobs",
            jobs,
        ]);
        ["sweep", "persistence", "step2", "adopted", "Q"]
            .map(|stage| project.files(&format!("out/{stage}")))
    });
    assert!(one.iter().all(|files| !files.is_empty()) && one == four);
}
