//! A goal's worktree, and how its result gets from there to the operator's tree.

use std::path::PathBuf;

use ddc_core::error::ErrorKind;
use ddc_core::event::Watcher;
use ddc_core::goal::{Delivery, Goal, Input, State, Status};
use ddc_core::{Error, Result, text};
use ddc_workspace::{FileChange, Onto, Span, Workspace};

use crate::Goals;
use crate::history::{refuse_if_pruned, turns};
use crate::journal::Journal;

impl Goals {
    /// The goal's state, if it has paused for a conflict among the results that it starts from.
    pub(crate) async fn plant_or_pause(&self, goal: &Goal, journal: &Journal<'_>) -> Result<Option<State>> {
        let conflicts = self.plant(goal, journal).await?;
        let detail = format!("The results that it starts from conflict in {}.", listed(&conflicts));
        (!conflicts.is_empty()).then(|| journal.apply(Input::UpstreamConflict { detail })).transpose()
    }

    /// Makes the worktree from the operator's tree as it is, and the results upstream that have not reached that yet.
    /// Returns what conflicts.
    async fn plant(&self, goal: &Goal, journal: &Journal<'_>) -> Result<Vec<PathBuf>> {
        let Some(origin) = goal.setup.origin.as_ref().filter(|_| goal.state.start().is_none()) else {
            return Ok(vec![]);
        };
        self.home.folder(ddc_process::WORKTREES)?;
        journal.apply(Input::WorktreePlanted(
            self.workspace(&origin.root)?.plant_worktree(&goal.setup.root).await?,
        ))?;
        if goal.setup.commit && Workspace::has_uncommitted_work(&origin.root).await {
            journal.watcher.notice(
                "The worker and the checks see your uncommitted work, which the branch will not have.",
            );
        }
        self.bring(&self.workspace(&goal.setup.root)?, &self.unapplied(goal)?)
    }

    /// The accepted results that the goal's own tree of origin lacks: those upstream, then its own.
    pub(crate) fn unapplied(&self, goal: &Goal) -> Result<Vec<Goal>> {
        let is_wanted = |other: &Goal| {
            other.is_unapplied_in(goal.setup.home_root()) && other.state.status() == Status::Done
        };
        Ok(self.lineage(goal.clone(), is_wanted)?.into_iter().filter(is_wanted).collect())
    }

    /// Merges all of these goals' results, or on a conflict none. Returns what conflicts.
    pub(crate) fn bring(&self, workspace: &Workspace, goals: &[Goal]) -> Result<Vec<PathBuf>> {
        let mut way_back = None;
        for goal in goals {
            let Some(result) = self.result(goal)? else { continue };
            if goals.len() > 1 && way_back.is_none() {
                way_back = Some(workspace.snapshot(result.before)?);
            }
            let conflicts = workspace.merge(result, &goal.setup.root)?;
            if !conflicts.is_empty() {
                way_back
                    .map(|after| workspace.restore(Span { before: workspace.snapshot(after)?, after }))
                    .transpose()?;
                return Ok(conflicts);
            }
        }
        Ok(vec![])
    }

    /// All that has happened in the worktree, a person's edits included.
    fn result(&self, goal: &Goal) -> Result<Option<Span>> {
        refuse_if_pruned(goal)?;
        let Some(before) = goal.state.start() else { return Ok(None) };
        let after = if goal.setup.root.exists() {
            Some(self.workspace(&goal.setup.root)?.snapshot(before)?)
        } else {
            goal.state.works().last().map(|work| work.after)
        };
        Ok(after.map(|after| Span { before, after }))
    }

    /// Brings a worktree's result home, and commits it if asked. Doing so twice changes nothing.
    pub async fn apply(&self, id: &str, commits: bool, watcher: &dyn Watcher) -> Result<Goal> {
        let goal = self.find(id)?;
        let refusal = match &goal.state.charter.parent {
            Some(parent) => {
                Some((format!("it is a part of goal {parent}"), "its result goes to that goal by itself"))
            }
            None if goal.state.status() != Status::Done => Some((
                format!("it is {}", goal.state.status()),
                "finish it first, or accept it with `ddc-goal done`",
            )),
            None if goal.setup.origin.is_none() && !commits => {
                Some(("it has no worktree".into(), "its changes are in place already"))
            }
            None => None,
        };
        if let Some((reason, hint)) = refusal {
            return Err(Error::input(format!("cannot apply goal {}: {reason}", goal.id)).hint(hint));
        }
        let root = goal.setup.home_root();
        if commits {
            Workspace::can_commit(root).await?;
        }
        let _folder = self.lease_folder(root)?;
        let results = if goal.state.delivery.applied { vec![] } else { self.unapplied(&goal)? };
        let conflicts = self.bring(&self.recovered(root)?, &results)?;
        if !conflicts.is_empty() {
            let message = format!(
                "goal {} conflicts with your tree in {}; nothing was changed",
                goal.id,
                listed(&conflicts)
            );
            return Err(Error {
                kind: ErrorKind::Invalid,
                ..Error::input(message).hint(format!("`ddc-goal diff {}` shows its side", goal.id))
            });
        }
        results.iter().try_for_each(|result| self.mark_applied(result))?;
        let goal = self.store.find(&goal.id)?;
        if commits { self.commit(goal, Onto::Head, watcher).await } else { Ok(goal) }
    }

    pub(crate) fn mark_applied(&self, goal: &Goal) -> Result<()> {
        let _ = self
            .store
            .apply(&goal.id, Input::Delivered(Delivery { applied: true, ..goal.state.delivery.clone() }))?;
        Workspace::remove_worktree(&goal.setup.root)
    }

    /// What follows a driver's last round, or a person's decision. A commit that git lacks is made, whatever the record says.
    pub async fn deliver(&self, mut goal: Goal, watcher: &dyn Watcher) -> Result<Goal> {
        if goal.setup.commit
            && goal.state.status() == Status::Done
            && !goal.state.delivery.applied
            && !goal.state.is_pruned
        {
            goal = self.commit_as_asked(goal, watcher).await?;
        }
        self.clear_away(&goal).map(|()| goal)
    }

    /// Removes the worktree of a goal that has ended, unless it holds work that is nowhere else.
    pub(crate) fn clear_away(&self, goal: &Goal) -> Result<()> {
        if goal.setup.origin.is_none() || !goal.state.has_ended() || !goal.setup.root.exists() {
            return Ok(());
        }
        let is_spent =
            match self.result(goal)?.filter(|span| span.before != span.after && !goal.state.delivery.applied)
            {
                None => true,
                Some(_) if goal.state.delivery.branch.is_none() => false,
                Some(result) => {
                    let workspace = self.workspace(&goal.setup.root)?;
                    let all = workspace.compare(result)?;
                    all.ignored.iter().all(FileChange::is_tool_folder)
                        && all.files == workspace.compare_work(&Vec::from_iter(turns(&goal.state)))?.files
                }
            };
        if is_spent { Workspace::remove_worktree(&goal.setup.root) } else { Ok(()) }
    }
}

pub(crate) fn listed(paths: &[PathBuf]) -> String {
    text::some_of(paths.iter().map(|path| path.display()), 20, ", ")
}
