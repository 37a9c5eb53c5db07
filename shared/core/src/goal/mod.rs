//! A goal: its frozen contract and setup, and the state machine that takes it to an end.

mod machine;
#[cfg(test)]
mod properties;
mod rounds;
mod state;

use std::num::NonZeroU32;
use std::path::PathBuf;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

pub use machine::{Decision, Effect, Input, Refused};
pub use rounds::{Question, Review, Round, Work};
pub use state::{Baseline, Ending, Pause, PauseReason, Stage, State, Status};

use crate::contract::Contract;
use crate::evidence::Digest;
use crate::model::{Effort, JudgeChoice, ModelRef};

#[derive(Debug, Clone, PartialEq)]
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
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Setup {
    /// The folder that snapshots cover.
    pub root: PathBuf,
    /// Where commands run: the root, or a folder inside it.
    pub dir: PathBuf,
    pub agent: Option<String>,
    pub worker: Option<ModelRef>,
    pub effort: Option<Effort>,
    pub judge: Option<JudgeChoice>,
    pub tags: Vec<String>,
    /// If the contract holds a secret, the name of its true text in the snapshot store.
    pub unmasked_contract: Option<Digest>,
}

/// What a goal is allowed at its start, and again whenever a person retries it after it ran out.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Limits {
    pub rounds: NonZeroU32,
    pub time: Duration,
}
