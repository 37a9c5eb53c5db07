//! Keeping a goal and its sub-goals in step.

use ddc_core::Result;
use ddc_core::goal::{Decision, Goal, Input, State, Status, StopRequest};
use ddc_core::usage::Cap;

use crate::Goals;

impl Goals {
    /// Those that have been created, oldest first, which is also the order of their dependencies.
    pub fn sub_goals(&self, state: &State) -> Result<Vec<Goal>> {
        let found = state.sub_goals.iter().flatten().filter_map(|part| self.store.get(&part.id).transpose());
        let mut goals = found.collect::<Result<Vec<_>>>()?;
        goals.sort_by_key(|goal| goal.created);
        Ok(goals)
    }

    /// No sub-goal goes on once its parent is stopping or has ended.
    pub(crate) fn end_sub_goals(&self, parent: &State) -> Result<()> {
        if parent.stop.is_none() && !parent.has_ended() {
            return Ok(());
        }
        let stop =
            Input::OperatorDecision(Decision::Stop { now: parent.stop != Some(StopRequest::AfterTurn) });
        for goal in self.sub_goals(parent)? {
            let _ = self.store.apply(&goal.id, stop.clone())?;
            self.clear_away(&self.store.find(&goal.id)?)?;
        }
        Ok(())
    }

    /// For sub-goals whose driver, being their parent's, has just been cut short.
    pub(crate) fn set_sub_goals_aside(&self, parent: &State) -> Result<()> {
        for goal in
            self.sub_goals(parent)?.iter().filter(|goal| Status::DRIVEN.contains(&goal.state.status()))
        {
            let _ = self.store.apply(&goal.id, Input::Interrupted { lost: false, requeue: true })?;
        }
        Ok(())
    }

    /// A person who settles a sub-goal has answered its parent's pause too.
    pub(crate) fn wake_parent(&self, goal: &Goal) -> Result<()> {
        if let Some(parent) = goal
            .state
            .charter
            .parent
            .as_ref()
            .filter(|_| matches!(goal.state.status(), Status::Pending | Status::Done))
        {
            let _ =
                self.store.apply(parent, Input::OperatorDecision(Decision::Retry { cap: Cap::default() }))?;
        }
        Ok(())
    }
}
