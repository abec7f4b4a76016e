//! The fast algorithms against the formulas written out plainly, on generated data.

use numerics::response::gdina::{self, Distribution, Fit, Form, Settings};
use numerics::response::simulate::{Plan, Rule, simulate};
use numerics::response::{Controls, Patterns, Requirements, hull, irt};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

pub struct Data {
    pub q: Requirements,
    cells: Vec<Option<bool>>,
    pub patterns: Patterns,
}

/// A random Q, which may have empty rows, and responses that each go missing with some chance.
pub fn data(attributes: usize, items: usize, persons: usize, missing: f64, seed: u64) -> Data {
    let mut generator = ChaCha8Rng::seed_from_u64(seed);
    let density = (1.5 / attributes as f64).min(0.8);
    let rows: Vec<Vec<bool>> = (0..items)
        .map(|_| {
            (0..attributes)
                .map(|_| generator.random_bool(density))
                .collect()
        })
        .collect();
    let q = Requirements::new(attributes, rows).unwrap();
    let plan = Plan {
        persons,
        seed,
        rule: Rule::Additive,
        guess: 0.1..=0.3,
        slip: 0.1..=0.3,
        slope: 1.0..=2.0,
        intercept: -0.5..=0.5,
        blocks: 1,
        blocks_per_booklet: 1,
    };
    let mut cells = simulate(&q, &plan).cells;
    for cell in &mut cells[1..] {
        *cell = cell.filter(|_| !generator.random_bool(missing));
    }
    let patterns = Patterns::new(items, &cells).unwrap();
    Data { q, cells, patterns }
}

pub fn settings(distribution: Distribution, steps: usize, accelerate: bool) -> Settings {
    let controls = Controls {
        max_iterations: steps,
        longer_run: false,
        accelerate,
        ..Controls::default()
    };
    Settings {
        form: Form::default(),
        distribution,
        controls,
        starts: 1,
        ..Settings::default()
    }
}

pub fn distributions() -> impl Strategy<Value = Distribution> {
    prop_oneof![
        Just(Distribution::Saturated),
        Just(Distribution::HigherOrder)
    ]
}

/// Each person's posterior and the log-likelihood, given a prior and success(item, class).
fn e_step(
    data: &Data,
    prior: &[f64],
    success: impl Fn(usize, usize) -> f64,
) -> (Vec<Vec<f64>>, f64) {
    let mut log_likelihood = 0.0;
    let posterior = |answers: &[Option<bool>]| {
        let log_joint = |class: usize| {
            let term = |(item, answer): (usize, &Option<bool>)| match answer {
                Some(true) => success(item, class).ln(),
                Some(false) => (1.0 - success(item, class)).ln(),
                None => 0.0,
            };
            prior[class].ln() + answers.iter().enumerate().map(term).sum::<f64>()
        };
        let logs: Vec<f64> = (0..prior.len()).map(log_joint).collect();
        let peak = logs.iter().copied().fold(f64::MIN, f64::max);
        let total = peak + logs.iter().map(|log| (log - peak).exp()).sum::<f64>().ln();
        log_likelihood += total;
        logs.iter().map(|log| (log - total).exp()).collect()
    };
    let posteriors = data
        .cells
        .chunks(data.q.rows().len())
        .map(posterior)
        .collect();
    (posteriors, log_likelihood)
}

pub fn gdina_e_step(data: &Data, fit: &Fit) -> (Vec<Vec<f64>>, f64) {
    e_step(data, fit.class_proportions(), |item, class| {
        fit.success(item)[data.q.rows()[item].group_of(class)]
    })
}

/// Σ h_ic over the persons whose answer to the item is one of `answers`.
pub fn count(
    data: &Data,
    posteriors: &[Vec<f64>],
    item: usize,
    class: usize,
    answers: &[Option<bool>],
) -> f64 {
    let persons = data.cells.chunks(data.q.rows().len()).zip(posteriors);
    persons
        .filter(|(row, _)| answers.contains(&row[item]))
        .map(|(_, posterior)| posterior[class])
        .sum()
}

const ANSWERED: [Option<bool>; 2] = [Some(false), Some(true)];

#[track_caller]
pub fn assert_close(ours: f64, plain: f64, allowed: f64) {
    assert!((ours - plain).abs() <= allowed, "{ours} is not {plain}");
}

fn assert_e_step_is_exact(data: &Data, fit: &Fit) {
    let (posteriors, log_likelihood) = gdina_e_step(data, fit);
    assert_close(fit.criteria.log_likelihood, log_likelihood, 1e-7);
    for (item, row) in data.q.rows().iter().enumerate() {
        for (group, &size) in fit.group_sizes(item).iter().enumerate() {
            let classes = (0..data.q.classes()).filter(|&class| row.group_of(class) == group);
            assert_close(
                size,
                classes
                    .map(|class| count(data, &posteriors, item, class, &ANSWERED))
                    .sum(),
                1e-8,
            );
        }
    }
    let mastery = fit.classification().mastery;
    for (posterior, &pattern) in posteriors.iter().zip(data.patterns.pattern_of_person()) {
        assert_close(
            mastery[(pattern, 0)],
            posterior.iter().skip(1).step_by(2).sum(),
            1e-10,
        );
    }
}

