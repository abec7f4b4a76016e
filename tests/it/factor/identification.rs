//! A factor model that the data cannot identify is unavailable, with its cause.

use super::missing_ratings::{design, project};
use crate::support::assert_says;

/// Why the fit is unavailable, or nothing. `rated` says which cells are kept, by row and item.
fn reason(structure: &str, design: &str, rated: impl Fn(usize, usize) -> bool) -> String {
    let stages = format!(
        "fit = {{ op = 'factor', scores = '@y', design = 'd.csv', structure = '{structure}' }}
        reasons = {{ op = 'table', from = {{ fit = '@fit' }} }}"
    );
    let project = project("routed", &stages);
    let text = project.read("y.csv");
    let complete = text
        .lines()
        .filter(|line| !line.split(',').any(str::is_empty));
    let lines = complete.enumerate().map(|(row, line)| {
        let cells = line.split(',').enumerate();
        let kept = |(at, cell): (usize, _)| {
            if row * at == 0 || rated(row, at - 1) {
                cell
            } else {
                ""
            }
        };
        Vec::from_iter(cells.map(kept)).join(",") + "\n"
    });
    project.write("y.csv", String::from_iter(lines));
    project.write("d.csv", design);
    project.run(&["p.toml"]);
    let row = project.rows("results/p/reasons/table.csv").remove(0);
    row.get("unavailable").cloned().unwrap_or_default()
}

fn all(_: usize, _: usize) -> bool {
    true
}

#[test]
fn a_factor_needs_items_of_its_own() {
    let split = |first: usize| design(2, |item, factor| i32::from((item < first) == (factor == 0)));
    assert_says(
        &reason("oblique", &split(1), all),
        &["not identified", "factor a", "at least 2"],
    );
    assert_eq!(reason("oblique", &split(2), all), "");
    assert_says(
        &reason("bifactor", &split(2), all),
        &["factor a", "at least 3"],
    );
    let twins = design(3, |item, factor| i32::from((item < 6) == (factor == 0)));
    assert_says(
        &reason("oblique", &twins, all),
        &["b and c have the same items"],
    );
    let nested = design(2, |item, factor| i32::from(item < 6 || factor == 0));
    assert_says(&reason("oblique", &nested, all), &["cannot be told from"]);
    assert_eq!(reason("orthogonal", &nested, all), "");
}

#[test]
fn ratings_must_link_what_the_model_links() {
    for other in [0, -1] {
        let traits = design(3, |item, factor| if item % 3 == factor { 1 } else { other });
        let apart = |row: usize, item: usize| item % 3 != row % 2;
        assert_says(
            &reason("oblique", &traits, apart),
            &["correlation of a and b", "no person rated together"],
        );
        if other == 0 {
            assert_eq!(reason("orthogonal", &traits, apart), "");
        }
    }
    // Neighbouring blocks give each group a ring of four items, whose loadings can rise and fall by turns.
    let groups = design(3, |item, factor| i32::from(item % 3 == factor));
    let ring = |row: usize, item: usize| (row + item / 3) % 4 < 2;
    assert_says(
        &reason("bifactor", &groups, ring),
        &["no person rated together"],
    );
    let one = design(1, |_, _| 1);
    let alone = |row: usize, item: usize| (item == 0) == (row < 50);
    assert_says(&reason("oblique", &one, alone), &["loading of i01"]);
    let singly = |row: usize, item: usize| row % 12 == item;
    assert_says(
        &reason("oblique", &one, singly),
        &["24 parameters", "12 variances"],
    );
}
