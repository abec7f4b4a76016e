//! Ratings, weights, absent items, the long form, and scoring raw answers.

use super::{refusal, run};
use crate::support::{Project, assert_says};
use itemflow::values::responses::{Coding, Responses};

const BANK: &str = "id,text,options,key,keying\n\
    a,One,A) 1 | B) 2 | C) 3,B,1\nb,Two,,Paris,-1\nc,Three,,0.40,\n";

fn stage(parameters: &str) -> String {
    format!(
        "stage.items = {{ op = 'items', file = 'items.csv' }}\n\
         [stage.r]\nop = 'responses'\nfile = 'r.csv'\nitems = '@items'\nmin_answers = 1\n{parameters}\n"
    )
}

fn with(responses: &str) -> Project {
    Project::with(&[("items.csv", BANK), ("r.csv", responses)])
}

#[track_caller]
fn read(responses: &str, parameters: &str) -> String {
    let project = with(responses);
    run(&project, &stage(parameters));
    project.read("out/r/responses.csv")
}

#[test]
fn ratings_are_reversed_by_the_bank_and_offered_as_scores() {
    let project = with("c,B,a\n1,1,6\n0,5,\n3.0,,2\n");
    run(&project, &stage("scale = [1, 6]\nmissing = [0]"));
    assert_eq!(
        project.read("out/r/scores.csv"),
        "person,a,b,c\n1,6,6,1\n2,,2,\n3,2,,3\n"
    );
    assert_eq!(
        project.read("out/r/items.csv"),
        "item,answers,mean,reversed\na,2,4,FALSE\nb,2,4,TRUE\nc,2,2,FALSE\n"
    );
    run(&project, &stage("scale = [0, 6]\nreverse = false"));
    assert_says(&project.read("out/r/scores.csv"), &["1,6,1,1\n2,,5,0\n"]);

    let project = with("a,b,c\n-3,-3,10\n");
    run(&project, &stage("scale = [-3, 10]"));
    assert_says(&project.read("out/r/scores.csv"), &["1,-3,10,10\n"]);
}

#[test]
fn ops_for_binary_answers_refuse_ratings_even_if_all_are_0_and_1() {
    let project = with("a,b,c\n1,4,0\n0,3,1\n");
    project.write("q.csv", "item,A\na,1\nb,1\nc,1\n");
    for op in [
        "op = 'irt'",
        "op = 'gdina'\nq = 'q.csv'",
        "op = 'hull'\nq = 'q.csv'",
        "op = 'parallel_analysis'",
    ] {
        let pipeline = stage(&format!(
            "scale = [0, 4]\n[stage.x]\nresponses = '@r'\n{op}"
        ));
        assert_says(&refusal(&project, &pipeline), &["ratings from 0 to 4"]);
    }
    assert_eq!(
        read("a,b,c\n1,1,0\n", "scale = [0, 1]"),
        "person,a,b,c\n1,1,0,0\n"
    );
}

#[test]
fn weights_and_absent_items_pass_through_the_canonical_form() {
    let parameters = "weight_column = 'W'\nabsent = ['B']";
    let canonical = read("w;a;c\n1,5;1;0\n0;1;1\n;NA;\n2e3;;1\n", parameters);
    assert_eq!(
        canonical,
        "person,a,c,[absent] b,[weight]\n1,1,0,,1.5\n4,,1,,2000\n"
    );
    assert_eq!(
        read("w,a,b,c\n1.5,1,,0\n0,1,,1\n,NA,,\n2000,,NA,1\n", parameters),
        canonical
    );

    let responses = Responses::from_csv(canonical.as_bytes(), &Coding::default()).unwrap();
    assert_eq!(responses.to_csv().unwrap(), canonical.as_bytes());
    let second = responses.of_persons(|person| person == 1);
    assert_eq!(second.weights(), Some(&[2000.0][..]));
    assert_eq!(second.absent()[0].as_str(), "b");
}

