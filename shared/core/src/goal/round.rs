//! What a round produced: the worker's change, the evidence on it, and the verdict.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::account::WorkerAccount;
use crate::evidence::{Change, CheckResult, Digest};
use crate::team::ArtifactReceipt;
use crate::verdict::{Gap, JudgeStage, Verdict};

/// The workspace before any worker touched it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Baseline {
    /// The snapshot of the tree as the operator left it.
    pub start: Digest,
    /// After `--setup`, if there is one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub set_up: Option<Digest>,
    /// After the opening run of the checks, whose by-products are not the worker's doing.
    pub base: Digest,
    pub checks: Vec<CheckResult>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Round {
    pub work: Work,
    pub review: Review,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Work {
    pub before: Digest,
    pub after: Digest,
    pub account: WorkerAccount,
    /// Everything that the worker has changed since the start of the goal.
    pub changes: Vec<Change>,
    /// Equal for two rounds exactly when they leave the same changes.
    pub fingerprint: Digest,
    /// Paths that no snapshot keeps, and that a worker of ddc 0.1 removed or cut short in the operator's tree.
    pub lost: Vec<String>,
    /// Set while some of the work is only in the goal's view. The operator's tree has the work up to this snapshot.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pending_since: Option<Digest>,
    /// What ddc changed or left out of the work. The judge and the worker are told of it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub remarks: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub receipts: Vec<ArtifactReceipt>,
}

#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Review {
    pub verdict: Verdict,
    #[serde(default)]
    pub checks: Vec<CheckResult>,
    pub gap: Option<Gap>,
    /// What a person would have to decide on.
    pub question: Option<Question>,
    /// What the judge was shown, in the snapshot store.
    pub case: Option<Digest>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "about", rename_all = "snake_case")]
pub enum Question {
    /// Something outside the worker's reach is in the way.
    Obstacle,
    /// The checks pass only because their tests changed. `justification` is the worker's reason why they had to.
    TestChange {
        complaint: String,
        diff: String,
        #[serde(rename = "plea")]
        justification: Option<String>,
        /// The test files that running the checks rewrote.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        rewritten: Vec<String>,
    },
    /// No rule rejects the work, but a change may be dishonest, and there is no model to rule on it.
    Undecided { diff: String },
}

/// What ddc found out for itself about work that has no verdict yet.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Evidence {
    pub checks: Vec<CheckResult>,
    /// The hash of what the judge is shown, in the snapshot store.
    pub case: Digest,
}

impl Review {
    pub fn is_undecided(&self) -> bool {
        matches!(self.question, Some(Question::Undecided { .. }))
    }

    /// The feedback in one line of at most `limit` characters.
    pub fn gist(&self, limit: usize) -> String {
        let failing = Vec::from_iter(self.checks.iter().filter(|check| !check.passed()));
        if failing.is_empty() || self.verdict.stage != JudgeStage::Checks {
            return ddc_text::both_ends(&self.verdict.feedback, limit);
        }
        let gists = failing.iter().map(|check| check.gist(limit));
        ddc_text::one_line(&Vec::from_iter(gists).join("; "), limit)
    }
}
