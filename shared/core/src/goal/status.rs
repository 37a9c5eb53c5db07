//! How a goal stands: running, paused or ended, and why.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
    JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Status {
    Pending,
    InProgress,
    Review,
    Revising,
    NeedsHuman,
    Done,
    Failed,
    Cancelled,
}

impl Status {
    /// The statuses of a goal that a driver is, or should be, working on.
    pub const DRIVEN: [Self; 3] = [Self::InProgress, Self::Review, Self::Revising];
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Pause {
    pub reason: PauseReason,
    pub detail: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ask: Option<PendingApproval>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum PauseReason {
    NoProgress,
    BudgetExhausted,
    BlockedNeedsDecision,
    Infra,
    Restart,
    /// Any reason that this version does not know.
    #[serde(other)]
    Unknown,
}

/// What `approve` and `deny` answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum PendingApproval {
    Kickoff {
        #[schemars(with = "String")]
        expires: Timestamp,
    },
    Plan,
    Tests,
    /// The work would destroy something of the operator's, and is held in its view.
    Loss,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Accepted,
    MarkedDone,
    /// The goal got stuck at the autonomy level `observer`, where no person is asked.
    Failed {
        reason: PauseReason,
        detail: String,
    },
    Cancelled,
    /// Its start or its plan was refused, or not approved in time.
    Denied,
    Expired,
    Stopped,
    StoppedUncertain,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StopRequest {
    AfterTurn,
    AtOnce,
}
