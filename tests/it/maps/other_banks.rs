//! The pipelines of the other two banks, on their real data.

use crate::support::{Project, repository};

/// Runs a shipped study into `out`.
fn run(study: &str, more: &[&str]) -> Project {
    let project = Project::new();
    let file = repository(&format!("pipelines/{study}/study.toml"));
    let data = format!("data={}", repository("../shared/data").display());
    let arguments = [file.to_str().unwrap(), "--set", &data, "--out", "out"];
    project.run(&[&arguments, more].concat());
    project
}

#[test]
#[ignore = "needs ../shared, and downloads MiniLM"]
fn spi_reaches_an_adopted_map_and_its_text_carries_topic_alone() {
    let project = run("spi", &[]);
    assert_eq!(project.rows("out/adopted/loadings.csv").len(), 70);
    let definitions = project.rows("out/step2_comparison/summary.csv");
    let verdicts: Vec<_> = definitions.iter().map(|row| &row["verdict"]).collect();
    assert_eq!(verdicts, ["bifactor"; 4]);
    let anchors = project.rows("out/design/depth=6,spec=AO/anchors.csv");
    assert_eq!(anchors.len(), 5 * 6);
    let near_duplicates = ["q_1027", "q_565"];
    let taken = anchors
        .iter()
        .filter(|row| near_duplicates.contains(&&*row["item"]));
    assert_eq!(taken.count(), 1);

    let opposite = &project.rows("out/direction/summary.csv")[1];
    let keyed = &project.rows("out/direction/agreement.csv")[0];
    let found = [
        &opposite["text"],
        &opposite["raw_ratings"],
        &opposite["keyed_ratings"],
        &keyed["pearson"],
    ];
    let rounded = found.map(|it| format!("{:.2}", it.parse::<f64>().unwrap()));
    assert_eq!(rounded, ["0.32", "-0.30", "0.30", "0.37"]);
    assert_eq!(
        project.rows("out/text_against_ratings/factors.csv").len(),
        5
    );
}

#[test]
#[ignore = "needs ../shared, and downloads MiniLM"]
fn probability_reaches_its_response_models() {
    let corpus = format!(
        "corpus.files=['{}']",
        repository("../shared/data/mathqa/test.json").display()
    );
    let project = run(
        "probability",
        &["--set", &corpus, "--set", "vocab.min_df=5"],
    );
    assert_eq!(project.rows("out/adopted/loadings.csv").len(), 24);
    let models = project.rows("out/model_comparison/table.csv");
    assert_eq!(models.len(), 13);
    let initial = models.iter().filter(|model| model["revision"] == "initial");
    assert_eq!(
        initial
            .filter(|model| model["BIC"].parse::<f64>().is_ok())
            .count(),
        6
    );
}
