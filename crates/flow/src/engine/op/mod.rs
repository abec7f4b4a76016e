//! What an op is: a struct of parameters, the outputs that it may write, and a way to run.

pub mod catalog;
pub mod input;
pub mod memo;
pub mod preflight_task;
pub mod resolved;
mod table_format;
pub mod task;
pub mod work_folder;

use super::present::{Caveat, FigureSpec, Method, Notes, Results};
use super::{Handle, PreflightTask, Privacy, Task, Tools};
use crate::store::Reason;
use report::finding::Finding;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::collections::BTreeSet;
use std::io::{BufRead, Write};
use std::path::Path;
use tables::DataError;
use tables::sheet::{ReadOptions, Sheet};

pub type AnyError = Box<dyn std::error::Error + Send + Sync>;

/// An operation. The implementing struct holds its parameters, and its inputs as [`super::Input`],
/// [`super::Gathered`], [`super::RawFile`], [`super::RawFiles`] or [`super::Model`] fields. Parsing,
/// defaults, the key and the text of `itemflow ops` all come from that struct and its doc comments.
pub trait Op: DeserializeOwned + Serialize + JsonSchema + Send + Sync + 'static {
    const NAME: &'static str;
    /// Raise this whenever the op would give another result for the same parameters and inputs.
    const REVISION: u32;
    /// A rough guess of a task's seconds, to start long ones first and to tell the time left. Under 0.01 counts as instant.
    const COST: f64 = 0.001;
    /// A reference that names no file takes the first of these that has the format it wants.
    const OUTPUTS: &'static [Output];
    /// What a report draws of a stage of this op.
    const FIGURES: &'static [FigureSpec] = &[];
    /// What a report's methods paragraph says of it.
    const METHOD: Option<Method> = None;
    /// Other defaults, which one parameter turns on.
    const PRESET: Option<Preset> = None;
    /// The parameters whose values may be shown and shared. Any other is private, as an output is.
    const OPEN_PARAMETERS: &'static [&'static str] = &[];
    /// The private tables of which the names may be shown, but not the values.
    const OPEN_NAMES: &'static [&'static str] = &[];
    /// Makes the op sharded, and names the inputs that [`Op::run_shard`] may read.
    /// A shard's key holds those inputs, the op's other parameters and the shard's own bytes.
    const SHARD_INPUTS: Option<&'static [&'static str]> = None;

    /// [`Op::run_shards`] is given as many shards at once as have this cost together, and at least one.
    const SHARD_BATCH_COST: f64 = 0.0;

    /// Whether the shards' results may be shared, even if an output made from them may not.
    const OPEN_SHARDS: bool = false;

    /// Whether outputs may hold whatever the inputs do, so that they are private if any input is.
    const PASSES_ON: bool = false;

    /// Whether the op reads its pipeline's [`super::present::Outline`], and so runs after the other stages. It has no other input.
    const READS_OUTLINE: bool = false;

    /// Whether the op is quick and reads users' files, so that it runs in the preflight: before any long work, and in a plan too.
    const RUNS_IN_PREFLIGHT: bool = false;

    /// Refuses values that cannot work, before anything runs.
    fn check(&self) -> Result<(), Invalid> {
        Ok(())
    }

    /// Fails if the task is sure to, by what is known of its inputs before any long work, or in a plan.
    fn preflight(&self, _task: &PreflightTask) -> Result<(), TaskError> {
        Ok(())
    }

    /// The input whose items the result is about, so that a later op's [`Op::preflight`] can know them.
    fn items_from(&self) -> Option<&dyn Handle> {
        None
    }

    /// In place of [`Op::COST`], where it depends on the parameters.
    fn cost(&self) -> f64 {
        Self::COST
    }

    /// The name and digest of any built-in data that this task reads, for its key.
    fn built_in(&self) -> Vec<(&'static str, String)> {
        Vec::new()
    }

    /// Outputs that the parameters name, besides [`Op::OUTPUTS`].
    fn named_outputs(&self) -> &[String] {
        &[]
    }

    /// The outside program that this task runs, which is found and fingerprinted for its key.
    fn tools(&self) -> Option<Tools> {
        None
    }

    /// Refuses a model by the settings in its `folder`, before its weights are downloaded for a job
    /// elsewhere. `memory` is the bytes that the model will have there, if that is known.
    fn vet_model(&self, _folder: &Path, _memory: Option<u64>) -> Result<(), TaskError> {
        Ok(())
    }

    /// For a sharded op: calls [`Task::add_shard`] for each piece of the work.
    fn split(&self, _task: &Task) -> Result<(), TaskError> {
        Ok(())
    }

    /// For a sharded op: the result of one piece. [`Op::run`] gets them from [`Task::shard_results`].
    fn run_shard(&self, _task: &Task, _shard: &[u8]) -> Result<Vec<u8>, TaskError> {
        Err(TaskError::failed(format!("`{}` has no shards", Self::NAME)))
    }

    /// In place of [`Op::run_shard`], where pieces are done faster together. It has the cores of all of them, through
    /// rayon. Each result goes to `done` as soon as it is known, and must not depend on the other pieces.
    fn run_shards(
        &self,
        task: &Task,
        shards: &[Vec<u8>],
        done: ShardSink,
    ) -> Result<(), TaskError> {
        (shards.iter().enumerate()).for_each(|(at, shard)| done(at, self.run_shard(task, shard)));
        Ok(())
    }

    fn run(&self, task: &Task) -> Result<(), TaskError>;

    /// Turns a stage's typed results into sentences. Every run calls it, so it reads only small outputs.
    fn findings(_results: &Results) -> Result<Vec<Finding>, TaskError> {
        Ok(Vec::new())
    }

    /// For `diff`, of two tasks: the second's tables, with whatever has an arbitrary name or sign put as in the first.
    fn aligned(_results: &Results) -> Result<AlignedTables, TaskError> {
        Ok(Vec::new())
    }
}

