//! Merging a goal's result into the operator's tree, and taking that back.

use ddc_core::error::ErrorKind;
use ddc_core::evidence::Change;
use ddc_core::goal::{Delivery, Goal, Input, Status};
use ddc_core::{Error, Result};
use ddc_event::{Watcher, WriteCause};
use ddc_store::GoalEvents;
use ddc_workspace::{CommitTarget, FileChange, MergePlan, Ownership, Span, Workspace};
use serde::Serialize;

use crate::delivery::commit::Committer;
use crate::delivery::recheck::Recheck;
use crate::delivery::undo_log::UndoLog;
use crate::delivery::worktrees::Worktrees;
use crate::dependencies::unapplied_results;
use crate::measuring::note_opening_checks;
use crate::paths::listed;
use crate::plans::tick::Tick;
use crate::recovery::find_goal;
use crate::writable_home::WritableHome;

/// A person who never stops typing must not keep a result from being applied.
const MOST_CHECKS: usize = 3;

#[derive(Debug, Clone, Copy, Default)]
pub struct ApplyOptions {
    pub commits: bool,
    /// Whether to write files also where that destroys something of the operator's.
    pub overwrites: bool,
}

#[derive(Debug, Serialize)]
pub struct Undone {
    pub changes: Vec<Change>,
    /// Files that have been edited since, in a way that the undoing cannot be merged with.
    pub kept: Vec<String>,
    /// The branch whose commit stays.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub committed_on: Option<String>,
}

/// What applying some results would do.
struct ApplyPlan {
    merge: MergePlan,
    /// For each result: all its changes, and the operator's files that are spared them.
    parts: Vec<(Vec<FileChange>, Vec<String>)>,
}

pub struct Applier<'a> {
    pub home: &'a WritableHome,
    pub watcher: &'a dyn Watcher,
}

