//! All that a judge is shown.

use ddc_core::contract::Contract;
use ddc_core::evidence::{Change, CheckResult};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Case {
    pub task: String,
    /// One criterion a line.
    pub acceptance_criteria: String,
    /// The worker's final reply: a claim, not evidence.
    pub result: String,
    pub tool_activity: String,
    pub working_directory: Option<String>,
    pub changes: Vec<Change>,
    pub diff: Option<String>,
    pub checks: Vec<CheckEvidence>,
    pub previous_feedback: Option<String>,
    /// What ddc itself found out.
    pub notes: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CheckEvidence {
    #[serde(flatten)]
    pub result: CheckResult,
    pub passed_at_start: Option<bool>,
}

impl Case {
    /// The goal and its criteria. A goal without criteria stands as its own.
    pub fn contract(&self) -> Contract {
        let criteria = if self.acceptance_criteria == self.task { "" } else { &self.acceptance_criteria };
        Contract { goal: self.task.clone(), criteria: Contract::criteria_in(criteria), ..Contract::default() }
    }
}
