//! An event in one line, for a person.

use ddc_core::goal::{Baseline, Decision, Evidence, Input, InputKind, Work};
use ddc_core::team::TeamInput;
use ddc_core::usage::{Spend, Usage};
use ddc_core::verdict::Verdict;
use ddc_event::{Entry, Event, EventKind};
use serde_json::{Value, json};

const LONGEST: usize = 200;

/// The kinds of event that a later one repeats, and that `log` therefore hides.
pub const BOOKKEEPING: &[&str] = &[
    InputKind::CallStarted.into_str(),
    InputKind::CallProgressed.into_str(),
    InputKind::StartSaved.into_str(),
    InputKind::WorktreeCreated.into_str(),
    InputKind::SubGoalCharged.into_str(),
    EventKind::ResultKept.into_str(),
    EventKind::GoalJoinedRun.into_str(),
    EventKind::JudgeParseShadow.into_str(),
    EventKind::RoleOutcome.into_str(),
    EventKind::RoundObserved.into_str(),
];

pub fn gist(entry: &Entry) -> String {
    let mut parts = particulars(entry).unwrap_or_else(|| all_fields(entry));
    parts.retain(|part| !part.is_empty());
    let line = ddc_text::one_line(&parts.join(", "), LONGEST);
    match entry.state.as_ref().and_then(|state| state.pause.as_ref()) {
        Some(pause) => format!("{line} [paused: {}]", pause.reason).trim_start().to_owned(),
        None => line,
    }
}

/// `None` for an event whose fields speak for themselves.
fn particulars(entry: &Entry) -> Option<Vec<String>> {
    Some(match &entry.event {
        Event::Input(input) => return of_input(input, entry.round),
        Event::GoalCreated(created) => vec![created.contract.goal.clone()],
        Event::ToolCall(call) => {
            vec![
                call.member_id.clone().unwrap_or_default(),
                format!("[{}] {}: {}", call.status, call.tool, call.input),
            ]
        }
        Event::EvalRun(run) => {
            vec![format!("{} {}", run.role, run.requested), run.case.clone(), spend(run.usage, run.estimated)]
        }
        Event::SecondOpinion { verdict } => {
            vec![ruling(verdict, &ddc_text::both_ends(&verdict.feedback, 140))]
        }
        Event::RunEnded { summary, .. } => summary.to_string().lines().take(1).map(str::to_owned).collect(),
        Event::OperatorNote { text } => vec![text.clone()],
        Event::TeamHandoff { member_id, to_role, packet_id, .. } => {
            vec![format!("{member_id} to {to_role}: {packet_id}")]
        }
        Event::Forecast(forecast) => {
            vec![format!(
                "{:.0}% to be accepted ({})",
                100.0 * forecast.accept_probability,
                plain(&json!(forecast.source))
            )]
        }
        Event::ArtifactReceipts { receipts } => vec![ddc_text::count(receipts.len(), "receipt")],
        Event::External(fields) => vec![json!(fields).to_string()],
        _ => return None,
    })
}

fn of_input(input: &Input, round: Option<u32>) -> Option<Vec<String>> {
    let changed = |work: &Work| format!("{} changed", ddc_text::count(work.changes.len(), "file"));
    Some(match input {
        Input::Team(input) => return of_team_input(input),
        Input::BaselineTaken(Baseline { checks, .. })
        | Input::EvidenceGathered(Evidence { checks, .. })
        | Input::VerdictDeferred(Evidence { checks, .. }) => {
            let passing = checks.iter().filter(|check| check.passed()).count();
            Vec::from_iter(
                (!checks.is_empty())
                    .then(|| format!("{passing} of {} passing", ddc_text::count(checks.len(), "check"))),
            )
        }
        Input::GoalStarted {} | Input::RoundStarted { .. } => vec![format!("round {}", round?)],
        Input::CallStarted(call) | Input::CallProgressed(call) | Input::ModelCall(call) => vec![
            format!("{} {}", call.role, call.requested),
            spend(call.usage, call.estimated),
            call.failure.as_ref().map(|failure| failure.message.clone()).unwrap_or_default(),
        ],
        Input::WorkFinished { work, .. } => vec![changed(work), work.account.reply.clone()],
        Input::WorkAmended(work) => vec![changed(work)],
        Input::Verdict(review) => vec![ruling(&review.verdict, &review.gist(140))],
        Input::StageFailed(failure) => vec![format!("{}: {}", plain(&json!(failure.kind)), failure.message)],
        Input::Interrupted { lost, .. } => vec![if *lost { "its driver died" } else { "by a signal" }.into()],
        Input::OperatorDecision(decision) => match decision {
            // Both `retry` and `resume` decide this.
            Decision::Retry { .. } => vec!["carry on".into()],
            Decision::Steer { text: detail, .. } | Decision::Takeover { by: detail } => {
                vec![decision.to_string(), detail.clone()]
            }
            _ => vec![decision.to_string()],
        },
        Input::GoalSplit { sub_goals } => vec![ddc_text::count(sub_goals.len(), "sub-goal")],
        _ => return None,
    })
}

fn of_team_input(input: &TeamInput) -> Option<Vec<String>> {
    Some(match input {
        TeamInput::TeamGate(ruling) => vec![format!("{} ({})", ruling.decision, ruling.reason)],
        TeamInput::RoleStarted(start) => {
            let model = start.binding.model.as_deref().unwrap_or_default();
            vec![format!("{} on {} {model}", start.member_id, start.binding.runtime)]
        }
        TeamInput::RoleTurn(turn) => vec![
            format!("{} {}", turn.member_id, turn.outcome),
            turn.opinion.as_ref().map(|opinion| opinion.verdict.to_string()).unwrap_or_default(),
            turn.error.clone().unwrap_or_default(),
        ],
        _ => return None,
    })
}

/// Names each field. An event that this version does not know is shown as it is stored.
fn all_fields(entry: &Entry) -> Vec<String> {
    let fields = if entry.event == Event::Unknown {
        entry.stored.data.clone()
    } else {
        json!(entry.event)["data"].take()
    };
    fields
        .as_object()
        .into_iter()
        .flatten()
        .map(|(name, value)| format!("{name}: {}", plain(value)))
        .collect()
}

fn ruling(verdict: &Verdict, feedback: &str) -> String {
    let word = if verdict.pass { "accepted" } else { "rejected" };
    format!("{word} by {} ({}): {feedback}", verdict.judge, verdict.stage)
}

/// A string without its quotes, and anything else as JSON.
fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

fn spend(usage: Usage, is_estimate: bool) -> String {
    let mut spend = Spend::default();
    spend.charge(usage, is_estimate);
    spend.to_string()
}
