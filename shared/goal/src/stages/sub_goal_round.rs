//! A first round that is done by sub-goals: driving them, and merging their results.

use ddc_core::Result;
use ddc_core::failure::{Failure, FailureKind};
use ddc_core::goal::{Decision, Goal, Input, PauseReason, State, Status, SubGoal};
use ddc_core::usage::Cap;
use ddc_workspace::View;

use crate::delivery::worktrees::Worktrees;
use crate::recovery::recover_all;
use crate::resume_options::ResumeOptions;
use crate::stages::context::StageContext;
use crate::stages::splitting::create_sub_goals;
use crate::sub_goals::{end_sub_goals, sub_goals};

const REPLY_BYTES: usize = 1_500;

/// What the sub-goals have come to.
pub enum SubGoalResults {
    /// Every result has been merged. This holds the sub-goals' replies.
    All(String),
    /// These sub-goals were given up or could not be merged, and are left to the goal's own worker.
    AllBut(String),
}

/// Returns once every sub-goal has ended. While one is stuck, so is the goal.
pub async fn run_sub_goals(
    context: &StageContext<'_>,
    view: &View,
    state: &State,
    plan: &[SubGoal],
) -> Result<SubGoalResults, Failure> {
    create_sub_goals(context, state, plan)?;
    let given_up = resume_sub_goals(context, state)?;
    // A stop may have come before there was anything to stop.
    end_sub_goals(context.home, &context.journal.stored()?)?;
    let ids = Vec::from_iter(plan.iter().map(|part| part.id.clone()));
    let options = ResumeOptions {
        no_sandbox: context.goal.setup.no_sandbox,
        run_cap: context.run.run_cap,
        ..ResumeOptions::default()
    };
    context.sub_goal_queue.drive_sub_goals(&ids, options, state.deadline, context.journal.watcher).await?;

    let parts = sub_goals(&context.home.store, state)?;
    let stuck = Vec::from_iter(
        parts.iter().filter(|part| part.state.status() != Status::Done && !given_up.contains(&part.id)),
    );
    if stuck.is_empty() {
        return Ok(merge_results(context, view, &parts)?);
    }
    let lines = stuck.iter().map(|part| {
        let detail = part
            .state
            .pause
            .as_ref()
            .map_or(String::new(), |pause| format!(": {}", ddc_text::one_line(&pause.detail, 200)));
        format!("{} is {}{detail}", part.id, part.state.status())
    });
    let is_broken =
        |part: &&Goal| part.state.pause.as_ref().is_some_and(|pause| pause.reason == PauseReason::Infra);
    let kind = match context.journal.stored()?.spent_flag() {
        Some(_) => FailureKind::OverBudget,
        None if options.run_cap.is_some()
            && stuck.iter().any(|part| part.state.status() == Status::Pending) =>
        {
            FailureKind::OverBudget
        }
        None if stuck.iter().any(is_broken) => FailureKind::System,
        None => FailureKind::Blocked,
    };
    Err(Failure::new(kind, format!("Not every sub-goal is done.\n{}", Vec::from_iter(lines).join("\n"))))
}

/// Resuming a goal resumes its paused sub-goals too. Returns the ids of those that have been given up.
fn resume_sub_goals(context: &StageContext<'_>, state: &State) -> Result<Vec<String>> {
    recover_all(context.home)?;
    let mut given_up = Vec::new();
    for Goal { id, setup, state: part, .. } in sub_goals(&context.home.store, state)? {
        let is_lost = matches!(part.status(), Status::Failed | Status::Cancelled)
            || setup.after.iter().any(|upstream| given_up.contains(upstream));
        let decision = if is_lost { Decision::Cancel } else { Decision::Retry { cap: Cap::default() } };
        let _ = context.home.store.apply(&id, Input::OperatorDecision(decision))?;
        given_up.extend(is_lost.then_some(id));
    }
    Ok(given_up)
}

fn merge_results(context: &StageContext<'_>, view: &View, parts: &[Goal]) -> Result<SubGoalResults> {
    let (mut accounts, mut left) = (Vec::new(), Vec::<&Goal>::new());
    for part in parts {
        let is_usable = part.state.status() == Status::Done
            && !left.iter().any(|left| part.setup.after.contains(&left.id));
        if !part.state.delivery.applied {
            if !is_usable || !Worktrees(context.home).absorb(view, part)?.is_empty() {
                left.push(part);
                continue;
            }
            Worktrees(context.home).mark_applied(part, vec![])?;
        }
        let history = context.home.history(part)?;
        accounts.push(format!(
            "Sub-goal: {}\n{}",
            title(part),
            ddc_text::excerpt(history.last_reply(), REPLY_BYTES)
        ));
    }
    let describe = |part: &&Goal| format!("- {} ({})\n", title(part), part.contract.criteria.join("; "));
    Ok(if left.is_empty() {
        SubGoalResults::All(accounts.join("\n\n"))
    } else {
        SubGoalResults::AllBut(left.iter().map(describe).collect())
    })
}

fn title(part: &Goal) -> &str {
    part.contract.goal.lines().next().unwrap_or_default()
}
