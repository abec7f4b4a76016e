//! What nearly every value names: its format's contract, tables, and item ids.

pub(super) use crate::values::ids::{IdColumn, IdIndex, ItemId};
pub(super) use crate::values::{json_bytes, read_result};
pub(super) use base::wording::first_few;
pub(super) use flow::engine::present::Caveat;
pub(super) use flow::engine::{AnyError, Format, FromSheet};
pub(super) use serde::{Deserialize, Serialize};
pub(super) use tables::sheet::Sheet;
pub(super) use tables::table::{Cell, Table};
pub(super) use tables::{DataError, record, row};
