//! Everything that is remembered about a goal between two stages.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{Limits, Round, Work};
use crate::evidence::{CheckResult, Digest};
use crate::failure::Failure;
use crate::usage::Spend;
use crate::verdict::Verdict;

#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct State {
    pub stage: Stage,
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
    /// Failed tries of the present stage, the last one's cause, and when the next may start.
    pub failures: u32,
    pub last_failure: Option<Failure>,
    pub retry_at: Option<Timestamp>,
    /// The number of rounds that a person has already seen; stalls among those are not raised again.
    pub reviewed_rounds: usize,
    /// The number of rounds whose changes to tests a person has approved.
    pub approved_rounds: usize,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "name", rename_all = "snake_case")]
pub enum Stage {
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

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Accepted,
    MarkedDone,
    Cancelled,
}

/// The workspace before any worker touched it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Baseline {
    /// As the operator left it.
    pub start: Digest,
    /// After the opening run of the checks, whose by-products are not the worker's doing.
    pub base: Digest,
    pub checks: Vec<CheckResult>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Pause {
    pub reason: PauseReason,
    pub detail: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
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

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, strum::Display, strum::EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Status {
    Pending,
    InProgress,
    Review,
    Revising,
    NeedsHuman,
    Done,
    Cancelled,
}

impl Status {
    /// The statuses of a goal that a driver is, or should be, working on.
    pub const DRIVEN: [Self; 3] = [Self::InProgress, Self::Review, Self::Revising];
}

impl State {
    pub fn new(limits: Limits) -> Self {
        Self {
            stage: Stage::Ready,
            queued: true,
            pause: None,
            baseline: None,
            rounds: vec![],
            spend: Spend::default(),
            limits,
            round_cap: limits.rounds.get(),
            deadline: None,
            failures: 0,
            last_failure: None,
            retry_at: None,
            reviewed_rounds: 0,
            approved_rounds: 0,
        }
    }

    pub fn status(&self) -> Status {
        match self.stage {
            Stage::Ended { how: Ending::Cancelled, .. } => Status::Cancelled,
            Stage::Ended { .. } => Status::Done,
            _ if self.pause.is_some() => Status::NeedsHuman,
            _ if self.queued => Status::Pending,
            Stage::Ready if !self.rounds.is_empty() => Status::Revising,
            Stage::Ready | Stage::Opening { .. } | Stage::Working { .. } => Status::InProgress,
            Stage::Reviewing { .. } => Status::Review,
        }
    }

    pub fn has_ended(&self) -> bool {
        matches!(self.stage, Stage::Ended { .. })
    }

    /// The number of the round that is under way or comes next.
    pub fn round(&self) -> u32 {
        self.rounds.len() as u32 + 1
    }

    /// The snapshot of the workspace as the operator left it.
    pub fn start(&self) -> Option<Digest> {
        match self.stage {
            Stage::Opening { start } => Some(start),
            _ => self.baseline.as_ref().map(|baseline| baseline.start),
        }
    }

    /// What the worker did in each round, including one that is unfinished or waits for its verdict.
    pub fn works(&self) -> impl Iterator<Item = &Work> {
        self.rounds.iter().map(|round| &round.work).chain(self.unjudged_work())
    }

    pub fn unjudged_work(&self) -> Option<&Work> {
        match &self.stage {
            Stage::Reviewing { work } => Some(work),
            Stage::Working { unfinished: work, .. } | Stage::Ended { unjudged: work, .. } => work.as_deref(),
            Stage::Ready | Stage::Opening { .. } => None,
        }
    }

    pub fn last_verdict(&self) -> Option<&Verdict> {
        self.rounds.last().map(|round| &round.review.verdict)
    }
}
