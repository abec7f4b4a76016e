//! The factor side: the estimator against vbpm, the search against the paper, and the ops through the binary.

mod bad_input;
mod designs;
mod identification;
mod missing_ratings;
mod odd_ratings;
mod oracle;
mod paper_tables;
mod properties;
mod ratings;
mod references;
mod search;
mod study;
mod yardsticks;

use crate::support::{Project, repository};
use serde_json::Value;
use std::fs;

fn simulated(path: &str) -> String {
    fs::read_to_string(repository("tests/fixtures/factor-simulated").join(path)).unwrap()
}

/// The simulated scores of items i01 to i20, whose factors are `a` to `d` in blocks of five, with a
/// bank and three anchors a category.
fn simulated_project(pipeline: &str) -> Project {
    let (mut items, mut anchors) = (
        "id,text,domain\n".to_owned(),
        "framework,category,rank,item\n".to_owned(),
    );
    for item in 0..20 {
        let (id, category) = (format!("i{:02}", item + 1), ["a", "b", "c", "d"][item / 5]);
        items += &format!("{id},Item {id},{category}\n");
        if item % 5 < 3 {
            anchors += &format!("domain,{category},{},{id}\n", item % 5 + 1);
        }
    }
    Project::with(&[
        ("scores.csv", &simulated("scores.csv")),
        ("design.csv", &simulated("oblique-k5/design.csv")),
        ("items.csv", &items),
        ("anchors.csv", &anchors),
        ("p.toml", pipeline),
    ])
}

/// Everything in `expected` is in `actual`, with numbers within the tolerance. Objects may have more keys.
#[track_caller]
fn assert_agrees(actual: &Value, expected: &Value, tolerance: f64, place: &str) {
    match (actual, expected) {
        (Value::Object(actual), Value::Object(expected)) => {
            for (key, expected) in expected {
                let actual = actual
                    .get(key)
                    .unwrap_or_else(|| panic!("{place} has no {key}"));
                assert_agrees(actual, expected, tolerance, &format!("{place}.{key}"));
            }
        }
        (Value::Array(actual), Value::Array(expected)) => {
            assert_eq!(actual.len(), expected.len(), "{place}");
            for (at, (actual, expected)) in actual.iter().zip(expected).enumerate() {
                assert_agrees(actual, expected, tolerance, &format!("{place}[{at}]"));
            }
        }
        (Value::Number(found), Value::Number(wanted)) => {
            let gap = (found.as_f64().unwrap() - wanted.as_f64().unwrap()).abs();
            assert!(gap <= tolerance, "{place} is {found}, not {wanted}");
        }
        _ => assert_eq!(actual, expected, "{place}"),
    }
}
