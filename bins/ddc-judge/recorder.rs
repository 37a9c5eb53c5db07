//! What the judge does, put on the record as it happens.

use std::cell::{Cell, OnceCell, RefCell};

use ddc_core::Error;
use ddc_core::event::{Event, ModelCall, Observation, Progress, Sink};
use ddc_core::verdict::Verdict;
use ddc_judge::Case;
use ddc_process::Sandbox;
use ddc_store::{Home, Store};
use serde_json::json;

pub struct Recorder {
    home: Home,
    /// The goal that the case at hand is from, if this home has it.
    goal_id: RefCell<Option<String>>,
    round: Cell<Option<u32>>,
    /// Opened for the first event. There is none inside a goal's run, which keeps its own record.
    store: OnceCell<Option<Store>>,
}

impl Recorder {
    pub fn new(home: &Home) -> Self {
        Self {
            home: home.clone(),
            goal_id: RefCell::default(),
            round: Cell::default(),
            store: OnceCell::new(),
        }
    }

    /// A verdict is still worth giving where no record can be kept.
    fn store(&self) -> Option<&Store> {
        let open = || {
            (!Sandbox::encloses_us(self.home.dir())).then(|| self.home.open_store().inspect_err(warn).ok())
        };
        self.store.get_or_init(|| open().flatten()).as_ref()
    }

    fn record(&self, tagged: &serde_json::Value) {
        self.store().into_iter().for_each(|store| {
            _ = store.record(self.goal_id.borrow().as_deref(), self.round.get(), tagged).inspect_err(warn)
        });
    }

    pub fn begin(&self, case: &Case) {
        let is_known = |id: &String| self.store().is_some_and(|store| matches!(store.get(id), Ok(Some(_))));
        self.goal_id.replace(case.goal_id.clone().filter(is_known));
        self.round.set(case.round);
    }

    /// Returns the goal that it is a second opinion on.
    pub fn verdict(&self, verdict: &Verdict) -> Option<String> {
        let goal_id = self.goal_id.borrow().clone();
        let kind = if goal_id.is_some() { Event::SECOND_OPINION } else { "verdict" };
        self.record(&json!({"kind": kind, "data": {"verdict": verdict}}));
        goal_id
    }
}

fn warn(error: &Error) {
    ddc_term::note(&format!("This is not on the record: {error}"));
}

impl Sink for Recorder {
    fn observe(&self, observation: Observation) {
        match observation {
            Observation::CallStarted(_) | Observation::CallProgressed(_) => {}
            // With no goal to prune it by, a reply would be kept for ever.
            Observation::ModelCall(call) => {
                self.record(&json!(Observation::ModelCall(ModelCall { reply: None, ..call })))
            }
            other => self.record(&json!(other)),
        }
    }

    fn progress(&self, progress: Progress<'_>) {
        if let Progress::Action(text) | Progress::Notice(text) = progress {
            ddc_term::note(&ddc_core::text::one_line(text, 300));
        }
    }
}
