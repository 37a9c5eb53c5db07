//! The subcommands that create a goal or drive it.

use ddc_core::Result;
use ddc_core::goal::{Goal, Status};
use ddc_event::ProgressListener;
use ddc_goal::{GoalArgs, GoalModels, NewGoal, ResumeOptions, RunSetup, Runner};
use ddc_term::{Exit, Interrupt, Narrator};

use crate::cli::{EventArgs, ServerArgs};
use crate::session::Session;
use ddc_goal::{GoalDraft, IssueWork, PlanDraft, PlanSource, Request, work_for_issue};

const CRITERIA_HINT: &str = "No criteria were given, so the goal itself is what gets judged. Next time add 3 to 5 \
    that can be checked, with -c or as \"goal || criteria\": the input, the form of the output, the constraints, and what counts as done.";

#[derive(Clone, Copy, PartialEq)]
pub enum Start {
    Now,
    Later,
}

/// `run` or `add`, with a goal or a plan.
pub async fn start(
    session: &Session,
    mut args: GoalArgs,
    server: &ServerArgs,
    stream: &EventArgs,
    start: Start,
) -> Result<Exit> {
    args.worktree |= server.temporal.is_some();
    let request = Request::read(args)?;
    if request.is_dry_run() {
        return crate::dry_run::print(session, request).await;
    }
    match (request, start) {
        (Request::Plan(source), Start::Now) => {
            Box::pin(crate::queue::run_plan(session, *source, stream)).await
        }
        (Request::Plan(source), Start::Later) => add_plan(session, &source, stream).await,
        (Request::Goal(flags), _) => {
            let plan = GoalDraft::of_one_goal(*flags).await?.into_new_goal(&session.home).await?;
            let plan = match plan.setup.issue {
                Some(_) => {
                    match work_for_issue(&session.runner()?.home, plan, &session.narrator(stream.events))
                        .await?
                    {
                        IssueWork::New(plan) => *plan,
                        IssueWork::Earlier(_) if start == Start::Later => return Ok(Exit::Yes),
                        IssueWork::Earlier(id) => {
                            return Box::pin(resume(session, &id, ResumeOptions::default(), stream)).await;
                        }
                    }
                }
                None => plan,
            };
            match start {
                Start::Now => Box::pin(run(session, plan, server, stream)).await,
                Start::Later => Box::pin(add(session, plan, server, stream)).await,
            }
        }
    }
}

pub async fn run(session: &Session, plan: NewGoal, server: &ServerArgs, stream: &EventArgs) -> Result<Exit> {
    let (runner, goal, interrupt) = if server.temporal.is_some() {
        let ((runner, mut goal), interrupt) = (create(session, plan, stream)?, Interrupt::listen()?);
        if goal.state.status() == Status::Pending {
            let narrator = session.narrator(stream.events);
            goal = runner.resume(&goal.id, ResumeOptions::default(), &narrator, interrupt.wait()).await?;
        }
        (runner, goal, interrupt)
    } else {
        create_and_drive(session, plan, stream).await?
    };
    ask_while_paused(session, &runner, goal, ResumeOptions::default(), stream, &interrupt).await
}

async fn add(session: &Session, plan: NewGoal, server: &ServerArgs, stream: &EventArgs) -> Result<Exit> {
    let (runner, goal) = if server.temporal.is_some() {
        // The goal will use the other host's runtimes, so they are not checked here.
        create(session, plan, stream)?
    } else if plan.policy.plan_first {
        // It pauses as soon as its plan is drafted.
        create_and_drive(session, plan, stream).await.map(|(runner, goal, _)| (runner, goal))?
    } else {
        GoalModels::validate(&plan.settings, &plan.setup, plan.limits.cap)?;
        create(session, plan, stream)?
    };
    session.present(&runner.home.store, &goal, stream)?;
    runner.send_last_notices().await;
    Ok(Some(Exit::of_goal(&goal.state)).filter(|exit| *exit == Exit::CouldNotFindOut).unwrap_or(Exit::Yes))
}

async fn add_plan(session: &Session, source: &PlanSource, stream: &EventArgs) -> Result<Exit> {
    let (draft, runner) = (PlanDraft::of(source, &session.home)?, session.runner()?);
    for goal in runner.add_plan(&draft, &session.narrator(stream.events)).await? {
        session.present(&runner.home.store, &goal, stream)?;
    }
    Ok(Exit::Yes)
}

fn create(session: &Session, plan: NewGoal, stream: &EventArgs) -> Result<(Runner, Goal)> {
    let (runner, narrator) = (session.runner()?, session.narrator(stream.events));
    hint_at_criteria(&plan, &narrator);
    runner.add(plan, &narrator).map(|goal| (runner, goal))
}

async fn create_and_drive(
    session: &Session,
    plan: NewGoal,
    stream: &EventArgs,
) -> Result<(Runner, Goal, Interrupt)> {
    let narrator = session.narrator(stream.events);
    let setup = RunSetup::prepare(&session.home, &plan.setup, plan.limits.cap).await?;
    hint_at_criteria(&plan, &narrator);
    let (runner, interrupt) = (session.runner()?, Interrupt::listen()?);
    let goal = runner.run(plan, setup, &narrator, interrupt.wait()).await?;
    Ok((runner, goal, interrupt))
}

pub async fn resume(session: &Session, id: &str, options: ResumeOptions, stream: &EventArgs) -> Result<Exit> {
    let (runner, interrupt) = (session.runner()?, Interrupt::listen()?);
    let goal = runner.resume(id, options, &session.narrator(stream.events), interrupt.wait()).await?;
    ask_while_paused(session, &runner, goal, options, stream, &interrupt).await
}

/// Prints how the goal stands. If it has paused and a person is at the terminal, asks them, and carries on as they say.
async fn ask_while_paused(
    session: &Session,
    runner: &Runner,
    mut goal: Goal,
    options: ResumeOptions,
    stream: &EventArgs,
    interrupt: &Interrupt,
) -> Result<Exit> {
    loop {
        let published = session.publish(&runner.home, &goal, stream).await;
        goal = runner.home.store.find(&goal.id)?;
        session.present(&runner.home.store, &goal, stream)?;
        runner.send_last_notices().await;
        published?;
        let may_ask = goal.state.pause.is_some()
            && interrupt.exit().is_none()
            && !session.common.json
            && !stream.events;
        let decided = if may_ask && ddc_term::can_ask() {
            crate::menu::ask(session, &runner.home, &goal, interrupt).await?
        } else {
            None
        };
        goal = match decided {
            Some(goal) if goal.state.status() == Status::Pending => {
                let options = ResumeOptions { no_sandbox: options.no_sandbox, ..ResumeOptions::default() };
                runner.resume(&goal.id, options, &session.narrator(stream.events), interrupt.wait()).await?
            }
            Some(goal) => ddc_goal::deliver(&runner.home, goal, &session.narrator(stream.events)).await?,
            None => return Ok(interrupt.exit().unwrap_or(Exit::of_goal(&goal.state))),
        };
    }
}

fn hint_at_criteria(plan: &NewGoal, narrator: &Narrator) {
    if plan.contract.criteria.is_empty() {
        narrator.notice(CRITERIA_HINT);
    }
}
