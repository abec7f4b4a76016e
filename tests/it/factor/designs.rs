//! The `design` op, and how a design meets the scores.

use super::{simulated, simulated_project};
use crate::support::Project;

fn design_of(items: &str, design: &str) -> Project {
    simulated_project(&format!(
        "[stage.items]\nop = 'items'\nfile = 'items.csv'\n{items}\n[stage.design]\nop = 'design'\nitems = '@items'\n{design}"
    ))
}

fn present_on(project: &Project, factor: &str) -> Vec<String> {
    project.run(&["p.toml"]);
    let rows = project.rows("results/p/design/design.csv");
    rows.iter()
        .filter(|row| row[factor] == "1")
        .map(|row| row["item"].clone())
        .collect()
}

const ANCHORED: &str = "framework = 'domain'\nanchors = 'anchors.csv'\n";

#[test]
fn anchor_zeros_give_the_reference_design() {
    let project = design_of("", &format!("{ANCHORED}depth = 2\nanchor_zeros = true"));
    project.run(&["p.toml"]);
    let expected = simulated("anchor-zero-k4/design.csv").replace("F1,F2,F3,F4", "a,b,c,d");
    assert_eq!(project.read("results/p/design/design.csv"), expected);
}

#[test]
fn the_next_anchor_moves_up_for_a_dropped_item() {
    assert_eq!(
        present_on(
            &design_of("drop = ['i06']", &format!("{ANCHORED}depth = 2")),
            "b"
        ),
        ["i07", "i08"]
    );
}

#[test]
fn a_depth_beyond_the_anchors_takes_them_all() {
    assert_eq!(
        present_on(&design_of("", &format!("{ANCHORED}depth = 6")), "a"),
        ["i01", "i02", "i03"]
    );
}

#[test]
fn without_anchors_every_membership_is_present() {
    assert_eq!(
        present_on(&design_of("", "framework = 'domain'"), "d"),
        ["i16", "i17", "i18", "i19", "i20"]
    );
    assert_eq!(present_on(&design_of("", "factors = 2"), "F2").len(), 20);
}

#[test]
fn a_designs_rows_are_matched_by_id() {
    let project = simulated_project(
        "[stage.fit]\nop = 'factor'\nscores = 'scores.csv'\neach.design = { given = { design = 'design.csv' }, reversed = { design = 'reversed.csv' } }",
    );
    let design = project.read("design.csv");
    let mut lines: Vec<&str> = design.lines().collect();
    lines[1..].reverse();
    project.write("reversed.csv", lines.join("\n"));
    project.run(&["p.toml"]);
    assert_eq!(
        project.files("results/p/fit/design=given"),
        project.files("results/p/fit/design=reversed")
    );
}
