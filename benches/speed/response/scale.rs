//! Each response op as the persons, the items and the attributes grow, on one thread.

use super::run_cold;
use crate::measure::{Outcome, Usage};
use crate::tables::Growths;
use std::fs;

/// Persons, items and attributes.
type Size = (usize, usize, usize);

const SIZES: [(&str, Size, Size); 3] = [
    (
        "60,000 → 600,000 persons",
        (60_000, 40, 4),
        (600_000, 40, 4),
    ),
    ("40 → 400 items", (10_000, 40, 4), (10_000, 400, 4)),
    (
        "9 → 12 attributes (8× the classes)",
        (2_000, 60, 9),
        (2_000, 60, 12),
    ),
];

const FIT: &str = "responses = 'simulate/s/responses.csv', tolerance = 1e-4";

/// In order, since each reads what those before it published under their op's name.
fn stages(persons: usize) -> [(&'static str, String); 5] {
    [
        (
            "simulate",
            format!("q = 'q.csv', persons = {persons}, blocks = 5, blocks_per_booklet = 3"),
        ),
        ("gdina", format!("q = 'q.csv', starts = 1, {FIT}")),
        (
            "hull",
            format!("q = 'q.csv', starts = 1, searches = 1, max_steps = 3, {FIT}"),
        ),
        ("irt", FIT.into()),
        (
            "score_persons",
            "fit = 'gdina/s/estimates.json', responses = 'simulate/s/responses.csv'".into(),
        ),
    ]
}

/// Every other item has one attribute, and the rest have two.
fn q(items: usize, attributes: usize) -> String {
    let names: String = (0..attributes).map(|at| format!(",A{at}")).collect();
    let row = |item: usize| {
        let first = item / 2 % attributes;
        let second =
            (first + item % 2 * (1 + item / 2 / attributes % (attributes - 1))) % attributes;
        let cells = (0..attributes).map(|at| {
            if at == first || at == second {
                ",1"
            } else {
                ",0"
            }
        });
        format!("I{item}{}\n", cells.collect::<String>())
    };
    format!("item{names}\n{}", (0..items).map(row).collect::<String>())
}

fn time_each((persons, items, attributes): Size) -> Outcome<Vec<(&'static str, Usage)>> {
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("q.csv"), q(items, attributes))?;
    let time = |(op, parameters)| {
        let stage = format!("stage.s = {{ op = '{op}', {parameters} }}");
        Ok((op, run_cold(folder.path(), &stage, op)?))
    };
    stages(persons).into_iter().map(time).collect()
}

pub fn grow(growths: &mut Growths) -> Outcome<()> {
    for (sizes, small, large) in SIZES {
        for ((op, small), (_, large)) in time_each(small)?.into_iter().zip(time_each(large)?) {
            // The 2PL has no attributes.
            if op != "irt" || !sizes.contains("attributes") {
                growths.add(&format!("`{op}`"), sizes, &small, &large);
            }
        }
    }
    Ok(())
}
