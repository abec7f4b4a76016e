//! What nearly every op names: its contract with the engine, the means to present itself, and the commonest values.

pub use crate::ops::shared::labelled::stack;
pub use crate::ops::shared::references as cite;
pub use crate::ops::shared::sections::*;
pub use crate::ops::shared::stacked::UNAVAILABLE;
pub use crate::values::caveats::K_BY_HAND;
pub use crate::values::fit::Fit;
pub use crate::values::ids::{IdIndex, ItemId, match_ids};
pub use crate::values::items::ItemBank;
pub use crate::values::q::QMatrix;
pub use crate::values::responses::Responses;
pub use crate::values::scores::{Scores, Unit};
pub use crate::values::vectors::Vectors;
pub use base::wording::{counted, first_few, grouped, joined, span};
pub use flow::engine::present::{Draw, FigureSpec, Method, Results, StageView, TaskView};
pub use flow::engine::{
    Blame, Gathered, Handle, Input, Invalid, Labels, Member, Op, Output, PreflightTask, Preset,
    Task, TaskError,
};
pub use report::document::{Emphasis, Figure};
pub use report::finding::Finding;
pub use schemars::JsonSchema;
pub use serde::{Deserialize, Serialize};
pub use serde_inline_default::serde_inline_default;
pub use tables::table::{Cell, Table};
pub use tables::{DataError, record, row};

pub type Result<T, E = TaskError> = std::result::Result<T, E>;

/// A `seed` by default.
pub const SEED: u64 = 1;
