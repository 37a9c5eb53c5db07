//! `run` with many goals: the queue, or a plan.

use std::cell::RefCell;

use ddc_core::Result;
use ddc_core::goal::{Goal, PauseReason, Status};
use ddc_event::{Event, OpenItem, RunSummary, Watcher};
use ddc_goal::{
    GoalArgs, PlanDraft, PlanSource, Publication, QueueRun, QueueScope, ResumeOptions, RunCap, Runner,
};
use ddc_report::LoadedGoal;
use ddc_term::{Exit, Interrupt};

use crate::cli::EventArgs;
use crate::session::Session;

pub struct QueueOrder<'a> {
    pub flags: &'a GoalArgs,
    /// `None` takes the whole queue.
    pub plan: Option<&'a PlanDraft>,
    /// Whether to wait for new goals when none is left.
    pub stays: bool,
}

pub async fn run_plan(session: &Session, mut source: PlanSource, stream: &EventArgs) -> Result<Exit> {
    // The cap is the whole run's, and no single goal's.
    let flags = source.flags.clone();
    source.flags.cap = Default::default();
    let plan = PlanDraft::of(&source, &session.home)?;
    run(session, &QueueOrder { flags: &flags, plan: Some(&plan), stays: false }, stream).await
}

/// Exits with the worst of the goals' last outcomes. A goal that a dead driver left paused counts too, since it is not done.
pub async fn run(session: &Session, order: &QueueOrder<'_>, stream: &EventArgs) -> Result<Exit> {
    session.home.settings(None)?;
    let (runner, interrupt, watcher) =
        (session.runner()?, Interrupt::listen()?, &session.narrator(stream.events));
    let (store, plan_id) = (&runner.home.store, order.plan.map(|plan| plan.id.as_str()));
    let mut ids = Vec::new();
    if let Some(plan) = order.plan {
        ids.extend(runner.add_plan(plan, watcher).await?.into_iter().map(|goal| goal.id));
    }
    let run_cap = RunCap::begin(store, plan_id, order.flags.cap.into(), watcher)?;
    let outcomes = RefCell::new(Vec::<(String, Exit)>::new());
    let concluded = |id: &str, result: Result<Goal>| {
        let exit = ddc_term::above_live_lines(|| {
            let present = |goal: Goal| session.present(store, &goal, stream).map(|()| exit_of(&goal));
            result
                .and_then(present)
                .unwrap_or_else(|error| ddc_term::report(&error.within(format!("goal {id}"))))
        });
        outcomes.borrow_mut().retain(|(other, _)| other != id);
        outcomes.borrow_mut().push((id.to_owned(), exit));
    };
    if order.stays {
        ddc_term::note("Watching for goals. Add them with `ddc-goal add`; Ctrl-C ends the watch.");
    }
    let options =
        ResumeOptions { no_sandbox: order.flags.terms.no_sandbox, run_cap, ..ResumeOptions::default() };
    let scope = plan_id.map_or(QueueScope::All, QueueScope::Plan);
    let queue = QueueRun { scope, options, stays: order.stays, watcher, concluded: &concluded };
    runner.drain_queue(&queue, interrupt.wait()).await?;

    ddc_goal::recover_all(&runner.home)?;
    let is_ours = |goal: &Goal| goal.state.policy.parent.is_none() && order.plan.is_none();
    for goal in store.list(&[Status::NeedsHuman, Status::Pending])?.into_iter().filter(is_ours) {
        let is_stranded = goal.state.pause.as_ref().is_some_and(|pause| pause.reason == PauseReason::Restart);
        if is_stranded && outcomes.borrow().iter().all(|(id, _)| *id != goal.id) {
            concluded(&goal.id.clone(), Ok(goal));
        } else if goal.state.status() == Status::Pending && run_cap.is_some() {
            ids.push(goal.id);
        }
    }
    let (driven, exits): (Vec<_>, Vec<_>) = outcomes.take().into_iter().unzip();
    ids.extend(Vec::from_iter(driven.into_iter().filter(|id| !ids.contains(id))));
    if ids.is_empty() && order.plan.is_none() {
        ddc_term::note("No goal is waiting. Start one with `ddc-goal run GOAL`, or see `ddc-goal list`.");
    }
    let published = publish_all(session, &runner, &ids, order, stream).await;
    let mut summary = sum_up(session, &runner, &ids, order.plan)?;
    if run_cap.map_or(Ok(false), |cap| cap.is_spent(store))? {
        for goal in summary.waiting.iter_mut().filter(|item| item.id.is_some()) {
            goal.reason = "The run's cap is spent. The same command carries on, with a new one".into();
        }
    }
    let is_unfinished = !summary.needs_person.is_empty() || !summary.waiting.is_empty();
    let unfinished = (is_unfinished && (order.plan.is_some() || run_cap.is_some())).then_some(Exit::Paused);
    if !ids.is_empty() || order.plan.is_some() || run_cap.is_some() {
        // A run that was cut short keeps its cap for the next.
        let run = run_cap.map(|cap| cap.run).filter(|_| interrupt.exit().is_none());
        print_summary(session, &summary, stream, order.plan.is_some() || run_cap.is_some());
        watcher.recorded(&store.record(None, None, &Event::RunEnded { run, summary })?, None);
        runner.send_last_notices().await;
    }
    Ok(exits
        .into_iter()
        .chain(unfinished)
        .chain(published)
        .chain(interrupt.exit())
        .max()
        .unwrap_or(Exit::Yes))
}

