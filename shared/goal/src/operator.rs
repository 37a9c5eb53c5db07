//! Looking goals up, and a person's decisions about them.

use ddc_core::goal::{Decision, Goal, Input, Refused, Status};
use ddc_core::{Error, Result};

use crate::Goals;

impl Goals {
    /// By its id, or any prefix that only it has.
    pub fn find(&self, id: &str) -> Result<Goal> {
        self.notice_dead_driver(self.store.find(id)?)
    }

    /// Oldest first. With no status named, every goal.
    pub fn list(&self, statuses: &[Status]) -> Result<Vec<Goal>> {
        for goal in self.store.list(&Status::DRIVEN)? {
            self.notice_dead_driver(goal)?;
        }
        self.store.list(statuses)
    }

    /// Deciding the same thing twice changes nothing.
    pub fn decide(&self, id: &str, decision: Decision) -> Result<Goal> {
        let goal = self.find(id)?;
        match (self.store.apply(&goal.id, Input::OperatorDecision { decision })?, decision) {
            (Ok((state, _)), _) => Ok(Goal { state, ..goal }),
            (Err(Refused(Status::Pending)), Decision::Retry)
            | (Err(Refused(Status::Done)), Decision::Done)
            | (Err(Refused(Status::Cancelled)), Decision::Cancel) => Ok(goal),
            (Err(_), Decision::Approve | Decision::Deny)
                if self.last_decision(&goal.id)? == Some(decision) =>
            {
                Ok(goal)
            }
            (Err(Refused(status)), _) => {
                Err(Error::input(format!("goal {} is {status}", goal.id)).hint(match decision {
                    Decision::Approve | Decision::Deny => "it is not waiting for an approval",
                    _ => "this decision is for a goal that is paused for a person",
                }))
            }
        }
    }

    fn last_decision(&self, id: &str) -> Result<Option<Decision>> {
        #[derive(serde::Deserialize)]
        struct Decided {
            decision: Decision,
        }
        Ok(self.store.recorded::<Decided>(id, "operator_decision", 1)?.pop().map(|event| event.decision))
    }

    /// A goal that is under way while nobody holds its lease has lost its driver.
    fn notice_dead_driver(&self, mut goal: Goal) -> Result<Goal> {
        if Status::DRIVEN.contains(&goal.state.status())
            && let Some(_lease) = self.home.lease_goal(&goal.id)?
        {
            if let Some(_folder) = self.home.lease_folder(&goal.setup.root)? {
                self.workspace(&goal.setup.root)?.recover()?;
            }
            goal.state = self.store.state(&goal.id)?;
            if Status::DRIVEN.contains(&goal.state.status())
                && let Ok((state, _)) = self.store.apply(&goal.id, Input::Interrupted)?
            {
                goal.state = state;
            }
        }
        Ok(goal)
    }
}
