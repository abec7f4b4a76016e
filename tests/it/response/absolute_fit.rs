//! `model_fit`: against mirt and CDM, and by how often it rejects a true model.

use super::case::{Case, number};
use super::sample::{q_csv, requirements, responses_csv, two_pl, weights};
use crate::support::{Project, assert_says, repository};
use numerics::response::Patterns;
use numerics::response::gdina::{self, Distribution, Form, ItemModel, Settings};
use numerics::response::goodness::{Goodness, assess};
use numerics::response::simulate::{Plan, Rule, simulate};
use numerics::statistics::significance::{chi_square_tail, holm, noncentrality};
use rand::{Rng, SeedableRng};
use serde_json::{Value, json};

const BOTH: &str = "
    stage.cdm = { op = 'gdina', q = 'q.csv', responses = 'responses.csv', monotone = false }
    stage.irt = { op = 'irt', responses = 'responses.csv' }
    stage.fit = { op = 'model_fit', responses = 'responses.csv', each.of = { cdm = { fit = '@cdm' }, irt = { fit = '@irt' } } }
    stage.models = { op = 'compare_models', fits = '@cdm', irt = '@irt', model_fit = '@fit[*]' }
    stage.report = { op = 'report' }
";

fn run_both(case: Case) -> Project {
    case.project.write("p.toml", BOTH);
    case.project.run(&["p.toml", "--out", "out"]);
    case.project
}

/// Each of these columns of a stage's summary is within 0.5% of the peer's.
#[track_caller]
pub fn assert_summary(project: &Project, stage: &str, theirs: &Value) {
    let ours = &project.rows(&format!("out/{stage}/summary.csv"))[0];
    for (column, theirs) in theirs.as_object().unwrap() {
        let (ours, theirs) = (number(&ours[column]), theirs.as_f64().unwrap());
        let allowed = if column == "df" {
            0.0
        } else {
            0.005 * theirs + 1e-9
        };
        assert!(
            (ours - theirs).abs() <= allowed,
            "{column}: {ours} is not {theirs}"
        );
    }
}

#[test]
fn it_matches_mirt_and_cdm_and_joins_the_comparison() {
    let project = run_both(Case::simulated("small-k3"));
    let expected = std::fs::read(repository(
        "tests/fixtures/response/small-k3-fit/expected.json",
    ));
    let expected: Value = serde_json::from_slice(&expected.unwrap()).unwrap();
    assert_summary(&project, "fit/of=irt", &expected["two_pl"]);
    assert_summary(&project, "fit/of=cdm", &expected["gdina"]);
    let items = project.rows("out/fit/of=cdm/items.csv");
    for (ours, theirs) in items.iter().zip(expected["gdina_rmsd"].as_array().unwrap()) {
        assert!((number(&ours["rmsd"]) - theirs.as_f64().unwrap()).abs() < 1e-4);
    }
    for (row, of) in project
        .rows("out/models/table.csv")
        .iter()
        .zip(["cdm", "irt"])
    {
        let own = &project.rows(&format!("out/fit/of={of}/summary.csv"))[0];
        assert!((number(&row["m2"]) - number(&own["m2"])).abs() < 1e-9);
    }
    assert_says(
        &project.read("out/report/report.html"),
        &[
            "M2 rejects the 2PL",
            "M2 rejects the G-DINA",
            "Absolute fit",
            "Item fit",
        ],
    );
}

#[test]
#[ignore = "needs ../shared"]
fn ecpe() {
    let project = run_both(Case::real("ecpe"));
    let of_mirt = json!({ "m2": 648.405, "df": 350, "rmsea2_low": 0.01502, "rmsea2_high": 0.01912, "srmsr": 0.02292 });
    assert_summary(&project, "fit/of=irt", &of_mirt);
    assert_summary(
        &project,
        "fit/of=cdm",
        &json!({ "m2": 508, "df": 325, "srmsr": 0.0316 }),
    );
}

const Q: [&str; 15] = [
    "100", "010", "001", "100", "010", "001", "100", "010", "001", "110", "101", "011", "110",
    "101", "011",
];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Design {
    Complete,
    Booklets,
    RandomGaps,
    Weighted,
    /// Booklets, of a sample that took persons with low scores less often and weights them up.
    InformativeWeights,
    /// The last five items go only to those who did well on the first three.
    Routed,
}

