//! What follows when a goal has ended.

use std::path::PathBuf;

use ddc_core::Result;
use ddc_core::goal::{Goal, Status};
use ddc_event::Watcher;

use crate::{ApplyOptions, Goals};

impl Goals {
    /// What follows a driver's last round, or a person's decision. A commit that git lacks is made, whatever the record says.
    pub async fn deliver(&self, mut goal: Goal, watcher: &dyn Watcher) -> Result<Goal> {
        if goal.state.status() == Status::Done && !goal.state.delivery.applied && !goal.state.is_pruned {
            let is_held_back = goal.setup.origin.is_none() && goal.state.pending_since().is_some();
            if is_held_back && !(goal.setup.commit && self.has_left_its_branch(&goal).await?) {
                goal = self.apply(&goal.id, ApplyOptions::default(), watcher).await?;
            }
            if goal.setup.commit {
                goal = self.commit_as_asked(goal, watcher).await?;
            }
        }
        let is_for_a_person =
            goal.state.claimed_by.is_some() && goal.state.ask().is_none() && goal.setup.origin.is_none();
        if is_for_a_person && goal.state.pending_since().is_some() {
            let _folder = self.lease_folder(&goal.setup.root)?;
            self.write_results(&goal, std::slice::from_ref(&goal), ApplyOptions::default(), watcher).await?;
            goal = self.store.find(&goal.id)?;
        }
        self.clear_away(&goal).map(|()| goal)
    }
}

pub(crate) fn listed(paths: &[PathBuf]) -> String {
    ddc_text::some_of(paths.iter().map(|path| path.display()), 20, ", ")
}
