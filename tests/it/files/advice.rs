//! No message advises throwing answers away.

use super::scoring::refused;
use super::{fixture, refusal};
use crate::support::{Project, assert_says};

const CHOICES: &str =
    "id,text,options,key\na,A,w | x | y | z,B\nb,B,w | x | y | z,C\nc,C,w | x | y | z,A\n";

/// Three items, each of which has every one of these answers, in wide and in long form.
fn files(answers: &str) -> [String; 2] {
    let answers = Vec::from_iter(answers.split('|'));
    let (mut wide, mut long) = (String::from("a,b,c\n"), String::from("person,item,score\n"));
    for person in 0..3 * answers.len() {
        let cells =
            [0, 1, 2].map(|item| format!("\"{}\"", answers[(person + item) % answers.len()]));
        wide += &(cells.join(",") + "\n");
        long.extend(
            ["a", "b", "c"]
                .iter()
                .zip(&cells)
                .map(|(item, cell)| format!("{person},{item},{cell}\n")),
        );
    }
    [wide, long]
}

#[test]
fn what_may_be_an_answer_is_never_offered_as_missing() {
    for (bank, answers, parameters, advice) in [
        (
            "",
            "Agree|Slightly Agree|Disagree",
            "",
            "scale = [\"Disagree\", \"Slightly Agree\", \"Agree\"]",
        ),
        (
            "",
            "Agree|Slightly Agree|Disagree",
            "scale = [1, 3]",
            "scale = [\"Disagree\", \"Slightly Agree\", \"Agree\"]",
        ),
        (
            "",
            "Agree|Slightly Agree|Disagree",
            "scale = ['Disagree', 'Agree']",
            "add it at its place",
        ),
        ("", "Yes|No", "", "scale = { \"No\" = 0, \"Yes\" = 1 }"),
        (
            "",
            "hot|warm|cold",
            "scale = [1, 3]",
            "from the lowest to the highest",
        ),
        (
            "",
            "1 - Never|2|3|4 - Always",
            "scale = [1, 4]",
            "[\"1 - Never\", \"2\", \"3\", \"4 - Always\"]",
        ),
        ("", "0|1|2", "", "full_credit = [2]"),
        ("", "0|8", "", "full_credit = [8]"),
        ("", "0|0,5|1", "", "full_credit = [1]"),
        ("", "9|8|7|6|5|4|3|2|1", "", "scale = [1, 9]"),
        ("", "9|8|7|6|5|4|3|2|1", "scale = [1, 7]", "scale = [1, 9]"),
        ("", "0|1|2|3|4", "scale = [1, 5]", "scale = [0, 4]"),
        ("", "-2|-1|0|1|2", "scale = [1, 5]", "scale = [-2, 2]"),
        ("", "A|B*|C", "", "by `key`"),
        (CHOICES, "A|B*|C", "", "key = \"bank\""),
        (CHOICES, "0|1|2|3", "key = 'bank'", "count from 0"),
        (
            CHOICES,
            "9|8|7|6|5|4|3|2|1",
            "key = 'bank'",
            "list the item's `options`",
        ),
        (CHOICES, "A|B|A,B", "key = 'bank'", "`no_credit`"),
    ] {
        for file in files(answers) {
            let said = refused(bank, &file, parameters);
            assert_says(&said, &[advice]);
            assert!(
                !said.contains("missing = ") && !said.contains("ignore"),
                "{said}"
            );
        }
    }
}

#[test]
fn an_item_of_more_points_than_the_others_is_not_taken_for_no_item() {
    let said = refused("", "a,b,c\n0,1,2\n1,0,2\n1,1,0\n", "");
    assert!(
        said.contains("full_credit = [2]") && !said.contains("ignore"),
        "{said}"
    );
}

#[test]
fn what_stands_apart_from_the_answers_is() {
    for (bank, answers, parameters, code) in [
        ("", "0|1|9", "", "9"),
        ("", "0|1|.", "", "."),
        ("", "1|2|3|-99", "scale = [1, 3]", "-99"),
        ("", "1|2|3|0", "scale = [1, 3]", "0"),
        (
            "",
            "No|Yes|Prefer not to say",
            "scale = ['No', 'Yes']",
            "Prefer not to say",
        ),
        (CHOICES, "1|2|3|4|9", "key = 'bank'", "9"),
    ] {
        for file in files(answers) {
            assert_says(
                &refused(bank, &file, parameters),
                &[&format!("missing = [{code:?}]")],
            );
        }
    }
    assert_says(
        &refused("", "name,a,b\nAnn,1,0\nBo,0,1\n", ""),
        &["ignore = [\"name\"]"],
    );
}

#[test]
fn a_label_says_whether_its_code_is_an_answer() {
    let project = Project::new();
    project.write("r.dta", fixture("labelled-118.dta"));
    let said = |scale: &str| {
        refusal(
            &project,
            &format!("stage.r = {{ op = 'responses', file = 'r.dta', scale = {scale} }}"),
        )
    };
    assert_says(&said("[1, 5]"), &["`6` (Don't know)", "missing = [\"6\"]"]);
    assert!(!said("[1, 5]").contains("[1, 6]"));
    assert!(!said("[2, 6]").contains("missing = "));
}
