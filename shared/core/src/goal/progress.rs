//! What the finished rounds show: whether more would help, and which was the best.

use std::cmp::Reverse;

use super::round::{Question, Review};
use super::state::State;
use super::summary::{ReviewSummary, RoundSummary};

impl State {
    /// What a person must decide about the review that has just been added, if anything. A worker that changes tests
    /// without saying so is first given one rejection in which to think again.
    pub(super) fn question_for_a_person(&self, review: &Review) -> Option<String> {
        match review.question.as_ref()? {
            Question::Obstacle => Some(review.verdict.feedback.clone()),
            Question::Undecided { diff } => Some(format!("{}\n{diff}", review.verdict.feedback)),
            Question::TestChange { complaint, diff, justification, .. } => {
                let is_repeated =
                    self.rounds.iter().filter(|round| round.review.found_changed_tests).count() > 1;
                let reason = match justification {
                    Some(justification) => format!("The worker says: {justification}"),
                    None if is_repeated => "It has happened before.".to_owned(),
                    None => return None,
                };
                Some(format!("{complaint}\n{reason}\n{diff}"))
            }
        }
    }

    /// Whether the worker has done the same thing and met the same gap before.
    pub fn is_oscillating(&self) -> bool {
        let mut visits = self.rounds.iter().rev().map(|round| (round.work.action, round.review.gap));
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
        let has_checks = self.baseline.as_ref().is_some_and(|baseline| baseline.has_checks);
        let is_about_files = has_checks || self.works().any(|work| work.has_changes);
        let repeats = |round: &RoundSummary| {
            round.work.fingerprint == last.work.fingerprint
                && (is_about_files || round.work.reply == last.work.reply)
        };
        let repeated = self.reviewed_rounds + earlier.iter().position(repeats)? + 1;
        Some(format!("Round {number} left the workspace as rejected round {repeated} had left it."))
    }

    /// In order of preference: the accepted round, the latest that reached the panel, the one with the smallest gap,
    /// and the latest.
    pub fn best_round(&self) -> Option<u32> {
        let rank = |review: &ReviewSummary| {
            let reached_panel = review.stage.is_final();
            let gap_size = review.gap.map(|gap| gap.size).filter(|size| *size > 0 && !reached_panel);
            (review.pass, reached_panel, gap_size.map(Reverse))
        };
        self.rounds.iter().zip(1..).max_by_key(|(round, _)| rank(&round.review)).map(|(_, number)| number)
    }
}
