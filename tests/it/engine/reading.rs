//! What programs are offered: `results`, `table`, `--set-json` and `--json-messages`.

use super::{pipeline, study};
use crate::support::{Ended, Project, assert_says, repository};
use serde_json::{Value, json};
use std::path::Path;

fn odd_names() -> (Project, Value) {
    let project = Project::new();
    for (name, bytes) in project.files(repository("tests/fixtures/clients").to_str().unwrap()) {
        project.write(&name, bytes);
    }
    let counts = project.run(&["study.toml"]);
    (project, counts)
}

#[track_caller]
fn asked(project: &Project, words: &[&str]) -> Value {
    let ended = project.itemflow(&[words, &["--json"]].concat());
    ended.expect(0).json()
}

#[track_caller]
fn column<'a>(columns: &'a Value, name: &str) -> (&'a str, &'a [Value]) {
    let mut columns = columns.as_array().unwrap().iter();
    let column = columns.find(|it| it["name"] == name).unwrap();
    (
        column["type"].as_str().unwrap(),
        column["cells"].as_array().unwrap(),
    )
}

fn messages(ended: &Ended, kind: &str) -> String {
    let lines = ended.stderr.lines();
    let all = lines.map(|line| serde_json::from_str::<Value>(line).expect(line));
    let texts = all.filter(|it| it["kind"] == kind);
    texts
        .map(|it| format!("{}\n", it["text"].as_str().unwrap()))
        .collect()
}

#[test]
fn a_run_is_told_again_by_any_of_its_names() {
    let (project, counts) = odd_names();
    assert!(!counts["findings"].as_array().unwrap().is_empty());
    for name in [
        counts["run"].as_str().unwrap(),
        "study.toml",
        "results/study",
    ] {
        let told = asked(&project, &["results", name]);
        assert_eq!(told["findings"], counts["findings"]);
        assert_eq!(
            [&told["run"], &told["cache"]],
            [&counts["run"], &counts["cache"]]
        );
        assert_eq!(
            [&told["folder"], &told["report"]],
            [&counts["results"][0], &counts["reports"][0]]
        );
        assert!(Path::new(told["report"].as_str().unwrap()).is_file());
    }
}

#[test]
fn every_table_that_is_published_is_listed_and_reads_as_its_file() {
    let (project, _) = odd_names();
    let told = asked(&project, &["results", "study.toml"]);
    let files = project.files("results/study");
    for (path, bytes) in files
        .iter()
        .filter(|it| it.0.ends_with(".csv") && !it.0.starts_with("report/"))
    {
        let (stage, file) = (
            path.split('/').next().unwrap(),
            path.rsplit('/').next().unwrap(),
        );
        let name = file.trim_end_matches(".csv");
        assert!(
            told["tables"][stage]
                .as_array()
                .unwrap()
                .contains(&name.into()),
            "{path}"
        );
        let printed = project.says(&["table", "study.toml", stage, name]);
        assert!(stage != "efa" || printed.as_bytes() == bytes, "{path}");
    }
}

#[test]
fn names_stay_text_and_numbers_become_numbers() {
    let (project, _) = odd_names();
    let table = |words: &[&str]| asked(&project, &[&["table", "study.toml"], words].concat());
    let fits = table(&["fit"]);
    assert_eq!(
        column(&fits, "k"),
        ("integer", &[json!("2"), json!("10")][..])
    );
    assert_eq!(
        [column(&fits, "converged").0, column(&fits, "bic").0],
        ["flag", "number"]
    );
    assert_eq!(
        column(&table(&["fit", "loadings", "--where", "k=2.0"]), "factor").0,
        "text"
    );
    for classes in [table(&["cdm", "classes"]), table(&["classes"])] {
        let (kind, cells) = column(&classes, "class");
        assert!(kind == "text" && cells.contains(&json!("01")) && cells.contains(&Value::Null));
        assert!(column(&classes, "origin").1.contains(&json!("é, 50%")));
    }
    assert_eq!(column(&table(&["cdm", "items"]), "item").0, "text");
    assert_eq!(column(&table(&["cdm", "mastery"]), "person").0, "text");
    let none = table(&["cdm", "--where", "origin=none"]);
    assert_says(
        column(&none, "unavailable").1[0].as_str().unwrap(),
        &["attribute"],
    );

    let wide = table(&["fit", "loadings", "--wide", "--where", "k=2"]);
    let items = column(&wide, "item").1;
    for id in ["=1+1", "007", "NA", "Zoë <b>", "1.10", "1.1"] {
        assert!(items.contains(&id.into()), "{id}");
    }
    for row in project.rows("results/study/fit/k=2/loadings.csv") {
        let at = items.iter().position(|it| *it == row["item"]).unwrap();
        assert_eq!(column(&wide, &row["factor"]).1[at], row["loading"]);
    }
    assert_eq!(
        table(&["efa", "loadings", "--wide"]),
        table(&["efa", "loadings"])
    );
}

