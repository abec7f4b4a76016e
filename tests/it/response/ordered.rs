//! Ordered categories and the 3PL, against mirt and CDM.

use super::absolute_fit::assert_summary;
use super::case::{number, with_fixtures};
use crate::support::{Project, assert_says};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;
use serde_json::{Value, json};

pub const MIXED: &str =
    "model = 'gpcm', item_models = { 3pl = ['I1', 'I2', 'I3', 'I4'], graded = ['I11', 'I12'] }";

/// A project with the case's files. `r` has booklets, `w` also weights, and `complete` neither.
pub fn project(stages: &str) -> Project {
    with_fixtures("ordered", &        format!(
            "[stage]
             r = {{ op = 'responses', file = 'responses.csv', scale = [0, 4], ignore = ['weight'] }}
             w = {{ op = 'responses', file = 'responses.csv', scale = [0, 4], weight_column = 'weight' }}
             complete = {{ op = 'responses', file = 'complete.csv', scale = [0, 4] }}
             {stages}"
        ),
    )
}

pub fn run(stages: &str) -> Project {
    let project = project(stages);
    assert_eq!(project.run(&["p.toml", "--out", "out"])["unavailable"], 0);
    project
}

/// A column begins with the peer's numbers.
#[track_caller]
pub fn assert_column(project: &Project, file: &str, column: &str, theirs: &Value, allowed: f64) {
    let theirs = theirs.as_array().cloned().unwrap_or(vec![theirs.clone()]);
    let rows = project.rows(&format!("out/{file}.csv"));
    assert!(rows.len() >= theirs.len());
    for (row, theirs) in rows.iter().zip(theirs) {
        let difference = number(&row[column]) - theirs.as_f64().unwrap();
        assert!(
            difference.abs() <= allowed,
            "{file}: {column} is not {theirs} in {row:?}"
        );
    }
}

#[test]
fn each_model_and_a_mix_match_mirt() {
    let project = run(&format!(
        "graded = {{ op = 'irt', responses = '@r', model = 'graded' }}
         gpcm = {{ op = 'irt', responses = '@r', model = 'gpcm', accelerate = false }}
         mixed = {{ op = 'irt', responses = '@r', {MIXED} }}
         weighted = {{ op = 'irt', responses = '@w', {MIXED} }}
         whole = {{ op = 'irt', responses = '@complete', each.model = ['graded', 'gpcm'] }}
         fit = {{ op = 'model_fit', fit = '@whole', responses = '@complete' }}
         ranking = {{ op = 'compare_models', fits = {{ graded = '@graded', gpcm = '@gpcm', mixed = '@mixed' }} }}
         report = {{ op = 'report' }}"
    ));
    let expected = project.json("expected.json");
    for stage in ["graded", "gpcm", "mixed", "weighted"] {
        for (column, theirs) in expected[stage].as_object().unwrap() {
            let file = match column.as_str() {
                "logL" => "summary",
                "g" if stage.starts_with('g') => continue,
                "a" | "se_a" | "g" => "items",
                "d" | "se_d" | "b" => "steps",
                other => other,
            };
            assert_column(&project, &format!("{stage}/{file}"), column, theirs, 2e-3);
        }
    }
    for model in ["graded", "gpcm"] {
        assert_summary(
            &project,
            &format!("fit/model={model}"),
            &expected[format!("{model}_fit")],
        );
    }
    assert_says(
        &project.read("out/report/report.html"),
        &[
            "Test information",
            "2PL + 3PL + graded + GPCM",
            "does not reject the 2PL + graded",
        ],
    );
}

