//! Models by hub name: what is downloaded, when the hub is asked, and who sees the token.

use std::fs;
use std::process::{Command, Stdio};

use super::fixtures::{assert_scores, copy_tiny_model, expected, reference_project};
use super::mock_hub::{Mishap, MockHub, Request, Weights};
use crate::support::{Ended, Project, assert_says};

const REPOSITORY: &str = "hf/hub/models--org--tiny";

pub fn command(project: &Project, hub: &MockHub, model: &str, more: &[&str]) -> Command {
    let model = format!("model={model}");
    let arguments = [
        "run",
        "study.toml",
        "--json",
        "--out",
        "out",
        "--set",
        &model,
    ];
    let mut command = project.command(&[&arguments, more].concat());
    hub.serve(&mut command, &project.path("hf"));
    command
}

pub fn run(project: &Project, hub: &MockHub, more: &[&str]) -> Ended {
    Ended::of(&mut command(project, hub, "org/tiny", more))
}

pub fn downloads(requests: &[Request]) -> Vec<&Request> {
    requests
        .iter()
        .filter(|request| request.path.starts_with("/storage/"))
        .collect()
}

pub fn assert_right_scores(project: &Project) {
    assert_scores(project, "out/Y/scores.csv", &expected("qwen3-tiny").cosine);
}

#[test]
fn a_model_is_downloaded_once_and_the_token_stays_with_the_hub() {
    let (project, hub) = (reference_project(), MockHub::start());
    assert_says(
        &run(&project, &hub, &[]).expect(0).stderr,
        &["downloading "],
    );
    assert_right_scores(&project);
    let requests = hub.take_requests();
    assert_eq!(downloads(&requests).len(), 2);
    for request in requests {
        let wanted = (!request.path.starts_with("/storage/")).then_some("made-up");
        assert_eq!(request.token.as_deref(), wanted, "{}", request.path);
    }

    // Another study finds the model on disk, and cached results need no model at all.
    assert_eq!(
        run(&project, &hub, &["--cache", "other"]).expect(0).json()["cached"],
        0
    );
    fs::remove_dir_all(project.path("hf")).unwrap();
    assert_eq!(run(&project, &hub, &[]).expect(0).json()["ran"], 0);
    assert!(hub.take_requests().is_empty());

    // The lock brings back the same files.
    run(&project, &hub, &["--set", "embed.window=64"]).expect(0);
    assert_right_scores(&project);
    assert!(
        hub.take_requests()
            .iter()
            .all(|request| !request.path.starts_with("/api/"))
    );
}

#[test]
fn a_new_commit_with_the_same_files_is_seen_only_on_request_and_costs_nothing() {
    let (project, hub) = (reference_project(), MockHub::start());
    run(&project, &hub, &[]).expect(0);
    hub.take_requests();
    hub.state().commit = "b".repeat(40);
    let main = format!("{REPOSITORY}/refs/main");
    run(&project, &hub, &[]).expect(0);
    assert_eq!(project.read(&main), "a".repeat(40));
    assert_eq!(
        run(&project, &hub, &["--refresh-models"]).expect(0).json()["ran"],
        0
    );
    assert_eq!(project.read(&main), "b".repeat(40));
    run(&project, &hub, &["--set", "embed.window=64"]).expect(0);
    assert_eq!(downloads(&hub.take_requests()).is_empty(), cfg!(unix));
}

#[test]
fn a_broken_download_resumes_and_an_altered_one_is_refused() {
    let (project, hub) = (reference_project(), MockHub::start());
    hub.state().weights = Weights::Altered;
    assert_says(
        &run(&project, &hub, &[]).expect(1).stderr,
        &["arrived with SHA-256"],
    );
    assert!(project.files(&format!("{REPOSITORY}/blobs")).is_empty());

    hub.state().weights = Weights::Whole;
    hub.state().mishaps = (0..100).map(|_| Mishap::Status(400, "")).collect();
    hub.state().mishaps.push_front(Mishap::CutShort);
    assert_says(
        &run(&project, &hub, &[]).expect(1).stderr,
        &["cannot download"],
    );
    hub.state().mishaps.clear();

    hub.take_requests();
    run(&project, &hub, &[]).expect(0);
    assert!(downloads(&hub.take_requests())[0].from_byte > 0);
    assert_right_scores(&project);
}

#[test]
fn deleting_a_damaged_file_as_advised_repairs_the_model() {
    let (project, hub) = (reference_project(), MockHub::start());
    run(&project, &hub, &[]).expect(0);
    let file = format!(
        "{REPOSITORY}/snapshots/{}/model-00001-of-00002.safetensors",
        "a".repeat(40)
    );
    project.write(&file, "damaged");
    let again = || run(&project, &hub, &["--set", "embed.window=64"]);
    assert_says(&again().expect(1).stderr, &["model-00001", "delete it"]);
    fs::remove_file(project.path(&file)).unwrap();
    again().expect(0);
    assert_right_scores(&project);
}

#[test]
fn two_processes_share_one_download() {
    let (project, hub) = (reference_project(), MockHub::start());
    let other = reference_project();
    let children = [&project, &other].map(|study| {
        let mut command = command(study, &hub, "org/tiny", &[]);
        command
            .env("HF_HOME", project.path("hf"))
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        command.spawn().unwrap()
    });
    for mut child in children {
        assert!(child.wait().unwrap().success());
    }
    assert_eq!(downloads(&hub.take_requests()).len(), 2);
    assert_right_scores(&other);
}

#[test]
fn offline_only_a_complete_snapshot_serves() {
    let (project, hub) = (reference_project(), MockHub::start());
    let offline = || Ended::of(command(&project, &hub, "org/tiny", &[]).env("HF_HUB_OFFLINE", "1"));
    let snapshot = format!("{REPOSITORY}/snapshots/{}", "c".repeat(40));
    copy_tiny_model(&project.path(&snapshot));
    project.write(&format!("{REPOSITORY}/refs/main"), "c".repeat(40));
    // Nothing says yet whether the model has modules that this snapshot lacks.
    assert_says(&offline().stderr, &["org/tiny", "HF_HUB_OFFLINE"]);

    project.write(&format!("{snapshot}/modules.json"), "[]");
    assert_says(
        &offline().stderr,
        &["tokenizer_config.json", "HF_HUB_OFFLINE"],
    );

    // As sentence-transformers leaves it.
    project.write(&format!("{snapshot}/tokenizer_config.json"), "{}");
    let absent = format!("{REPOSITORY}/.no_exist/{}", "c".repeat(40));
    project.write(&format!("{absent}/config_sentence_transformers.json"), "");
    offline().expect(0);
    assert_right_scores(&project);
    assert!(hub.take_requests().is_empty());
}

#[test]
fn an_unknown_model_is_named() {
    let (project, hub) = (reference_project(), MockHub::start());
    let ended = Ended::of(&mut command(&project, &hub, "org/absent", &[]));
    assert_says(&ended.stderr, &["org/absent", "404", "HF_TOKEN"]);
}
