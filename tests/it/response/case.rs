//! Runs one op on a reference case.

use crate::support::{Project, repository};
use serde_json::Value;
use std::fs;

/// A project that holds the case's `q.csv` and `responses.csv`, with R's results for them.
pub struct Case {
    pub project: Project,
    pub expected: Value,
}

impl Case {
    pub fn simulated(name: &str) -> Self {
        Self::at(&format!("tests/fixtures/response/{name}"))
    }

    pub fn real(name: &str) -> Self {
        Self::at(&format!("../shared/reference/response/{name}"))
    }

    fn at(folder: &str) -> Self {
        let project = Project::new();
        for file in ["q.csv", "responses.csv", "expected.json"] {
            project.write(file, fs::read(repository(folder).join(file)).unwrap());
        }
        Self {
            expected: project.json("expected.json"),
            project,
        }
    }

    /// Runs an op on the two files, publishing to `out/fit/`, and gives its `result.json`.
    #[track_caller]
    pub fn fit(&self, op: &str, parameters: &str) -> Value {
        self.write_pipeline(op, parameters);
        let counts = self.project.run(&["p.toml", "--out", "out"]);
        assert_eq!(counts["unavailable"], 0);
        self.project.json("out/fit/result.json")
    }

    /// The reason why the op is unavailable.
    #[track_caller]
    pub fn reason(&self, op: &str, parameters: &str) -> String {
        let table = "[stage.why]\nop = 'table'\nfrom = '@fit/summary.csv'";
        self.write_pipeline(op, &format!("{parameters}\n{table}"));
        let counts = self.project.run(&["p.toml", "--out", "out"]);
        assert_eq!(counts["unavailable"], 1);
        self.project.rows("out/why/table.csv")[0]["unavailable"].clone()
    }

    /// What a run that fails, or is refused, says.
    #[track_caller]
    pub fn refusal(&self, op: &str, parameters: &str) -> String {
        self.write_pipeline(op, parameters);
        let ended = self.project.itemflow(&["run", "p.toml", "--out", "out"]);
        assert!(matches!(ended.status, 1 | 2), "{}", ended.stderr);
        // Long messages are wrapped in a margin.
        ended
            .stderr
            .replace('│', " ")
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
    }

    /// Rewrites a CSV file that has no quotes, its header being row 0.
    pub fn edit(&self, file: &str, change: impl FnOnce(&mut Vec<Vec<String>>)) {
        let text = self.project.read(file);
        let mut rows = text
            .lines()
            .map(|line| line.split(',').map(String::from).collect())
            .collect();
        change(&mut rows);
        self.project.write(
            file,
            rows.iter()
                .map(|row| row.join(",") + "\n")
                .collect::<String>(),
        );
    }

    fn write_pipeline(&self, op: &str, parameters: &str) {
        let inputs = match op {
            "responses" => "file = 'responses.csv'",
            "irt" => "responses = 'responses.csv'",
            "simulate" | "misspecify_q" => "q = 'q.csv'",
            _ => "responses = 'responses.csv'\nq = 'q.csv'",
        };
        self.project.write(
            "p.toml",
            format!("[stage.fit]\nop = '{op}'\n{inputs}\n{parameters}\n"),
        );
    }
}

pub fn number(text: &str) -> f64 {
    text.parse().unwrap()
}

/// A project that holds the files of a folder of `tests/fixtures/response`, and this pipeline as `p.toml`.
pub fn with_fixtures(folder: &str, pipeline: &str) -> Project {
    let project = Project::with(&[("p.toml", pipeline)]);
    let folder = repository("tests/fixtures/response").join(folder);
    for (name, bytes) in project.files(folder.to_str().unwrap()) {
        project.write(&name, bytes);
    }
    project
}

/// The pipeline under a heading of the manual's recipes.
pub fn recipe(heading: &str) -> String {
    let page = fs::read_to_string(repository("docs/recipes-responses.md")).unwrap();
    let section = page.split_once(&format!("## {heading}\n")).unwrap().1;
    let block = section.split_once("```toml\n").unwrap().1;
    block.split_once("```").unwrap().0.to_owned()
}

/// How many samples a test of a statistic's size draws. `ITEMFLOW_SAMPLES` asks for more, as for the manual's figures.
pub fn samples(usual: u64) -> u64 {
    std::env::var("ITEMFLOW_SAMPLES").map_or(usual, |it| it.parse().unwrap())
}
