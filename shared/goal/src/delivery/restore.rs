//! Putting a goal's workspace back as it was.

use std::path::PathBuf;

use ddc_core::evidence::Change;
use ddc_core::goal::{Goal, Input};
use ddc_core::team::TeamInput;
use ddc_core::{Error, Result};
use ddc_event::{FilesWritten, WriteCause};
use ddc_store::GoalEvents;
use ddc_store::HistoryPoint;
use ddc_workspace::{FileChange, MergePlan, View, Workspace};
use serde::Serialize;

use crate::delivery::undo_log::UndoLog;
use crate::measuring::turns;
use crate::writable_home::WritableHome;

#[derive(Debug, Clone, Copy)]
pub enum RestoreTarget {
    Point(HistoryPoint),
    /// Just before the goal's restore of this number, or before its latest.
    BeforeRestore(Option<u32>),
}

#[derive(Debug, Serialize)]
pub struct Restored {
    pub changes: Vec<Change>,
    /// Paths that still differ, because one version was too large to keep.
    pub not_restored: Vec<String>,
    /// The number by which this restore can be undone.
    pub undo: usize,
}

pub fn restore(home: &WritableHome, goal: &Goal, target: RestoreTarget) -> Result<Restored> {
    let _folder = home.lease_folder(&goal.setup.root)?;
    goal.refuse_if_pruned()?;
    if goal.setup.origin.is_some() && !goal.setup.root.exists() {
        return Err(Error::input(format!("goal {} has no worktree now, so nothing was changed", goal.id)));
    }
    let earlier = GoalEvents::of(&home.store, &goal.id).saved_trees()?;
    let after = match target {
        RestoreTarget::BeforeRestore(number) => {
            let chosen =
                number.map_or(earlier.last(), |number| earlier.get((number as usize).checked_sub(1)?));
            let missing = || {
                Error::input(format!(
                    "goal {} has had {}",
                    goal.id,
                    ddc_text::count(earlier.len(), "restore")
                ))
            };
            chosen.ok_or_else(missing)?.before
        }
        RestoreTarget::Point(point) => match point.rounds_before(&goal.id, &goal.state)?.checked_sub(1) {
            Some(index) => turns(&goal.state).nth(index).map(|turn| turn.after),
            None => goal.state.start(),
        }
        .ok_or_else(|| Error::input(format!("goal {} has not started, so nothing was changed", goal.id)))?,
    };
    let workspace = home.workspace_for_writing(&goal.setup.root)?;
    let span = UndoLog { store: &home.store, goal_id: &goal.id }.save_tree(&workspace, after)?;
    let _ = home.store.apply(&goal.id, Input::Team(TeamInput::TeamRoundReset {}))?;
    if goal.setup.origin.is_none() {
        let _ = home.store.apply(&goal.id, Input::PendingWorkSettled {})?;
        View::release(&home.home.view_link(goal), home.dir())?;
    }
    let not_restored = workspace.restore(span)?;
    let (data, edited) = restore_data(home, goal, &workspace, target, earlier.len())?;
    let done = workspace.snapshots().compare(span)?;
    let put_back = done.files.iter().chain(&done.ignored).filter(|file| !file.involves_unstored());
    let not_restored =
        not_restored.into_iter().filter(|path| data.iter().all(|file| file.path != *path)).chain(edited);
    Ok(Restored {
        changes: put_back
            .chain(data.iter().filter(|file| !file.is_folder()))
            .map(FileChange::summary)
            .collect(),
        not_restored: not_restored.map(|path| path.display().to_string()).collect(),
        undo: earlier.len() + 1,
    })
}

/// Restores the files that no snapshot keeps, by undoing or redoing ddc's own writes to them. Returns what that
/// changed, and what has been edited since.
fn restore_data(
    home: &WritableHome,
    goal: &Goal,
    tree: &Workspace,
    target: RestoreTarget,
    restores: usize,
) -> Result<(Vec<FileChange>, Vec<PathBuf>)> {
    let (mut merge, writes) = (MergePlan::default(), GoalEvents::of(&home.store, &goal.id).files_written()?);
    let is_later = |write: &FilesWritten| match (&write.cause, target) {
        (WriteCause::Round(_) | WriteCause::Restore, RestoreTarget::BeforeRestore(chosen)) => {
            (write.restores >= chosen.map_or(restores, |it| it as usize)).then_some(true)
        }
        (WriteCause::Round(number), RestoreTarget::Point(point)) => {
            point.rounds_before(&goal.id, &goal.state).ok().map(|round| *number as usize > round)
        }
        _ => None,
    };
    for write in writes.iter().rev().filter(|write| is_later(write) == Some(true)) {
        tree.merge_more(
            &mut merge,
            &Vec::from_iter(tree.snapshots().read_changes(write.changes)?.iter().map(FileChange::reversed)),
        )?;
    }
    for write in writes.iter().filter(|write| is_later(write) == Some(false)) {
        tree.merge_more(&mut merge, &tree.snapshots().read_changes(write.changes)?)?;
    }
    let changes = merge.changes();
    if !changes.is_empty() {
        UndoLog { store: &home.store, goal_id: &goal.id }.record_writes(
            tree,
            &changes,
            WriteCause::Restore,
        )?;
    }
    let edited = tree.write(&changes)?;
    Ok((changes, edited))
}
