//! What a person, or a reader of `--events`, sees while a goal runs.

use std::cell::Cell;

use ddc_core::evidence::ToolStatus;
use ddc_core::goal::{Effect, Input, State};
use ddc_core::team::{GateDecision, TeamInput};
use ddc_core::usage::Spend;
use ddc_event::{Event, Progress, Watcher};
use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::common::Common;
use crate::live::{Live, above_live_lines};
use crate::output::print_json;

pub struct Narrator {
    common: Common,
    live: Live,
    streams_events: bool,
    /// The sum over the calls that have ended.
    spent: Cell<Spend>,
}

impl Narrator {
    pub fn new(common: &Common, streams_events: bool) -> Self {
        Self { common: common.clone(), live: Live::start(), streams_events, spent: Cell::default() }
    }

    fn tell_of_input(&self, id: &str, input: &Input, state: &State) {
        match input {
            Input::BaselineTaken(baseline) if !baseline.checks.is_empty() => {
                let passing = baseline.checks.iter().filter(|check| check.passed()).count();
                let checks = ddc_text::count(baseline.checks.len(), "check");
                self.live.log(&format!("Before any work: {passing} of {checks} passing"));
            }
            Input::Verdict(review) => {
                let (verdict, round) = (&review.verdict, state.rounds.len());
                let word = match verdict.pass {
                    true => "accepted",
                    false if review.is_undecided() => "left to you",
                    false => "rejected",
                };
                let feedback = review.gist(200);
                self.live.log(&format!("Round {round} {word} ({}): {feedback}", verdict.stage));
            }
            Input::StageFailed(failure) if state.pause.is_none() => {
                let time = state.retries.retry_at.map(|time| {
                    time.to_zoned_datetime(TimeZone::system()).strftime("%a %H:%M:%S").to_string()
                });
                let failure = ddc_text::one_line(&failure.to_string(), 300);
                self.live.log(&format!(
                    "Waiting until {} to try again, at no cost in rounds: {failure}",
                    time.unwrap_or_default()
                ));
            }
            Input::ApprovalRequested(request) => {
                let [approve, deny] =
                    ["approve", "deny"].map(|answer| self.common.suggest(&format!("ddc-goal {answer} {id}")));
                let wish = if request.lasts { "a grant of" } else { "one use of" };
                self.live.log(&format!(
                    "The worker waits for {wish} {}: {}\nAnswer with `{approve}` or `{deny}`.",
                    request.tool, request.detail
                ));
            }
            Input::Team(TeamInput::TeamGate(ruling)) if ruling.decision == GateDecision::Solo => {
                self.live.log(&format!("One worker does this round, and no team ({})", ruling.reason));
            }
            Input::Team(TeamInput::TeamDegraded { step, spawns_left }) => {
                self.live.log(&format!(
                    "With {} left, the team gives up {step}",
                    ddc_text::count(*spawns_left, "spawn")
                ));
            }
            Input::Team(TeamInput::RoleStarted(start)) => {
                let tasks = ddc_text::one_line(&ddc_text::some_of(&start.tasks, 10, ", "), 200);
                self.live.log(
                    format!("{} starts on {}: {tasks}", start.member_id, start.binding.name())
                        .trim_end_matches(": "),
                );
            }
            Input::Team(TeamInput::RoleTurn(turn)) => {
                let handed_off = turn.packets.iter().map(|packet| packet.packet_id.as_str());
                let reasons = turn.opinion.iter().flat_map(|opinion| &opinion.reasons).map(String::as_str);
                let detail = ddc_text::one_line(&ddc_text::some_of(handed_off.chain(reasons), 10, "; "), 200);
                self.live
                    .log(format!("{} {}: {detail}", turn.member_id, turn.summary()).trim_end_matches(": "));
            }
            Input::GoalSplit { sub_goals } => sub_goals.iter().for_each(|part| {
                self.live.log(&format!("Sub-goal {}: {}", part.id, ddc_text::one_line(&part.goal, 200)))
            }),
            Input::ApprovalExpired {} => self.live.log("Nobody answered in time, so the request is denied"),
            _ => {}
        }
    }

