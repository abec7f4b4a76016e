//! Runs a graph of tasks against the cache. It knows ops only through the [`Op`] trait.

mod capacity;
mod catalog;
mod events;
mod executor;
mod file_hashes;
mod graph;
mod input;
mod journal;
mod last_lines;
mod memo;
mod models;
mod op;
mod outline;
mod plan;
mod preflight;
mod preview;
mod process;
mod publish;
mod queue;
mod recompute;
mod rehearsal;
mod resolve;
mod resources;
mod run;
mod scheduler;
pub mod slurm;
mod sources;
mod summary;
mod survey;
mod task;
mod tools;
mod work_folder;
mod worker;

pub use crate::store::Labels;
pub use catalog::{Action, Catalog, FormatSpec, OpSpec, Parameter};
pub use events::{Event, Listener};
pub use graph::{Binding, External, Graph, Node, Pipeline, Source, Stage, StageId, TaskId};
pub use input::{
    Gathered, Input, InputKind, InputOr, Keywords, Model, NamedFiles, RawFile, RawFiles,
};
pub use last_lines::last_lines;
pub use op::{AnyError, FINDINGS_FILE, Format, Halt, Invalid, Op, Output, Privacy};
pub use outline::{Cited, OUTLINE_INPUT, Outline, OutlineSource, OutlineStage, OutlineTask, Read};
pub use plan::{Forecast, Plan, plan};
pub use preview::Preview;
pub use process::Ending;
pub use publish::{SetAside, update_folder};
pub use recompute::{Recomputed, recompute};
pub use resources::{Memory, Resources};
pub use run::{Run, RunOptions, run};
pub use scheduler::End;
pub use summary::{Counts, Summary};
pub use survey::{Surveyed, survey};
pub use task::{Member, Task};
pub use tools::Tools;
pub use work_folder::WorkFolder;
