//! Users' own files: every way of saving them, their faults, and the way back to R and Python.

mod damaged;
mod early;
mod formats;
mod responses;
mod starting;
mod strays;

use crate::support::Project;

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
