//! What a round was seen to do, how well it was seen, and whose fault its rejection was.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::contract::{self, Contract};
use crate::evidence::{CheckResult, ToolCall};
use crate::goal::{Question, Round};
use crate::team::Fidelity;
use crate::verdict::Stage;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Observed {
    pub fidelity: Fidelity,
    pub fault_side: FaultSide,
    pub tools: BTreeSet<ToolClass>,
    pub calls: usize,
    pub outcome: Outcome,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rejected_at: Option<Stage>,
    pub artifact: Artifact,
}

/// Only a round that is the model's own doing teaches anything about the model.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FaultSide {
    Model,
    /// A tool that it asked for was denied.
    Harness,
    /// Something beyond its reach was in the way.
    Environment,
    /// Every check passed, and a judge rejected it all the same.
    Grader,
    Unknown,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Accept,
    Reject,
    Blocked,
    Escalate,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Artifact {
    TextOnly,
    FileWrite,
    StructuredJson,
    ExternalEffect,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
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

impl Observed {
    pub fn of(contract: &Contract, Round { work, review }: &Round, calls: &[ToolCall]) -> Self {
        let (verdict, has_checks) = (&review.verdict, !review.checks.is_empty());
        let fidelity = match calls {
            [_, ..] => Fidelity::Full,
            [] if has_checks || work.before != work.after => Fidelity::McpOnly,
            [] => Fidelity::None,
        };
        let outcome = match review.question {
            _ if verdict.pass => Outcome::Accept,
            Some(Question::Obstacle) => Outcome::Blocked,
            Some(Question::TestChange { plea: Some(_), .. }) => Outcome::Escalate,
            _ => Outcome::Reject,
        };
        let is_an_opinion = verdict.stage.is_final() || verdict.stage == Stage::Evaluator;
        let fault_side = match outcome {
            _ if fidelity == Fidelity::None => FaultSide::Unknown,
            Outcome::Accept => FaultSide::Model,
            _ if is_an_opinion && has_checks && review.checks.iter().all(CheckResult::passed) => {
                FaultSide::Grader
            }
            Outcome::Blocked => FaultSide::Environment,
            _ if !work.account.denied.is_empty() => FaultSide::Harness,
            _ => FaultSide::Model,
        };
        let tools = BTreeSet::from_iter(calls.iter().map(ToolClass::of));
        let artifact = match contract.outcome {
            contract::Outcome::Json(_) => Artifact::StructuredJson,
            _ if !work.changes.is_empty() => Artifact::FileWrite,
            _ if tools.contains(&ToolClass::Net) => Artifact::ExternalEffect,
            _ => Artifact::TextOnly,
        };
        let rejected_at = (!verdict.pass).then_some(verdict.stage);
        Self { fidelity, fault_side, tools, calls: calls.len(), outcome, rejected_at, artifact }
    }
}

impl Artifact {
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
