//! The transitions of a goal: a state and an input give the next state.
//!
//! The next effect is read off the state alone, so a new driver carries on exactly where another stopped.

use std::time::Duration;

use jiff::Timestamp;

use super::input::Input;
use super::permissions::after;
use super::round::Review;
use super::setup::Autonomy;
use super::state::{GoalStage, PlanState, State};
use super::status::{Ending, Pause, PauseReason, PendingApproval, Status};
use super::summary::{BaselineSummary, ReviewSummary, RoundSummary, WorkSummary};
use crate::call::ModelCall;
use crate::evidence::Digest;
use crate::failure::{Failure, FailureKind, RetryPolicy};
use crate::team::TeamInput;

/// What the driver must do next. It answers with the matching input, or with a failure.
#[derive(Debug, Clone, Copy, PartialEq, strum::Display)]
pub enum Effect<'a> {
    #[strum(to_string = "start the clock")]
    Begin,
    #[strum(to_string = "draft a plan")]
    DraftPlan,
    #[strum(to_string = "save the start")]
    SaveStart,
    #[strum(to_string = "run the opening checks")]
    RunOpeningChecks { start: Digest },
    #[strum(to_string = "start a round")]
    StartRound { baseline: &'a BaselineSummary },
    #[strum(to_string = "run the worker")]
    RunWorker { before: Digest },
    #[strum(to_string = "judge the work")]
    Judge { work: &'a WorkSummary },
}

/// The input does not apply to a goal with this status.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Refused(pub Status);

impl State {
    pub fn effect(&self) -> Option<Effect<'_>> {
        if self.pause.is_some() || self.has_ended() {
            return None;
        }
        match (&self.stage, &self.baseline) {
            _ if self.queued => Some(Effect::Begin),
            _ if self.plan == PlanState::Wanted => Some(Effect::DraftPlan),
            (GoalStage::Ready, None) => Some(Effect::SaveStart),
            (GoalStage::Ready, Some(baseline)) => Some(Effect::StartRound { baseline }),
            (&GoalStage::Opening { start }, _) => Some(Effect::RunOpeningChecks { start }),
            (&GoalStage::Working { before, .. }, Some(_)) => Some(Effect::RunWorker { before }),
            (GoalStage::Reviewing { work }, Some(_)) => Some(Effect::Judge { work }),
            _ => None,
        }
    }

    pub fn step(mut self, input: Input, now: Timestamp) -> Result<Self, Refused> {
        let refused = Refused(self.status());
        let is_within_a_stage = matches!(
            input,
            Input::CallStarted(_)
                | Input::CallProgressed(_)
                | Input::ModelCall(_)
                | Input::ApprovalRequested(_)
                | Input::ApprovalExpired {}
                | Input::SubGoalCharged { .. }
                | Input::WorkAmended(_)
                | Input::EvidenceGathered(_)
                | Input::OperatorDecision(_)
                | Input::Team(_)
        );
        let may_come_with_no_driver = matches!(
            input,
            Input::Interrupted { lost: true, .. }
                | Input::SubGoalCharged { .. }
                | Input::Team(_)
                | Input::WorkAmended(_)
                | Input::PendingWorkSettled {}
                | Input::OperatorDecision(_)
        );
        if !may_come_with_no_driver {
            self.last_driven = Some(now);
        }
        self.apply(input, now).ok_or(refused)?;
        if self.stop.is_some() && !is_within_a_stage {
            self.end_as_stopped();
        }
        self.hold_for_kickoff(now);
        if matches!(self.effect(), None | Some(Effect::Begin))
            && let Some((deadline, stopped)) = self.deadline.take().zip(self.last_driven)
        {
            self.time_left =
                deadline.duration_since(stopped).try_into().ok().filter(|left| *left > Duration::ZERO);
        }
        if self.effect().is_none() {
            self.permissions.revoke();
        }
        Ok(self)
    }

    fn apply(&mut self, input: Input, now: Timestamp) -> Option<()> {
        match (input, self.effect()) {
            // Money that was spent is counted whatever became of the goal meanwhile.
            (Input::CallStarted(estimate) | Input::CallProgressed(estimate), _) => {
                self.open_calls.retain(|open| open.member_id != estimate.member_id);
                self.open_calls.push(estimate);
            }
            (Input::ModelCall(call), _) => self.charge(call),
            (Input::Team(change @ TeamInput::TeamRoundReset {}), _) if !self.team.turns.is_empty() => {
                self.team.apply(change)
            }
            (Input::SubGoalCharged { usage, estimated }, _) => self.spend.charge(usage, estimated),
            (Input::Delivered(delivery), None) if self.status() == Status::Done => self.delivery = delivery,
            (Input::UpstreamRecovered {}, None) if self.awaits_upstream && self.pause.is_some() => {
                self.retry()
            }
            (Input::PendingWorkSettled {}, None | Some(Effect::Begin)) => self.settle_pending_work()?,
            (Input::Pruned {}, None) if self.has_ended() => self.is_pruned = true,
            (Input::OperatorDecision(decision), _) => self.decide(decision, now)?,
            (Input::ApprovalExpired {}, None) => match self.pending_approval()? {
                PendingApproval::Kickoff { expires } if expires <= now => self.end(Ending::Expired),
                _ => return None,
            },
            (_, None) => return None,
            (Input::TimeRanOut {}, _) => self.run_out("The time cap was reached."),
            (Input::Interrupted { lost, requeue }, _) => self.interrupt(lost, requeue),
            (Input::Stopped {}, _) if self.stop.is_some() => {}
            (Input::GoalStarted {}, Some(Effect::Begin)) => {
                (self.queued, self.lost_driver) = (false, false);
                self.deadline = Some(after(now, self.time_left.take().unwrap_or(self.limits.time)));
            }
            (Input::UpstreamStuck { detail }, Some(Effect::Begin)) => {
                self.awaits_upstream = true;
                self.get_stuck(PauseReason::BlockedNeedsDecision, None, detail);
            }
            (Input::UpstreamConflict { detail }, Some(Effect::Begin)) => {
                self.get_stuck(PauseReason::BlockedNeedsDecision, None, detail)
            }
            (Input::WorktreeCreated(worktree_base), Some(Effect::Begin)) => {
                self.worktree_base = Some(worktree_base)
            }
            (_, Some(Effect::Begin)) => return None,
            (Input::GoalSplit { sub_goals }, Some(Effect::RunWorker { .. })) if self.sub_goals.is_none() => {
                self.sub_goals = Some(sub_goals);
                self.answers.clear();
            }
            (Input::StageFailed(failure), _) => self.fail(failure, now),
            (Input::PlanDrafted { plan }, Some(Effect::DraftPlan)) => {
                self.enter(GoalStage::Ready);
                self.pause_for_a_person(Some(PendingApproval::Plan), format!("The plan is:\n{plan}"));
                self.plan = PlanState::Drafted(plan);
            }
            (Input::StartSaved { start, head }, Some(Effect::SaveStart)) => {
                self.enter(GoalStage::Opening { start });
                self.head = head;
            }
            (Input::BaselineTaken(baseline), Some(Effect::RunOpeningChecks { .. })) => {
                self.enter(GoalStage::Working { before: baseline.base, unfinished: None });
                self.baseline = Some((&baseline).into());
            }
            (Input::RoundStarted { before }, Some(Effect::StartRound { .. })) => {
                self.enter(GoalStage::Working { before, unfinished: None })
            }
            (Input::ApprovalRequested(request), Some(Effect::RunWorker { .. })) => {
                self.permissions.request = Some((request, None))
            }
            (Input::ApprovalExpired {}, Some(Effect::RunWorker { .. })) => {
                self.permissions.answer(false, now, Duration::ZERO)?
            }
            (Input::Team(change), Some(Effect::RunWorker { .. })) => self.team.apply(change),
            (Input::EvidenceGathered(evidence), Some(Effect::Judge { .. })) => {
                self.evidence = Some((&evidence).into())
            }
            (Input::WorkHeld { detail, is_loss }, Some(Effect::Judge { .. })) => self.get_stuck(
                PauseReason::BlockedNeedsDecision,
                is_loss.then_some(PendingApproval::Loss),
                detail,
            ),
            (Input::VerdictDeferred(evidence), Some(Effect::Judge { .. })) => {
                self.evidence = Some((&evidence).into());
                self.pause_for_a_person(None, "The round is over, and has not been judged.");
            }
            (Input::WorkAmended(work), Some(Effect::RunWorker { .. })) => {
                self.stage = GoalStage::Working { before: work.before, unfinished: Some((&work).into()) };
            }
            (Input::WorkFinished { work, directions_shown }, Some(Effect::RunWorker { .. })) => {
                self.directions.drain(..directions_shown.min(self.directions.len()));
                self.plan = PlanState::None;
                self.enter(GoalStage::Reviewing { work: (&work).into() });
            }
            (Input::WorkAmended(work), Some(Effect::Judge { work: former, .. })) => {
                if work.fingerprint != former.fingerprint {
                    self.answers.clear();
                    self.evidence = None;
                }
                self.stage = GoalStage::Reviewing { work: (&work).into() };
            }
            (Input::Verdict(review), Some(Effect::Judge { work, .. })) => {
                self.record_verdict(work.clone(), &review);
            }
            _ => return None,
        }
        Some(())
    }

    fn settle_pending_work(&mut self) -> Option<()> {
        let unjudged = match &mut self.stage {
            GoalStage::Reviewing { work } => Some(work),
            GoalStage::Working { unfinished: work, .. } | GoalStage::Ended { unjudged: work, .. } => {
                work.as_mut()
            }
            GoalStage::Ready | GoalStage::Opening { .. } => None,
        };
        unjudged.or(self.rounds.last_mut().map(|round| &mut round.work))?.pending_since.take()?;
        if self.pending_approval() == Some(PendingApproval::Loss) {
            self.pause_for_a_person(
                None,
                "Your tree has been restored, and the work that was held is given up.",
            );
        }
        Some(())
    }

    /// Pauses the goal. At the autonomy level `observer` nobody would answer, so it fails instead.
    fn get_stuck(&mut self, reason: PauseReason, ask: Option<PendingApproval>, detail: String) {
        if self.policy.autonomy == Autonomy::Observer {
            self.end(Ending::Failed { reason, detail });
        } else {
            self.pause = Some(Pause { reason, detail, ask });
        }
    }

    fn run_out(&mut self, what: &str) {
        let cause =
            self.retries.last_failure.as_ref().map(|failure| format!(" The last try ended as {failure}"));
        self.get_stuck(PauseReason::BudgetExhausted, None, format!("{what}{}", cause.unwrap_or_default()));
    }

    fn charge(&mut self, call: ModelCall) {
        self.open_calls.retain(|open| open.member_id != call.member_id);
        self.spend.charge(call.usage, call.estimated);
        // A team member's reply is kept with its turn, in `self.team`.
        if call.reply.is_some() && !call.role.is_member() && self.effect().is_some() {
            self.answers.push(call);
        }
    }

    fn interrupt(&mut self, lost: bool, requeue: bool) {
        self.lost_driver |= lost && self.worker_is_running();
        std::mem::take(&mut self.open_calls).into_iter().for_each(|estimate| self.charge(estimate));
        self.permissions.request = None;
        if requeue {
            self.queued = true;
        } else {
            let detail =
                if lost { "The process that drove this goal died." } else { "The run was interrupted." };
            self.pause = Some(Pause { reason: PauseReason::Restart, detail: detail.into(), ask: None });
        }
    }

    fn record_verdict(&mut self, work: WorkSummary, review: &Review) {
        let summary = ReviewSummary::from(review);
        let (accepted, is_about_tests) = (summary.pass, summary.found_changed_tests);
        self.rounds.push(RoundSummary { work, review: summary });
        self.enter(GoalStage::Ready);
        let ask = is_about_tests.then_some(PendingApproval::Tests);
        if self.stop.is_some() {
            self.end_as_stopped();
        } else if accepted {
            self.end(Ending::Accepted);
        } else if let Some(question) = self.question_for_a_person(review) {
            self.get_stuck(PauseReason::BlockedNeedsDecision, ask, question);
        } else if let Some(stall) =
            self.stall().filter(|_| self.directions.is_empty() || self.round() > self.round_cap)
        {
            self.get_stuck(PauseReason::NoProgress, ask, stall);
        } else if self.round() > self.round_cap {
            let detail = format!("The cap of {} was reached.", ddc_text::count(self.rounds.len(), "round"));
            self.get_stuck(PauseReason::BudgetExhausted, ask, detail);
        } else {
            self.hold_for_operator();
        }
    }

    fn fail(&mut self, failure: Failure, now: Timestamp) {
        self.permissions.request = None;
        if failure.kind == FailureKind::Unreadable {
            self.answers.clear();
        }
        if failure.kind == FailureKind::OverBudget {
            self.run_out(&failure.message);
        } else if failure.kind == FailureKind::NoPlan {
            self.get_stuck(PauseReason::BlockedNeedsDecision, None, failure.to_string());
        } else if failure.kind == FailureKind::Blocked && self.plan != PlanState::Wanted {
            self.get_stuck(PauseReason::BlockedNeedsDecision, None, failure.message);
        } else if let Err(failure) = self.retries.count(RetryPolicy::USUAL, failure, now) {
            let mut detail = failure.to_string();
            if self.plan == PlanState::Wanted {
                self.plan = PlanState::None;
                detail += "\nThere is no plan; a retry starts without one.";
            }
            self.get_stuck(PauseReason::Infra, None, detail);
        }
    }
}
