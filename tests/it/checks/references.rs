//! Each check's op against R or scikit-learn.

use super::{assert_close, edit, expected, numbers, project, run};
use std::collections::BTreeMap;

#[test]
fn the_item_table_has_rs_proportions_and_2pl() {
    let project = project();
    run(&project, "item_table", &[]);
    for (column, tolerance) in [
        ("answers", 0.0),
        ("proportion_correct", 1e-9),
        ("a", 1e-4),
        ("b", 1e-4),
    ] {
        let found = numbers(&project, "item_table/items.csv", &[column]);
        assert_close(&found, &expected(column), tolerance);
    }
    let row = &project.rows("out/item_table/items.csv")[11];
    let labels = ["no", "item", "domain", "testlet"].map(|column| &row[column]);
    assert_eq!(labels, ["12", "i12", "b", "shop"]);
}

#[test]
fn skewness_and_kurtosis_are_psychs() {
    let project = project();
    run(&project, "shape", &[]);
    let columns = [
        "skewness_median",
        "skewness_min",
        "skewness_max",
        "excess_kurtosis_median",
        "excess_kurtosis_min",
        "excess_kurtosis_max",
    ];
    for of in ["scores", "responses"] {
        let found = numbers(&project, &format!("shape/of={of}/summary.csv"), &columns);
        assert_close(&found, &expected(&format!("shape_{of}")), 1e-8);
    }
}

#[test]
fn participation_ratios_are_those_of_rs_eigenvalues_in_each_booklet() {
    let project = project();
    run(&project, "profiles", &[]);
    let found = |column| numbers(&project, "profiles/summary.csv", &[column]);
    assert_eq!(found("rows"), expected("profile_rows"));
    for column in ["ratio_raw", "ratio_standardized"] {
        assert_close(&found(column), &expected(column), 1e-7);
    }
}

#[test]
fn the_efa_is_psychs() {
    let project = project();
    run(&project, "efa", &[]);
    // psych's optimiser stops at about four decimals.
    for factor in ["F1", "F2", "F3", "F4"] {
        let found = numbers(&project, "efa/loadings.csv", &[factor]);
        assert_close(&found, &expected(&format!("efa_{factor}")), 1e-4);
    }
    let phi = numbers(&project, "efa/phi.csv", &["correlation"]);
    assert_close(&phi, &expected("efa_phi"), 1e-4);
    let counts = ["memberships", "density", "unassigned", "multiple"];
    assert_eq!(
        numbers(&project, "efa/summary.csv", &counts),
        expected("efa_counts")
    );
}

#[test]
fn clusters_are_rs_and_by_default_as_many_as_the_categories() {
    let project = project();
    for (at, (k, settings)) in [(3, &[][..]), (6, &["clusters.k=6"])].iter().enumerate() {
        run(&project, "clusters", settings);
        assert_eq!(
            numbers(&project, "clusters/items.csv", &["cluster"]),
            expected(&format!("clusters_{k}"))
        );
        for column in ["cramers_v", "adjusted_rand_index", "within_share"] {
            let found = numbers(&project, "clusters/summary.csv", &[column]);
            assert_close(&found, &[expected(column)[at]], 1e-8);
        }
    }
}

#[test]
fn residual_geometry_is_rs_for_each_set_of_items() {
    let project = project();
    run(&project, "geometry", &[]);
    // A z of 4 from 10,000 permutations has a Monte Carlo error of 0.03.
    for (column, tolerance) in [
        ("pairs", 0.0),
        ("pearson", 1e-5),
        ("spearman", 1e-8),
        ("z", 0.1),
    ] {
        let found = numbers(&project, "geometry/summary.csv", &[column]);
        assert_close(&found, &expected(column), tolerance);
    }
    let rows = project.rows("out/geometry/summary.csv");
    assert_eq!(
        Vec::from_iter(rows.iter().map(|row| &row["item_set"])),
        [
            "all items",
            "without farm",
            "without shop",
            "without any shared stem"
        ]
    );
}

#[test]
fn ridge_is_scikit_learns_and_keeps_a_stem_in_one_fold() {
    let project = project();
    run(&project, "ridges", &[]);
    let column = "r2_leave_one_group_out";
    let found = numbers(&project, "ridges/table.csv", &[column]);
    assert_close(&found, &expected(column), 1e-4);

    let rows = project.rows("out/ridge/features=vectors,target=b/predictions.csv");
    let mut repeats = BTreeMap::<&str, BTreeMap<&str, &str>>::new();
    for row in &rows {
        let folds = repeats.entry(&row["repeat"]).or_default();
        folds.insert(&row["item"], &row["fold"]);
    }
    assert_eq!((repeats.len(), rows.len()), (21, 21 * 20));
    assert_ne!(repeats["1"], repeats["2"]);
    for folds in repeats.values() {
        let [a, b, c, d, e] = ["i02", "i03", "i04", "i12", "i17"].map(|item| folds[item]);
        assert!(a == b && b == c && d == e, "{folds:?}");
    }
}

#[test]
fn neither_the_threads_nor_the_order_of_the_files_change_a_seeded_result() {
    let results = [false, true].map(|reversed| {
        let project = project();
        if reversed {
            edit(&project, "items.csv", |rows| rows[1..].reverse());
            edit(&project, "vectors.csv", |rows| rows[1..].rotate_left(7));
            edit(&project, "responses.csv", |rows| {
                rows.iter_mut().for_each(|row| row.reverse())
            });
        }
        let jobs = if reversed { "3" } else { "1" };
        project.run(&["p.toml", "--out", "out", "--jobs", jobs]);
        ["clusters", "geometry", "ridge", "profiles"]
            .map(|stage| project.files(&format!("out/{stage}")))
    });
    assert!(results[0].iter().all(|files| !files.is_empty()));
    assert!(results[0] == results[1]);
}
