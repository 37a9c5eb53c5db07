//! Progress and verdicts, for a person or a script, and for the record.

use std::cell::OnceCell;

use ddc_core::Error;
use ddc_core::event::{ModelCall, Observation, Progress, Sink};
use ddc_core::verdict::Verdict;
use ddc_process::Sandbox;
use ddc_store::{Home, Store};
use ddc_term::{Common, Exit, Page, Tone};
use serde_json::json;

pub struct Display {
    json: bool,
    home: Home,
    /// Opened for the first event. There is none inside a goal's run, which keeps its own record.
    store: OnceCell<Option<Store>>,
}

impl Display {
    pub fn new(common: &Common, home: &Home) -> Self {
        Self { json: common.json, home: home.clone(), store: OnceCell::new() }
    }

    /// A verdict is still worth giving where no record can be kept.
    fn record(&self, tagged: &serde_json::Value) {
        let warn = |error: &Error| ddc_term::note(&format!("This is not on the record: {error}"));
        let open = || {
            (!Sandbox::encloses_us(self.home.dir()))
                .then(|| self.home.open_store().inspect_err(warn).ok())
                .flatten()
        };
        self.store
            .get_or_init(open)
            .iter()
            .for_each(|store| _ = store.record(None, None, tagged).inspect_err(warn));
    }

    /// `line` is where the case began on stdin.
    pub fn verdict(&self, verdict: &Verdict, line: Option<usize>) -> Exit {
        self.record(&json!({"kind": "verdict", "data": {"verdict": verdict}}));
        if self.json {
            let mut document = json!(verdict);
            line.into_iter().for_each(|line| document["line"] = line.into());
            ddc_term::print_json(&document);
        } else {
            let mut page = Page::default();
            let (tone, word) = if verdict.pass { (Tone::Good, "Accepted") } else { (Tone::Bad, "Rejected") };
            let place = line.map(|line| format!("line {line}, ")).unwrap_or_default();
            page.line(
                tone,
                &format!("{word}:"),
                &format!("{place}by {} at the {} stage", verdict.judge, verdict.stage),
            );
            verdict.criteria.iter().for_each(|ruling| {
                page.marked(Some(ruling.pass), &format!("{}: {}", ruling.id, ruling.reason))
            });
            verdict.aspects.iter().for_each(|aspect| {
                page.marked(Some(aspect.pass), &format!("{}: {}", aspect.name, aspect.reason))
            });
            if verdict.aspects.is_empty() {
                page.line(Tone::Plain, " ", &verdict.feedback);
            }
            page.print();
        }
        Exit::yes_if(verdict.pass)
    }
}

impl Sink for Display {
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
