//! Reading responses and Q matrices, and refusing bad ones.

use super::case::Case;
use crate::support::{Project, assert_says};

fn small() -> Case {
    Case::simulated("small-k3")
}

#[test]
fn an_undeclared_code_is_refused_by_item_and_row() {
    let case = small();
    case.edit("responses.csv", |rows| rows[7][2] = "-9".into());
    for op in ["responses", "gdina", "irt"] {
        assert_says(
            &case.refusal(op, ""),
            &["responses.csv", "line 8", "I03", "`-9`", "missing"],
        );
    }
    assert_says(
        &case.refusal("responses", "missing = [0]"),
        &["0 and 1 are answers"],
    );
}

#[test]
fn declared_codes_ids_and_dropped_items_are_honoured() {
    let project = Project::with(&[
        ("items.csv", "id,text\nI2,two\nI10,ten\nI3,three\n"),
        (
            "r.csv",
            "I10;pupil;i2;I3\n1,0;ann;-9,0;7\n0;bo;.;7\n;;;\nTRUE;cy;0;7\nNA;di;;7\n",
        ),
        (
            "p.toml",
            "stage.items = { op = 'items', file = 'items.csv', drop = ['I3'] }\n\
             stage.r = { op = 'responses', file = 'r.csv', items = '@items', missing = [-9, '.'], id_column = 'pupil', min_answers = 1 }",
        ),
    ]);
    project.run(&["p.toml", "--out", "out"]);
    assert_eq!(
        project.read("out/r/responses.csv"),
        "person,I2,I10\nann,,1\nbo,,0\ncy,0,1\n"
    );
    assert_eq!(project.rows("out/r/summary.csv")[0]["dropped_persons"], "2");

    project.write("items.csv", "id,text\nI2,two\nI4,four\nI3,three\n");
    assert_says(&project.run_to(1, &["p.toml"]), &["r.csv", "I10", "I4"]);
}

#[test]
fn the_order_of_rows_and_columns_changes_nothing() {
    let case = small();
    let before = [
        case.fit("gdina", ""),
        case.fit("hull", ""),
        case.fit("irt", ""),
    ];
    case.edit("q.csv", |rows| rows[1..].rotate_left(4));
    case.edit("responses.csv", |rows| {
        rows[1..].reverse();
        rows.iter_mut().for_each(|row| row.reverse());
    });
    assert_eq!(
        [
            case.fit("gdina", ""),
            case.fit("hull", ""),
            case.fit("irt", "")
        ],
        before
    );
}

#[test]
fn row_names_from_r_or_pandas_are_not_an_item() {
    for first in [0, 1] {
        let case = small();
        case.fit("irt", "");
        let before = case.project.files("out/fit");
        case.edit("responses.csv", |rows| {
            rows[0].insert(0, String::new());
            (first..)
                .zip(&mut rows[1..])
                .for_each(|(name, row)| row.insert(0, name.to_string()));
        });
        case.fit("irt", "");
        assert!(case.project.files("out/fit") == before);
    }
}

#[test]
fn blank_rows_are_dropped_and_counted_and_change_no_fit() {
    let case = small();
    let before = [case.fit("gdina", ""), case.fit("irt", "")];
    case.edit("responses.csv", |rows| {
        let mut lone_answer = vec![String::new(); 15];
        rows.insert(1, lone_answer.clone());
        rows.insert(2, vec!["NA".into(); 15]);
        lone_answer[4] = "1".into();
        rows.push(lone_answer);
    });
    assert_eq!([case.fit("gdina", ""), case.fit("irt", "")], before);
    assert_eq!(case.project.rows("out/fit/theta.csv")[0]["person"], "3");

    case.project.write(
        "p.toml",
        "stage.r = { op = 'responses', file = 'responses.csv' }",
    );
    case.project.run(&["p.toml", "--out", "out"]);
    let summary = &case.project.rows("out/r/summary.csv")[0];
    assert_eq!(
        [&summary["persons"], &summary["dropped_persons"]],
        ["500", "3"]
    );
}

#[test]
fn ids_that_differ_are_refused_by_name() {
    let case = small();
    case.edit("q.csv", |rows| rows[2][0] = "X9".into());
    for op in ["gdina", "hull"] {
        assert_says(&case.refusal(op, ""), &["q.csv", "X9", "I02"]);
    }
}

#[test]
fn a_q_may_list_items_that_the_bank_dropped() {
    let case = small();
    let before = case.fit("gdina", "");
    case.edit("q.csv", |rows| {
        rows.push(["X9", "1", "0", "0"].map(String::from).into())
    });
    case.project
        .write("items.csv", "id,text\nI01,one\nX9,nine\n");
    assert_eq!(
        case.fit(
            "gdina",
            "items = '@items'\n[stage.items]\nop = 'items'\nfile = 'items.csv'\ndrop = ['X9']"
        ),
        before
    );
}

#[test]
fn a_malformed_q_is_refused() {
    let case = small();
    for (q, phrases) in [
        ("item,A,B\nI01,1,2\n", ["line 2", "I01"]),
        ("item,A,B\nI01,1,0\nI01,0,1\n", ["I01", "twice"]),
        ("item,A,a\nI01,1,0\n", ["two attributes", "`a`"]),
        ("item,A,B\n", ["q.csv", "a row for each item"]),
        (
            "item,a,b,c,d,e,f,g,h,i,j,k,l,m,n,o,p\nI01,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1\n",
            ["16 attributes", "limit of 15"],
        ),
    ] {
        case.project.write("q.csv", q);
        assert_says(&case.refusal("gdina", ""), &phrases);
    }
}

#[test]
fn impossible_parameters_are_refused() {
    let case = small();
    for (op, parameters, phrase) in [
        ("gdina", "starts = 0", "limit of 1000"),
        ("gdina", "start_intercepts = [0.5]", "3 attributes"),
        ("gdina", "start_intercepts = [9, 0, 0]", "within ±4"),
        ("hull", "tolerance = 0", "above 0"),
        ("irt", "max_iterations = 0", "at least 1"),
        ("responses", "min_answers = 16", "no person has 16"),
        (
            "simulate",
            "persons = 9\nguess = [0.3, 0.1]",
            "lower number first",
        ),
        ("simulate", "persons = 9\nblocks = 16", "cannot fill"),
        (
            "simulate",
            "persons = 9\nblocks_per_booklet = 2",
            "from 1 to `blocks`",
        ),
    ] {
        assert_says(&case.refusal(op, parameters), &[phrase]);
    }
}
