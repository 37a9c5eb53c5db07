//! A goal's worktree: making it, reading its result, and removing it.

use std::collections::HashSet;
use std::path::PathBuf;

use ddc_core::Result;
use ddc_core::evidence::Digest;
use ddc_core::goal::{Goal, Input, State, Status, WorktreeBase};
use ddc_workspace::{FileChange, Merge, Ownership, Span, View, ViewChanges, Workspace};

use crate::Goals;
use crate::delivery::listed;
use crate::history::{refuse_if_pruned, turns};
use crate::journal::Journal;
use crate::stages::{note_opening_checks, opening_span};

impl Goals {
    /// The goal's state, if it has paused for a conflict among the results that it starts from.
    pub(crate) async fn plant_or_pause(
        &self,
        goal: &Goal,
        journal: &Journal<'_>,
        travels: bool,
    ) -> Result<Option<State>> {
        let conflicts = self.plant(goal, journal, travels).await?;
        let detail = format!("The results that it starts from conflict in {}.", listed(&conflicts));
        (!conflicts.is_empty()).then(|| journal.apply(Input::UpstreamConflict { detail })).transpose()
    }

    /// Makes the worktree from the operator's tree as it is, and the results upstream that have not reached that yet.
    /// Returns what conflicts.
    async fn plant(&self, goal: &Goal, journal: &Journal<'_>, travels: bool) -> Result<Vec<PathBuf>> {
        let Some(origin) = goal.setup.origin.as_ref().filter(|_| goal.state.start().is_none()) else {
            return Ok(vec![]);
        };
        self.home.folder(ddc_process::WORKTREES)?;
        View::release(&goal.setup.root, self.home.dir())?;
        let tree = self.workspace(&origin.root)?;
        let (snapshot, head, is_dirty) = tokio::join!(tree.first_snapshot(), tree.head(), async {
            goal.setup.commit && Workspace::has_uncommitted_work(&origin.root).await
        });
        let snapshot =
            if travels { self.leave_ignored_files(&tree, snapshot?, journal.watcher)? } else { snapshot? };
        // A sub-goal's original may be its parent's worktree.
        let parent = origin
            .root
            .is_symlink()
            .then(|| View::held_by(&origin.root, self.home.dir()))
            .transpose()?
            .flatten();
        let mut view =
            parent.map_or_else(|| View::of(&tree, snapshot), |parent| View::of_view(&parent, snapshot))?;
        view.hold(&goal.setup.root, true)?;
        journal.apply(Input::WorktreePlanted(WorktreeBase {
            snapshot,
            commit: head.and_then(|head| head.commit),
        }))?;
        if is_dirty {
            journal.watcher.notice(
                "The worker and the checks see your uncommitted work, which the branch will not have.",
            );
        }
        let mut merge = Merge::default();
        for upstream in self.unapplied(goal)? {
            let mut files = self.result(&upstream, &tree)?.files;
            files.retain(|change| !view.is_borrowed(&change.path));
            view.workspace().merge_more(&mut merge, &files)?;
        }
        if merge.conflicts.is_empty() {
            view.workspace().write(&merge.changes())
        } else {
            Ok(merge.conflicts)
        }
    }

    /// The accepted results that the goal's own tree of origin lacks: those upstream, then its own.
    pub(crate) fn unapplied(&self, goal: &Goal) -> Result<Vec<Goal>> {
        let is_wanted = |other: &Goal| {
            other.is_unapplied_in(goal.setup.home_root()) && other.state.status() == Status::Done
        };
        Ok(self.lineage(goal.clone(), is_wanted)?.into_iter().filter(is_wanted).collect())
    }

    /// The goal's view while it has one, and the span of all that has happened there and is not in the operator's tree.
    pub(crate) fn view_of(&self, goal: &Goal) -> Result<Option<(View, Span)>> {
        let (state, link) = (&goal.state, self.view_link(goal));
        let start = state.baseline.as_ref().map(|baseline| opening_span(baseline).before).or(state.start());
        let before = if goal.setup.origin.is_some() { start } else { state.pending_since() };
        let Some((view, before)) = View::held_by(&link, self.home.dir())?.zip(before) else {
            return Ok(None);
        };
        view.workspace().finish_interrupted_rerun()?;
        let after = view.workspace().snapshot(before)?;
        Ok(Some((view, Span { before, after })))
    }

