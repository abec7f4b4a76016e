//! The engine's own overhead: tasks that each copy one small file, beside other workflow engines.

mod peers;

use crate::measure::{Outcome, Usage, itemflow, measure, quickest};
use crate::study::Study;
use crate::tables::{Goal, Growths, Races};
use peers::{Engine, ITEMFLOW, NINJA, WORKFLOW_ENGINES};
use std::fs;
use std::path::Path;
use std::time::Duration;

/// Until a file is this old, an engine cannot trust its times.
const SETTLING: Duration = Duration::from_secs(3);

fn project(engine: &Engine, tasks: usize) -> Outcome<tempfile::TempDir> {
    let folder = tempfile::tempdir()?;
    ["in", "out"]
        .iter()
        .try_for_each(|name| fs::create_dir(folder.path().join(name)))?;
    (1..=tasks).try_for_each(|n| {
        fs::write(
            folder.path().join(format!("in/{n}.csv")),
            format!("n\n{n}\n"),
        )
    })?;
    fs::write(folder.path().join(engine.file), (engine.declaration)(tasks))?;
    // The files just written are not the engine's to flush.
    measure(&mut std::process::Command::new("sync"))?;
    Ok(folder)
}

/// Wall-clock seconds from cold, with nothing to do, and with one input changed.
fn times(engine: &Engine, tasks: usize) -> Outcome<[f64; 3]> {
    let run = |folder: &Path| measure((engine.run)().current_dir(folder));
    let (mut folders, mut cold) = (Vec::new(), f64::INFINITY);
    for _ in 0..engine.tries.min(3) {
        let folder = project(engine, tasks)?;
        (engine.prepare)(folder.path(), tasks)?;
        cold = cold.min(run(folder.path())?.wall);
        folders.push(folder);
    }
    let folder = folders.last().ok_or("no tries")?.path();
    std::thread::sleep(SETTLING);
    let idle = quickest(engine.tries, || run(folder))?;
    let mut edits = 0;
    let changed = quickest(engine.tries, || {
        edits += 1;
        let text = format!("n\n{edits}000000\n");
        // A coarse clock must not hide the edit from an engine that goes by times.
        std::thread::sleep(Duration::from_millis(20));
        fs::write(folder.join("in/1.csv"), &text)?;
        let usage = run(folder)?;
        (fs::read_to_string(folder.join(engine.first_output))? == text)
            .then_some(usage)
            .ok_or(format!("{} missed an edit", engine.name).into())
    })?;
    Ok([cold, idle.wall, changed.wall])
}

pub fn race(races: &mut Races) -> Outcome<()> {
    let mut found = |engine: &'static Engine| {
        let name = engine
            .version()
            .map(|version| format!("{} {version}", engine.name));
        name.is_none().then(|| races.absent(engine.name));
        Some((engine, name?))
    };
    let (ninja, others) = (
        found(&NINJA),
        Vec::from_iter(WORKFLOW_ENGINES.iter().filter_map(found)),
    );
    for (tasks, size) in [(276, "276"), (2760, "2,760")] {
        let timed = |(engine, name): &(&Engine, String)| Ok((name.clone(), times(engine, tasks)?));
        let (ours, ninja) = (
            times(&ITEMFLOW, tasks)?,
            ninja.as_ref().map(timed).transpose()?,
        );
        let others = others
            .iter()
            .filter(|(engine, _)| tasks <= engine.most_tasks)
            .map(timed)
            .collect::<Outcome<Vec<_>>>()?;
        for (at, step) in ["from cold", "nothing to do", "one input changed"]
            .into_iter()
            .enumerate()
        {
            let (work, seconds) = (
                format!("{size} command tasks, {step}"),
                |(name, times): &(String, [f64; 3])| (name.clone(), times[at]),
            );
            if at > 0 {
                let fastest = others
                    .iter()
                    .map(seconds)
                    .min_by(|a, b| a.1.total_cmp(&b.1));
                races.add(&work, ours[at], fastest, Goal::TimesPeer(20.0));
            }
            races.add(
                &work,
                ours[at],
                ninja.as_ref().map(seconds),
                match (at, tasks) {
                    (0, _) => Goal::TimesPeer(0.5),
                    (1, 2760) => Goal::TimesPeer(0.33),
                    _ => Goal::None,
                },
            );
        }
    }
    let Some(study) = Study::cached()? else {
        races.absent("the TIMSS data");
        return Ok(());
    };
    for (file, most) in [("study.toml", 0.1), ("robustness.toml", 1.0)] {
        study.run(file, &[])?;
        std::thread::sleep(SETTLING);
        let idle = quickest(5, || study.run(file, &[]))?;
        races.add(
            &format!("TIMSS `{file}`, nothing to do"),
            idle.wall,
            None,
            Goal::UnderSeconds(most),
        );
    }
    Ok(())
}

/// What is timed, in order.
const STEPS: [(&str, &str); 12] = [
    ("`run`, from cold", "run p.toml"),
    ("`run`, checking what that published", "run p.toml"),
    ("`run`, nothing to do", "run p.toml"),
    ("`why`, building the index", "why results/p/all/table.csv"),
    ("`why`", "why results/p/all/table.csv"),
    ("`plan`", "plan p.toml"),
    ("`diff`", "diff p.toml p.toml"),
    ("`log`", "log p.toml"),
    ("`verify`", "verify"),
    ("`gc`", "gc"),
    ("`export`", "export p.toml --out crate --with-private"),
    ("`push`", "push p.toml --to study.zip --with-private"),
];

pub fn grow(growths: &mut Growths) -> Outcome<()> {
    let steps = |tasks: usize| -> Outcome<Vec<Usage>> {
        let folder = project(&ITEMFLOW, tasks)?;
        let gathered =
            (ITEMFLOW.declaration)(tasks) + "stage.all = { op = 'table', from = '@copy[*]' }";
        fs::write(folder.path().join(ITEMFLOW.file), gathered)?;
        STEPS
            .iter()
            .map(|(_, line)| {
                // No step is to pay for writing out the files of the one before.
                measure(&mut std::process::Command::new("sync"))?;
                std::thread::sleep(SETTLING);
                measure(&mut itemflow(
                    folder.path(),
                    &Vec::from_iter(line.split(' ')),
                ))
            })
            .collect()
    };
    for ((work, _), (small, large)) in STEPS
        .iter()
        .zip(steps(10_000)?.iter().zip(&steps(100_000)?))
    {
        growths.add(work, "10,000 → 100,000 command tasks", small, large);
    }
    let plan = |tasks: usize| {
        let folder = project(&ITEMFLOW, 1)?;
        let stage = format!(
            "stage.echo = {{ op = 'command', each.n = '1:{tasks}', inputs = {{ i = 'in/1.csv' }}, run = ['echo', '${{n}}'] }}"
        );
        fs::write(folder.path().join(ITEMFLOW.file), stage)?;
        measure(&mut itemflow(folder.path(), &["plan", ITEMFLOW.file]))
    };
    growths.add(
        "`plan`, from cold",
        "100,000 → 1,000,000 command tasks",
        &plan(100_000)?,
        &plan(1_000_000)?,
    );
    Ok(())
}
