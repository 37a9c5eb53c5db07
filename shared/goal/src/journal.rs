//! Committing what happens to one goal, and telling whoever watches.

use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

use ddc_agent::SpendingLimit;
use ddc_core::call::ModelCall;
use ddc_core::goal::{Goal, Input, Refused, State, Status};
use ddc_core::model::{ModelRef, Role};
use ddc_core::usage::{Cap, Usage};
use ddc_core::{Error, Result};
use ddc_event::{Event, Progress, ProgressListener, Recorder, Watcher};
use ddc_store::Store;

/// How soon another process's decision is noticed.
const POLL_INTERVAL: Duration = Duration::from_millis(200);

pub struct Journal<'a> {
    store: &'a Store,
    id: &'a str,
    pub watcher: &'a dyn Watcher,
    /// As this process last saw it.
    latest: RefCell<State>,
    /// The replies that the stage under way may use again.
    recallable: RefCell<Vec<ModelCall>>,
    pub last_sign_of_life: Cell<Instant>,
    /// A sink cannot fail, so its first error waits here for the end of the stage.
    trouble: RefCell<Option<Error>>,
}

impl<'a> Journal<'a> {
    pub fn new(store: &'a Store, goal: &'a Goal, watcher: &'a dyn Watcher) -> Self {
        let (latest, last_sign_of_life) = (goal.state.clone().into(), Instant::now().into());
        Self {
            store,
            id: &goal.id,
            watcher,
            latest,
            recallable: RefCell::default(),
            last_sign_of_life,
            trouble: RefCell::default(),
        }
    }

    pub fn caller(&self) -> ddc_agent::Caller<'_> {
        ddc_agent::Caller { observer: self, limit: self, replies: Some(self) }
    }

    pub fn begin_stage(&self, state: &State) {
        self.recallable.replace(state.answers.clone());
    }

    /// If a person has ended the goal meanwhile, that stands.
    pub fn apply(&self, input: Input) -> Result<State> {
        self.trouble.take().map_or(Ok(()), Err)?;
        match self.store.apply(self.id, input.clone())? {
            Ok((state, event)) => {
                self.watcher.recorded(&event, Some(&state));
                self.last_sign_of_life.set(Instant::now());
                self.latest.replace(state.clone());
                Ok(state)
            }
            Err(Refused(status)) => {
                let state = Some(self.stored()?).filter(|state| state.effect().is_none());
                state.ok_or_else(|| {
                    Error::system(format!("goal {} was made {status} by another process", self.id))
                })
            }
        }
    }

    pub fn stored(&self) -> Result<State> {
        self.store.state(self.id).inspect(|state| _ = self.latest.replace(state.clone()))
    }

    /// Completes once the goal, as any process has left it, meets the condition.
    pub async fn until(&self, condition: impl Fn(&State) -> bool) -> Result<()> {
        let mut version = None;
        while !condition(&self.latest.borrow()) {
            tokio::time::sleep(POLL_INTERVAL).await;
            if version.replace(self.store.foreign_version()?) != version {
                self.stored()?;
            }
        }
        Ok(())
    }

    /// What is left of the cap, and the other sub-goals that draw on it.
    fn shared_cap(&self) -> (Cap, Vec<Goal>) {
        let own = self.latest.borrow();
        let left = |state: &State| state.limits.cap.less(&state.spend.usage);
        let of_parent = |id: &String| {
            let parent = self.store.state(id)?;
            let parts = parent
                .sub_goals
                .iter()
                .flatten()
                .filter(|part| part.id != self.id && parent.limits.cap.is_set());
            let siblings = parts.filter_map(|part| self.store.get(&part.id).transpose());
            Ok((left(&parent), siblings.collect::<Result<_>>()?))
        };
        let shared = own.charter.parent.as_ref().map(of_parent).transpose();
        shared
            .map_err(|error| self.trouble.replace(Some(error)))
            .ok()
            .flatten()
            .unwrap_or((left(&own), vec![]))
    }

    pub fn worker_is_running(&self) -> bool {
        self.latest.borrow().worker_is_running()
    }
}

impl Recorder for Journal<'_> {
    fn record(&self, event: Event) {
        let result = match event {
            // What has been paid for is worth waiting longer for a store that is locked.
            Event::Input(Input::ModelCall(call)) => {
                let earlier = self.trouble.take();
                let commit = || self.apply(Input::ModelCall(call.clone())).map(drop);
                let committed = (0..3).fold(commit(), |result, _| result.or_else(|_| commit()));
                earlier.map_or(committed, Err)
            }
            Event::Input(input) => self.apply(input).map(drop),
            other => {
                let round = self.latest.borrow().round();
                self.store
                    .record(Some(self.id), Some(round), &other)
                    .map(|event| self.watcher.recorded(&event, None))
            }
        };
        if let Err(error) = result {
            self.trouble.borrow_mut().get_or_insert(error);
        }
    }
}

impl ProgressListener for Journal<'_> {
    fn progress(&self, progress: Progress<'_>) {
        self.last_sign_of_life.set(Instant::now());
        self.watcher.progress(progress);
    }
}

impl SpendingLimit for Journal<'_> {
    /// Less what the calls of other sub-goals have used so far.
    fn remaining(&self) -> Cap {
        let (left, siblings) = self.shared_cap();
        let calls = siblings.iter().flat_map(|sibling| &sibling.state.open_calls);
        calls.filter(|call| !call.estimated).fold(left, |left, call| left.less(&call.usage))
    }

    fn share(&self, side_by_side: usize) -> Option<Cap> {
        let ((left, siblings), own) = (self.shared_cap(), self.latest.borrow());
        let is_done =
            |id: &String| siblings.iter().any(|it| it.id == *id && it.state.status() == Status::Done);
        let at_work = siblings.iter().filter(|sibling| {
            !sibling.state.has_ended()
                && sibling.state.pause.is_none()
                && sibling.setup.after.iter().all(is_done)
        });
        let calls = at_work.clone().flat_map(|sibling| &sibling.state.open_calls).chain(&own.open_calls);
        let used = |call: &ModelCall| if call.estimated { Usage::default() } else { call.usage };
        let under_way = Vec::from_iter(calls.map(|call| ddc_core::budget::Reservation {
            amount: call.share.unwrap_or_default(),
            used: used(call),
        }));
        ddc_core::budget::Budget { left, reservations: under_way }.share(side_by_side + at_work.count())
    }
}

impl ddc_agent::ReplyCache for Journal<'_> {
    fn take(&self, role: Role, model: &ModelRef) -> Option<ModelCall> {
        let mut calls = self.recallable.borrow_mut();
        let position = calls.iter().position(|call| call.role == role && call.requested == *model)?;
        Some(calls.remove(position))
    }
}
