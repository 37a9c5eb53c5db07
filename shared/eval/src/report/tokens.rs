//! The fixed words of a report.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    #[default]
    Live,
    Record,
    Replay,
    Matrix,
    #[serde(rename = "team_2x2")]
    Team2x2,
    Stats,
}

/// Why it ended before its last run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Halt {
    BudgetExhausted,
    Stopped,
}

/// Why an estimate or a race is unresolved.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Doubt {
    NoObservations,
    DegenerateInterval,
    TwoClusters,
    TooFewCases,
    IntervalContainsLine,
    DegenerateGold,
    TooManyErrors,
    ModelWithdrawn,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Warning {
    #[serde(rename = "small_cluster_warning")]
    FewClusters,
    ClustersDominate,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ErrorSource {
    Clustered,
    CltSingleCluster,
}

/// What the other role of a team was held at.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
pub enum Condition {
    #[serde(rename = "executor=strong")]
    #[strum(to_string = "executor=strong")]
    StrongExecutor,
    #[serde(rename = "planner=strong")]
    #[strum(to_string = "planner=strong")]
    StrongPlanner,
}