#[test]
fn groups_pass_through_the_canonical_form_and_the_folds() {
    let wide = "g,id,a,b,c\n\"x, y\",p,1,0,1\nlost,q,,,\nNA,r,0,1,1\n-1,s,1,1,0\nAverage,t,0,0,1\n";
    let project = with(wide);
    let split = "[stage.s]\nop = 'split_persons'\nresponses = '@r'\nfolds = 2\nfold = 1";
    run(&project, &stage(&format!("group_column = 'G'\n{split}")));
    assert_eq!(project.rows("out/r/summary.csv")[0]["groups"], "3");
    let groups = |file: &str| {
        let responses = Responses::from_csv(project.read(file).as_bytes(), &Coding::default());
        let responses = responses.unwrap();
        let groups = responses.groups().unwrap().to_vec();
        Vec::from_iter(responses.persons.into_iter().zip(groups))
    };
    let expected = [
        ("p", Some("x, y")),
        ("r", None),
        ("s", Some("-1")),
        ("t", Some("Average")),
    ]
    .map(|(person, group)| (person.to_owned(), group.map(str::to_owned)));
    assert_eq!(groups("out/r/responses.csv"), expected);
    let mut folds = [groups("out/s/training.csv"), groups("out/s/held_out.csv")].concat();
    folds.sort();
    assert_eq!(folds, expected);

    project.write("r.csv", "a,b,c\n1,0,1\n");
    run(&project, &stage(""));
    assert!(!project.read("out/r/summary.csv").contains("groups"));

    let long = "id,item,score,g\np,a,1,\np,b,0,x\nq,c,1,y\n";
    let canonical = read(long, "group_column = 'g'");
    assert_eq!(canonical, "person,a,b,c,[group]\np,1,0,,x\nq,,,1,y\n");
    assert_says(
        &refusal(
            &with(&format!("{long}p,c,1,z\n")),
            &stage("group_column = 'g'"),
        ),
        &["the person `p` has another group"],
    );
}

#[test]
fn an_ill_typed_parameter_is_named_even_if_ops_share_it() {
    let catalog = itemflow::ops::catalog();
    for name in ["gdina", "hull", "irt", "efa", "pseudo_factor"] {
        let op = catalog.find_op(name).unwrap();
        let required = op.parameters.iter().filter(|it| it.required);
        let valid = serde_json::Map::from_iter(required.map(|it| match it.input {
            Some(_) => (it.name.clone(), it.name.clone().into()),
            None => (it.name.clone(), 2.into()),
        }));
        assert!(op.configure(valid.clone()).is_ok(), "{name}");
        for parameter in op.parameters.iter().filter(|it| it.input.is_none()) {
            let mut values = valid.clone();
            values.insert(parameter.name.clone(), "x".into());
            let blamed = op.configure(values).err().unwrap().parameter;
            assert_eq!(blamed, parameter.name, "{name}");
        }
    }
}

#[test]
fn the_long_form_gives_what_the_wide_one_does() {
    let wide = read("id,a,b,c,w\nann,1,0,,2\nbo,,1,1,3\n", "weight_column = 'w'");
    for (long, columns) in [
        (
            "person,item,score,w\nann,a,1,2\nann,b,0,2\nbo,b,1,3\nbo,c,1,3\n",
            "",
        ),
        (
            "w,resp,Item,id,rt\n2,0,B,ann,9\n3,1,b,bo,9\n3,1,c,bo,9\n2,NA,c,ann,9\n2,1,a,ann,9\n",
            "",
        ),
        (
            "who,q,pts,w\nann,c,,2\nbo,c,1,3\nbo,z,7,3\nann,a,1,2\nann,b,0,2\nbo,b,1,3\n",
            "columns = { person = 'who', item = 'q', score = 'pts' }\nignore_others = true",
        ),
    ] {
        assert_eq!(
            read(long, &format!("weight_column = 'w'\n{columns}")),
            wide,
            "{long}"
        );
    }
}

