//! Printing verdicts as text, JSON, Markdown or JUnit XML.

use std::cell::RefCell;

use ddc_core::Result;
use ddc_core::goal::Review;
use ddc_core::verdict::Verdict;
use ddc_report::JunitSuite;
use ddc_store::Home;
use ddc_term::{Common, Exit, OutputFile, Page, Tone};
use serde_json::json;

use crate::cli::JudgeRunArgs;
use crate::recorder::StoreRecorder;

pub struct VerdictPrinter {
    json: bool,
    markdown: bool,
    junit: Option<OutputFile>,
    /// The outcomes are kept only for the JUnit file, each with the name that it has there.
    outcomes: RefCell<Vec<(String, Result<Review>)>>,
    pub recorder: StoreRecorder,
}

impl VerdictPrinter {
    pub fn new(args: &JudgeRunArgs, common: &Common, home: &Home) -> Result<Self> {
        Ok(Self {
            json: common.json,
            markdown: args.markdown,
            junit: OutputFile::if_named(&args.junit)?,
            outcomes: RefCell::default(),
            recorder: StoreRecorder::new(home),
        })
    }

    /// `line` is where the case began on stdin.
    pub fn outcome(&self, outcome: Result<Review>, line: Option<usize>) -> Exit {
        let place = line.map(|line| format!("line {line}"));
        let exit = match &outcome {
            Ok(review) => self.verdict(review, line),
            Err(error) => {
                ddc_term::report(&place.iter().fold(error.clone(), |error, place| error.within(place)))
            }
        };
        if self.junit.is_some() {
            self.outcomes.borrow_mut().push((place.unwrap_or("ddc-judge".into()), outcome));
        }
        exit
    }

    fn verdict(&self, review: &Review, line: Option<usize>) -> Exit {
        let (verdict, pass) = (&review.verdict, decision(review));
        let goal_id = pass.and_then(|_| self.recorder.verdict(verdict));
        if self.json {
            let mut document = json!(verdict);
            if let Some(fields) = document.as_object_mut().filter(|_| pass.is_none()) {
                fields.shift_remove("pass");
            }
            line.into_iter().for_each(|line| document["line"] = line.into());
            ddc_term::print_json(&document);
        } else if self.markdown {
            ddc_term::print_exactly(&ddc_report::verdict_as_markdown(verdict, pass));
        } else {
            print(
                verdict,
                pass,
                goal_id.map(|id| format!("goal {id}")).or(line.map(|line| format!("line {line}"))),
            );
        }
        pass.map_or(Exit::Paused, Exit::yes_if)
    }

    pub fn write_junit(&self) -> Result<()> {
        let outcomes = self.outcomes.borrow();
        let results = outcomes.iter().map(|(name, outcome)| JunitSuite {
            name: name.clone(),
            pass: outcome.as_ref().ok().and_then(decision),
            reason: outcome
                .as_ref()
                .map_or_else(ToString::to_string, |review| review.verdict.feedback.clone()),
            verdict: outcome.as_ref().ok().map(|review| &review.verdict),
        });
        self.junit.as_ref().map_or(Ok(()), |file| file.write(&ddc_report::junit(results)?))
    }
}

/// `None` if a person must decide.
fn decision(review: &Review) -> Option<bool> {
    (!review.is_undecided()).then_some(review.verdict.pass)
}

fn print(verdict: &Verdict, pass: Option<bool>, place: Option<String>) {
    let mut page = Page::default();
    let (tone, label) = match pass {
        Some(true) => (Tone::Good, "Accepted:"),
        Some(false) => (Tone::Bad, "Rejected:"),
        None => (Tone::Waiting, "Undecided:"),
    };
    let place = place.map(|place| place + ", ").unwrap_or_default();
    page.line(tone, label, &format!("{place}by {} at the {} stage", verdict.judge, verdict.stage));
    verdict.rulings().for_each(|(name, pass, reason)| page.marked(Some(pass), &format!("{name}: {reason}")));
    if verdict.aspects.is_empty() {
        page.line(Tone::Plain, " ", &verdict.feedback);
    }
    ddc_term::story::proof(&mut page, verdict.proof.as_deref());
    page.print();
}
