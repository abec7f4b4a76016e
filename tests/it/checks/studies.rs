//! The shipped pipelines: on the TIMSS data against the paper's figures, and the demo's.

use super::{assert_close, numbers};
use crate::support::{Project, repository};
use std::fs;

/// Stands in for the study that `checks.toml` extends, with the reference scores and design for its text side.
const STUDY: &str = r#"
[vars]
data = "${shared}/data"

[stage.items]
op = "items"
file = "${data}/timss2011_g8/items.csv"

[stage.adopted]
op = "factor"
scores = "${shared}/reference/factor/scores.csv"
design = "${shared}/reference/factor/step2-bifactor/design.csv"
structure = "bifactor"
"#;

#[test]
#[ignore = "needs ../shared"]
fn timss_has_the_papers_pair_counts_and_response_skewness() {
    let shared = repository("../shared");
    let shipped = fs::read_to_string(repository("pipelines/timss2011/checks.toml")).unwrap();
    let shipped: toml::Table = shipped.parse().unwrap();
    let mut stages = shipped["stage"].as_table().unwrap().clone();
    let kept = ["all_responses", "all_irt", "shape", "residual_geometry"];
    stages.retain(|name, _| kept.contains(&name));
    let matrices = stages["shape"]["each"]["matrix"].as_table_mut().unwrap();
    matrices.retain(|name, _| name == "responses");
    let checks = toml::Table::from_iter([
        ("extends".into(), "study.toml".into()),
        ("stage".into(), stages.into()),
    ]);
    let project = Project::with(&[
        (
            "study.toml",
            &STUDY.replace("${shared}", shared.to_str().unwrap()),
        ),
        ("checks.toml", &checks.to_string()),
    ]);
    project.run(&["checks.toml", "--out", "out"]);

    assert_eq!(
        numbers(&project, "residual_geometry/summary.csv", &["pairs"]),
        [316.0, 262.0, 262.0, 217.0]
    );
    let extremes = ["skewness_min", "skewness_max", "excess_kurtosis_max"];
    let found = numbers(&project, "shape/matrix=responses/summary.csv", &extremes);
    assert_close(&found, &[-2.74, 1.97, 5.53], 0.005);
}

#[test]
#[ignore = "downloads MiniLM"]
fn the_demo_has_every_check_and_a_held_out_table() {
    let project = Project::new();
    project.itemflow(&["init"]).expect(0);
    let counts = project.run(&["checks.toml", "--out", "out"]);
    assert_eq!(counts["unavailable"], 0);
    let pairs = numbers(&project, "residual_geometry/summary.csv", &["pairs"]);
    assert_eq!(pairs, [774.0, 663.0, 663.0, 561.0]);
    assert_eq!(project.rows("out/parameter_prediction/table.csv").len(), 4);

    // Its responses are simulated from the framework's Q.
    project.run(&["held-out.toml", "--out", "held", "--set", "folds=2"]);
    let models = project.rows("held/held_out_comparison/table.csv");
    let best = models.iter().find(|row| row["held_out_rank"] == "1");
    assert_eq!((models.len(), &*best.unwrap()["origin"]), (13, "framework"));
}
