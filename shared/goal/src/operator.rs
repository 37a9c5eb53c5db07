//! A person's decisions about a goal.

use ddc_core::goal::{Decision, Goal, Input, Refused, Status};
use ddc_core::{Error, Result};
use ddc_event::Event;
use ddc_store::GoalEvents;
use ddc_workspace::Snapshots;

use crate::recovery::find_goal;
use crate::sub_goals::{end_sub_goals, wake_parent};
use crate::writable_home::WritableHome;

const LONGEST_TEXT: usize = 4_000;

/// Deciding the same thing twice changes nothing.
pub fn decide(home: &WritableHome, id: &str, mut decision: Decision) -> Result<Goal> {
    let goal = find_goal(home, id)?;
    check_decision(home, &goal, &decision)?;
    // Open until the direction is stored, so that its true text is not pruned for being nobody's.
    let _snapshots = match &mut decision {
        Decision::Steer { text, unmasked } if ddc_redact::contains_secret(text) => {
            let snapshots = Snapshots::open(home.dir())?;
            *unmasked = Some(snapshots.save_private(text.clone().into_bytes())?);
            Some(snapshots)
        }
        _ => None,
    };
    let status = match home.store.apply(&goal.id, Input::OperatorDecision(decision.clone()))? {
        Ok((state, _)) => {
            let goal = Goal { state, ..goal };
            end_sub_goals(home, &goal.state)?;
            if !matches!(decision, Decision::Steer { .. }) {
                wake_parent(&home.store, &goal)?;
            }
            return Ok(goal);
        }
        Err(Refused(status)) => status,
    };
    let is_already_so = match &decision {
        Decision::Retry { .. } => status == Status::Pending,
        Decision::Done => status == Status::Done,
        Decision::Cancel => status == Status::Cancelled,
        Decision::Stop { .. } => status == Status::Cancelled || goal.state.stop.is_some(),
        Decision::Approve | Decision::Deny => {
            let is_overdue = goal.state.permissions.waiting().is_some()
                || status == Status::Cancelled && decision == Decision::Approve;
            !is_overdue && GoalEvents::of(&home.store, &goal.id).last_decision()?.as_ref() == Some(&decision)
        }
        Decision::Takeover { .. } => status == Status::NeedsHuman,
        Decision::Steer { .. } => false,
    };
    let hint = match decision {
        _ if is_already_so => return Ok(goal),
        _ if goal.state.has_ended() => "it has ended; create a new goal",
        Decision::Approve | Decision::Deny => "it is not waiting for an approval",
        Decision::Retry { .. } if status == Status::NeedsHuman => "its start needs `approve` or `deny`",
        Decision::Cancel => "use `ddc-goal stop` for a goal that is running",
        _ => "this decision is for a goal that is paused for a person",
    };
    Err(Error::input(format!("cannot {decision} goal {}: it is {status}", goal.id)).hint(hint))
}

/// For a direction, this also learns the secrets of the goal's env files, which it may quote.
pub fn check_decision(home: &WritableHome, goal: &Goal, decision: &Decision) -> Result<()> {
    let Decision::Steer { text, .. } = decision else { return Ok(()) };
    check_length(text)?;
    ddc_workspace::register_secrets_in(goal.setup.target_root());
    if let Some(start) = goal.state.start().filter(|_| !goal.state.has_ended()) {
        home.workspace(&goal.setup.root)?.snapshots().register_secrets_of(start)?;
    }
    if ddc_redact::contains_secret(text) && home.store.remote_assignment(&goal.id)?.is_some() {
        return Err(Error::input("the direction holds a secret, so it cannot go to another host")
            .hint("set that on the workers, and name its variable in the direction"));
    }
    Ok(())
}

/// A note is for people. No model is shown it.
pub fn add_note(home: &WritableHome, goal: &Goal, text: String) -> Result<()> {
    check_length(&text)?;
    home.store.record_durably(&goal.id, &Event::OperatorNote { text }).map(drop)
}

fn check_length(text: &str) -> Result<()> {
    match text.trim().chars().count() {
        1..=LONGEST_TEXT => Ok(()),
        length => Err(Error::input(format!("the text has {length} characters"))
            .hint(format!("write 1 to {LONGEST_TEXT}"))),
    }
}
