//! The statistics as plain functions: worked cases and properties.

use super::{assert_close, expected, fixture};
use flow::engine::Format;
use itemflow::values::vectors::Vectors;
use ndarray::{Array1, Array2, array};
use numerics::factor::oblimin::oblimin;
use numerics::statistics::correlation::spearman;
use numerics::statistics::moments::{Shape, Spread};
use numerics::statistics::partitions::CrossTable;
use numerics::statistics::random::{assign_folds, stream};
use numerics::statistics::ridge::Problem;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

#[test]
fn ridge_tunes_and_predicts_as_refitting_in_every_fold_does() {
    let vectors = Vectors::read(fixture("checks/vectors.csv").as_bytes(), "csv").unwrap();
    let targets = Array1::from(expected("b"));
    let mut groups: Vec<Vec<usize>> = vec![vec![0], vec![1, 2, 3]];
    groups.extend((4..20).filter(|&row| row != 16).map(|row| match row {
        11 => vec![11, 16],
        _ => vec![row],
    }));
    let problem = Problem {
        features: vectors.values(),
        targets: targets.view(),
        groups: &groups,
        penalties: &[0.01, 0.03, 0.1, 0.2, 0.3, 0.5, 1.0, 3.0],
    };
    let folds = (0..groups.len()).map(|group| group % 5).collect();
    let predictions = &problem.cross_validate(&[folds]).unwrap()[0];
    let (values, penalties): (Vec<_>, Vec<_>) =
        predictions.iter().map(|it| (it.value, it.penalty)).unzip();
    assert_eq!(penalties, expected("ridge_penalty"));
    assert_close(&values, &expected("ridge_predicted"), 1e-9);
}

#[test]
fn tied_values_share_their_ranks() {
    // The ranks are 1, 2.5, 2.5, 4 and 1, 3, 2, 4, so ρ = 4.5 / √(4.5 · 5).
    let (one, other) = (array![1.0, 5.0, 5.0, 9.0], array![0.1, 0.7, 0.2, 3.0]);
    let rho = spearman(one.view(), other.view()).unwrap();
    assert_close(&[rho], &[0.9f64.sqrt()], 1e-12);
}

#[test]
fn what_is_constant_has_no_statistic() {
    for constant in [array![], array![0.0, 0.0], Array1::from_elem(7, 0.1)] {
        assert_eq!(Shape::of(constant.view()), None);
    }
    assert_eq!(Spread::of([0.1; 7]).unwrap().z(0.2), None);
    let one_class = CrossTable::new(&[(0, 1), (0, 1), (0, 1)]);
    assert_eq!(one_class.cramers_v(), None);
    assert_eq!(one_class.adjusted_rand_index(), None);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 32,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn oblimin_keeps_the_covariances(
        factors in 1..5usize,
        cells in prop::collection::vec(-0.6..0.6f64, 12 * 4),
    ) {
        let unrotated = Array2::from_shape_fn((12, factors), |(row, column)| cells[4 * row + column]);
        let rotated = oblimin(unrotated.view()).unwrap();
        let implied = rotated.loadings.dot(&rotated.phi).dot(&rotated.loadings.t());
        prop_assert!((implied - unrotated.dot(&unrotated.t())).iter().all(|gap| gap.abs() < 1e-9));
        prop_assert!(rotated.phi.diag().iter().all(|variance| (variance - 1.0).abs() < 1e-12));
    }

    #[test]
    fn folds_differ_in_size_by_one_at_most(count in 0..200usize, folds in 1..12usize, seed: u64) {
        let fold_of = assign_folds(count, folds, stream("test", seed, 0));
        for fold in 0..folds {
            let size = fold_of.iter().filter(|&&own| own == fold).count();
            prop_assert!(size == count / folds || size == count.div_ceil(folds));
        }
    }
}
