//! What is fixed when a goal is created, apart from its contract.

use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::evidence::Digest;
use crate::model::{Effort, JudgeChoice, ModelRef};
use crate::team::TeamSpec;
use crate::usage::Cap;

/// Where and by whom a goal is worked on. What is unset here comes from the settings of the moment.
#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Setup {
    /// The folder that snapshots cover.
    pub root: PathBuf,
    /// Where commands run: the root, or a folder inside it.
    pub dir: PathBuf,
    /// Set if the root is a worktree. It names the operator's folders from which that was copied.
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
    /// If the contract holds a secret, the hash of its unmasked text in the snapshot store.
    pub unmasked_contract: Option<Digest>,
    /// The branch that it shares with the other tasks of its plan, or with the goal that it revises.
    pub branch: Option<String>,
    /// Its branch is pushed, and gets a pull request.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub pull_request: bool,
    /// The address of the issue that its text is from.
    pub issue: Option<String>,
    pub task: Option<TaskOfPlan>,
    /// A finished goal whose result could not be delivered. This one starts with as much of it as still fits.
    pub replaces: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TaskOfPlan {
    /// The same for all tasks of one plan, in all its runs.
    pub plan: String,
    /// Relative to the root, unless it lies outside.
    pub file: PathBuf,
    /// Finds the task again after the plan was edited.
    pub key: String,
    /// What the plan says to every worker.
    pub context: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Origin {
    pub root: PathBuf,
    pub dir: PathBuf,
}

impl Setup {
    /// The folder in which commands run, relative to the root.
    pub fn relative_dir(&self) -> &Path {
        self.dir.strip_prefix(&self.root).unwrap_or(Path::new(""))
    }

    /// A copy for a goal whose result somebody else delivers.
    pub fn without_delivery(&self) -> Self {
        Self { commit: false, branch: None, pull_request: false, replaces: None, ..self.clone() }
    }

    /// The tree that the result is meant for.
    pub fn target_root(&self) -> &Path {
        self.origin.as_ref().map_or(&self.root, |origin| &origin.root)
    }
}

/// What a goal is allowed at its start, and again whenever a person retries it after it ran out.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Limits {
    pub rounds: NonZeroU32,
    pub time: Duration,
    /// Unlike rounds and time, a retry does not renew this.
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
