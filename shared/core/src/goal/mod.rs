//! A goal: its frozen contract and setup, and the state machine that takes it to an end.

mod machine;
mod people;
mod permits;
#[cfg(test)]
mod properties;
mod relations;
mod rounds;
mod state;

use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::contract::Contract;
use crate::evidence::Digest;
use crate::model::{Effort, JudgeChoice, ModelRef};
use crate::team::TeamSpec;
use crate::usage::Cap;

pub use machine::{Effect, Input, InputKind, Refused};
pub use people::{Decision, Direction};
pub use permits::{Permissions, ToolRequest};
pub use relations::{Delivery, GitHead, Readiness, SubGoal, WorktreeBase};
pub use rounds::{Evidence, Question, Review, Round, Work};
pub use state::{
    Baseline, Ending, GoalStage, Pause, PauseReason, PendingApproval, PlanState, State, Status, StopRequest,
};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Goal {
    pub id: String,
    pub created: Timestamp,
    /// With its secrets masked; see `Setup::unmasked_contract`.
    pub contract: Contract,
    pub setup: Setup,
    pub state: State,
}

/// Where and by whom a goal is worked on. What is unset here comes from the settings of the moment.
#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Setup {
    /// The folder that snapshots cover.
    pub root: PathBuf,
    /// Where commands run: the root, or a folder inside it.
    pub dir: PathBuf,
    /// If the root is a worktree, the operator's own folders, which it is a copy of.
    pub origin: Option<Origin>,
    pub commit: bool,
    /// The goals that must be done first.
    pub after: Vec<String>,
    pub agent: Option<String>,
    pub worker: Option<ModelRef>,
    pub effort: Option<Effort>,
    pub judge: Option<JudgeChoice>,
    /// Frozen like the contract, so that every round has the same members.
    pub team: Option<TeamSpec>,
    pub tags: Vec<String>,
    pub no_sandbox: bool,
    /// If the contract holds a secret, the name of its true text in the snapshot store.
    pub unmasked_contract: Option<Digest>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Origin {
    pub root: PathBuf,
    pub dir: PathBuf,
}

impl Setup {
    /// Where commands run, from the root.
    pub fn relative_dir(&self) -> &Path {
        self.dir.strip_prefix(&self.root).unwrap_or(Path::new(""))
    }

    /// The tree that the result is meant for.
    pub fn home_root(&self) -> &Path {
        self.origin.as_ref().map_or(&self.root, |origin| &origin.root)
    }
}

impl Goal {
    /// The snapshot on which its checks passed. There is none if it has no checks, or a person has overruled them.
    pub fn checked_files(&self) -> Option<Digest> {
        let has_passed = matches!(self.state.stage, GoalStage::Ended { how: Ending::Accepted, .. })
            && self.contract.all_checks().next().is_some();
        self.state.works().last().map(|work| work.after).filter(|_| has_passed)
    }

    /// Whether its result is meant for this tree, and is or will be in a worktree instead.
    pub fn is_unapplied_in(&self, root: &Path) -> bool {
        self.setup.origin.as_ref().is_some_and(|origin| origin.root == root) && !self.state.delivery.applied
    }
}

/// What a goal is allowed at its start, and again whenever a person retries it after it ran out.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Limits {
    pub rounds: NonZeroU32,
    pub time: Duration,
    /// Unlike the others, it is never renewed.
    pub cap: Cap,
}

/// How much a goal may do without a person, as the settings stood when it was created.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct GoalPolicy {
    pub autonomy: Autonomy,
    /// The goal that this is a part of, whose kickoff and cap on spending cover it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<String>,
    pub plan_first: bool,
    /// The tools that approving the kickoff grants.
    pub grants: Vec<String>,
    pub approval_ttl: Duration,
    pub grant_ttl: Duration,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Autonomy {
    /// A person starts every round.
    Operator,
    /// A person approves the start.
    Collaborator,
    Consultant,
    /// A person is asked only when the goal is stuck.
    Approver,
    /// Nobody is asked: a goal that is stuck fails.
    Observer,
}
