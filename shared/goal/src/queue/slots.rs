//! Counting the goals that run at once, against `goal_loop.max_concurrent`.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

/// Clones share one count.
#[derive(Clone, Default)]
pub struct GoalSlots(Arc<AtomicI64>);

/// Takes back its change to the count when it is dropped.
pub struct SlotGuard {
    slots: GoalSlots,
    change: i64,
}

impl GoalSlots {
    pub fn in_use(&self) -> i64 {
        self.0.load(Ordering::SeqCst)
    }

    pub fn take(&self) -> SlotGuard {
        self.change_by(1)
    }

    /// A goal that only waits for its sub-goals frees its slot meanwhile, or they could wait for it for ever.
    pub fn lend(&self) -> SlotGuard {
        self.change_by(-1)
    }

    fn change_by(&self, change: i64) -> SlotGuard {
        self.0.fetch_add(change, Ordering::SeqCst);
        SlotGuard { slots: self.clone(), change }
    }
}

impl Drop for SlotGuard {
    fn drop(&mut self) {
        self.slots.0.fetch_sub(self.change, Ordering::SeqCst);
    }
}
