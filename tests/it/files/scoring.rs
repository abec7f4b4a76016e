//! Ratings as words, answers as texts, true and false, and the choice of rows and columns.

use super::{fixture, refusal, run};
use crate::support::{Project, assert_says};

fn stage(bank: &str, parameters: &str) -> String {
    let items = if bank.is_empty() {
        ""
    } else {
        "items = 'i.csv'"
    };
    format!("[stage.r]\nop = 'responses'\nfile = 'r.csv'\nmin_answers = 1\n{items}\n{parameters}")
}

#[track_caller]
fn read(bank: &str, responses: &str, parameters: &str) -> String {
    let project = Project::with(&[
        ("i.csv", bank),
        ("r.csv", responses),
        ("q.csv", "item,A\nB,1\na,1\n"),
    ]);
    run(&project, &stage(bank, parameters));
    project.read("out/r/responses.csv")
}

#[track_caller]
pub fn refused(bank: &str, responses: &str, parameters: &str) -> String {
    let project = Project::with(&[("i.csv", bank), ("r.csv", responses)]);
    refusal(&project, &stage(bank, parameters))
}

#[test]
fn words_give_what_their_numbers_do() {
    let bank = "id,text,keying\na,A,1\nb,B,-1\n";
    let numbers = read(bank, "a,b\n1,3\n2,\n3,2\n", "scale = [1, 3]");
    for (file, parameters) in [
        (
            "a,b\nNever,OFTEN\nnow\u{a0}and  then,\nOften,Now and then\n",
            "scale = ['Never', 'Now and then', 'Often']",
        ),
        (
            "a,b\nLow,High\n2.0,Don’t know\nHigh,2\n",
            "scale = ['Low', 2, 'High']\nmissing = [\"Don't know\"]",
        ),
        (
            "a,b\nNo,Often\nMaybe,\nYes,Maybe\n",
            "scale = { No = 1, Maybe = 2, Yes = 3, Often = 3 }",
        ),
        (
            "person,item,answer\n1,a,x\n1,b,z\n2,a,y\n3,a,z\n3,b,y\n",
            "scale = ['x', 'y', 'z']",
        ),
    ] {
        assert_eq!(read(bank, file, parameters), numbers, "{parameters}");
    }
    assert_eq!(
        read("", "a,b\nYes,No\n", "scale = { No = 0, Yes = 1 }"),
        "person,a,b\n1,1,0\n"
    );
    for (parameters, cause) in [
        ("scale = ['x', 'y', 'X']", "a word twice"),
        ("scale = ['x']", "at least two"),
        ("scale = [0, 1, 2]", "only the lowest and the highest"),
        (
            "scale = ['x', 'y']\nmissing = ['Y']",
            "a point of the scale",
        ),
        ("scale = ['x', 'y']", "the column holds numbers"),
    ] {
        assert_says(&refused(bank, "a,b\n1,2\n", parameters), &[cause]);
    }
}

#[test]
fn an_option_is_known_by_its_text_where_the_file_shows_that() {
    let bank = "id,text,options,key\na,A,A) 4 | B) 1 | C) 2,B\nb,B,A) Lyon | B) Paris,B\nc,C,True | False,A\n";
    for file in [
        "a,b,c\nB,B*,A\nC,A,B\nA,A,B\n",
        "a,b,c\n1,Paris,True\n2,lyon,False\n4,Lyon,FALSE\n",
        "a,b,c\n1,B) Paris,T\n2,A) Lyon,F\n2,A. Lyon,F\n",
        "id,item,answer\n1,a,1\n2,a,2\n3,a,2\n1,b,Paris\n2,b,Lyon\n3,b,Lyon\n1,c,T\n2,c,F\n3,c,F\n",
    ] {
        assert_eq!(
            read(bank, file, "key = 'bank'"),
            "person,a,b,c\n1,1,1,1\n2,0,0,0\n3,0,0,0\n",
            "{file}"
        );
    }
    assert_says(
        &refused(bank, "a,b,c\nB,Paris,A\n", "key = 'bank'"),
        &["while other answers are options' letters"],
    );
}

#[test]
fn t_and_f_are_scores_unless_the_items_have_keys() {
    assert_eq!(
        read("", "a,b\nT,F\nfalse,TRUE\n", ""),
        "person,a,b\n1,1,0\n2,0,1\n"
    );
    let (bank, file) = ("id,text,key\na,A,F\nb,B,True\n", "a,b\nT,T\nFalse,F\n");
    assert_eq!(
        read(bank, file, "key = 'bank'"),
        "person,a,b\n1,0,1\n2,1,0\n"
    );
    assert_says(&refused(bank, file, ""), &["key = \"bank\""]);
}

