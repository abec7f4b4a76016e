//! The decision rules, on the figures that Chen & Chen (2026) print and on cases worked from them.

use numerics::factor::counts::{Counts, GAIN_THRESHOLD, first_small_step, relative_gains};
use numerics::factor::markers::{MarkerRule, TIE_BAND, Verdict, adopt};
use numerics::factor::matching::Agreement;
use numerics::factor::persistence::{Comparison, Layer, PROFILES, ProfileResult, choose_count};

const COUNTS: Counts = Counts {
    elbo: Some(9),
    bic: Some(7),
};

/// The reading of a path from K = 4 with these gains.
fn count_from(gains: &[f64]) -> Option<usize> {
    let path: Vec<_> = (0..=gains.len())
        .map(|steps| Some(gains[..steps].iter().sum()))
        .collect();
    first_small_step(&relative_gains(&path), GAIN_THRESHOLD).map(|step| 4 + step)
}

/// Table 3, with K = 10 and 11 failing.
fn table_3() -> Vec<Comparison> {
    let rows = [
        [0.986, 0.695, 0.647],
        [0.451, 0.342, 0.322],
        [0.928, 0.855, 0.878],
        [0.900, 0.926, 0.924],
        [0.742, 0.604, 0.385],
        [0.589, 0.325, 0.384],
        [0.0; 3],
        [0.0; 3],
    ];
    let comparison = |k, wider, phi| Comparison {
        k,
        wider,
        agreement: Agreement {
            phi,
            rmsd: 0.0,
            collision: false,
        },
    };
    (4..)
        .zip(rows)
        .flat_map(|(k, row)| {
            (k + 1..)
                .zip(row)
                .map(move |(wider, phi)| comparison(k, wider, phi))
        })
        .collect()
}

fn readings(comparisons: &[Comparison], counts: Counts) -> [ProfileResult; 3] {
    PROFILES.map(|profile| profile.evaluate(4..12, comparisons, counts))
}

#[test]
fn table_16_gives_9_by_elbo_and_7_by_bic() {
    assert_eq!(count_from(&[100.0, 56.3, 48.9, 29.7, 20.7, 14.7]), Some(9));
    assert_eq!(count_from(&[100.0, 56.9, 36.4, 1.6, 30.6, -17.9]), Some(7));
}

#[test]
fn a_count_is_read_only_after_the_last_largest_gain() {
    assert_eq!(count_from(&[8.0, 1.0, 8.0, 4.0, 1.0]), Some(8));
    assert_eq!(count_from(&[1.0, 8.0, 4.0]), None);
    assert_eq!(count_from(&[-1.0, -8.0, 0.0]), None);
    assert_eq!(
        first_small_step(&[Some(1.0), None, Some(0.1)], GAIN_THRESHOLD),
        None
    );
    assert_eq!(
        first_small_step(&[Some(1.0), Some(0.1), None], GAIN_THRESHOLD),
        Some(1)
    );
}

#[test]
fn table_3_gives_the_depth_4_rows_of_table_4() {
    let persistent = [vec![4, 6, 7], vec![6, 7], vec![6, 7]];
    for (reading, persistent) in readings(&table_3(), COUNTS).into_iter().zip(persistent) {
        assert_eq!(
            (reading.persistent, reading.k, reading.layer, reading.g_cp),
            (persistent, Some(7), Layer::L1, Some(0))
        );
    }
}

#[test]
fn a_missing_comparison_matters_only_where_it_could_decide() {
    let without = |missing| {
        let mut comparisons = table_3();
        comparisons.retain(|pair| pair.k != missing && pair.wider != missing);
        readings(&comparisons, COUNTS).map(|reading| (reading.k, reading.layer))
    };
    assert_eq!(without(14), [(Some(7), Layer::L1); 3]);
    assert_eq!(without(5), [(Some(7), Layer::L1); 3]);
    assert_eq!(without(11), [(None, Layer::Unclassified); 3]);
}

#[test]
fn layers_follow_table_2() {
    let layer = |comparisons: &[Comparison], counts| readings(comparisons, counts)[0].layer;
    assert_eq!(
        layer(
            &table_3(),
            Counts {
                elbo: Some(9),
                bic: None
            }
        ),
        Layer::L2
    );
    assert_eq!(layer(&table_3(), Counts::default()), Layer::Unclassified);
    let mut colliding = table_3();
    colliding
        .iter_mut()
        .for_each(|pair| pair.agreement.collision = true);
    assert_eq!(layer(&colliding, COUNTS), Layer::L3);
    assert_eq!(
        PROFILES[0].evaluate(4..4, &[], COUNTS).layer,
        Layer::Unclassified
    );
}

#[test]
fn step_2_takes_the_count_with_most_votes_then_the_nearest_then_the_smallest() {
    let choose = |found: &[(usize, usize)]| {
        let [template, ..] = readings(&table_3(), COUNTS);
        let readings: Vec<_> = found
            .iter()
            .map(|&(k, g_cp)| ProfileResult {
                k: Some(k),
                g_cp: Some(g_cp),
                ..template.clone()
            })
            .collect();
        choose_count(&readings, 2)
    };
    assert_eq!(choose(&[(10, 2), (10, 2), (8, 0)]), Some(10));
    assert_eq!(choose(&[(6, 2), (9, 1), (10, 2)]), Some(9));
    assert_eq!(choose(&[(9, 1), (7, 1)]), Some(7));
    assert_eq!(choose(&[(5, 3), (5, 3), (7, 1)]), Some(7));
    assert_eq!(choose(&[(5, 3)]), None);
}

#[test]
fn table_5_adopts_the_disjoint_bifactor_fit_which_also_wins_a_tie() {
    let verdicts = [3478.4, 2.0, -2.0, -2.1].map(|difference| Verdict::of(difference, TIE_BAND));
    assert_eq!(
        verdicts,
        [
            Verdict::Bifactor,
            Verdict::Tie,
            Verdict::Tie,
            Verdict::Oblique
        ]
    );
    let choose = |overlap, disjoint| {
        adopt(
            &[
                (overlap, Some(MarkerRule::Overlap)),
                (disjoint, Some(MarkerRule::Disjoint)),
            ],
            TIE_BAND,
        )
    };
    assert_eq!(choose(90_182.8, 89_432.5), Some(1));
    assert_eq!(choose(100.0, 102.0), Some(1));
    assert_eq!(choose(100.0, 102.5), Some(0));
}
