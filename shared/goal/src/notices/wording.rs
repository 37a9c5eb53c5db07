//! What a notice says.

use std::time::Duration;

use ddc_core::Result;
use ddc_core::goal::{Goal, Input, Status};
use ddc_event::{Entry, Event};
use ddc_store::{CriteriaLedger, GoalHistory, StoreReader};
use jiff::Timestamp;
use serde_json::{Value, json};

/// A notice that is sent later than this says when its event happened.
const LATE: Duration = Duration::from_secs(60);
const DETAIL_CHARACTERS: usize = 300;

/// The event's JSON, with the goal's title, its status and a few lines for a person added.
pub fn notice_for(store: &StoreReader, entry: &Entry) -> Result<Value> {
    if let Event::RunEnded { summary, .. } = &entry.event {
        let mut notice = json!(entry.stored);
        notice["text"] = format!("The run is over: {summary}").into();
        return Ok(notice);
    }
    let goal = store.find(entry.stored.goal_id.as_deref().unwrap_or_default())?;
    let status = entry.state.as_ref().map_or(Status::InProgress, |state| state.status);
    let (news, detail) = news(entry, status, &goal, &GoalHistory::load(store, &goal.id, &goal.state)?);
    let (title, time) = (ddc_text::one_line(&goal.contract.goal, 120), entry.stored.time);
    let when = if time + LATE < Timestamp::now() { format!("At {time:.0}: ") } else { String::new() };
    let mut notice = json!(entry.stored);
    notice["text"] = format!("{when}Goal {} {news}: {title}\n{detail}", goal.id).trim().into();
    notice["goal"] = title.into();
    notice["status"] = status.to_string().into();
    Ok(notice)
}

/// The end of a sentence that begins with the goal's id, and the lines that follow it.
fn news(entry: &Entry, status: Status, goal: &Goal, history: &GoalHistory) -> (String, String) {
    let (id, short) = (&goal.id, |text: &str| ddc_text::one_line(text, DETAIL_CHARACTERS));
    let round = format!("round {} of {}", entry.round.unwrap_or(goal.state.round()), goal.state.round_cap);
    let feedback = match &entry.event {
        Event::Input(Input::Verdict(review)) => short(&review.verdict.feedback),
        _ => String::new(),
    };
    match (&entry.event, status, entry.state.as_ref().and_then(|state| state.pause.as_ref())) {
        (Event::Input(Input::ApprovalRequested(request)), ..) => (
            format!("asks to use {}; answer with `ddc-goal approve {id}` or `deny`", short(&request.tool)),
            short(&request.detail),
        ),
        (Event::WorkerQuiet { minutes }, ..) => {
            (format!("is still running, after {minutes:?} minutes with no sign of progress"), String::new())
        }
        (Event::TeamRoundStarted { estimated_minutes }, ..) => (
            format!("has a team at work on {round}"),
            estimated_minutes
                .map(|minutes| format!("A rough guess is {minutes} minutes."))
                .unwrap_or_default(),
        ),
        (_, _, Some(pause)) => {
            let self_report = CriteriaLedger::of(goal, history).lines().unwrap_or_default();
            (
                format!("needs you ({}); see `ddc-goal show {id}`", pause.reason),
                format!("{}\n{}", short(&pause.detail), short(&self_report)),
            )
        }
        (_, Status::InProgress, _) | (Event::Input(Input::GoalStarted {}), Status::Revising, _) => {
            (format!("is at work on {round}"), String::new())
        }
        (_, Status::Review, _) => ("is in review".to_owned(), String::new()),
        (_, Status::Revising, _) => (format!("was rejected in {round}, and goes again"), feedback),
        (_, Status::Done, _) => ("is done".to_owned(), short(history.last_reply())),
        (_, status, _) => (format!("is {status}"), feedback),
    }
}