fn exit_of(goal: &Goal) -> Exit {
    if goal.state.status() == Status::Pending { Exit::Paused } else { Exit::of_goal(&goal.state) }
}

/// Returns the exit for the worst failure, if there was one.
async fn publish_all(
    session: &Session,
    runner: &Runner,
    ids: &[String],
    order: &QueueOrder<'_>,
    stream: &EventArgs,
) -> Option<Exit> {
    let (home, mut worst, mut tried) = (&runner.home, None, Vec::new());
    let goals = ids.iter().filter_map(|id| home.store.find(id).ok());
    // A revision is no task of the plan, and may still wait for its push.
    let on_its_branch = |goal: Goal| {
        let branch = goal.state.delivery.branch.as_ref().filter(|name| name.starts_with("ddc/"));
        branch
            .and_then(|name| home.store.on_branch(goal.setup.target_root(), name).ok())
            .unwrap_or(vec![goal])
    };
    for goal in goals.flat_map(on_its_branch) {
        let is_asked = order.plan.is_some() && order.flags.pr && goal.setup.branch.is_some();
        if !tried.contains(&goal.state.delivery.branch)
            && let Ok(due @ Some(_)) = Publication::due_for(home, &goal, is_asked)
        {
            worst =
                worst.max(session.publish_if(due, home, stream).await.err().as_ref().map(ddc_term::report));
            tried.push(goal.state.delivery.branch);
        }
    }
    worst
}

fn sum_up(
    session: &Session,
    runner: &Runner,
    ids: &[String],
    plan: Option<&PlanDraft>,
) -> Result<RunSummary> {
    let store = &runner.home.store;
    // An attempt that was given up has cost money too.
    let attempts = plan.map_or(Ok(vec![]), |plan| store.of_plan(&plan.id))?;
    let is_given_up =
        |goal: &&Goal| goal.state.status() == Status::Cancelled || goal.state.delivery.replaced_by.is_some();
    let given_up = attempts.iter().filter(is_given_up).map(|goal| &goal.id).filter(|id| !ids.contains(id));
    let goals = ids
        .iter()
        .chain(given_up)
        .map(|id| LoadedGoal::load(store, store.find(id)?))
        .collect::<Result<Vec<_>>>()?;
    let mut summary =
        ddc_report::summary_of(&goals, |arguments| session.common.suggest(&format!("ddc-goal {arguments}")));
    for task in plan.iter().flat_map(|plan| &plan.tasks).filter(|task| task.waits_for_a_person) {
        let (list, reason) = match task.source.needs_person {
            true => (
                &mut summary.needs_person,
                "Only a person can do this. Tick it when it is done, and run the plan again",
            ),
            false => (&mut summary.waiting, "It comes after a task that only a person can do"),
        };
        list.push(OpenItem {
            id: None,
            goal: ddc_text::one_line(&task.source.title, 120),
            reason: reason.into(),
            commands: vec![],
        });
    }
    Ok(summary)
}

/// Scripts read each JSON line of a plain `run` as a goal, so there the summary is only among the events.
fn print_summary(session: &Session, summary: &RunSummary, stream: &EventArgs, may_add_a_line: bool) {
    if session.common.json && may_add_a_line {
        ddc_term::print_json(&serde_json::json!({"summary": summary}));
    } else if session.common.json || stream.events {
        ddc_term::note(&format!("The run is over: {summary}"));
    } else {
        ddc_term::print(&format!("\nThe run is over: {summary}"));
    }
}
