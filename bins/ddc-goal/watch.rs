//! What a person, or a reader of `--events`, sees while a goal runs.

use std::cell::Cell;

use ddc_core::event::{Event, Progress};
use ddc_core::goal::{Effect, Input, State};
use ddc_core::text;
use ddc_core::usage::Spend;
use ddc_goal::Watcher;
use ddc_term::Live;
use jiff::tz::TimeZone;

use crate::cli::Stream;

pub struct Display {
    live: Live,
    streams_events: bool,
    /// Over the calls that have ended.
    spent: Cell<Spend>,
}

impl Display {
    pub fn new(stream: &Stream) -> Self {
        Self { live: Live::start(), streams_events: stream.events, spent: Cell::default() }
    }

    fn tell(&self, input: &Input, state: &State) {
        match input {
            Input::BaselineTaken(baseline) if !baseline.checks.is_empty() => {
                let passing = baseline.checks.iter().filter(|check| check.passed()).count();
                let checks = text::count(baseline.checks.len(), "check");
                self.live.log(&format!("Before any work: {passing} of {checks} passing"));
            }
            Input::Verdict(review) => {
                let (verdict, round) = (&review.verdict, state.rounds.len());
                let word = if verdict.pass { "accepted" } else { "rejected" };
                let feedback = text::one_line(&verdict.feedback, 200);
                self.live.log(&format!("Round {round} {word} ({}): {feedback}", verdict.stage));
            }
            Input::StageFailed(failure) if state.pause.is_none() => {
                let time = state.retry_at.map(|time| {
                    time.to_zoned_datetime(TimeZone::system()).strftime("%a %H:%M:%S").to_string()
                });
                let failure = text::one_line(&failure.to_string(), 300);
                self.live.log(&format!(
                    "Waiting until {} to try again, at no cost in rounds: {failure}",
                    time.unwrap_or_default()
                ));
            }
            _ => {}
        }
    }
}

impl Watcher for Display {
    fn recorded(&self, event: &Event) {
        if self.streams_events {
            ddc_term::print_json(event);
        }
    }

    fn moved(&self, input: &Input, state: &State) {
        self.spent.set(state.spend);
        self.live.spend(state.spend.to_string());
        self.tell(input, state);
        let stage = match state.effect() {
            None | Some(Effect::Begin | Effect::StartRound { .. }) => return,
            Some(Effect::SaveStart | Effect::RunOpeningChecks { .. }) => {
                return self.live.stage("Getting ready");
            }
            Some(Effect::RunWorker { .. }) => "working",
            Some(Effect::Judge { .. }) => "judging",
        };
        self.live.stage(&format!("Round {}/{}: {stage}", state.round(), state.round_cap));
    }

    fn progress(&self, progress: Progress<'_>) {
        match progress {
            Progress::Action(action) => self.live.action(action),
            Progress::Notice(text) => self.notice(text),
            Progress::Usage(so_far) => {
                let mut spend = self.spent.get();
                spend += so_far;
                self.live.spend(spend.to_string());
            }
        }
    }

    fn notice(&self, text: &str) {
        self.live.say(text);
    }
}
