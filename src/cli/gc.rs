//! `itemflow gc`: frees space in the cache.

use super::output::duration;
use super::prelude::*;
use bytesize::ByteSize;
use flow::audit::{self, AuditError};
use flow::store::{Garbage, Limits, Mark};
use std::io::{self, IsTerminal};
use std::time::Duration;

/// Dropping more work than this needs a yes.
const COSTLY_SECONDS: f64 = 600.0;
const MOST_SHOWN: usize = 6;

#[derive(clap::Args)]
pub struct GcArgs {
    /// Of what is not needed, remove what was last used this long ago, such as 30d
    #[arg(long, value_name = "AGE", value_parser = humantime::parse_duration)]
    older_than: Option<Duration>,
    /// Of what is not needed, remove the least recently used until the cache is this small, such as 10GB
    #[arg(long, value_name = "SIZE")]
    max_size: Option<ByteSize>,
    /// Say what would go, and remove nothing
    #[arg(long)]
    dry_run: bool,
    /// Do not ask before dropping more than ten minutes of work
    #[arg(short, long)]
    yes: bool,
    #[command(flatten)]
    marks: Marks,
}

/// These only change what later collections keep.
#[derive(clap::Args)]
#[group(multiple = false, conflicts_with_all = ["older_than", "max_size", "dry_run"])]
struct Marks {
    /// Keep what this run needs from now on; removes nothing
    #[arg(long, value_name = "RUN")]
    pin: Option<String>,
    /// Undo --pin
    #[arg(long, value_name = "RUN")]
    unpin: Option<String>,
    /// Stop keeping what this pipeline's runs so far need; removes nothing
    #[arg(long, value_name = "PIPELINE")]
    forget: Option<String>,
}

pub fn gc(args: &GcArgs, cache: &CacheArgs) -> Result<Status, Refusal> {
    let Marks { pin, unpin, forget } = &args.marks;
    let name = pin.as_deref().or(unpin.as_deref()).or(forget.as_deref());
    let store = cache.existing(name.map(Path::new))?;
    if let Some(name) = name {
        return mark(&store, name, &args.marks);
    }
    let limits = Limits {
        age: args.older_than,
        size: args.max_size.map(|size| size.as_u64()),
    };
    let mut garbage = store.garbage(limits);
    if !args.dry_run && !garbage.files.is_empty() {
        if garbage.seconds > COSTLY_SECONDS && !args.yes {
            confirm(&garbage)?;
        }
        garbage = store.collect_garbage(limits)?;
    }
    say(format!(
        "{} {}; {} stay.",
        if args.dry_run {
            "Would remove"
        } else {
            "Removed"
        },
        describe(&garbage),
        ByteSize(garbage.bytes_kept).display().si()
    ));
    let marked = store.runs_marked_with_jobs();
    for (run, _) in marked.iter().filter(|(run, _)| store.may_have_jobs(run)) {
        say(format!(
            "Run {run} may have jobs on Slurm, so all that was written since it began stays; if it has none, delete {}.",
            store.jobs_mark(run).display()
        ));
    }
    if !garbage.damage.is_empty() {
        (garbage.damage.iter().take(MOST_SHOWN)).for_each(warn);
        say("Every result stays, since what the runs need is not known.");
    } else if limits.size.is_some_and(|size| garbage.bytes_kept > size) {
        say("That is over --max-size, but kept runs need it; see --forget and --unpin.");
    }
    Ok(Status::Done)
}

fn mark(store: &Store, name: &str, marks: &Marks) -> Result<Status, Refusal> {
    let (runs, done) = match marks {
        Marks { pin: Some(_), .. } => (vec![audit::chosen_run(store, Some(name))?], "Pinned"),
        Marks { unpin: Some(_), .. } => (audit::runs_named(store, name)?, "Unpinned"),
        _ => (audit::runs_named(store, name)?, "Forgot"),
    };
    for run in runs {
        if marks.forget.is_some() {
            run.start
                .pipelines
                .iter()
                .try_for_each(|it| store.set_mark(&run.id, Mark::Forgotten(it), true))?;
        } else {
            store.set_mark(&run.id, Mark::Pinned, marks.pin.is_some())?;
        }
        say(format!("{done} run {}.", run.id));
    }
    Ok(Status::Done)
}

fn describe(garbage: &Garbage) -> String {
    format!(
        "{} ({}, {} of work)",
        counted(garbage.files.len(), "file"),
        ByteSize(garbage.bytes).display().si(),
        duration(garbage.seconds)
    )
}

fn confirm(garbage: &Garbage) -> Result<(), AuditError> {
    let mut answer = String::new();
    if io::stdin().is_terminal() {
        tell(format!("This removes {}. Go on? [y/N]", describe(garbage)));
        io::stdin().read_line(&mut answer).ok();
    }
    match answer.trim().to_lowercase().as_str() {
        "y" | "yes" => Ok(()),
        _ => Err(AuditError::Refused(format!(
            "nothing was removed; to drop {}, pass --yes",
            describe(garbage)
        ))),
    }
}
