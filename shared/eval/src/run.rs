//! The result of one model on one case, once.

use std::path::Path;

use ddc_core::evidence::Digest;
use ddc_core::failure::Failure;
use ddc_core::usage::Usage;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::case::Expect;
use crate::grading::{Finding, Grade};
use crate::transcript::{Listener, Transcript};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Outcome {
    Passed,
    Failed,
    /// Nothing was found out about the model.
    #[default]
    Errored,
    /// A verifier's reply held no verdict.
    Unparseable,
    /// Another model answered than was asked.
    Substituted,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum CostSource {
    /// The runtime's own figure, or its tokens at the model's price.
    Reported,
    Estimated,
}

#[skip_serializing_none]
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Run {
    pub outcome: Outcome,
    pub error: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub assertions: Vec<Finding>,
    pub judge: Option<Grade>,
    /// For a verifier, whether the work that it was shown had passed.
    pub gold: Option<bool>,
    pub tool_calls: Option<usize>,
    pub usage: Option<Usage>,
    pub cost_source: Option<CostSource>,
    pub duration_ms: u64,
    /// It was taken from an earlier run, and cost nothing now.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub reused: bool,
    /// Who made the recording that was replayed.
    pub recorded_model: Option<String>,
}

/// A run as it is stored. Its work is kept so that it can be graded again, or shown to a verifier, at no cost.
#[derive(Default, Serialize, Deserialize)]
pub struct Kept {
    pub run: Run,
    pub work: Option<Work>,
    /// Stands for all that it was graded by.
    pub grading: Option<Digest>,
    pub made: Timestamp,
    /// How much of its usage is on the record.
    pub billed: Usage,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Work {
    pub transcript: Transcript,
    pub diff: String,
    /// `None` until the checks have been run.
    pub checks: Option<Vec<Finding>>,
}

impl Outcome {
    pub fn of(passed: bool) -> Self {
        if passed { Self::Passed } else { Self::Failed }
    }

    pub fn score(self) -> Option<f64> {
        matches!(self, Self::Passed | Self::Failed).then(|| f64::from(self == Self::Passed))
    }

    /// A case passes only if every repeat does.
    pub fn of_repeats(runs: &[Run]) -> Self {
        let has = |outcome| runs.iter().any(|run| run.outcome == outcome);
        match runs.iter().all(|run| run.outcome == Self::Passed) {
            true => Self::Passed,
            false if has(Self::Failed) => Self::Failed,
            false => Self::Errored,
        }
    }
}

impl Run {
    pub(crate) fn of_recording(file: &Path, expect: &Expect) -> Self {
        let mut run = Self::default();
        match Transcript::read(file) {
            Ok(transcript) => {
                run.describe(&transcript, true);
                run.assertions = expect.findings(&transcript);
                run.outcome = Outcome::of(run.meets_every_assertion());
            }
            Err(error) => run.error = Some(Failure::from(error).to_string()),
        }
        run
    }

    pub(crate) fn describe(&mut self, transcript: &Transcript, is_replayed: bool) {
        self.recorded_model = transcript.model.clone().filter(|_| is_replayed);
        self.tool_calls = Some(transcript.tool_calls.len());
    }

    pub(crate) fn meets_every_assertion(&self) -> bool {
        self.assertions.iter().all(|finding| finding.passed)
    }

    pub fn cost(&self) -> Option<f64> {
        self.usage?.cost_usd
    }

    /// Adds what the listener has heard being spent.
    pub fn charge(&mut self, listener: &Listener) {
        let mut heard = listener.0.borrow_mut();
        let usage = self.usage.unwrap_or_default() + std::mem::take(&mut heard.usage);
        self.usage = Some(usage).filter(|usage| *usage != Usage::default());
        let is_estimate = heard.is_estimate || self.cost_source == Some(CostSource::Estimated);
        self.cost_source =
            usage.cost_usd.map(|_| if is_estimate { CostSource::Estimated } else { CostSource::Reported });
    }

    /// In a line or two, why it did not pass.
    pub fn complaint(&self) -> Option<String> {
        let failed = self.assertions.iter().filter(|finding| !finding.passed);
        let lines = failed
            .map(|finding| format!("{}\n{}", finding.name, finding.detail.as_deref().unwrap_or_default()));
        Some(Vec::from_iter(self.error.clone().into_iter().chain(lines)).join("\n"))
            .filter(|text| !text.is_empty())
    }
}
