//! A goal's worktree: making it, reading its result, and removing it.

use std::collections::HashSet;
use std::path::PathBuf;

use ddc_core::evidence::Digest;
use ddc_core::goal::{Delivery, Goal, Input, Origin, Setup, State, WorktreeBase};
use ddc_core::{Context, Result};
use ddc_event::{Event, Watcher};
use ddc_store::{GoalEvents, Home};
use ddc_workspace::{FileChange, MergePlan, Ownership, Span, View, ViewChanges, Workspace};

use crate::dependencies::results_to_start_from;
use crate::journal::Journal;
use crate::measuring::{note_opening_checks, opening_span, turns};
use crate::paths::listed;
use crate::plans::progress::earlier_work;
use crate::writable_home::WritableHome;

const ATTEMPT_BYTES: usize = 30_000;

pub struct Worktrees<'a>(pub &'a WritableHome);

impl Worktrees<'_> {
    pub(crate) fn mark_applied(&self, goal: &Goal, kept: Vec<String>) -> Result<()> {
        let _ = self.0.store.apply(
            &goal.id,
            Input::Delivered(Delivery { applied: true, kept, ..goal.state.delivery.clone() }),
        )?;
        if goal.setup.origin.is_none() {
            let _ = self.0.store.apply(&goal.id, Input::PendingWorkSettled {})?;
        }
        self.release_view(goal)
    }

    /// Saves a result in the snapshot store, so that it can still be applied once its view is gone.
    pub(crate) fn keep_result(&self, goal: &Goal, tree: &Workspace, changes: &[FileChange]) -> Result<()> {
        let event = Event::ResultKept { changes: tree.snapshots().save_changes(changes)? };
        self.0.store.record_durably(&goal.id, &event).map(drop)
    }

    /// Makes the goal's worktree if it needs one. If the results that it starts from conflict, pauses it and gives its state.
    pub(crate) async fn create_or_pause(
        &self,
        goal: &Goal,
        journal: &Journal<'_>,
        is_remote: bool,
    ) -> Result<Option<State>> {
        let conflicts = self.create(goal, journal, is_remote).await?;
        let detail = format!("The results that it starts from conflict in {}.", listed(&conflicts));
        (!conflicts.is_empty()).then(|| journal.apply(Input::UpstreamConflict { detail })).transpose()
    }

    /// Makes the worktree from the operator's tree as it is, and the results upstream that have not reached that yet.
    /// Returns what conflicts.
    async fn create(&self, goal: &Goal, journal: &Journal<'_>, is_remote: bool) -> Result<Vec<PathBuf>> {
        let Some(origin) = goal.setup.origin.as_ref().filter(|_| goal.state.start().is_none()) else {
            return Ok(vec![]);
        };
        self.0.home.folder(ddc_process::WORKTREES)?;
        View::release(&goal.setup.root, self.0.dir())?;
        let tree = self.0.workspace(&origin.root)?;
        let (snapshot, head, is_dirty) =
            tokio::join!(tree.first_snapshot(), tree.repository().head(), async {
                goal.setup.commit
                    && goal.setup.branch.is_none()
                    && ddc_workspace::Repository::at(&origin.root).has_uncommitted_work().await
            });
        let (mut snapshot, (branch, mut commit)) =
            (snapshot?, head.map_or_default(|head| (head.branch, head.commit)));
        // What is checked must be what the shared branch gets, whatever the operator does in their tree meanwhile.
        if let Some(branch) = &goal.setup.branch {
            commit = tree.repository().tip_of(branch).await.or(commit);
            if let Some(commit) = &commit {
                snapshot = ddc_workspace::as_of_commit(&tree, snapshot, commit).await?;
            }
        }
        if is_remote {
            snapshot = without_ignored_files(&tree, snapshot, journal.watcher)?;
        }
        // A sub-goal's original may be its parent's worktree.
        let parent = origin
            .root
            .is_symlink()
            .then(|| View::held_by(&origin.root, self.0.dir()))
            .transpose()?
            .flatten();
        let mut view =
            parent.map_or_else(|| View::of(&tree, snapshot), |parent| View::of_view(&parent, snapshot))?;
        view.hold(&goal.setup.root, true)?;
        if is_dirty {
            journal.watcher.notice(
                "The worker and the checks see your uncommitted work, which the branch will not have.",
            );
        }
        let mut merge = MergePlan::default();
        for upstream in results_to_start_from(&self.0.store, goal)? {
            let mut files = self.result(&upstream, &tree)?.files;
            files.retain(|change| !view.is_borrowed(&change.path));
            view.workspace().merge_more(&mut merge, &files)?;
        }
        let conflicts = if merge.conflicts.is_empty() {
            view.workspace().write(&merge.changes())?
        } else {
            merge.conflicts
        };
        journal.apply(Input::WorktreeCreated(WorktreeBase {
            snapshot,
            commit,
            branch,
            earlier_work: earlier_work(self.0, goal)?,
            earlier_attempt: self.earlier_attempt(goal, &tree, &view, snapshot)?,
        }))?;
        Ok(conflicts)
    }

    /// Merges the result that the goal replaces into a snapshot. The view keeps its files, since the opening checks must
    /// run without that result, and the judge must see it as this goal's work.
    fn earlier_attempt(
        &self,
        goal: &Goal,
        tree: &Workspace,
        view: &View,
        base: Digest,
    ) -> Result<Option<(Digest, String)>> {
        let Some(id) = &goal.setup.replaces else { return Ok(None) };
        let earlier = self.0.store.find(id)?;
        let mut files = self.result(&earlier, tree)?.files;
        files.retain(|change| !change.is_ignored());
        let merge = view.workspace().merge(&files)?;
        let cause = earlier
            .state
            .delivery
            .not_committed
            .as_deref()
            .unwrap_or("it conflicts with later changes, or fails with them");
        let mut note = format!(
            "An earlier attempt was accepted, and could not be delivered: {cause}\nWhat still fits of it is in the files. Make it work with what is there now."
        );
        for file in files.iter().filter(|file| merge.conflicts.contains(&file.path)) {
            note += &format!(
                "\nThis part conflicts, and is not in the files:\n{}",
                tree.snapshots().patch(file)?.text
            );
        }
        let merged = view.snapshots().with_changes(view.workspace().snapshot(base)?, merge.changes())?;
        Ok(Some((view.snapshots().without_ignored(merged)?.0, ddc_text::excerpt(&note, ATTEMPT_BYTES))))
    }

    /// The goal's view while it has one, and the span of all that has happened there and is not in the operator's tree.
    pub(crate) fn view_of(&self, goal: &Goal) -> Result<Option<(View, Span)>> {
        let (state, link) = (&goal.state, self.0.home.view_link(goal));
        let start = state.baseline.as_ref().map(|baseline| opening_span(baseline).before).or(state.start());
        let before = if goal.setup.origin.is_some() { start } else { state.pending_since() };
        let Some((view, before)) = View::held_by(&link, self.0.dir())?.zip(before) else {
            return Ok(None);
        };
        view.workspace().finish_interrupted_rerun()?;
        let after = view.workspace().snapshot(before)?;
        Ok(Some((view, Span { before, after })))
    }

    /// The changes that the goal has for `tree`. From a worktree these are all that were made there, a person's included.
    pub(crate) fn result(&self, goal: &Goal, tree: &Workspace) -> Result<ViewChanges> {
        goal.refuse_if_pruned()?;
        if let Some((view, span)) = self.view_of(goal)? {
            return view.export().changes(span, tree);
        }
        let files = match (
            GoalEvents::of(&self.0.store, &goal.id).kept_result()?,
            goal.state.pending_since().zip(goal.state.works().last()),
        ) {
            (Some(recorded), _) => tree.snapshots().read_changes(recorded)?,
            (None, pending) => {
                let pending = pending
                    .filter(|_| goal.setup.origin.is_none())
                    .map(|(before, work)| vec![Span { before, after: work.after }]);
                let work = tree.snapshots().compare_work(&pending.unwrap_or(turns(&goal.state).collect()))?;
                work.files
                    .iter()
                    .chain(&work.ignored)
                    .flat_map(FileChange::unpaired)
                    .filter(|change| !change.involves_unstored())
                    .collect()
            }
        };
        Ok(ViewChanges { files, ..ViewChanges::default() })
    }

    /// Merges a sub-goal's result into its parent's view: all of it or, if it returns any conflicts, none.
    pub(crate) fn absorb(&self, view: &View, part: &Goal) -> Result<Vec<PathBuf>> {
        self.view_of(part)?.map_or(Ok(vec![]), |(other, span)| view.merge_from(&other, span))
    }

    /// Gives up the view of a goal that has ended, unless it holds work that is nowhere else.
    pub(crate) fn release_if_delivered(&self, goal: &Goal) -> Result<()> {
        let link = self.0.home.view_link(goal);
        if !goal.state.has_ended() || !link.is_symlink() && (goal.setup.origin.is_none() || !link.exists()) {
            return Ok(());
        }
        let Delivery { applied, replaced_by, .. } = &goal.state.delivery;
        if goal.setup.origin.is_some() && !applied && replaced_by.is_none() && !goal.state.is_pruned {
            let tree = self.0.workspace(goal.setup.target_root())?;
            let (result, undelivered) = self.undelivered(goal, &tree)?;
            match &undelivered[..] {
                [] => {}
                // No commit would have these, so `apply` must be able to bring them without the worktree.
                _ if goal.state.delivery.branch.is_some()
                    && undelivered.iter().all(FileChange::is_ignored) =>
                {
                    self.keep_result(goal, &tree, &result)?
                }
                _ => return Ok(()),
            }
        }
        self.release_view(goal)
    }

    /// A worktree stays for as long as it has a stash or a branch that exists nowhere else.
    pub(crate) fn release_view(&self, goal: &Goal) -> Result<()> {
        let link = self.0.home.view_link(goal);
        let worktree =
            goal.setup.origin.as_ref().map(|_| View::held_by(&link, self.0.dir())).transpose()?.flatten();
        if worktree.is_some_and(|view| view.repositories().has_new_refs()) {
            Ok(())
        } else {
            View::release(&link, self.0.dir())
        }
    }

    /// The worktree's whole result, and the part that is neither committed nor only what the checks have left.
    fn undelivered(&self, goal: &Goal, tree: &Workspace) -> Result<(Vec<FileChange>, Vec<FileChange>)> {
        let Some((view, span)) = self.view_of(goal)? else { return Ok(Default::default()) };
        let (workspace, mut checks) = (view.workspace(), Ownership::default());
        note_opening_checks(&mut checks, goal, workspace)?;
        let work = workspace.snapshots().compare_work(&Vec::from_iter(turns(&goal.state)))?;
        let paths = |changes: &[FileChange]| {
            HashSet::<_>::from_iter(changes.iter().flat_map(FileChange::unpaired).map(|change| change.path))
        };
        let last: Digest = goal.state.works().last().map_or(span.before, |work| work.after);
        let edited_since = paths(&workspace.snapshots().deltas(Span { before: last, after: span.after })?);
        let (workers, unignored) =
            (paths(&work.files), paths(&workspace.snapshots().ignored_work(&work, last)?.0));
        let is_committed = |path| {
            goal.state.delivery.branch.is_some()
                && (workers.contains(path) || unignored.contains(path))
                && !edited_since.contains(path)
        };
        let is_left_by_checks = |it: &FileChange| {
            it.is_by_product() || checks.is_by_product(&it.path) && !workers.contains(&it.path)
        };
        let ViewChanges { files: result, packages, .. } = view.export().changes(span, tree)?;
        let undelivered = result
            .iter()
            .filter(|it| !it.is_folder() && !is_committed(&it.path) && !is_left_by_checks(it))
            .chain(&packages)
            .cloned()
            .collect();
        Ok(([result, packages].concat(), undelivered))
    }
}
/// Names a worktree, which is made when work starts.
pub(crate) fn move_to_worktree(setup: &mut Setup, home: &Home) -> Result<()> {
    let origin = setup.origin.take().unwrap_or(Origin { root: setup.root.clone(), dir: setup.dir.clone() });
    let project = origin.root.file_name().unwrap_or_default().to_string_lossy();
    let worktrees = home.folder(ddc_process::WORKTREES)?.canonicalize().context("cannot find ddc's home")?;
    setup.root = worktrees.join(format!("{project:.40}-{:012x}", fastrand::u64(..1 << 48)));
    setup.dir = setup.root.iter().chain(origin.dir.iter().skip(origin.root.iter().count())).collect();
    setup.origin = Some(origin);
    Ok(())
}

/// The snapshot as it is sent to another host.
pub(crate) fn without_ignored_files(
    workspace: &Workspace,
    snapshot: Digest,
    watcher: &dyn Watcher,
) -> Result<Digest> {
    let (tree, left) = workspace.snapshots().without_ignored(snapshot)?;
    if !left.is_empty() {
        watcher.notice(&format!("Ignored files do not travel: {}", listed(&left)));
    }
    Ok(tree)
}
