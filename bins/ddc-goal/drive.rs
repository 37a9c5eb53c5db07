//! The subcommands that create a goal or move it on.

use std::collections::HashSet;

use ddc_core::Result;
use ddc_core::goal::{Decision, Goal, PauseReason, Status};
use ddc_goal::{Crew, Draft, Plan, Record, Watcher};
use ddc_term::{Exit, Interrupt};

use crate::cli::Stream;
use crate::watch::Display;
use crate::{App, summary};

const CRITERIA_HINT: &str = "No criteria were given, so the goal itself is what gets judged. Next time add 3 to 5 \
    that can be checked, with -c or as \"goal || criteria\": the input, the form of the output, the constraints, and what counts as done.";

pub async fn run(app: &App, draft: Draft, stream: &Stream) -> Result<Exit> {
    let plan = draft.plan(&app.home)?;
    let introductions = Crew::for_goal(&plan.settings, &plan.setup)?.probe().await?;
    let (display, interrupt) = (Display::new(stream), Interrupt::listen()?);
    introductions.iter().for_each(|line| display.notice(line));
    hint_at_criteria(&plan, &display);
    let goal = app.goals()?.run(plan, &display, interrupt.wait()).await?;
    drop(display);
    Ok(conclude(app, &goal, stream, &interrupt))
}

pub fn add(app: &App, draft: Draft, stream: &Stream) -> Result<Exit> {
    let plan = draft.plan(&app.home)?;
    Crew::validate(&plan.settings, &plan.setup)?;
    let display = Display::new(stream);
    hint_at_criteria(&plan, &display);
    present(app, &app.goals()?.add(plan, &display)?, stream);
    Ok(Exit::Yes)
}

pub async fn resume(app: &App, id: &str, stream: &Stream) -> Result<Exit> {
    let interrupt = Interrupt::listen()?;
    let goal = app.goals()?.resume(id, &Display::new(stream), interrupt.wait()).await?;
    Ok(conclude(app, &goal, stream, &interrupt))
}

/// Takes the waiting goals one after another, and exits with the worst outcome.
pub async fn run_waiting(app: &App, stream: &Stream) -> Result<Exit> {
    app.home.settings(None)?;
    let (goals, interrupt) = (app.goals()?, Interrupt::listen()?);
    let (mut tried, mut worst) = (HashSet::new(), None);
    while interrupt.exit().is_none()
        && let Some(next) =
            goals.list(&[Status::Pending])?.into_iter().find(|goal| tried.insert(goal.id.clone()))
    {
        let driven = goals.take_up(&next.id, &Display::new(stream), interrupt.wait()).await;
        worst = worst.max(match driven {
            Ok(goal) => goal.map(|goal| conclude(app, &goal, stream, &interrupt)),
            Err(error) => Some(ddc_term::report(&error.within(format!("goal {}", next.id)))),
        });
    }
    if worst.is_none() {
        ddc_term::note("No goal is waiting. Start one with `ddc-goal run GOAL`, or see `ddc-goal list`.");
    }
    Ok(worst.unwrap_or(Exit::Yes))
}

pub fn decide(app: &App, id: &str, decision: Decision) -> Result<Exit> {
    present(app, &app.goals()?.decide(id, decision)?, &Stream { events: false });
    Ok(Exit::Yes)
}

fn hint_at_criteria(plan: &Plan, display: &Display) {
    if plan.contract.criteria.is_empty() {
        display.notice(CRITERIA_HINT);
    }
}

fn present(app: &App, goal: &Goal, stream: &Stream) {
    if app.common.json {
        ddc_term::print_json(&Record::from(goal));
    } else if stream.events {
        ddc_term::note(&summary::outcome(goal, &app.common).into_text());
    } else {
        summary::outcome(goal, &app.common).print();
    }
}

fn conclude(app: &App, goal: &Goal, stream: &Stream, interrupt: &Interrupt) -> Exit {
    present(app, goal, stream);
    interrupt.exit().unwrap_or(match &goal.state.pause {
        Some(pause) if pause.reason == PauseReason::Infra => Exit::CouldNotFindOut,
        Some(_) => Exit::Paused,
        None => Exit::yes_if(goal.state.status() == Status::Done),
    })
}
