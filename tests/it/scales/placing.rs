//! `place_items`, and `init --drafts`.

use super::*;
use crate::support::assert_says;
use ndarray::{Axis, s};
use numerics::scales::placement::Bank;

const INPUTS: &str = "op = 'place_items', items = 'bank.csv', vectors = 'bank-vectors.csv', drafts = 'drafts.csv', draft_vectors = 'draft-vectors.csv'";

/// d1 to d3 belong to the three traits, d4 is about something else, d5 rewords i2, and d6 rewords d4.
fn with_drafts() -> Project {
    let project = Project::new();
    simulate(&project, "bank", 30, 1, |_| 0.7);
    let mut drafts = simulated_vectors(6, 2);
    drafts.slice_mut(s![3, ..=TRAITS + 1]).fill(0.0);
    drafts
        .row_mut(4)
        .assign(&(&simulated_vectors(30, 1).row(1) + 0.02));
    let reworded = &drafts.row(3) + 0.01;
    drafts.row_mut(5).assign(&reworded);
    project.write("draft-vectors.csv", matrix_csv("id", "d", drafts.view()));
    project.write(
        "drafts.csv",
        format!(
            "id,text\n{}",
            String::from_iter((1..=6).map(|at| format!("d{at},Draft {at}\n")))
        ),
    );
    project
}

#[test]
fn every_kind_of_map_places_drafts_and_flags_strangers_and_duplicates() {
    let project = with_drafts();
    let stages = format!(
        "q = {{ op = 'q_matrix', items = 'bank.csv', framework = 'trait' }}
         fit = {{ op = 'pseudo_factor', vectors = 'bank-vectors.csv', items = 'bank.csv', framework = 'trait', k = 4, threshold = 0.45 }}
         by_framework = {{ {INPUTS}, framework = 'trait' }}
         by_q = {{ {INPUTS}, q = '@q' }}
         by_fit = {{ {INPUTS}, fit = '@fit' }}
         report = {{ op = 'report', item_text = false }}"
    );
    let said = run(&project, 0, &stages);
    assert_says(
        &said,
        &[
            "Drafts that fit no trait: d4 and d6.",
            "d5 of i2",
            "d6 of d4",
            "29 of 30",
        ],
    );
    for stage in ["by_framework", "by_q", "by_fit"] {
        let placed = project.rows(&format!("out/{stage}/items.csv"));
        assert_eq!(
            Vec::from_iter(placed.iter().map(|it| &it["trait"])),
            ["t0", "t1", "t2", "fits none", "t1", "fits none"],
            "{stage}"
        );
        assert_eq!(
            column(&project.rows(&format!("out/{stage}/q.csv")), "t1").to_vec(),
            [0.0, 1.0, 0.0, 0.0, 1.0, 0.0]
        );
    }
    let nearest = project.rows("out/by_q/nearest.csv");
    let twin = nearest.iter().find(|it| it["item"] == "d5").unwrap();
    assert_eq!(
        [&twin["other_text"], &twin["near_duplicate"]],
        ["Statement 1 of bank", "TRUE"]
    );
    assert!(
        !project
            .read("out/report/report.html")
            .contains("Statement 1 of bank")
    );
}

#[test]
fn a_fit_of_words_gives_a_copy_of_an_item_about_that_items_loadings() {
    let project = with_drafts();
    project.write(
        "words.csv",
        matrix_csv("word", "w", noise(600, DIMENSIONS, 3).view()),
    );
    let stages = |scores: &str| {
        format!(
            "y = {{ op = 'scores', words = 'words.csv', items = 'bank-vectors.csv' }}
             new = {{ op = 'scores', words = 'words.csv', items = 'draft-vectors.csv' }}
             fit = {{ op = 'efa', scores = '@y', k = 4 }}
             placed = {{ {INPUTS}, fit = '@fit'{scores} }}"
        )
    };
    assert_says(
        &run(&project, 1, &stages("")),
        &["a fit of words' scores", "`draft_scores`"],
    );
    run(
        &project,
        0,
        &stages(", scores = '@y', draft_scores = '@new'"),
    );
    let (fit, copy) = (
        project.json("out/fit/result.json"),
        &project.rows("out/placed/loadings.csv")[4],
    );
    for (at, factor) in fit["factors"].as_array().unwrap().iter().enumerate() {
        let (own, extended) = (
            fit["loadings"][1][at].as_f64().unwrap(),
            number(copy, factor.as_str().unwrap()),
        );
        assert!((own - extended).abs() < 0.1, "{own} and {extended}");
    }
}