#[test]
fn a_quoted_decimal_comma_is_read_unless_it_may_part_thousands() {
    let file = "a,b,w\n\"1,00\",\"0,00\",\"0,125\"\n";
    assert_eq!(
        read("", file, "weight_column = 'w'"),
        "person,a,b,[weight]\n1,1,0,0.125\n"
    );
    assert_says(
        &refused("", &file.replace("0,125", "1,250"), "weight_column = 'w'"),
        &["`1,250` is no weight"],
    );
}

#[test]
fn rows_are_chosen_by_their_values_and_a_persons_empty_rows_do_not_count() {
    let file = "id,redcap_event_name,a,b\n1,enrol,,\n1,pre,1,0\n2,enrol,,\n2,pre,0,0\n3,enrol,,\n3,pre,,\n";
    let first = "person,a,b\n1,1,0\n2,0,0\n";
    assert_eq!(read("", file, "select = ['a', 'b']"), first);
    let twice = format!("{file}1,post,1,1\n");
    assert_says(
        &refused("", &twice, "select = ['a', 'b']"),
        &["line 8", "row 3", "where = { redcap_event_name"],
    );
    assert_eq!(
        read("", &twice, "where.redcap_event_name = ['PRE', 'x']"),
        first
    );
    assert_says(
        &refused("", &twice, "where.redcap_event_name = 'Pre-test'"),
        &["no row meets", "\"enrol\", \"pre\", \"post\""],
    );
    assert_says(
        &refused("", &twice, "where.event = 1"),
        &["`where` names `event`"],
    );
    // Persons keep the numbers of their rows, and a row that is left out is not looked at.
    assert_eq!(
        read("", "done,a\n40,x\n95,1\n", "where.done = '90:100'"),
        "person,a\n2,1\n"
    );
    assert_eq!(
        read("", "id,t,item,score\np,1,a,0\np,2,a,1\n", "where.t = 2"),
        "person,a\np,1\n"
    );
}

#[test]
fn a_q_or_a_list_chooses_the_columns() {
    for parameters in ["q = 'q.csv'", "select = ['B', 'a']"] {
        assert_eq!(
            read("", "name,a,age,b\nAnn,1,30,0\n", parameters),
            "person,a,b\n1,1,0\n"
        );
    }
    assert_says(
        &refused("", "a\n1\n", "select = ['a', 'z']"),
        &["holds no z"],
    );
    assert_says(
        &refused("id,text\na,A\n", "a\n1\n", "select = ['a']"),
        &["only one of"],
    );
}

#[test]
fn na_among_traits_is_no_trait_unless_it_is_negative_affect() {
    let pipeline = "stage.q = { op = 'q_matrix', items = 'i.csv', framework = 'trait' }";
    let project = Project::with(&[("i.csv", "id,text,trait\na,A,E\nb,B,NA\nc,C,PO\n")]);
    run(&project, pipeline);
    assert_eq!(
        project.read("out/q/q.csv"),
        "item,E,PO\na,1,0\nb,0,0\nc,0,1\n"
    );
    project.write("i.csv", "id,text,trait\na,A,PA\nb,B,NA\n");
    assert_says(
        &refusal(&project, pipeline),
        &["`NA`, which may be a category"],
    );
}

#[test]
fn decimals_under_numbered_row_names_are_persons() {
    for (prefix, first) in [("", "0.5"), ("P0", "NA")] {
        let rows = (1..30).map(|n| format!("{prefix}{n},{}.5,{}.25,{}\n", n % 5, n % 4, n % 7));
        let file = format!(
            ",a,b,c\n{prefix}99,{first},1,2\n{}",
            String::from_iter(rows)
        );
        let project = Project::with(&[("r.csv", &file)]);
        run(
            &project,
            "stage.n = { op = 'parallel_analysis', scores = 'r.csv', replications = 2 }",
        );
        assert_eq!(project.rows("out/n/summary.csv")[0]["rows_are"], "persons");
    }
}

#[test]
fn a_grid_of_google_forms_is_read_once_its_words_are_listed() {
    let texts = [
        "I plan my week ahead.",
        "I lose my keys often.",
        "I finish what I start.",
        "I keep my desk tidy.",
    ];
    let mut parameters = String::from(
        "select = ['G0', 'G1', 'G2', 'G3']\nscale = ['Strongly disagree', 'Disagree', 'Neutral', 'Agree', 'Strongly agree']\n",
    );
    parameters.extend(
        texts
            .iter()
            .enumerate()
            .map(|(n, text)| format!("columns.G{n} = 'How well does this fit you? [{text}]'\n")),
    );
    let project = Project::new();
    project.write("r.csv", fixture("google-forms.csv"));
    run(&project, &stage("", &parameters));
    let items = project.rows("out/r/items.csv");
    assert_eq!(
        Vec::from_iter(items.iter().map(|it| &it["mean"])),
        ["3.1", "3.6", "3", "3.1"]
    );
}
