//! `itemflow push` and `itemflow pull`: move results between caches.

use super::output::listed;
use super::prelude::*;
use super::study::{Overrides, first};
use bytesize::ByteSize;
use flow::engine::transfer::{self, Archive, Installed, Selection, Share, TransferError};
use flow::store::real_path;
use indexmap::IndexSet;

const MOST_NAMED: usize = 8;

#[derive(clap::Args)]
pub struct PushArgs {
    /// The pipelines whose results to copy
    #[arg(required = true, value_name = "PIPELINE")]
    pipelines: Vec<PathBuf>,
    /// Another cache's folder, made if need be, or a new archive whose name ends in .zip
    #[arg(long, value_name = "PLACE")]
    to: PathBuf,
    /// Also copy what is private: persons' data, the bank, the corpus, scripts' results and all parameters
    #[arg(long)]
    with_private: bool,
    #[command(flatten)]
    choice: Choice,
}

#[derive(clap::Args)]
pub struct PullArgs {
    /// The pipelines whose results to copy. An archive needs none, and is taken whole unless --only is given
    #[arg(value_name = "PIPELINE")]
    pipelines: Vec<PathBuf>,
    /// Another cache's folder, or an archive that `push` wrote
    #[arg(long, value_name = "PLACE")]
    from: PathBuf,
    #[command(flatten)]
    choice: Choice,
}

#[derive(clap::Args)]
struct Choice {
    /// Only this stage and what it needs; may be repeated
    #[arg(
        long,
        value_name = "STAGE",
        value_delimiter = ',',
        requires = "pipelines"
    )]
    only: Vec<String>,
    #[command(flatten)]
    overrides: Overrides,
    /// Where the receiving cache has locked a model's name to other files, go over to the incoming ones
    #[arg(long)]
    move_locks: bool,
}

pub fn push(args: &PushArgs, cache: &CacheArgs) -> Result<Status, Refusal> {
    let graph = args.choice.graph(&args.pipelines)?;
    let from = cache.existing(Some(first(&args.pipelines)))?;
    let catalog = crate::ops::catalog();
    let share = match args.with_private {
        true => Share::Everything,
        false => Share::Open(&catalog),
    };
    let selection = select(&graph, &from, &from, share)?;
    let (what, has_private) = (describe(&selection), selection.has_private);
    let is_archive = (args.to.extension()).is_some_and(|it| it.eq_ignore_ascii_case("zip"));
    if is_archive {
        transfer::write_archive(&selection.parcel, &from, &args.to)?;
        say(format!("Wrote {what} to {}.", args.to.display()));
    } else {
        refuse_same(&from, &args.to)?;
        let to = Store::create(&args.to)?;
        let installed =
            transfer::install(selection.parcel, &mut &from, &to, args.choice.move_locks)?;
        report(&what, &to, &installed);
    }
    if has_private {
        say(
            "Some are private: they may hold persons' data, items' text, answer keys or passwords.",
        );
    }
    Ok(Status::Done)
}

pub fn pull(args: &PullArgs, cache: &CacheArgs) -> Result<Status, Refusal> {
    let PullArgs {
        pipelines,
        from,
        choice,
    } = args;
    let pull_from = |from: &Store, to: &Store| {
        let selection = select(&choice.graph(pipelines)?, from, to, Share::Everything)?;
        let what = describe(&selection);
        report(
            &what,
            to,
            &transfer::install(selection.parcel, &mut &*from, to, choice.move_locks)?,
        );
        Ok(Status::Done)
    };
    if !from.is_file() {
        let from = Store::open(from)?;
        if !from.exists() {
            return refuse(format!(
                "there is no cache or archive at {}",
                args.from.display()
            ));
        } else if pipelines.is_empty() {
            return refuse("name the pipeline whose results to take from that cache".into());
        }
        let to = cache.create(first(pipelines))?;
        refuse_same(&from, to.root())?;
        return pull_from(&from, &to);
    }
    let (mut archive, parcel) = Archive::open(from)?;
    let to = cache.create(first(pipelines))?;
    if choice.only.is_empty() {
        let what = format!("the whole archive ({})", size(parcel.bytes()));
        report(
            &what,
            &to,
            &transfer::install(parcel, &mut archive, &to, choice.move_locks)?,
        );
        return Ok(Status::Done);
    }
    let scratch = to.scratch_folder()?;
    let unpacked = Store::create(scratch.path())?;
    transfer::install(parcel, &mut archive, &unpacked, false)?;
    pull_from(&unpacked, &to)
}

impl Choice {
    fn graph(&self, pipelines: &[PathBuf]) -> Result<Graph, Refusal> {
        self.overrides.graph_of_only(pipelines, &self.only)
    }
}

/// Says what stays behind, and refuses if everything does. Only `own`'s index is opened.
fn select(graph: &Graph, from: &Store, own: &Store, share: Share) -> Result<Selection, Refusal> {
    let selection = transfer::select(graph, from, own, share)?;
    let named =
        |stages: &IndexSet<String>| listed(&Vec::from_iter(stages.iter().cloned()), MOST_NAMED);
    for fault in &selection.faults {
        warn(fault);
    }
    if !selection.absent.is_empty() {
        let stages = named(&selection.absent);
        warn(format!("not in that cache, wholly or in part: {stages}."));
    }
    if !selection.withheld.is_empty() {
        warn(format!(
            "left out, since they are private: {}. They run again where they are needed, or pass --with-private.",
            named(&selection.withheld)
        ));
    }
    if selection.tasks == 0 && !selection.withheld.is_empty() {
        return refuse("there is nothing to copy that is not private".into());
    } else if selection.tasks == 0 {
        return refuse(
            "there is nothing to copy; the pipeline, its files and any --set or --base must be as they were when it ran".into(),
        );
    }
    Ok(selection)
}

fn describe(selection: &Selection) -> String {
    let (tasks, bytes) = (counted(selection.tasks, "task"), selection.parcel.bytes());
    format!("the results of {tasks} ({})", size(bytes))
}

fn size(bytes: u64) -> String {
    ByteSize(bytes).display().si().to_string()
}

fn report(what: &str, to: &Store, installed: &Installed) {
    let (cache, new) = (to.root().display(), size(installed.new_bytes));
    say(format!(
        "Copied {what} to {cache}; {new} of it was new there."
    ));
    for (name, kept_as) in &installed.moved_locks {
        say(format!(
            "The lock on {name} has moved. The earlier results are those of {kept_as}."
        ));
    }
    if installed.differing > 0 {
        say(format!(
            "That cache had {} that came out differently. Its own stand, so what follows from them may run again.",
            counted(installed.differing, "result")
        ));
    }
    let runs = Vec::from_iter(installed.pinned.iter().map(ToString::to_string));
    if !runs.is_empty() {
        let runs = listed(&runs, MOST_NAMED);
        say(format!(
            "`gc` keeps them until `gc --unpin` is given the run they came from: {runs}."
        ));
    }
}

fn refuse_same(from: &Store, to: &Path) -> Result<(), Refusal> {
    if real_path(from.root()) == real_path(to) {
        return refuse(format!("both ends are the cache {}", to.display()));
    }
    Ok(())
}

fn refuse<T>(reason: String) -> Result<T, Refusal> {
    Err(TransferError::Refused(reason).into())
}