#[test]
fn raw_answers_are_scored_by_a_key_or_by_codes() {
    let scored = "person,a,b,c\n1,1,1,0\n2,0,0,1\n3,1,,\n";
    for (raw, parameters) in [
        ("a,b,c\nB,paris,0.5\nc,Rome,.4\nb,,NA\n", "key = 'bank'"),
        (
            "a,b,c\n2,Paris,4\n1,x,0.40\n2,9,9\n",
            "key = 'bank'\nmissing = [9]",
        ),
        (
            "a,b,c\n2,4,0\n3,2,1\n2,,\n",
            "key = { a = 'B', B = [3, 4] }",
        ),
        (
            "a,b,c\n10,11,70\n0,79,19\n12,99,96\n",
            "full_credit = ['10:19']\nmissing = ['90:99']",
        ),
        (
            "a,b,c\n2,10,79\n9,99,11\n2,96,96\n",
            "key = 'bank'\nfull_credit = ['10:19']\nno_credit = ['70:79', 9, 99]\nmissing = [6, 96]",
        ),
    ] {
        assert_eq!(read(raw, parameters), scored, "{parameters}");
    }

    let project = with("a,b,c\nB,Rome,.4\nB,Rome,\nA,-,\n");
    run(&project, &stage("key = 'bank'\nmissing = ['-']"));
    assert_eq!(
        project.read("out/r/codes.csv"),
        "item,code,count,score\na,A,1,0\na,B,2,1\nb,'-,1,\nb,Rome,2,0\nc,.4,1,1\n"
    );
    assert_says(&project.read("out/r/findings.txt"), &["No answer to b "]);
}

#[test]
fn faults_are_named_with_their_place() {
    for (responses, parameters, phrases) in [
        (
            "id,a,b,c\nx,1,0,1\ny,1,1,1\nx,0,0,1\n",
            "",
            &["line 4", "person `x`", "row 2"][..],
        ),
        (
            "a,b,c\r\n1,0,1\r\n\r\n1,7,1\r\n",
            "",
            &["line 4", "column `b`", "`7`"],
        ),
        (
            "a,b,c,Remarks\n1,0,1,ill\n",
            "",
            &["line 1", "Remarks", "`ignore`"],
        ),
        ("a,,b,c\n1,1,0,1\n", "", &["line 2", "column 2", "no name"]),
        (
            "id,a,b,c\nx,1,0,1\nTotal,1,0,1\n",
            "",
            &["line 3", "`Total` is no person"],
        ),
        (
            "id,a,b,c\nx,1,0,1\ny,1,0,1\nSum,2,0,2\n",
            "",
            &["line 4", "`Sum` sums up the others"],
        ),
        (
            "a,b,c\n1,0,1\n",
            "missing = ['99:90']",
            &["lower number first"],
        ),
        ("a,b\n1,0\n", "", &["not in the responses: c", "`absent`"]),
        (
            "a,b,c\n1,0,1\n",
            "absent = ['c']",
            &["line 2", "c is declared `absent`"],
        ),
        ("a,b,c\n1,0,1\n", "absent = ['z']", &["`absent` names z"]),
        (
            "a,b,c\n1,7,1\n",
            "scale = [1, 6]",
            &["line 2", "`7`", "1 to 6"],
        ),
        ("a,b,c\n1,2.5,1\n", "scale = [1, 6]", &["`2.5`", "whole"]),
        ("a,b,c\n1,2,1\n", "scale = [6, 1]", &["lower number first"]),
        (
            "a,b,c\n1,2,1\n",
            "scale = [1, 6]\nmissing = ['6:9']",
            &["point of the scale"],
        ),
        (
            "a,b,c,w\n1,0,1,-1\n",
            "weight_column = 'w'",
            &["line 2", "`-1` is no weight"],
        ),
        (
            "a,b,c,w\n1,0,1,\n",
            "weight_column = 'w'",
            &["line 2", "no weight"],
        ),
        (
            "a,b,c\n0,Paris,1\n",
            "key = 'bank'",
            &["line 2", "none of the 3 options"],
        ),
        (
            "a,b,c\n2,Paris,1\n9,Paris,1\n",
            "key = 'bank'",
            &["line 3", "`9`", "`missing"],
        ),
        (
            "a,b,c\n2,9,1\n",
            "key = { b = 9, a = 2 }\nmissing = [9]",
            &["both a right answer"],
        ),
        ("a,b,c\n1,0,1\n", "key = { z = 1 }", &["`key` names z"]),
        (
            "a,b,c\n1,0,1\n",
            "full_credit = [10]",
            &["no answer earns credit"],
        ),
        (
            "a,b,c\n10,20,70\n",
            "full_credit = [10]\nno_credit = [70]",
            &["`20` is not listed for b"],
        ),
        (
            "id,item,score\nx,a,1\nx,b,1\nx,c,0\nx,A,0\n",
            "",
            &["line 5", "second row for a"],
        ),
        ("item,score\na,1\n", "", &["no column named `person`"]),
        (
            "id,item,score,w\nx,a,1,1\nx,b,1,2\n",
            "weight_column = 'w'",
            &["line 3", "another weight"],
        ),
        (
            "a,b,c\n1,0,1\n",
            "columns = { a = 'V1' }",
            &["`columns` names `V1`"],
        ),
    ] {
        assert_says(&refusal(&with(responses), &stage(parameters)), phrases);
    }
    let project = with("a,b,c\n1,2,3\n");
    project.write("items.csv", "id,text,keying\na,A,1\nb,B,0\nc,C,0\n");
    assert_says(
        &refusal(&project, &stage("scale = [1, 3]")),
        &["`keying` of item b"],
    );
}

