//! Keeping a goal and its sub-goals in step.

use ddc_core::Result;
use ddc_core::goal::{Decision, Goal, Input, State, Status, StopRequest};
use ddc_core::usage::Cap;
use ddc_store::{Store, StoreReader};

use crate::delivery::worktrees::Worktrees;
use crate::writable_home::WritableHome;

/// The sub-goals that have been created, oldest first, which is also the order of their dependencies.
pub fn sub_goals(store: &StoreReader, state: &State) -> Result<Vec<Goal>> {
    let found = state.sub_goals.iter().flatten().filter_map(|part| store.get(&part.id).transpose());
    let mut goals = found.collect::<Result<Vec<_>>>()?;
    goals.sort_by_key(|goal| goal.created);
    Ok(goals)
}

/// No sub-goal goes on once its parent is stopping or has ended.
pub(crate) fn end_sub_goals(home: &WritableHome, parent: &State) -> Result<()> {
    if parent.stop.is_none() && !parent.has_ended() {
        return Ok(());
    }
    let stop = Input::OperatorDecision(Decision::Stop { now: parent.stop != Some(StopRequest::AfterTurn) });
    for goal in sub_goals(&home.store, parent)? {
        let _ = home.store.apply(&goal.id, stop.clone())?;
        Worktrees(home).release_if_delivered(&home.store.find(&goal.id)?)?;
    }
    Ok(())
}

/// Puts back in the queue the sub-goals that were running when their parent's stage was cut short.
pub(crate) fn requeue_sub_goals(store: &Store, parent: &State) -> Result<()> {
    for goal in sub_goals(store, parent)?.iter().filter(|goal| Status::DRIVEN.contains(&goal.state.status()))
    {
        let _ = store.apply(&goal.id, Input::Interrupted { lost: false, requeue: true })?;
    }
    Ok(())
}

/// A person who settles a sub-goal has answered its parent's pause too.
pub(crate) fn wake_parent(store: &Store, goal: &Goal) -> Result<()> {
    if let Some(parent) = goal
        .state
        .policy
        .parent
        .as_ref()
        .filter(|_| matches!(goal.state.status(), Status::Pending | Status::Done))
    {
        let _ = store.apply(parent, Input::OperatorDecision(Decision::Retry { cap: Cap::default() }))?;
    }
    Ok(())
}
