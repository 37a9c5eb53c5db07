//! `run` with no goal.

use std::cell::RefCell;
use std::collections::HashMap;

use ddc_core::Result;
use ddc_core::goal::{Goal, PauseReason, Status};
use ddc_goal::{QueueRun, ResumeOptions};
use ddc_term::{Exit, Interrupt};

use crate::cli::EventArgs;
use crate::session::Session;

/// Exits with the worst of the goals' last outcomes. A goal that a dead driver left paused counts too, since it is not done.
pub async fn run(session: &Session, options: ResumeOptions, stays: bool, stream: &EventArgs) -> Result<Exit> {
    session.home.settings(None)?;
    let (runner, interrupt, outcomes) =
        (session.runner()?, Interrupt::listen()?, RefCell::new(HashMap::new()));
    let concluded = |id: &str, result: Result<Goal>| {
        let exit = ddc_term::above_live_lines(|| {
            let present = |goal: Goal| {
                session.present(&runner.home.store, &goal, stream).map(|()| Exit::of_goal(&goal.state))
            };
            result
                .and_then(present)
                .unwrap_or_else(|error| ddc_term::report(&error.within(format!("goal {id}"))))
        });
        outcomes.borrow_mut().insert(id.to_owned(), exit);
    };
    let watcher = &session.narrator(stream.events);
    if stays {
        ddc_term::note("Watching for goals. Add them with `ddc-goal add`; Ctrl-C ends the watch.");
    }
    runner
        .drain_queue(
            &QueueRun { only: None, options, stays, watcher, concluded: &concluded },
            interrupt.wait(),
        )
        .await?;
    ddc_goal::recover_all(&runner.home)?;
    for goal in runner.home.store.list(&[Status::NeedsHuman])? {
        let is_stranded = goal.state.pause.as_ref().is_some_and(|pause| pause.reason == PauseReason::Restart);
        if is_stranded && goal.state.policy.parent.is_none() && !outcomes.borrow().contains_key(&goal.id) {
            concluded(&goal.id.clone(), Ok(goal));
        }
    }
    let worst = outcomes.take().into_values().chain(interrupt.exit()).max();
    if worst.is_none() {
        ddc_term::note("No goal is waiting. Start one with `ddc-goal run GOAL`, or see `ddc-goal list`.");
    }
    Ok(worst.unwrap_or(Exit::Yes))
}
