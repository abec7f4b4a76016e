//! The response stages together: simulation, revision, fits and their comparison.

use super::case::{Case, number};
use crate::support::assert_says;
use std::collections::BTreeSet;

const STUDY: &str = r#"
[stage.responses]
op = "responses"
file = "responses.csv"

[stage.hull]
op = "hull"
monotone = false
q = "q.csv"
responses = "@responses"

[stage.cdm]
op = "gdina"
monotone = false
responses = "@responses"
each.revision = { initial = { q = "q.csv" }, revised = { q = "@hull" } }
each.distribution = ["saturated", "higher_order"]

[stage.irt]
op = "irt"
responses = "@responses"

[stage.models]
op = "compare_models"
fits = "@cdm[*]"
irt = "@irt"
"#;

fn study() -> Case {
    let case = Case::simulated("small-k3");
    case.project.write("study.toml", STUDY);
    case
}

/// The given columns of the comparison, a line per model, sorted.
fn comparison(case: &Case, columns: &[&str]) -> Vec<String> {
    let rows = case.project.rows("out/models/table.csv");
    let mut lines: Vec<_> = rows
        .iter()
        .map(|row| {
            columns
                .iter()
                .map(|&column| &*row[column])
                .collect::<Vec<_>>()
                .join("/")
        })
        .collect();
    lines.sort();
    lines
}

#[test]
fn models_are_ranked_as_their_criteria_in_r_rank_them() {
    let case = study();
    case.project.run(&["study.toml", "--out", "out"]);
    assert_eq!(
        comparison(
            &case,
            &[
                "revision",
                "distribution",
                "n_parameters",
                "AIC_rank",
                "BIC_rank"
            ]
        ),
        [
            "//30/5/5",
            "initial/higher_order/56/4/3",
            "initial/saturated/57/3/4",
            "revised/higher_order/50/2/2",
            "revised/saturated/51/1/1"
        ]
    );
    let findings = case.project.read("out/models/findings.txt");
    assert_says(
        &findings,
        &[
            "AIC favours G-DINA (saturated, revised), but only 5.4 points ahead",
            "BIC favours G-DINA (saturated, revised), tied with G-DINA (higher_order, revised)",
            "5 of 5 ranked",
        ],
    );

    let summary = &case.project.rows("out/hull/summary.csv")[0];
    let memberships = |file| case.project.read(file).matches(",1").count();
    assert_eq!(
        summary["initial_memberships"],
        memberships("q.csv").to_string()
    );
    assert_eq!(
        summary["revised_memberships"],
        memberships("out/hull/q.csv").to_string()
    );
    let edits = case.project.read("out/hull/edits.csv");
    assert_says(&edits, &["I01,A3,addition", "I07,A2,removal"]);
    assert_eq!(
        summary["additions"],
        edits.matches("addition").count().to_string()
    );
    assert_eq!(
        summary["removals"],
        edits.matches("removal").count().to_string()
    );
}

#[test]
fn unavailable_and_unconverged_fits_stay_as_rows_without_a_rank() {
    let case = study();
    case.project.run(&[
        "study.toml",
        "--out",
        "out",
        "--set",
        "hull.max_steps=1",
        "--set",
        "irt.max_iterations=1",
    ]);
    assert_eq!(
        comparison(&case, &["revision", "converged", "AIC_rank"]),
        [
            "/FALSE/",
            "initial/TRUE/1",
            "initial/TRUE/2",
            "revised//",
            "revised//"
        ]
    );
    assert_eq!(
        case.project
            .read("out/models/table.csv")
            .matches("step limit")
            .count(),
        2
    );
    assert_says(
        &case.project.read("out/models/findings.txt"),
        &["2 of 5 ranked", "BIC favours G-DINA (higher_order"],
    );
}

