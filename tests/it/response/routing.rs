//! A true model's residuals are small, whoever was given which items.

use super::case::number;
use super::sample::{q_csv, responses_csv, two_pl};
use crate::support::Project;
use numerics::response::{Patterns, irt};

/// Whether a person with this many of the first four items right is given the last eight.
type Route = fn(usize, usize) -> bool;

const ROUTES: [(Route, &str); 3] = [
    (|_, right| right >= 2, "TRUE"),
    (|_, right| right == 2, "TRUE"),
    (|person, _| person % 2 == 0, "FALSE"),
];

fn route(answers: &mut [Vec<Option<bool>>], is_given: Route) {
    for (person, row) in answers.iter_mut().enumerate() {
        if !is_given(
            person,
            row[..4].iter().filter(|it| **it == Some(true)).count(),
        ) {
            row[8..].fill(None);
        }
    }
}

#[test]
fn gdina_residuals_allow_for_who_answered() {
    let project = Project::with(&[
        (
            "q.csv",
            &q_csv(&["10", "01", "10", "01", "10", "01", "11", "11"].repeat(2)),
        ),
        (
            "draw.toml",
            "stage.s = { op = 'simulate', q = 'q.csv', persons = 10000, rule = 'conjunctive' }",
        ),
        ("wrong.csv", &q_csv(&["10", "10", "01", "01"].repeat(4))),
        (
            "p.toml",
            "stage.s = { op = 'gdina', responses = 'r.csv', model = 'dina', each.is = { true = { q = 'q.csv' }, wrong = { q = 'wrong.csv' } } }",
        ),
    ]);
    project.run(&["draw.toml", "--out", "drawn"]);
    let rows = project.rows("drawn/s/responses.csv");
    for (is_given, routed) in ROUTES {
        let answers = rows
            .iter()
            .map(|row| Vec::from_iter((1..=16).map(|item| Some(row[&format!("I{item}")] == "1"))));
        let mut answers: Vec<_> = answers.collect();
        route(&mut answers, is_given);
        project.write("r.csv", responses_csv(&answers));
        project.run(&["p.toml", "--out", "out"]);
        let [right, wrong] = ["true", "wrong"].map(|is| {
            project
                .rows(&format!("out/s/is={is}/summary.csv"))
                .remove(0)
        });
        assert_eq!(right["routed"], routed);
        assert!(
            number(&right["item_rms"]).max(number(&right["pair_rms"])) < 0.005,
            "{right:?}"
        );
        assert!(
            number(&wrong["pair_rms"]) > 2.0 * number(&right["pair_rms"]),
            "{wrong:?}"
        );
    }
}

#[test]
fn routing_leaves_a_true_2pl_no_residual_correlation() {
    for (is_given, _) in ROUTES {
        let mut answers = two_pl(10_000, 16, 1.5);
        route(&mut answers, is_given);
        let patterns = Patterns::new(16, &answers.concat()).unwrap();
        let fit = irt::fit(&patterns, &Default::default()).unwrap();
        for pair in irt::residual_correlations(&fit.items, &patterns).unwrap() {
            // Q3 is about −1 / (items − 1) under a true model.
            assert!(
                (-0.2..0.08).contains(&pair.correlation.unwrap()),
                "{pair:?}"
            );
        }
    }
}
