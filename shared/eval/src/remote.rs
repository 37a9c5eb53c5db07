//! A run as a request that any host can serve. The host that coordinates the evaluation still decides what to run.
//!
//! These types are kept as JSON in the store that hosts share, so their serde names do not change.

use std::time::Instant;

use async_trait::async_trait;
use ddc_core::Result;
use ddc_core::model::{ModelRef, Role};
use serde::{Deserialize, Serialize};

use crate::run::{RunCharge, StoredRun};

/// Has runs made on other hosts.
#[async_trait(?Send)]
pub trait RemoteRunner {
    /// A request that has been served before gets the same response again.
    async fn perform(&self, request: RunRequest) -> Result<RunResponse>;
    /// Whether somebody has asked that no more runs start.
    fn is_stopping(&self) -> bool;
}

#[derive(Serialize, Deserialize)]
pub struct RunRequest {
    pub case_id: String,
    /// What an attempt is charged if its host is lost.
    #[serde(rename = "guess")]
    pub estimate: RunCharge,
    #[serde(rename = "errand")]
    pub(crate) kind: RunKind,
    /// The output of an earlier attempt, if that only needs grading.
    pub(crate) earlier: StoredRun,
}

/// Says which run to make. It names every model, since hosts may differ in their defaults.
#[derive(Clone, Serialize, Deserialize)]
pub enum RunKind {
    Trial {
        role: Role,
        #[serde(rename = "subject")]
        model: Option<ModelRef>,
        judge: Option<ModelRef>,
        repeat: u32,
    },
    Verify {
        model: ModelRef,
        prompt: String,
        gold: bool,
        repeat: u32,
    },
    Team {
        arm: usize,
        repeat: u32,
    },
}

#[derive(Serialize, Deserialize)]
pub struct RunResponse {
    #[serde(rename = "kept")]
    pub(crate) stored: StoredRun,
    /// The charges for earlier attempts whose hosts were lost.
    #[serde(rename = "repeats")]
    pub lost_attempts: Vec<RunCharge>,
}

impl RunKind {
    /// The role that the run's cost is recorded under.
    pub fn role_name(&self) -> String {
        match self {
            Self::Trial { role, .. } => role.to_string(),
            Self::Verify { .. } => Role::Verifier.to_string(),
            Self::Team { .. } => "team".to_owned(),
        }
    }
}

impl RunResponse {
    /// What this attempt alone has cost.
    pub fn charge(&self) -> RunCharge {
        self.stored.unbilled()
    }

    /// Awaits a run, and notes how long it took.
    pub(crate) async fn timed(run: impl Future<Output = Result<StoredRun>>) -> Result<Self> {
        let started = Instant::now();
        let mut stored = run.await?;
        stored.run.duration_ms = started.elapsed().as_millis() as u64;
        Ok(Self { stored, lost_attempts: vec![] })
    }
}