proptest! {
    #![proptest_config(Config { cases: 24, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn the_e_step_is_exact(attributes in 1..7usize, items in 1..70usize, persons in 1..150usize, missing in 0.0..0.9, seed: u64, distribution in distributions()) {
        let data = data(attributes, items, persons, missing, seed);
        let fit = gdina::fit(&data.patterns, &data.q, &settings(distribution, 15, true)).unwrap();
        assert_e_step_is_exact(&data, &fit);
    }

    #[test]
    fn more_accelerated_steps_never_lower_the_likelihood(attributes in 1..4usize, missing in 0.0..0.5, seed: u64, distribution in distributions()) {
        let data = data(attributes, 12, 300, missing, seed);
        // A run cut short ends with plain steps of its own, so runs are compared a few steps apart.
        let after = |steps| gdina::fit(&data.patterns, &data.q, &settings(distribution, steps, true)).unwrap().criteria.log_likelihood;
        let path: Vec<f64> = (2..80).step_by(4).map(after).collect();
        prop_assert!(path.is_sorted_by(|earlier, later| *later >= earlier - 1e-6), "{path:?}");
    }

    #[test]
    fn pvaf_is_the_share_of_variance_between_groups(attributes in 1..6usize, missing in 0.0..0.5, seed: u64) {
        let data = data(attributes, 10, 100, missing, seed);
        let settings = settings(Distribution::Saturated, 5, false);
        let (posteriors, _) = gdina_e_step(&data, &gdina::fit(&data.patterns, &data.q, &settings).unwrap());
        let search = hull::search(&data.patterns, &data.q, &settings, 1).unwrap();
        let classes = 0..data.q.classes();
        let shares: Vec<f64> = classes.clone().map(|class| posteriors.iter().map(|person| person[class] / 100.0).sum()).collect();
        for (item, suggestion) in search.first_pass.iter().enumerate() {
            let count = |class, answers| count(&data, &posteriors, item, class, answers);
            let success: Vec<f64> = classes.clone().map(|class| (count(class, &[Some(true)]) + 1e-10) / (count(class, &ANSWERED) + 2e-10)).collect();
            let mean: f64 = classes.clone().map(|class| shares[class] * success[class]).sum();
            let variance = |candidate: usize| -> f64 {
                let group_mean = |class: usize| {
                    let group = || classes.clone().filter(|other| other & candidate == class & candidate);
                    group().map(|other| shares[other] * success[other]).sum::<f64>() / group().map(|other| shares[other]).sum::<f64>()
                };
                classes.clone().map(|class| shares[class] * (group_mean(class) - mean).powi(2)).sum()
            };
            for (candidate, &pvaf) in suggestion.as_ref().unwrap().pvaf.iter().enumerate() {
                assert_close(pvaf, variance(candidate) / variance(classes.end - 1), 1e-7);
            }
        }
    }
}

#[test]
fn a_test_of_2000_items_does_not_underflow() {
    let data = data(2, 2000, 40, 0.05, 1);
    let fit = gdina::fit(&data.patterns, &data.q, &Settings::default()).unwrap();
    assert!(fit.convergence.converged);
    // A person's likelihood is far below the least positive number.
    assert!(fit.criteria.log_likelihood / 40.0 < -800.0);
    assert_e_step_is_exact(&data, &fit);
}

#[test]
fn twelve_attributes_are_exact() {
    let data = data(12, 20, 30, 0.3, 2);
    assert_e_step_is_exact(
        &data,
        &gdina::fit(
            &data.patterns,
            &data.q,
            &settings(Distribution::HigherOrder, 15, true),
        )
        .unwrap(),
    );
}

#[test]
fn theta_is_the_posterior_mean() {
    let data = data(1, 12, 200, 0.3, 3);
    let fit = irt::fit(&data.patterns, &irt::Settings::default()).unwrap();
    let nodes: Vec<f64> = (0..61).map(|node| -6.0 + 0.2 * f64::from(node)).collect();
    let total: f64 = nodes.iter().map(|node| (-node * node / 2.0).exp()).sum();
    let prior: Vec<f64> = nodes
        .iter()
        .map(|node| (-node * node / 2.0).exp() / total)
        .collect();
    let success = |item: usize, node: usize| {
        1.0 / (1.0 + (-fit.items[item].slope * nodes[node] - fit.items[item].intercept).exp())
    };
    let (posteriors, log_likelihood) = e_step(&data, &prior, success);
    assert_close(fit.criteria.log_likelihood, log_likelihood, 1e-7);
    let abilities = irt::abilities(&fit.items, &data.patterns).unwrap();
    for (posterior, &pattern) in posteriors.iter().zip(data.patterns.pattern_of_person()) {
        let moment = |power| {
            posterior
                .iter()
                .zip(&nodes)
                .map(|(share, node)| share * node.powi(power))
                .sum::<f64>()
        };
        assert_close(abilities[pattern].mean, moment(1), 1e-9);
        assert_close(
            abilities[pattern].deviation,
            (moment(2) - moment(1).powi(2)).sqrt(),
            1e-9,
        );
    }
}
