//! Giving up the snapshots and transcripts of goals that ended long ago.

use ddc_core::goal::{Goal, Input};
use ddc_core::{Error, Result};
use ddc_store::{Filter, Home};
use ddc_workspace::{Sweeper, View, remove_idle_views};
use jiff::Timestamp;
use serde::Serialize;

use crate::Goals;

#[derive(Debug, Serialize)]
pub struct Pruned {
    pub goals: Vec<String>,
    pub snapshot_bytes: u64,
    pub transcript_bytes: u64,
    pub view_bytes: u64,
}

impl Goals {
    /// Takes the goals that have ended, and on whose record nothing has happened since this time.
    pub fn prune(home: &Home, tell: fn(&str), before: Timestamp, is_dry_run: bool) -> Result<Pruned> {
        Self::refuse_insiders(home)?;
        // On a full disk not even the store opens, so what needs no record goes first.
        home.free_reserve();
        let view_bytes = remove_idle_views(home.dir(), is_dry_run);
        let pruned = Self::open(home, tell).and_then(|goals| goals.prune_record(before, is_dry_run));
        home.reserve_room();
        Ok(Pruned { view_bytes, ..pruned? })
    }

    fn prune_record(&self, before: Timestamp, is_dry_run: bool) -> Result<Pruned> {
        self.notice_deaths()?;
        let busy = || {
            Error::input("another ddc command is using the snapshots").hint("prune when no goal is running")
        };
        let mut sweeper = Sweeper::open(self.home.dir())?.ok_or_else(busy)?;
        let mut chosen = Vec::new();
        for goal in self.store.list(&[])?.into_iter().filter(|goal| !goal.state.is_pruned) {
            let mut is_old = false;
            self.store.each_event(
                Filter { goal_id: Some(&goal.id), last: Some(1), ..Filter::default() },
                |event| is_old = event.time <= before,
            )?;
            let has_unapplied_work = goal.is_unapplied_in(goal.setup.home_root())
                && (goal.setup.root.exists() || self.recorded_result(&goal)?.is_some());
            if is_old && goal.state.has_ended() && !has_unapplied_work {
                chosen.push(goal.id)
            } else {
                self.keep(&goal, &mut sweeper)?
            }
        }
        // The record says so first, so that a crash leaves nothing missing unexplained.
        for id in chosen.iter().filter(|_| !is_dry_run) {
            let _ = self.store.apply(id, Input::Pruned {})?;
        }
        let snapshot_bytes = sweeper.sweep(is_dry_run)?;
        let transcript_bytes = self.store.prune_transcripts(&chosen, before, is_dry_run)?;
        Ok(Pruned { goals: chosen, snapshot_bytes, transcript_bytes, view_bytes: 0 })
    }

    fn keep(&self, goal: &Goal, sweeper: &mut Sweeper) -> Result<()> {
        let state = &goal.state;
        state.private_objects().chain(goal.setup.unmasked_contract).for_each(|id| sweeper.keep_private(id));
        let writes = self.writes(goal)?.into_iter().map(|write| write.changes);
        writes.chain(self.recorded_result(goal)?).try_for_each(|id| sweeper.keep_changes(id))?;
        let restores =
            self.restores(&goal.id)?.into_iter().flat_map(|restore| [restore.before, restore.after]);
        state
            .snapshots()
            .chain(state.ground.iter().map(|ground| ground.snapshot))
            .chain(restores)
            .chain(View::base_of(&self.view_link(goal)))
            .try_for_each(|snapshot| sweeper.keep_snapshot(snapshot))
    }
}
