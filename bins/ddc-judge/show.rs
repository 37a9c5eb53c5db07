//! Progress and verdicts, for a person or a script, and for the record.

use std::cell::{OnceCell, RefCell};

use ddc_audit::Results;
use ddc_core::event::{ModelCall, Observation, Progress, Sink};
use ddc_core::verdict::Verdict;
use ddc_core::{Error, Result};
use ddc_judge::Case;
use ddc_process::Sandbox;
use ddc_store::{Home, Store};
use ddc_term::{Common, Exit, OutputFile, Page, Tone};
use serde_json::json;

use crate::cli::Run;

pub struct Display {
    json: bool,
    markdown: bool,
    junit: Option<OutputFile>,
    /// Kept only for the JUnit file, each with its name there.
    outcomes: RefCell<Vec<(String, Result<Verdict>)>>,
    home: Home,
    /// The goal that the case at hand is from, if this home has it.
    goal_id: RefCell<Option<String>>,
    /// Opened for the first event. There is none inside a goal's run, which keeps its own record.
    store: OnceCell<Option<Store>>,
}

impl Display {
    pub fn new(args: &Run, common: &Common, home: &Home) -> Result<Self> {
        Ok(Self {
            json: common.json,
            markdown: args.markdown,
            junit: OutputFile::if_named(&args.junit)?,
            outcomes: RefCell::default(),
            home: home.clone(),
            goal_id: RefCell::default(),
            store: OnceCell::new(),
        })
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
            _ = store.record(self.goal_id.borrow().as_deref(), None, tagged).inspect_err(warn)
        });
    }

    pub fn begin(&self, case: &Case) {
        let is_known = |id: &String| self.store().is_some_and(|store| matches!(store.get(id), Ok(Some(_))));
        self.goal_id.replace(case.goal_id.clone().filter(is_known));
    }

    /// `line` is where the case began on stdin.
    pub fn outcome(&self, outcome: Result<Verdict>, line: Option<usize>) -> Exit {
        let place = line.map(|line| format!("line {line}"));
        let exit = match &outcome {
            Ok(verdict) => self.verdict(verdict, line),
            Err(error) => {
                ddc_term::report(&place.iter().fold(error.clone(), |error, place| error.within(place)))
            }
        };
        if self.junit.is_some() {
            self.outcomes.borrow_mut().push((place.unwrap_or("ddc-judge".into()), outcome));
        }
        exit
    }

    fn verdict(&self, verdict: &Verdict, line: Option<usize>) -> Exit {
        let goal_id = self.goal_id.borrow().clone();
        let kind = if goal_id.is_some() { "second_opinion" } else { "verdict" };
        self.record(&json!({"kind": kind, "data": {"verdict": verdict}}));
        if self.json {
            let mut document = json!(verdict);
            line.into_iter().for_each(|line| document["line"] = line.into());
            ddc_term::print_json(&document);
        } else if self.markdown {
            ddc_term::print_exactly(&ddc_audit::verdict_as_markdown(verdict));
        } else {
            print(
                verdict,
                goal_id.map(|id| format!("goal {id}")).or(line.map(|line| format!("line {line}"))),
            );
        }
        Exit::yes_if(verdict.pass)
    }

    pub fn write_junit(&self) -> Result<()> {
        let outcomes = self.outcomes.borrow();
        let results = outcomes.iter().map(|(name, outcome)| Results {
            name: name.clone(),
            pass: outcome.as_ref().ok().map(|verdict| verdict.pass),
            reason: outcome.as_ref().map_or_else(ToString::to_string, |verdict| verdict.feedback.clone()),
            verdict: outcome.as_ref().ok(),
        });
        self.junit.as_ref().map_or(Ok(()), |file| file.write(&ddc_audit::junit(results)?))
    }
}

fn warn(error: &Error) {
    ddc_term::note(&format!("This is not on the record: {error}"));
}

fn print(verdict: &Verdict, place: Option<String>) {
    let mut page = Page::default();
    let (tone, label) = if verdict.pass { (Tone::Good, "Accepted:") } else { (Tone::Bad, "Rejected:") };
    let place = place.map(|place| place + ", ").unwrap_or_default();
    page.line(tone, label, &format!("{place}by {} at the {} stage", verdict.judge, verdict.stage));
    verdict.rulings().for_each(|(name, pass, reason)| page.marked(Some(pass), &format!("{name}: {reason}")));
    if verdict.aspects.is_empty() {
        page.line(Tone::Plain, " ", &verdict.feedback);
    }
    page.print();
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
