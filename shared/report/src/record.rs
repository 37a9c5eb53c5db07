//! A goal as scripts see it.

use std::path::{Path, PathBuf};

use ddc_core::Result;
use ddc_core::contract::OutcomeSpec;
use ddc_core::evidence::Change;
use ddc_core::goal::{Delivery, Direction, Ending, Goal, GoalStage, PauseReason, Status, ToolRequest};
use ddc_core::team::{GateDecision, GateMode, TeamSpec};
use ddc_core::usage::{Cap, Spend};
use ddc_core::verdict::Verdict;
use ddc_store::{CriteriaLedger, GoalEvents, GoalHistory, SecondOpinion, StoreReader};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;
use serde_with::skip_serializing_none;

use crate::precedent::Precedent;

#[skip_serializing_none]
#[derive(Debug, Serialize, JsonSchema)]
pub struct GoalRecord<'a> {
    pub id: &'a str,
    pub goal: &'a str,
    pub criteria: &'a [String],
    pub checks: &'a [String],
    /// Where ddc found the check, if nobody gave one.
    pub check_source: Option<&'a str>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub known_failures: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub prove: bool,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pub protect: &'a [String],
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pub allow_edit: &'a [String],
    pub setup: Option<&'a str>,
    /// Only their number is given, since a record may end up where the worker can read it.
    pub hidden_checks: usize,
    pub outcome: Option<&'a OutcomeSpec>,
    pub status: Status,
    pub pause_reason: Option<PauseReason>,
    pub pause_detail: Option<&'a str>,
    pub stop: Option<StopState>,
    pub claimed_by: Option<&'a str>,
    /// What the worker is waiting to be allowed.
    pub approval: Option<&'a ToolRequest>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub directions: Vec<&'a str>,
    pub feedback: Option<&'a str>,
    pub rounds: usize,
    pub max_rounds: u32,
    #[serde(flatten)]
    pub cap: Cap,
    pub best_round: Option<u32>,
    pub mode: WorkMode,
    pub team: Option<&'a TeamSpec>,
    pub changes: &'a [Change],
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub lost: Vec<&'a String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub denied: Vec<&'a String>,
    pub verdict: Option<&'a Verdict>,
    pub criteria_ledger: CriteriaLedger,
    pub usage: Spend,
    pub dir: &'a Path,
    /// The goal's own copy of the folder, for as long as there is one.
    pub worktree: Option<PathBuf>,
    pub delivery: Option<&'a Delivery>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pub after: &'a [String],
    pub parent: Option<&'a str>,
    /// The plan that it is a task of.
    pub plan: Option<&'a Path>,
    pub issue: Option<&'a str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sub_goals: Vec<&'a str>,
    pub precedent: Option<Precedent>,
    /// The Temporal workflow that has it now. The rest is then as it was when it left.
    pub away: Option<String>,
    pub agent: Option<&'a str>,
    pub tags: &'a [String],
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub second_opinions: Vec<SecondOpinion>,
    #[schemars(with = "String")]
    pub created: Timestamp,
}

#[derive(Debug, Clone, Copy, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum StopState {
    CancelPending,
    Stopped,
    StoppedUncertain,
}

#[derive(Debug, Clone, Copy, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum WorkMode {
    Solo,
    Team,
}

/// A goal together with its rounds in full.
pub struct LoadedGoal {
    pub goal: Goal,
    pub history: GoalHistory,
}

impl LoadedGoal {
    pub fn load(store: &StoreReader, goal: Goal) -> Result<Self> {
        Ok(Self { history: GoalHistory::load(store, &goal.id, &goal.state)?, goal })
    }
}

impl<'a> GoalRecord<'a> {
    /// Adds the notes and second opinions, which only the goal's events have.
    pub fn with_remarks(self, store: &StoreReader) -> Result<Self> {
        let events = GoalEvents::of(store, self.id);
        Ok(Self { notes: events.notes()?, second_opinions: events.second_opinions()?, ..self })
    }
}

