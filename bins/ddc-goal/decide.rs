//! The subcommands with which a person has a say in a goal.

use ddc_core::Result;
use ddc_core::goal::Decision;
use ddc_goal::{Applier, ApplyOptions, RestoreTarget};
use ddc_report::{GoalRecord, LoadedGoal};
use ddc_term::{Exit, Interrupt};
use serde_json::json;

use crate::cli::EventArgs;
use crate::session::Session;

pub async fn decide(session: &Session, id: &str, decision: Decision) -> Result<Exit> {
    let (runner, is_direction) = (session.runner()?, matches!(decision, Decision::Steer { .. }));
    let (home, narrator) = (&runner.home, session.narrator(false));
    let goal = ddc_goal::find_goal(home, id)?;
    if session.temporal.forward(home, &goal.id, &decision, &narrator).await? {
        match session.common.json {
            true => {
                let away = home.store.remote_workflow(&goal.id)?;
                ddc_term::print_json(&GoalRecord {
                    away,
                    ..GoalRecord::from(&LoadedGoal::load(&home.store, goal)?)
                })
            }
            false => {
                ddc_term::print(&format!("Sent to goal {}. `ddc-goal resume {0}` waits for it.", goal.id))
            }
        }
        return Ok(Exit::Yes);
    }
    let goal = ddc_goal::deliver(home, ddc_goal::decide(home, id, decision)?, &narrator).await?;
    session.publish(home, &goal, &EventArgs::default()).await?;
    let goal = home.store.find(&goal.id)?;
    if is_direction && !session.common.json {
        ddc_term::print(&format!("Queued for the worker's next turn on goal {}.", goal.id));
        if goal.state.pause.is_some() {
            ddc_term::print(&format!(
                "It stays paused until `{}`.",
                session.common.suggest(&format!("ddc-goal resume {}", goal.id))
            ));
        }
    } else {
        session.present(&home.store, &goal, &EventArgs::default())?;
    }
    runner.send_last_notices().await;
    Ok(Exit::Yes)
}

pub async fn apply(session: &Session, id: &str, how: ApplyOptions) -> Result<Exit> {
    // A signal is heard only while a child runs, so no file is left half applied.
    let (interrupt, home, narrator) =
        (Interrupt::listen()?, &session.writable_home()?, session.narrator(false));
    let mut applied = None;
    interrupt
        .unless_signalled(async { applied = Some(Applier { home, watcher: &narrator }.apply(id, how).await) })
        .await;
    let Some(goal) = applied.transpose()? else {
        return Ok(interrupt.exit().unwrap_or(Exit::CouldNotFindOut));
    };
    session.present(&home.store, &goal, &EventArgs::default())?;
    Ok(Exit::yes_if(!how.commits || goal.state.delivery.not_committed.is_none()))
}

pub fn undo_apply(session: &Session, id: &str) -> Result<Exit> {
    // Signals are ignored, since this is brief and must not stop halfway.
    let _ignored_signals = Interrupt::listen()?;
    let undone = ddc_goal::undo_apply(&session.writable_home()?, id)?;
    if session.common.json {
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

pub fn note(session: &Session, id: &str, text: String) -> Result<Exit> {
    let home = &session.writable_home()?;
    let goal = ddc_goal::find_goal(home, id)?;
    ddc_goal::add_note(home, &goal, text)?;
    if session.common.json {
        session.present(&home.store, &goal, &EventArgs::default())?;
    } else {
        ddc_term::print(&format!("Noted on goal {}.", goal.id));
    }
    Ok(Exit::Yes)
}

pub async fn preview(session: &Session, id: &str) -> Result<Exit> {
    let home = &session.writable_home()?;
    let goal = ddc_goal::find_goal(home, id)?;
    let preview = ddc_goal::preview(home, &goal, &session.narrator(false)).await?;
    if session.common.json {
        ddc_term::print_json(&json!({"id": goal.id, "preview": preview}));
    } else {
        ddc_term::print(&format!("A model's guess at what carrying on would mean:\n{preview}"));
    }
    Ok(Exit::Yes)
}

pub fn restore(session: &Session, id: &str, target: RestoreTarget) -> Result<Exit> {
    let home = &session.writable_home()?;
    let goal = ddc_goal::find_goal(home, id)?;
    let restored = ddc_goal::restore(home, &goal, target)?;
    if session.common.json {
        ddc_term::print_json(&restored);
        return Ok(Exit::Yes);
    }
    restored.changes.iter().for_each(|change| ddc_term::print(&change.to_string()));
    for path in &restored.not_restored {
        ddc_term::print(&format!("too large to keep, so left as it is: {path}"));
    }
    let undo = session.common.suggest(&format!("ddc-goal restore {} --undo {}", goal.id, restored.undo));
    ddc_term::print(&format!(
        "Restored {}. To undo this: {undo}",
        ddc_text::count(restored.changes.len(), "file")
    ));
    Ok(Exit::Yes)
}
