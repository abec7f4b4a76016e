//! Published files are copies, and only our own untouched ones are ever replaced or removed.

use super::{STUDY, ran, study, tasks};
use crate::support::{Project, assert_says};

/// The names in the results folder.
fn results(project: &Project) -> Vec<String> {
    let files = project.files("results/study").into_keys();
    files.filter(|it| !it.starts_with('.')).collect()
}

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
fn a_partial_run_withdraws_what_is_out_of_date_and_nothing_else() {
    let project = study();
    project.run(&["study.toml"]);
    let whole = results(&project);
    project.run(&["study.toml", "--only", "bank"]);
    assert_eq!(results(&project), whole);
    project.write("study.toml", STUDY.replace("less", "fewer"));
    project.run(&["study.toml", "--only", "bank"]);
    assert_eq!(
        tasks(&project, "results/study/bank"),
        ["size=fewer", "size=whole"]
    );
    assert!(!project.path("results/study/ids").exists());
    project.says(&["verify"]);
}

#[test]
fn a_file_where_a_folder_belongs_is_moved_aside() {
    let project = study();
    project.write("out/bank", "mine");
    project.run(&["study.toml", "--out", "out"]);
    assert_eq!(project.read("out/bank.kept-1"), "mine");
}

/// The study, a stage that reads another file, and a report.
fn wider_study() -> Project {
    let project = study();
    project.write("other.csv", "x\n1\n");
    let more = "[stage.other]\nop = 'table'\nfrom = 'other.csv'\n[stage.report]\nop = 'report'";
    project.write("study.toml", format!("{STUDY}{more}"));
    project.run(&["study.toml"]);
    project
}

#[test]
fn after_new_data_a_partial_run_leaves_only_current_tables_and_edits() {
    let project = wider_study();
    let whole = results(&project);
    project.run(&["study.toml", "--only", "other"]);
    assert_eq!(results(&project), whole);
    project.write("results/study/ids/table.csv", "edited");
    project.write(
        "data/items.csv",
        format!("{}d,Add 1,number\n", super::ITEMS),
    );
    assert_says(
        &project.run_to(0, &["study.toml", "--only", "other"]),
        &["withdrew", "kept-1"],
    );
    assert_eq!(
        results(&project),
        ["ids/table.kept-1.csv", "other/table.csv"]
    );
    assert_eq!(project.read("results/study/ids/table.kept-1.csv"), "edited");
    project.says(&["verify"]);
}

#[test]
fn a_failed_run_withdraws_the_tables_of_failed_and_skipped_tasks() {
    let project = wider_study();
    project.write("data/items.csv", "id\n");
    assert_says(&project.run_to(1, &["study.toml"]), &["withdrew"]);
    assert_eq!(results(&project), ["other/table.csv"]);
    project.write("data/items.csv", super::ITEMS);
    assert!(ran(&project.run(&["study.toml"])).is_empty());
    assert!(project.path("results/study/report/report.html").exists());
}

#[test]
fn an_outdated_table_that_the_cache_lacks_is_only_renamed() {
    let project = study();
    project.run(&["study.toml"]);
    let table = project.read("results/study/ids/table.csv");
    std::fs::remove_dir_all(project.path("cache")).unwrap();
    project.run(&["study.toml", "--only", "bank"]);
    assert_eq!(
        project.read("results/study/ids/table.outdated-1.csv"),
        table
    );
}

#[test]
#[cfg(unix)]
fn a_killed_run_has_withdrawn_what_it_was_to_replace() {
    let wait = "echo >> $TALLY; while [ -e $TALLY.hold ]; do sleep 0.01; done; cp t o";
    let project = super::scripted(&[
        super::shell_stage("slow", wait, "inputs.t = 't.csv'\noutputs = ['o']"),
        "[stage.bank]\nop = 'items'\nfile = 'items.csv'".into(),
    ]);
    project.run(&["p.toml"]);
    project.write("t.csv", "new");
    project.write("tally.hold", "");
    let mut run = project.spawn(&["run", "p.toml"]);
    crate::support::wait_until(|| project.read("tally").len() == 2);
    run.kill().and_then(|()| run.wait()).unwrap();
    std::fs::remove_file(project.path("tally.hold")).unwrap();
    assert!(!project.path("results/p/slow").exists());
    assert!(project.path("results/p/bank/items.csv").exists());
    project.says(&["verify"]);
}

