//! Faulty scores, designs, anchors and settings get a message that names the place, and degenerate ones say what is missing.

use super::simulated_project;
use crate::support::{Project, assert_says};

const FIT: &str = "[stage.fit]\nop = 'factor'\nscores = 'scores.csv'\ndesign = 'design.csv'\n";
const DESIGN: &str = "[stage.design]\nop = 'design'\nitems = 'items.csv'\nframework = 'domain'\nanchors = 'anchors.csv'\n";

#[track_caller]
fn assert_stops(project: &Project, phrases: &[&str]) {
    let ended = project.itemflow(&["run", "p.toml"]);
    assert!(matches!(ended.status, 1 | 2), "{}", ended.stderr);
    assert_says(&ended.stderr, phrases);
}

fn edited(pipeline: &str, file: &str, from: &str, to: &str) -> Project {
    let project = simulated_project(pipeline);
    assert!(project.read(file).contains(from));
    project.write(file, project.read(file).replace(from, to));
    project
}

/// With the last item's scores computed from each row's cells.
fn with_last_column(score: impl Fn(&[&str]) -> String) -> Project {
    let project = simulated_project(FIT);
    let scores = project.read("scores.csv");
    let mut lines: Vec<String> = scores.lines().map(String::from).collect();
    for line in &mut lines[1..] {
        let cells: Vec<&str> = line.split(',').collect();
        *line = format!("{},{}", cells[..20].join(","), score(&cells));
    }
    project.write("scores.csv", lines.join("\n"));
    project
}

#[test]
fn unusable_scores_are_named() {
    assert_stops(
        &with_last_column(|_| "0.1".into()),
        &["scores.csv", "i20", "same score"],
    );
    for missing in ["NaN", "inf", "NA", ""] {
        assert_stops(
            &edited(FIT, "scores.csv", "w1,-0.3497", &format!("w1,{missing}")),
            &["scores.csv", "line 2", "i01"],
        );
    }
    assert_stops(&edited(FIT, "scores.csv", "i02", "i01"), &["i01", "twice"]);
    let project = simulated_project(FIT);
    project.write(
        "scores.csv",
        project
            .read("scores.csv")
            .lines()
            .take(11)
            .collect::<Vec<_>>()
            .join("\n"),
    );
    assert_stops(&project, &["10 words", "20 items"]);
}

#[test]
fn a_singular_correlation_matrix_leaves_out_only_what_needs_it() {
    let project = with_last_column(|cells| cells[19].into());
    project.run(&["p.toml"]);
    let summary = &project.rows("results/p/fit/summary.csv")[0];
    assert!(summary["bic"].parse::<f64>().unwrap().is_finite());
    assert_eq!((&*summary["rmsea"], &*summary["cfi"]), ("", ""));
    assert_says(&summary["note"], &["singular"]);
}

#[test]
fn faulty_designs_are_named() {
    assert_stops(&edited(FIT, "design.csv", "i07", "x07"), &["i07", "x07"]);
    assert_stops(
        &edited(FIT, "design.csv", "i01,1", "i01,2"),
        &["design.csv", "line 2", "F1"],
    );
    assert_stops(&edited(FIT, "design.csv", "F2", "f1"), &["two factors"]);
    assert_stops(
        &simulated_project(&format!("{FIT}k = 4")),
        &["`k` is 4", "5 columns"],
    );
}

#[test]
fn faulty_anchors_are_named() {
    assert_stops(
        &edited(DESIGN, "anchors.csv", "i07", "x07"),
        &["anchors.csv", "x07", "not in the bank"],
    );
    assert_stops(
        &edited(DESIGN, "anchors.csv", "b,2", "b,1"),
        &["anchors.csv", "line 6", "rank 1"],
    );
    assert_stops(
        &edited(DESIGN, "anchors.csv", "b,2", "e,2"),
        &["`e`", "a, b, c, d"],
    );
    assert_stops(
        &edited(DESIGN, "anchors.csv", "domain,c", "other,z"),
        &["`c`", "no anchor"],
    );
    assert_stops(
        &edited(DESIGN, "anchors.csv", "domain,b,2", "domian,b,2"),
        &["`domian`", "`domain`"],
    );
}

#[test]
fn settings_that_cannot_work_are_refused_before_anything_runs() {
    for (setting, phrase) in [
        ("k = 65", "64"),
        ("k = 64\nstructure = 'bifactor'", "64"),
        ("spike_path = []", "at least one"),
        ("spike_path = [0.0]", "1e-100"),
        ("tolerance = 0.0", "positive"),
        ("rotation = 'varimax'", "orthogonal"),
    ] {
        assert_says(
            &simulated_project(&format!("{FIT}{setting}")).run_to(2, &["p.toml"]),
            &[phrase],
        );
    }
}

#[test]
fn fits_of_several_specifications_are_not_taken_for_one_sweep() {
    let pipeline = format!(
        "{FIT}each.k = [5, 6]\neach.structure = ['oblique', 'orthogonal']\n[stage.count]\nop = 'persistence'\nfits = '@fit[*]'"
    );
    assert_stops(&simulated_project(&pipeline), &["both have K = 5"]);
}
