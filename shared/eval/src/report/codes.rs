//! The codes that a report gives for an evaluation as a whole.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum EvalMode {
    #[default]
    Live,
    Record,
    Replay,
    Matrix,
    #[serde(rename = "team_2x2")]
    Team2x2,
    Stats,
}

/// Why an evaluation ended before its last run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum StopReason {
    BudgetExhausted,
    Stopped,
}

/// Which model the other role of a team had while this role was measured.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
pub enum Condition {
    #[serde(rename = "executor=strong")]
    #[strum(to_string = "executor=strong")]
    StrongExecutor,
    #[serde(rename = "planner=strong")]
    #[strum(to_string = "planner=strong")]
    StrongPlanner,
}
