//! `item_analysis`, and `items`' `keep`.

use super::*;
use crate::support::assert_says;

const ANALYSIS: &str =
    "analysis = { op = 'item_analysis', items = 'bank.csv', framework = 'trait', ratings = ";

/// From psych 2.2.9 on the demo's ratings, 425 of which are missing: `alpha`, and ω from `fa` with one factor.
/// A scale's α, Feldt's bounds, standardised α and ω; then its first item's r.drop, α without it, and share of 1s.
const PSYCH: [(&str, [f64; 5], &str, [f64; 3]); 4] = [
    (
        "anxiety",
        [0.8257161, 0.7978609, 0.8509033, 0.8259863, 0.8282491],
        "R07",
        [0.5143234, 0.8151233, 0.0751295],
    ),
    (
        "enjoyment",
        [0.8242309, 0.7961383, 0.8496327, 0.8248928, 0.8272635],
        "R01",
        [0.6282405, 0.7884411, 0.0443864],
    ),
    (
        "persistence",
        [0.7939501, 0.7610177, 0.8237280, 0.7935988, 0.7961862],
        "R13",
        [0.5285637, 0.7666087, 0.0837696],
    ),
    (
        "teamwork",
        [0.7653388, 0.7278336, 0.7992516, 0.7653677, 0.7670710],
        "R19",
        [0.5154698, 0.7290824, 0.0899743],
    ),
];

#[test]
fn reliabilities_match_psych_from_raw_and_from_keyed_ratings() {
    let project = demo_questionnaire();
    for ratings in ["ratings.csv", "@keyed"] {
        let said = run(
            &project,
            0,
            &format!(
                "keyed = {{ op = 'responses', file = 'ratings.csv', items = 'bank.csv', scale = [1, 5] }}\n{ANALYSIS}'{ratings}' }}"
            ),
        );
        assert_eq!(said.contains("taken as raw"), ratings == "ratings.csv");
        let [scales, items, categories] = ["scales", "items", "categories"]
            .map(|it| project.rows(&format!("out/analysis/{it}.csv")));
        assert_eq!(scales.len(), PSYCH.len());
        for (scale, (name, of_scale, item, of_item)) in scales.iter().zip(PSYCH) {
            let first = |rows: &[Row], column| {
                number(rows.iter().find(|it| it["item"] == item).unwrap(), column)
            };
            let ours = [
                "alpha",
                "alpha_lower",
                "alpha_upper",
                "standardized_alpha",
                "omega",
            ]
            .map(|it| number(scale, it));
            let ours = ours.into_iter().chain([
                first(&items, "item_rest"),
                first(&items, "alpha_without"),
                first(&categories, "share"),
            ]);
            for (ours, theirs) in ours.zip(of_scale.into_iter().chain(of_item)) {
                assert!((ours - theirs).abs() < 1e-5, "{name}: {ours} and {theirs}");
            }
        }
    }
}

#[test]
fn intervals_of_omega_hold_the_true_value_about_95_times_in_100() {
    let loadings = ndarray::arr1(&[0.8f64, 0.7, 0.5, 0.4]);
    let uniqueness: Array1<f64> = 1.0 - loadings.pow2();
    let truth = 1.0 - uniqueness.sum() / (loadings.sum().powi(2) + uniqueness.sum());
    let holds = |&seed: &u64| {
        let ratings =
            noise(150, 1, seed) * &loadings + noise(150, 4, seed + 1000) * uniqueness.sqrt();
        let [lower, upper] = numerics::scales::reliability::omega_interval(ratings.view()).unwrap();
        (lower..upper).contains(&truth)
    };
    let held = (0..300).filter(holds).count();
    assert!((274..=295).contains(&held), "{held} of 300");
}

#[test]
fn weak_miskeyed_and_constant_items_are_named() {
    let project = Project::new();
    simulate(&project, "bank", 18, 1, |item| match item {
        0 => 0.15,
        1 => -0.7,
        _ => 0.7,
    });
    let ratings = project.read("bank-ratings.csv");
    let constant = ratings
        .lines()
        .skip(1)
        .map(|line| format!("{},3\n", line.rsplit_once(',').unwrap().0));
    project.write(
        "r.csv",
        format!(
            "{}\n{}",
            ratings.lines().next().unwrap(),
            String::from_iter(constant)
        ),
    );
    run(
        &project,
        0,
        &format!("{ANALYSIS}'r.csv' }}\nreport = {{ op = 'report' }}"),
    );
    let phrases = [
        "under 0.3 with the rest of their scale: i1 (",
        "negatively with the rest of their scale: i2 (",
        "do not vary: i18.",
    ];
    assert_says(&project.read("out/report/report.html"), &phrases);
    let items = project.rows("out/analysis/items.csv");
    assert_eq!(
        Vec::from_iter(
            items
                .iter()
                .filter(|it| it["weak"] == "TRUE")
                .map(|it| &it["item"])
        ),
        ["i1", "i2", "i18"]
    );
}

#[test]
fn keep_drops_every_other_item() {
    let project = demo_questionnaire();
    let stages = |keep| {
        format!(
            "items = {{ op = 'items', file = 'bank.csv', keep = {keep} }}\nanalysis = {{ op = 'item_analysis', items = '@items', ratings = 'ratings.csv' }}"
        )
    };
    run(&project, 0, &stages("['r04', 'R01', 'R02']"));
    assert_eq!(
        Vec::from_iter(
            project
                .rows("out/analysis/items.csv")
                .iter()
                .map(|it| &it["item"])
        ),
        ["R01", "R02", "R04"]
    );
    assert_says(
        &run(&project, 1, &stages("['R01', 'R99']")),
        &["`keep` names R99"],
    );
    assert_says(&run(&project, 2, &stages("[]")), &["at least one item"]);
}
