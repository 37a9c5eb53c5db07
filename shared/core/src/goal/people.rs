//! What a person can decide about a goal, and from which states.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::machine::after;
use super::{Ending, GoalStage, Pause, PauseReason, PendingApproval, PlanState, State, Status, StopRequest};
use crate::evidence::Digest;
use crate::goal::Autonomy;
use crate::usage::Cap;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, strum::Display, JsonSchema)]
#[serde(tag = "decision", rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Decision {
    /// Any part of the cap that is given replaces the old.
    Retry {
        cap: Cap,
    },
    Approve,
    Deny,
    Done,
    Cancel,
    Takeover {
        by: String,
    },
    Steer {
        text: String,
        /// If the text holds a secret, the name of its true form in the snapshot store.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        unmasked: Option<Digest>,
    },
    Stop {
        now: bool,
    },
}

/// What a person has to tell the worker.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Direction {
    Plain(String),
    /// Its true form is in the snapshot store.
    Masked {
        text: String,
        unmasked: Digest,
    },
}

impl Direction {
    /// As the record has it.
    pub fn text(&self) -> &str {
        let (Self::Plain(text) | Self::Masked { text, .. }) = self;
        text
    }

    pub fn unmasked(&self) -> Option<Digest> {
        if let Self::Masked { unmasked, .. } = self { Some(*unmasked) } else { None }
    }
}

impl State {
    /// What the goal's pause waits to have approved, if anything.
    pub fn ask(&self) -> Option<PendingApproval> {
        self.pause.as_ref()?.ask
    }

    /// `None` if the decision does not apply now.
    pub(super) fn decide(&mut self, decision: Decision, now: Timestamp) -> Option<()> {
        let awaits_kickoff = matches!(self.ask(), Some(PendingApproval::Kickoff { .. }));
        match (decision, self.status()) {
            (_, Status::Done | Status::Failed | Status::Cancelled) => return None,
            (Decision::Retry { cap }, Status::NeedsHuman) if !awaits_kickoff => {
                self.limits.cap = cap.or(self.limits.cap);
                self.retry();
            }
            (Decision::Retry { cap }, Status::Pending) if cap.or(self.limits.cap) != self.limits.cap => {
                self.limits.cap = cap.or(self.limits.cap)
            }
            (Decision::Approve, Status::NeedsHuman) => self.approve(now)?,
            (Decision::Deny, Status::NeedsHuman)
                if matches!(self.ask()?, PendingApproval::Tests | PendingApproval::Loss) =>
            {
                self.retry()
            }
            (Decision::Deny, Status::NeedsHuman) => self.end(Ending::Denied),
            (Decision::Approve, _) => self.permits.answer(true, now, self.charter.grant_ttl)?,
            (Decision::Deny, _) => self.permits.answer(false, now, self.charter.grant_ttl)?,
            (Decision::Done, Status::NeedsHuman) => self.end(Ending::MarkedDone),
            (Decision::Cancel, Status::NeedsHuman | Status::Pending) => self.end(Ending::Cancelled),
            (Decision::Takeover { by }, Status::NeedsHuman) if self.claimed_by.as_ref() != Some(&by) => {
                self.claimed_by = Some(by)
            }
            (Decision::Steer { text, unmasked }, _) => self.steering.push(match unmasked {
                Some(unmasked) => Direction::Masked { text, unmasked },
                None => Direction::Plain(text),
            }),
            (Decision::Stop { .. }, Status::NeedsHuman | Status::Pending) => self.end_as_stopped(),
            (Decision::Stop { now }, _) => {
                let stop = if now { StopRequest::AtOnce } else { StopRequest::AfterTurn };
                self.stop = Some(Some(stop).filter(|stop| Some(*stop) > self.stop)?);
                self.permits.revoke();
            }
            _ => return None,
        }
        Some(())
    }

    fn approve(&mut self, now: Timestamp) -> Option<()> {
        match self.ask()? {
            PendingApproval::Kickoff { expires } if expires <= now => return None,
            PendingApproval::Kickoff { .. } => {
                self.needs_kickoff = false;
                self.charter
                    .grants
                    .iter()
                    .for_each(|tool| self.permits.grant(tool, after(now, self.charter.grant_ttl)));
            }
            PendingApproval::Plan => {}
            PendingApproval::Loss => self.allows_loss = Some(true),
            PendingApproval::Tests => {
                let work = self.rounds.pop()?.work;
                self.approved_rounds = self.rounds.len() + 1;
                self.stage = GoalStage::Reviewing { work: Box::new(work) };
            }
        }
        self.retry();
        Some(())
    }

    /// What was spent stays spent; only an allowance of rounds, time or spawns that has run out is renewed.
    pub(super) fn retry(&mut self) {
        self.awaits_upstream = false;
        if self.ask() == Some(PendingApproval::Loss) {
            self.allows_loss.get_or_insert(false);
        }
        let reason = self.pause.take().map(|pause| pause.reason);
        let is_out_of_rounds = self.round() > self.round_cap;
        if is_out_of_rounds {
            self.round_cap = self.round_cap.saturating_add(self.limits.rounds.get());
        }
        if is_out_of_rounds || reason == Some(PauseReason::BudgetExhausted) && self.spent_flag().is_none() {
            self.team.spawns = 0;
        }
        if is_out_of_rounds || self.start().is_none() {
            self.time_left = None;
        }
        if matches!(reason, Some(PauseReason::NoProgress | PauseReason::BlockedNeedsDecision)) {
            self.reviewed_rounds = self.rounds.len();
        }
        (self.queued, self.claimed_by, self.tries) = (true, None, Default::default());
    }

    /// Whatever else has happened, no work starts before a kickoff that needs approval has had it.
    pub(super) fn hold_for_kickoff(&mut self, now: Timestamp) {
        let is_held_otherwise =
            self.pause.as_ref().is_some_and(|pause| pause.ask != Some(PendingApproval::Plan));
        if self.needs_kickoff && self.plan != PlanState::Wanted && !is_held_otherwise && !self.has_ended() {
            let plan = self.pause.take().map(|pause| format!(" {}", pause.detail)).unwrap_or_default();
            let ask = PendingApproval::Kickoff { expires: after(now, self.charter.approval_ttl) };
            self.ask_for(Some(ask), format!("This agent needs approval to start.{plan}"));
        }
    }

    pub(super) fn hold_for_operator(&mut self) {
        if self.charter.autonomy == Autonomy::Operator && self.pause.is_none() {
            self.ask_for(None, "At the autonomy level `operator`, a person starts each round.");
        }
    }

    pub(super) fn ask_for(&mut self, ask: Option<PendingApproval>, detail: impl Into<String>) {
        self.pause = Some(Pause { reason: PauseReason::BlockedNeedsDecision, detail: detail.into(), ask });
    }
}
