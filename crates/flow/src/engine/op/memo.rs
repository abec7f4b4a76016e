//! Shares decoded inputs between tasks, so that a sweep parses its scores once and shards load their model once.

use crate::engine::TaskError;
use std::any::{Any, TypeId};
use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, PoisonError, Weak};

type Shared = dyn Any + Send + Sync;
type Slot = Arc<Mutex<Option<Weak<Shared>>>>;

/// How many values stay in memory while no task is using them.
const KEPT: usize = 8;

#[derive(Default)]
pub struct Memo {
    slots: Mutex<HashMap<(TypeId, String), Slot>>,
    recent: Mutex<VecDeque<Arc<Shared>>>,
}

impl Memo {
    /// Others who want the same value wait while `make` runs, so it must not yield to rayon.
    pub fn get<T: Any + Send + Sync>(
        &self,
        identity: String,
        make: impl FnOnce() -> Result<T, TaskError>,
    ) -> Result<Arc<T>, TaskError> {
        let slot = {
            let mut slots = self.slots.lock().unwrap_or_else(PoisonError::into_inner);
            Arc::clone(slots.entry((TypeId::of::<T>(), identity)).or_default())
        };
        let mut slot = slot.lock().unwrap_or_else(PoisonError::into_inner);
        let alive = slot
            .as_ref()
            .and_then(Weak::upgrade)
            .and_then(|value| value.downcast().ok());
        let value: Arc<T> = match alive {
            Some(value) => value,
            None => Arc::new(make()?),
        };
        let shared: Arc<Shared> = value.clone();
        *slot = Some(Arc::downgrade(&shared));
        let mut recent = self.recent.lock().unwrap_or_else(PoisonError::into_inner);
        recent.retain(|kept| !Arc::ptr_eq(kept, &shared));
        recent.push_front(shared);
        recent.truncate(KEPT);
        Ok(value)
    }
}
