//! What a goal's model calls may spend, and which of them have been paid for already.

use std::cell::RefCell;

use ddc_agent::{Caller, ReplyCache, SpendingLimit};
use ddc_core::Result;
use ddc_core::call::ModelCall;
use ddc_core::goal::{Goal, Input, State, Status};
use ddc_core::model::{ModelRef, Role};
use ddc_core::usage::{Cap, Usage};
use ddc_event::{Event, Progress, ProgressListener, Recorder};
use ddc_schedule::{Budget, Reservation};

use crate::journal::Journal;
use crate::run_cap::RunCap;

pub struct GoalCalls<'a> {
    journal: &'a Journal<'a>,
    /// The replies that the present stage had before it was interrupted, and has not used again yet.
    replies: RefCell<Vec<ModelCall>>,
    run_cap: Option<RunCap>,
}

impl<'a> GoalCalls<'a> {
    pub fn new(journal: &'a Journal<'a>, run_cap: Option<RunCap>) -> Self {
        Self { journal, run_cap, replies: RefCell::default() }
    }

    pub fn begin_stage(&self, state: &State) {
        self.replies.replace(state.answers.clone());
    }

    pub fn caller(&self) -> Caller<'_> {
        Caller { observer: self.journal, limit: self, replies: Some(self) }
    }

    /// What is left of each cap that the goal is under, with the other goals that draw on it.
    fn caps(&self) -> impl Iterator<Item = (Cap, Vec<Goal>)> {
        let of_run = self.run_cap.map(|run| {
            let standing = run.standing(self.journal.store).map_err(|error| self.journal.defer(error));
            let (left, mut goals) = standing.unwrap_or((run.cap, vec![]));
            goals.retain(|goal| goal.id != self.journal.id);
            (left, goals)
        });
        [self.shared_cap()].into_iter().chain(of_run)
    }

    fn share_of(&self, (left, others): (Cap, Vec<Goal>), side_by_side: usize) -> Option<Cap> {
        let own = self.journal.latest();
        let is_open = |id: &String| others.iter().any(|it| it.id == *id && it.state.status() != Status::Done);
        let at_work = others.iter().filter(|other| {
            !other.state.has_ended()
                && other.state.pause.is_none()
                && other.state.parts_of_round().is_none()
                && !other.setup.after.iter().any(|id| id == self.journal.id || is_open(id))
        });
        let calls = at_work.clone().flat_map(|other| &other.state.open_calls).chain(&own.open_calls);
        let used = |call: &ModelCall| if call.estimated { Usage::default() } else { call.usage };
        let under_way = Vec::from_iter(
            calls.map(|call| Reservation { amount: call.share.unwrap_or_default(), used: used(call) }),
        );
        Budget { left, reservations: under_way }.share(side_by_side + at_work.count())
    }

    /// What is left of the cap, and the other sub-goals that draw on it. A sub-goal spends from its parent's cap.
    fn shared_cap(&self) -> (Cap, Vec<Goal>) {
        let (own, store) = (self.journal.latest(), self.journal.store);
        let left = |state: &State| state.limits.cap.less(&state.spend.usage);
        let of_parent = |id: &String| {
            let parent = store.state(id)?;
            let others = parent
                .sub_goals
                .iter()
                .flatten()
                .filter(|part| part.id != self.journal.id && parent.limits.cap.is_set());
            let siblings = others.filter_map(|part| store.get(&part.id).transpose());
            Ok((left(&parent), siblings.collect::<Result<_>>()?))
        };
        // One transaction, so that a sibling's call is seen either as charged or as under way.
        let shared = own.policy.parent.as_ref().and_then(|id| {
            store.in_read_transaction(|| of_parent(id)).map_err(|error| self.journal.defer(error)).ok()
        });
        shared.unwrap_or((left(&own), vec![]))
    }
}

impl SpendingLimit for GoalCalls<'_> {
    /// The lowest cap, less what has been charged and what the calls of other goals have used so far.
    fn remaining(&self) -> Cap {
        let less_open_calls = |(left, others): (Cap, Vec<Goal>)| {
            let calls = others.iter().flat_map(|other| &other.state.open_calls);
            calls.filter(|call| !call.estimated).fold(left, |left, call| left.less(&call.usage))
        };
        self.caps().map(less_open_calls).fold(Cap::default(), Cap::min)
    }

    fn share(&self, side_by_side: usize) -> Option<Cap> {
        self.caps()
            .try_fold(Cap::default(), |lowest, cap| Some(lowest.min(self.share_of(cap, side_by_side)?)))
    }
}

impl ReplyCache for GoalCalls<'_> {
    fn take(&self, role: Role, model: &ModelRef) -> Option<ModelCall> {
        let mut calls = self.replies.borrow_mut();
        let position = calls.iter().position(|call| call.role == role && call.requested == *model)?;
        tracing::debug!("the {role}'s reply from before the interruption is used again");
        Some(calls.remove(position))
    }
}

/// Collects the calls that are made where there is no goal to charge yet.
#[derive(Default)]
pub struct CallCollector(pub RefCell<Vec<ModelCall>>);

impl Recorder for CallCollector {
    fn record(&self, event: Event) {
        if let Some(Event::Input(Input::ModelCall(call))) = event.outside_a_goal() {
            self.0.borrow_mut().push(call);
        }
    }
}

impl ProgressListener for CallCollector {
    fn progress(&self, _: Progress<'_>) {}
}
