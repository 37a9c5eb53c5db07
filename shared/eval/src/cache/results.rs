//! Stores each run's result, and decides which stored results a resumed evaluation may use.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;

use ddc_core::Result;
use ddc_event::Event;
use ddc_store::Store;
use jiff::Timestamp;
use tracing::debug;

use super::inputs::KeyInputs;
use super::key::CacheKey;
use crate::options::Options;
use crate::run::StoredRun;

pub struct ResultCache {
    store: Store,
    /// The time at which this command was last run afresh is stored under this key.
    command_key: CacheKey,
    /// When resuming, this is that time. An older result may come from an agent that has changed since.
    resume_since: Option<Timestamp>,
    /// When not resuming, this is the present start, until it has been stored with the first result.
    unsaved_start: Cell<Option<Timestamp>>,
    unsaved_runs: RefCell<Vec<(CacheKey, StoredRun)>>,
    invalidated: RefCell<HashSet<CacheKey>>,
}

impl ResultCache {
    pub fn open(store: Store, options: &Options) -> Result<Self> {
        let command_key = CacheKey::of(&KeyInputs::of_command(options));
        let (resume_since, unsaved_start) = if options.is_resuming() {
            (Some(command_key.read(&store)?.unwrap_or_default()), None)
        } else {
            debug!("no stored result is used, since neither --resume nor --rerun-failed is given");
            (None, Some(Timestamp::now()))
        };
        Ok(Self {
            store,
            command_key,
            resume_since,
            unsaved_start: Cell::new(unsaved_start),
            unsaved_runs: RefCell::default(),
            invalidated: RefCell::default(),
        })
    }

    /// The run that is stored under this key, however old it is.
    pub fn get(&self, key: CacheKey) -> Result<Option<StoredRun>> {
        key.read(&self.store)
    }

    /// The run that is stored under this key, if this evaluation may use it in place of a new one.
    pub fn resumable(&self, key: CacheKey) -> Result<Option<StoredRun>> {
        let Some(since) = self.resume_since.filter(|_| !self.invalidated.borrow().contains(&key)) else {
            return Ok(None);
        };
        let stored = self.get(key)?;
        if stored.as_ref().is_some_and(|stored| stored.saved_at < since) {
            debug!("a stored result is not used, since this command was run afresh after it, at {since:.0}");
            return Ok(None);
        }
        Ok(stored)
    }

    /// Keeps this evaluation from resuming with these results.
    pub fn invalidate(&self, keys: impl IntoIterator<Item = CacheKey>) {
        self.invalidated.borrow_mut().extend(keys);
    }

    /// Stores a run at once, in one transaction with the events that record its cost.
    pub fn save(&self, key: CacheKey, run: &mut StoredRun, events: &[Event]) -> Result<()> {
        if let Some(start) = self.unsaved_start.take() {
            self.store.keep_eval_results([(self.command_key.digest(), start)], None)?;
        }
        run.saved_at = Timestamp::now();
        self.store.keep_eval_results([(key.digest(), &*run)], events)
    }

    /// Holds a run that costs nothing to make again until `flush`, which saves a transaction for each.
    pub fn save_later(&self, key: CacheKey, run: StoredRun) {
        self.unsaved_runs.borrow_mut().push((key, StoredRun { saved_at: Timestamp::now(), ..run }));
    }

    pub fn flush(&self) -> Result<()> {
        let runs = self.unsaved_runs.take();
        self.store.keep_eval_results(runs.iter().map(|(key, run)| (key.digest(), run)), None)
    }
}
