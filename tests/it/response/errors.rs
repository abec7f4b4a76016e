//! Standard errors are the spread of the estimates, or empty; and weights do not make a larger model win.

use super::case::Case;
use super::sample::{q_csv, requirements, seeded_two_pl, weights};
use crate::support::{Project, assert_says};
use ndarray::{Array1, Array2, Axis};
use numerics::response::gdina::{self, Distribution, Form, ItemModel, Settings};
use numerics::response::simulate::{Plan, Rule, simulate};
use numerics::response::{Patterns, irt};

const Q: [&str; 12] = [
    "100", "010", "001", "100", "010", "001", "110", "101", "011", "110", "101", "011",
];

/// A sample from one DINA model, whatever the seed.
fn dina(persons: usize, seed: u64) -> Vec<Option<bool>> {
    let plan = Plan {
        persons,
        seed,
        rule: Rule::Conjunctive,
        guess: 0.25..=0.25,
        slip: 0.25..=0.25,
        slope: 1.0..=1.0,
        intercept: 0.0..=0.0,
        blocks: 1,
        blocks_per_booklet: 1,
    };
    simulate(&requirements(&Q), &plan).cells
}

fn settings(model: ItemModel, distribution: Distribution) -> Settings {
    let monotone = true;
    Settings {
        form: Form { model, monotone },
        distribution,
        starts: 1,
        ..Settings::default()
    }
}

/// The mean standard error over the spread of the estimates in 200 samples, averaged over the parameters.
fn ratio(
    is_weighted: bool,
    draw: fn(usize, u64) -> Vec<Option<bool>>,
    fit: impl Fn(&Patterns) -> Vec<(f64, f64)>,
) -> f64 {
    let sample = |seed| {
        let weights = is_weighted.then(|| weights(2000, seed));
        fit(&Patterns::weighted(Q.len(), &draw(2000, seed), weights.as_deref()).unwrap())
    };
    let all = Vec::from_iter((0..200).flat_map(sample));
    let all = Array2::from_shape_vec((200, all.len() / 200), all).unwrap();
    let errors: Array1<f64> = all.mapv(|it| it.1).mean_axis(Axis(0)).unwrap();
    (errors / all.mapv(|it| it.0).std_axis(Axis(0), 1.0))
        .mean()
        .unwrap()
}

#[test]
fn standard_errors_are_the_spread_of_the_estimates() {
    for is_weighted in [false, true] {
        let of_dina = |distribution| {
            ratio(is_weighted, dina, |patterns| {
                let settings = settings(ItemModel::Dina, distribution);
                let fit = gdina::fit(patterns, &requirements(&Q), &settings).unwrap();
                let errors = fit.standard_errors().unwrap().items.into_iter().flatten();
                let guess = |(item, errors): (usize, gdina::ItemErrors)| {
                    (fit.success(item)[0], errors.joint.groups[0].unwrap())
                };
                errors.enumerate().take(6).map(guess).collect()
            })
        };
        let draw = |persons, seed| seeded_two_pl(persons, Q.len(), 1.2, seed).concat();
        let of_2pl = ratio(is_weighted, draw, |patterns| {
            let fit = irt::fit(patterns, &Default::default()).unwrap();
            let errors = fit.standard_errors().unwrap().into_iter().flatten();
            let slopes = fit.items.iter().map(|item| item.slope);
            slopes.zip(errors.map(|it| it.slope)).collect()
        });
        let ratios = [
            of_dina(Distribution::Saturated),
            of_dina(Distribution::HigherOrder),
            of_2pl,
        ];
        assert!(
            ratios.iter().all(|it| (it - 1.0).abs() < 0.06),
            "{ratios:?}"
        );
    }
}

#[test]
fn weights_do_not_make_the_larger_model_win() {
    let is_fooled = |&seed: &u64| {
        let patterns = Patterns::weighted(Q.len(), &dina(2000, seed), Some(&weights(2000, seed)));
        let (patterns, q) = (patterns.unwrap(), requirements(&Q));
        let [small, large] = [ItemModel::Dina, ItemModel::Gdina].map(|model| {
            let settings = settings(model, Distribution::Saturated);
            gdina::fit(&patterns, &q, &settings).unwrap().criteria.aic
        });
        large < small
    };
    // Without weights, AIC prefers 12 needless parameters in at most 2% of samples.
    assert!((0..50).filter(is_fooled).count() <= 3);
}

/// The items with an empty `se`.
fn undetermined(project: &Project) -> Vec<String> {
    let rows = project.rows("out/fit/probabilities.csv").into_iter();
    let empty = rows.filter(|row| row["se"].is_empty());
    let item = |row: std::collections::BTreeMap<String, String>| {
        assert_eq!(row["se_itemwise"], "");
        row["item"].clone()
    };
    let mut items = Vec::from_iter(empty.map(item));
    items.dedup();
    items
}

#[test]
fn what_the_answers_do_not_determine_has_no_standard_error() {
    let case = Case::simulated("small-k3");
    for parameters in ["", "monotone = false", "distribution = 'higher_order'"] {
        case.fit("gdina", parameters);
        assert_eq!(undetermined(&case.project), [""; 0]);
    }

    // The only item of an attribute trades its guess and slip against the attribute's prevalence.
    let lone = [&["10"; 6][..], &["01"]].concat();
    // Two attributes that go together perfectly, and that the other items measure all but perfectly, leave two groups empty.
    let alike = [&["10", "01"].repeat(10)[..], &["11"]].concat();
    for (q, truth, parameters) in [
        (&lone, &lone, "monotone = false"),
        (&alike, &vec!["1"; 21], "starts = 1"),
    ] {
        let pipeline = format!(
            "stage.r = {{ op = 'simulate', q = 'true.csv', persons = 300, guess = [0.02, 0.1], slip = [0.02, 0.1] }}
             stage.fit = {{ op = 'gdina', q = 'q.csv', responses = '@r', {parameters} }}"
        );
        let project = Project::with(&[
            ("q.csv", &q_csv(q)),
            ("true.csv", &q_csv(truth)),
            ("p.toml", &pipeline),
        ]);
        project.run(&["p.toml", "--out", "out"]);
        let (items, findings) = (undetermined(&project), project.read("out/fit/findings.txt"));
        assert_eq!(items, [format!("I{}", q.len())]);
        assert_says(&findings, &["do not determine", &items[0]]);
    }
}
