//! The transitions of a goal: state and input in, state out. The next effect is read off the state,
//! so a driver that starts afresh carries on exactly where another stopped.

use std::time::Duration;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Baseline, Decision, Delivery, Ending, Evidence, GitHead, GoalStage, Pause, PauseReason, PendingApproval,
    PlanState, Question, Review, Round, State, Status, SubGoal, ToolRequest, Work, WorktreeBase,
};
use crate::call::ModelCall;
use crate::evidence::Digest;
use crate::failure::{Failure, FailureKind};
use crate::goal::Autonomy;
use crate::team::TeamInput;
use crate::usage::Usage;

/// What can happen to a goal. Each input is committed as an event of the same name.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, strum::EnumDiscriminants, JsonSchema)]
#[serde(tag = "kind", content = "data", rename_all = "snake_case")]
#[strum_discriminants(
    name(InputKind),
    derive(strum::IntoStaticStr),
    strum(serialize_all = "snake_case", const_into_str)
)]
pub enum Input {
    /// A driver took up the waiting goal.
    GoalStarted {},
    PlanDrafted {
        plan: String,
    },
    StartSaved {
        start: Digest,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        head: Option<GitHead>,
    },
    BaselineTaken(Baseline),
    RoundStarted {
        before: Digest,
    },
    /// What the call is charged if nothing more is heard of it.
    CallStarted(ModelCall),
    CallProgressed(ModelCall),
    ModelCall(ModelCall),
    ApprovalRequested(ToolRequest),
    ApprovalExpired {},
    WorkFinished {
        work: Work,
        directions_shown: usize,
    },
    /// The present round's work, measured anew: its turn was cut short, or files changed during a pause.
    WorkAmended(Work),
    /// The work cannot go into the operator's tree, or be accepted there, until a person has looked.
    WorkHeld {
        detail: String,
        is_loss: bool,
    },
    /// A person has had the work that was pending put into the tree, or given it up.
    PendingWorkSettled {},
    /// The stages that need no model are over, and a judge is about to be asked.
    EvidenceGathered(Evidence),
    Verdict(Review),
    StageFailed(Failure),
    TimeRanOut {},
    /// The driver was stopped or, if `lost`, found dead. With `requeue` the goal waits for the next, and for no person.
    Interrupted {
        lost: bool,
        requeue: bool,
    },
    /// The driver has ended what was running, as a person asked.
    Stopped {},
    OperatorDecision(Decision),
    /// The work was all that was asked for, and its verdict is left to somebody else.
    VerdictDeferred(Evidence),
    GoalSplit {
        sub_goals: Vec<SubGoal>,
    },
    /// A sub-goal's call, which is on that goal's record too.
    SubGoalCharged {
        usage: Usage,
        estimated: bool,
    },
    UpstreamStuck {
        detail: String,
    },
    UpstreamRecovered {},
    /// The results upstream cannot be put together for the goal to start from.
    UpstreamConflict {
        detail: String,
    },
    WorktreePlanted(WorktreeBase),
    Delivered(Delivery),
    /// The snapshots and transcripts of a goal that has ended are given up.
    Pruned {},
    #[serde(untagged)]
    Team(TeamInput),
}

