//! From a plan's open tasks to goals. Goals from earlier runs of the plan are kept, so that nothing is done twice.

use std::collections::{BTreeSet, HashSet};

use ddc_core::contract::Contract;
use ddc_core::evidence::Digest;
use ddc_core::goal::{Decision, Goal, Input, PauseReason, Setup, Status, TaskOfPlan};
use ddc_core::usage::Cap;
use ddc_core::{Context, Error, Result};
use ddc_event::Watcher;
use ddc_plan::PlanTask;
use ddc_store::Home;
use ddc_workspace::{ProjectPath, Repository};

use crate::delivery::finish::deliver;
use crate::intake::creating::create_goal;
use crate::intake::new_goal::NewGoal;
use crate::intake::planning::{GoalDraft, ensure_deliverable};
use crate::plans::earlier_work::{catch_up, is_thrown_away, refuse_if_left_uncommitted};
use crate::plans::source::PlanSource;
use crate::recovery::recover_all;
use crate::writable_home::WritableHome;

const CONTEXT_BYTES: usize = 12_000;

/// A plan whose every task has been checked as a goal. Nothing of it is stored yet.
pub struct PlanDraft {
    pub id: String,
    /// Each comes after those that it waits for.
    pub tasks: Vec<TaskGoal>,
    /// Those of the finished tasks too.
    keys: HashSet<String>,
}

pub struct TaskGoal {
    /// Its position in the plan's file, from 1.
    pub number: usize,
    pub source: PlanTask,
    /// The numbers of the open tasks that it waits for.
    pub after: BTreeSet<usize>,
    /// It, or a task that it waits for, is one that only a person can do.
    pub waits_for_a_person: bool,
    pub goal: NewGoal,
    draft: GoalDraft,
}

impl PlanDraft {
    /// Leaves out the finished tasks, unless `--all` is given.
    pub fn of(source: &PlanSource, home: &Home) -> Result<Self> {
        let PlanSource { flags, path, plan, .. } = source;
        let project = ProjectPath::around(flags.dir.as_deref().unwrap_or(".".as_ref()))?;
        let file = path.strip_prefix(&project.root).unwrap_or(path);
        let identity = serde_json::json!([project.root, file.to_string_lossy(), plan.title]);
        let id = format!("{:.12}", Digest::of(identity.to_string()).to_string());
        let heading = plan.title.clone().unwrap_or_else(|| file.display().to_string());
        let context = format!("# {heading}\n{}", ddc_text::excerpt(plan.context.trim(), CONTEXT_BYTES));
        let order = ddc_core::dependencies::in_order(plan.tasks.len(), |at| plan.tasks[at].after.clone());
        // For each task, the open tasks that stand for it, and the checks of it and of all before it.
        let mut passed_on = vec![(BTreeSet::new(), Vec::new()); plan.tasks.len()];
        let mut tasks = Vec::<TaskGoal>::new();
        for position in order.ok_or_else(|| Error::input("the plan's tasks wait for each other"))? {
            let task = &plan.tasks[position];
            let after = BTreeSet::from_iter(task.after.iter().flat_map(|&at| passed_on[at].0.clone()));
            let mut checks = Contract::default();
            task.after.iter().for_each(|&at| checks.add_checks(passed_on[at].1.clone(), vec![]));
            if task.is_done && !flags.all {
                passed_on[position] = (after, checks.checks);
                continue;
            }
            checks.add_checks(task.checks.clone(), vec![]);
            passed_on[position] = ([position + 1].into(), checks.checks.clone());
            let own_flags = source.task_flags.get(position).cloned().unwrap_or_default();
            let contract = Contract {
                goal: goal_text(task),
                criteria: task.criteria.clone(),
                checks: plan.checks.clone(),
                ..Contract::default()
            };
            let link = TaskOfPlan {
                plan: id.clone(),
                file: file.to_owned(),
                key: task.key.clone(),
                context: ddc_redact::mask(&context).into(),
            };
            let draft = GoalDraft {
                more_checks: checks.checks,
                task: Some(link),
                ..GoalDraft::new(contract, flags.clone(), own_flags)?
            };
            let is_held = |other: &TaskGoal| other.waits_for_a_person && after.contains(&other.number);
            tasks.push(TaskGoal {
                number: position + 1,
                source: task.clone(),
                waits_for_a_person: task.needs_person || tasks.iter().any(is_held),
                after,
                goal: draft.with_settings(home).map_err(|error| {
                    error.within(format!("the task `{}`", ddc_text::one_line(&task.title, 60)))
                })?,
                draft,
            });
        }
        Ok(Self { id, tasks, keys: plan.tasks.iter().map(|task| task.key.clone()).collect() })
    }