#[test]
fn what_is_no_answer_is_never_scored_as_a_wrong_one() {
    for (cell, parameters) in [
        ("#NULL!", "key = { a = 2, b = 'Paris', c = 1 }"),
        ("#N/A", "key = 'bank'"),
        ("What is x", "full_credit = ['10:19']"),
    ] {
        let project = with(&format!("a,b,c\n2,{cell},1\n"));
        assert_says(
            &refusal(&project, &stage(parameters)),
            &[cell, "column `b`"],
        );
    }
    let project = with("a\nB\n2\n3\n");
    project.write("items.csv", "id,text,options,key\na,One,x | y | z,2\n");
    run(&project, &stage("key = 'bank'"));
    assert_eq!(
        project.read("out/r/responses.csv"),
        "person,a\n1,1\n2,1\n3,0\n"
    );
    project.write("r.csv", "a\n99\n");
    assert_says(
        &refusal(&project, &stage("key = 'bank'")),
        &["`99` is none of the 3 options"],
    );
}

#[test]
fn a_key_scores_the_raw_answer_of_a_long_file_that_has_scores_too() {
    let long = "person,item,response,score\np,a,B,1\np,b,Paris,1\np,c,7,0\n";
    assert_eq!(read(long, "key = 'bank'"), read(long, ""));
}

#[test]
fn a_separator_of_thousands_is_not_taken_for_a_decimal_mark() {
    for file in [
        "a\tb\tc\tw\n1\t0\t1\t987.5\n1\t1\t1\t1,234\n",
        "a;b;c;w\n1;0;1;1.234\n1;1;1;987,5\n",
    ] {
        assert_says(
            &refusal(&with(file), &stage("weight_column = 'w'")),
            &["line 3", "thousands"],
        );
    }
}

#[test]
fn a_blank_id_never_takes_that_of_another_person() {
    assert_says(
        &read("id,a,b,c\n2,1,0,1\n,0,1,1\n,1,1,0\n", ""),
        &["\n2,1,0,1\nrow 2,0,1,1\n3,"],
    );
}