impl Applier<'_> {
    /// Brings a result into the operator's tree, and commits it if asked. Doing so twice changes nothing.
    pub async fn apply(&self, id: &str, how: ApplyOptions) -> Result<Goal> {
        let goal = find_goal(self.home, id)?;
        let is_held_back = goal.setup.origin.is_none() && goal.state.pending_since().is_some();
        let has_more = how.overwrites && !goal.state.delivery.kept.is_empty();
        let refusal = match &goal.state.policy.parent {
            Some(parent) => {
                Some((format!("it is a part of goal {parent}"), "its result goes to that goal by itself"))
            }
            None if let Some(other) = &goal.state.delivery.replaced_by => {
                Some((format!("goal {other} does it again"), "apply that one"))
            }
            None if goal.state.status() != Status::Done => Some((
                format!("it is {}", goal.state.status()),
                "finish it first, or accept it with `ddc-goal done`",
            )),
            None if goal.setup.origin.is_none() && !(how.commits || is_held_back || has_more) => {
                Some(("it has no worktree".into(), "its changes are in place already"))
            }
            None => None,
        };
        if let Some((reason, hint)) = refusal {
            return Err(Error::input(format!("cannot apply goal {}: {reason}", goal.id)).hint(hint));
        }
        let root = goal.setup.target_root();
        if how.commits {
            ddc_workspace::Repository::at(root).ensure_can_commit().await?;
        }
        let results = match () {
            () if is_held_back || has_more => vec![goal.clone()],
            () if goal.state.delivery.applied => vec![],
            () => unapplied_results(&self.home.store, &goal)?,
        };
        let _folder = self.home.lease_folder(root)?;
        if !results.is_empty() {
            self.write_results(&goal, &results, how).await?;
        }
        let goal = self.home.store.find(&goal.id)?;
        if how.commits {
            Committer { home: self.home, watcher: self.watcher }.commit(goal, CommitTarget::Head).await
        } else {
            Ok(goal)
        }
    }

    pub(crate) async fn write_results(&self, goal: &Goal, results: &[Goal], how: ApplyOptions) -> Result<()> {
        let tree = self.home.workspace_for_writing(goal.setup.target_root())?;
        let refuse = |reason: String| Error {
            kind: ErrorKind::Invalid,
            ..Error::input(format!("goal {} {reason}", goal.id)).hint(format!(
                "`ddc-goal revise {0}` hands it back to the worker, and `ddc-goal diff {0}` shows its side",
                goal.id
            ))
        };
        let recheck = Recheck { home: self.home, goal, tree: &tree, watcher: self.watcher };
        // What has landed meanwhile was never checked beside this result.
        let mut others = self.home.store.done_since_start_of(&goal.id)?;
        others.retain(|other| {
            other.state.delivery.applied
                && !other.state.is_pruned
                && other.setup.target_root() == goal.setup.target_root()
                && other.setup.relative_dir() == goal.setup.relative_dir()
        });
        others.extend(results.iter().filter(|other| other.id != goal.id).cloned());
        others.retain(|other| other.checked_files().is_some());
        let (mut checked, mut checks_left) = (goal.checked_files(), MOST_CHECKS);
        let ApplyPlan { merge, parts } = loop {
            let plan = self.plan_results(&tree, results, how).await?;
            if !plan.merge.conflicts.is_empty() {
                return Err(refuse(format!(
                    "conflicts with your tree in {}; nothing was changed",
                    listed(&plan.merge.conflicts)
                )));
            }
            let Some(before) = checked.filter(|_| checks_left > 0) else { break plan };
            let after = tree.snapshots().with_changes(tree.snapshot(before)?, plan.merge.changes())?;
            let is_unchecked = |delta: &FileChange| {
                delta.is_hand_written()
                    || plan.parts.iter().any(|(_, kept)| kept.contains(&delta.summary().path))
            };
            if !tree.snapshots().deltas(Span { before, after })?.iter().any(is_unchecked) {
                tracing::debug!(
                    "the merged tree needs no further check, since the checks have seen its files"
                );
                break plan;
            } else if let Some(failure) = recheck.first_failure(after, &others).await? {
                return Err(refuse(format!(
                    "fails its checks when merged with your tree; nothing was changed\n{failure}"
                )));
            }
            (checked, checks_left) = (Some(after), checks_left - 1);
        };
        let mut writes = merge.changes();
        let ticks = Vec::from_iter(
            results.iter().filter(|it| it.state.status() == Status::Done).filter_map(Tick::of),
        );
        writes.extend(Tick::changes_in(&tree, &ticks)?);
        for (result, (changes, _)) in
            results.iter().zip(&parts).filter(|(result, _)| result.state.delivery.kept.is_empty())
        {
            Worktrees(self.home).keep_result(result, &tree, changes)?;
        }
        UndoLog { store: &self.home.store, goal_id: &goal.id }.record_writes(
            &tree,
            &writes,
            WriteCause::Apply(results.iter().map(|result| result.id.clone()).collect()),
        )?;
        if let edited @ [_, ..] = &tree.write(&writes)?[..] {
            return Err(refuse(format!(
                "is only partly applied, since you saved {} meanwhile; apply it again",
                listed(edited)
            )));
        }
        for (result, (_, kept)) in results.iter().zip(parts) {
            if let Some((view, span)) = Worktrees(self.home).view_of(result)? {
                view.export().copy_new_packages(span.after, &tree)?;
            }
            if result.id != goal.id && !kept.is_empty() {
                self.watcher.notice(&format!(
                    "Goal {} would have destroyed these, which are left as they are: {}",
                    result.id,
                    kept.join(", ")
                ));
            }
            Worktrees(self.home).mark_applied(result, kept)?;
        }
        Ok(())
    }

    async fn plan_results(&self, tree: &Workspace, results: &[Goal], how: ApplyOptions) -> Result<ApplyPlan> {
        let (mut plan, mut owners) =
            (ApplyPlan { merge: MergePlan::default(), parts: vec![] }, Ownership::default());
        for goal in results {
            let mut result = Worktrees(self.home).result(goal, tree)?;
            if let spared @ [_, ..] = &goal.state.delivery.kept[..] {
                result.files.retain(|change| spared.contains(&change.summary().path));
            }
            note_opening_checks(&mut owners, goal, tree)?;
            let losses = if how.overwrites { vec![] } else { owners.losses(tree, &result.files).await? };
            let kept = Vec::from_iter(losses.into_iter().map(|loss| loss.path).chain(result.conflicts));
            let all = [result.files, result.packages].concat();
            tree.merge_more(
                &mut plan.merge,
                &Vec::from_iter(all.iter().filter(|change| !kept.contains(&change.path)).cloned()),
            )?;
            // What a result upstream has made is not the operator's.
            owners.note_upstream(&all);
            plan.parts.push((all, kept.iter().map(|path| path.to_string_lossy().into_owned()).collect()));
        }
        Ok(plan)
    }
}
/// Takes back what `apply` wrote, and keeps what has been edited since. The result can be applied again.
pub fn undo_apply(home: &WritableHome, id: &str) -> Result<Undone> {
    let goal = find_goal(home, id)?;
    goal.refuse_if_pruned()?;
    let _folder = home.lease_folder(goal.setup.target_root())?;
    let (tree, mut merge, mut applied) =
        (home.workspace_for_writing(goal.setup.target_root())?, MergePlan::default(), Vec::new());
    for write in GoalEvents::of(&home.store, &goal.id)
        .files_written()?
        .into_iter()
        .rev()
        .take_while(|write| write.cause != WriteCause::UndoApply)
    {
        if let WriteCause::Apply(goals) = write.cause {
            tree.merge_more(
                &mut merge,
                &Vec::from_iter(
                    tree.snapshots().read_changes(write.changes)?.iter().map(FileChange::reversed),
                ),
            )?;
            applied.extend(goals);
        }
    }
    if applied.is_empty() {
        return Err(Error::input(format!("goal {} has no `apply` to undo", goal.id)).hint(
            "name the goal that `apply` was given; for one without a worktree, see `ddc-goal restore`",
        ));
    }
    let writes = merge.changes();
    let undoing = tree.snapshots().save_changes(&writes)?;
    let kept = [merge.conflicts, tree.write(&writes)?].concat();
    for id in applied {
        let delivery = Delivery { applied: false, kept: vec![], ..home.store.state(&id)?.delivery };
        let _ = home.store.apply(&id, Input::Delivered(delivery))?;
    }
    UndoLog { store: &home.store, goal_id: &goal.id }.record_saved_writes(undoing, WriteCause::UndoApply)?;
    Ok(Undone {
        changes: writes
            .iter()
            .filter(|it| !it.is_folder() && !kept.contains(&it.path))
            .map(FileChange::summary)
            .collect(),
        kept: kept.iter().map(|path| path.display().to_string()).collect(),
        committed_on: goal.state.delivery.branch,
    })
}
