//! Committing what happens to one goal, and telling whoever watches.

use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

use ddc_core::goal::{Goal, GoalStage, Input, Refused, Review, State};
use ddc_core::{Error, Result};
use ddc_event::{Event, Progress, ProgressListener, Recorder, Watcher};
use ddc_store::Store;

/// How soon another process's decision is noticed.
const POLL_INTERVAL: Duration = Duration::from_millis(200);

pub struct Journal<'a> {
    pub store: &'a Store,
    pub id: &'a str,
    pub watcher: &'a dyn Watcher,
    /// The state as this driver last saw it.
    latest: RefCell<State>,
    pub last_sign_of_life: Cell<Instant>,
    /// A recorder cannot fail, so its first error waits here for the end of the stage.
    first_error: RefCell<Option<Error>>,
}

impl<'a> Journal<'a> {
    pub fn new(store: &'a Store, goal: &'a Goal, watcher: &'a dyn Watcher) -> Self {
        let (latest, last_sign_of_life) = (goal.state.clone().into(), Instant::now().into());
        Self { store, id: &goal.id, watcher, latest, last_sign_of_life, first_error: RefCell::default() }
    }

    /// Steps the goal. If a person has ended or paused it meanwhile, the input is dropped and their decision stands.
    pub fn apply(&self, input: Input) -> Result<State> {
        self.first_error.take().map_or(Ok(()), Err)?;
        match self.store.apply(self.id, input.clone())? {
            Ok((state, event)) => {
                log_step(&input, &state);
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

    /// The state as of this driver's last step or look, without reading the store.
    pub fn latest(&self) -> std::cell::Ref<'_, State> {
        self.latest.borrow()
    }

    /// Keeps an error for the next step, which then fails with it.
    pub fn defer(&self, error: Error) {
        self.first_error.borrow_mut().get_or_insert(error);
    }

    pub fn worker_is_running(&self) -> bool {
        self.latest.borrow().worker_is_running()
    }
}

impl Recorder for Journal<'_> {
    fn record(&self, event: Event) {
        let result = match event {
            // A reply has been paid for, so a locked store is waited for longer than usual.
            Event::Input(Input::ModelCall(call)) => {
                let earlier = self.first_error.take();
                let committed =
                    self.store.with_more_patience(|| self.apply(Input::ModelCall(call)).map(drop));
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
        result.unwrap_or_else(|error| self.defer(error));
    }
}

impl ProgressListener for Journal<'_> {
    fn progress(&self, progress: Progress<'_>) {
        self.last_sign_of_life.set(Instant::now());
        self.watcher.progress(progress);
    }
}

fn log_step(input: &Input, state: &State) {
    if let Input::Verdict(Review { verdict, .. }) = input {
        let word = if verdict.pass { "accepted" } else { "rejected" };
        tracing::debug!(
            "round {} is {word} by {} at the {} stage",
            state.rounds.len(),
            verdict.judge,
            verdict.stage
        );
    }
    if let (Input::StageFailed(failure), Some(time)) = (input, state.retries.retry_at) {
        tracing::debug!("the stage is tried again at {time:.0}, because it failed as {failure}");
    }
    match (&state.pause, &state.stage) {
        (Some(pause), _) => tracing::debug!(
            "the goal is paused as {}: {}",
            pause.reason,
            ddc_text::one_line(&pause.detail, 300)
        ),
        (None, GoalStage::Ended { .. }) => tracing::debug!("the goal has ended, and is {}", state.status()),
        _ => {}
    }
}