#[test]
fn leaving_an_item_out_equals_placing_it_on_the_bank_without_it() {
    for seed in 0..20 {
        let vectors = simulated_vectors(12, seed) + noise(12, DIMENSIONS, seed + 50) * 0.2;
        let directions = &vectors / vectors.pow2().sum_axis(Axis(1)).sqrt().insert_axis(Axis(1));
        let cosines = directions.dot(&directions.t());
        let members = |items: usize| {
            Vec::from_iter((0..TRAITS).map(|first| Vec::from_iter((first..items).step_by(TRAITS))))
        };
        let reversed = Vec::from_iter((0..12).map(|item| planted(item).1 < 0.0));
        let left_out = Bank {
            cosines: cosines.view(),
            members: &members(12),
            reversed: &reversed,
        }
        .leave_one_out();
        let placed = Bank {
            cosines: cosines.slice(s![..11, ..11]),
            members: &members(11),
            reversed: &reversed[..11],
        }
        .place(cosines.slice(s![11.., ..11]));
        assert!(
            (&left_out[11].1.affinities - &placed[0].affinities)
                .abs()
                .sum()
                < 1e-12
        );
        assert!((left_out[11].1.closeness - placed[0].closeness).abs() < 1e-12);
    }
}

#[test]
fn bad_inputs_are_refused_with_a_remedy() {
    let project = with_drafts();
    assert_says(
        &run(&project, 2, &format!("placed = {{ {INPUTS} }}")),
        &["give one of `framework`, `q` and `fit`"],
    );
    project.write(
        "draft-vectors.csv",
        matrix_csv("id", "d", noise(6, 5, 1).view()),
    );
    let said = run(
        &project,
        1,
        &format!("placed = {{ {INPUTS}, framework = 'trait' }}"),
    );
    assert_says(&said, &["draft-vectors.csv", "5 dimensions", "same model"]);
}

#[test]
fn init_sets_up_drafts_and_a_new_one_reruns_nothing_of_the_bank() {
    let project = demo_questionnaire();
    project.write("drafts.csv", "id,text\nD1,I like sums.\n");
    project.says(&[
        "init",
        "s",
        "--items",
        "bank.csv",
        "--responses",
        "ratings.csv",
        "--drafts",
        "drafts.csv",
    ]);
    let model = format!(
        "model={}",
        repository("tests/fixtures/encoder/mpnet-tiny").display()
    );
    let arguments = [
        "s/study.toml",
        "--set",
        &model,
        "--only",
        "placed",
        "--only",
        "item_analysis",
        "--out",
        "out",
    ];
    project.run(&arguments);
    project.write(
        "drafts.csv",
        "id,text\nD1,I like sums.\nD2,I enjoy solving mathematics problems.\n",
    );
    let counts = project.run(&arguments);
    assert_eq!(counts["ran"], 3, "{counts}");
    assert_eq!(
        project.rows("out/placed/items.csv")[1]["duplicate_of"],
        "R01"
    );

    project.write("drafts.csv", "id,wording\nD1,I like sums.\n");
    let refused = project
        .itemflow(&["init", "t", "--items", "bank.csv", "--drafts", "drafts.csv"])
        .expect(2);
    assert_says(&refused.stderr, &["drafts.csv", "`text`"]);
}
