//! The subcommands with which a person has a say in a goal.

use ddc_core::Result;
use ddc_core::goal::Decision;
use ddc_goal::{ApplyOptions, GoalRecord};
use ddc_term::{Exit, Interrupt, Narrator};
use serde_json::json;

use crate::cli::Stream;
use crate::{App, drive};

pub async fn decide(app: &App, id: &str, decision: Decision) -> Result<Exit> {
    let (goals, is_direction) = (app.goals()?, matches!(decision, Decision::Steer { .. }));
    let goal = goals.find(id)?;
    if app.abroad.forward(app, &goals, &goal.id, &decision).await? {
        match app.common.json {
            true => ddc_term::print_json(&GoalRecord {
                away: goals.whereabouts(&goal.id)?,
                ..GoalRecord::from(&goal)
            }),
            false => {
                ddc_term::print(&format!("Sent to goal {}. `ddc-goal resume {0}` waits for it.", goal.id))
            }
        }
        return Ok(Exit::Yes);
    }
    let goal = goals.deliver(goals.decide(id, decision)?, &Narrator::new(&app.common, false)).await?;
    if is_direction && !app.common.json {
        ddc_term::print(&format!("Queued for the worker's next turn on goal {}.", goal.id));
        if goal.state.pause.is_some() {
            ddc_term::print(&format!(
                "It stays paused until `{}`.",
                app.common.suggest(&format!("ddc-goal resume {}", goal.id))
            ));
        }
    } else {
        drive::present(app, &goal, &Stream::default());
    }
    goals.send_last_notices().await;
    Ok(Exit::Yes)
}

pub async fn apply(app: &App, id: &str, how: ApplyOptions) -> Result<Exit> {
    // A signal is heard only while a child runs, so no file is left half applied.
    let (interrupt, goals, narrator) =
        (Interrupt::listen()?, app.goals()?, Narrator::new(&app.common, false));
    let mut applied = None;
    interrupt.unless_signalled(async { applied = Some(goals.apply(id, how, &narrator).await) }).await;
    let Some(goal) = applied.transpose()? else {
        return Ok(interrupt.exit().unwrap_or(Exit::CouldNotFindOut));
    };
    drive::present(app, &goal, &Stream::default());
    Ok(Exit::yes_if(!how.commits || goal.state.delivery.not_committed.is_none()))
}

pub fn undo_apply(app: &App, id: &str) -> Result<Exit> {
    // It is brief, and is better finished than cut short.
    let _deaf = Interrupt::listen()?;
    let undone = app.goals()?.undo_apply(id)?;
    if app.common.json {
        ddc_term::print_json(&undone);
        return Ok(Exit::Yes);
    }
    undone.changes.iter().for_each(|change| ddc_term::print(&change.to_string()));
    undone.kept.iter().for_each(|path| ddc_term::print(&format!("edited since, so left as it is: {path}")));
    ddc_term::print(&format!("Took back {}.", ddc_text::count(undone.changes.len(), "file")));
    undone.committed_on.iter().for_each(|branch| ddc_term::print(&format!("Its commit on {branch} stays.")));
    Ok(Exit::Yes)
}

pub fn takeover() -> Decision {
    Decision::Takeover { by: std::env::var("USER").unwrap_or("an operator".into()) }
}

pub fn note(app: &App, id: &str, text: String) -> Result<Exit> {
    let goals = app.goals()?;
    let goal = goals.find(id)?;
    goals.add_note(&goal, text)?;
    if app.common.json {
        drive::present(app, &goal, &Stream::default());
    } else {
        ddc_term::print(&format!("Noted on goal {}.", goal.id));
    }
    Ok(Exit::Yes)
}

pub async fn preview(app: &App, id: &str) -> Result<Exit> {
    let goals = app.goals()?;
    let goal = goals.find(id)?;
    let preview = goals.preview(&goal, &Narrator::new(&app.common, false)).await?;
    if app.common.json {
        ddc_term::print_json(&json!({"id": goal.id, "preview": preview}));
    } else {
        ddc_term::print(&format!("A model's guess at what carrying on would mean:\n{preview}"));
    }
    Ok(Exit::Yes)
}