pub struct Preset {
    /// The parameter, which is true or false.
    pub switch: &'static str,
    /// As TOML. What a stage sets itself goes before them.
    pub defaults: &'static str,
}

/// Takes a shard's place among those given, and its result.
pub type ShardSink<'a> = &'a mut (dyn FnMut(usize, Result<Vec<u8>, TaskError>) + Send);

/// Each under the name of its file.
pub type AlignedTables = Vec<(&'static str, tables::table::Table)>;

pub type FromSheet<T> = fn(Sheet) -> Result<T, DataError>;

const NOT_A_TABLE: &str = "this input is not a table, and takes nothing beside its path";

/// A kind of value that passes between stages, or that a user brings as a file.
pub trait Format: Sized + Send + Sync + 'static {
    const NAME: &'static str;
    /// The extension of what [`Format::write`] gives.
    const EXTENSION: &'static str;
    /// Raise this whenever a user's file would be read another way.
    const REVISION: u32 = 1;
    /// Whether it is a large matrix, of no use on a page.
    const IS_MATRIX: bool = false;
    /// The names of other formats whose canonical forms [`Format::read`] takes too.
    const ALSO_READS: &'static [&'static str] = &[];
    /// Makes the value from a table's rows. A format that is only ever a table needs no other reader.
    const FROM_SHEET: Option<FromSheet<Self>> = None;
    /// Whether a pipeline may write [`ReadOptions`] beside the file's path.
    const IS_TABLE: bool = Self::FROM_SHEET.is_some();

    /// Reads a file that anyone may have written. `extension` is lower-case, without the dot.
    fn read(bytes: &[u8], extension: &str) -> Result<Self, AnyError> {
        Self::read_with(bytes, extension, &ReadOptions::default())
    }

    /// Reads a user's table with the options that were written beside its path.
    fn read_with(bytes: &[u8], _extension: &str, options: &ReadOptions) -> Result<Self, AnyError> {
        let from_sheet = Self::FROM_SHEET.ok_or(NOT_A_TABLE)?;
        Ok(from_sheet(Sheet::open_as(bytes, options)?)?)
    }

    /// Reads what [`Format::write`] gave, whose layout need not be guessed.
    fn read_canonical(bytes: &[u8], extension: &str) -> Result<Self, AnyError> {
        match (Self::FROM_SHEET, extension) {
            (Some(from_sheet), "csv") => Ok(from_sheet(Sheet::open_canonical(bytes)?)?),
            _ => Self::read(bytes, extension),
        }
    }

    /// The canonical form: equal values give equal bytes.
    fn write(&self) -> Result<Vec<u8>, AnyError>;

    /// What must be said wherever this value is used.
    fn caveats(&self) -> Vec<Caveat> {
        Vec::new()
    }

    /// For a table: the columns of names in which some name would pass for a number.
    fn name_columns(&self) -> BTreeSet<String> {
        BTreeSet::new()
    }

    /// Turns a user's file into canonical form. Formats too large to hold in memory stream instead.
    fn import(from: &mut dyn BufRead, extension: &str, to: &mut dyn Write) -> Result<(), AnyError> {
        let mut bytes = Vec::new();
        from.read_to_end(&mut bytes)?;
        Ok(to.write_all(&Self::read(&bytes, extension)?.write()?)?)
    }
}

/// A file that an op may write, which is private unless marked [`Output::open`]. A name that ends in `/` stands for any files in that folder.
#[derive(Clone, Copy, Debug)]
pub struct Output {
    pub file: &'static str,
    pub format: Option<&'static str>,
    pub about: &'static str,
    pub published: bool,
    pub privacy: Privacy,
    /// Says how the task went rather than what it found, and may differ from run to run.
    pub is_log: bool,
    /// Why the stages that read it are unavailable, if a task writes its other outputs and not this one.
    pub if_absent: Option<&'static str>,
    /// Is for programs rather than readers, so a report does not print it.
    pub is_matrix: bool,
}

impl Output {
    /// The engine writes this from [`Op::findings`], if there are any.
    pub const FINDINGS: Self =
        Self::file("findings.txt", "What was found, in a sentence or two.").open();
    /// What [`Task::keep`] writes. An op declares it as it does any output, and so says how private it is.
    pub const KEPT: Self = Self::file(
        "kept.postcard",
        "What the findings and figures are made from.",
    )
    .internal();
    /// Any task may have this, without its op's saying so.
    pub(super) const NOTES: Self = Self::file(Notes::FILE, "").internal().open();

