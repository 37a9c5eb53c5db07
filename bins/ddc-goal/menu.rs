//! A pause as a question to the person at the terminal.

use ddc_core::Result;
use ddc_core::goal::{Decision, Goal, PendingApproval};
use ddc_core::usage::Cap;
use ddc_goal::Goals;
use ddc_term::Interrupt;

use crate::{App, decide, inspect};

#[derive(Clone)]
enum Choice {
    Decide(Decision),
    Changes,
    Preview,
    Leave,
}

/// The goal after the person's decision, or `None` if they leave it paused.
pub async fn ask(app: &App, goals: &Goals, goal: &Goal, interrupt: &Interrupt) -> Result<Option<Goal>> {
    let choices = choices(goal);
    let labels = Vec::from_iter(choices.iter().map(|(label, _)| *label));
    loop {
        let chosen = interrupt
            .choose("Your decision", &labels)
            .map_or(Choice::Leave, |position| choices[position].1.clone());
        let shown = match chosen {
            Choice::Decide(decision) => {
                let is_takeover = matches!(decision, Decision::Takeover { .. });
                return goals.decide(&goal.id, decision).map(|goal| (!is_takeover).then_some(goal));
            }
            Choice::Changes => inspect::diff(app, &goal.id, None, None),
            Choice::Preview => decide::preview(app, &goal.id).await,
            Choice::Leave => return Ok(None),
        };
        shown.err().iter().for_each(|error| _ = ddc_term::report(error));
    }
}

/// The first is what a stray Enter picks, so it changes nothing.
fn choices(goal: &Goal) -> Vec<(&'static str, Choice)> {
    let (state, decide) = (&goal.state, Choice::Decide);
    let mut choices = vec![("Leave it paused", Choice::Leave)];
    match state.ask() {
        Some(PendingApproval::Tests) => choices.extend([
            ("Approve the changes to the tests", decide(Decision::Approve)),
            ("Refuse them, and retry", decide(Decision::Deny)),
        ]),
        Some(PendingApproval::Loss) => choices.extend([
            ("Keep what is mine, and take the rest", decide(Decision::Deny)),
            ("Allow it", decide(Decision::Approve)),
        ]),
        Some(_) => choices
            .extend([("Approve, and start", decide(Decision::Approve)), ("Deny", decide(Decision::Deny))]),
        // With the money gone, only `resume` with a higher cap would get anywhere.
        None if state.spent_flag().is_some() => {}
        None => choices.push(("Carry on", decide(Decision::Retry { cap: Cap::default() }))),
    }
    choices.extend(
        state.works().any(|work| !work.changes.is_empty()).then_some(("Show the changes", Choice::Changes)),
    );
    choices.extend(
        state
            .spent_flag()
            .is_none()
            .then_some(("Preview what carrying on would mean (one model call)", Choice::Preview)),
    );
    choices.extend([
        ("Mark it done", decide(Decision::Done)),
        ("Take it over", decide(decide::takeover())),
        ("Give it up", decide(Decision::Cancel)),
    ]);
    choices
}