    /// Returns the goal for each task that does not wait for a person: a new one, or that of an earlier run.
    pub async fn store(&self, home: &WritableHome, watcher: &dyn Watcher) -> Result<Vec<Goal>> {
        let Some(first) = self.tasks.first() else { return Ok(vec![]) };
        ensure_deliverable(&first.goal.setup).await?;
        let _intake = home.wait_for_lease(&format!("plan-{}", self.id)).await?;
        recover_all(home)?;
        let mut earlier = home.store.of_plan(&self.id)?;
        earlier.retain(|goal| goal.state.delivery.replaced_by.is_none());
        let branch = branch_for(first, &earlier, home).await?;
        let mut thrown_away = BTreeSet::new();
        let (mut goals, mut numbers) = (Vec::<Goal>::new(), Vec::new());
        for task in self.tasks.iter().filter(|task| !task.waits_for_a_person) {
            let upstream = numbers.iter().zip(&goals).filter(|(number, _)| task.after.contains(number));
            let after = Vec::from_iter(
                task.goal.setup.after.iter().chain(upstream.map(|(_, goal)| &goal.id)).cloned(),
            );
            let mut kept = find_earlier(task, &after, &earlier, &self.keys)?;
            if let Some(goal) = kept.filter(|goal| goal.state.status() == Status::Done) {
                refuse_if_left_uncommitted(goal, &task.goal.setup)?;
                if is_thrown_away(home, goal, !task.after.is_disjoint(&thrown_away)).await? {
                    watcher
                        .notice(&format!("The work of goal {} is gone, so its task is done again.", goal.id));
                    thrown_away.insert(task.number);
                    kept = None;
                }
            }
            let goal = match kept {
                Some(goal) => take_up(home, goal.clone(), watcher).await?,
                None => {
                    let mut new = task.draft.clone().with_agent(&home.home).await?;
                    new.setup.branch =
                        branch.clone().filter(|_| new.setup.commit && new.setup.origin.is_some());
                    new.setup.after = after;
                    // One notice of the tests that were found is enough.
                    let is_first = goals.is_empty();
                    create_goal(home, None, NewGoal { tells_of_checks: is_first, ..new }, watcher)?.0
                }
            };
            goals.push(goal);
            numbers.push(task.number);
        }
        for outdated in
            earlier.iter().filter(|old| !old.state.has_ended() && goals.iter().all(|it| it.id != old.id))
        {
            watcher.notice(&format!(
                "Goal {} is given up, since its task has changed or is no longer open.",
                outdated.id
            ));
            let _ = home.store.apply(&outdated.id, Input::OperatorDecision(Decision::Cancel))?;
            deliver(home, home.store.find(&outdated.id)?, watcher).await?;
        }
        if let Some(branch) = branch.filter(|_| goals.iter().any(|goal| !goal.state.has_ended())) {
            catch_up(home, &first.goal.setup, &branch, watcher).await?;
        }
        Ok(goals)
    }
}

