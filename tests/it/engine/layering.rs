//! Modules depend in one direction: the engine knows no psychometrics, nor the reverse.

use crate::support::{Project, repository};

const MAY_USE: &[(&str, &[&str])] = &[
    ("linalg", &[]),
    ("text", &[]),
    ("hub", &[]),
    ("store", &[]),
    ("encoder", &["text", "linalg", "hub"]),
    ("factor", &["linalg", "statistics"]),
    ("statistics", &["linalg"]),
    ("response", &["linalg", "statistics"]),
    (
        "data",
        &["text", "encoder", "factor", "response", "statistics"],
    ),
    ("report", &["data"]),
    ("engine", &["store", "hub"]),
    ("pipeline", &["engine", "store"]),
    ("audit", &["engine", "store"]),
    ("cli", &["audit", "engine", "pipeline", "store", "ops"]),
];

#[test]
fn modules_use_only_those_below_them() {
    let sources = Project::new().files(repository("src").to_str().unwrap());
    let modules: Vec<&str> = sources
        .keys()
        .filter_map(|path| Some(path.split_once('/')?.0))
        .collect();
    for (path, bytes) in &sources {
        let Some((module, _)) = path.split_once('/').filter(|(module, _)| *module != "ops") else {
            continue;
        };
        let (_, allowed) = MAY_USE
            .iter()
            .find(|(name, _)| *name == module)
            .expect("a rule for every module");
        let text = String::from_utf8_lossy(bytes);
        assert!(
            !text.contains(" crate::{"),
            "{path}: import each module on its own line"
        );
        for other in modules
            .iter()
            .filter(|other| **other != module && !allowed.contains(other))
        {
            assert!(
                !text.contains(&format!("crate::{other}::")),
                "{path} uses {other}"
            );
        }
    }
}
