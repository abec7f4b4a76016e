//! IRT with a design, against mirt.

use super::absolute_fit::assert_summary;
use super::case::{Case, number, recipe, with_fixtures};
use super::ordered::assert_column;
use crate::support::{Project, assert_says};
use numerics::response::Patterns;
use numerics::response::mirt::{Correlations, Item, Model};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

fn run(stages: &str) -> Project {
    let project = with_fixtures("factors", &format!("[stage]\n{stages}"));
    assert_eq!(project.run(&["p.toml", "--out", "out"])["unavailable"], 0);
    project
}

#[track_caller]
fn assert_fit(project: &Project, theirs: &Value, intercepts: &str) {
    assert_column(project, "fit/summary", "logL", &theirs["logL"], 0.01);
    assert_column(
        project,
        "fit/summary",
        "n_parameters",
        &theirs["n_parameters"],
        0.0,
    );
    assert_column(project, "fit/slopes", "a", &theirs["a"], 0.005);
    assert_column(project, intercepts, "d", &theirs["d"], 0.005);
    if theirs["r"] != json!([]) {
        assert_column(project, "fit/correlations", "r", &theirs["r"], 0.005);
    }
}

#[test]
fn correlated_factors_match_mirt_with_their_errors_scores_and_fit() {
    let project = run(
        "fit = { op = 'irt', responses = 'two.csv', design = 'two-design.csv' }
        test = { op = 'model_fit', fit = '@fit', responses = 'two.csv' }
        scored = { op = 'score_persons', fit = '@fit', responses = 'two.csv' }
        report = { op = 'report' }",
    );
    let expected = project.json("expected.json");
    let theirs = &expected["two"];
    assert_fit(&project, theirs, "fit/items");
    assert_column(&project, "fit/slopes", "se_a", &theirs["se_a"], 0.002);
    assert_column(&project, "fit/correlations", "se", &theirs["se"], 0.002);
    assert_column(&project, "fit/theta", "theta_A", &theirs["theta_A"], 0.005);
    assert_column(&project, "scored/summary", "logL", &theirs["logL"], 0.01);
    assert_summary(&project, "test", &expected["two_fit"]);
}

#[test]
fn ordered_scores_on_weighted_booklets_match_mirt() {
    let project = run(
        "r = { op = 'responses', file = 'graded.csv', scale = [0, 3], weight_column = 'weight' }
        fit = { op = 'irt', responses = '@r', design = 'graded-design.csv', model = 'graded' }",
    );
    assert_fit(
        &project,
        &project.json("expected.json")["graded"],
        "fit/steps",
    );
}

#[test]
fn a_bifactor_model_matches_mirt() {
    let project =
        run("fit = { op = 'irt', responses = 'bifactor.csv', design = 'bifactor-design.csv' }");
    assert_fit(
        &project,
        &project.json("expected.json")["bifactor"],
        "fit/items",
    );
    assert_says(
        &project.read("out/fit/findings.txt"),
        &["the general factor carries", "good to about 0.01"],
    );
}

/// Correlations of zero that are declared keep factors together, on one grid or on random nodes.
#[test]
fn factors_integrated_apart_give_the_whole_integral() {
    // The items' factors in turn, and how near the two ways are for a pattern.
    let designs: [(&[&[usize]], f64); 5] = [
        (&[&[0], &[1], &[2]], 1e-4),
        (&[&[0, 2], &[1, 2], &[2], &[3, 2]], 1e-4),
        (&[&[0, 1], &[0, 2], &[0, 3], &[0, 1, 2]], 1e-4),
        (&[&[0, 1], &[0, 2], &[0, 3], &[0, 4], &[0, 5]], 0.01),
        (&[&[5, 0], &[5, 1], &[5, 2, 3], &[5, 3], &[4], &[5]], 0.01),
    ];
    let mut random = ChaCha8Rng::seed_from_u64(1);
    for (design, tolerance) in designs {
        let factors = 1 + design.concat().into_iter().max().unwrap();
        let items = Vec::from_iter((0..12).map(|item| {
            Item {
                slopes: Vec::from_iter(
                    (design[item % design.len()].iter())
                        .map(|&factor| (factor, random.random_range(-1.0..1.3))),
                ),
                intercepts: vec![random.random_range(-1.0..1.0)],
            }
        }));
        let cells =
            Vec::from_iter((0..20 * 12).map(|_| random.random_bool(0.9).then(|| random.random())));
        let patterns = Patterns::new(12, &cells).unwrap();
        let [apart, whole] = [0, factors].map(|together: usize| {
            let correlations = Correlations {
                among: Vec::from_iter(0..together),
                values: vec![0.0; together * together.saturating_sub(1) / 2],
            };
            let model = Model::new(items.clone(), correlations, factors, &patterns);
            model.unwrap().scores(&patterns)
        });
        for (one, other) in apart.log_likelihoods.iter().zip(&whole.log_likelihoods) {
            assert!((one - other).abs() < tolerance, "{design:?}: {one} {other}");
        }
        let gaps = (apart.moments - whole.moments).abs();
        assert!(
            gaps.iter().all(|&it| it < 5.0 * tolerance),
            "{design:?}: {gaps}"
        );
    }
}

