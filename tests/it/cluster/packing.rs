//! Sharing jobs out among an array's elements.

use flow::engine::slurm::{Fill, pack};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const FILL: Fill = Fill {
    aim: 10.0,
    most: 40.0,
};

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn no_job_is_lost_and_elements_are_few_and_even(
        times in prop::collection::vec(prop_oneof![Just(0.0), 0.0..3.0, 0.0..100.0], 1..200),
        room in 1..60_usize,
    ) {
        let (elements, waiting) = pack(times.iter().copied().zip(0..).collect(), &FILL, room);
        let mut jobs: Vec<usize> = elements.iter().flatten().chain(&waiting).copied().collect();
        jobs.sort();
        prop_assert_eq!(jobs, Vec::from_iter(0..times.len()));
        prop_assert!(elements.len() <= room && elements.iter().all(|it| !it.is_empty()));
        prop_assert!(elements.len() as f64 <= (times.iter().sum::<f64>() / FILL.aim).ceil().max(1.0));
        prop_assert!(waiting.is_empty() || elements.len() == room);

        let load = |jobs: &[usize]| jobs.iter().map(|&job| times[job]).sum::<f64>();
        let lightest = elements.iter().map(|it| load(it)).fold(f64::INFINITY, f64::min);
        for element in elements.iter().filter(|it| it.len() > 1) {
            prop_assert!(load(element) <= FILL.most);
            prop_assert!(load(&element[..element.len() - 1]) <= lightest);
        }
    }
}
