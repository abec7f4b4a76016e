//! The variant files that are shipped, on a small copy of the demo.

use super::assert_row;
use crate::encoding::fixtures::{copy_tiny_model, edit_json};
use crate::support::{Project, repository};
use serde_json::json;
use std::fs;

/// Each variant, with every task that it runs after the base study and the variants before it.
const VARIANTS: [(&str, &str); 10] = [
    ("refit", "agreement 1, refit 1"),
    ("cutoff-35", "Y 1, agreement 1, refit 1, vocab 1"),
    ("cutoff-50", "Y 1, agreement 1, refit 1, vocab 1"),
    ("dot", "Y 1, agreement 1, refit 1"),
    ("spike-paths", "agreement 2, refit 2"),
    ("halves", "agreement 2, refit 2, subsample 2"),
    ("subsamples", "agreement 20, refit 20, subsample 20"),
    ("sensitivity", "report 1, sensitivity 1"),
    (
        "drop-items",
        "Y 1, agreement 1, embed_items 1, items 1, refit 1",
    ),
    (
        "encoders",
        "Y 1, agreement 1, embed 1 encoding, embed_items 1 encoding, refit 1",
    ),
];

/// A base with the tiny encoder, one corpus, and two specifications of three fits each.
const SMALL: &str = r#"
extends = "study.toml"
unset = ["stage.corpus.each.corpus.E", "stage.design.each.spec.AZ", "stage.sweep.exclude"]
targets = ["adopted", "census", "anchor_items", "factor_composition", "item_examples", "definition_stability", "covariance_residuals", "diagnostic_screen"]
vars.model = "./tiny"
stage.design.each = { framework = ["content"], depth = [2, 4] }
stage.sweep = { each.k = "4:6", tolerance = 0.01 }
stage.persistence.profiles = [{ cutoff = 0.7, horizon = 1 }]
stage.markers.k = 5
stage.step2 = { rank = false, tolerance = 0.01 }
"#;

fn small_demo() -> Project {
    let project = Project::with(&[("small.toml", SMALL)]);
    project.itemflow(&["init"]).expect(0);
    copy_tiny_model(&project.path("tiny"));
    project.run(&["small.toml"]);
    project
}

/// Runs a file on the small base, and lists the stages that ran tasks and those that encoded.
#[track_caller]
fn ran(project: &Project, name: &str, more: &[&str]) -> String {
    let file = format!("{name}.toml");
    let counts = project.run(&[&[&file, "--base", "small.toml", "--out", name], more].concat());
    assert_eq!(counts["unavailable"], 0, "{name}: {counts}");
    let stages = counts["stages"].as_object().unwrap().iter();
    let mut listed: Vec<String> = stages
        .filter(|(_, counts)| counts["ran"] != 0)
        .map(|(stage, counts)| {
            let encoded = counts["shards_ran"].as_u64().is_some_and(|count| count > 0);
            let encoding = if encoded { " encoding" } else { "" };
            format!("{stage} {}{encoding}", counts["ran"])
        })
        .collect();
    listed.sort();
    listed.join(", ")
}

#[test]
fn each_variant_runs_only_what_it_changes() {
    let project = small_demo();
    copy_tiny_model(&project.path("other"));
    edit_json(
        &project.path("other/config.json"),
        json!({ "rms_norm_eps": 1e-4 }),
    );
    for (name, expected) in VARIANTS {
        let more: &[&str] = match name {
            "encoders" => &["--set", "encoders=['./other']"],
            _ => &[],
        };
        assert_eq!(ran(&project, name, more), expected, "{name}");
    }
    assert_eq!(
        project.rows("sensitivity/sensitivity/table.csv").len(),
        6 + 27
    );
    assert_row(
        &project.rows("drop-items/agreement/summary.csv")[0],
        "shared_items=38",
    );
}

#[test]
fn robustness_repeats_the_search_and_publishes_only_its_tables() {
    let project = small_demo();
    let ran = ran(&project, "robustness", &[]);
    assert!(
        ran.contains("sweep 150") && !ran.contains("encoding"),
        "{ran}"
    );
    let files = project.files("robustness");
    assert!(files.keys().all(|path| !path.starts_with("sweep/")));

    let rows = |file: &str| project.rows(&format!("robustness/{file}"));
    let total = |file: &str, column: &str| -> usize {
        rows(file)
            .iter()
            .map(|row| row[column].parse::<usize>().unwrap())
            .sum()
    };
    assert_eq!(total("count_recurrence/outcomes.csv", "repeats"), 2 * 25);
    assert_eq!(total("bifactor_wins/table.csv", "count"), 4 * 25);
    assert_eq!(rows("step2_counts/table.csv").len(), 25);
    assert_row(
        &rows("cell_recurrence/summary.csv")[0],
        "fits=25, k=5, other_k=0, k_by_hand=TRUE",
    );
    assert_eq!(rows("cell_recurrence/cells.csv").len(), 40 * 5);
}

#[test]
fn the_variants_are_short_and_the_same_in_both_studies() {
    let lines = |study: &str, name: &str| -> Vec<String> {
        let text =
            fs::read_to_string(repository(&format!("pipelines/{study}/{name}.toml"))).unwrap();
        let lines = text.lines().filter(|line| !line.starts_with('#'));
        lines.map(String::from).collect()
    };
    for (name, _) in VARIANTS {
        let (demo, timss) = (lines("demo", name), lines("timss2011", name));
        assert!(demo.len() < 10 && timss.len() < 10, "{name}");
        let has_own_values = name.starts_with("cutoff") || name == "drop-items";
        assert_eq!(demo != timss, has_own_values, "{name}");
    }
    assert_eq!(
        lines("demo", "robustness"),
        lines("timss2011", "robustness")
    );
}
