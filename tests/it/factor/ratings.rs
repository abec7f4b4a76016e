//! Ratings with missing cells, and the methods that need no corpus, against psych.
//!
//! The items and ratings are the demo's. `fixtures/ratings` has simulated vectors, and what R 4.5 gave for the
//! reverse-scored ratings: psych 2.6.1's `fa`, `factor.congruence` and
//! `fa.parallel` with 200 iterations (its simulated draws for complete scores, and for the ratings its
//! resampled ones, which have missing cells); and `cor` for the pairs. Whether R08 is missing depends on R07, so
//! the ratings' correlations are those of lavaan 0.6.14's saturated model, and their factors are rotated by
//! minimising the oblimin criterion with `optim`.

use super::{assert_agrees, simulated};
use crate::support::{Project, assert_says, repository};
use numerics::statistics::moments::quantile;
use serde_json::{Value, json};
use std::fs;

const STAGES: &str = r#"
[stage]
items = { op = "items", file = "items.csv" }
ratings = { op = "responses", items = "@items", file = "ratings.csv", scale = [1, 5] }
fit = { op = "factor", scores = "@ratings", design = "design.csv", each.structure = ["oblique", "bifactor"] }
efa = { op = "efa", scores = "@ratings", each.k = [3, 4] }
pseudo = { op = "pseudo_factor", vectors = "vectors.csv", k = 4, each.rotation = ["oblimin", "varimax"] }
compare = { op = "compare", baseline = "@pseudo[rotation=oblimin]", fit = "@efa[k=3]" }
across = { op = "compare", baseline = "@fit[structure=oblique]", fit = "@pseudo[rotation=oblimin]", matching = "one_to_one" }
pairs = { op = "compare_pairs", vectors = "vectors.csv", ratings = "@ratings", items = "@items", framework = "trait" }
near = { op = "near_duplicates", vectors = "vectors.csv", items = "@items" }
parallel = { op = "parallel_analysis", each.of = { scores = { scores = "scores.csv" }, ratings = { scores = "@ratings" } } }
"#;

fn stored(path: &str) -> String {
    fs::read_to_string(repository(path)).unwrap()
}

pub fn project() -> Project {
    Project::with(&[
        ("items.csv", &stored("pipelines/demo/data/rating-items.csv")),
        ("ratings.csv", &stored("pipelines/demo/data/ratings.csv")),
        ("vectors.csv", &stored("tests/fixtures/ratings/vectors.csv")),
        ("design.csv", &stored("tests/fixtures/ratings/design.csv")),
        ("scores.csv", &simulated("scores.csv")),
        ("p.toml", STAGES),
    ])
}

