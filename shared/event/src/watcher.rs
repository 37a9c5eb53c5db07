//! Following a goal from outside its driver.

use ddc_core::goal::State;

use crate::entry::Entry;
use crate::observer::ProgressListener;

/// Shows a run to a person or a program.
pub trait Watcher: ProgressListener {
    /// Called after the entry has been committed. `state` is the goal's new state, if the event changed it.
    fn recorded(&self, entry: &Entry, state: Option<&State>);

    /// A watcher for a goal that is driven beside others, on a thread of its own. Without one, the goal is driven on
    /// this watcher's thread.
    fn for_concurrent_goal(&self, _goal_id: &str) -> Option<Box<dyn Watcher + Send>> {
        None
    }
}
