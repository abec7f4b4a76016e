//! Runs a graph of tasks against the cache. It knows ops only through the [`Op`] trait.

mod events;
mod graph;
mod job;
mod journal;
mod last_lines;
mod listings;
mod op;
mod plan;
mod preflight;
pub mod present;
mod privacy;
mod process;
mod publish;
mod resources;
mod run;
mod scheduler;
mod script;
pub mod slurm;
mod sources;
mod summary;
mod task_result;
pub mod transfer;

pub use crate::store::Labels;
pub use events::{End, Event, Listener};
pub use graph::{Binding, External, Graph, Pipeline, Source, Stage, StageId, TaskId, TaskNode};
pub use job::recompute::{Recomputed, recompute};
pub use job::survey::{Surveyed, survey};
pub use last_lines::last_lines;
pub use listings::Listings;
pub use op::catalog::{Action, Catalog, FormatSpec, OpSpec, Parameter, schema_of};
pub use op::input::{
    Gathered, Handle, Input, InputKind, InputOr, Keywords, Model, NamedFiles, RawFile, RawFiles,
};
pub use op::preflight_task::PreflightTask;
use op::resolved::extension_of;
pub use op::task::{Blame, Member, Task};
pub use op::work_folder::WorkFolder;
pub use op::{
    AlignedTables, AnyError, Format, FromSheet, Invalid, Op, Output, Preset, ShardSink, TaskError,
};
pub use plan::{Forecast, Plan, plan};
pub use privacy::{PRIVATE, Privacy, RedactedLog, hide_overrides, redact_log};
pub use process::Ending;
pub use publish::results_folder::{Changes, update_folder};
pub use resources::{Memory, Resources};
pub use run::{Run, RunOptions, run};
pub(crate) use script::input_folder;
pub use script::tools::Tools;
pub use summary::{Counts, Summary};
pub use task_result::TaskResult;