#[test]
fn a_stray_remark_or_an_uncomputed_formula_in_a_workbook_is_named() {
    let saved = |last: &dyn Fn(&mut rust_xlsxwriter::Worksheet)| {
        let (project, mut book) = (with(""), rust_xlsxwriter::Workbook::new());
        let sheet = book.add_worksheet();
        sheet
            .write_row(0, 0, ["a", "b", "c"])
            .unwrap()
            .write_row_matrix(1, 0, [[1, 0, 1]; 3])
            .unwrap();
        last(sheet);
        project.write(
            "r.csv",
            without_stored_results(book.save_to_buffer().unwrap()),
        );
        refusal(&project, &stage(""))
    };
    assert_says(
        &saved(&|sheet| _ = sheet.write(2, 8, "retest")),
        &["row 3", "`retest` and has no name"],
    );
    let uncomputed = saved(&|sheet| _ = sheet.write_formula(2, 1, "=A2"));
    assert_says(&uncomputed, &["row 3", "no stored value"]);
}

#[test]
fn a_line_that_spells_the_field_does_not_make_a_corpus_one_column() {
    for (file, documents) in [
        (
            "id,text\n1,one apple\n2,\"Read this\ntext\nand answer\"\n3,pears\n",
            "3",
        ),
        ("Text\nid,text\n1,apple\n2,pears\n", "2"),
    ] {
        let project = Project::with(&[("c.csv", file)]);
        run(&project, "stage.c = { op = 'corpus', files = ['c.csv'] }");
        assert_eq!(
            project.rows("out/c/summary.csv")[0]["documents"],
            documents,
            "{file}"
        );
    }
}

#[test]
fn a_plain_file_of_ratings_is_known_by_its_numbers_and_holds_no_codes_or_weights() {
    let rows = |first: &str| {
        String::from_iter((0..30).map(|n| {
            format!(
                "p{n},{},{},{}\n",
                if n == 0 {
                    first.into()
                } else {
                    (n % 5).to_string()
                },
                n % 4,
                n % 7
            )
        }))
    };
    let count = "stage.n = { op = 'parallel_analysis', scores = 'r.csv', replications = 2 }";
    let project = with(&format!(",a,b,c\n{}", rows("NA")));
    run(&project, count);
    assert_eq!(project.rows("out/n/summary.csv")[0]["rows_are"], "persons");
    for (file, cause) in [
        (
            format!("person,a,b,c\n{}", rows("-9")),
            "a code for a missing rating",
        ),
        (
            format!("person,a,b,Weight\n{}", rows("1")),
            "sampling weights",
        ),
    ] {
        assert_says(&refusal(&with(&file), count), &[cause]);
    }
}

#[test]
fn ratings_are_not_reversed_twice_or_left_unkeyed_in_silence() {
    let project = with("a,b,c\n1,2,3\n");
    run(&project, &stage("scale = [1, 3]"));
    project.write("r.csv", project.read("out/r/responses.csv"));
    assert_says(
        &refusal(&project, &stage("scale = [1, 3]")),
        &["reverse = false"],
    );
    run(
        &project,
        "stage.r = { op = 'responses', file = 'r.csv', scale = [1, 3] }",
    );
    assert_says(
        &project.read("out/r/findings.txt"),
        &["No item was reversed"],
    );
}

/// A workbook as openpyxl saves it, which computes no formula.
fn without_stored_results(book: Vec<u8>) -> Vec<u8> {
    use std::io::{Cursor, Write};
    let (mut from, mut to) = (
        zip::ZipArchive::new(Cursor::new(book)).unwrap(),
        zip::ZipWriter::new(Cursor::new(Vec::new())),
    );
    for at in 0..from.len() {
        let part = from.by_index(at).unwrap();
        to.start_file(
            part.name().unwrap().to_string(),
            zip::write::SimpleFileOptions::default(),
        )
        .unwrap();
        to.write_all(
            std::io::read_to_string(part)
                .unwrap()
                .replace("</f><v>0</v>", "</f><v></v>")
                .as_bytes(),
        )
        .unwrap();
    }
    to.finish().unwrap().into_inner()
}
