//! The record of one member's turn: who was asked, who answered, what it cost, and how it ended.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::fidelity::Fidelity;
use super::packet::Packet;
use super::spec::RoleBinding;
use crate::evidence::Digest;
use crate::failure::{Failure, FailureKind};
use crate::model::{Effort, Role};
use crate::usage::Usage;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum TurnOutcome {
    Completed,
    /// The turn ended without handing anything off.
    Empty,
    Failed,
    /// The turn was never started, and is not billed.
    Skipped,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum FailureEdge {
    RuntimeCli,
    PlannerExecutor,
    ExecutorVerifier,
    VerifierGate,
}

/// A turn alone can never show that the model was at fault.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TurnFaultSide {
    Environment,
    Unknown,
}

/// A verifier's reply.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct VerifierOpinion {
    // The reasons come first, so that a model that is held to the schema reasons before it rules.
    pub reasons: Vec<String>,
    pub verdict: VerifierVerdict,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "UPPERCASE")]
#[strum(serialize_all = "UPPERCASE")]
pub enum VerifierVerdict {
    Pass,
    Fail,
}

/// An executor's work that conflicts with another's. None of it was merged.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct MergeConflict {
    pub paths: Vec<String>,
    pub diff: String,
}

#[skip_serializing_none]
#[serde_with::apply(Vec => #[serde(default, skip_serializing_if = "Vec::is_empty")])]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct MemberTurn {
    pub role: Role,
    pub member_id: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub repair: bool,
    /// The ids of the sub-tasks that it was given.
    pub tasks: Vec<String>,
    pub runtime: String,
    pub provider: String,
    pub request_model: Option<String>,
    pub effort: Option<Effort>,
    pub config_fingerprint_hard: String,
    pub runtime_used: Option<String>,
    pub response_model: Option<String>,
    /// Whether another runtime answered than was asked, which ddc never allows.
    pub failover: bool,
    pub outcome: TurnOutcome,
    pub observation_fidelity: Fidelity,
    pub error_type: Option<FailureKind>,
    pub error: Option<String>,
    pub failure_edge: Option<FailureEdge>,
    pub fault_side: Option<TurnFaultSide>,
    /// The usage of all the turn's model calls.
    pub usage: Option<Usage>,
    pub usage_legs: Option<u32>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub estimated: bool,
    pub millis: u64,
    // The schema of `Packet` is for a member that files one, and lacks the fields that ddc fills in.
    #[schemars(with = "Vec<serde_json::Map<String, serde_json::Value>>")]
    pub packets: Vec<Packet>,
    /// An executor's final reply. The judge is shown it as a claim, and no other member is shown it.
    pub reply: Option<String>,
    /// The ways in which an executor broke its packets' assertions, scope or time.
    pub breaches: Vec<String>,
    pub conflict: Option<MergeConflict>,
    pub opinion: Option<VerifierOpinion>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TurnStart {
    pub role: Role,
    pub member_id: String,
    #[serde(flatten)]
    pub binding: RoleBinding,
    pub tasks: Vec<String>,
    pub repair: bool,
}

impl From<TurnStart> for MemberTurn {
    fn from(TurnStart { role, member_id, binding, tasks, repair }: TurnStart) -> Self {
        let configuration = format!("{}|{}", binding.runtime, binding.model.as_deref().unwrap_or_default());
        Self {
            role,
            member_id,
            repair,
            tasks,
            runtime: binding.runtime.clone(),
            provider: binding.family.clone(),
            request_model: binding.model.clone(),
            effort: binding.effort,
            config_fingerprint_hard: format!("{:.8}", Digest::of(configuration).to_string()),
            runtime_used: None,
            response_model: None,
            failover: false,
            outcome: TurnOutcome::Skipped,
            observation_fidelity: Fidelity::None,
            error_type: None,
            error: None,
            failure_edge: None,
            fault_side: None,
            usage: None,
            usage_legs: None,
            estimated: false,
            millis: 0,
            packets: vec![],
            reply: None,
            breaches: vec![],
            conflict: None,
            opinion: None,
        }
    }
}

impl MemberTurn {
    pub fn end(&mut self, failure: Option<&Failure>) {
        use FailureKind::*;
        let kind = failure.map(|failure| failure.kind);
        (self.error_type, self.error) = (kind, failure.map(|failure| failure.message.clone()));
        self.outcome = match kind {
            Some(OverBudget) if self.runtime_used.is_none() => TurnOutcome::Skipped,
            Some(_) => TurnOutcome::Failed,
            None if self.packets.is_empty() && self.opinion.is_none() => TurnOutcome::Empty,
            None => TurnOutcome::Completed,
        };
        if matches!(self.outcome, TurnOutcome::Failed | TurnOutcome::Empty) {
            self.failure_edge = Some(match self.role {
                _ if kind.is_some_and(|kind| kind != Unreadable) => FailureEdge::RuntimeCli,
                Role::Planner => FailureEdge::PlannerExecutor,
                Role::Executor => FailureEdge::ExecutorVerifier,
                _ => FailureEdge::VerifierGate,
            });
            let is_outside =
                matches!(kind, Some(Auth | Billing | RateLimited | Unavailable | TimedOut | System));
            let was_seen = self.observation_fidelity != Fidelity::None;
            self.fault_side = Some(if is_outside && was_seen {
                TurnFaultSide::Environment
            } else {
                TurnFaultSide::Unknown
            });
        }
    }

    /// Describes the turn's outcome in one line, with its verdict, conflict or failure.
    pub fn summary(&self) -> String {
        let details = [
            self.repair.then(|| "repair".to_owned()),
            self.opinion.as_ref().map(|opinion| opinion.verdict.to_string()),
            self.conflict
                .as_ref()
                .map(|conflict| format!("conflict in {}", ddc_text::some_of(&conflict.paths, 3, ", "))),
            self.error_type.map(|kind| kind.to_string()),
            self.breaches.first().map(|breach| ddc_text::one_line(breach, 80)),
        ];
        details
            .into_iter()
            .flatten()
            .fold(self.outcome.to_string(), |summary, detail| format!("{summary}, {detail}"))
    }

    /// A turn that failed is not the team's doing, and costs it no spawn.
    pub fn is_billed(&self) -> bool {
        matches!(self.outcome, TurnOutcome::Completed | TurnOutcome::Empty)
    }
}
