//! Following a goal from outside its driver.

use ddc_core::goal::State;

use crate::entry::Entry;
use crate::observer::ProgressListener;

/// Shows a run to a person or a program.
pub trait Watcher: ProgressListener {
    /// Called after the entry has been committed. `state` is the goal's new state, if the event changed it.
    fn recorded(&self, entry: &Entry, state: Option<&State>);

    /// A watcher for a goal that runs beside others, if this one can tell them apart.
    fn beside(&self, _goal_id: &str) -> Option<Box<dyn Watcher + '_>> {
        None
    }
}
