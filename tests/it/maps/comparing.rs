//! `compare`, `cell_stability` and `count_stability`.

use super::{SmallMap, assert_row, output, small_project};
use crate::support::{Project, assert_says};
use serde_json::{Value, json};

const A_WITH_B: &str = "general_r=0.805145517109, general_phi=0.993991040431, min_group_phi=0.938105772458, \
    max_group_rmsd=0.12747548784, collision=FALSE, free_cells=9, pip_r=0.754474327419, agreement=0.666666666667, jaccard=0.5";

fn comparison(baseline: &str, fit: &str) -> Project {
    small_project(&format!(
        "op = 'compare'\nbaseline = '{baseline}.json'\nfit = '{fit}.json'"
    ))
}

#[test]
fn exchanged_and_reversed_columns_are_matched() {
    let project = comparison("a", "b");
    assert_row(&output(&project, "summary.csv")[0], A_WITH_B);
    assert_row(
        &output(&project, "factors.csv")[2],
        "baseline_factor=S2, factor=S1, flipped=TRUE, phi=0.947622554474, r=0.928520378682, rmsd=0.122474487139",
    );
    assert_row(
        &output(&project, "cells.csv")[3],
        "item=b, baseline_factor=S2, baseline_loading=-0.3, loading=-0.1, baseline_selected=TRUE, selected=FALSE",
    );
    assert_says(
        &project.read("results/p/s/findings.txt"),
        &["0.9381", "0.8051"],
    );
}

#[test]
fn fits_of_different_k_are_matched_from_the_narrower() {
    let matched = "min_group_phi=0.947622554474, collision=FALSE";
    assert_row(
        &output(&comparison("a", "narrow"), "summary.csv")[0],
        &format!("{matched}, baseline_unmatched=S1, unmatched="),
    );
    assert_row(
        &output(&comparison("narrow", "a"), "summary.csv")[0],
        &format!("{matched}, baseline_unmatched=, unmatched=S1"),
    );
}

#[test]
fn fits_of_different_banks_are_compared_on_their_shared_items() {
    let project = comparison("a", "shorter");
    assert_row(
        &output(&project, "summary.csv")[0],
        "shared_items=5, general_r=0.848121136935, min_group_phi=0.905926979913",
    );
    let strange = SmallMap(vec![("z", 0.5, vec![(0.1, 0.1)])]);
    project.write("shorter.json", strange.json().to_string());
    assert_says(
        &project.run_to(1, &["p.toml"]),
        &["shorter.json", "share no item"],
    );
}

#[test]
fn a_collision_is_reported_and_not_repaired() {
    let project = comparison("twins", "b");
    assert_row(
        &output(&project, "summary.csv")[0],
        "collision=TRUE, min_group_phi=, jaccard=, general_r=0.805145517109, unmatched=S1",
    );
    assert!(output(&project, "cells.csv").is_empty());
    assert_says(&project.read("results/p/s/findings.txt"), &["inadmissible"]);
}

#[test]
fn an_unconverged_fit_is_not_compared() {
    assert_eq!(
        comparison("a", "unconverged").run(&["p.toml"])["unavailable"],
        1
    );
}

#[test]
fn cells_are_counted_over_the_fits_that_align() {
    let fits =
        ["a", "b", "narrow", "twins", "unconverged"].map(|it| format!("fits.{it} = '{it}.json'\n"));
    let project = small_project(&format!(
        "op = 'cell_stability'\nbaseline = 'a.json'\npairwise = true\n{}",
        fits.concat()
    ));
    assert_row(
        &output(&project, "summary.csv")[0],
        "fits=5, counted=2, collision=1, other_k=1, unusable=1, always_present=2, mixed=1, always_free=9, \
         selected_throughout=3, changing=3, never_selected=3",
    );
    let cells = output(&project, "cells.csv");
    assert_row(
        &cells[2],
        "item=b, factor=S1, class=mixed, fits=2, selected=2, imposed=1",
    );
    assert_row(
        &cells[3],
        "item=b, factor=S2, class=always free, selected_share=0.5, mean_loading=-0.2",
    );
    let pairs = output(&project, "pairs.csv");
    assert_eq!(pairs.len(), 6);
    assert_row(&pairs[0], A_WITH_B);
    let fits = output(&project, "fits.csv");
    assert_row(&fits[3], "source=twins, status=collision");
    assert_says(&fits[4]["unavailable"], &["did not converge"]);
}

/// A search under one profile.
fn search(k: Option<usize>, layer: &str, persistent: &[usize]) -> Value {
    let reading =
        json!({ "cutoff": 0.85, "horizon": 1, "persistent": persistent, "k": k, "layer": layer });
    json!({ "fits": [], "counts": {}, "comparisons": [], "profiles": [reading] })
}

#[test]
fn counts_and_layers_are_tallied_against_the_baseline() {
    let searches = [
        search(Some(7), "L1", &[7]),
        search(Some(7), "L2", &[4, 7]),
        search(Some(9), "L1", &[7, 9]),
        search(Some(9), "L1", &[9]),
        search(None, "L3", &[]),
    ];
    let project = Project::new();
    let mut pipeline = "[stage.s]\nop = 'count_stability'\nbaseline = '0.json'\n".to_owned();
    for (number, search) in searches.iter().enumerate() {
        project.write(&format!("{number}.json"), search.to_string());
        pipeline += &format!("repeats.{number} = '{number}.json'\n");
    }
    project.write("p.toml", &pipeline);
    assert_row(
        &output(&project, "summary.csv")[0],
        "baseline_k_p=7, repeats=5, same_k_p=2, same_layer=3, baseline_k_persists=3",
    );
    let outcomes = output(&project, "outcomes.csv");
    assert_eq!(outcomes.len(), 4);
    assert_row(
        &outcomes[0],
        "k_p=9, layer=L1, repeats=2, share=0.4, as_baseline=FALSE",
    );
    assert_row(&outcomes[2], "k_p=7, layer=L1, repeats=1, as_baseline=TRUE");

    project.write("p.toml", pipeline.replace("baseline =", "baseline.other ="));
    assert_says(
        &project.run_to(1, &["p.toml"]),
        &["no search in `baseline`"],
    );
}
