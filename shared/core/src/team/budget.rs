//! How many members a goal may start, and what a round gives up when they run short.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A planner, an executor and a verifier.
const SMALLEST_ROUND: usize = 3;

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Budget {
    pub max_spawns_per_task: i64,
    /// On one sub-task in one round: the first turn, another after a conflict, and the repair.
    pub max_turns_per_role: i64,
    pub degrade_order: Vec<Sacrifice>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Sacrifice {
    /// It takes no spawn, so giving it up frees none.
    Utility,
    /// The repair after a verifier's FAIL.
    VerifierSecondPass,
    /// One executor does all the sub-tasks in one turn.
    ExecutorReplica,
}

/// The turns that the rest of a round will take.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Allotment {
    pub planner: bool,
    pub executors: usize,
    pub verifier: bool,
    pub repair: bool,
}

impl Default for Budget {
    fn default() -> Self {
        Self { max_spawns_per_task: 12, max_turns_per_role: 3, degrade_order: Sacrifice::CHAIN.to_vec() }
    }
}

impl Sacrifice {
    const CHAIN: [Self; 3] = [Self::Utility, Self::VerifierSecondPass, Self::ExecutorReplica];
}

impl Allotment {
    pub fn spawns(self) -> usize {
        self.executors + [self.planner, self.verifier, self.repair].into_iter().filter(|runs| *runs).count()
    }

    pub fn without(self, sacrifice: Sacrifice) -> Self {
        match sacrifice {
            Sacrifice::Utility => self,
            Sacrifice::VerifierSecondPass => Self { repair: false, ..self },
            Sacrifice::ExecutorReplica => Self { executors: self.executors.min(1), ..self },
        }
    }
}

impl Budget {
    pub fn spawns(&self) -> usize {
        usize::try_from(self.max_spawns_per_task).unwrap_or(0).max(SMALLEST_ROUND)
    }

    pub fn turns(&self) -> usize {
        usize::try_from(self.max_turns_per_role).unwrap_or(0).max(1)
    }

    /// The start of the chain that makes the turns affordable. `None` if not even all of it does.
    pub fn sacrifices(&self, wanted: Allotment, spent: usize) -> Option<&[Sacrifice]> {
        let chain = if self.degrade_order.is_empty() { &Sacrifice::CHAIN[..] } else { &self.degrade_order };
        let cost = |steps: &[Sacrifice]| steps.iter().fold(wanted, |left, step| left.without(*step)).spawns();
        (0..=chain.len()).map(|taken| &chain[..taken]).find(|steps| spent + cost(steps) <= self.spawns())
    }
}
