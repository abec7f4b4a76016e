//! `predict_parameters` for items that nobody has answered.

use super::*;
use crate::support::assert_says;
use ndarray::s;

/// 60 items with answers and 200 drafts. Gives what the run said, the drafts' table, and their true difficulties.
fn predict(is_in_text: bool) -> (String, Vec<Row>, Array1<f64>) {
    let (project, vectors) = (Project::new(), noise(260, 8, 1));
    let difficulties = match is_in_text {
        true => &vectors.column(0) * 0.8 + &noise(260, 1, 2).column(0) * 0.3,
        false => &noise(260, 1, 2).column(0) * 0.8,
    };
    let answers = (noise(1000, 1, 3) - difficulties.slice(s![..60]) + noise(1000, 60, 4) * 1.3)
        .mapv(|it| f64::from(it > 0.0));
    project.write(
        "answers.csv",
        matrix_csv("person", "p", answers.view()).replace(".0000", ""),
    );
    project.write(
        "bank.csv",
        format!(
            "id,text\n{}",
            String::from_iter((1..=60).map(|at| format!("i{at},Task {at}\n")))
        ),
    );
    project.write(
        "vectors.csv",
        matrix_csv("id", "i", vectors.slice(s![..60, ..])),
    );
    project.write(
        "drafts.csv",
        matrix_csv("id", "d", vectors.slice(s![60.., ..])),
    );
    let stages = "irt = { op = 'irt', responses = 'answers.csv' }
        b = { op = 'predict_parameters', irt = '@irt', items = 'bank.csv', vectors = 'vectors.csv', draft_vectors = 'drafts.csv', target = 'b', repeats = 1 }";
    (
        run(&project, 0, stages),
        project.rows("out/b/drafts.csv"),
        difficulties.slice(s![60..]).to_owned(),
    )
}

#[test]
fn drafts_get_intervals_that_hold_and_a_plain_word_on_whether_text_helps() {
    for (is_in_text, phrase, most_error) in [
        (true, "difficulty better than the mean", 0.4),
        (false, "no better than the mean", 0.9),
    ] {
        let (said, drafts, truth) = predict(is_in_text);
        assert_says(&said, &[phrase, "200 unanswered items"]);
        assert!(
            (column(&drafts, "predicted") - &truth)
                .pow2()
                .mean()
                .unwrap()
                .sqrt()
                < most_error
        );
        let held = drafts
            .iter()
            .zip(&truth)
            .filter(|(row, it)| (number(row, "lower")..number(row, "upper")).contains(it))
            .count();
        assert!((164..=196).contains(&held), "{held} of 200");
    }
}