/// What the driver must do next. It answers with the matching input, or with a failure.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Effect<'a> {
    Begin,
    DraftPlan,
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
        if self.pause.is_some() || self.has_ended() {
            return None;
        }
        match (&self.stage, &self.baseline) {
            _ if self.queued => Some(Effect::Begin),
            _ if self.plan == PlanState::Wanted => Some(Effect::DraftPlan),
            (GoalStage::Ready, None) => Some(Effect::SaveStart),
            (GoalStage::Ready, Some(baseline)) => Some(Effect::StartRound { baseline }),
            (&GoalStage::Opening { start }, _) => Some(Effect::RunOpeningChecks { start }),
            (&GoalStage::Working { before, .. }, Some(baseline)) => {
                Some(Effect::RunWorker { baseline, before })
            }
            (GoalStage::Reviewing { work }, Some(baseline)) => Some(Effect::Judge { baseline, work }),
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
            self.permits.revoke();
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
            (Input::Pruned {}, None) => self.prune()?,
            (Input::OperatorDecision(decision), _) => self.decide(decision, now)?,
            (Input::ApprovalExpired {}, None) => match self.ask()? {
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
            (Input::WorktreePlanted(ground), Some(Effect::Begin)) => self.ground = Some(ground),
            (_, Some(Effect::Begin)) => return None,
            (Input::GoalSplit { sub_goals }, Some(Effect::RunWorker { .. })) if self.sub_goals.is_none() => {
                self.sub_goals = Some(sub_goals);
                self.answers.clear();
            }
            (Input::StageFailed(failure), _) => self.fail(failure, now),
            (Input::PlanDrafted { plan }, Some(Effect::DraftPlan)) => {
                self.enter(GoalStage::Ready);
                self.ask_for(Some(PendingApproval::Plan), format!("The plan is:\n{plan}"));
                self.plan = PlanState::Drafted(plan);
            }
            (Input::StartSaved { start, head }, Some(Effect::SaveStart)) => {
                self.enter(GoalStage::Opening { start });
                self.head = head;
            }
            (Input::BaselineTaken(baseline), Some(Effect::RunOpeningChecks { .. })) => {
                self.enter(GoalStage::Working { before: baseline.base, unfinished: None });
                self.baseline = Some(baseline);
            }
            (Input::RoundStarted { before }, Some(Effect::StartRound { .. })) => {
                self.enter(GoalStage::Working { before, unfinished: None })
            }
            (Input::ApprovalRequested(request), Some(Effect::RunWorker { .. })) => {
                self.permits.request = Some((request, None))
            }
            (Input::ApprovalExpired {}, Some(Effect::RunWorker { .. })) => {
                self.permits.answer(false, now, Duration::ZERO)?
            }
            (Input::Team(change), Some(Effect::RunWorker { .. })) => self.team.apply(change),
            (Input::EvidenceGathered(evidence), Some(Effect::Judge { .. })) => self.evidence = Some(evidence),
            (Input::WorkHeld { detail, is_loss }, Some(Effect::Judge { .. })) => self.get_stuck(
                PauseReason::BlockedNeedsDecision,
                is_loss.then_some(PendingApproval::Loss),
                detail,
            ),
            (Input::VerdictDeferred(evidence), Some(Effect::Judge { .. })) => {
                self.evidence = Some(evidence);
                self.ask_for(None, "The round is over, and has not been judged.");
            }
            (Input::WorkAmended(work), Some(Effect::RunWorker { .. })) => {
                self.stage = GoalStage::Working { before: work.before, unfinished: Some(Box::new(work)) };
            }
            (Input::WorkFinished { work, directions_shown }, Some(Effect::RunWorker { .. })) => {
                self.steering.drain(..directions_shown.min(self.steering.len()));
                self.plan = PlanState::None;
                self.enter(GoalStage::Reviewing { work: Box::new(work) });
            }
            (Input::WorkAmended(work), Some(Effect::Judge { work: former, .. })) => {
                if work.fingerprint != former.fingerprint {
                    self.answers.clear();
                    self.evidence = None;
                }
                self.stage = GoalStage::Reviewing { work: Box::new(work) };
            }
            (Input::Verdict(review), Some(Effect::Judge { work, .. })) => {
                let work = work.clone();
                self.settle(Round { work, review });
            }
            _ => return None,
        }
        Some(())
    }

    fn enter(&mut self, stage: GoalStage) {
        (self.stage, self.queued, self.pause, self.tries) = (stage, false, None, Default::default());
        self.answers.clear();
        self.team.clear();
        (self.evidence, self.allows_loss) = (None, None);
        self.permits.request = None;
    }

    pub(super) fn end(&mut self, how: Ending) {
        let (unjudged, evidence) = (self.unjudged_work().cloned().map(Box::new), self.evidence.take());
        self.enter(GoalStage::Ended { how, unjudged });
        (self.stop, self.claimed_by, self.evidence) = (None, None, evidence);
    }

    fn settle_pending_work(&mut self) -> Option<()> {
        let unjudged = match &mut self.stage {
            GoalStage::Reviewing { work } => Some(&mut **work),
            GoalStage::Working { unfinished: work, .. } | GoalStage::Ended { unjudged: work, .. } => {
                work.as_deref_mut()
            }
            GoalStage::Ready | GoalStage::Opening { .. } => None,
        };
        unjudged.or(self.rounds.last_mut().map(|round| &mut round.work))?.pending_since.take()?;
        if self.ask() == Some(PendingApproval::Loss) {
            self.ask_for(None, "Your tree has been restored, and the work that was held is given up.");
        }
        Some(())
    }

    fn prune(&mut self) -> Option<()> {
        let GoalStage::Ended { unjudged, .. } = &mut self.stage else { return None };
        let works = self.rounds.iter_mut().map(|round| &mut round.work).chain(unjudged.as_deref_mut());
        works.for_each(|work| work.account.reply.clear());
        self.is_pruned = true;
        Some(())
    }

    /// If a driver was lost in mid-turn, nobody saw how that turn ended.
    pub(super) fn end_as_stopped(&mut self) {
        self.end(if self.lost_driver { Ending::StoppedUncertain } else { Ending::Stopped });
    }

    /// An observer's goal waits for nobody.
    fn get_stuck(&mut self, reason: PauseReason, ask: Option<PendingApproval>, detail: String) {
        if self.charter.autonomy == Autonomy::Observer {
            self.end(Ending::Failed { reason, detail });
        } else {
            self.pause = Some(Pause { reason, detail, ask });
        }
    }

    fn run_out(&mut self, what: &str) {
        let cause =
            self.tries.last_failure.as_ref().map(|failure| format!(" The last try ended as {failure}"));
        self.get_stuck(PauseReason::BudgetExhausted, None, format!("{what}{}", cause.unwrap_or_default()));
    }

    fn charge(&mut self, call: ModelCall) {
        self.open_calls.retain(|open| open.member_id != call.member_id);
        self.spend.charge(call.usage, call.estimated);
        // A member's turn is remembered whole, on the board.
        if call.reply.is_some() && !call.role.is_member() && self.effect().is_some() {
            self.answers.push(call);
        }
    }

    fn interrupt(&mut self, lost: bool, requeue: bool) {
        self.lost_driver |= lost && self.worker_is_running();
        std::mem::take(&mut self.open_calls).into_iter().for_each(|estimate| self.charge(estimate));
        self.permits.request = None;
        if requeue {
            self.queued = true;
        } else {
            let detail =
                if lost { "The process that drove this goal died." } else { "The run was interrupted." };
            self.pause = Some(Pause { reason: PauseReason::Restart, detail: detail.into(), ask: None });
        }
    }

    fn settle(&mut self, round: Round) {
        let (accepted, is_about_tests) =
            (round.review.verdict.pass, matches!(round.review.question, Some(Question::TestChange { .. })));
        self.rounds.push(round);
        self.enter(GoalStage::Ready);
        let ask = is_about_tests.then_some(PendingApproval::Tests);
        if self.stop.is_some() {
            self.end_as_stopped();
        } else if accepted {
            self.end(Ending::Accepted);
        } else if let Some(question) = self.open_question() {
            self.get_stuck(PauseReason::BlockedNeedsDecision, ask, question);
        } else if let Some(stall) =
            self.stall().filter(|_| self.steering.is_empty() || self.round() > self.round_cap)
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
        self.permits.request = None;
        if failure.kind == FailureKind::Unreadable {
            self.answers.clear();
        }
        if failure.kind == FailureKind::OverBudget {
            self.run_out(&failure.message);
        } else if failure.kind == FailureKind::NoPlan {
            self.get_stuck(PauseReason::BlockedNeedsDecision, None, failure.to_string());
        } else if failure.kind == FailureKind::Blocked && self.plan != PlanState::Wanted {
            self.get_stuck(PauseReason::BlockedNeedsDecision, None, failure.message);
        } else if let Err(failure) = self.tries.count(Default::default(), failure, now) {
            let mut detail = failure.to_string();
            if self.plan == PlanState::Wanted {
                self.plan = PlanState::None;
                detail += "\nThere is no plan; a retry starts without one.";
            }
            self.get_stuck(PauseReason::Infra, None, detail);
        }
    }
}

pub(super) fn after(now: Timestamp, wait: Duration) -> Timestamp {
    now.checked_add(wait).unwrap_or(Timestamp::MAX)
}