impl<'a> From<&'a LoadedGoal> for GoalRecord<'a> {
    fn from(LoadedGoal { goal, history }: &'a LoadedGoal) -> Self {
        let Goal { id, created, contract, setup, state } = goal;
        let (pause, verdict) = (state.pause.as_ref(), history.last_verdict());
        let ending = if let GoalStage::Ended { how, .. } = &state.stage { Some(how) } else { None };
        let stuck = match ending {
            Some(Ending::Failed { reason, detail }) => Some((*reason, detail.as_str())),
            _ => pause.map(|pause| (pause.reason, pause.detail.as_str())),
        };
        // What a person must mend or decide matters more than what a judge told the worker.
        let trouble = stuck.filter(|(reason, _)| {
            matches!(reason, PauseReason::Infra | PauseReason::BlockedNeedsDecision) || verdict.is_none()
        });
        let is_forced = |team: &TeamSpec| matches!(team.gate, GateMode::Requested | GateMode::AlwaysTeam);
        let is_bound_to_form = match state.team.formation() {
            Some(formation) => formation == GateDecision::Team,
            None => state.works().next().is_none() && setup.team.as_ref().is_some_and(is_forced),
        };
        Self {
            id,
            goal: &contract.goal,
            criteria: &contract.criteria,
            checks: &contract.checks,
            check_source: contract.check_source.as_deref(),
            known_failures: contract.known_failures,
            prove: contract.prove,
            protect: &contract.protect,
            allow_edit: &contract.allow_edit,
            setup: contract.setup.as_deref(),
            hidden_checks: contract.hidden_checks.len(),
            outcome: Some(&contract.outcome).filter(|outcome| **outcome != OutcomeSpec::Text),
            status: state.status(),
            pause_reason: stuck.map(|(reason, _)| reason),
            pause_detail: stuck.map(|(_, detail)| detail),
            stop: match ending {
                Some(Ending::Stopped) => Some(StopState::Stopped),
                Some(Ending::StoppedUncertain) => Some(StopState::StoppedUncertain),
                _ => state.stop.map(|_| StopState::CancelPending),
            },
            claimed_by: state.claimed_by.as_deref(),
            approval: state.permissions.waiting(),
            directions: state.directions.iter().map(Direction::text).collect(),
            feedback: trouble.map(|(_, detail)| detail).or(verdict.map(|verdict| verdict.feedback.as_str())),
            rounds: state.rounds.len(),
            max_rounds: state.round_cap,
            cap: state.limits.cap,
            best_round: state.best_round(),
            mode: if state.team.has_formed || is_bound_to_form { WorkMode::Team } else { WorkMode::Solo },
            team: setup.team.as_ref(),
            changes: history.works().last().map_or(&[], |work| &work.changes),
            lost: history.works().flat_map(|work| &work.lost).collect(),
            denied: history.works().flat_map(|work| &work.account.denied).collect(),
            verdict,
            criteria_ledger: CriteriaLedger::of(goal, history),
            usage: state.spend,
            dir: setup.origin.as_ref().map_or(&setup.dir, |origin| &origin.dir),
            worktree: setup.origin.as_ref().and_then(|_| setup.root.canonicalize().ok()),
            delivery: (setup.origin.is_some() || state.delivery != Delivery::default())
                .then_some(&state.delivery),
            after: &setup.after,
            parent: state.policy.parent.as_deref(),
            plan: setup.task.as_ref().map(|task| task.file.as_path()),
            issue: setup.issue.as_deref(),
            sub_goals: state.sub_goals.iter().flatten().map(|part| part.id.as_str()).collect(),
            precedent: None,
            away: None,
            agent: setup.agent.as_deref(),
            tags: &setup.tags,
            notes: vec![],
            second_opinions: vec![],
            created: *created,
        }
    }
}
