//! Which decisions a person may make in which state, and what each does.

use jiff::Timestamp;

use super::decision::{Decision, Direction};
use super::permissions::after;
use super::state::{GoalStage, State};
use super::status::{Ending, PauseReason, PendingApproval, Status, StopRequest};
use super::summary::RoundSummary;

impl State {
    /// `None` if the decision does not apply now.
    pub(super) fn decide(&mut self, decision: Decision, now: Timestamp) -> Option<()> {
        let awaits_kickoff = matches!(self.pending_approval(), Some(PendingApproval::Kickoff { .. }));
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
                if matches!(self.pending_approval()?, PendingApproval::Tests | PendingApproval::Loss) =>
            {
                self.retry()
            }
            (Decision::Deny, Status::NeedsHuman) => self.end(Ending::Denied),
            (Decision::Approve, _) => self.permissions.answer(true, now, self.policy.grant_ttl)?,
            (Decision::Deny, _) => self.permissions.answer(false, now, self.policy.grant_ttl)?,
            (Decision::Done, Status::NeedsHuman) => self.end(Ending::MarkedDone),
            (Decision::Cancel, Status::NeedsHuman | Status::Pending) => self.end(Ending::Cancelled),
            (Decision::Takeover { by }, Status::NeedsHuman) if self.claimed_by.as_ref() != Some(&by) => {
                self.claimed_by = Some(by)
            }
            (Decision::Steer { text, unmasked }, _) => self.directions.push(match unmasked {
                Some(unmasked) => Direction::Masked { text, unmasked },
                None => Direction::Plain(text),
            }),
            (Decision::Stop { .. }, Status::NeedsHuman | Status::Pending) => self.end_as_stopped(),
            (Decision::Stop { now }, _) => {
                let stop = if now { StopRequest::AtOnce } else { StopRequest::AfterTurn };
                self.stop = Some(Some(stop).filter(|stop| Some(*stop) > self.stop)?);
                self.permissions.revoke();
            }
            _ => return None,
        }
        Some(())
    }

    fn approve(&mut self, now: Timestamp) -> Option<()> {
        match self.pending_approval()? {
            PendingApproval::Kickoff { expires } if expires <= now => return None,
            PendingApproval::Kickoff { .. } => {
                self.needs_kickoff = false;
                self.policy
                    .grants
                    .iter()
                    .for_each(|tool| self.permissions.grant(tool, after(now, self.policy.grant_ttl)));
            }
            PendingApproval::Plan => {}
            PendingApproval::Loss => self.allows_loss = Some(true),
            PendingApproval::Tests => {
                let RoundSummary { work, review } = self.rounds.pop()?;
                self.approved_rewrites.extend(review.rewritten_tests);
                self.approved_rounds = self.rounds.len() + 1;
                self.stage = GoalStage::Reviewing { work };
            }
        }
        self.retry();
        Some(())
    }

    /// What was spent stays spent; only an allowance of rounds, time or spawns that has run out is renewed.
    pub(super) fn retry(&mut self) {
        self.awaits_upstream = false;
        if self.pending_approval() == Some(PendingApproval::Loss) {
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
        (self.queued, self.claimed_by, self.retries) = (true, None, Default::default());
    }
}