/// The fit of a model and a Q to a sample of 2,000 from a higher-order additive one.
fn sample_fit(
    design: Design,
    fitted: &[&str],
    model: ItemModel,
    distribution: Distribution,
    seed: u64,
) -> Goodness {
    let has_booklets = matches!(design, Design::Booklets | Design::InformativeWeights);
    let plan = Plan {
        persons: if design == Design::InformativeWeights {
            3000
        } else {
            2000
        },
        seed,
        rule: Rule::Additive,
        guess: 0.05..=0.25,
        slip: 0.05..=0.25,
        slope: 1.0..=2.0,
        intercept: -0.5..=0.5,
        blocks: 5,
        blocks_per_booklet: if has_booklets { 3 } else { 5 },
    };
    let (q, mut random) = (
        requirements(&Q),
        rand_chacha::ChaCha8Rng::seed_from_u64(seed),
    );
    let (mut cells, mut inverse_chances) = (Vec::new(), Vec::new());
    let right = |row: &[Option<bool>]| row.iter().filter(|it| **it == Some(true)).count();
    for row in simulate(&q, &plan).cells.chunks_mut(Q.len()) {
        let mut chance = 1.0;
        match design {
            Design::RandomGaps => row
                .iter_mut()
                .for_each(|it| *it = it.filter(|_| random.random_bool(0.8))),
            Design::Routed if right(&row[..3]) < 2 => row[10..].fill(None),
            Design::InformativeWeights if right(row) < 4 => chance = 0.25,
            _ => {}
        }
        if random.random_bool(chance) {
            cells.extend_from_slice(row);
            inverse_chances.push(1.0 / chance);
        }
    }
    let weights = match design {
        Design::Weighted => Some(weights(plan.persons, seed)),
        Design::InformativeWeights => Some(inverse_chances),
        _ => None,
    };
    let patterns = Patterns::weighted(Q.len(), &cells, weights.as_deref()).unwrap();
    let form = Form {
        model,
        monotone: true,
    };
    let settings = Settings {
        form,
        distribution,
        starts: 1,
        ..Settings::default()
    };
    let fit = gdina::fit(&patterns, &requirements(fitted), &settings).unwrap();
    let estimates = gdina::Estimates {
        items: fit.items(),
        monotone: form.monotone,
        hierarchy: Default::default(),
        class_proportions: fit.class_proportions().to_vec(),
        higher_order: fit.higher_order().map(|(slopes, intercepts)| gdina::Trait {
            slopes: slopes.to_vec(),
            intercepts: intercepts.to_vec(),
        }),
    };
    assess(&estimates, &patterns).unwrap()
}

/// Checks the mean of M2 over its degrees of freedom, and how often M2 and any pair reject at 5%, to 3.5 standard errors.
fn assert_size(samples: u64) {
    use {Design::*, Distribution::*, ItemModel::*};
    for (design, model, distribution) in [
        (Complete, Acdm, HigherOrder),
        (Booklets, Gdina, Saturated),
        (RandomGaps, Acdm, Saturated),
        (Weighted, Gdina, Saturated),
        (InformativeWeights, Gdina, HigherOrder),
        (Routed, Gdina, Saturated),
    ] {
        let fits = Vec::from_iter(
            (0..samples).map(|seed| sample_fit(design, &Q, model, distribution, seed)),
        );
        let mean =
            |of: &dyn Fn(&Goodness) -> f64| fits.iter().map(of).sum::<f64>() / samples as f64;
        let freedom = mean(&|fit| fit.m2.unwrap().freedom as f64);
        let ratio = mean(&|fit| fit.m2.unwrap().statistic) / freedom;
        let rejected = mean(&|fit| f64::from(fit.m2.unwrap().p < 0.05));
        let any_pair = mean(&|fit| f64::from(fit.pairs.iter().any(|pair| pair.p_holm < 0.05)));
        let found = format!(
            "{design:?}: M2 / df {ratio:.3} on {freedom:.1}, M2 rejects {rejected}, a pair {any_pair}"
        );
        println!("{found}");
        let margin = |variance: f64| 3.5 * (variance / samples as f64).sqrt();
        assert!((ratio - 1.0).abs() < margin(2.0 / freedom), "{found}");
        assert!((rejected - 0.05).abs() < margin(0.05 * 0.95), "{found}");
        assert!(any_pair < 0.05 + margin(0.05 * 0.95), "{found}");
    }
}

