//! Committing what happens to one goal, and telling whoever watches.

use std::cell::{Cell, RefCell};

use ddc_core::event::{Event, Observation, Progress, Sink};
use ddc_core::goal::{Input, Refused, State};
use ddc_core::{Error, Result};
use ddc_store::Store;

/// Shows a run to a person or a program. Whatever it is told has been committed.
pub trait Watcher {
    fn recorded(&self, event: &Event);
    fn moved(&self, input: &Input, state: &State);
    fn progress(&self, progress: Progress<'_>);
    fn notice(&self, text: &str);
}

pub struct Journal<'a> {
    store: &'a Store,
    id: &'a str,
    pub watcher: &'a dyn Watcher,
    round: Cell<u32>,
    /// A sink cannot fail, so its first error waits here for the end of the stage.
    trouble: RefCell<Option<Error>>,
}

impl<'a> Journal<'a> {
    pub fn new(store: &'a Store, id: &'a str, watcher: &'a dyn Watcher) -> Self {
        Self { store, id, watcher, round: Cell::new(1), trouble: RefCell::default() }
    }

    pub fn apply(&self, input: Input) -> Result<State> {
        self.trouble.take().map_or(Ok(()), Err)?;
        let overtaken =
            |Refused(status)| Error::system(format!("goal {} was made {status} by another process", self.id));
        let (state, event) = self.store.apply(self.id, input.clone())?.map_err(overtaken)?;
        self.round.set(state.round());
        self.watcher.recorded(&event);
        self.watcher.moved(&input, &state);
        Ok(state)
    }
}

impl Sink for Journal<'_> {
    fn observe(&self, observation: Observation) {
        let result = match observation {
            Observation::ModelCall(call) => self.apply(Input::ModelCall(call)).map(drop),
            other => self
                .store
                .record(self.id, Some(self.round.get()), &other)
                .map(|event| self.watcher.recorded(&event)),
        };
        if let Err(error) = result {
            self.trouble.borrow_mut().get_or_insert(error);
        }
    }

    fn progress(&self, progress: Progress<'_>) {
        self.watcher.progress(progress);
    }
}
