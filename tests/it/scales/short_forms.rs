//! `short_form`.

use super::*;
use crate::support::assert_says;
use numerics::scales::short_form::Scale;

const FORM: &str = "form = { op = 'short_form', items = 'bank.csv', framework = 'trait'";

#[test]
fn ratings_choose_the_strong_items_and_later_stages_can_read_the_form() {
    let project = Project::new();
    simulate(
        &project,
        "bank",
        30,
        1,
        |item| if item >= 18 { 0.85 } else { 0.2 },
    );
    let later = "analysis = { op = 'item_analysis', items = '@form', ratings = 'bank-ratings.csv', framework = 'trait' }";
    assert_says(
        &run(
            &project,
            0,
            &format!("{FORM}, n = 4, ratings = 'bank-ratings.csv' }}\n{later}"),
        ),
        &["Among 200 persons"],
    );
    let chosen = project.rows("out/form/items.csv");
    assert!(
        chosen
            .iter()
            .filter(|it| it["item"][1..].parse::<usize>().unwrap() > 18)
            .count()
            >= 10,
        "{chosen:?}"
    );
    for scale in project.rows("out/form/scales.csv") {
        assert_eq!([&scale["items"], &scale["reversed"]], ["4", "2"]);
        assert!(
            number(&scale, "r_full") > number(&scale, "random_r_full") + 0.03,
            "{scale:?}"
        );
    }
    assert_eq!(project.rows("out/analysis/items.csv").len(), 12);
}

#[test]
fn a_form_that_was_chosen_from_noise_is_judged_no_better_than_chance() {
    let project = Project::new();
    simulate(&project, "bank", 150, 1, |_| 0.0);
    run(
        &project,
        0,
        &format!("{FORM}, n = 8, ratings = 'bank-ratings.csv', held_out = 0.9 }}"),
    );
    let scales = project.rows("out/form/scales.csv");
    assert!(
        (column(&scales, "r_full") - column(&scales, "random_r_full"))
            .mean()
            .unwrap()
            .abs()
            < 0.05
    );
}

#[test]
fn text_alone_chooses_and_says_when_duplicates_leave_a_form_short() {
    let project = Project::new();
    simulate(&project, "bank", 12, 1, |_| 0.7);
    let mut vectors = simulated_vectors(12, 1);
    let first = vectors.row(0).to_owned();
    vectors.row_mut(6).assign(&first);
    project.write("bank-vectors.csv", matrix_csv("id", "i", vectors.view()));
    let said = run(
        &project,
        0,
        &format!("{FORM}, n = 4, vectors = 'bank-vectors.csv', duplicate_cosine = 0.95 }}"),
    );
    assert_says(
        &said,
        &[
            "Text alone chose a short form of 11 items. No ratings have judged it.",
            "t0 has 3",
        ],
    );
}

#[test]
fn any_form_is_as_long_and_as_balanced_as_its_scale_allows() {
    for seed in 0..200 {
        let (items, length) = (2 + seed as usize % 11, 1 + seed as usize % 7);
        let scores = noise(30, items, seed) + noise(30, 1, seed + 1000);
        let (covariances, reversed) = (
            scores.t().dot(&scores),
            Vec::from_iter(scores.row(0).iter().map(|&it| it > 0.0)),
        );
        let scale = Scale::new(covariances.view());
        let form = scale.choose(length, &reversed, |_, _| false);
        assert_eq!(form.len(), length.min(items));
        for keying in [true, false] {
            let available = reversed.iter().filter(|&&it| it == keying).count();
            assert!(
                form.iter().filter(|&&it| reversed[it] == keying).count()
                    >= available.min(length / 2),
                "seed {seed}"
            );
        }
        let apart = scale.choose(length, &reversed, |one, other| one / 2 == other / 2);
        assert!(apart.windows(2).all(|it| it[0] / 2 < it[1] / 2));
    }
}
