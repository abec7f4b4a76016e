//! A report is made to be passed on, so it holds nothing private unless asked.

use super::{PIPELINE, everything, study};
use crate::support::assert_says;

const LEAKY: &str = r#"
mastery = { op = "table", from = "@cdm/mastery.csv" }
bank = { op = "table", from = "@items/items.csv" }
copy = { op = "command", inputs = { "r.csv" = "responses.csv" }, run = ["cp", "r.csv", "o.csv"], outputs = ["o.csv"], env = { TOKEN = "PASSWORD" } }
again = { op = "table", from = "@copy" }
"#;

#[test]
fn persons_keys_passwords_and_folders_stay_out() {
    let project = study();
    project.write("p.toml", format!("{PIPELINE}{LEAKY}"));
    project.run(&[project.path("p.toml").to_str().unwrap()]);
    let found = everything(&project);
    assert_says(
        &found,
        &[
            "Question 3 asks",
            "mastery.csv</code>, which has a row for each person",
            "TOKEN",
        ],
    );
    for secret in [
        "PERSON",
        "SECRETKEY",
        "PASSWORD",
        project.path("").to_str().unwrap(),
    ] {
        assert!(!found.contains(secret), "{secret}");
    }
}

#[test]
fn item_text_can_be_withheld_and_a_stage_revealed() {
    let project = study();
    project.write("p.toml", format!("{PIPELINE}{LEAKY}"));
    project.run(&[
        "p.toml",
        "--out",
        "results/p",
        "--set",
        "report.item_text=false",
        "--set",
        "report.reveal=['mastery']",
    ]);
    let found = everything(&project);
    assert!(
        found.contains("PERSON12") && !found.contains("Question 3") && !found.contains("SECRETKEY")
    );
    assert_says(
        &project.run_to(1, &["p.toml", "--set", "report.reveal=['mistery']"]),
        &["`reveal` names `mistery`"],
    );
}

#[test]
fn neither_a_key_in_the_pipeline_nor_persons_under_row_names_get_in() {
    let project = study();
    project.write(
        "scores.csv",
        project
            .read("responses.csv")
            .replacen("person", "", 1)
            .replace("PERSON", "person"),
    );
    project.write(
        "p.toml",
        PIPELINE.replace(
            "file = \"responses.csv\"",
            "file = 'responses.csv', key = { e = [1, 987654] }",
        ),
    );
    project.run(&["p.toml"]);
    let found = everything(&project);
    assert!(
        found.contains("Items on factors")
            && !found.contains("top_words")
            && !found.contains("987654")
    );
}

#[test]
fn words_under_row_names_give_the_same_fit_and_are_not_listed() {
    let project = study();
    project.run(&["p.toml"]);
    let fit = project.files("results/p/fit");
    assert!(everything(&project).contains("beacon"));
    project.write(
        "scores.csv",
        project.read("scores.csv").replacen("word", "\"\"", 1),
    );
    project.run(&["p.toml"]);
    assert!(project.files("results/p/fit") == fit && !everything(&project).contains("beacon"));
}

#[cfg(unix)]
#[test]
fn a_revealed_script_is_shown_with_its_labels() {
    let project = crate::support::Project::with(&[(
        "p.toml",
        "stage.report.op = 'report'\nstage.mine = { op = 'command', each.n = ['SECRET'], outputs = ['o.csv'], \
         run = ['sh', '-c', 'printf \"mean\\n0.625\\n\" > o.csv', '${n}'] }",
    )]);
    project.run(&["p.toml"]);
    let found = everything(&project);
    assert!(!found.contains("SECRET") && !found.contains("0.625"));
    project.run(&[
        "p.toml",
        "--out",
        "results/p",
        "--set",
        "report.reveal=['mine']",
    ]);
    assert_says(&everything(&project), &["SECRET,0.625"]);
}

#[test]
fn a_report_that_reveals_persons_is_not_pushed_unasked() {
    let project = study();
    project.write(
        "p.toml",
        format!("{PIPELINE}{LEAKY}")
            .replace("op = \"report\"", "op = 'report', reveal = ['mastery']"),
    );
    project.run(&["p.toml"]);
    project.says(&["push", "p.toml", "--to", "theirs"]);
    assert!(
        project
            .files("theirs")
            .values()
            .all(|bytes| !String::from_utf8_lossy(bytes).contains("PERSON12"))
    );
}
