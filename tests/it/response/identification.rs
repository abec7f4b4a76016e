//! Models that the data cannot identify are unavailable, and those that they identify weakly say where.

use super::case::Case;
use super::sample::{Answers, q_csv, responses_csv, two_pl};
use crate::support::{Project, assert_says};

const TWO: [&str; 8] = ["10", "01", "10", "01", "10", "01", "10", "01"];

fn case(q: &[&str], answers: &Answers) -> Case {
    let files = [
        ("q.csv", &*q_csv(q)),
        ("responses.csv", &*responses_csv(answers)),
    ];
    Case {
        project: Project::with(&files),
        expected: serde_json::Value::Null,
    }
}

fn edited(change: impl Fn(usize, &mut Vec<Option<bool>>)) -> Answers {
    let mut answers = two_pl(300, 8, 1.5);
    (0..)
        .zip(&mut answers)
        .for_each(|(person, row)| change(person, row));
    answers
}

fn findings(case: &Case, op: &str, parameters: &str) -> String {
    case.fit(op, parameters);
    case.project.read("out/fit/findings.txt")
}

#[test]
fn too_little_data_is_unavailable_under_every_model() {
    let in_pairs = edited(|person, row| {
        (0..8)
            .filter(|item| item / 2 != person % 4)
            .for_each(|item| row[item] = None)
    });
    for (answers, cause) in [
        (two_pl(1, 8, 1.5), "too few persons, 1 for"),
        (two_pl(12, 8, 1.5), "too few persons, 12 for"),
        (
            edited(|_, row| row.fill(Some(true))),
            "every item is constant",
        ),
        (in_pairs, "too few items were answered together"),
    ] {
        for op in ["gdina", "hull", "irt"] {
            assert_says(
                &case(&TWO, &answers).reason(op, ""),
                &["not identified", cause],
            );
        }
    }
}

#[test]
fn a_q_that_cannot_be_identified_is_unavailable() {
    let twins = TWO.map(|row| if row == "10" { "100" } else { "011" });
    let mut twins_but_for_a_constant_item = twins;
    twins_but_for_a_constant_item[7] = "010";
    let mut only_constant = TWO.map(|row| if row == "10" { "100" } else { "010" });
    only_constant[7] = "001";
    let answers = edited(|_, row| row[7] = Some(true));
    for (q, cause) in [
        (twins, "`A2` and `A3` have the same column"),
        (
            twins_but_for_a_constant_item,
            "`A2` and `A3` have the same column",
        ),
        (
            only_constant,
            "every item of the attribute `A3` is constant",
        ),
    ] {
        for op in ["gdina", "hull"] {
            assert_says(&case(&q, &answers).reason(op, ""), &[cause]);
        }
    }
    let reason = case(&only_constant, &two_pl(300, 8, 1.5)).reason("gdina", "");
    assert_says(&reason, &["only one item, `I8`", "`A3`"]);
}

#[test]
fn the_parameters_may_not_outnumber_the_degrees_of_freedom() {
    let reason = case(&["1"; 2], &two_pl(300, 2, 1.5)).reason("irt", "");
    assert_says(&reason, &["`I1`, `I2`", "at most 3 parameters", "has 4"]);
    let reason = case(&["10", "01", "11", "11"], &two_pl(300, 4, 1.5));
    reason.fit("gdina", "");
    let reason = case(&["10", "01", "11"], &two_pl(300, 3, 1.5)).reason("gdina", "");
    assert_says(&reason, &["at most 7 parameters", "has 11"]);
    // Three items carry a 2PL, and two classes, exactly.
    for op in ["gdina", "irt"] {
        case(&["1"; 3], &two_pl(300, 3, 1.5)).fit(op, "");
    }
    let apart = edited(|person, row| row[if person % 2 == 0 { 0..6 } else { 6..8 }].fill(None));
    assert_says(
        &case(&TWO, &apart).reason("irt", ""),
        &["patterns of `I7`, `I8` can"],
    );
}

#[test]
fn a_2pl_whose_every_slope_runs_away_is_unavailable() {
    let alike = edited(|person, row| row.fill(Some(person % 2 == 0)));
    assert_says(&case(&TWO, &alike).reason("irt", ""), &["every slope"]);
}

#[test]
fn a_usable_fit_names_what_is_weak_in_it() {
    let thin = edited(|person, row| {
        row[0] = Some(true);
        row[1] = row[1].filter(|_| person < 20);
    });
    for op in ["gdina", "irt"] {
        let said = findings(&case(&TWO, &thin), op, "");
        assert_says(&said, &["only bounds: `I1`.", "rough: `I2`."]);
    }
    let whole = two_pl(300, 8, 1.5);
    let nested = case(&["10", "10", "10", "10", "10", "10", "11", "11"], &whole);
    let said = findings(
        &nested,
        "gdina",
        "model = 'dina'\ndistribution = 'higher_order'",
    );
    assert_says(
        &said,
        &[
            "weakly determined: `A2`.",
            "them there: `A2`.",
            "higher-order slopes",
        ],
    );

    let forms = edited(|person, row| (0..4).for_each(|item| row[2 * item + person % 2] = None));
    assert_says(
        &findings(&case(&TWO, &forms), "gdina", ""),
        &["both `A1` and `A2`"],
    );

    for op in ["gdina", "irt"] {
        let sound = case(&["1"; 8], &whole);
        sound.fit(op, "");
        assert!(!sound.project.path("out/fit/findings.txt").exists());
    }
}

#[test]
fn someone_with_no_scored_answer_gets_empty_cells_and_a_count() {
    let fitted = edited(|_, row| {
        row[..2].fill(None);
        row[2..4].fill(Some(true));
    });
    let project = case(&["1"; 8], &fitted).project;
    let answering = |items: std::ops::Range<usize>| {
        Vec::from_iter((0..8).map(|item| items.contains(&item).then_some(true)))
    };
    // To items without estimates, to constant items, and to all.
    project.write("new.csv", responses_csv(&[0..2, 2..4, 0..8].map(answering)));
    project.write(
        "p.toml",
        "stage.cdm = { op = 'gdina', q = 'q.csv', responses = 'responses.csv' }
         stage.irt = { op = 'irt', responses = 'responses.csv' }
         stage.mastery = { op = 'score_persons', fit = '@cdm', responses = 'new.csv' }
         stage.theta = { op = 'score_persons', fit = '@irt', responses = 'new.csv' }",
    );
    project.run(&["p.toml", "--out", "out"]);
    for (stage, columns) in [("mastery", ["A1", "map_class"]), ("theta", ["theta", "sd"])] {
        let rows = project.rows(&format!("out/{stage}/{stage}.csv"));
        assert_eq!(
            Vec::from_iter(rows.iter().map(|row| &row["answers"])),
            ["0", "2", "6"]
        );
        for column in columns {
            assert_eq!(
                Vec::from_iter(rows.iter().map(|row| row[column].is_empty())),
                [true, true, false]
            );
        }
        assert_says(
            &project.read(&format!("out/{stage}/persons.csv")),
            &["P1,,0\n"],
        );
        assert_eq!(
            project.rows(&format!("out/{stage}/summary.csv"))[0]["unscored_persons"],
            "1"
        );
    }
}
