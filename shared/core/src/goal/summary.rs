//! The part of each round that the state keeps.
//!
//! A goal's state is rewritten at every step, so it holds only what decisions need. Replies, lists of files and the
//! output of checks are stored once, each as a `Detail`, and a summary names them by their hashes.

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::round::{Baseline, Evidence, Question, Review, Work};
use crate::evidence::Digest;
use crate::verdict::{Gap, JudgeStage};

/// JSON that the store keeps beside a goal's state.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Detail {
    pub json: String,
    /// Replies are deleted when the goal is pruned.
    pub is_reply: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct BaselineSummary {
    pub start: Digest,
    pub set_up: Option<Digest>,
    pub base: Digest,
    pub has_checks: bool,
    pub checks: Digest,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RoundSummary {
    pub work: WorkSummary,
    pub review: ReviewSummary,
}

#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct WorkSummary {
    pub before: Digest,
    pub after: Digest,
    pub fingerprint: Digest,
    pub pending_since: Option<Digest>,
    pub has_changes: bool,
    pub action: Option<Digest>,
    pub reply: Digest,
    /// The `Work` without its reply.
    pub detail: Digest,
}

#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ReviewSummary {
    pub pass: bool,
    pub stage: JudgeStage,
    /// The feedback in one short line.
    pub gist: String,
    pub gap: Option<Gap>,
    pub found_changed_tests: bool,
    /// The test files that running the checks rewrote, which an approval then allows.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rewritten_tests: Vec<String>,
    pub case: Option<Digest>,
    pub detail: Digest,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct EvidenceSummary {
    pub case: Digest,
    pub checks: Digest,
}

impl Detail {
    pub fn of(value: &impl Serialize) -> Self {
        Self { json: serde_json::to_string(value).expect("ddc's types serialise to JSON"), is_reply: false }
    }

    /// The work without its reply, and the reply.
    pub fn of_work(work: &Work) -> [Self; 2] {
        let mut work = Work { pending_since: None, ..work.clone() };
        let reply = std::mem::take(&mut work.account.reply);
        [Self::of(&work), Self { is_reply: true, ..Self::of(&reply) }]
    }

    pub fn hash(&self) -> Digest {
        Digest::of(&self.json)
    }
}

impl From<&Baseline> for BaselineSummary {
    fn from(&Baseline { start, set_up, base, ref checks }: &Baseline) -> Self {
        Self { start, set_up, base, has_checks: !checks.is_empty(), checks: Detail::of(checks).hash() }
    }
}

impl From<&Work> for WorkSummary {
    fn from(work: &Work) -> Self {
        let Work { before, after, fingerprint, pending_since, .. } = *work;
        let [detail, reply] = Detail::of_work(work).map(|detail| detail.hash());
        let (has_changes, action) = (!work.changes.is_empty(), work.account.action);
        Self { before, after, fingerprint, pending_since, has_changes, action, reply, detail }
    }
}

impl From<&Review> for ReviewSummary {
    fn from(review: &Review) -> Self {
        const GIST_CHARACTERS: usize = 120;
        Self {
            pass: review.verdict.pass,
            stage: review.verdict.stage,
            gist: review.gist(GIST_CHARACTERS),
            gap: review.gap,
            found_changed_tests: review.question.as_ref().is_some_and(|it| *it != Question::Obstacle),
            rewritten_tests: match &review.question {
                Some(Question::TestChange { rewritten, .. }) => rewritten.clone(),
                _ => vec![],
            },
            case: review.case,
            detail: Detail::of(review).hash(),
        }
    }
}

impl From<&Evidence> for EvidenceSummary {
    fn from(evidence: &Evidence) -> Self {
        Self { case: evidence.case, checks: Detail::of(&evidence.checks).hash() }
    }
}