#[test]
fn a_true_model_is_rejected_as_often_as_the_level_says() {
    assert_size(super::case::samples(60));
}

#[test]
fn two_wrong_rows_of_the_q_are_rejected_on_booklets() {
    let mut wrong = Q;
    wrong.swap(0, 1);
    for seed in 0..5 {
        let fit = sample_fit(
            Design::Booklets,
            &wrong,
            ItemModel::Gdina,
            Distribution::Saturated,
            seed,
        );
        assert!(fit.m2.unwrap().p < 0.01, "{:?}", fit.m2);
    }
}

/// The findings on a 2PL of these answers.
fn findings(answers: &[Vec<Option<bool>>]) -> String {
    let pipeline = "stage.irt = { op = 'irt', responses = 'r.csv' }
        stage.fit = { op = 'model_fit', fit = '@irt', responses = 'r.csv' }";
    let project = Project::with(&[("r.csv", &responses_csv(answers)), ("p.toml", pipeline)]);
    project.run(&["p.toml", "--out", "out"]);
    project.read("out/fit/findings.txt")
}

#[test]
fn it_names_a_dependent_pair_and_says_what_it_could_not_test() {
    let mut answers = two_pl(2000, 12, 1.2);
    for (person, row) in answers.iter_mut().enumerate() {
        if person % 3 == 0 {
            row[5] = row[4];
        }
        if row[0] == Some(false) || row[1] == Some(false) {
            row[11] = None;
        }
        (row[2], row[3]) = (Some(true), None);
    }
    assert_says(
        &findings(&answers),
        &[
            "M2 rejects",
            "of 36 item pairs",
            "`I5` and `I6`, which go together more",
            "judges them: `I12`.",
        ],
    );
    assert_says(
        &findings(&two_pl(500, 3, 1.2)),
        &["no M2", "enough parameters"],
    );
    assert_says(&findings(&two_pl(25, 5, 1.0)), &["no M2", "30 persons"]);
    assert_says(
        &findings(&two_pl(100, 150, 1.0)),
        &["no M2", "11,325 moments", "SRMSR"],
    );
}

#[test]
fn other_responses_than_the_fits_own_are_refused() {
    let project = Project::with(&[
        ("r.csv", &responses_csv(&two_pl(200, 6, 1.0))),
        ("other.csv", &responses_csv(&two_pl(300, 6, 1.0))),
        ("q.csv", &q_csv(&["1"; 6])),
        (
            "p.toml",
            "stage.cdm = { op = 'gdina', q = 'q.csv', responses = 'r.csv' }
             stage.fit = { op = 'model_fit', fit = '@cdm', responses = 'other.csv' }",
        ),
    ]);
    assert_says(
        &project.run_to(1, &["p.toml"]),
        &["other responses", "score_persons"],
    );
}

/// The values are R's `pchisq` and `p.adjust`.
#[test]
fn tail_probabilities() {
    for (value, freedom, tail) in [
        (0.30, 7, 9.998999626e-01),
        (3.84, 1, 5.004352125e-02),
        (12.00, 2, 2.478752177e-03),
        (508.00, 325, 3.282009762e-10),
        (9000.00, 9001, 5.009912051e-01),
        (700.00, 5, 4.911986104e-149),
    ] {
        assert!(
            (chi_square_tail(value, freedom) / tail - 1.0).abs() < 1e-7,
            "{value}"
        );
    }
    for (value, freedom, expected, chance) in [
        (9.0, 3, 2.0, 0.136611288),
        (508.0, 325, 250.0, 0.954476934),
        (3000.0, 50, 2900.0, 0.319364159),
    ] {
        assert!(
            (noncentrality(value, freedom, chance) / expected - 1.0).abs() < 1e-6,
            "{value}"
        );
    }
    assert_eq!(holm(&[0.25, 0.0625, 0.5, 0.0625]), [0.5, 0.25, 0.5, 0.25]);
}
