//! What the engine holds of a record. A run may hold a million of these, so the ingredients are left out.

use super::Graph;
use crate::store::{Digest, Outcome, RecordId, StoredRecord};
use base::device::Device;
use std::sync::Arc;

pub struct TaskResult {
    pub id: RecordId,
    pub outcome: Outcome,
    pub shards: Box<[RecordId]>,
    pub devices: Box<[Device]>,
    pub recipe: Digest,
    /// The whole record, if the graph has a stage that reads its outline.
    pub(super) whole: Option<Arc<StoredRecord>>,
}

impl TaskResult {
    pub fn of(
        stored: impl Into<Arc<StoredRecord>>,
        graph: &Graph,
    ) -> serde_json::Result<Arc<Self>> {
        let stored = stored.into();
        let record = &stored.record;
        let is_outlined = graph.has_outline() && record.ingredients.shard.is_none();
        Ok(Arc::new(Self {
            id: stored.id,
            outcome: record.outcome.clone(),
            shards: record.shards[..].into(),
            devices: record.devices.iter().copied().collect(),
            recipe: record.ingredients.recipe()?,
            whole: is_outlined.then_some(stored),
        }))
    }
}
