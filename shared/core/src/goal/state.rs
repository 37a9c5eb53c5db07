//! Everything that is remembered about a goal between two stages.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::decision::Direction;
use super::permissions::{Permissions, after};
use super::relations::{Delivery, GitHead, SubGoal, WorktreeBase};
use super::setup::{Autonomy, GoalPolicy, Limits};
use super::status::{Ending, Pause, PauseReason, PendingApproval, Status, StopRequest};
use super::summary::{BaselineSummary, EvidenceSummary, RoundSummary, WorkSummary};
use crate::call::ModelCall;
use crate::evidence::Digest;
use crate::failure::Retries;
use crate::model::Role;
use crate::team::TeamProgress;
use crate::usage::Spend;

#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct State {
    pub stage: GoalStage,
    /// Whether it waits for a driver.
    pub queued: bool,
    /// While this is set nothing runs. The stage is kept, so that no finished step is paid for twice.
    pub pause: Option<Pause>,
    pub baseline: Option<BaselineSummary>,
    /// The rounds that have been judged. Only these count against the cap on rounds.
    pub rounds: Vec<RoundSummary>,
    pub spend: Spend,
    pub limits: Limits,
    /// The last round that may run before the goal pauses. A retry raises it.
    pub round_cap: u32,
    /// Set when work starts, so that waiting in the queue costs no time.
    pub deadline: Option<Timestamp>,
    /// What was left of the time cap when the last driver stopped. `None` means that all of it is.
    pub(super) time_left: Option<Duration>,
    pub(super) last_driven: Option<Timestamp>,
    #[serde(rename = "tries")]
    pub retries: Retries,
    /// The calls under way, each with the estimate that is charged if the driver dies.
    pub open_calls: Vec<ModelCall>,
    pub team: TeamProgress,
    /// What was found out about work that waits for its verdict, or ended without one.
    pub evidence: Option<EvidenceSummary>,
    /// The replies that the present stage has had, which a later driver need not pay for again.
    pub answers: Vec<ModelCall>,
    #[serde(rename = "charter")]
    pub policy: GoalPolicy,
    pub needs_kickoff: bool,
    pub plan: PlanState,
    /// A person's directions that the worker has not yet had a turn with.
    #[serde(rename = "steering")]
    pub directions: Vec<Direction>,
    #[serde(rename = "permits")]
    pub permissions: Permissions,
    pub stop: Option<StopRequest>,
    pub claimed_by: Option<String>,
    /// The last driver died during the worker's turn.
    pub lost_driver: bool,
    /// The number of rounds that a person has already seen; stalls among those are not raised again.
    pub reviewed_rounds: usize,
    /// The number of rounds whose changes to tests a person has approved.
    pub approved_rounds: usize,
    /// The test files that a person has allowed the checks to rewrite.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub approved_rewrites: Vec<String>,
    /// `None` until a planner has been asked. It is empty if the planner did not split the goal.
    pub sub_goals: Option<Vec<SubGoal>>,
    /// It is paused only because a goal upstream is stuck, and moves again when that does.
    pub awaits_upstream: bool,
    #[serde(rename = "ground")]
    pub worktree_base: Option<WorktreeBase>,
    /// What the operator had checked out when work began in their tree.
    pub head: Option<GitHead>,
    /// A person's answer to `PendingApproval::Loss`, until it has been acted on.
    pub allows_loss: Option<bool>,
    pub delivery: Delivery,
    pub is_pruned: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "name", rename_all = "snake_case")]
pub enum GoalStage {
    /// Before the first round, or between two.
    Ready,
    /// The untouched workspace is saved, and the checks are run on it.
    Opening {
        start: Digest,
    },
    /// `unfinished` is what a turn that was cut short had done by then.
    Working {
        before: Digest,
        unfinished: Option<WorkSummary>,
    },
    Reviewing {
        work: WorkSummary,
    },
    Ended {
        how: Ending,
        unjudged: Option<WorkSummary>,
    },
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PlanState {
    /// No plan was asked for, or the worker has been given it.
    #[default]
    None,
    Wanted,
    Drafted(String),
}

impl State {
    pub fn new(limits: Limits, policy: GoalPolicy, now: Timestamp) -> Self {
        let mut state = Self {
            stage: GoalStage::Ready,
            queued: true,
            pause: None,
            baseline: None,
            rounds: vec![],
            spend: Spend::default(),
            limits,
            round_cap: limits.rounds.get(),
            deadline: None,
            time_left: None,
            last_driven: None,
            retries: Retries::default(),
            open_calls: vec![],
            team: TeamProgress::default(),
            evidence: None,
            answers: vec![],
            needs_kickoff: policy.parent.is_none()
                && matches!(policy.autonomy, Autonomy::Collaborator | Autonomy::Consultant),
            plan: if policy.plan_first { PlanState::Wanted } else { PlanState::None },
            policy,
            directions: vec![],
            permissions: Permissions::default(),
            stop: None,
            claimed_by: None,
            lost_driver: false,
            reviewed_rounds: 0,
            approved_rounds: 0,
            approved_rewrites: vec![],
            sub_goals: None,
            awaits_upstream: false,
            worktree_base: None,
            head: None,
            allows_loss: None,
            delivery: Delivery::default(),
            is_pruned: false,
        };
        state.hold_for_kickoff(now);
        if state.plan == PlanState::None && state.policy.parent.is_none() {
            state.hold_for_operator();
        }
        state
    }

