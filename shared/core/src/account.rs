//! What the worker says about its round, and how it went about the work. None of this is evidence.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::evidence::Digest;

#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct WorkerAccount {
    /// Without the tags that are meant for ddc.
    pub reply: String,
    pub report: Option<Vec<CriterionReport>>,
    pub invalid_report: Option<InvalidReport>,
    pub hypotheses: Option<Vec<String>>,
    pub bail: Option<BailPattern>,
    pub streak: Option<ToolStreak>,
    /// The tool calls that were not permitted.
    pub denied: Vec<String>,
    /// Equal for two rounds that used the same tools and began their replies alike.
    pub action: Option<Digest>,
}

/// The longest run of calls to one tool with the same arguments.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ToolStreak {
    pub tool: String,
    pub calls: usize,
}

/// Closing words that sound like stopping early. They are only noted, and no round is rejected for them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum BailPattern {
    UnableToProceed,
    GivingUp,
    StoppingHere,
    AgentsInFlight,
    CheckBackLater,
    VerdictLine,
    CommitPushPr,
    ReadyForReview,
    PleaseDeflection,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum CriterionStatus {
    Covered,
    Blocked,
    Candidate,
    #[serde(skip_deserializing)]
    Unreported,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CriterionReport {
    pub id: String,
    pub status: CriterionStatus,
    #[serde(default)]
    pub evidence: Vec<String>,
    #[serde(default)]
    pub unresolved: Vec<String>,
}

/// A report that broke a rule, and so was discarded whole.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct InvalidReport {
    pub violation: String,
    pub excerpt: String,
}
