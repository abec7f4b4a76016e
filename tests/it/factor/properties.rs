//! What must hold at any size and on any data.

use super::oracle;
use flow::engine::Format;
use itemflow::values::exploratory::unconstrained;
use itemflow::values::scores::Scores;
use ndarray::{Array2, Axis};
use numerics::factor::design::{Constraint, Structure};
use numerics::factor::estimator::{Settings, estimate};
use numerics::factor::least_squares::extract;
use numerics::factor::markers::{MarkerRule, choose_markers};
use numerics::factor::matching::{Agreement, Matching, congruence, match_columns};
use numerics::factor::rank::{rank_by_items, rank_count};
use numerics::factor::standardize::Standardized;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use tables::table::Cell;

fn uniform(random: &mut ChaCha8Rng, shape: (usize, usize)) -> Array2<f64> {
    Array2::from_shape_simple_fn(shape, || random.random_range(-1.0..1.0))
}

/// Scores with a common part, and a design of all three kinds of cell.
fn problem(seed: u64, items: usize, factors: usize) -> (Array2<f64>, Array2<Constraint>) {
    let random = &mut ChaCha8Rng::seed_from_u64(seed);
    let words = 3 * items + 20;
    let scores = uniform(random, (words, factors)).dot(&uniform(random, (factors, items)))
        + uniform(random, (words, items));
    let kinds = [
        Constraint::Present,
        Constraint::Zero,
        Constraint::Free,
        Constraint::Free,
    ];
    (
        scores,
        Array2::from_shape_simple_fn((items, factors), || kinds[random.random_range(0..4)]),
    )
}

fn structures() -> impl Strategy<Value = Structure> {
    prop::sample::select(vec![
        Structure::Oblique,
        Structure::Orthogonal,
        Structure::Bifactor,
    ])
}

/// The largest sum of absolute loadings over every way to fill the places with distinct items.
fn best_by_trying_all(loadings: &Array2<f64>, places: &[usize], items: &[usize]) -> f64 {
    let Some((&column, later)) = places.split_first() else {
        return 0.0;
    };
    let taking = |&item: &usize| {
        let others: Vec<usize> = items
            .iter()
            .copied()
            .filter(|&other| other != item)
            .collect();
        loadings[(item, column)].abs() + best_by_trying_all(loadings, later, &others)
    };
    items.iter().map(taking).fold(0.0, f64::max)
}

