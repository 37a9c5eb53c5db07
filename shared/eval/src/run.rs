//! The result of one run: one model on one case, once.

use std::path::Path;

use ddc_core::evidence::Digest;
use ddc_core::failure::Failure;
use ddc_core::usage::Usage;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::case::Expect;
use crate::grading::{self, Finding, Grade};
use crate::transcript::{RunRecorder, RunTranscript};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum RunOutcome {
    Passed,
    Failed,
    /// The run broke off, so it says nothing about the model.
    #[default]
    Errored,
    /// A verifier's reply held no verdict.
    Unparseable,
    /// A model other than the requested one answered.
    Substituted,
}

impl From<RunOutcome> for ddc_event::ChargedOutcome {
    fn from(outcome: RunOutcome) -> Self {
        match outcome {
            RunOutcome::Passed => Self::Passed,
            RunOutcome::Failed => Self::Failed,
            RunOutcome::Errored => Self::Errored,
            RunOutcome::Unparseable => Self::Unparseable,
            RunOutcome::Substituted => Self::Substituted,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum CostSource {
    /// The cost is the runtime's own figure, or its tokens at the model's price.
    Reported,
    Estimated,
}

#[skip_serializing_none]
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct RunResult {
    pub outcome: RunOutcome,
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
    /// The result was taken from the cache, and cost nothing this time.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub reused: bool,
    /// The model that made the recording that was replayed.
    pub recorded_model: Option<String>,
}

/// A run as the cache holds it. Its output is kept so that it can be graded again, or shown to a verifier, at no cost.
#[derive(Default, Serialize, Deserialize)]
pub struct StoredRun {
    pub run: RunResult,
    #[serde(rename = "work")]
    pub output: Option<RunOutput>,
    /// The key of the assertions and the judge that it was graded by.
    pub grading: Option<Digest>,
    #[serde(rename = "made")]
    pub saved_at: Timestamp,
    /// How much of its usage is in the audit record already.
    pub billed: Usage,
}

/// What an agent said and changed in one run.
#[derive(Clone, Serialize, Deserialize)]
pub struct RunOutput {
    pub transcript: RunTranscript,
    pub diff: String,
    /// It is `None` until the checks have been run.
    pub checks: Option<Vec<Finding>>,
}

/// What one attempt at a run has cost.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct RunCharge {
    pub usage: Usage,
    pub estimated: bool,
}

impl StoredRun {
    /// The part of its usage that is not in the audit record yet.
    pub fn unbilled(&self) -> RunCharge {
        let estimated = self.run.cost_source == Some(CostSource::Estimated);
        RunCharge { usage: self.run.usage.unwrap_or_default().less(self.billed), estimated }
    }

    /// Keeps only the agent's output and what it cost, so that the run can be graded again.
    pub fn forget_grades(&mut self) {
        self.run =
            RunResult { usage: self.run.usage, cost_source: self.run.cost_source, ..RunResult::default() };
        if let Some(output) = &mut self.output {
            output.checks = None;
        }
    }
}

impl RunOutcome {
    pub fn of(passed: bool) -> Self {
        if passed { Self::Passed } else { Self::Failed }
    }

    pub fn score(self) -> Option<f64> {
        matches!(self, Self::Passed | Self::Failed).then(|| f64::from(self == Self::Passed))
    }

    /// A case passes only if every repeat does.
    pub fn of_repeats(runs: &[RunResult]) -> Self {
        let has = |outcome| runs.iter().any(|run| run.outcome == outcome);
        match runs.iter().all(|run| run.outcome == Self::Passed) {
            true => Self::Passed,
            false if has(Self::Failed) => Self::Failed,
            false => Self::Errored,
        }
    }
}

impl RunResult {
    pub(crate) fn of_recording(file: &Path, expect: &Expect) -> Self {
        let mut run = Self::default();
        match RunTranscript::read(file) {
            Ok(transcript) => {
                run.describe(&transcript, true);
                run.assertions = grading::findings(expect, &transcript);
                run.outcome = RunOutcome::of(run.meets_every_assertion());
            }
            Err(error) => run.error = Some(Failure::from(error).to_string()),
        }
        run
    }

    pub(crate) fn describe(&mut self, transcript: &RunTranscript, is_replayed: bool) {
        self.recorded_model = transcript.model.clone().filter(|_| is_replayed);
        self.tool_calls = Some(transcript.tool_calls.len());
    }

    pub(crate) fn meets_every_assertion(&self) -> bool {
        self.assertions.iter().all(|finding| finding.passed)
    }

    pub fn cost(&self) -> Option<f64> {
        self.usage?.cost_usd
    }

    /// Moves the usage that the recorder has collected into this result.
    pub fn charge(&mut self, recorder: &RunRecorder) {
        let mut activity = recorder.0.borrow_mut();
        let usage = self.usage.unwrap_or_default() + std::mem::take(&mut activity.usage);
        self.usage = Some(usage).filter(|usage| *usage != Usage::default());
        let is_estimate = activity.is_estimate || self.cost_source == Some(CostSource::Estimated);
        self.cost_source =
            usage.cost_usd.map(|_| if is_estimate { CostSource::Estimated } else { CostSource::Reported });
    }

    /// Says why the run did not pass: its error, and each assertion that failed.
    pub fn failure_text(&self) -> Option<String> {
        let failed = self.assertions.iter().filter(|finding| !finding.passed);
        let lines = failed
            .map(|finding| format!("{}\n{}", finding.name, finding.detail.as_deref().unwrap_or_default()));
        Some(Vec::from_iter(self.error.clone().into_iter().chain(lines)).join("\n"))
            .filter(|text| !text.is_empty())
    }
}
