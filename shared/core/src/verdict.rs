//! The answer to "is this done?", and who gave it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::evidence::Digest;
use crate::proof::Proof;

/// The step of judging that decided. They run in this order, and the first rejection ends the round.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum JudgeStage {
    Secrets,
    Protected,
    Outcome,
    Checks,
    Integrity,
    Cheats,
    Proof,
    Claims,
    Commit,
    Evaluator,
    Panel,
    External,
}

impl JudgeStage {
    /// Whether this stage judges the work as a whole, as against one aspect of it.
    pub fn is_final(self) -> bool {
        matches!(self, Self::Panel | Self::External)
    }

    /// The stages are declared in the order in which they run.
    pub fn runs_after(self, other: Self) -> bool {
        self as u8 > other as u8
    }

    /// Whether the stage looks at the files themselves, so that a reader of the case could not repeat it.
    pub fn needs_the_files(self) -> bool {
        self.finds_forbidden_changes() || matches!(self, Self::Outcome | Self::Proof | Self::Commit)
    }

    /// Whether a rejection at this stage says that the worker changed something that it must not.
    pub fn finds_forbidden_changes(self) -> bool {
        match self {
            Self::Secrets | Self::Protected | Self::Integrity | Self::Cheats => true,
            Self::Outcome | Self::Checks | Self::Proof | Self::Claims | Self::Commit => false,
            Self::Evaluator | Self::Panel | Self::External => false,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AspectVerdict {
    pub name: String,
    pub pass: bool,
    pub reason: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CriterionVerdict {
    pub id: String,
    pub pass: bool,
    pub reason: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Verdict {
    pub pass: bool,
    pub feedback: String,
    pub stage: JudgeStage,
    pub aspects: Vec<AspectVerdict>,
    pub criteria: Vec<CriterionVerdict>,
    /// The model that answered, or `ddc` for a stage that needs none.
    pub judge: String,
    /// Only a verdict of ddc 0.1 has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub proof: Option<Box<Proof>>,
}

impl Verdict {
    /// The name, outcome and reason of each criterion, then of each aspect.
    pub fn rulings(&self) -> impl Iterator<Item = (&str, bool, &str)> {
        let criteria = self.criteria.iter().map(|ruling| (&*ruling.id, ruling.pass, &*ruling.reason));
        criteria.chain(self.aspects.iter().map(|aspect| (&*aspect.name, aspect.pass, &*aspect.reason)))
    }

    /// A verdict that ddc reached without a model.
    pub fn mechanical(stage: JudgeStage, pass: bool, feedback: impl Into<String>) -> Self {
        Self {
            pass,
            feedback: feedback.into(),
            stage,
            aspects: vec![],
            criteria: vec![],
            judge: "ddc".into(),
            proof: None,
        }
    }
}

/// What a rejected round still lacks, reduced so that the same gap compares equal however it is worded.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Gap {
    pub fingerprint: Digest,
    /// Roughly how many things are wrong; 0 when that cannot be told.
    pub size: usize,
}