#[test]
fn a_large_unrestricted_model_loses_the_parameters_of_its_rotations() {
    let (items, factors) = (150, 8);
    let loadings = uniform(&mut ChaCha8Rng::seed_from_u64(1), (items, factors)) * 0.3;
    let phi = Array2::eye(factors) * 0.8 + 0.2;
    let mut solution = unconstrained(loadings, phi, vec![0.5; items]);
    solution.constraints.fill(Constraint::Present);
    let identified = items * (factors + 1) - factors * (factors - 1) / 2;
    for structure in [Structure::Oblique, Structure::Orthogonal] {
        assert_eq!(rank_count(&solution, structure, 0.5), Ok(identified));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 60, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn the_estimator_agrees_with_its_literal_form(seed: u64, items in 1..35usize, factors in 1..19usize, structure in structures()) {
        let (scores, design) = problem(seed, items, factors);
        let settings = Settings { spike_path: vec![0.01, 0.002], tolerance: 1e-2, max_iterations: 150 };
        let fit = estimate(&Standardized::new(scores.view()).unwrap(), design.view(), structure, &settings).unwrap();
        let (loadings, iterations) = oracle::estimate(&scores, &structure.constraints(design.view()), structure == Structure::Oblique, &settings);
        prop_assert_eq!(fit.iterations, iterations);
        prop_assert!((fit.solution.loadings.abs() - loadings.abs()).iter().all(|gap| gap.abs() < 1e-6));
    }

    #[test]
    fn the_rank_count_is_the_jacobians(seed: u64, items in 1..16usize, factors in 1..7usize, structure in structures()) {
        let (scores, design) = problem(seed, items, factors);
        let fit = estimate(&Standardized::new(scores.view()).unwrap(), design.view(), structure, &Settings::default()).unwrap();
        let expected = oracle::rank_count(&fit.solution, structure == Structure::Oblique, 0.5);
        prop_assert_eq!(rank_count(&fit.solution, structure, 0.5), Ok(expected));
        prop_assert_eq!(rank_by_items(&fit.solution, structure, 0.5), Some(expected));
    }

    #[test]
    fn the_scale_of_the_scores_does_not_matter(seed: u64, exponent in -250..250) {
        let (scores, _) = problem(seed, 6, 2);
        let correlations = |scores: Array2<f64>| Standardized::new(scores.view()).unwrap().correlations().unwrap();
        let gaps = correlations((&scores + 3.0) * 10f64.powi(exponent)) - correlations(scores);
        prop_assert!(gaps.iter().all(|gap| gap.abs() < 1e-12));
    }

    #[test]
    fn disjoint_markers_are_the_best_assignment(seed: u64, columns in 1..4usize, per_factor in 1..3usize) {
        let loadings = uniform(&mut ChaCha8Rng::seed_from_u64(seed), (9, columns));
        let backbone = numerics::factor::design::backbone(9, &[vec![0, 1]], false);
        let markers = choose_markers(backbone.view(), loadings.view(), per_factor, MarkerRule::Disjoint).unwrap();
        let total: f64 = markers.iter().enumerate().map(|(column, items)| loadings.column(column).select(Axis(0), items).abs().sum()).sum();
        let places: Vec<usize> = (0..columns * per_factor).map(|place| place / per_factor).collect();
        prop_assert!((total - best_by_trying_all(&loadings, &places, &[2, 3, 4, 5, 6, 7, 8])).abs() < 1e-12);
    }

    #[test]
    fn one_to_one_partners_are_the_best_assignment(seed: u64, narrow in 1..5usize, extra in 0..3usize) {
        let random = &mut ChaCha8Rng::seed_from_u64(seed);
        let (narrower, wider) = (uniform(random, (6, narrow)), uniform(random, (6, narrow + extra)));
        let matches = Matching::OneToOne.of(narrower.view(), wider.view()).unwrap();
        let all = Array2::from_shape_fn((narrow + extra, narrow), |(theirs, own)| congruence(narrower.column(own), wider.column(theirs)));
        let best = best_by_trying_all(&all, &Vec::from_iter(0..narrow), &Vec::from_iter(0..narrow + extra));
        prop_assert!(!Agreement::of(&matches).collision);
        prop_assert!((matches.iter().map(|it| it.congruence).sum::<f64>() - best).abs() < 1e-9);
    }

    #[test]
    fn least_squares_ends_where_its_misfit_has_no_slope(seed: u64, items in 12..30usize, factors in 1..4usize, extra in 0..3usize) {
        let correlations = Standardized::new(problem(seed, items, factors).0.view()).unwrap().correlations().unwrap();
        let found = extract(correlations.view(), factors + extra, 1e-7, 20_000).unwrap();
        let residuals = correlations - found.loadings.dot(&found.loadings.t()) - Array2::from_diag(&found.uniqueness);
        prop_assert!(residuals.dot(&found.loadings).iter().all(|slope| slope.abs() < 1e-6));
    }

    #[test]
    fn a_number_is_written_with_the_digits_that_rust_gives_it(seed: u64) {
        let random = &mut ChaCha8Rng::seed_from_u64(seed);
        for _ in 0..2_000 {
            let any = random.random_range(1.0..10.0) * 10f64.powi(random.random_range(-5..14));
            let few_bits = f64::from_bits(any.to_bits() & (u64::MAX << random.random_range(0..48)));
            for number in [any, -few_bits.max(1e-5), (any * 1e6).round() / 1e6] {
                prop_assert_eq!(Cell::from(number).text().into_owned(), number.to_string());
            }
        }
    }

    #[test]
    fn scores_read_back_from_their_canonical_form_as_they_were(seed: u64) {
        let random = &mut ChaCha8Rng::seed_from_u64(seed);
        let odd = ["", "NA", "-0", "-", "1.", ".5", "1e-7", "1e999", "nan", "+2", " 3", "1;2", "\"4\"", "5\r", "6,7", "\n", "word", "Person", "Total", "r1", "'=a", "é", "a'b", "#N/A"];
        for _ in 0..200 {
            let mut text = ["word", "person", "WORD"][random.random_range(0..3)].to_owned();
            for at in 1..15 {
                let cell = match (at / 3, at % 3) {
                    _ if random.random_bool(0.06) => odd[random.random_range(0..odd.len())].to_owned(),
                    (0, item) => format!("i{item}"),
                    (row, 0) => format!("r{row}"),
                    _ => format!("{:.*}", random.random_range(0..19), random.random_range(-20.0..20.0)),
                };
                text += &format!("{}{cell}", if at % 3 == 0 { '\n' } else { ',' });
            }
            if let Ok(scores) = Scores::read(text.as_bytes(), "csv") {
                let canonical = scores.write().unwrap();
                let again = Scores::read_canonical(&canonical, "csv").unwrap();
                prop_assert_eq!(again.write().unwrap(), canonical, "{}", text);
            }
        }
    }

    #[test]
    fn added_columns_are_found_in_any_order_and_sign(seed: u64) {
        let wider = uniform(&mut ChaCha8Rng::seed_from_u64(seed), (12, 5));
        let matched = |columns: &[usize]| match_columns((-wider.select(Axis(1), columns)).view(), wider.view(), 1).unwrap();
        let matches = matched(&[0, 4, 2]);
        prop_assert_eq!(matches.iter().map(|pair| (pair.column, pair.flipped)).collect::<Vec<_>>(), [(0, true), (4, true), (2, true)]);
        let agreement = Agreement::of(&matches);
        prop_assert!(agreement.phi > 1.0 - 1e-12 && agreement.rmsd == 0.0 && !agreement.collision);
        prop_assert!(Agreement::of(&matched(&[0, 3, 3])).collision);
        prop_assert!(Agreement::of(&matched(&[1, 0])).phi < 0.99);
    }
}
