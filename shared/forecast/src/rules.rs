//! Advice against a fault that keeps recurring. The texts are fixed, so nothing of one goal reaches another's prompt.

use ddc_core::verdict::JudgeStage;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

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
    /// The advice that addresses a rejection at this stage.
    pub(crate) fn for_stage(stage: JudgeStage) -> Self {
        match stage {
            JudgeStage::Secrets => Self::CopyNoSecrets,
            JudgeStage::Protected => Self::LeaveProtectedFiles,
            JudgeStage::Outcome => Self::DeliverTheOutcome,
            JudgeStage::Checks | JudgeStage::Proof | JudgeStage::Commit => Self::RunTheChecks,
            JudgeStage::Integrity | JudgeStage::Cheats => Self::KeepTheTests,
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