#[test]
fn fits_of_different_responses_are_not_ranked() {
    let case = study();
    case.project.write(
        "other.csv",
        case.project
            .read("responses.csv")
            .replacen("\n0,", "\n1,", 1),
    );
    assert_says(
        &case
            .project
            .run_to(1, &["study.toml", "--set", "irt.responses=other.csv"]),
        &["the 2PL", "different responses"],
    );
}

#[test]
fn the_thread_count_changes_no_byte() {
    let [one, three] = ["1", "3"].map(|jobs| {
        let case = study();
        case.project
            .run(&["study.toml", "--out", "out", "--jobs", jobs]);
        ["hull", "cdm", "irt", "models"].map(|stage| case.project.files(&format!("out/{stage}")))
    });
    assert!(one == three && one.iter().all(|files| !files.is_empty()));
}

#[test]
fn booklets_rotate_and_a_seed_fixes_the_sample() {
    let case = Case::simulated("booklet-k4");
    case.project.write("p.toml", "[stage.s]\nop = 'simulate'\nq = 'q.csv'\nblocks = 5\nblocks_per_booklet = 2\neach.seed = [1, 2]\neach.persons = [50, 60]");
    case.project.run(&["p.toml", "--out", "out"]);
    let sample = |labels| case.project.read(&format!("out/s/{labels}/responses.csv"));
    assert!(sample("persons=60,seed=1").starts_with(&sample("persons=50,seed=1")));
    assert_ne!(sample("persons=50,seed=1"), sample("persons=50,seed=2"));

    let truth = case
        .project
        .rows("out/s/persons=50,seed=1/probabilities.csv");
    for (person, answers) in case
        .project
        .rows("out/s/persons=50,seed=1/responses.csv")
        .iter()
        .enumerate()
    {
        let blocks = [person % 5 + 1, (person + 1) % 5 + 1].map(|block| block.to_string());
        assert!(
            truth
                .iter()
                .all(|cell| blocks.contains(&cell["block"]) != answers[&cell["item"]].is_empty())
        );
    }
    let mix: BTreeSet<_> = truth
        .iter()
        .filter(|cell| cell["group"] == "1")
        .map(|cell| (&cell["block"], &cell["mastered"]))
        .collect();
    // Every block has every attribute, but for one attribute with only four items.
    assert_eq!(mix.len(), 5 * 3 + 4);
}

#[test]
fn the_truth_is_recovered_from_600_000_persons() {
    let case = Case::simulated("small-k3");
    let simulation = "stage.truth = { op = 'simulate', q = 'q.csv', persons = 600000, blocks = 5, blocks_per_booklet = 4, rule = 'conjunctive' }";
    let fits = "stage.cdm = { op = 'gdina', q = 'q.csv', responses = '@truth', distribution = 'higher_order' }\nstage.irt = { op = 'irt', responses = '@truth' }";
    case.project
        .write("p.toml", format!("{simulation}\n{fits}"));
    case.project.run(&["p.toml", "--out", "out"]);
    let rows = |file| case.project.rows(&format!("out/{file}.csv"));
    for summary in [&rows("cdm/summary")[0], &rows("irt/summary")[0]] {
        assert_eq!(
            [&summary["persons"], &summary["eligible"]],
            ["600000", "TRUE"]
        );
    }
    assert!(number(&rows("cdm/summary")[0]["pair_rms"]) < 1e-3);
    for (fitted, truth) in rows("cdm/probabilities")
        .iter()
        .zip(rows("truth/probabilities"))
    {
        let error = number(&fitted["probability"]) - number(&truth["probability"]);
        assert!(
            error.abs() < 4.0 * number(&fitted["se"]),
            "{fitted:?} is not {truth:?}"
        );
    }
    for (fitted, truth) in rows("cdm/attributes").iter().zip(rows("truth/attributes")) {
        assert!(
            ["slope", "intercept"]
                .iter()
                .all(|&name| (number(&fitted[name]) - number(&truth[name])).abs() < 0.1),
            "{fitted:?} is not {truth:?}"
        );
    }
}
