//! What follows when a goal has ended.

use ddc_core::Result;
use ddc_core::goal::{Goal, Status};
use ddc_event::Watcher;

use crate::delivery::apply::{Applier, ApplyOptions};
use crate::delivery::commit::{Committer, has_left_its_branch};
use crate::delivery::worktrees::Worktrees;
use crate::plans::tick::tick_in_place;
use crate::writable_home::WritableHome;
use ddc_core::goal::Delivery;
use ddc_workspace::Repository;

/// Applies and commits the result as far as the goal asks for that. It runs after a driver's last round and after a
/// person's decision, and may run twice: a commit that git lacks is made whatever the record says.
pub async fn deliver(home: &WritableHome, mut goal: Goal, watcher: &dyn Watcher) -> Result<Goal> {
    let Delivery { applied, replaced_by, .. } = &goal.state.delivery;
    if goal.state.status() == Status::Done && !applied && replaced_by.is_none() && !goal.state.is_pruned {
        let is_held_back = goal.setup.origin.is_none() && goal.state.pending_since().is_some();
        if is_held_back && !(goal.setup.commit && has_left_its_branch(home, &goal).await?) {
            goal = Applier { home, watcher }.apply(&goal.id, ApplyOptions::default()).await?;
        }
        if goal.setup.origin.is_none() && goal.state.pending_since().is_none() {
            tick_in_place(home, &goal, watcher)?;
        }
        if is_its_branch_checked_out(&goal).await {
            goal = Applier { home, watcher }
                .apply(&goal.id, ApplyOptions { commits: true, overwrites: false })
                .await?;
        } else if goal.setup.commit {
            goal = Committer { home, watcher }.commit_as_asked(goal).await?;
        }
    }
    let is_for_a_person = goal.state.claimed_by.is_some()
        && goal.state.pending_approval().is_none()
        && goal.setup.origin.is_none();
    if is_for_a_person && goal.state.pending_since().is_some() {
        let _folder = home.lease_folder(&goal.setup.root)?;
        Applier { home, watcher }
            .write_results(&goal, std::slice::from_ref(&goal), ApplyOptions::default())
            .await?;
        goal = home.store.find(&goal.id)?;
    }
    Worktrees(home).release_if_delivered(&goal).map(|()| goal)
}

/// A commit on the branch that the operator is on must reach their files too.
async fn is_its_branch_checked_out(goal: &Goal) -> bool {
    let is_due = goal.setup.branch.is_some() && goal.state.delivery.branch.is_none();
    is_due
        && Repository::at(goal.setup.target_root())
            .head()
            .await
            .is_some_and(|head| head.branch == goal.setup.branch)
}