#[test]
fn a_fit_on_random_nodes_gains_only_by_chance_on_the_true_model_within_it() {
    let project = run(
        "fit = { op = 'irt', responses = 'bifactor.csv', design = 'bifactor-design.csv', correlated = true }",
    );
    let ours = &project.rows("out/fit/summary.csv")[0];
    let error = number(&ours["integration_error"]);
    let gain = number(&ours["logL"])
        - project.json("expected.json")["bifactor"]["logL"]
            .as_f64()
            .unwrap();
    // Half of χ²'s 99th percentile, for ten correlations.
    assert!(
        error < 1.0 && (-error..11.6).contains(&gain),
        "{gain} ± {error}"
    );
}

#[test]
fn one_factor_is_the_2pl_also_with_constant_and_unanswered_items() {
    let case = Case::simulated("booklet-k4");
    case.edit("responses.csv", |rows| {
        for row in &mut rows[1..] {
            (row[2], row[3]) = ("1".into(), String::new());
        }
    });
    case.edit("q.csv", |rows| {
        rows.iter_mut().for_each(|row| row.truncate(2));
        rows[1..].iter_mut().for_each(|row| row[1] = "1".into());
    });
    let [plain, designed] = ["", "design = 'q.csv'"].map(|it| case.fit("irt", it));
    assert_eq!(plain["n_parameters"], designed["n_parameters"]);
    let gap = plain["logL"].as_f64().unwrap() - designed["logL"].as_f64().unwrap();
    assert!(gap.abs() < 0.01, "{gap}");
}

#[test]
fn a_design_that_cannot_be_fitted_is_refused_with_its_cause() {
    let case = Case::simulated("small-k3");
    assert_says(
        &case.refusal("irt", "design = 'q.csv'\nmodel = '3pl'"),
        &["`2pl` and `graded` only"],
    );
    assert_says(
        &case.refusal("irt", "correlated = true"),
        &["needs a `design`"],
    );
    case.edit("q.csv", |rows| {
        rows[1..].iter_mut().for_each(|row| row[2] = row[1].clone())
    });
    assert_says(
        &case.reason("irt", "design = 'q.csv'"),
        &["`A1` and `A2` have the same items"],
    );
    case.edit("q.csv", |rows| {
        for (at, row) in rows.iter_mut().enumerate() {
            row.truncate(1);
            row.extend((1..=13).map(|factor| {
                if at == 0 {
                    format!("F{factor}")
                } else {
                    u8::from(at == factor).to_string()
                }
            }));
        }
    });
    assert_says(
        &case.refusal("irt", "design = 'q.csv'"),
        &["13 factors", "limit of 12"],
    );
}

#[test]
fn the_recipe_prefers_the_true_design_on_held_out_persons_too() {
    let project = with_fixtures("factors", &recipe("Several factors"));
    project.write("responses.csv", project.read("two.csv"));
    project.write("design.csv", project.read("two-design.csv"));
    project.run(&["p.toml", "--out", "out"]);
    assert_says(
        &project.read("out/models/findings.txt"),
        &["AIC and BIC favour IRT (2 correlated factors)", "eld-out"],
    );
}

#[test]
#[ignore = "needs ../shared"]
fn ecpe_matches_mirt() {
    let case = Case::real("ecpe");
    case.edit("q.csv", |rows| {
        for (at, row) in rows.iter_mut().enumerate() {
            let first = row[1].clone();
            row.truncate(1);
            row.extend(if at == 0 {
                ["G".into(), first]
            } else {
                ["1".into(), first]
            });
        }
    });
    case.fit("irt", "design = 'q.csv'");
    assert_column(
        &case.project,
        "fit/summary",
        "logL",
        &json!(-42510.2884),
        0.01,
    );
    assert_column(
        &case.project,
        "fit/slopes",
        "a",
        &json!([
            0.6636, 0.2911, 0.5859, 0.6342, 0.4934, 1.0240, 1.1410, 0.9826, 1.1792, 0.5478, 0.7861,
            0.7325
        ]),
        0.005,
    );
}