#[test]
fn the_sequential_model_matches_cdm_and_fits_its_own_answers() {
    let project = run(
        "s = { op = 'responses', file = 'sequential.csv', scale = [0, 4], weight_column = 'weight' }
         cdm = { op = 'gdina', responses = '@s', q = 'q.csv', sequential = true, monotone = false }
         irt = { op = 'irt', responses = '@s', model = 'gpcm' }
         fit = { op = 'model_fit', fit = '@cdm', responses = '@s' }
         scored = { op = 'score_persons', fit = '@cdm', responses = '@s' }
         ranking = { op = 'compare_models', fits = '@cdm', irt = '@irt' }",
    );
    let theirs = &project.json("expected.json")["sequential"];
    assert_column(&project, "cdm/summary", "logL", &theirs["logL"], 0.01);
    assert_column(&project, "scored/summary", "logL", &theirs["logL"], 0.01);
    assert_column(
        &project,
        "cdm/probabilities",
        "probability",
        &theirs["probability"],
        2e-3,
    );
    assert_eq!(project.rows("out/scored/mastery.csv")[0]["answers"], "8");
    assert!(number(&project.rows("out/fit/summary.csv")[0]["p"]) > 0.01);
    assert_says(
        &project.read("out/ranking/findings.txt"),
        &["favour sequential G-DINA"],
    );
}

#[test]
fn a_step_without_a_row_has_its_items() {
    let project = project(
        "cdm = { op = 'gdina', responses = '@r', q = 'items.csv', sequential = true, starts = 1 }",
    );
    let rows =
        String::from_iter((1..=12).map(|item| format!("I{item},{},{}\n", item % 2, 1 - item % 2)));
    project.write("items.csv", format!("item,A,B\n{rows}I9:3,1,1\n"));
    project.run(&["p.toml", "--out", "out"]);
    let rows = project.rows("out/cdm/items.csv");
    let of_i9 = rows.iter().filter(|row| row["item"].starts_with("I9:"));
    assert_eq!(
        Vec::from_iter(of_i9.map(|row| &row["attributes"])),
        ["A", "A", "A; B"]
    );

    project.write("items.csv", project.read("items.csv") + "I9:4,1,1\n");
    assert_says(&project.run_to(1, &["p.toml"]), &["I9:4"]);
}

#[test]
fn ordered_models_are_cross_validated() {
    let project = run(
        "split = { op = 'split_persons', responses = '@w', folds = 3, each.fold = '1:3' }
         irt = { op = 'irt', responses = '@w', model = 'graded' }
         scored = { op = 'score_persons', fit = '@irt', responses = '@split/held_out.csv' }
         summed = { op = 'sum_folds', folds = '@scored[*]', responses = '@w' }",
    );
    let own = json!(number(&project.rows("out/irt/summary.csv")[0]["logL"]));
    assert_column(&project, "summed/summary", "logL", &own, 1e-4);
}

#[test]
fn scores_that_no_one_got_are_merged_with_their_neighbours() {
    let project = project(
        "gap = { op = 'responses', file = 'gap.csv', scale = [0, 9] }
         wide = { op = 'responses', file = 'complete.csv', scale = [0, 9] }
         irt = { op = 'irt', model = 'gpcm', each.of = { gap = { responses = '@gap' }, none = { responses = '@wide' } } }
         scored = { op = 'score_persons', fit = '@irt[of=none]', responses = '@gap' }",
    );
    // The top score of I11 and I12 becomes 9, and a constant and an unanswered item are added.
    let complete = project.read("complete.csv");
    let (header, rows) = complete.split_once('\n').unwrap();
    project.write(
        "gap.csv",
        format!(
            "{header},I13,I14\n{}",
            rows.replace('4', "9").replace('\n', ",2,\n")
        ),
    );
    project.write(
        "complete.csv",
        format!("{header},I13,I14\n{}", rows.replace('\n', ",2,\n")),
    );
    project.run(&["p.toml", "--out", "out"]);
    let theta = project.read("out/irt/of=none/theta.csv");
    assert!(project.read("out/irt/of=gap/theta.csv") == theta);
    assert_eq!(
        project.rows("out/scored/theta.csv")[0]["theta"][..8],
        project.rows("out/irt/of=none/theta.csv")[0]["theta"][..8]
    );
    assert_says(
        &project.read("out/irt/of=gap/findings.txt"),
        &["skip a score", "`I11`, `I12`.", "same score", "`I13`"],
    );
}

