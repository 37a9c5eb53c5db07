//! Packing a goal for another host, and taking it in. The same driver works on it there, in a home of its own.

use std::path::PathBuf;

use ddc_core::Result;
use ddc_core::evidence::Digest;
use ddc_core::goal::{Goal, GoalStage, Setup};
use ddc_event::{Event, EventKind, StoredEvent, Watcher};
use ddc_store::{Filter, PortableGoal};
use ddc_workspace::{Span, View, Workspace};
use serde::{Deserialize, Serialize};

use crate::delivery::undo_log::UndoLog;
use crate::delivery::worktrees::{Worktrees, without_ignored_files};
use crate::journal::Journal;
use crate::paths::listed;
use crate::recovery::find_goal;
use crate::writable_home::WritableHome;

/// All of a goal that another host needs, except the objects of its snapshots.
#[derive(Serialize, Deserialize)]
pub struct PackedGoal {
    pub goal: PortableGoal,
    /// The snapshot of its files as they are now.
    tree: Digest,
    has_repository: bool,
    /// The tool calls of the present round, which its judge is shown.
    tool_calls: Vec<StoredEvent>,
}

impl PackedGoal {
    pub fn snapshots(&self) -> Result<Vec<Digest>> {
        Ok(self.goal.decode()?.state.snapshots().chain([self.tree]).collect())
    }

    pub fn private_objects(&self) -> Result<Vec<Digest>> {
        Ok(self.goal.decode()?.state.private_objects().collect())
    }
}

pub struct Transfer<'a>(pub &'a WritableHome);

impl Transfer<'_> {
    /// Makes its worktree if need be. `None` if the goal has paused instead. The caller holds the leases.
    pub async fn pack_for_sending(&self, goal: &Goal, watcher: &dyn Watcher) -> Result<Option<PackedGoal>> {
        if Worktrees(self.0)
            .create_or_pause(goal, &Journal::new(&self.0.store, goal, watcher), true)
            .await?
            .is_some()
        {
            return Ok(None);
        }
        let (goal, workspace) = (self.0.store.find(&goal.id)?, self.0.workspace(&goal.setup.root)?);
        let all = match goal.state.start() {
            Some(start) => workspace.snapshot(start)?,
            None => workspace.first_snapshot().await?,
        };
        let tree = without_ignored_files(&workspace, all, watcher)?;
        if goal.state.start().is_none() {
            workspace.check_out(tree)?;
        }
        if goal.setup.no_sandbox {
            watcher.notice("--no-sandbox does not travel: each worker has its own.");
        }
        self.pack(&goal, tree).map(Some)
    }

    /// Packs the goal as its driver has it now. While checks run they write files too, so the latest snapshot is taken then.
    pub fn checkpoint(&self, id: &str, arrived: &PackedGoal) -> Result<PackedGoal> {
        let goal = self.0.store.find(id)?;
        let (state, workspace) = (&goal.state, self.0.workspace(&goal.setup.root)?);
        let is_settled = state.effect().is_none() || matches!(state.stage, GoalStage::Working { .. });
        let tree = match (state.start(), state.snapshots().last()) {
            (Some(start), _) if is_settled => workspace.snapshot(start)?,
            (_, Some(latest)) if !arrived.snapshots()?.contains(&latest) => latest,
            _ => arrived.tree,
        };
        self.pack(&goal, workspace.snapshots().without_ignored(tree)?.0)
    }

    fn pack(&self, goal: &Goal, tree: Digest) -> Result<PackedGoal> {
        let (mut tool_calls, round) = (Vec::new(), goal.state.round());
        let filter =
            Filter { goal_id: Some(&goal.id), kinds: &[EventKind::ToolCall.into_str()], ..Filter::default() };
        self.0.store.each_entry(filter, |entry| {
            tool_calls.extend((entry.round >= Some(round - 1)).then_some(entry.stored))
        })?;
        Ok(PackedGoal {
            has_repository: goal.setup.root.join(".git").exists(),
            goal: self.0.store.portable(&goal.id)?,
            tree,
            tool_calls,
        })
    }

    /// The folder in this home where a packed goal's files go.
    pub fn workspace_for(&self, packed: &PackedGoal) -> Result<Workspace> {
        let goal = packed.goal.decode()?;
        let name = goal.setup.root.file_name().unwrap_or("project".as_ref());
        let worktrees = self.0.home.folder(ddc_process::WORKTREES)?;
        self.0.workspace(&worktrees.canonicalize().unwrap_or(worktrees).join(name))
    }

    /// Makes the goal this home's own, once its snapshots are here. Whether it is confined is this host's choice.
    pub async fn take_in(&self, packed: &PackedGoal, no_sandbox: bool) -> Result<Goal> {
        let (Goal { id, contract, setup, state, .. }, workspace) =
            (&packed.goal.decode()?, self.workspace_for(packed)?);
        if packed.has_repository {
            workspace.check_out(state.start().unwrap_or(packed.tree))?;
            workspace.repository().init().await?;
        }
        workspace.check_out(packed.tree)?;
        let root = workspace.root().to_owned();
        let dir: PathBuf = root.iter().chain(setup.dir.iter().skip(setup.root.iter().count())).collect();
        let setup = Setup { root, dir, origin: None, after: vec![], no_sandbox, ..setup.without_delivery() };
        self.0.store.create(id.clone(), contract, setup, state.limits, state.policy.clone())?;
        self.0.store.import(&packed.goal, packed.tool_calls.clone(), &Event::GoalArrived {})?;
        // If its last host died, that is found out here, and the calls that were under way are charged.
        find_goal(self.0, id)
    }

    /// Takes in what other hosts did, and merges their files into the worktree. The caller holds the goal's lease.
    pub fn take_back(
        &self,
        sent: &PackedGoal,
        packed: &PackedGoal,
        events: Vec<StoredEvent>,
        closing: &Event,
        watcher: &dyn Watcher,
    ) -> Result<Goal> {
        let id = &packed.goal.decode()?.id;
        let workspace = self.0.workspace(&self.0.store.find(id)?.setup.root)?;
        workspace.snapshots().verify(&packed.snapshots()?, &packed.private_objects()?)?;
        let remote_work = Span { before: sent.tree, after: packed.tree };
        if !workspace.root().exists() {
            View::release(workspace.root(), self.0.dir())?;
            workspace.check_out(remote_work.after)?;
        }
        let merge = workspace.merge(&workspace.snapshots().deltas(remote_work)?)?;
        let conflicts =
            if merge.conflicts.is_empty() { workspace.write(&merge.changes())? } else { merge.conflicts };
        if !conflicts.is_empty() {
            workspace.restore(
                UndoLog { store: &self.0.store, goal_id: id }.save_tree(&workspace, remote_work.after)?,
            )?;
            watcher.notice(&format!(
                "Your edits in the worktree conflict with the host's in {}. `ddc-goal restore {id} --undo` brings yours back.",
                listed(&conflicts)
            ));
        }

        self.0
            .store
            .import(&packed.goal, events, closing)?
            .iter()
            .for_each(|event| watcher.recorded(event, None));
        self.0.store.find(id)
    }
}
