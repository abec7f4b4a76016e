//! The `command` op.

use crate::ops::prelude::*;
use flow::engine::{Ending, NamedFiles, Tools, WorkFolder, last_lines};
use flow::store::{UNAVAILABLE_FILE, is_below};
use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io;
use std::path::Path;
use std::time::Duration;

const STREAMS: [&str; 2] = ["stdout.log", "stderr.log"];

/// Runs a program of your own, in a fresh folder that holds copies of its inputs.
///
/// The key holds the program, the helpers and files that it names, the locale, and for R and Python the interpreter and its packages.
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Command {
    /// The program and its arguments. No shell reads them.
    run: Vec<Argument>,
    /// The name that each input gets in the folder, and the reference or path that it comes from. A path may be a folder. A reference
    /// without `/FILE` gives a folder of that task's outputs; one that gathers, a subfolder per task and `tasks.csv`.
    inputs: Option<NamedFiles>,
    /// The files that the program writes. If one is missing the task fails.
    #[serde(default, deserialize_with = "sorted")]
    outputs: Vec<String>,
    /// Commands whose output enters the key, for tools other than R and Python, such as `[["julia", "--version"]]`. They run beside the file that wrote them.
    #[serde(default)]
    versions: BTreeSet<Vec<Argument>>,
    /// Environment variables, besides PATH, HOME, USER, LANG and the like.
    #[serde(default)]
    env: BTreeMap<String, Argument>,
    /// Seconds after which the program is stopped and the try has failed. Not in the key.
    #[serde(default, skip_serializing)]
    timeout: Option<f64>,
    /// How many more tries a failure gets, each in a fresh folder. Not in the key.
    #[serde(default, skip_serializing)]
    retries: u16,
}

/// Text, or a number or flag as text, since `"${seed}"` keeps its type.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, JsonSchema)]
#[serde(from = "Scalar")]
struct Argument(String);

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected text or a number")]
enum Scalar {
    Text(String),
    Integer(i64),
    Number(f64),
    Flag(bool),
}

impl From<Scalar> for Argument {
    fn from(scalar: Scalar) -> Self {
        Self(match scalar {
            Scalar::Text(text) => text,
            Scalar::Integer(integer) => integer.to_string(),
            Scalar::Number(number) => number.to_string(),
            Scalar::Flag(flag) => flag.to_string(),
        })
    }
}

fn sorted<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    Ok(BTreeSet::deserialize(from)?.into_iter().collect())
}

fn texts(arguments: &[Argument]) -> Vec<String> {
    arguments
        .iter()
        .map(|argument| argument.0.clone())
        .collect()
}

impl Op for Command {
    const NAME: &'static str = "command";
    const REVISION: u32 = 2;
    const COST: f64 = 1.0;
    const OUTPUTS: &'static [Output] = &[
        Output::file(STREAMS[0], "What the program printed, if anything.").log(),
        Output::file(
            STREAMS[1],
            "What it printed on standard error, if anything.",
        )
        .log(),
    ];
    const OPEN_PARAMETERS: &'static [&'static str] = &["outputs", "timeout", "retries"];
    const OPEN_NAMES: &'static [&'static str] = &["env"];

    fn check(&self) -> Result<(), Invalid> {
        Invalid::unless(!self.run.is_empty(), "run", "must name a program")?;
        Invalid::unless(
            self.versions.iter().all(|it| !it.is_empty()),
            "versions",
            "each must name a program",
        )?;
        for name in &self.outputs {
            Invalid::unless(
                is_below(name),
                "outputs",
                format!("`{name}` must be a plain relative path, such as `fit.csv`"),
            )?;
            let reserved = STREAMS.contains(&name.as_str()) || name == UNAVAILABLE_FILE;
            Invalid::unless(
                !reserved,
                "outputs",
                format!("itemflow writes `{name}` itself; choose another name"),
            )?;
        }
        let is_name = |name: &String| !name.is_empty() && !name.contains(['=', '\0']);
        Invalid::unless(
            self.env.keys().all(is_name),
            "env",
            "a variable's name cannot be empty or hold `=`",
        )?;
        let is_time = self
            .timeout
            .is_none_or(|seconds| seconds > 0.0 && seconds < 1e9);
        Invalid::unless(is_time, "timeout", "must be a positive number of seconds")
    }

    fn named_outputs(&self) -> &[String] {
        &self.outputs
    }

    fn tools(&self) -> Option<Tools> {
        Some(Tools {
            parameters: ["run", "versions"],
            program: self.run.first()?.0.clone(),
            arguments: texts(&self.run[1..]),
            versions: self
                .versions
                .iter()
                .map(|arguments| texts(arguments))
                .collect(),
            env: self
                .env
                .iter()
                .map(|(name, value)| (name.clone(), value.0.clone()))
                .collect(),
        })
    }

    fn run(&self, task: &Task) -> Result<()> {
        let mut tries = 1;
        loop {
            let folder = WorkFolder::new(task, self.inputs.as_ref())?;
            match self.fault_of_a_try(&folder)? {
                None => return self.keep_outputs(task, &folder),
                Some(fault) if tries <= u32::from(self.retries) => {
                    tracing::info!("{fault}; trying again")
                }
                Some(fault) => {
                    let again = if tries > 1 {
                        format!(", in the last of {tries} tries")
                    } else {
                        String::new()
                    };
                    let tails: String = STREAMS
                        .iter()
                        .filter_map(|name| tail(&folder.beside(name), name).ok())
                        .collect();
                    return Err(TaskError::failed(format!(
                        "{fault}{again}{tails}\nIts files are in {}",
                        folder.keep().display()
                    )));
                }
            }
            tries += 1;
        }
    }
}

impl Command {
    fn fault_of_a_try(&self, folder: &WorkFolder) -> Result<Option<String>> {
        let tools = Op::tools(self).ok_or("`run` is empty")?;
        let ending = folder.run(&tools, STREAMS, self.timeout.map(Duration::from_secs_f64))?;
        let missing = self
            .outputs
            .iter()
            .find(|name| !folder.path(name).is_file());
        let fault = match (ending, missing) {
            (Ending::TimedOut, _) => format!(
                "was stopped at its `timeout` of {} s",
                self.timeout.unwrap_or_default()
            ),
            (Ending::Exited(status), _) if !status.success() => format!("ended with {status}"),
            (_, Some(name)) => format!("did not write its output `{name}`"),
            (_, None) => return Ok(None),
        };
        Ok(Some(format!("`{}` {fault}", tools.program)))
    }

    fn keep_outputs(&self, task: &Task, folder: &WorkFolder) -> Result<()> {
        let outputs = self
            .outputs
            .iter()
            .map(|name| (name.as_str(), folder.path(name)));
        let streams = STREAMS.map(|name| (name, folder.beside(name)));
        outputs.chain(streams).try_for_each(|(name, path)| {
            let mut file = File::open(path)
                .map_err(|error| format!("cannot read the output `{name}`: {error}"))?;
            task.write_stream(name, |to| Ok(io::copy(&mut file, to).map(drop)?))
        })
    }
}

/// The last lines of a stream under a heading, or nothing if it is empty.
fn tail(path: &Path, name: &str) -> io::Result<String> {
    let last = last_lines(path)?;
    Ok(if last.is_empty() {
        last
    } else {
        format!("\nThe end of {name}:{last}")
    })
}
