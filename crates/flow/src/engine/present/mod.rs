//! How an op presents its results: as findings wherever a run is told of, and as figures in a report.

mod figures;
mod findings;
mod method;
mod notes;
mod outline;
mod study;

pub use figures::{Draw, FigureSpec, Section};
pub use findings::{Finished, Results, StageFinding, as_text, of_pipeline, of_stage};
pub use method::Method;
pub use notes::{Caveat, Notes};
pub use outline::{OUTLINE_INPUT, Outline, OutlineSource, OutlineStage, OutlineTask, Read};
pub use study::{Disclosure, StageView, Study, TaskView, Withheld};
