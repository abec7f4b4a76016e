//! Times the real binary on trivial tasks, and on ten times as many: its bookkeeping must grow no faster than the job.
//!
//! `cargo bench --bench engine`. Times are wall-clock, and the least of several tries where a step can be repeated.

use std::path::Path;
use std::process::Command;
use std::time::Instant;

type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

const TASKS: [usize; 2] = [2_760, 27_600];
const LARGEST_RATIO: f64 = 12.0;

/// What is timed, in order: its name, its arguments, and how many tries it gets.
const STEPS: [(&str, &[&str], usize); 6] = [
    ("run, from cold", &["run", "p.toml"], 1),
    ("run, all cached", &["run", "p.toml"], 3),
    ("plan", &["plan", "p.toml"], 3),
    ("why", &["why", "results/p/all/table.csv"], 3),
    ("verify", &["verify"], 3),
    ("gc", &["gc"], 3),
];

fn pipeline(tasks: usize) -> String {
    format!(
        r#"
        stage.one = {{ op = "command", each.n = "1:{tasks}", run = ["sh", "-c", "(echo n; echo ${{n}}) > o.csv"], outputs = ["o.csv"] }}
        stage.all = {{ op = "table", from = "@one[*]" }}
        "#
    )
}

fn seconds(folder: &Path, arguments: &[&str]) -> Outcome<f64> {
    let started = Instant::now();
    let mut command = Command::new(env!("CARGO_BIN_EXE_itemflow"));
    let output = command
        .args(arguments)
        .args(["--cache", "cache"])
        .current_dir(folder)
        .output()?;
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).into());
    }
    Ok(started.elapsed().as_secs_f64())
}

pub fn grow(_: &mut crate::tables::Growths) -> Outcome<()> {
    Ok(())
}

pub fn race(_: &mut crate::tables::Races) -> Outcome<()> {
    let folders = [tempfile::tempdir()?, tempfile::tempdir()?];
    for (folder, tasks) in folders.iter().zip(TASKS) {
        std::fs::write(folder.path().join("p.toml"), pipeline(tasks))?;
    }
    println!(
        "{:16} {:>10} {:>10} {:>6}",
        "tasks", TASKS[0], TASKS[1], "ratio"
    );
    for (name, arguments, tries) in STEPS {
        let mut least = [f64::INFINITY; 2];
        for _ in 0..tries {
            for (least, folder) in least.iter_mut().zip(&folders) {
                *least = least.min(seconds(folder.path(), arguments)?);
            }
        }
        let ratio = least[1] / least[0];
        let verdict = if ratio > LARGEST_RATIO {
            "  grows too fast"
        } else {
            ""
        };
        println!(
            "{name:16} {:>8.3} s {:>8.3} s {ratio:>6.1}{verdict}",
            least[0], least[1]
        );
    }
    Ok(())
}
