//! The executors' stage. Sub-tasks that are ready at the same time run side by side, each in a view of its own.

use std::time::Duration;

use ddc_core::Result;
use ddc_core::evidence::Digest;
use ddc_core::failure::Failure;
use ddc_core::model::Role;
use ddc_core::team::{DegradeStep, MergeConflict, Packet};
use ddc_schedule::Backlog;
use ddc_workspace::{Span, View};
use futures_util::future::LocalBoxFuture;

use crate::context::TeamRound;
use crate::member::{Member, MemberAssignment};
use crate::plan::combined_scope;
use crate::progress::ProgressQueries;
use crate::prompt;
use crate::state::RoundState;

const CONFLICT_DIFF_BYTES: usize = 12_000;

/// The sub-tasks that one executor gets for one turn.
struct ExecutorJob {
    tasks: Vec<Packet>,
    /// Whether the executor works in the round's own view, so that no other may run at the same time.
    is_exclusive: bool,
}

struct FinishedExecutor {
    job: ExecutorJob,
    slot: usize,
    result: Result<(), Failure>,
}

/// Gives the scheduler each sub-task as soon as its dependencies are done and an executor is free.
struct SubTaskBacklog<'a> {
    state: &'a RoundState<'a>,
    /// The positions of the free executors in the team. The last is used next.
    free_slots: Vec<usize>,
    /// The ids of the sub-tasks that executors are working on.
    running_tasks: Vec<String>,
    has_exclusive_job: bool,
    /// After a failure no further executor starts. Those that are running finish, since they are being paid for.
    result: Result<(), Failure>,
}

/// Runs executors until every sub-task is done or one of them fails.
pub async fn execute<'a>(state: &'a RoundState<'a>) -> Result<(), Failure> {
    let mut backlog = SubTaskBacklog {
        state,
        free_slots: (0..state.round.team.executors.len()).rev().collect(),
        running_tasks: Vec::new(),
        has_exclusive_job: false,
        result: Ok(()),
    };
    ddc_schedule::run(&mut backlog).await;
    backlog.result
}

/// Gives the first executor one turn to repair what the verifier found.
pub async fn repair(state: &RoundState<'_>) -> Result<(), Failure> {
    let (round, progress) = (state.round, state.progress());
    let assignment = assign(round, 0, progress.plan().0, prompt::for_repair(round, &progress));
    work_in_place(state, MemberAssignment { repair: true, ..assignment }).await
}

impl<'a> Backlog for SubTaskBacklog<'a> {
    type Job = LocalBoxFuture<'a, FinishedExecutor>;

    fn next_job(&mut self, _running: usize) -> Option<Self::Job> {
        if self.result.is_err() || self.has_exclusive_job || self.free_slots.is_empty() {
            return None;
        }
        let job = self.choose_job().unwrap_or_else(|failure| {
            self.result = Err(failure);
            None
        })?;
        let (state, slot) = (self.state, self.free_slots.pop()?);
        self.has_exclusive_job = job.is_exclusive;
        self.running_tasks.extend(job.tasks.iter().map(|task| task.packet_id.clone()));
        Some(Box::pin(
            async move { FinishedExecutor { result: run_job(state, &job, slot).await, job, slot } },
        ))
    }

    fn finished(&mut self, FinishedExecutor { job, slot, result }: FinishedExecutor) {
        self.running_tasks.retain(|id| job.tasks.iter().all(|task| task.packet_id != *id));
        self.free_slots.push(slot);
        self.has_exclusive_job = false;
        if self.result.is_ok() {
            self.result = result;
        }
    }
}