    /// What the goal has for `tree`. From a worktree that is all that has happened there, a person's edits included.
    pub(crate) fn result(&self, goal: &Goal, tree: &Workspace) -> Result<ViewChanges> {
        refuse_if_pruned(goal)?;
        if let Some((view, span)) = self.view_of(goal)? {
            return view.changes(span, tree);
        }
        let files =
            match (self.recorded_result(goal)?, goal.state.pending_since().zip(goal.state.works().last())) {
                (Some(recorded), _) => tree.read_changes(recorded)?,
                (None, pending) => {
                    let pending = pending
                        .filter(|_| goal.setup.origin.is_none())
                        .map(|(before, work)| vec![Span { before, after: work.after }]);
                    let work = tree.compare_work(&pending.unwrap_or(turns(&goal.state).collect()))?;
                    work.files
                        .iter()
                        .chain(&work.ignored)
                        .flat_map(FileChange::unpaired)
                        .filter(|change| !change.involves_unkept())
                        .collect()
                }
            };
        Ok(ViewChanges { files, ..ViewChanges::default() })
    }

    /// Merges a sub-goal's result into its parent's view: all of it or, if it returns any conflicts, none.
    pub(crate) fn absorb(&self, view: &View, part: &Goal) -> Result<Vec<PathBuf>> {
        self.view_of(part)?.map_or(Ok(vec![]), |(other, span)| view.absorb(&other, span))
    }

    /// Gives up the view of a goal that has ended, unless it holds work that is nowhere else.
    pub(crate) fn clear_away(&self, goal: &Goal) -> Result<()> {
        let link = self.view_link(goal);
        if !goal.state.has_ended() || !link.is_symlink() && (goal.setup.origin.is_none() || !link.exists()) {
            return Ok(());
        }
        if goal.setup.origin.is_some() && !goal.state.delivery.applied && !goal.state.is_pruned {
            let tree = self.workspace(goal.setup.home_root())?;
            let (result, undelivered) = self.undelivered(goal, &tree)?;
            match &undelivered[..] {
                [] => {}
                // No commit would have these, so `apply` must be able to bring them without the worktree.
                _ if goal.state.delivery.branch.is_some()
                    && undelivered.iter().all(FileChange::is_ignored) =>
                {
                    self.record_result(goal, &tree, &result)?
                }
                _ => return Ok(()),
            }
        }
        self.release_view(goal)
    }

    /// A worktree stays for as long as it has a stash or a branch that exists nowhere else.
    pub(crate) fn release_view(&self, goal: &Goal) -> Result<()> {
        let link = self.view_link(goal);
        let worktree =
            goal.setup.origin.as_ref().map(|_| View::held_by(&link, self.home.dir())).transpose()?.flatten();
        if worktree.is_some_and(|view| view.has_refs_of_its_own()) {
            Ok(())
        } else {
            View::release(&link, self.home.dir())
        }
    }

    /// The worktree's whole result, and the part that is neither committed nor only what the checks have left.
    fn undelivered(&self, goal: &Goal, tree: &Workspace) -> Result<(Vec<FileChange>, Vec<FileChange>)> {
        let Some((view, span)) = self.view_of(goal)? else { return Ok(Default::default()) };
        let (workspace, mut checks) = (view.workspace(), Ownership::default());
        note_opening_checks(&mut checks, goal, workspace)?;
        let work = workspace.compare_work(&Vec::from_iter(turns(&goal.state)))?;
        let paths = |changes: &[FileChange]| {
            HashSet::<_>::from_iter(changes.iter().flat_map(FileChange::unpaired).map(|change| change.path))
        };
        let last: Digest = goal.state.works().last().map_or(span.before, |work| work.after);
        let edited_since = paths(&workspace.deltas(Span { before: last, after: span.after })?);
        let (workers, unignored) = (paths(&work.files), paths(&workspace.ignored_work(&work, last)?.0));
        let is_committed = |path| {
            goal.state.delivery.branch.is_some()
                && (workers.contains(path) || unignored.contains(path))
                && !edited_since.contains(path)
        };
        let is_left_by_checks = |it: &FileChange| {
            it.is_by_product() || checks.is_by_product(&it.path) && !workers.contains(&it.path)
        };
        let ViewChanges { files: result, packages, .. } = view.changes(span, tree)?;
        let undelivered = result
            .iter()
            .filter(|it| !it.is_folder() && !is_committed(&it.path) && !is_left_by_checks(it))
            .chain(&packages)
            .cloned()
            .collect();
        Ok(([result, packages].concat(), undelivered))
    }
}
