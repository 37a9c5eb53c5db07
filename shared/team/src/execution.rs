//! The executors' stage. Sub-tasks that are free at the same time run side by side, each in a view of its own.

use std::time::Duration;

use ddc_core::Result;
use ddc_core::evidence::Digest;
use ddc_core::failure::Failure;
use ddc_core::model::Role;
use ddc_core::team::{DegradeStep, MergeConflict, Packet, ToolScope};
use ddc_workspace::{Span, View};
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;

use crate::member::Assignment;
use crate::round::Round;

const CONFLICT_DIFF_BYTES: usize = 12_000;

struct Dispatch {
    tasks: Vec<Packet>,
    /// In the workspace itself, with nobody else at work.
    is_alone: bool,
}

impl Round<'_> {
    /// After a failure nobody else is started, but those at work finish, since they are being paid for.
    pub async fn execute(&self) -> Result<(), Failure> {
        let mut idle = Vec::from_iter((0..self.mission.team.executors.len()).rev());
        let (mut at_work, mut taken, mut outcome) = (FuturesUnordered::new(), Vec::new(), Ok(()));
        let mut is_exclusive = false;
        loop {
            while outcome.is_ok() && !is_exclusive && !idle.is_empty() {
                match self.next_dispatch(&taken) {
                    Ok(Some(dispatch)) => {
                        is_exclusive = dispatch.is_alone;
                        taken.extend(dispatch.tasks.iter().map(|task| task.packet_id.clone()));
                        let slot = idle.remove(idle.len() - 1);
                        at_work.push(async move { (self.carry_out(&dispatch, slot).await, slot, dispatch) });
                    }
                    Ok(None) => break,
                    Err(failure) => outcome = Err(failure),
                }
            }
            let Some((result, slot, dispatch)) = at_work.next().await else { return outcome };
            taken.retain(|id| dispatch.tasks.iter().all(|task| task.packet_id != *id));
            idle.push(slot);
            (outcome, is_exclusive) = (outcome.and(result), false);
        }
    }

    /// `taken` are the sub-tasks that somebody is working on.
    fn next_dispatch(&self, taken: &[String]) -> Result<Option<Dispatch>, Failure> {
        if self.board().pending().len() == taken.len() {
            return Ok(None);
        }
        // Those at work will be billed whatever is given up, so the chain is followed only when they are done.
        let (budget, wanted) = (&self.mission.settings.dispatch.team_budget, self.still_to_come());
        if !taken.is_empty() && budget.degrade_steps(wanted, self.board().spawns) != Some(&[]) {
            return Ok(None);
        }
        self.afford(wanted)?;
        let board = self.board();
        let pending = board.pending();
        if board.given_up.contains(&DegradeStep::ExecutorReplica) {
            return Ok(Some(Dispatch { tasks: pending.into_iter().cloned().collect(), is_alone: true }));
        }
        let is_free = |task: &&Packet| {
            !taken.contains(&task.packet_id)
                && !board.plan().upstream(task).any(|first| pending.contains(&first))
        };
        let (conflicted, fresh): (Vec<_>, Vec<_>) = pending
            .iter()
            .copied()
            .filter(is_free)
            .partition(|task| board.tries(&task.packet_id).next().is_some());
        // With a single turn for each sub-task, a conflict could not be made good.
        let may_fan_out = self.mission.team.executors.len() > 1 && budget.turns() > 1;
        let next = match (fresh.first(), conflicted.first()) {
            (Some(task), _) => Some((task, taken.is_empty() && (fresh.len() == 1 || !may_fan_out))),
            (None, Some(task)) if taken.is_empty() => Some((task, true)),
            _ => None,
        };
        Ok(next.map(|(&task, is_alone)| Dispatch { tasks: vec![task.clone()], is_alone }))
    }

    async fn carry_out(&self, dispatch: &Dispatch, slot: usize) -> Result<(), Failure> {
        let mission = self.mission;
        let assignment =
            self.assignment(slot, &dispatch.tasks, mission.executor_prompt(&self.board(), &dispatch.tasks));
        if dispatch.is_alone {
            return self.work_in_place(assignment).await;
        }
        let before = mission.view.workspace().snapshot(mission.before)?;
        let fork = mission.view.fork(before)?;
        let mut member = self.member(assignment, &fork)?;
        member.work().await?;
        let conflict = member.unless_failed(self.bring_home(&fork, before))?;
        member.finish(conflict);
        Ok(())
    }

    fn bring_home(&self, fork: &View, before: Digest) -> Result<Option<MergeConflict>> {
        let workspace = fork.workspace();
        let work = Span { before, after: workspace.snapshot(before)? };
        let paths = Vec::from_iter(
            self.mission.view.absorb(fork, work)?.iter().map(|path| path.display().to_string()),
        );
        if paths.is_empty() {
            return Ok(None);
        }
        let diff: String = workspace
            .compare(work)?
            .files
            .iter()
            .map(|file| Ok(workspace.patch(file)?.text))
            .collect::<Result<_>>()?;
        Ok(Some(MergeConflict { paths, diff: ddc_text::excerpt(&diff, CONFLICT_DIFF_BYTES) }))
    }

    pub async fn repair(&self) -> Result<(), Failure> {
        let board = self.board();
        let prompt = self.mission.repair_prompt(&board);
        self.work_in_place(Assignment { repair: true, ..self.assignment(0, board.plan().0, prompt) }).await
    }

    async fn work_in_place(&self, assignment: Assignment<'_>) -> Result<(), Failure> {
        let mut member = self.member(assignment, self.mission.view)?;
        member.work().await?;
        member.finish(None);
        Ok(())
    }

    fn assignment(&self, slot: usize, tasks: &[Packet], prompt: String) -> Assignment<'_> {
        let seconds: Option<Vec<u64>> =
            tasks.iter().map(|task| task.budget?.wall_clock_secs.filter(|seconds| *seconds > 0)).collect();
        Assignment {
            scope: ToolScope::of_all(tasks),
            tasks: tasks.to_vec(),
            time: seconds
                .map(|seconds| Duration::from_secs(seconds.into_iter().fold(0, u64::saturating_add))),
            ..Assignment::new(Role::Executor, &self.mission.team.executors[slot], prompt)
        }
    }
}
