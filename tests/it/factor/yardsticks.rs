//! Claims that come with a yardstick, and names that must be earned, on simulated scores with four factors.

use super::search::{run_with, summary};
use super::simulated_project;
use crate::support::{Project, assert_says};
use numerics::statistics::random;

/// The simulated bank, with the item at each place in the category of the item at `order`'s.
fn bank(order: &[usize]) -> String {
    let row = |(item, other): (usize, &usize)| {
        format!(
            "i{:02},Item {item},{}\n",
            item + 1,
            ["a", "b", "c", "d"][other / 5]
        )
    };
    "id,text,domain\n".to_owned() + &String::from_iter(order.iter().enumerate().map(row))
}

#[test]
fn the_verdict_is_for_true_categories_and_for_shuffled_ones_only_by_chance() {
    let project = simulated_project("[stage]
        true = { op = 'verdict', scores = 'scores.csv', items = 'items.csv', framework = 'domain' }
        false = { op = 'verdict', scores = 'scores.csv', items = '${n}.csv', framework = 'domain', shuffles = 99, each.n = '1:100', publish = false }
        all = { op = 'table', from = '@false[*]/summary.csv' }");
    for n in 1..=100 {
        project.write(
            &format!("{n}.csv"),
            bank(&random::permutation(20, random::stream("banks", 1, n))),
        );
    }
    project.run(&["p.toml", "--out", "out"]);
    assert_eq!(summary(&project, "true")["p"], "0.001");
    let traits = project.rows("out/true/traits.csv");
    assert!(
        traits.len() == 4 && traits.iter().all(|it| it["verdict"].starts_with("holds")),
        "{traits:?}"
    );
    let shuffled = project.rows("out/all/table.csv");
    let alarms = shuffled
        .iter()
        .filter(|it| it["p"].parse::<f64>().unwrap() <= 0.05)
        .count();
    assert!((1..=11).contains(&alarms), "{alarms}");
}

fn factor_names(project: &Project) -> Vec<String> {
    serde_json::from_value(project.json("out/fit/result.json")["factors"].clone()).unwrap()
}

#[test]
fn a_factor_keeps_a_categorys_name_only_while_its_items_lead_it() {
    let project = simulated_project("[stage]
        design = { op = 'design', items = 'items.csv', framework = 'domain' }
        fit = { op = 'factor', scores = 'scores.csv', design = '@design' }
        Q = { op = 'q_matrix', fit = '@fit' }
        explored = { op = 'efa', scores = 'scores.csv', k = 4, items = 'items.csv', framework = 'domain' }");
    project.run(&["p.toml", "--out", "out"]);
    assert_eq!(factor_names(&project), ["a", "b", "c", "d"]);
    assert_eq!(
        project.json("out/explored/result.json")["factors"],
        serde_json::json!(["a", "b", "c", "d"])
    );

    // Each category now takes its items from all four true factors.
    project.write(
        "items.csv",
        bank(&Vec::from_iter((0..20).map(|item| item % 4 * 5))),
    );
    project.run(&["p.toml", "--out", "out"]);
    let names = factor_names(&project);
    assert!(names.iter().all(|it| it.starts_with('F')), "{names:?}");
    assert_says(&project.read("out/Q/q.csv"), &[&names.join(",")]);
}

#[test]
fn with_a_fallback_a_search_without_a_count_still_reaches_a_map_and_says_why() {
    let strict = "persistence.profiles=[{ cutoff = 1, horizon = 3 }]";
    assert!(
        run_with(&[strict])
            .read("out/adopted/unavailable.txt")
            .contains("fallback = true")
    );
    let project = run_with(&[strict, "markers.fallback=true"]);
    assert_eq!(summary(&project, "adopted")["k"], "4");
    assert_says(
        &project.says(&[
            "run",
            "p.toml",
            "--set",
            strict,
            "--set",
            "markers.fallback=true",
        ]),
        &["No number of factors held up", "4 group factors"],
    );
}

#[test]
fn diff_does_not_take_another_order_of_factors_for_a_change() {
    let project = simulated_project(
        "stage.fit = { op = 'factor', scores = 'scores.csv', design = 'd.csv', tolerance = 1e-8 }",
    );
    project.write("q.toml", "extends = 'p.toml'\nstage.fit.design = 'e.csv'");
    for (file, turn) in [("d.csv", 0), ("e.csv", 1)] {
        let row = |item: usize| {
            let cells = (0..4).map(|factor| {
                if (factor + turn) % 4 == item / 5 {
                    ",1"
                } else {
                    ",0"
                }
            });
            format!("i{:02}{}\n", item + 1, String::from_iter(cells))
        };
        project.write(
            file,
            "item,F1,F2,F3,F4\n".to_owned() + &String::from_iter((0..20).map(row)),
        );
    }
    project.run(&["p.toml", "q.toml"]);
    assert_ne!(
        project.read("results/p/fit/loadings.csv"),
        project.read("results/q/fit/loadings.csv")
    );
    let said = project.says(&["diff", "p.toml", "q.toml"]);
    assert_says(&said, &["loadings.csv: 0 of 480 cells moved"]);
}
