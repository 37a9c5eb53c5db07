//! The turns that a team's round will take, and the steps by which it takes fewer.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum DegradeStep {
    /// It takes no spawn, so giving it up frees none.
    Utility,
    /// The repair after a verifier's FAIL.
    VerifierSecondPass,
    /// One executor does all the sub-tasks in one turn.
    ExecutorReplica,
}

/// The turns that the rest of a round will take.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct PlannedTurns {
    pub planner: bool,
    pub executors: usize,
    pub verifier: bool,
    pub repair: bool,
}

impl PlannedTurns {
    pub fn spawns(self) -> usize {
        self.executors + [self.planner, self.verifier, self.repair].into_iter().filter(|runs| *runs).count()
    }

    pub fn without(self, sacrifice: DegradeStep) -> Self {
        match sacrifice {
            DegradeStep::Utility => self,
            DegradeStep::VerifierSecondPass => Self { repair: false, ..self },
            DegradeStep::ExecutorReplica => Self { executors: self.executors.min(1), ..self },
        }
    }
}
