//! The transitions of a goal: state and input in, state out. The next effect is read off the state,
//! so a driver that starts afresh carries on exactly where another stopped.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Baseline, Ending, Pause, PauseReason, Review, Round, Stage, State, Status, Work};
use crate::event::ModelCall;
use crate::evidence::Digest;
use crate::failure::{Failure, FailureKind};
use crate::text;

const TRIES: u32 = 3;
const LONGEST_BACKOFF: Duration = Duration::from_mins(5);

/// What can happen to a goal. Each input is committed as an event of the same name.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", content = "data", rename_all = "snake_case")]
pub enum Input {
    /// A driver took up the waiting goal.
    GoalStarted,
    StartSaved {
        start: Digest,
    },
    BaselineTaken(Baseline),
    RoundStarted {
        before: Digest,
    },
    ModelCall(ModelCall),
    WorkFinished(Work),
    /// The present round's work, measured anew: its turn was cut short, or files changed during a pause.
    WorkAmended(Work),
    Verdict(Review),
    StageFailed(Failure),
    TimeRanOut,
    /// The driver was stopped, or was found dead.
    Interrupted,
    OperatorDecision {
        decision: Decision,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    Retry,
    Approve,
    Deny,
    Done,
    Cancel,
}

/// What the driver must do next. It answers with the matching input, or with a failure.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Effect<'a> {
    Begin,
    SaveStart,
    RunOpeningChecks { start: Digest },
    StartRound { baseline: &'a Baseline },
    RunWorker { baseline: &'a Baseline, before: Digest },
    Judge { baseline: &'a Baseline, work: &'a Work },
}

/// The input does not apply to a goal with this status.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Refused(pub Status);

impl State {
    pub fn effect(&self) -> Option<Effect<'_>> {
        if self.pause.is_some() {
            return None;
        }
        match (&self.stage, &self.baseline) {
            _ if self.queued => Some(Effect::Begin),
            (Stage::Ready, None) => Some(Effect::SaveStart),
            (Stage::Ready, Some(baseline)) => Some(Effect::StartRound { baseline }),
            (&Stage::Opening { start }, _) => Some(Effect::RunOpeningChecks { start }),
            (&Stage::Working { before, .. }, Some(baseline)) => Some(Effect::RunWorker { baseline, before }),
            (Stage::Reviewing { work }, Some(baseline)) => Some(Effect::Judge { baseline, work }),
            _ => None,
        }
    }

    pub fn step(mut self, input: Input, now: Timestamp) -> Result<Self, Refused> {
        let refused = Refused(self.status());
        match (input, self.effect()) {
            // Money that was spent is counted whatever became of the goal meanwhile.
            (Input::ModelCall(call), _) => self.spend += call.usage,
            (Input::OperatorDecision { decision }, _) => self.decide(decision, now).ok_or(refused)?,
            (Input::GoalStarted, Some(Effect::Begin)) => {
                self.queued = false;
                self.deadline.get_or_insert(after(now, self.limits.time));
            }
            (Input::StartSaved { start }, Some(Effect::SaveStart)) => self.enter(Stage::Opening { start }),
            (Input::BaselineTaken(baseline), Some(Effect::RunOpeningChecks { .. })) => {
                self.enter(Stage::Working { before: baseline.base, unfinished: None });
                self.baseline = Some(baseline);
            }
            (Input::RoundStarted { before }, Some(Effect::StartRound { .. })) => {
                self.enter(Stage::Working { before, unfinished: None })
            }
            (Input::WorkAmended(work), Some(Effect::RunWorker { .. })) => {
                self.stage = Stage::Working { before: work.before, unfinished: Some(Box::new(work)) };
            }
            (Input::WorkFinished(work), Some(Effect::RunWorker { .. }))
            | (Input::WorkAmended(work), Some(Effect::Judge { .. })) => {
                self.enter(Stage::Reviewing { work: Box::new(work) });
            }
            (Input::Verdict(review), Some(Effect::Judge { work, .. })) => {
                let work = work.clone();
                self.settle(Round { work, review });
            }
            (Input::StageFailed(failure), Some(_)) if !self.queued => self.fail(&failure, now),
            (Input::TimeRanOut, Some(_)) => {
                let cause =
                    self.last_failure.as_ref().map(|failure| format!(" The last try ended as {failure}"));
                self.pause(
                    PauseReason::BudgetExhausted,
                    format!("The time cap was reached.{}", cause.unwrap_or_default()),
                );
            }
            (Input::Interrupted, Some(_)) => self.pause(PauseReason::Restart, "The run was interrupted."),
            _ => return Err(refused),
        }
        Ok(self)
    }

    fn enter(&mut self, stage: Stage) {
        (self.stage, self.queued, self.pause) = (stage, false, None);
        self.forget_failures();
    }

    fn end(&mut self, how: Ending) {
        let unjudged = self.unjudged_work().cloned().map(Box::new);
        self.enter(Stage::Ended { how, unjudged });
    }

    fn forget_failures(&mut self) {
        (self.failures, self.last_failure, self.retry_at) = (0, None, None);
    }

    fn pause(&mut self, reason: PauseReason, detail: impl Into<String>) {
        self.pause = Some(Pause { reason, detail: detail.into() });
    }

    fn settle(&mut self, round: Round) {
        let accepted = round.review.verdict.pass;
        self.rounds.push(round);
        self.enter(Stage::Ready);
        if accepted {
            self.end(Ending::Accepted);
        } else if let Some(question) = self.open_question() {
            self.pause(PauseReason::BlockedNeedsDecision, question);
        } else if let Some(stall) = self.stall() {
            self.pause(PauseReason::NoProgress, stall);
        } else if self.round() > self.round_cap {
            let rounds = text::count(self.rounds.len(), "round");
            self.pause(PauseReason::BudgetExhausted, format!("The cap of {rounds} was reached."));
        }
    }

    fn fail(&mut self, failure: &Failure, now: Timestamp) {
        self.failures += 1;
        self.last_failure = Some(failure.clone());
        let backoff = Duration::from_secs(2u64.saturating_pow(self.failures - 1)).min(LONGEST_BACKOFF);
        if failure.kind == FailureKind::RateLimited {
            // Only the time cap bounds the wait for a limit to end.
            self.retry_at = failure.resets_at.max(Some(after(now, backoff)));
        } else if failure.kind.is_transient() && self.failures < TRIES {
            self.retry_at = Some(after(now, backoff));
        } else {
            self.pause(PauseReason::Infra, failure.to_string());
        }
    }

    fn decide(&mut self, decision: Decision, now: Timestamp) -> Option<()> {
        match (decision, self.status()) {
            (Decision::Retry, Status::NeedsHuman) => self.retry(now),
            (Decision::Deny, _) if self.awaits_approval() => self.retry(now),
            (Decision::Approve, _) if self.awaits_approval() => {
                let work = self.rounds.pop()?.work;
                self.reviewed_rounds = self.rounds.len();
                self.approved_rounds = self.rounds.len() + 1;
                self.stage = Stage::Reviewing { work: Box::new(work) };
                self.retry(now);
            }
            (Decision::Done, Status::NeedsHuman) => self.end(Ending::MarkedDone),
            (Decision::Cancel, Status::NeedsHuman | Status::Pending) => {
                self.end(Ending::Cancelled);
            }
            _ => return None,
        }
        Some(())
    }

    /// What was spent stays spent; only an allowance that has run out is renewed.
    fn retry(&mut self, now: Timestamp) {
        let reason = self.pause.take().map(|pause| pause.reason);
        if self.round() > self.round_cap {
            self.round_cap = self.round_cap.saturating_add(self.limits.rounds.get());
        }
        if reason == Some(PauseReason::BudgetExhausted)
            || self.deadline.is_some_and(|deadline| deadline <= now)
        {
            self.deadline = None;
        }
        if matches!(reason, Some(PauseReason::NoProgress | PauseReason::BlockedNeedsDecision)) {
            self.reviewed_rounds = self.rounds.len();
        }
        self.queued = true;
        self.forget_failures();
    }
}

fn after(now: Timestamp, wait: Duration) -> Timestamp {
    now.checked_add(wait).unwrap_or(Timestamp::MAX)
}
