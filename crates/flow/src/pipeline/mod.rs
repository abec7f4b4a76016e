//! From pipeline files and overrides to a checked graph of tasks.

mod axes;
mod build;
mod document;
mod draft;
mod error;
mod files;
mod inputs;
mod join;
mod outputs;
mod overrides;
mod redact;
mod reference;
mod schema;
mod scope;
mod stage;
mod template;
mod tree;
mod walk;

pub use build::{Request, build};
pub use error::PipelineError;
pub use overrides::overrides_from_json;
pub use redact::redact;
pub use schema::schema;
pub use walk::files_matching;

const MAX_TASKS: usize = 1_000_000;
