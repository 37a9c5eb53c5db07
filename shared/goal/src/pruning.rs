//! Deleting the snapshots and transcripts of goals that ended long ago.

use ddc_core::goal::{Goal, Input};
use ddc_core::{Error, Result};
use ddc_store::{Filter, GoalEvents, Home};
use ddc_workspace::{SnapshotPruner, View, remove_idle_views};
use jiff::Timestamp;
use serde::Serialize;

use crate::recovery::recover_all;
use crate::writable_home::{WritableHome, refuse_inside_a_run};

#[derive(Debug, Serialize)]
pub struct Pruned {
    pub goals: Vec<String>,
    pub snapshot_bytes: u64,
    pub transcript_bytes: u64,
    pub view_bytes: u64,
}

/// Prunes the goals that have ended, and on whose record nothing has happened since this time.
pub fn prune(home: &Home, before: Timestamp, is_dry_run: bool) -> Result<Pruned> {
    refuse_inside_a_run(home)?;
    // On a full disk not even the store opens, so what needs no record goes first.
    home.free_reserve();
    let view_bytes = remove_idle_views(home.dir(), is_dry_run);
    let pruned = WritableHome::open(home).and_then(|home| prune_record(&home, before, is_dry_run));
    home.reserve_room();
    Ok(Pruned { view_bytes, ..pruned? })
}

fn prune_record(home: &WritableHome, before: Timestamp, is_dry_run: bool) -> Result<Pruned> {
    recover_all(home)?;
    let busy =
        || Error::input("another ddc command is using the snapshots").hint("prune when no goal is running");
    let mut pruner = SnapshotPruner::open(home.dir())?.ok_or_else(busy)?;
    let mut chosen = Vec::new();
    for goal in home.store.list(&[])?.into_iter().filter(|goal| !goal.state.is_pruned) {
        let mut is_old = false;
        home.store
            .each_entry(Filter { goal_id: Some(&goal.id), last: Some(1), ..Filter::default() }, |entry| {
                is_old = entry.stored.time <= before
            })?;
        let has_unapplied_work = goal.is_unapplied_in(goal.setup.target_root())
            && (goal.setup.root.exists() || GoalEvents::of(&home.store, &goal.id).kept_result()?.is_some());
        tracing::debug!(
            goal = goal.id,
            is_old,
            has_ended = goal.state.has_ended(),
            has_unapplied_work,
            "only an old goal that has ended, with no unapplied work, is pruned"
        );
        if is_old && goal.state.has_ended() && !has_unapplied_work {
            chosen.push(goal.id)
        } else {
            keep_objects_of(home, &goal, &mut pruner)?
        }
    }
    // The pruning is recorded first, so that after a crash `verify` does not take missing data for damage.
    for id in chosen.iter().filter(|_| !is_dry_run) {
        let _ = home.store.apply(id, Input::Pruned {})?;
    }
    let snapshot_bytes = pruner.prune(is_dry_run)?;
    let transcript_bytes = home.store.prune_transcripts(&chosen, before, is_dry_run)?;
    Ok(Pruned { goals: chosen, snapshot_bytes, transcript_bytes, view_bytes: 0 })
}

fn keep_objects_of(home: &WritableHome, goal: &Goal, pruner: &mut SnapshotPruner) -> Result<()> {
    let (state, events) = (&goal.state, GoalEvents::of(&home.store, &goal.id));
    state.private_objects().chain(goal.setup.unmasked_contract).for_each(|id| pruner.keep_private(id));
    let writes = events.files_written()?.into_iter().map(|write| write.changes);
    writes.chain(events.kept_result()?).try_for_each(|id| pruner.keep_changes(id))?;
    let restores = events.saved_trees()?.into_iter().flat_map(|restore| [restore.before, restore.after]);
    state
        .snapshots()
        .chain(state.worktree_base.iter().map(|worktree_base| worktree_base.snapshot))
        .chain(restores)
        .chain(View::base_of(&home.home.view_link(goal)))
        .try_for_each(|snapshot| pruner.keep_snapshot(snapshot))
}
