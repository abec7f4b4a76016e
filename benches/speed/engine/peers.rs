//! The same tasks as each engine declares them: task n runs `sh -c "cp INPUT OUTPUT"`, two at a time where the engine can.

use crate::measure::{Outcome, itemflow, measure, r_package, rscript};
use std::fs;
use std::path::Path;
use std::process::Command;

pub struct Engine {
    pub name: &'static str,
    pub file: &'static str,
    pub declaration: fn(usize) -> String,
    /// Untimed, before the first run.
    pub prepare: fn(&Path, usize) -> Outcome<()>,
    pub run: fn() -> Command,
    pub first_output: &'static str,
    pub tries: usize,
    pub most_tasks: usize,
}

impl Engine {
    pub fn version(&self) -> Option<String> {
        if self.name == "targets" {
            return r_package(self.name);
        }
        let printed = measure(Command::new((self.run)().get_program()).arg("--version"))
            .ok()?
            .stdout;
        Some(Vec::from_iter(printed.trim().split('.').take(3)).join("."))
    }
}

fn command(words: &[&str]) -> Command {
    let mut command = Command::new(words[0]);
    command.args(&words[1..]).env("DVC_NO_ANALYTICS", "1");
    command
}

/// Snakemake and DVC take minutes from cold, so they are handed finished outputs.
fn copy_all(folder: &Path, tasks: usize) -> Outcome<()> {
    Ok((1..=tasks).try_for_each(|n| {
        fs::copy(
            folder.join(format!("in/{n}.csv")),
            folder.join(format!("out/{n}.csv")),
        )
        .map(drop)
    })?)
}

pub const NINJA: Engine = Engine {
    name: "ninja",
    file: "build.ninja",
    declaration: |tasks| {
        let builds = (1..=tasks).map(|n| format!("build out/{n}.csv: copy in/{n}.csv\n"));
        builds.fold(
            "rule copy\n  command = cp $in $out\n".into(),
            |text, build| text + &build,
        )
    },
    prepare: |_, _| Ok(()),
    run: || command(&["ninja", "-j2", "--quiet"]),
    first_output: "out/1.csv",
    tries: 7,
    most_tasks: usize::MAX,
};

pub const ITEMFLOW: Engine = Engine {
    name: "itemflow",
    file: "p.toml",
    declaration: |tasks| {
        let task =
            "inputs = { i = 'in/${n}.csv' }, run = ['sh', '-c', 'cp i o.csv'], outputs = ['o.csv']";
        format!("stage.copy = {{ op = 'command', each.n = '1:{tasks}', {task} }}\n")
    },
    run: || itemflow(Path::new("."), &["run", "p.toml", "--jobs", "2"]),
    first_output: "results/p/copy/n=1/o.csv",
    ..NINJA
};

pub static WORKFLOW_ENGINES: [Engine; 3] = [
    Engine {
        name: "Snakemake",
        file: "Snakefile",
        declaration: |tasks| {
            let all =
                format!("rule all:\n    input: expand('out/{{n}}.csv', n=range(1, {tasks} + 1))\n");
            all + "rule copy:\n    input: 'in/{n}.csv'\n    output: 'out/{n}.csv'\n    shell: 'cp {input} {output}'\n"
        },
        prepare: copy_all,
        run: || command(&["snakemake", "--cores", "2", "--quiet", "all"]),
        tries: 1,
        ..NINJA
    },
    Engine {
        name: "targets",
        file: "_targets.R",
        declaration: |tasks| {
            format!(
                "library(targets)\nlapply(1:{tasks}, function(n) {{\n  from <- sprintf('in/%d.csv', n); to <- sprintf('out/%d.csv', n)\n  \
                 tar_target_raw(paste0('t', n), bquote({{ system(paste('cp', .(from), .(to))); c(.(from), .(to)) }}), format = 'file')\n}})\n"
            )
        },
        run: || {
            let mut command = rscript();
            command.args([
                "-e",
                "targets::tar_make(callr_function = NULL, reporter = 'silent')",
            ]);
            command
        },
        tries: 1,
        ..NINJA
    },
    Engine {
        name: "DVC",
        file: "dvc.yaml",
        declaration: |tasks| {
            let task = "cmd: cp in/${item}.csv out/${item}.csv\n      deps: ['in/${item}.csv']\n      outs: ['out/${item}.csv']";
            format!(
                "stages:\n  copy:\n    foreach: {:?}\n    do:\n      {task}\n",
                Vec::from_iter(1..=tasks)
            )
        },
        prepare: |folder, tasks| {
            copy_all(folder, tasks)?;
            let steps: [&[&str]; 3] = [
                &["dvc", "init", "--no-scm"],
                &["dvc", "config", "core.check_update", "false"],
                &["dvc", "commit", "--force"],
            ];
            steps
                .iter()
                .try_for_each(|words| measure(command(words).current_dir(folder)).map(drop))
        },
        run: || command(&["dvc", "repro", "--quiet"]),
        tries: 1,
        // Ten times as many take it many minutes to set up, and it is the slowest of the three.
        most_tasks: 276,
        ..NINJA
    },
];