fn goal_text(task: &PlanTask) -> String {
    let requirements = (!task.requirements.is_empty())
        .then(|| format!("It serves these requirements:\n{}", task.requirements.join("\n")));
    let parts = [task.title.clone(), task.body.trim().to_owned()].into_iter().chain(requirements);
    Vec::from_iter(parts.filter(|part| !part.is_empty())).join("\n\n")
}

/// The plan keeps its branch until that has been merged.
async fn branch_for(first: &TaskGoal, earlier: &[Goal], home: &WritableHome) -> Result<Option<String>> {
    let setup = &first.goal.setup;
    if !setup.commit || setup.origin.is_none() {
        return Ok(None);
    } else if let Some(name) = earlier.iter().rev().find_map(|goal| goal.setup.branch.clone())
        && (earlier.iter().any(|goal| !goal.state.has_ended())
            || !Repository::at(setup.target_root()).has_merged(&name).await)
    {
        return Ok(Some(name));
    }
    let title =
        setup.task.iter().flat_map(|task| task.context.lines().next()).collect::<String>().to_lowercase();
    let words = title.split(|it: char| !it.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).take(4);
    Ok(Some(format!(
        "ddc/{:.40}{}",
        String::from_iter(words.map(|word| format!("{word}-"))),
        home.store.unused_id()?
    )))
}

/// The goal of an earlier run that has done this task, or is still the right one for it.
fn find_earlier<'a>(
    task: &TaskGoal,
    after: &[String],
    earlier: &'a [Goal],
    keys: &HashSet<String>,
) -> Result<Option<&'a Goal>> {
    let (wanted, setup) = (task.goal.contract.masked().context("cannot mask a secret")?, &task.goal.setup);
    let is_same_task = |goal: &&Goal| {
        // A task whose title was reworded is known by its items.
        let is_reworded = |key| {
            !keys.contains(key) && goal.contract.criteria == wanted.criteria && wanted.criteria.len() > 1
        };
        goal.setup.task.as_ref().is_some_and(|own| own.key == task.source.key || is_reworded(&own.key))
    };
    let Some(goal) = earlier.iter().rfind(is_same_task) else { return Ok(None) };
    let choices = |it: &Setup| {
        (it.worker.clone(), it.judge.clone(), it.effort, it.commit, it.origin.is_some(), it.pull_request)
    };
    let is_kept = match goal.state.status() {
        Status::Done => {
            let is_covered =
                |criterion| goal.contract.criteria.contains(criterion) || *criterion == task.source.title;
            !task.draft.flags.all && wanted.criteria.iter().all(is_covered)
        }
        Status::Cancelled | Status::Failed => false,
        _ if (&goal.contract.goal, &goal.contract.criteria) != (&wanted.goal, &wanted.criteria) => false,
        // A goal that was handed back also has the checks of the others on its branch.
        _ if goal.contract.checks != wanted.checks
            && goal.setup.replaces.is_none()
            && wanted.check_source.is_none() =>
        {
            false
        }
        _ if goal.state.works().next().is_some() || goal.state.spend.calls > 0 => true,
        _ => {
            goal.contract == wanted
                && choices(&goal.setup) == choices(setup)
                && (goal.setup.after == after || goal.state.start().is_some())
        }
    };
    Ok(is_kept.then_some(goal))
}

/// Finishes what a crash left undone, and puts back in the queue a goal that stopped for no fault of its own.
async fn take_up(home: &WritableHome, goal: Goal, watcher: &dyn Watcher) -> Result<Goal> {
    let reason = goal.state.pause.as_ref().map(|pause| pause.reason);
    if matches!(reason, Some(PauseReason::Restart | PauseReason::Infra)) {
        let _ =
            home.store.apply(&goal.id, Input::OperatorDecision(Decision::Retry { cap: Cap::default() }))?;
    } else if goal.state.status() == Status::Done
        && let Some(_lease) = home.home.lease(&goal.id)?
    {
        Box::pin(deliver(home, goal.clone(), watcher)).await?;
    }
    crate::dependencies::latest_attempt(&home.store, &goal.id)
}
