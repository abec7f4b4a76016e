//! Damage to logs, records and manifests: `verify` names it, and `gc` keeps what it cannot account for.

use super::{ITEMS, ran, study};
use crate::support::{Project, assert_says};
use flow::store::Store;
use std::fs;

/// A study that has run once, with the path and the text of its log.
fn logged() -> (Project, String, String) {
    let project = study();
    project.run(&["study.toml"]);
    let (path, text) = latest_log(&project);
    (project, path, text)
}

fn latest_log(project: &Project) -> (String, String) {
    let mut names = project.files("cache/runs").into_keys();
    let path = format!(
        "cache/runs/{}",
        names.rfind(|it| it.ends_with(".jsonl")).unwrap()
    );
    (path.clone(), project.read(&path))
}

/// As a killed run leaves it, or a release that wrote no such mark.
fn remove_ended_mark(project: &Project, log: &str) {
    fs::remove_file(project.path(&log.replace(".jsonl", ".ended"))).unwrap();
}

/// Leaves the latest log as 0.2.0 wrote it.
fn as_released(project: &Project) -> String {
    let (path, text) = latest_log(project);
    let lines = text.split_inclusive('\n');
    let text = String::from_iter(lines.filter(|it| !it.starts_with("{\"checksum\"")));
    project.write(&path, &text);
    remove_ended_mark(project, &path);
    text
}

/// With another digit in the last record's name, which leaves valid JSON.
fn with_wrong_hash(log: &str) -> String {
    let at = log.rfind("\"record\":\"").unwrap() + 20;
    let digit = if &log[at..=at] == "0" { "1" } else { "0" };
    format!("{}{digit}{}", &log[..at], &log[at + 1..])
}

#[track_caller]
fn assert_named_and_kept(project: &Project, path: &str) {
    let (objects, name) = (
        project.files("cache/objects"),
        path.rsplit('/').next().unwrap(),
    );
    assert_says(&project.itemflow(&["verify"]).expect(1).stdout, &[name]);
    assert_says(&project.says(&["gc"]), &["Every result stays"]);
    assert!(project.files("cache/objects") == objects);
}

#[test]
fn any_changed_byte_and_any_cut_of_a_log_is_damage() {
    let (project, path, text) = logged();
    let store = Store::open(&project.path("cache")).unwrap();
    assert!(store.damaged_logs().is_empty());
    let line_ends = text
        .match_indices('\n')
        .flat_map(|(at, _)| [at, (at + 1) % text.len()]);
    for at in (0..text.len()).step_by(13).chain(line_ends) {
        let mut changed = text.clone().into_bytes();
        changed[at] ^= 1;
        for bytes in [&changed, &text.as_bytes()[..at]] {
            project.write(&path, bytes);
            assert_eq!(store.damaged_logs().len(), 1, "at byte {at}");
        }
    }
}

#[test]
fn verify_names_a_damaged_log_and_gc_keeps_every_result() {
    let (project, path, text) = logged();
    let spoilt = |text: &str| {
        [
            format!("X{}", &text[1..]),
            with_wrong_hash(text),
            String::new(),
        ]
    };
    for bytes in spoilt(&text)
        .into_iter()
        .chain([text[..text.len() / 2].into()])
    {
        project.write(&path, bytes);
        assert_named_and_kept(&project, &path);
    }
    fs::remove_file(project.path(&path)).unwrap();
    assert_named_and_kept(&project, &path);
    fs::create_dir(project.path(&path)).unwrap();
    assert_named_and_kept(&project, &path);
    fs::remove_dir(project.path(&path)).unwrap();

    project.write(&path, text);
    let old = as_released(&project);
    project.says(&["verify"]);
    for bytes in spoilt(&old) {
        project.write(&path, bytes);
        assert_named_and_kept(&project, &path);
    }
    assert!(ran(&project.run(&["study.toml"])).is_empty());
    fs::remove_file(project.path(&path)).unwrap();
    project.says(&["verify"]);
    assert!(!project.says(&["gc"]).contains("Every result stays"));
}

#[test]
fn a_killed_runs_log_is_whole_wherever_it_stops() {
    let (project, path, text) = logged();
    remove_ended_mark(&project, &path);
    let store = Store::open(&project.path("cache")).unwrap();
    for at in (text.find('\n').unwrap() + 1..text.len()).step_by(13) {
        project.write(&path, &text[..at]);
        assert!(store.damaged_logs().is_empty(), "at byte {at}");
    }
    project.write(&path, &text[..text.find("{\"task\"").unwrap() + 9]);
    project.says(&["verify"]);
    project.says(&["gc"]);
    assert!(ran(&project.run(&["study.toml"])).is_empty());
}

#[test]
fn a_damaged_record_manifest_or_lock_is_named() {
    let (project, ..) = logged();
    for (name, bytes) in project.files("cache/records") {
        let path = format!("cache/records/{name}");
        project.write(&path, &bytes[1..]);
        assert_named_and_kept(&project, &path);
        project.write(&path, bytes);
    }
    let paths = [
        "results/study/.itemflow/manifest.json",
        "cache/models/m.json",
    ];
    paths.iter().for_each(|path| project.write(path, "{"));
    assert_says(&project.itemflow(&["verify"]).expect(1).stdout, &paths);
}

#[test]
fn gc_leaves_a_users_file_and_an_input_in_the_caches_folders() {
    let project = study();
    project.run(&["study.toml"]);
    let paths = ["cache/tmp/notes.txt", "cache/tmp/task-failed/items.csv"];
    paths.iter().for_each(|path| project.write(path, ITEMS));
    project.write("cache/tmp/task-other/items.csv", ITEMS);
    project.run(&["study.toml", "--set", "data=cache/tmp/task-failed"]);
    assert_says(&project.says(&["gc"]), &["Removed 1 file "]);
    assert!(paths.iter().all(|path| project.path(path).exists()));
}
