//! The reduced and monotone models: their M-steps against the conditions of a maximum, and their place among the others.

use super::case::{Case, number};
use super::definitions::{Data, assert_close, count, data, distributions, gdina_e_step, settings};
use crate::support::assert_says;
use numerics::response::PROBABILITY_FLOOR;
use numerics::response::gdina::{self, Distribution, Fit, Form, ItemModel, Settings};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

fn fit(data: &Data, form: Form, settings: Settings) -> Fit<'_> {
    gdina::fit(&data.patterns, &data.q, &Settings { form, ..settings }).unwrap()
}

/// For each item, its groups' expected wrong and right answers after some plain steps, and where the next step leads.
fn m_steps(data: &Data, form: Form, steps: usize) -> Vec<(Vec<[f64; 2]>, Vec<f64>)> {
    let [before, after] = [steps, steps + 1].map(|steps| {
        let mut settings = settings(Distribution::Saturated, steps, false);
        settings.controls.tolerance = 0.0;
        fit(data, form, settings)
    });
    let (posteriors, _) = gdina_e_step(data, &before);
    let of_item = |item: usize| {
        let mut answers = vec![[0.0; 2]; after.success(item).len()];
        for class in 0..data.q.classes() {
            for correct in [false, true] {
                answers[data.q.rows()[item].group_of(class)][usize::from(correct)] +=
                    count(data, &posteriors, item, class, &[Some(correct)]);
            }
        }
        (answers, after.success(item).to_vec())
    };
    (0..data.q.rows().len()).map(of_item).collect()
}

/// As bit masks, the sets of groups that hold every group with more attributes than one of theirs.
fn upper_sets(groups: usize) -> Vec<u32> {
    let holds = |set: u32, group: usize| set >> group & 1 == 1;
    let is_upper = |&set: &u32| {
        (0..groups).all(|low| !holds(set, low) || (0..groups).all(|other| holds(set, low | other)))
    };
    (0..1 << groups).filter(is_upper).collect()
}

fn forms() -> impl Strategy<Value = Form> {
    let models = [
        ItemModel::Gdina,
        ItemModel::Dina,
        ItemModel::Dino,
        ItemModel::Acdm,
    ];
    (0..4usize, any::<bool>()).prop_map(move |(model, monotone)| Form {
        model: models[model],
        monotone,
    })
}

