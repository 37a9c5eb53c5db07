//! A pause as a question to the person at the terminal.

use ddc_core::Result;
use ddc_core::goal::{Decision, Goal, PendingApproval};
use ddc_core::usage::Cap;
use ddc_goal::WritableHome;
use ddc_term::Interrupt;

use crate::decide::{self};
use crate::inspect;
use crate::session::Session;

#[derive(Clone)]
enum MenuChoice {
    Decide(Decision),
    Changes,
    Preview,
    Leave,
}

/// The goal after the person's decision, or `None` if they leave it paused.
pub async fn ask(
    session: &Session,
    home: &WritableHome,
    goal: &Goal,
    interrupt: &Interrupt,
) -> Result<Option<Goal>> {
    let choices = choices(goal);
    let labels = Vec::from_iter(choices.iter().map(|(label, _)| *label));
    loop {
        let chosen = interrupt
            .choose("Your decision", &labels)
            .map_or(MenuChoice::Leave, |position| choices[position].1.clone());
        let shown = match chosen {
            MenuChoice::Decide(decision) => {
                let is_takeover = matches!(decision, Decision::Takeover { .. });
                return ddc_goal::decide(home, &goal.id, decision).map(|goal| (!is_takeover).then_some(goal));
            }
            MenuChoice::Changes => inspect::diff(session, &goal.id, None, None),
            MenuChoice::Preview => decide::preview(session, &goal.id).await,
            MenuChoice::Leave => return Ok(None),
        };
        shown.err().iter().for_each(|error| _ = ddc_term::report(error));
    }
}

/// A stray Enter picks the first choice, so that one changes nothing.
fn choices(goal: &Goal) -> Vec<(&'static str, MenuChoice)> {
    let (state, decide) = (&goal.state, MenuChoice::Decide);
    let mut choices = vec![("Leave it paused", MenuChoice::Leave)];
    match state.pending_approval() {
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
        state.works().any(|work| work.has_changes).then_some(("Show the changes", MenuChoice::Changes)),
    );
    choices.extend(
        state
            .spent_flag()
            .is_none()
            .then_some(("Preview what carrying on would mean (one model call)", MenuChoice::Preview)),
    );
    choices.extend([
        ("Mark it done", decide(Decision::Done)),
        ("Take it over", decide(decide::takeover())),
        ("Give it up", decide(Decision::Cancel)),
    ]);
    choices
}
