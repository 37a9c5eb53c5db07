//! The goals that a goal comes after.

use ddc_core::Result;
use ddc_core::goal::{Goal, Input, Readiness};

use crate::journal::Journal;
use crate::{Goals, ResumeOptions, Watcher};

impl Goals {
    pub(crate) fn readiness(&self, after: &[String]) -> Result<Readiness> {
        let statuses = after.iter().map(|id| Ok((id.as_str(), self.store.state(id)?.status())));
        statuses.collect::<Result<Vec<_>>>().map(|upstream| Readiness::of(&upstream))
    }

    pub(crate) fn escalate(&self, goal: Goal, detail: String, watcher: &dyn Watcher) -> Result<Goal> {
        let state = Journal::new(&self.store, &goal, watcher).apply(Input::UpstreamStuck { detail })?;
        Ok(Goal { state, ..goal })
    }

    /// The goal and, ahead of it, those upstream that are wanted and that are reached through wanted ones.
    pub(crate) fn lineage(&self, goal: Goal, is_wanted: impl Fn(&Goal) -> bool) -> Result<Vec<Goal>> {
        let (mut line, mut next) = (vec![goal], 0);
        let mut seen = std::collections::HashSet::new();
        while let Some(after) = line.get(next).map(|goal| goal.setup.after.clone()) {
            for id in after.into_iter().filter(|id| seen.insert(id.clone())) {
                line.extend(Some(self.store.find(&id)?).filter(&is_wanted));
            }
            next += 1;
        }
        // A goal can only name those that were there before it.
        line.sort_by_key(|goal| goal.created);
        Ok(line)
    }

    /// Drives a waiting goal, and before it the waiting goals that it comes after.
    pub(crate) async fn drive_with_upstream(
        &self,
        goal: Goal,
        leeway: ResumeOptions,
        watcher: &dyn Watcher,
        interrupt: impl Future,
    ) -> Result<Goal> {
        let id = goal.id.clone();
        let ids = Vec::from_iter(
            self.lineage(goal, |goal| !goal.state.has_ended())?.into_iter().map(|goal| goal.id),
        );
        self.with_notices(self.work_through(&ids, leeway.no_sandbox, watcher, interrupt)).await?;
        self.store.find(&id)
    }
}