#[test]
fn a_table_that_is_not_there_is_refused_with_what_is() {
    let (project, _) = odd_names();
    let cases: [(&[&str], &[&str]); 6] = [
        (&["fits"], &["no stage `fits`", "efa"]),
        (&["fit", "loading"], &["no table `loading`", "loadings"]),
        (&["fit", "--where", "k=3"], &["no task", "k (2; 10)"]),
        (&["fit", "loadings", "--wide"], &["2 tasks", "k (2; 10)"]),
        (
            &["cdm", "items", "--wide", "--where", "origin=none"],
            &["has no result", "attribute"],
        ),
        (&["efa", "--pipeline", "other"], &["pipelines are study"]),
    ];
    for (words, phrases) in cases {
        let ended = project.itemflow(&[&["table", "study.toml"], words].concat());
        assert_says(&ended.expect(2).stderr, phrases);
    }
}

#[test]
fn a_run_keeps_its_tables_when_a_later_one_replaces_the_files() {
    let project = pipeline("stage.t = { op = 'table', from = 't.csv' }");
    let first = project.run(&["p.toml"]);
    project.write("t.csv", "x,y\n3,30\n");
    project.write("q.toml", "stage.t = { op = 'table', from = 'items.csv' }");
    let both = project.run(&["p.toml", "q.toml"]);
    let [first, both] = [&first, &both].map(|it| it["run"].as_str().unwrap());
    assert_eq!(project.says(&["table", first, "t"]), "x,y\n1,10\n2,20\n");
    assert_eq!(project.says(&["table", "p.toml", "t"]), "x,y\n3,30\n");
    assert_eq!(
        project.says(&["table", both, "t", "--pipeline", "p"]),
        "x,y\n3,30\n"
    );
    assert_says(
        &project.itemflow(&["results", both]).expect(2).stderr,
        &["p, q", "--pipeline"],
    );
}

#[test]
fn overrides_in_json_mean_and_are_named_what_typed_ones_are() {
    let project =
        pipeline("vars.v = 'x'\nstage.bank = { op = 'items', file = 'ids.csv', drop = ['${v}'] }");
    let ids = [
        "plain",
        "007",
        "1.10",
        ".5",
        "true",
        "[1]",
        "2027-01-02",
        "a = \"b\"",
        "C:\\new",
        "é",
    ];
    let rows = ids.map(|id| format!("\"{}\",Text of {}\n", id.replace('"', "\"\""), id.len()));
    project.write("ids.csv", format!("id,text\n{}", rows.concat()));
    for id in ids {
        for set in [json!({ "v": id }), json!({ "bank.drop": [id] })] {
            project.run(&["p.toml", "--out", "out", "--set-json", &set.to_string()]);
            let left = super::column(&project, "out/bank/items.csv", "id");
            assert!(
                left.len() == ids.len() - 1 && !left.contains(&id.into()),
                "{set}"
            );
        }
    }
    let named = |flag, set| project.run(&["p.toml", flag, set])["results"].clone();
    assert_eq!(
        named("--set-json", r#"{"v": "plain"}"#),
        named("--set", "v=plain")
    );
    let refused = project.run_to(2, &["p.toml", "--set-json", r#"{"v": null}"#]);
    assert_says(&refused, &["`v` has a missing value"]);
}

#[test]
fn messages_for_programs_say_their_kind() {
    let project = study();
    let run = |more: &[&str]| {
        project.itemflow(
            &[
                &["run", "study.toml", "--json-messages", "-v", "--out", "out"],
                more,
            ]
            .concat(),
        )
    };
    assert_says(
        &messages(&run(&[]).expect(0), "progress"),
        &["bank: ran 2 tasks", "the cache is"],
    );
    project.write("out/ids/table.csv", "mine");
    assert_says(
        &messages(&run(&[]).expect(0), "warning"),
        &["table.kept-1.csv"],
    );
    let refused = run(&["--set", "bank.fil=1"]).expect(2);
    assert_says(&messages(&refused, "error"), &["`fil`", "`file`"]);
    project.write("data/items.csv", "id,text\nb,Solve it\nc,Halve it\n");
    assert_says(
        &messages(&run(&[]).expect(1), "error"),
        &["bank[size=less]", "not in the bank"],
    );
}
