//! Everything that is remembered about a goal between two stages.

use std::time::Duration;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{
    Delivery, Direction, Evidence, GitHead, GoalPolicy, Limits, Permissions, Round, SubGoal, Work,
    WorktreeBase,
};
use crate::call::ModelCall;
use crate::evidence::{CheckResult, Digest};
use crate::failure::Retries;
use crate::goal::Autonomy;
use crate::model::Role;
use crate::team::TeamProgress;
use crate::usage::Spend;
use crate::verdict::Verdict;

#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct State {
    pub stage: GoalStage,
    /// Waiting for a driver.
    pub queued: bool,
    /// While this is set nothing runs. The stage is kept, so that no finished step is paid for twice.
    pub pause: Option<Pause>,
    pub baseline: Option<Baseline>,
    /// The rounds that were judged, which are the ones charged.
    pub rounds: Vec<Round>,
    pub spend: Spend,
    pub limits: Limits,
    /// The last round of the present allowance.
    pub round_cap: u32,
    /// Set when work starts, so that waiting in the queue costs no time.
    pub deadline: Option<Timestamp>,
    /// The clock runs only while a driver is at work. `None` stands for a fresh allowance.
    pub(super) time_left: Option<Duration>,
    pub(super) last_driven: Option<Timestamp>,
    pub tries: Retries,
    /// The calls under way, as they are charged if the driver dies.
    pub open_calls: Vec<ModelCall>,
    pub team: TeamProgress,
    /// On the work that waits for its verdict, or ended without one.
    pub evidence: Option<Evidence>,
    /// The replies that the present stage has had, which a later driver need not pay for again.
    pub answers: Vec<ModelCall>,
    pub charter: GoalPolicy,
    pub needs_kickoff: bool,
    pub plan: PlanState,
    /// A person's directions that the worker has not yet had a turn with.
    pub steering: Vec<Direction>,
    pub permits: Permissions,
    pub stop: Option<StopRequest>,
    pub claimed_by: Option<String>,
    /// The last driver died during the worker's turn.
    pub lost_driver: bool,
    /// The number of rounds that a person has already seen; stalls among those are not raised again.
    pub reviewed_rounds: usize,
    /// The number of rounds whose changes to tests a person has approved.
    pub approved_rounds: usize,
    /// `None` unless a planner has been asked; empty if it left the goal whole.
    pub sub_goals: Option<Vec<SubGoal>>,
    /// It is paused only because a goal upstream is stuck, and moves again when that does.
    pub awaits_upstream: bool,
    pub ground: Option<WorktreeBase>,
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
        unfinished: Option<Box<Work>>,
    },
    Reviewing {
        work: Box<Work>,
    },
    Ended {
        how: Ending,
        unjudged: Option<Box<Work>>,
    },
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Accepted,
    MarkedDone,
    /// An observer's goal got stuck.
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

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PlanState {
    /// None was asked for, or the worker has had it.
    #[default]
    None,
    Wanted,
    Drafted(String),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StopRequest {
    AfterTurn,
    AtOnce,
}

/// The workspace before any worker touched it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Baseline {
    /// As the operator left it.
    pub start: Digest,
    /// After `--setup`, if there is one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub set_up: Option<Digest>,
    /// After the opening run of the checks, whose by-products are not the worker's doing.
    pub base: Digest,
    pub checks: Vec<CheckResult>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Pause {
    pub reason: PauseReason,
    pub detail: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ask: Option<PendingApproval>,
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

impl State {
    pub fn new(limits: Limits, charter: GoalPolicy, now: Timestamp) -> Self {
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
            tries: Retries::default(),
            open_calls: vec![],
            team: TeamProgress::default(),
            evidence: None,
            answers: vec![],
            needs_kickoff: charter.parent.is_none()
                && matches!(charter.autonomy, Autonomy::Collaborator | Autonomy::Consultant),
            plan: if charter.plan_first { PlanState::Wanted } else { PlanState::None },
            charter,
            steering: vec![],
            permits: Permissions::default(),
            stop: None,
            claimed_by: None,
            lost_driver: false,
            reviewed_rounds: 0,
            approved_rounds: 0,
            sub_goals: None,
            awaits_upstream: false,
            ground: None,
            head: None,
            allows_loss: None,
            delivery: Delivery::default(),
            is_pruned: false,
        };
        state.hold_for_kickoff(now);
        if state.plan == PlanState::None && state.charter.parent.is_none() {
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

    /// Every snapshot that it names.
    pub fn snapshots(&self) -> impl Iterator<Item = Digest> {
        let under_way = if let GoalStage::Working { before, .. } = self.stage { Some(before) } else { None };
        let opening = self
            .start()
            .into_iter()
            .chain(self.baseline.iter().flat_map(|it| it.set_up.into_iter().chain([it.base])));
        opening
            .chain(
                self.works().flat_map(|work| work.pending_since.into_iter().chain([work.before, work.after])),
            )
            .chain(under_way)
    }

    /// What else it has in the snapshot store: what each judge was shown, and the true form of directions.
    pub fn private_objects(&self) -> impl Iterator<Item = Digest> {
        let unjudged = self.evidence.iter().map(|evidence| evidence.case);
        self.rounds
            .iter()
            .filter_map(|round| round.review.case)
            .chain(unjudged)
            .chain(self.steering.iter().filter_map(Direction::unmasked))
    }

    /// What the worker did in each round, including one that is unfinished or waits for its verdict.
    pub fn works(&self) -> impl Iterator<Item = &Work> {
        self.rounds.iter().map(|round| &round.work).chain(self.unjudged_work())
    }

    /// The snapshot from which on the work has yet to reach the operator's tree, if any has.
    pub fn pending_since(&self) -> Option<Digest> {
        self.works().last()?.pending_since
    }

    pub fn unjudged_work(&self) -> Option<&Work> {
        match &self.stage {
            GoalStage::Reviewing { work } => Some(work),
            GoalStage::Working { unfinished: work, .. } | GoalStage::Ended { unjudged: work, .. } => {
                work.as_deref()
            }
            GoalStage::Ready | GoalStage::Opening { .. } => None,
        }
    }

    /// As they came out after the work of a round, counted from 1; none if they were not run.
    pub fn checks_of_round(&self, number: usize) -> &[CheckResult] {
        match number.checked_sub(1).map(|index| self.rounds.get(index)) {
            Some(Some(round)) => &round.review.checks,
            Some(None) => self.evidence.as_ref().map_or(&[], |evidence| &evidence.checks),
            None => &[],
        }
    }

    pub fn last_verdict(&self) -> Option<&Verdict> {
        self.rounds.last().map(|round| &round.review.verdict)
    }
}