    fn tell_of_event(&self, event: &Event) {
        self.live.log(&match event {
            Event::ToolCall(call) if call.status == ToolStatus::Denied => {
                format!("Denied: {}", call.summary())
            }
            Event::ConfinementDenied { message } => format!("Note: {message}"),
            Event::GitSettingsWithheld { files } => {
                format!("Note: the worker's changes to {} stay out of your repository", files.join(", "))
            }
            Event::PlanDiscarded { reason } => {
                format!("The goal is done whole, since its split is of no use: {reason}")
            }
            Event::DispatchGuardTripped { until, .. } => format!(
                "Waiting {} s: more turns have started lately than [dispatch_guard] allows",
                until.duration_since(Timestamp::now()).as_secs_f64().ceil()
            ),
            Event::AdmissionQueued { ahead } => format!("Waiting for a free place, behind {ahead}"),
            Event::WorkerQuiet { minutes } => {
                format!("Still running, after {minutes} minutes with no sign of progress")
            }
            Event::WorkerFailover { from, to, detail } => {
                format!("{to} works in place of {from}: {}", ddc_text::one_line(detail, 200))
            }
            Event::TeamRefused(refusal) => {
                format!("No team: {}", ddc_core::Error::from(refusal.clone()))
            }
            Event::TeamPacketSkipped { member_id, refusal } => {
                format!(
                    "{member_id} had a packet refused: {}",
                    ddc_text::one_line(&ddc_core::Error::from(refusal.clone()).message, 200)
                )
            }
            Event::ArtifactsArchived { folder, files } => {
                format!("Archived {} in {folder}", ddc_text::count(files.len(), "artifact"))
            }
            _ => return,
        });
    }

    fn show_stage(&self, id: &str, input: &Input, state: &State) {
        self.spent.set(state.spend);
        self.live.spend(state.spend.to_string());
        self.tell_of_input(id, input, state);
        let stage = match state.effect() {
            None | Some(Effect::Begin | Effect::StartRound { .. }) => return,
            Some(Effect::DraftPlan) => return self.live.stage("Planning"),
            Some(Effect::SaveStart | Effect::RunOpeningChecks { .. }) => {
                return self.live.stage("Getting ready");
            }
            Some(_) if state.retries.retry_at.is_some_and(|time| time > Timestamp::now()) => "waiting",
            Some(Effect::RunWorker { .. }) => "working",
            Some(Effect::Judge { .. }) => "judging",
        };
        self.live.stage(&format!("Round {}/{}: {stage}", state.round(), state.round_cap));
    }
}

impl Watcher for Narrator {
    fn recorded(&self, entry: &ddc_event::Entry, state: Option<&State>) {
        if self.streams_events {
            above_live_lines(|| print_json(&entry.stored));
        }
        match (&entry.event, state) {
            (Event::Input(input), Some(state)) => {
                self.show_stage(entry.stored.goal_id.as_deref().unwrap_or_default(), input, state)
            }
            (event, _) => self.tell_of_event(event),
        }
    }

    fn for_concurrent_goal(&self, goal_id: &str) -> Option<Box<dyn Watcher + Send>> {
        Some(Box::new(Narrator {
            live: Live::labelled(format!("{goal_id} ")),
            spent: Cell::default(),
            common: self.common.clone(),
            streams_events: self.streams_events,
        }))
    }
}

impl ddc_event::ProgressListener for Narrator {
    fn progress(&self, progress: Progress<'_>) {
        match progress {
            Progress::Action(action) => self.live.action(action),
            Progress::Said(_)
            | Progress::ToolStarted { .. }
            | Progress::ToolEnded { .. }
            | Progress::ToolOutput(_) => {}
            Progress::Notice(text) => self.live.say(text),
            Progress::Usage { so_far, .. } => {
                let mut spend = self.spent.get();
                spend.charge(so_far, false);
                self.live.spend(spend.to_string());
            }
        }
    }
}