/// Runs one stage into `out`, with these `--set`s.
pub fn arguments<'a>(stage: &'a str, settings: &[&'a str]) -> Vec<&'a str> {
    let sets = settings.iter().flat_map(|setting| ["--set", setting]);
    ["p.toml", "--out", "out", "--only", stage]
        .into_iter()
        .chain(sets)
        .collect()
}

fn ran(stage: &str, settings: &[&str]) -> Project {
    let project = project();
    assert_eq!(project.run(&arguments(stage, settings))["unavailable"], 0);
    project
}

fn expected(name: &str) -> Value {
    serde_json::from_str::<Value>(&stored("tests/fixtures/ratings/expected.json")).unwrap()[name]
        .take()
}

/// Some columns of a file under `out`, as a list of rows.
fn numbers(project: &Project, file: &str, columns: &[&str]) -> Vec<Vec<f64>> {
    let rows = project.rows(&format!("out/{file}")).into_iter();
    rows.map(|row| columns.iter().map(|&it| row[it].parse().unwrap()).collect())
        .collect()
}

#[test]
fn pseudo_factors_and_the_efa_of_ratings_are_psychs() {
    let project = ran("pseudo", &[]);
    project.run(&arguments("efa", &[]));
    for (task, name) in [
        ("pseudo/rotation=oblimin", "pseudo_oblimin"),
        ("pseudo/rotation=varimax", "pseudo_varimax"),
        ("efa/k=4", "efa"),
    ] {
        // psych's optimiser stops at about four decimals.
        assert_agrees(
            &project.json(&format!("out/{task}/result.json")),
            &expected(name),
            1e-4,
            name,
        );
    }
    let cells = project.rows("out/pseudo/rotation=oblimin/loadings.csv");
    assert_eq!(cells.len(), 24 * 4);
    for (at, cell) in cells.iter().enumerate() {
        let loading = &expected("pseudo_oblimin")["loadings"][at / 4][at % 4];
        assert_agrees(
            &cell["loading"].parse().unwrap(),
            loading,
            1e-4,
            "a tidy loading",
        );
        assert_eq!(
            cell["selected"] == "TRUE",
            loading.as_f64().unwrap().abs() > 0.3
        );
    }
}

#[test]
fn oblique_fits_of_different_k_are_compared_as_in_r() {
    let project = ran("compare", &[]);
    let pairs = &numbers(
        &project,
        "compare/summary.csv",
        &["pair_r", "pair_agreement"],
    )[0];
    let found = json!({
        "congruence": numbers(&project, "compare/congruence.csv", &["phi"]).concat(),
        "pair_r": pairs[0],
        "pair_agreement": pairs[1],
    });
    assert_agrees(&found, &expected("compare"), 1e-4, "compare");
}

#[test]
fn a_fit_of_ratings_is_compared_with_pseudo_factors_by_reference_or_as_files() {
    let project = ran("across", &[]);
    let findings = project.read("out/across/findings.txt");
    assert_says(
        &findings,
        &["cosines", "400 persons", "per factor: enjoyment 0.9"],
    );
    let factors = project.read("out/across/factors.csv");
    project.write(
        "a.json",
        project.read("out/fit/structure=oblique/result.json"),
    );
    project.write(
        "b.json",
        project.read("out/pseudo/rotation=oblimin/result.json"),
    );
    let files = ["across.baseline='./a.json'", "across.fit='./b.json'"];
    assert_eq!(project.run(&arguments("across", &files))["ran"], 0);
    assert_eq!(project.read("out/across/factors.csv"), factors);
}

#[test]
fn text_is_set_against_raw_and_keyed_ratings_however_they_were_scored() {
    for settings in [&[][..], &["ratings.reverse=false", "pairs.keyed=false"]] {
        let project = ran("pairs", settings);
        let means = numbers(
            &project,
            "pairs/summary.csv",
            &["pairs", "text", "raw_ratings", "keyed_ratings"],
        );
        // The correlations come from an EM algorithm, which stops at about four decimals.
        assert_agrees(&json!(means), &expected("pair_means"), 1e-4, "means");
        let agreement = numbers(&project, "pairs/agreement.csv", &["pearson", "spearman"]);
        assert_agrees(
            &json!(agreement),
            &expected("pair_agreement"),
            1e-4,
            "agreement",
        );
        assert_says(
            &project.read("out/pairs/findings.txt"),
            &["topic, not direction"],
        );
    }
    let unkeyed = ran("pairs", &["ratings.reverse=false"]);
    assert_says(
        &unkeyed.read("out/pairs/findings.txt"),
        &["do not follow the bank's `keying`"],
    );
}

#[test]
fn near_duplicates_are_listed_from_the_closest_down_to_the_threshold() {
    let closest: Vec<f64> = serde_json::from_value(expected("closest")).unwrap();
    let threshold = format!("near.threshold={}", closest[2] - 1e-6);
    let project = ran("near", &[&threshold]);
    let cosines = numbers(&project, "near/pairs.csv", &["cosine"]).concat();
    assert_agrees(&json!(cosines), &json!(closest), 1e-7, "cosines");
    let first = &project.rows("out/near/pairs.csv")[0];
    assert_eq!((&*first["item"], &*first["other"]), ("R01", "R05"));
    assert_says(&first["other_text"], &["I do not enjoy"]);
    assert_eq!(project.rows("out/near/nearest.csv").len(), 24);
}

#[test]
fn parallel_analysis_is_psychs() {
    let project = ran("parallel", &["parallel.replications=1000"]);
    for (of, wanted) in expected("parallel").as_object().unwrap() {
        let counts = numbers(
            &project,
            &format!("parallel/of={of}/summary.csv"),
            &["factors", "components"],
        );
        assert_agrees(&json!(counts[0]), &wanted["counts"], 0.0, of);
        let columns = ["observed", "null_mean", "null_quantile"];
        let rows = numbers(
            &project,
            &format!("parallel/of={of}/eigenvalues.csv"),
            &columns,
        );
        assert_eq!(rows.len(), wanted["observed"].as_array().unwrap().len());
        for (at, row) in rows.iter().enumerate() {
            let psychs = |column: &str| wanted[column][at].as_f64().unwrap();
            assert!(
                (row[0] - psychs("observed")).abs() < 1e-4,
                "{of} {at}: {row:?}"
            );
            // Four standard errors of the difference between the means of 200 and 1,000 draws.
            let error = 4.0 * psychs("null_sd") * (1.0 / 200.0 + 1.0 / 1000.0_f64).sqrt();
            assert!(
                (row[1] - psychs("null_mean")).abs() < error,
                "{of} {at}: {row:?}"
            );
            // The first factor's draws have a long tail, so the .95 quantile is placed by its rank among psych's.
            let band = psychs("null_quantile_885")..psychs("null_max");
            assert!(band.contains(&row[2]), "{of} {at}: {row:?}");
        }
    }
    assert_eq!(quantile(vec![8.0, 1.0, 4.0, 2.0], 0.75), Some(5.0));
}

#[test]
fn the_random_data_depend_on_the_seed_and_not_on_the_threads() {
    let eigenvalues = |seed: &str, jobs: &str| {
        let project = project();
        let settings = ["parallel.replications=6", seed];
        project.run(&[arguments("parallel", &settings), vec!["--jobs", jobs]].concat());
        project.files("out/parallel")
    };
    let first = eigenvalues("parallel.seed=1", "1");
    assert!(first == eigenvalues("parallel.seed=1", "3"));
    assert!(first != eigenvalues("parallel.seed=2", "1"));
}

#[test]
#[ignore = "downloads MiniLM"]
fn the_demos_examples_run() {
    let project = Project::new();
    project.says(&["init"]);
    let examples = ["ratings.toml", "no-corpus.toml", "other-methods.toml"];
    assert_eq!(project.run(&examples)["unavailable"], 0);
    let report = project.read("results/ratings/report/report.html");
    assert_says(&report, &["topic, not direction", "Congruence per factor"]);
    let counts = project.rows("results/other-methods/parallel/of=answers/summary.csv");
    assert_eq!(counts[0]["rows"], "2000");
}
