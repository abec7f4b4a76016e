//! Times the reference factor fits in CPU seconds on one thread: the estimator alone, the whole
//! `itemflow run` on an empty cache, and vbpm's `vbfa` if `Rscript` can load it.
//!
//! `cargo bench --bench factor [-- PART_OF_A_CASE_NAME]`. CPU time is read from Linux's `/proc`.

use itemflow::data::design::Design;
use itemflow::data::scores::Scores;
use itemflow::factor::design::Structure;
use itemflow::factor::estimator::{Settings, estimate};
use itemflow::factor::standardize::Standardized;
use serde::Deserialize;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

/// `/proc` counts hundredths of a second, so short work is repeated for at least this long.
const LEAST_SECONDS: f64 = 1.0;

#[derive(Deserialize)]
struct Model {
    structure: Structure,
    spike_path: Vec<f64>,
}

struct Case {
    scores: PathBuf,
    design: PathBuf,
    model: Model,
}

fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// User and system time of this process and of the children that it has waited for.
fn cpu_seconds() -> Outcome<f64> {
    let status = fs::read_to_string("/proc/self/stat")?;
    let after_name = status.rsplit(')').next().unwrap_or_default();
    let ticks = after_name
        .split_whitespace()
        .skip(11)
        .take(4)
        .map(str::parse::<f64>);
    Ok(ticks.sum::<Result<f64, _>>()? / 100.0)
}

fn seconds_each(mut work: impl FnMut() -> Outcome<()>) -> Outcome<f64> {
    let (start, mut repeats) = (cpu_seconds()?, 0.0);
    while cpu_seconds()? - start < LEAST_SECONDS {
        work()?;
        repeats += 1.0;
    }
    Ok((cpu_seconds()? - start) / repeats)
}

fn output_of(command: &mut Command) -> Outcome<String> {
    let output = command.output()?;
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).into());
    }
    Ok(String::from_utf8(output.stdout)?)
}

impl Case {
    /// The seconds and iterations of a fit from raw scores in memory, which is what `vbfa` gets.
    fn time_library(&self) -> Outcome<(f64, usize)> {
        let scores = Scores::from_csv(&fs::read(&self.scores)?)?;
        let design =
            Design::from_csv(&fs::read(&self.design)?)?.ordered_as(scores.items(), "the scores")?;
        let settings = Settings {
            spike_path: self.model.spike_path.clone(),
            ..Settings::default()
        };
        let mut iterations = 0;
        let seconds = seconds_each(|| {
            let fit = estimate(
                &Standardized::new(scores.values())?,
                design.cells.view(),
                self.model.structure,
                &settings,
            )?;
            iterations = fit.iterations.iter().sum();
            Ok(())
        })?;
        Ok((seconds, iterations))
    }

    /// Everything from starting the process to publishing the results.
    fn time_binary(&self) -> Outcome<f64> {
        let pipeline = format!(
            "[stage.fit]\nop = 'factor'\nscores = '{}'\ndesign = '{}'\nstructure = '{}'\nspike_path = {:?}\n",
            self.scores.display(),
            self.design.display(),
            self.model.structure.name(),
            self.model.spike_path
        );
        seconds_each(|| {
            let folder = tempfile::tempdir()?;
            fs::write(folder.path().join("fit.toml"), &pipeline)?;
            let mut run = Command::new(env!("CARGO_BIN_EXE_itemflow"));
            output_of(
                run.args(["run", "fit.toml", "--cache", "cache", "--jobs", "1"])
                    .current_dir(folder.path()),
            )
            .map(drop)
        })
    }

    /// The seconds of `vbfa` alone, and its version. It must take the same iterations.
    fn time_vbpm(&self, iterations: usize) -> Outcome<(f64, String)> {
        let mut rscript = Command::new("Rscript");
        rscript.envs(
            ["OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"].map(|name| (name, "1")),
        );
        rscript
            .arg(repository("benches/speed/factor.R"))
            .args([&self.scores, &self.design]);
        rscript
            .arg(self.model.structure.name())
            .args(self.model.spike_path.iter().map(f64::to_string));
        let printed = output_of(&mut rscript)?;
        match printed.split_whitespace().collect::<Vec<_>>()[..] {
            [seconds, steps, version] if steps.parse() == Ok(iterations) => {
                Ok((seconds.parse()?, version.into()))
            }
            _ => Err(format!(
                "expected {iterations} iterations from vbpm, which printed: {printed}"
            )
            .into()),
        }
    }
}

fn print_row(
    name: &str,
    iterations: usize,
    [library, binary, vbpm]: [f64; 3],
    version: Option<&str>,
) {
    let each = library * 1e6 / iterations as f64;
    let peer = version.map(|version| {
        format!(
            "{vbpm:9.2}{:9.0}x{:8.0}x  vbpm {version}",
            vbpm / library,
            vbpm / binary
        )
    });
    println!(
        "{name:28}{iterations:11}{:9.2}{each:9.2}{:9.1}{}",
        library * 1e3,
        binary * 1e3,
        peer.unwrap_or_default()
    );
}

pub fn grow(_: &mut crate::tables::Growths) -> Outcome<()> {
    Ok(())
}

pub fn race(_: &mut crate::tables::Races) -> Outcome<()> {
    let filter = std::env::args()
        .skip(1)
        .find(|argument| !argument.starts_with("--"))
        .unwrap_or_default();
    let mut folder = repository("../shared/reference/factor");
    if !folder.is_dir() {
        println!(
            "{} is absent, so these are the small simulated cases.",
            folder.display()
        );
        folder = repository("tests/fixtures/factor-simulated");
    }
    let has_vbpm = output_of(Command::new("Rscript").args(["-e", "library(vbpm)"])).is_ok();
    if !has_vbpm {
        println!(
            "Rscript cannot load vbpm, so there are no ratios. Install it, and set R_LIBS if need be."
        );
    }
    println!(
        "{:28}{:>11}{:>9}{:>9}{:>9}{:>9}{:>10}{:>9}",
        "case", "iterations", "fit ms", "µs each", "run ms", "vbpm s", "over fit", "over run"
    );
    let mut names = fs::read_dir(&folder)?
        .map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()))
        .collect::<Outcome<Vec<_>>>()?;
    names.retain(|name| name.contains(&filter) && folder.join(name).is_dir());
    names.sort();
    let (mut all_iterations, mut all_seconds, mut version) = (0, [0.0; 3], None);
    for name in names {
        let model = serde_json::from_slice(&fs::read(folder.join(&name).join("expected.json"))?)?;
        let case = Case {
            scores: folder.join("scores.csv"),
            design: folder.join(&name).join("design.csv"),
            model,
        };
        let (library, iterations) = case.time_library()?;
        let vbpm;
        (vbpm, version) = has_vbpm
            .then(|| case.time_vbpm(iterations))
            .transpose()?
            .unzip();
        let seconds = [library, case.time_binary()?, vbpm.unwrap_or_default()];
        print_row(&name, iterations, seconds, version.as_deref());
        all_iterations += iterations;
        all_seconds
            .iter_mut()
            .zip(seconds)
            .for_each(|(sum, seconds)| *sum += seconds);
    }
    print_row("all", all_iterations, all_seconds, version.as_deref());
    Ok(())
}