    /// An output that later stages can read as a `T`.
    pub const fn of<T: Format>(file: &'static str, about: &'static str) -> Self {
        Self {
            format: Some(T::NAME),
            is_matrix: T::IS_MATRIX,
            ..Self::file(file, about)
        }
    }

    /// A table that is [open](Self::open).
    pub const fn open_table(file: &'static str, about: &'static str) -> Self {
        Self::of::<tables::table::Table>(file, about).open()
    }

    pub const fn file(file: &'static str, about: &'static str) -> Self {
        Self {
            file,
            format: None,
            about,
            published: true,
            privacy: Privacy::Private,
            is_log: false,
            if_absent: None,
            is_matrix: false,
        }
    }

    pub const fn or_unavailable(self, reason: &'static str) -> Self {
        Self {
            if_absent: Some(reason),
            ..self
        }
    }

    pub const fn log(self) -> Self {
        Self {
            is_log: true,
            ..self
        }
    }

    /// Lets an output into reports, exports and pushes. It may name items, a framework's categories and
    /// words. It holds no person's id or weight, no private parameter, and no other cell of a user's file.
    pub const fn open(self) -> Self {
        Self {
            privacy: Privacy::Open,
            ..self
        }
    }

    /// Marks an output that has a row per person.
    pub const fn personal(self) -> Self {
        Self {
            privacy: Privacy::Personal,
            ..self
        }
    }

    /// Marks an output that is open but for the items' text. It holds no options, keys or stems.
    pub const fn item_text(self) -> Self {
        Self {
            privacy: Privacy::ItemText,
            ..self
        }
    }

    /// Keeps an output that only other stages need out of the results folder.
    pub const fn internal(self) -> Self {
        Self {
            published: false,
            ..self
        }
    }
}

/// Why a task has no outputs. `?` turns any error into a failure.
#[derive(Clone, Debug)]
pub enum TaskError {
    /// A finding, which is cached and shows in the tables. It may say only what an open output may.
    Unavailable(Reason),
    /// A fault, which is never cached or shared, and so may quote the data.
    Failed(String),
}

impl TaskError {
    pub fn unavailable(reason: impl ToString) -> Self {
        Self::Unavailable(Reason::Plain(reason.to_string()))
    }

    /// Unavailable for a cause that later stages can read with [`Task::causes`].
    pub fn unavailable_for(cause: impl Serialize, text: String) -> Self {
        match serde_json::to_value(cause) {
            Ok(cause) => Self::Unavailable(Reason::Caused {
                text,
                cause: cause.into(),
            }),
            Err(error) => error.into(),
        }
    }

    pub fn failed(message: impl ToString) -> Self {
        Self::Failed(message.to_string())
    }

    pub fn into_message(self) -> String {
        match self {
            Self::Unavailable(reason) => reason.to_string(),
            Self::Failed(message) => message,
        }
    }
}

impl<E: Into<AnyError>> From<E> for TaskError {
    fn from(error: E) -> Self {
        Self::Failed(error.into().to_string())
    }
}

/// A parameter whose value cannot work.
#[derive(Debug)]
pub struct Invalid {
    pub parameter: String,
    pub problem: String,
}

impl Invalid {
    pub fn new(parameter: &str, problem: impl ToString) -> Self {
        Self {
            parameter: parameter.to_owned(),
            problem: problem.to_string(),
        }
    }

    /// If the problem is a name that is not among the choices: that name, then the choices.
    pub fn unknown_choice(&self) -> Option<(&str, Vec<&str>)> {
        // Serde says "unknown variant `a`, expected one of `b`, `c`", and likewise of fields.
        let mut quoted = self
            .problem
            .strip_prefix("unknown ")?
            .split('`')
            .skip(1)
            .step_by(2);
        Some((quoted.next()?, quoted.collect()))
    }

    pub fn if_zero(count: usize, parameter: &str) -> Result<(), Self> {
        Self::unless(count > 0, parameter, "must be at least 1")
    }

    pub fn unless_share(value: f64, parameter: &str) -> Result<(), Self> {
        let problem = "must be from 0 to 1, such as 0.5 for a half";
        Self::unless((0.0..=1.0).contains(&value), parameter, problem)
    }

    /// Of two parameters, each with its name, exactly one must be given.
    pub fn either<A, B>(one: (&str, &Option<A>), other: (&str, &Option<B>)) -> Result<(), Self> {
        let problem = format!("give either `{}` or `{}`", one.0, other.0);
        Self::unless(one.1.is_some() != other.1.is_some(), one.0, problem)
    }

    /// `Invalid::unless(self.folds >= 2, "folds", "must be at least 2")?`
    pub fn unless(holds: bool, parameter: &str, problem: impl ToString) -> Result<(), Self> {
        if holds {
            Ok(())
        } else {
            Err(Self::new(parameter, problem))
        }
    }
}