#[test]
fn a_users_file_with_a_results_bytes_never_becomes_ours() {
    let project = study();
    project.run(&["study.toml"]);
    let table = project.read("results/study/ids/table.csv");
    project.write("out/ids/table.csv", &table);
    project.run(&["study.toml", "--out", "out"]);
    project.write("study.toml", format!("{STUDY}publish = false"));
    project.run(&["study.toml", "--out", "out"]);
    assert_eq!(project.read("out/ids/table.csv"), table);
}

#[test]
#[cfg(unix)]
fn a_run_that_would_publish_over_an_input_is_refused_before_any_work() {
    use std::os::unix::fs::symlink;
    let table = |from: &str| format!("op = 'table'\nfrom = '{from}'");
    let script = "op = 'command'\nrun = ['results/study/ids/table.csv']";
    let readers = [
        table("results/study/ids/table.csv"),
        table("data/../results/study/ids/table.csv"),
        table("file-link.csv"),
        table("folder-link/table.csv"),
        "op = 'corpus'\nfiles = ['results/*/ids/*.csv']".into(),
        "op = 'corpus'\nfiles = ['results/study/ids']".into(),
        "op = 'embed_items'\nitems = 'data/items.csv'\nmodel = './results/study/ids'".into(),
        script.into(),
    ];
    let project = study();
    project.run(&["study.toml"]);
    project.write("results/study/ids/table.csv", "x\nedited\n");
    symlink("results/study/ids/table.csv", project.path("file-link.csv")).unwrap();
    symlink("results/study/ids", project.path("folder-link")).unwrap();
    let before = (project.files("results"), project.files("cache/runs"));
    for reader in readers {
        let stage = format!("[stage.reader]\n{reader}");
        project.write("study.toml", STUDY);
        project.write("b.toml", &stage);
        assert_says(
            &project.run_to(2, &["study.toml", "b.toml"]),
            &["is an input"],
        );
        project.write("study.toml", format!("{STUDY}{stage}"));
        assert_says(&project.run_to(2, &["study.toml"]), &["is an input"]);
        assert_says(
            &project.run_to(2, &["study.toml", "--only", "ids"]),
            &["is an input"],
        );
    }
    assert!(before == (project.files("results"), project.files("cache/runs")));

    // A pipeline file where a stage's folder belongs, and a stage's folder that leads to the data.
    project.write(
        "bank",
        "stage.bank = { op = 'items', file = 'data/items.csv' }",
    );
    assert_says(
        &project.run_to(2, &["bank", "--out", "."]),
        &["is an input"],
    );
    std::fs::create_dir(project.path("out")).unwrap();
    symlink("../data", project.path("out/bank")).unwrap();
    assert_says(
        &project.run_to(2, &["bank", "--out", "out"]),
        &["is an input"],
    );
}

#[test]
fn a_result_that_has_become_an_input_outlives_its_stage() {
    let project = study();
    project.run(&["study.toml"]);
    let reader = "stage.reader = { op = 'table', from = 'results/study/ids/table.csv' }";
    for pipeline in [
        reader,
        "stage.new = { op = 'items', file = 'data/items.csv' }",
    ] {
        project.write("study.toml", pipeline);
        project.run(&["study.toml"]);
        assert!(project.path("results/study/ids/table.csv").exists());
    }
}

#[cfg(any(target_os = "macos", windows))]
#[test]
fn results_that_would_share_a_folder_are_refused() {
    let project = super::pipeline(
        "stage.t = { op = 'table', from = 't.csv' }\nstage.T = { op = 'table', from = 'items.csv' }",
    );
    assert_says(
        &project.run_to(2, &["p.toml"]),
        &["differ only in letter case"],
    );
}
