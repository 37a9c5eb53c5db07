//! Finished rounds, and what can be read from them: a stall, and the best one.

use std::cmp::Reverse;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::State;
use crate::account::WorkerAccount;
use crate::evidence::{Change, CheckResult, Digest};
use crate::team::ArtifactReceipt;
use crate::verdict::{Gap, JudgeStage, Verdict};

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
    /// If some of it is only in the goal's view, the snapshot up to which the operator's tree has it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pending_since: Option<Digest>,
    /// What ddc did to it, which the judge and the worker must know.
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
    /// The checks pass only because their tests changed. The plea is the worker's case that they had to.
    TestChange { complaint: String, diff: String, plea: Option<String> },
}

/// What ddc found out for itself about work that has no verdict yet.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Evidence {
    pub checks: Vec<CheckResult>,
    /// In the snapshot store.
    pub case: Digest,
}

impl Review {
    /// Its feedback in one line.
    pub fn gist(&self, limit: usize) -> String {
        let failing = Vec::from_iter(self.checks.iter().filter(|check| !check.passed()));
        if failing.is_empty() || self.verdict.stage != JudgeStage::Checks {
            return ddc_text::both_ends(&self.verdict.feedback, limit);
        }
        let gists = failing.iter().map(|check| check.gist(limit));
        ddc_text::one_line(&Vec::from_iter(gists).join("; "), limit)
    }
}

impl State {
    /// What a person must decide after the last round, if anything. A worker that changes tests without
    /// saying so gets one rejection in which to think again.
    pub(super) fn open_question(&self) -> Option<String> {
        let (last, earlier) = self.rounds.split_last()?;
        let changed_tests =
            |round: &Round| matches!(round.review.question, Some(Question::TestChange { .. }));
        match last.review.question.as_ref()? {
            Question::Obstacle => Some(last.review.verdict.feedback.clone()),
            Question::TestChange { complaint, diff, plea } => {
                let repeated =
                    earlier.iter().any(changed_tests).then(|| "It has happened before.".to_owned());
                let ground = plea.as_ref().map(|plea| format!("The worker says: {plea}")).or(repeated)?;
                Some(format!("{complaint}\n{ground}\n{diff}"))
            }
        }
    }

    /// Whether the worker has done the same thing and met the same gap before.
    pub fn is_oscillating(&self) -> bool {
        let mut visits = self.rounds.iter().rev().map(|round| (round.work.account.action, round.review.gap));
        visits.next().is_some_and(|last| visits.any(|earlier| earlier == last))
    }

    /// Why the last round, which was rejected, shows that more rounds would not help.
    pub(super) fn stall(&self) -> Option<String> {
        let (last, earlier) = self.rounds[self.reviewed_rounds..].split_last()?;
        let number = self.rounds.len();
        if last.review.gap.is_some() && earlier.last()?.review.gap == last.review.gap {
            return Some(format!("Rounds {} and {number} were rejected for the same gap.", number - 1));
        }
        // A goal that is answered in words can make progress without touching a file.
        let has_checks = self.baseline.as_ref().is_some_and(|baseline| !baseline.checks.is_empty());
        let is_about_files = has_checks || self.works().any(|work| !work.changes.is_empty());
        let repeats = |round: &Round| {
            round.work.fingerprint == last.work.fingerprint
                && (is_about_files || round.work.account.reply == last.work.account.reply)
        };
        let repeated = self.reviewed_rounds + earlier.iter().position(repeats)? + 1;
        Some(format!("Round {number} left the workspace as rejected round {repeated} had left it."))
    }

    /// What the panel last asked for, so that it does not move the goalposts.
    pub fn last_panel_feedback(&self) -> Option<&str> {
        let mut verdicts = self.rounds.iter().map(|round| &round.review.verdict);
        verdicts.rfind(|verdict| verdict.stage.is_final()).map(|verdict| verdict.feedback.as_str())
    }

    /// The accepted round; else the latest that got as far as the panel; else the one with the smallest
    /// gap; else the latest.
    pub fn best_round(&self) -> Option<u32> {
        let rank = |review: &Review| {
            let reached_panel = review.verdict.stage.is_final();
            let gap_size = review.gap.map(|gap| gap.size).filter(|size| *size > 0 && !reached_panel);
            (review.verdict.pass, reached_panel, gap_size.map(Reverse))
        };
        self.rounds.iter().zip(1..).max_by_key(|(round, _)| rank(&round.review)).map(|(_, number)| number)
    }
}
