//! Agreement with GDINA, cdmTools and mirt.

use super::agreement::{assert_agrees, same_maximum, same_steps};
use super::case::{Case, number};
use crate::support::repository;
use flow::engine::Format;
use itemflow::values::q::QMatrix;
use itemflow::values::responses::{Coding, Responses};
use numerics::response::gdina::{Form, Settings};
use numerics::response::{AttributeSet, Controls, Patterns, Requirements, hull};
use serde_json::{Value, json};

const DISTRIBUTIONS: [&str; 2] = ["saturated", "higher_order"];

fn plain_em(tolerance: &Value) -> String {
    format!(
        "monotone = false\naccelerate = false\nstarts = 1\nlonger_run = false\ntolerance = {:e}",
        tolerance.as_f64().unwrap()
    )
}

fn plain_fit(case: &Case, distribution: &str, tolerance: &Value) -> Value {
    let intercepts = &case.expected["settings"]["higher_order"]["start_intercepts"];
    case.fit(
        "gdina",
        &format!(
            "distribution = '{distribution}'\nstart_intercepts = {intercepts}\n{}",
            plain_em(tolerance)
        ),
    )
}

fn plain_em_matches(case: &Case) {
    for (distribution, allowance) in DISTRIBUTIONS.into_iter().zip([same_steps, same_maximum]) {
        let expected = &case.expected[distribution];
        // R gave up on this fit; `first_pass_matches` checks where it stood.
        if expected["converged"] == false {
            continue;
        }
        assert_agrees(
            &plain_fit(case, distribution, &expected["tolerance"]),
            expected,
            allowance,
        );

        let attributes = case.expected["attributes"].as_array().unwrap();
        let persons = case.project.rows("out/fit/mastery.csv");
        let first_ten = persons[..10].iter().map(|person| {
            attributes
                .iter()
                .map(|name| number(&person[name.as_str().unwrap()]))
                .collect::<Value>()
        });
        assert_agrees(
            &first_ten.collect(),
            &expected["mastery_first_10_persons"],
            allowance,
        );
    }
}

fn plain_hull_matches(case: &Case) {
    let (saturated, mut theirs) = (&case.expected["saturated"], case.expected["hull"].clone());
    // R's search began from its saturated fit. If that had not converged, only the first pass can be repeated.
    if saturated["converged"] == false {
        return first_pass_matches(case);
    }
    let mut ours = case.fit(
        "hull",
        &format!("searches = 1\n{}", plain_em(&theirs["refit_tolerance"])),
    );
    assert_eq!(
        [ours["status"].take(), theirs["status"].take()],
        ["not_repeated", "stable"]
    );
    if theirs["refit_tolerance"] != saturated["tolerance"] {
        first_pass_matches(case);
        ours["first_pass"].take();
        theirs["first_pass"].take();
    }
    // R's higher-order fit of the revised Q starts from its random intercepts, which only `gdina` takes.
    let (our_fit, their_fit) = (
        ours["revised_higher_order"].take(),
        theirs["revised_higher_order"].take(),
    );
    assert_agrees(&ours, &theirs, same_steps);
    assert!(our_fit["logL"].as_f64().unwrap() > their_fit["logL"].as_f64().unwrap() - 1e-3);

    let initial = case.project.read("q.csv");
    case.project
        .write("q.csv", case.project.read("out/fit/q.csv"));
    let refit = plain_fit(case, "higher_order", &their_fit["tolerance"]);
    assert_agrees(&refit["logL"], &their_fit["logL"], same_maximum);
    case.project.write("q.csv", initial);
}