impl SubTaskBacklog<'_> {
    /// Returns `None` if nothing can start until a running executor has finished.
    fn choose_job(&self) -> Result<Option<ExecutorJob>, Failure> {
        let (state, running) = (self.state, &self.running_tasks);
        if state.progress().pending().len() == running.len() {
            return Ok(None);
        }
        // Running executors are billed whatever is dropped, so the round degrades only once they have finished.
        let budget = &state.round.settings.dispatch.team_budget;
        let steps = budget.degrade_steps(state.remaining_turns(), state.progress().spawns);
        if !running.is_empty() && steps != Some(&[]) {
            tracing::debug!("no further executor starts for now, because the budget of spawns is short");
            return Ok(None);
        }
        state.degrade_to_fit_budget()?;
        let progress = state.progress();
        let pending = progress.pending();
        if progress.degrade_steps.contains(&DegradeStep::ExecutorReplica) {
            return Ok(Some(ExecutorJob {
                tasks: pending.into_iter().cloned().collect(),
                is_exclusive: true,
            }));
        }
        let is_ready = |task: &&Packet| {
            !running.contains(&task.packet_id)
                && !progress.plan().upstream(task).any(|first| pending.contains(&first))
        };
        let (conflicted, fresh): (Vec<_>, Vec<_>) = pending
            .iter()
            .copied()
            .filter(is_ready)
            .partition(|task| progress.attempts(&task.packet_id).next().is_some());
        // With a single turn for each sub-task, there would be no retry after a conflict.
        let may_fan_out = state.round.team.executors.len() > 1 && budget.turns() > 1;
        let next = match (fresh.first(), conflicted.first()) {
            (Some(task), _) => Some((task, running.is_empty() && (fresh.len() == 1 || !may_fan_out))),
            (None, Some(task)) if running.is_empty() => Some((task, true)),
            _ => None,
        };
        Ok(next.map(|(&task, is_exclusive)| ExecutorJob { tasks: vec![task.clone()], is_exclusive }))
    }
}

async fn run_job(state: &RoundState<'_>, job: &ExecutorJob, slot: usize) -> Result<(), Failure> {
    let round = state.round;
    let assignment =
        assign(round, slot, &job.tasks, prompt::for_executor(round, &state.progress(), &job.tasks));
    if job.is_exclusive {
        return work_in_place(state, assignment).await;
    }
    let before = round.view.workspace().snapshot(round.before)?;
    let fork = round.view.fork(before)?;
    let mut member = Member::start(state, assignment, &fork)?;
    tracing::debug!("{} works in a view of its own, because other executors may run beside it", member.id);
    member.work().await?;
    let conflict = member.record_if_failed(merge_fork(round.view, &fork, before))?;
    if conflict.is_some() {
        tracing::debug!(
            "the work of {} conflicts with another's, so its sub-task is done again alone",
            member.id
        );
    }
    member.finish(conflict);
    Ok(())
}

async fn work_in_place(state: &RoundState<'_>, assignment: MemberAssignment<'_>) -> Result<(), Failure> {
    let mut member = Member::start(state, assignment, state.round.view)?;
    member.work().await?;
    member.finish(None);
    Ok(())
}

/// Merges an executor's work into the round's view. If there is a conflict, nothing is merged.
fn merge_fork(view: &View, fork: &View, before: Digest) -> Result<Option<MergeConflict>> {
    let workspace = fork.workspace();
    let work = Span { before, after: workspace.snapshot(before)? };
    let paths = Vec::from_iter(view.merge_from(fork, work)?.iter().map(|path| path.display().to_string()));
    if paths.is_empty() {
        return Ok(None);
    }
    let diff: String = workspace
        .snapshots()
        .compare(work)?
        .files
        .iter()
        .map(|file| Ok(workspace.snapshots().patch(file)?.text))
        .collect::<Result<_>>()?;
    Ok(Some(MergeConflict { paths, diff: ddc_text::excerpt(&diff, CONFLICT_DIFF_BYTES) }))
}

fn assign<'a>(round: &TeamRound<'a>, slot: usize, tasks: &[Packet], prompt: String) -> MemberAssignment<'a> {
    let seconds: Option<Vec<u64>> =
        tasks.iter().map(|task| task.budget?.wall_clock_secs.filter(|seconds| *seconds > 0)).collect();
    MemberAssignment {
        scope: combined_scope(tasks),
        tasks: tasks.to_vec(),
        time: seconds.map(|seconds| Duration::from_secs(seconds.into_iter().fold(0, u64::saturating_add))),
        ..MemberAssignment::new(Role::Executor, &round.team.executors[slot], prompt)
    }
}