#[test]
fn a_model_that_does_not_suit_the_scores_is_refused() {
    for (stages, phrase) in [
        (
            "x = { op = 'irt', responses = '@r', model = '3pl' }",
            "ratings from 0 to 4",
        ),
        (
            "x = { op = 'irt', responses = '@r', item_models.gpcm = ['I7'] }",
            "`I8`, `I9`",
        ),
        (
            "x = { op = 'irt', responses = '@r', model = 'gpcm', item_models.3pl = ['I99'] }",
            "I99",
        ),
        (
            "x = { op = 'irt', responses = '@r', item_models = { 3pl = ['I1'], 2pl = ['i1'] } }",
            "twice",
        ),
        (
            "x = { op = 'irt', responses = '@r', model = 'gpcm', slope_prior = [1, 0] }",
            "standard deviation",
        ),
        (
            "x = { op = 'irt', responses = '@r', model = 'gpcm' }
             other = { op = 'responses', file = 'complete.csv', scale = [0, 5] }
             y = { op = 'score_persons', fit = '@x', responses = '@other' }",
            "0 to 5",
        ),
    ] {
        let ended = project(stages).itemflow(&["run", "p.toml"]);
        assert!(matches!(ended.status, 1 | 2), "{stages}");
        assert_says(&ended.stderr, &[phrase]);
    }
}

#[test]
fn polychoric_correlations_match_lavaan() {
    let project = run(
        "efa = { op = 'efa', scores = '@r', k = 1, correlations = 'polychoric' }
         count = { op = 'parallel_analysis', scores = '@r', correlations = 'polychoric', replications = 20 }",
    );
    let theirs = project.json("polychoric.json");
    assert_column(&project, "efa/loadings", "F1", &theirs["loadings"], 1e-3);
    let rows = project.rows("out/count/eigenvalues.csv");
    for (row, theirs) in rows[12..]
        .iter()
        .zip(theirs["eigenvalues"].as_array().unwrap())
    {
        assert!(
            (number(&row["observed"]) - theirs.as_f64().unwrap()).abs() < 1e-4,
            "{row:?}"
        );
    }
    assert_eq!(project.rows("out/count/summary.csv")[0]["components"], "1");
}

#[test]
fn weighted_ratings_are_not_factored_without_their_weights() {
    let project = project("efa = { op = 'efa', scores = '@w', k = 1 }");
    assert_says(&project.run_to(1, &["p.toml"]), &["sampling weights"]);
}

#[test]
fn an_item_that_is_only_guessed_is_named_and_the_others_are_estimated() {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let project = Project::with(&[(
        "p.toml",
        "stage.irt = { op = 'irt', responses = 'r.csv', model = '3pl', max_iterations = 100 }",
    )]);
    for persons in [100, 500, 3000] {
        let mut text = String::from_iter((1..=20).map(|item| format!("I{item},"))) + "wrong\n";
        for _ in 0..persons {
            let ability: f64 = random.sample(StandardNormal);
            let mut passes = |guessing: f64, logit: f64| {
                u8::from(random.random_bool(guessing + (1.0 - guessing) / (1.0 + (-logit).exp())))
            };
            for item in 0..20 {
                text += &format!("{},", passes(0.2, 1.5 * ability + f64::from(item % 3 - 1)));
            }
            text += &format!("{}\n", passes(0.0, -0.4 * ability - 2.5));
        }
        project.write("r.csv", text);
        project.run(&["p.toml", "--out", "out"]);
        assert_eq!(project.rows("out/irt/summary.csv")[0]["converged"], "TRUE");
        for item in project.rows("out/irt/items.csv") {
            assert_eq!(item["se_a"].is_empty(), item["item"] == "wrong", "{item:?}");
        }
        assert_says(
            &project.read("out/irt/findings.txt"),
            &["by guessing", "`wrong`"],
        );
    }
}
