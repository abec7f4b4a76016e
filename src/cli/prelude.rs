//! What nearly every command names.

pub(super) use super::output::{counted, fail, say, say_json, tell, warn};
pub(super) use super::place::CacheArgs;
pub(super) use super::{Refusal, Status};
pub(super) use flow::engine::Graph;
pub(super) use flow::pipeline::PipelineError;
pub(super) use flow::store::Store;
pub(super) use std::path::{Path, PathBuf};
