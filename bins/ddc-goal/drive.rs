//! The subcommands that create a goal or drive it.

use ddc_core::Result;
use ddc_core::goal::{Goal, Status};
use ddc_event::ProgressListener;
use ddc_goal::{GoalArgs, GoalModels, GoalRecord, Goals, NewGoal, ResumeOptions, RunSetup};
use ddc_term::{Exit, Interrupt, Narrator};

use crate::cli::Stream;
use crate::{App, menu, summary};

const CRITERIA_HINT: &str = "No criteria were given, so the goal itself is what gets judged. Next time add 3 to 5 \
    that can be checked, with -c or as \"goal || criteria\": the input, the form of the output, the constraints, and what counts as done.";

pub async fn run(app: &App, draft: GoalArgs, stream: &Stream) -> Result<Exit> {
    let (goals, goal, interrupt) = create_and_drive(app, draft.plan(&app.home).await?, stream).await?;
    see_through(app, &goals, goal, ResumeOptions::default(), stream, &interrupt).await
}

pub async fn add(app: &App, draft: GoalArgs, stream: &Stream) -> Result<Exit> {
    let plan = draft.plan(&app.home).await?;
    let (goals, goal) = if plan.charter.plan_first {
        // It pauses as soon as its plan is drafted.
        create_and_drive(app, plan, stream).await.map(|(goals, goal, _)| (goals, goal))?
    } else {
        GoalModels::validate(&plan.settings, &plan.setup, plan.limits.cap)?;
        let (goals, display) = (app.goals()?, Narrator::new(&app.common, stream.events));
        hint_at_criteria(&plan, &display);
        let goal = goals.add(plan, &display)?;
        (goals, goal)
    };
    present(app, &goal, stream);
    goals.send_last_notices().await;
    Ok(Some(Exit::of_goal(&goal.state)).filter(|exit| *exit == Exit::CouldNotFindOut).unwrap_or(Exit::Yes))
}

pub async fn add_abroad(app: &App, draft: GoalArgs, stream: &Stream) -> Result<Exit> {
    present(app, &create_for_abroad(app, draft, stream).await?.1, stream);
    Ok(Exit::Yes)
}

pub async fn run_abroad(app: &App, draft: GoalArgs, stream: &Stream) -> Result<Exit> {
    let ((goals, mut goal), interrupt) = (create_for_abroad(app, draft, stream).await?, Interrupt::listen()?);
    if goal.state.status() == Status::Pending {
        goal = goals
            .resume(
                &goal.id,
                ResumeOptions::default(),
                &Narrator::new(&app.common, stream.events),
                interrupt.wait(),
            )
            .await?;
    }
    see_through(app, &goals, goal, ResumeOptions::default(), stream, &interrupt).await
}

/// Its runtimes are the other host's, so nothing about them is checked here.
async fn create_for_abroad(app: &App, draft: GoalArgs, stream: &Stream) -> Result<(Goals, Goal)> {
    let (plan, display) = (
        GoalArgs { worktree: true, ..draft }.plan(&app.home).await?,
        Narrator::new(&app.common, stream.events),
    );
    hint_at_criteria(&plan, &display);
    let goals = app.goals()?;
    goals.add(plan, &display).map(|goal| (goals, goal))
}

async fn create_and_drive(app: &App, plan: NewGoal, stream: &Stream) -> Result<(Goals, Goal, Interrupt)> {
    let display = Narrator::new(&app.common, stream.events);
    let kit = RunSetup::prepare(&app.home, &plan.setup, plan.limits.cap).await?;
    hint_at_criteria(&plan, &display);
    let (goals, interrupt) = (app.goals()?, Interrupt::listen()?);
    let goal = goals.run(plan, kit, &display, interrupt.wait()).await?;
    Ok((goals, goal, interrupt))
}

pub async fn resume(app: &App, id: &str, leeway: ResumeOptions, stream: &Stream) -> Result<Exit> {
    let (goals, interrupt) = (app.goals()?, Interrupt::listen()?);
    let goal = goals.resume(id, leeway, &Narrator::new(&app.common, stream.events), interrupt.wait()).await?;
    see_through(app, &goals, goal, leeway, stream, &interrupt).await
}

/// At a terminal, a pause is a question, and the answer may set the goal going again.
async fn see_through(
    app: &App,
    goals: &Goals,
    mut goal: Goal,
    leeway: ResumeOptions,
    stream: &Stream,
    interrupt: &Interrupt,
) -> Result<Exit> {
    loop {
        present(app, &goal, stream);
        goals.send_last_notices().await;
        let may_ask =
            goal.state.pause.is_some() && interrupt.exit().is_none() && !app.common.json && !stream.events;
        let decided = if may_ask && ddc_term::can_ask() {
            menu::ask(app, goals, &goal, interrupt).await?
        } else {
            None
        };
        goal = match decided {
            Some(goal) if goal.state.status() == Status::Pending => {
                let leeway = ResumeOptions { no_sandbox: leeway.no_sandbox, ..ResumeOptions::default() };
                goals
                    .resume(&goal.id, leeway, &Narrator::new(&app.common, stream.events), interrupt.wait())
                    .await?
            }
            Some(goal) => goals.deliver(goal, &Narrator::new(&app.common, stream.events)).await?,
            None => return Ok(interrupt.exit().unwrap_or(Exit::of_goal(&goal.state))),
        };
    }
}

fn hint_at_criteria(plan: &NewGoal, display: &Narrator<'_>) {
    if plan.contract.criteria.is_empty() {
        display.notice(CRITERIA_HINT);
    }
}

pub fn present(app: &App, goal: &Goal, stream: &Stream) {
    if app.common.json {
        ddc_term::print_json(&GoalRecord::from(goal));
    } else if stream.events {
        ddc_term::note(&summary::outcome(goal, &app.common).into_text());
    } else {
        summary::outcome(goal, &app.common).print();
    }
}