    pub fn status(&self) -> Status {
        match self.stage {
            GoalStage::Ended { how: Ending::Accepted | Ending::MarkedDone, .. } => Status::Done,
            GoalStage::Ended { how: Ending::Failed { .. }, .. } => Status::Failed,
            GoalStage::Ended { .. } => Status::Cancelled,
            _ if self.pause.is_some() => Status::NeedsHuman,
            _ if self.queued => Status::Pending,
            GoalStage::Ready if !self.rounds.is_empty() => Status::Revising,
            GoalStage::Ready | GoalStage::Opening { .. } | GoalStage::Working { .. } => Status::InProgress,
            GoalStage::Reviewing { .. } => Status::Review,
        }
    }

    pub fn worker_is_running(&self) -> bool {
        self.open_calls.iter().any(|call| call.role == Role::Worker || call.role.is_member())
    }

    /// The sub-goals that the present round is made of.
    pub fn parts_of_round(&self) -> Option<&[SubGoal]> {
        let is_first_turn = self.rounds.is_empty() && matches!(self.stage, GoalStage::Working { .. });
        self.sub_goals.as_deref().filter(|parts| is_first_turn && !parts.is_empty())
    }

    /// The flag of the cap on money or tokens, if it has been reached.
    pub fn spent_flag(&self) -> Option<&'static str> {
        self.limits.cap.less(&self.spend.usage).spent_flag()
    }

    pub fn has_ended(&self) -> bool {
        matches!(self.stage, GoalStage::Ended { .. })
    }

    /// The number of the round that is under way or comes next.
    pub fn round(&self) -> u32 {
        self.rounds.len() as u32 + 1
    }

    /// The snapshot of the workspace as the operator left it.
    pub fn start(&self) -> Option<Digest> {
        match self.stage {
            GoalStage::Opening { start } => Some(start),
            _ => self.baseline.as_ref().map(|baseline| baseline.start),
        }
    }

    /// Every snapshot that this state refers to.
    pub fn snapshots(&self) -> impl Iterator<Item = Digest> {
        let under_way = if let GoalStage::Working { before, .. } = self.stage { Some(before) } else { None };
        let opening = self
            .start()
            .into_iter()
            .chain(self.baseline.iter().flat_map(|it| it.set_up.into_iter().chain([it.base])));
        let earlier_attempt =
            self.worktree_base.iter().flat_map(|base| &base.earlier_attempt).map(|(files, _)| *files);
        earlier_attempt
            .chain(opening)
            .chain(
                self.works().flat_map(|work| work.pending_since.into_iter().chain([work.before, work.after])),
            )
            .chain(under_way)
    }

    /// Its other objects in the snapshot store: what each judge was shown, and the unmasked text of directions.
    pub fn private_objects(&self) -> impl Iterator<Item = Digest> {
        let unjudged = self.evidence.iter().map(|evidence| evidence.case);
        self.rounds
            .iter()
            .filter_map(|round| round.review.case)
            .chain(unjudged)
            .chain(self.directions.iter().filter_map(Direction::unmasked))
    }

    /// What the worker did in each round, including one that is unfinished or waits for its verdict.
    pub fn works(&self) -> impl Iterator<Item = &WorkSummary> {
        self.rounds.iter().map(|round| &round.work).chain(self.unjudged_work())
    }

    /// The snapshot from which on the work has yet to reach the operator's tree, if any has.
    pub fn pending_since(&self) -> Option<Digest> {
        self.works().last()?.pending_since
    }

    pub fn unjudged_work(&self) -> Option<&WorkSummary> {
        match &self.stage {
            GoalStage::Reviewing { work } => Some(work),
            GoalStage::Working { unfinished: work, .. } | GoalStage::Ended { unjudged: work, .. } => {
                work.as_ref()
            }
            GoalStage::Ready | GoalStage::Opening { .. } => None,
        }
    }

    /// What the goal's pause waits to have approved, if anything.
    pub fn pending_approval(&self) -> Option<PendingApproval> {
        self.pause.as_ref()?.ask
    }

    /// Whatever else has happened, no work starts before a kickoff that needs approval has had it.
    pub(super) fn hold_for_kickoff(&mut self, now: Timestamp) {
        let is_held_otherwise =
            self.pause.as_ref().is_some_and(|pause| pause.ask != Some(PendingApproval::Plan));
        if self.needs_kickoff && self.plan != PlanState::Wanted && !is_held_otherwise && !self.has_ended() {
            let plan = self.pause.take().map(|pause| format!(" {}", pause.detail)).unwrap_or_default();
            let ask = PendingApproval::Kickoff { expires: after(now, self.policy.approval_ttl) };
            self.pause_for_a_person(Some(ask), format!("This agent needs approval to start.{plan}"));
        }
    }

    pub(super) fn hold_for_operator(&mut self) {
        if self.policy.autonomy == Autonomy::Operator && self.pause.is_none() {
            self.pause_for_a_person(None, "At the autonomy level `operator`, a person starts each round.");
        }
    }

    pub(super) fn pause_for_a_person(&mut self, ask: Option<PendingApproval>, detail: impl Into<String>) {
        self.pause = Some(Pause { reason: PauseReason::BlockedNeedsDecision, detail: detail.into(), ask });
    }

    pub(super) fn enter(&mut self, stage: GoalStage) {
        (self.stage, self.queued, self.pause, self.retries) = (stage, false, None, Default::default());
        self.answers.clear();
        self.team.clear();
        (self.evidence, self.allows_loss) = (None, None);
        self.permissions.request = None;
    }

    pub(super) fn end(&mut self, how: Ending) {
        let (unjudged, evidence) = (self.unjudged_work().cloned(), self.evidence.take());
        self.enter(GoalStage::Ended { how, unjudged });
        (self.stop, self.claimed_by, self.evidence) = (None, None, evidence);
    }

    /// The ending is uncertain if a driver died during the worker's turn, since nobody saw how that turn ended.
    pub(super) fn end_as_stopped(&mut self) {
        self.end(if self.lost_driver { Ending::StoppedUncertain } else { Ending::Stopped });
    }
}
