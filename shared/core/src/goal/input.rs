//! What can happen to a goal.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::decision::Decision;
use super::permissions::ToolRequest;
use super::relations::{Delivery, GitHead, SubGoal, WorktreeBase};
use super::round::{Baseline, Evidence, Review, Work};
use crate::call::ModelCall;
use crate::evidence::Digest;
use crate::failure::Failure;
use crate::team::TeamInput;
use crate::usage::Usage;

/// What can happen to a goal. Each input is committed as an event of the same name.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, strum::EnumDiscriminants, JsonSchema)]
#[serde(tag = "kind", content = "data", rename_all = "snake_case")]
#[strum_discriminants(
    name(InputKind),
    derive(strum::IntoStaticStr),
    strum(serialize_all = "snake_case", const_into_str)
)]
pub enum Input {
    /// A driver took up the waiting goal.
    GoalStarted {},
    PlanDrafted {
        plan: String,
    },
    StartSaved {
        start: Digest,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        head: Option<GitHead>,
    },
    BaselineTaken(Baseline),
    RoundStarted {
        before: Digest,
    },
    /// Holds the estimate that is charged if the call never reports its end.
    CallStarted(ModelCall),
    CallProgressed(ModelCall),
    ModelCall(ModelCall),
    ApprovalRequested(ToolRequest),
    ApprovalExpired {},
    WorkFinished {
        work: Work,
        directions_shown: usize,
    },
    /// The present round's work, measured anew: its turn was cut short, or files changed during a pause.
    WorkAmended(Work),
    /// The work cannot go into the operator's tree, or be accepted there, until a person has looked.
    WorkHeld {
        detail: String,
        is_loss: bool,
    },
    /// A person has had the work that was pending put into the tree, or given it up.
    PendingWorkSettled {},
    /// The stages that need no model are over, and a judge is about to be asked.
    EvidenceGathered(Evidence),
    Verdict(Review),
    StageFailed(Failure),
    TimeRanOut {},
    /// The driver was stopped by a signal or, if `lost`, was found dead. With `requeue` the goal goes back to the queue
    /// and does not pause.
    Interrupted {
        lost: bool,
        requeue: bool,
    },
    /// The driver has ended what was running, as a person asked.
    Stopped {},
    OperatorDecision(Decision),
    /// `ddc-team run` does one round, and leaves the verdict to `ddc-judge`.
    VerdictDeferred(Evidence),
    GoalSplit {
        sub_goals: Vec<SubGoal>,
    },
    /// A sub-goal's call, which is on that goal's record too.
    SubGoalCharged {
        usage: Usage,
        estimated: bool,
    },
    UpstreamStuck {
        detail: String,
    },
    UpstreamRecovered {},
    /// The results upstream cannot be put together for the goal to start from.
    UpstreamConflict {
        detail: String,
    },
    #[serde(rename = "worktree_planted")]
    #[strum_discriminants(strum(serialize = "worktree_planted"))]
    WorktreeCreated(WorktreeBase),
    Delivered(Delivery),
    /// The snapshots and transcripts of a goal that has ended are given up.
    Pruned {},
    #[serde(untagged)]
    Team(TeamInput),
}
