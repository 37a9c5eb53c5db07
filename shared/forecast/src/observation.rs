//! What a round was seen to do, how well it was seen, and whose fault its rejection was.

use std::collections::BTreeSet;

use ddc_core::contract::{self, Contract};
use ddc_core::evidence::{CheckResult, ToolCall};
use ddc_core::goal::{Question, Round};
use ddc_core::team::Fidelity;
use ddc_core::verdict::JudgeStage;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RoundObservation {
    pub fidelity: Fidelity,
    pub fault_side: FaultSide,
    pub tools: BTreeSet<ToolClass>,
    pub calls: usize,
    pub outcome: RoundOutcome,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rejected_at: Option<JudgeStage>,
    pub artifact: ArtifactKind,
}

/// Who caused a round's outcome. Only a round that is the model's own doing says anything about the model.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum FaultSide {
    Model,
    /// A tool that the model asked for was denied.
    Harness,
    /// Something beyond the model's reach was in the way.
    Environment,
    /// Every check passed, and a judge rejected the work all the same.
    Grader,
    Unknown,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum RoundOutcome {
    Accept,
    Reject,
    Blocked,
    Escalate,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ArtifactKind {
    TextOnly,
    FileWrite,
    StructuredJson,
    ExternalEffect,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ToolClass {
    Read,
    Write,
    Search,
    Exec,
    Net,
    Delegate,
    Approval,
    Other,
}

impl RoundObservation {
    pub fn of(contract: &Contract, Round { work, review }: &Round, calls: &[ToolCall]) -> Self {
        let (verdict, has_checks) = (&review.verdict, !review.checks.is_empty());
        let fidelity = match calls {
            [_, ..] => Fidelity::Full,
            [] if has_checks || work.before != work.after => Fidelity::McpOnly,
            [] => Fidelity::None,
        };
        let outcome = match review.question {
            _ if verdict.pass => RoundOutcome::Accept,
            Some(Question::Obstacle) => RoundOutcome::Blocked,
            Some(Question::TestChange { justification: Some(_), .. }) => RoundOutcome::Escalate,
            _ => RoundOutcome::Reject,
        };
        let is_an_opinion = verdict.stage.is_final() || verdict.stage == JudgeStage::Evaluator;
        let fault_side = match outcome {
            _ if fidelity == Fidelity::None => FaultSide::Unknown,
            RoundOutcome::Accept => FaultSide::Model,
            _ if is_an_opinion && has_checks && review.checks.iter().all(CheckResult::passed) => {
                FaultSide::Grader
            }
            RoundOutcome::Blocked => FaultSide::Environment,
            _ if !work.account.denied.is_empty() => FaultSide::Harness,
            _ => FaultSide::Model,
        };
        let tools = BTreeSet::from_iter(calls.iter().map(ToolClass::of));
        let artifact = match contract.outcome {
            contract::OutcomeSpec::Json(_) => ArtifactKind::StructuredJson,
            _ if !work.changes.is_empty() => ArtifactKind::FileWrite,
            _ if tools.contains(&ToolClass::Net) => ArtifactKind::ExternalEffect,
            _ => ArtifactKind::TextOnly,
        };
        let rejected_at = (!verdict.pass).then_some(verdict.stage);
        Self { fidelity, fault_side, tools, calls: calls.len(), outcome, rejected_at, artifact }
    }
}

impl ArtifactKind {
    pub(super) fn distance(self, other: Self) -> f64 {
        match (self.min(other), self.max(other)) {
            _ if self == other => 0.0,
            (Self::TextOnly, Self::ExternalEffect) => 1.0,
            _ => 0.5,
        }
    }
}

impl ToolClass {
    fn of(call: &ToolCall) -> Self {
        let name = call.tool.to_lowercase();
        let has = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
        let classes = [
            (call.is_command(), Self::Exec),
            (call.writes_file(), Self::Write),
            (has(&["web", "fetch"]), Self::Net),
            (has(&["grep", "glob", "search", "list"]), Self::Search),
            (has(&["read"]), Self::Read),
            (has(&["agent", "handoff"]), Self::Delegate),
            (has(&["approv", "grant", "capability"]), Self::Approval),
        ];
        classes.into_iter().find_map(|(applies, class)| applies.then_some(class)).unwrap_or(Self::Other)
    }
}
