//! `extends`, `uses`, `unset`, `targets` and the overrides.

use super::{column, pipeline, ran, study, tasks};
use crate::support::assert_says;

#[test]
fn a_variant_runs_only_what_differs() {
    let project = study();
    project.run(&["study.toml"]);
    project.write(
        "v.toml",
        "extends = 'study.toml'\nstage.bank.each.size.less.drop = ['b']",
    );
    assert_eq!(ran(&project.run(&["v.toml"])), ["bank:1", "ids:1"]);
    assert_eq!(
        column(&project, "results/v/ids/table.csv", "id"),
        ["a", "c", "a", "b", "c"]
    );
}

#[test]
fn unset_removes_and_a_new_axis_replaces_a_plain_value() {
    let project = study();
    project.write("data/other.csv", "id,text\nz,Zero\n");
    project.write(
        "v.toml",
        "extends = 'study.toml'\nunset = ['stage.bank.each.size']\nstage.bank.each.file = ['data/items.csv', 'data/other.csv']",
    );
    project.run(&["v.toml"]);
    assert_eq!(
        column(&project, "results/v/ids/table.csv", "id"),
        ["a", "b", "c", "z"]
    );

    project.write(
        "w.toml",
        "extends = 'v.toml'\nstage.bank.file = 'data/items.csv'",
    );
    assert_says(
        &project.run_to(2, &["w.toml"]),
        &["w.toml:2:", "narrow the axis", "each.file"],
    );
    assert_says(
        &project.run_to(2, &["v.toml", "--set", "bank.file=x.csv"]),
        &["narrow the axis"],
    );
}

const BESIDE: &str = r#"
extends = "study.toml"
targets = ["both"]
[stage.both]
op = "table"
from = { before = "@study:bank[size=less]", now = "@bank[size=less]" }
"#;

#[test]
fn a_named_pipeline_is_untouched_by_the_variant_and_its_overrides() {
    let project = study();
    project.write("beside.toml", BESIDE);
    let counts = project.run(&[
        "beside.toml",
        "--set",
        "bank.each.size.less.drop=['c']",
        "--out",
        "out",
    ]);
    assert_eq!(ran(&counts), ["bank:1", "study:bank:1", "both:1"]);
    assert_eq!(
        column(&project, "out/both/table.csv", "id"),
        ["b", "c", "a", "b"]
    );
    assert_eq!(
        tasks(&project, "out/bank"),
        ["size=less"],
        "only what the targets need"
    );
}

#[test]
fn a_var_override_and_a_base_reach_every_file() {
    let project = study();
    project.write("elsewhere/items.csv", "id,text\na,A\nq,Q\n");
    project.write("beside.toml", BESIDE);
    project.write(
        "moved.toml",
        "extends = 'study.toml'\nvars.data = 'elsewhere'",
    );
    project.write(
        "all.toml",
        "uses = ['beside.toml']\n[stage.s]\nop = 'table'\nfrom = '@beside:both'",
    );
    for change in [["--set", "data=elsewhere"], ["--base", "moved.toml"]] {
        project.run(&[&["all.toml", "--out", "out"], &change[..]].concat());
        assert_eq!(column(&project, "out/s/table.csv", "id"), ["q", "q"]);
    }
    project.write(
        "apart.toml",
        "[stage.s]\nop = 'table'\nfrom = 'data/items.csv'",
    );
    assert_says(
        &project.run_to(2, &["apart.toml", "--base", "moved.toml"]),
        &["do not extend or use"],
    );
}

#[test]
fn overrides_publish_apart_from_the_study() {
    let project = study();
    project.run(&["study.toml"]);
    let before = project.files("results/study");
    project.run(&["study.toml", "--set", "ids.publish=false"]);
    project.run(&["study.toml", "--set", "data=./data"]);
    assert_eq!(project.files("results/study"), before);
    assert_eq!(
        tasks(&project, "results/study+ids.publish=false/bank").len(),
        2
    );
    assert!(!project.path("results/study+ids.publish=false/ids").exists());
    assert_eq!(
        std::fs::read_dir(project.path("results")).unwrap().count(),
        3
    );
}

#[test]
fn several_pipelines_share_their_work() {
    let project = study();
    project.write(
        "v.toml",
        "extends = 'study.toml'\nstage.ids.columns = ['text']",
    );
    let counts = project.run(&["study.toml", "v.toml", "--out", "out"]);
    assert_eq!(ran(&counts), ["study:bank:2", "study:ids:1", "v:ids:1"]);
    assert_eq!(counts["cached"], 2);
    assert_eq!(project.files("out/study/bank"), project.files("out/v/bank"));
}

#[test]
fn a_file_that_no_target_needs_may_be_absent() {
    let project = study();
    project.write(
        "v.toml",
        "extends = 'study.toml'\n[stage.extra]\nop = 'items'\nfile = 'nowhere.csv'",
    );
    assert_says(
        &project.run_to(2, &["v.toml"]),
        &["there is no file nowhere.csv", "v.toml:4:"],
    );
    assert_eq!(ran(&project.run(&["v.toml", "--only", "bank"])), ["bank:2"]);
}

#[test]
fn a_list_of_its_labels_narrows_a_table_axis() {
    let project = study();
    project.run(&[
        "study.toml",
        "--set",
        "bank.each.size=['less']",
        "--out",
        "out",
    ]);
    assert_eq!(column(&project, "out/ids/table.csv", "id"), ["b", "c"]);
}

#[test]
fn an_override_that_would_change_nothing_is_refused() {
    let stage = "[stage.s]\nop = 'table'\nfrom = 't.csv'\n";
    for (text, set) in [
        (
            format!(
                "{stage}each.v = {{ one.by = ['x'], more.each.w = {{ a.by = [], b.by = ['y'] }} }}"
            ),
            "s.by=['x']",
        ),
        (
            format!("vars.each.v = {{ a.c = 'x', b.c = 'y' }}\n{stage}by = ['${{c}}']"),
            "v=a",
        ),
        (
            format!("vars.c = 'x'\n{stage}each.c = ['x', 'y']\nby = ['${{c}}']"),
            "c=y",
        ),
    ] {
        let project = pipeline(&text);
        project.run(&["p.toml"]);
        assert_says(
            &project.run_to(2, &["p.toml", "--set", set]),
            &["narrow the axis"],
        );
    }
}

#[test]
fn bases_of_one_name_publish_apart_and_none_is_passed_over_in_silence() {
    let project = study();
    for folder in ["x", "y"] {
        project.write(&format!("{folder}/base.toml"), "extends = '../study.toml'");
        project.run(&["study.toml", "--base", &format!("{folder}/base.toml")]);
    }
    assert_eq!(
        std::fs::read_dir(project.path("results")).unwrap().count(),
        2
    );
    project.write("v.toml", "extends = 'study.toml'");
    project.write("b.toml", "extends = 'study.toml'\nuses = ['v.toml']");
    assert_says(
        &project.run_to(2, &["v.toml", "study.toml", "--base", "b.toml"]),
        &["cannot reach v.toml"],
    );
}
