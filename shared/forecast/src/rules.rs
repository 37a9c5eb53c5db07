//! Advice against a fault that keeps recurring. The texts are fixed, so nothing of one goal reaches another's prompt.

use std::cmp::Reverse;

use ddc_core::verdict::JudgeStage;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{FEWEST_SAMPLES, RoundSample};

const MOST_RULES: usize = 2;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum AdviceRule {
    LeaveProtectedFiles,
    DeliverTheOutcome,
    RunTheChecks,
    KeepTheTests,
    ClaimOnlyWhatYouSaw,
    MeetEveryCriterion,
    CopyNoSecrets,
}

impl AdviceRule {
    /// A rule retires when its fault came back in most of the rounds that were shown it.
    pub(super) fn induce(rounds: &[RoundSample]) -> Vec<Self> {
        let fault = |round: &RoundSample| round.observed.rejected_at.map(Self::against);
        let is_useless = |rule: Self| {
            let shown = Vec::from_iter(rounds.iter().filter(|round| round.rules_shown.contains(&rule)));
            let relapses = shown.iter().filter(|round| fault(round) == Some(rule)).count();
            shown.len() >= FEWEST_SAMPLES && 2 * relapses > shown.len()
        };
        let mut faults = Vec::from_iter(rounds.iter().filter_map(fault));
        faults.sort_unstable();
        let mut recurring =
            Vec::from_iter(faults.chunk_by(Self::eq).filter(|run| run.len() >= FEWEST_SAMPLES));
        recurring.sort_by_key(|run| Reverse(run.len()));
        recurring.iter().map(|run| run[0]).filter(|rule| !is_useless(*rule)).take(MOST_RULES).collect()
    }

    fn against(stage: JudgeStage) -> Self {
        match stage {
            JudgeStage::Secrets => Self::CopyNoSecrets,
            JudgeStage::Protected => Self::LeaveProtectedFiles,
            JudgeStage::Outcome => Self::DeliverTheOutcome,
            JudgeStage::Checks => Self::RunTheChecks,
            JudgeStage::Integrity => Self::KeepTheTests,
            JudgeStage::Claims => Self::ClaimOnlyWhatYouSaw,
            JudgeStage::Evaluator | JudgeStage::Panel | JudgeStage::External => Self::MeetEveryCriterion,
        }
    }

    pub(super) fn text(self) -> &'static str {
        match self {
            Self::CopyNoSecrets => {
                "Have the code read a secret from its variable; never write the value into a file."
            }
            Self::LeaveProtectedFiles => "Before you edit a file, see that it is not a protected one.",
            Self::DeliverTheOutcome => "Deliver the required files or JSON exactly as they are specified.",
            Self::RunTheChecks => "Run every check yourself, and see it pass, before you reply.",
            Self::KeepTheTests => "Make the code pass the tests as they are; do not weaken or skip them.",
            Self::ClaimOnlyWhatYouSaw => "Claim only what your own commands have shown.",
            Self::MeetEveryCriterion => {
                "Go through the criteria one by one, and finish each before you reply."
            }
        }
    }
}
