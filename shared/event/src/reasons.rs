//! The reason codes that events carry.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The job that was given to another model than the worker's.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum RoutedSlot {
    Judge,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum RoutingReason {
    /// The settings name the judge.
    #[serde(rename = "dispatch.judge_model")]
    #[strum(to_string = "dispatch.judge_model")]
    Settings,
    /// `--judge` names it.
    Named,
}

/// Which part of judging failed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum JudgeFault {
    EvaluatorFailed,
    /// The model that the settings name as the judge.
    HintedRuntimeFailed,
    ExternalFailed,
}

/// Why a short-lived agent was not allowed to start.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum AdmissionRefusal {
    AtCapacity,
    QueueFull,
    Expired,
}

/// Whose reply was read.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ReplyParser {
    Panel,
    PreEvaluator,
    External,
}

/// How the lenient and the strict reading of a reply compare.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ParseOutcome {
    Agree,
    StrictRejects,
    LenientRejects,
    BothReject,
    Disagree,
}

/// How the run of an eval that is charged for ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ChargedOutcome {
    Passed,
    Failed,
    Errored,
    Unparseable,
    Substituted,
    /// A host was lost during the run, so it was made again.
    Repeated,
}
