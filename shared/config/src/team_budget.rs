//! The `[dispatch.team_budget]` table: how many members a goal may start, and what a round gives up when they run short.

use ddc_core::team::{DegradeStep, PlannedTurns};
use schemars::JsonSchema;
use serde::Deserialize;

const DEFAULT_ORDER: [DegradeStep; 3] =
    [DegradeStep::Utility, DegradeStep::VerifierSecondPass, DegradeStep::ExecutorReplica];
/// A planner, an executor and a verifier.
const SMALLEST_ROUND: usize = 3;

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TeamBudget {
    pub max_spawns_per_task: i64,
    /// On one sub-task in one round: the first turn, another after a conflict, and the repair.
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

    /// The start of the chain that makes the turns affordable. `None` if not even all of it does.
    pub fn degrade_steps(&self, wanted: PlannedTurns, spent: usize) -> Option<&[DegradeStep]> {
        let chain = if self.degrade_order.is_empty() { &DEFAULT_ORDER[..] } else { &self.degrade_order };
        let cost =
            |steps: &[DegradeStep]| steps.iter().fold(wanted, |left, step| left.without(*step)).spawns();
        (0..=chain.len()).map(|taken| &chain[..taken]).find(|steps| spent + cost(steps) <= self.spawns())
    }
}
