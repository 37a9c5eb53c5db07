//! The `[dispatch.team_budget]` table: how many members a goal may start, and what a round drops when they run short.

use ddc_core::team::DegradeStep;
use schemars::JsonSchema;
use serde::Deserialize;

const DEFAULT_ORDER: [DegradeStep; 3] =
    [DegradeStep::Utility, DegradeStep::VerifierSecondPass, DegradeStep::ExecutorReplica];
/// A round needs at least a planner, an executor and a verifier.
const SMALLEST_ROUND: usize = 3;

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TeamBudget {
    pub max_spawns_per_task: i64,
    /// The most turns on one sub-task in one round. The first turn, a retry after a conflict and the repair all count.
    pub max_turns_per_role: i64,
    pub degrade_order: Vec<DegradeStep>,
}

impl Default for TeamBudget {
    fn default() -> Self {
        Self { max_spawns_per_task: 12, max_turns_per_role: 3, degrade_order: DEFAULT_ORDER.to_vec() }
    }
}

impl TeamBudget {
    pub fn spawns(&self) -> usize {
        usize::try_from(self.max_spawns_per_task).unwrap_or(0).max(SMALLEST_ROUND)
    }

    pub fn turns(&self) -> usize {
        usize::try_from(self.max_turns_per_role).unwrap_or(0).max(1)
    }

    /// Returns the shortest prefix of `degrade_order` with which these turns fit the budget, or `None` if none does.
    pub fn degrade_steps(&self, wanted: PlannedTurns, spent: usize) -> Option<&[DegradeStep]> {
        let order = if self.degrade_order.is_empty() { &DEFAULT_ORDER[..] } else { &self.degrade_order };
        let cost =
            |steps: &[DegradeStep]| steps.iter().fold(wanted, |left, step| left.without(*step)).spawns();
        (0..=order.len()).map(|taken| &order[..taken]).find(|steps| spent + cost(steps) <= self.spawns())
    }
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

    pub fn without(self, step: DegradeStep) -> Self {
        match step {
            DegradeStep::Utility => self,
            DegradeStep::VerifierSecondPass => Self { repair: false, ..self },
            DegradeStep::ExecutorReplica => Self { executors: self.executors.min(1), ..self },
        }
    }
}