proptest! {
    #![proptest_config(Config { cases: 48, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    /// An isotonic regression is the max over upper sets of the min over lower sets of their overlap's mean.
    #[test]
    fn the_monotone_m_step_is_the_isotonic_regression(attributes in 1..5usize, persons in 2..80usize, steps in 1..30usize, seed: u64) {
        let data = data(attributes, 20, persons, 0.2, seed);
        for (answers, success) in m_steps(&data, Form { monotone: true, ..Form::default() }, steps) {
            let sets = upper_sets(success.len());
            let mean = |set: u32| {
                let members = || answers.iter().enumerate().filter(|(group, _)| set >> group & 1 == 1).map(|it| it.1);
                let size = |[wrong, right]: &[f64; 2]| wrong + right + 0.001 * f64::from(wrong + right < 0.001);
                members().map(|it| it[1]).sum::<f64>() / members().map(size).sum::<f64>()
            };
            for (group, &ours) in success.iter().enumerate() {
                let having = |has: u32| sets.iter().filter(move |&set| set >> group & 1 == has);
                let least = |upper: &u32| having(0).map(|above| mean(upper & !above)).fold(1.0, f64::min);
                let plain = having(1).map(least).fold(0.0, f64::max);
                assert_close(ours, plain.clamp(PROBABILITY_FLOOR, 1.0 - PROBABILITY_FLOOR), 1e-9);
            }
        }
    }

    /// The likelihood is concave, so a point is its maximum if it rises toward no corner of what is allowed.
    #[test]
    fn the_additive_m_step_is_the_maximum_within_the_bounds(attributes in 2..7usize, persons in 2..80usize, steps in 1..30usize, monotone: bool, seed: u64) {
        let data = data(attributes, 20, persons, 0.2, seed);
        let (low, high) = (PROBABILITY_FLOOR, 1.0 - PROBABILITY_FLOOR);
        for (answers, success) in m_steps(&data, Form { model: ItemModel::Acdm, monotone }, steps) {
            let bits = || (0..success.len().ilog2()).map(|attribute| 1usize << attribute);
            for (group, &chance) in success.iter().enumerate() {
                let effects = bits().filter(|bit| group & bit > 0).map(|bit| success[bit] - success[0]);
                assert_close(chance, success[0] + effects.sum::<f64>(), 1e-12);
                prop_assert!((low - 1e-15..=high + 1e-15).contains(&chance));
            }
            prop_assert!(!monotone || bits().all(|bit| success[bit] >= success[0]));
            // Items with one attribute have G-DINA's M-step, with its allowance for empty groups.
            for bit in bits().filter(|_| success.len() > 2) {
                for corner in [[low, low], [high, high], [low, high], [high, low]].iter().take(4 - usize::from(monotone)) {
                    let rise = |(group, [wrong, right]): (usize, &[f64; 2])| {
                        let chance = success[group];
                        (right / chance - wrong / (1.0 - chance)) * (corner[usize::from(group & bit > 0)] - chance)
                    };
                    let rise: f64 = answers.iter().enumerate().map(rise).sum();
                    prop_assert!(rise < 1e-5, "{rise} from {success:?} for {answers:?}");
                }
            }
        }
    }

    #[test]
    fn acceleration_ends_where_plain_em_would_stop(attributes in 1..5usize, persons in 20..400usize, form in forms(), distribution in distributions(), seed: u64) {
        let data = data(attributes, 16, persons, 0.2, seed);
        let after = |steps| fit(&data, form, settings(distribution, steps, true));
        let (early, last) = (after(12), after(20_000));
        prop_assert!(last.convergence.converged);
        prop_assert!(last.criteria.log_likelihood >= early.criteria.log_likelihood - 1e-6);
        prop_assert!(!form.monotone || last.diagnostics().decreases() == 0);
    }
}

#[test]
fn the_model_that_made_the_data_wins_in_sample_and_held_out() {
    let case = Case::simulated("small-k3");
    let study = "
        vars.each.form = ['gdina', 'dina', 'dino', 'acdm']
        stage.r = { op = 'simulate', q = 'q.csv', persons = 2000, each.rule = ['conjunctive', 'disjunctive', 'additive'] }
        stage.cdm = { op = 'gdina', q = 'q.csv', responses = '@r', model = '${form}' }
        stage.models = { op = 'compare_models', fits = '@cdm[form=*]' }
        stage.split = { op = 'split_persons', responses = '@r', folds = 2, each.fold = '1:2' }
        stage.trained = { op = 'gdina', q = 'q.csv', responses = '@split/training.csv', model = '${form}' }
        stage.scored = { op = 'score_persons', fit = '@trained', responses = '@split/held_out.csv' }
        stage.summed = { op = 'sum_folds', folds = '@scored[fold=*]', responses = '@r' }
        stage.both = { op = 'compare_held_out', held_out = '@summed[form=*]', fits = '@cdm[form=*]' }";
    case.project.write("p.toml", study);
    case.project.run(&["p.toml", "--out", "out"]);
    for (rule, form, name) in [
        ("conjunctive", "dina", "DINA"),
        ("disjunctive", "dino", "DINO"),
        ("additive", "acdm", "A-CDM"),
    ] {
        let rows = case
            .project
            .rows(&format!("out/both/rule={rule}/table.csv"));
        let counts: Vec<f64> = rows
            .iter()
            .map(|row| number(&row["n_parameters"]))
            .collect();
        assert_eq!(counts, [45.0, 37.0, 37.0, 57.0]);
        let own = rows.iter().find(|row| row["form"] == form).unwrap();
        assert_eq!([&own["BIC_rank"], &own["held_out_rank"]], ["1", "1"]);
        let findings = case
            .project
            .read(&format!("out/models/rule={rule}/findings.txt"));
        assert_says(&findings, &[&format!("{name} ({form})")]);
    }
}
