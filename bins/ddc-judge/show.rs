//! Progress and verdicts, for a person or a script.

use ddc_core::event::{Observation, Progress, Sink};
use ddc_core::verdict::Verdict;
use ddc_term::{Common, Exit, Page, Tone};
use serde_json::json;

pub struct Display {
    json: bool,
}

impl Display {
    pub fn new(common: &Common) -> Self {
        Self { json: common.json }
    }

    /// `line` is where the case began on stdin.
    pub fn verdict(&self, verdict: &Verdict, line: Option<usize>) -> Exit {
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
    fn observe(&self, _: Observation) {}

    fn progress(&self, progress: Progress<'_>) {
        if let Progress::Action(text) | Progress::Notice(text) = progress {
            ddc_term::note(&ddc_core::text::one_line(text, 300));
        }
    }
}
