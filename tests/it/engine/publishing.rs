//! Published files are copies, and only our own untouched ones are ever replaced or removed.

use super::{STUDY, ran, study, tasks};
use crate::support::assert_says;

#[test]
fn an_edited_table_is_kept_aside_and_restored() {
    let project = study();
    project.run(&["study.toml"]);
    let original = project.read("results/study/ids/table.csv");
    for round in 1..=2 {
        project.write("results/study/ids/table.csv", format!("edit {round}"));
        let ended = project.itemflow(&["run", "study.toml", "--json"]).expect(0);
        assert!(ran(&ended.json()).is_empty());
        assert_says(&ended.stderr, &[&format!("table.kept-{round}.csv")]);
        assert_eq!(project.read("results/study/ids/table.csv"), original);
    }
    assert_eq!(project.read("results/study/ids/table.kept-1.csv"), "edit 1");
    assert_eq!(project.read("results/study/ids/table.kept-2.csv"), "edit 2");
}

#[test]
fn a_file_that_was_there_first_is_not_overwritten() {
    let project = study();
    project.write("out/ids/table.csv", "mine");
    project.run(&["study.toml", "--out", "out"]);
    assert_eq!(project.read("out/ids/table.kept-1.csv"), "mine");
}

#[test]
fn stale_files_go_unless_they_were_edited_or_are_not_ours() {
    let project = study();
    project.run(&["study.toml"]);
    project.write("results/study/ids/notes.txt", "mine");
    project.write("results/study/bank/size=whole/items.csv", "edited");
    project.write(
        "study.toml",
        "[stage.new]\nop = 'items'\nfile = 'data/items.csv'",
    );
    project.run(&["study.toml"]);
    let files: Vec<String> = project
        .files("results/study")
        .into_keys()
        .filter(|it| !it.starts_with('.'))
        .collect();
    assert_eq!(
        files,
        [
            "bank/size=whole/items.kept-1.csv",
            "ids/notes.txt",
            "new/items.csv"
        ]
    );
    assert!(!project.path("results/study/bank/size=less").exists());
}

#[test]
fn a_partial_run_removes_nothing_outside_its_stages() {
    let project = study();
    project.run(&["study.toml"]);
    project.write("study.toml", STUDY.replace("less", "fewer"));
    project.run(&["study.toml", "--only", "bank"]);
    assert_eq!(
        tasks(&project, "results/study/bank"),
        ["size=fewer", "size=whole"]
    );
    assert!(project.path("results/study/ids/table.csv").exists());
}

#[test]
fn a_file_where_a_folder_belongs_is_moved_aside() {
    let project = study();
    project.write("out/bank", "mine");
    project.run(&["study.toml", "--out", "out"]);
    assert_eq!(project.read("out/bank.kept-1"), "mine");
}

#[test]
fn a_failed_run_says_that_older_tables_remain() {
    let project = study();
    project.run(&["study.toml"]);
    project.write("data/items.csv", "id\n");
    assert_says(
        &project.run_to(1, &["study.toml"]),
        &["from an earlier run"],
    );
}
