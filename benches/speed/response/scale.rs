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
    grow_analyses(growths)
}

/// A name and a stage. Each reads ratings, or a fit that one before it published.
const ANALYSES: [(&str, &str); 4] = [
    (
        "graded",
        "op = 'irt', responses = '@r', model = 'graded', tolerance = 1e-4",
    ),
    (
        "model_fit",
        "op = 'model_fit', responses = '@r', fit = 'graded/s/estimates.json'",
    ),
    (
        "invariance",
        "op = 'invariance', responses = '@r', fit = 'graded/s/estimates.json'",
    ),
    (
        "design",
        "op = 'irt', responses = '@r', model = 'graded', design = 'q.csv', correlated = false",
    ),
];

fn grow_analyses(growths: &mut Growths) -> Outcome<()> {
    let time_all = |persons: usize, items: usize| -> Outcome<Vec<Usage>> {
        let folder = tempfile::tempdir()?;
        fs::write(
            folder.path().join("ratings.csv"),
            super::analyses::ratings(persons, items),
        )?;
        let rows = (1..=items).map(|item| format!("I{item},{},{}\n", item % 2, 1 - item % 2));
        fs::write(
            folder.path().join("q.csv"),
            format!("item,A,B\n{}", String::from_iter(rows)),
        )?;
        let ratings = "stage.r = { op = 'responses', file = 'ratings.csv', scale = [0, 4], group_column = 'group' }";
        ANALYSES
            .iter()
            .map(|(name, stage)| {
                run_cold(
                    folder.path(),
                    &format!("{ratings}\nstage.s = {{ {stage} }}"),
                    name,
                )
            })
            .collect()
    };
    let small = time_all(3_000, 10)?;
    for (sizes, large) in [
        ("3,000 → 30,000 persons", time_all(30_000, 10)?),
        ("10 → 100 items", time_all(3_000, 100)?),
    ] {
        for (((name, _), small), large) in ANALYSES.iter().zip(&small).zip(&large) {
            growths.add(&format!("ordered scores: {name}"), sizes, small, large);
        }
    }
    Ok(())
}
