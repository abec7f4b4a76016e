//! Users' own files: every way of saving them, their faults, and the way back to R and Python.

mod advice;
mod damaged;
mod early;
mod encodings;
mod exports;
mod formats;
mod responses;
mod scoring;
mod starting;
mod strays;

use crate::support::{Project, repository};
use std::io::{Cursor, Write};

/// What a pipeline that must fail, or be refused, says, without the wrapping of long lines.
#[track_caller]
fn refusal(project: &Project, pipeline: &str) -> String {
    project.write("p.toml", pipeline);
    let ended = project.itemflow(&["run", "p.toml", "--out", "out"]);
    assert!(
        matches!(ended.status, 1 | 2),
        "{pipeline}\n{}",
        ended.stdout
    );
    let text = ended.stderr.replace('│', " ");
    Vec::from_iter(text.split_whitespace()).join(" ")
}

/// Runs a pipeline, publishing to `out/`, and gives the counts.
#[track_caller]
fn run(project: &Project, pipeline: &str) -> serde_json::Value {
    project.write("p.toml", pipeline);
    project.run(&["p.toml", "--out", "out"])
}

/// What an `init` that must be refused says, without the wrapping of long lines.
#[track_caller]
fn init_refusal(project: &Project, arguments: &[&str]) -> String {
    let ended = project.itemflow(&[&["init", "refused"], arguments].concat());
    let text = ended.expect(2).stderr.replace('│', " ");
    assert!(!project.path("refused").exists());
    Vec::from_iter(text.split_whitespace()).join(" ")
}

fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(repository("tests/fixtures/files").join(name)).unwrap()
}

fn archive(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in members {
        let options = zip::write::SimpleFileOptions::default();
        archive.start_file(*name, options).unwrap();
        archive.write_all(content).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// With its byte-order mark, as Excel's Unicode text and Qualtrics' TSV have it.
fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    let units = [0xfeff].into_iter().chain(text.encode_utf16());
    units.flat_map(bytes).collect()
}
