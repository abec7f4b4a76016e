//! The pipeline language and the cache, driven with the cheap ops `items` and `table`.

#[cfg(unix)]
mod audit;
mod cache;
mod commands;
mod damage;
mod errors;
mod language;
mod publishing;
mod reading;
#[cfg(unix)]
mod script_reach;
#[cfg(unix)]
mod scripts;
mod sheets;
#[cfg(unix)]
mod space;
#[cfg(unix)]
mod surviving;
mod tables;
mod variants;

use crate::support::Project;
use serde_json::Value;

const ITEMS: &str =
    "id,text,content\na,Add 2 and 3,number\nb,Solve x = 1,algebra\nc,Halve 8,number\n";

/// Two banks, one without item `a`, and a table of both.
const STUDY: &str = r#"
[vars]
data = "data"

[stage.bank]
op = "items"
file = "${data}/items.csv"
each.size = { whole = {}, less = { drop = ["a"] } }

[stage.ids]
op = "table"
from = "@bank[*]"
columns = ["id"]
"#;

fn study() -> Project {
    Project::with(&[("study.toml", STUDY), ("data/items.csv", ITEMS)])
}

/// A project whose `p.toml` is this text, beside a table `t.csv`.
fn pipeline(text: &str) -> Project {
    Project::with(&[
        ("p.toml", text),
        ("t.csv", "x,y\n1,10\n2,20\n"),
        ("items.csv", ITEMS),
    ])
}

/// The stages in which something ran, as `stage:count`.
fn ran(counts: &Value) -> Vec<String> {
    let stages = counts["stages"].as_object().unwrap().iter();
    stages
        .filter(|(_, it)| it["ran"] != 0)
        .map(|(name, it)| format!("{name}:{}", it["ran"]))
        .collect()
}

/// The folders of a stage's tasks.
fn tasks(project: &Project, stage_folder: &str) -> Vec<String> {
    let files = project.files(stage_folder).into_keys();
    let mut folders: Vec<String> = files
        .map(|path| path.rsplit_once('/').map_or("", |it| it.0).into())
        .collect();
    folders.dedup();
    folders
}

fn column(project: &Project, path: &str, name: &str) -> Vec<String> {
    project
        .rows(path)
        .iter()
        .map(|row| row[name].clone())
        .collect()
}

/// A `command` stage that runs this shell text, with `$TALLY` the path of a file in the project.
#[cfg(unix)]
fn shell_stage(name: &str, script: &str, more: &str) -> String {
    format!(
        "[stage.{name}]\nop = 'command'\nrun = ['sh', '-c', '''{script}''']\nenv.TALLY = '${{tally}}'\n{more}\n"
    )
}

/// A project whose `p.toml` has these stages.
#[cfg(unix)]
fn scripted(stages: &[String]) -> Project {
    let project = pipeline("");
    project.write("tally", "");
    project.write(
        "p.toml",
        format!(
            "vars.tally = '{}'\n{}",
            project.path("tally").display(),
            stages.concat()
        ),
    );
    project
}

/// Where the cache keeps these bytes.
pub fn object_path(content: &str) -> String {
    let hash = blake3::hash(content.as_bytes()).to_hex();
    format!("cache/objects/{}/{hash}", &hash[..2])
}