/// Through the library, since the op reports only a search that ends stable.
fn first_pass_matches(case: &Case) {
    let q = QMatrix::read(case.project.read("q.csv").as_bytes(), "csv").unwrap();
    let responses = Responses::from_csv(
        case.project.read("responses.csv").as_bytes(),
        &Coding::default(),
    )
    .unwrap();
    let patterns = Patterns::new(q.items().len(), responses.binary().unwrap()).unwrap();
    let attributes = q.attributes().len();
    let saturated = &case.expected["saturated"];
    let controls = Controls {
        tolerance: saturated["tolerance"].as_f64().unwrap(),
        max_iterations: 20_000,
        longer_run: false,
        accelerate: false,
    };
    let settings = Settings {
        form: Form::default(),
        controls,
        starts: 1,
        ..Settings::default()
    };
    let search = hull::search(
        &patterns,
        &Requirements::new(attributes, q.rows()).unwrap(),
        &settings,
        0,
    )
    .unwrap();
    assert_agrees(
        &search.initial.criteria.log_likelihood.into(),
        &saturated["logL"],
        |_, _| Some(1e-5),
    );

    let candidates = &AttributeSet::all(attributes)[1..];
    for (item, suggestion) in q.items().iter().zip(search.first_pass) {
        let suggestion = suggestion.unwrap();
        let ours = json!({
            "pvaf": candidates.iter().map(|set| (set.digits(attributes), suggestion.pvaf[set.index()])).collect::<Value>(),
            "best_by_size": suggestion.best_by_size.iter().map(|set| set.digits(attributes)).collect::<Value>(),
            "st_by_size": suggestion.st_by_size,
            "suggested": suggestion.suggested.digits(attributes),
        });
        assert_agrees(
            &ours,
            &case.expected["hull"]["first_pass"][item.as_str()],
            same_steps,
        );
    }
}

fn two_pl_matches(case: &Case) {
    for parameters in ["", "accelerate = false"] {
        assert_agrees(
            &case.fit("irt", parameters),
            &case.expected["two_pl"],
            same_maximum,
        );
    }
}

/// For a case with one maximum.
fn defaults_match(case: &Case) {
    for distribution in DISTRIBUTIONS {
        assert_agrees(
            &case.fit(
                "gdina",
                &format!("monotone = false\ndistribution = '{distribution}'"),
            ),
            &case.expected[distribution],
            same_maximum,
        );
    }
    let (ours, theirs) = (case.fit("hull", "monotone = false"), &case.expected["hull"]);
    for part in [
        "status",
        "refits",
        "revised_q",
        "edits",
        "path",
        "revised_saturated",
    ] {
        assert_agrees(&ours[part], &theirs[part], same_maximum);
    }
}

/// For a case with many.
fn defaults_are_as_high(case: &Case) {
    for distribution in DISTRIBUTIONS {
        let ours = case.fit(
            "gdina",
            &format!("monotone = false\nrestarts = 2\ndistribution = '{distribution}'"),
        );
        let gain =
            ours["logL"].as_f64().unwrap() - case.expected[distribution]["logL"].as_f64().unwrap();
        assert!(gain > -1e-3, "{distribution}: {gain}");
        assert_eq!(ours["converged"], true);
    }
}

fn agrees_throughout(case: &Case, defaults: fn(&Case)) {
    plain_em_matches(case);
    two_pl_matches(case);
    plain_hull_matches(case);
    defaults(case);
}

#[test]
fn small_k3() {
    agrees_throughout(&Case::simulated("small-k3"), defaults_match);
}

#[test]
fn booklet_k4() {
    let case = Case::simulated("booklet-k4");
    agrees_throughout(&case, defaults_match);
    let truth =
        std::fs::read_to_string(repository("tests/fixtures/response/booklet-k4/q_true.csv"))
            .unwrap();
    assert_eq!(case.project.read("out/fit/q.csv"), truth);
}

#[test]
fn booklet_k7() {
    agrees_throughout(&Case::simulated("booklet-k7"), defaults_are_as_high);
}

#[test]
#[ignore = "needs ../shared"]
fn ecpe() {
    agrees_throughout(&Case::real("ecpe"), defaults_match);
}

#[test]
#[ignore = "needs ../shared"]
fn timss2011() {
    agrees_throughout(&Case::real("timss2011"), defaults_are_as_high);
}

#[test]
#[ignore = "needs ../shared"]
fn fractions() {
    agrees_throughout(&Case::real("fractions"), defaults_are_as_high);
}
