//! Writing the judge's events to the record as they happen.

use std::cell::{Cell, OnceCell, RefCell};

use ddc_core::Error;
use ddc_core::goal::{Input, Review};
use ddc_core::verdict::Verdict;
use ddc_event::{Event, Progress, ProgressListener, Recorder};
use ddc_judge::Case;
use ddc_process::Sandbox;
use ddc_store::{Home, Store};

pub struct StoreRecorder {
    home: Home,
    /// The goal that the current case is from, if this home has it.
    goal_id: RefCell<Option<String>>,
    round: Cell<Option<u32>>,
    /// The store is opened for the first event. There is none inside a goal's run, which keeps its own record.
    store: OnceCell<Option<Store>>,
}

impl StoreRecorder {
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
            (!Sandbox::is_inside_run(self.home.dir())).then(|| self.home.open_store().inspect_err(warn).ok())
        };
        self.store.get_or_init(|| open().flatten()).as_ref()
    }

    pub fn begin(&self, case: &Case) {
        let is_known = |id: &String| self.store().is_some_and(|store| matches!(store.get(id), Ok(Some(_))));
        self.goal_id.replace(case.goal_id.clone().filter(is_known));
        self.round.set(case.round);
    }

    /// Records a verdict. If it is a second opinion on a goal, returns that goal's id.
    pub fn verdict(&self, verdict: &Verdict) -> Option<String> {
        let goal_id = self.goal_id.borrow().clone();
        let verdict = verdict.clone();
        self.record(match goal_id {
            Some(_) => Event::SecondOpinion { verdict },
            None => Input::Verdict(Review { verdict, checks: vec![], gap: None, question: None, case: None })
                .into(),
        });
        goal_id
    }
}

fn warn(error: &Error) {
    ddc_term::note(&format!("This is not on the record: {error}"));
}

impl Recorder for StoreRecorder {
    fn record(&self, event: Event) {
        if let Some((event, store)) = event.outside_a_goal().zip(self.store()) {
            let _ =
                store.record(self.goal_id.borrow().as_deref(), self.round.get(), &event).inspect_err(warn);
        }
    }
}

impl ProgressListener for StoreRecorder {
    fn progress(&self, progress: Progress<'_>) {
        if let Progress::Action(text) | Progress::Notice(text) = progress {
            ddc_term::note(&ddc_text::one_line(text, 300));
        }
    }
}
