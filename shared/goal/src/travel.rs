//! A goal on its way to another host, and on its way back. The same driver works on it there, in a home of its own.

use std::path::PathBuf;

use async_trait::async_trait;
use ddc_core::evidence::Digest;
use ddc_core::goal::{Goal, GoalStage, Setup, State};
use ddc_core::{Error, Result};
use ddc_event::{StoredEvent, Watcher};
use ddc_store::{Filter, RemoteAssignment};
use ddc_workspace::{Span, View, Workspace};
use futures_util::future::LocalBoxFuture;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::Goals;
use crate::delivery::listed;
use crate::journal::Journal;

/// The event after which a host's record is its own work.
pub const ARRIVED: &str = "goal_arrived";

/// Takes goals to other hosts.
#[async_trait(?Send)]
pub trait RemoteExecutor {
    /// Sends the goal off unless it is away already, and waits until it is back or `interrupt` completes.
    async fn escort(
        &self,
        goals: &Goals,
        goal: Goal,
        posting: RemoteAssignment,
        watcher: &dyn Watcher,
        interrupt: LocalBoxFuture<'_, ()>,
    ) -> Result<Goal>;
}

/// All of a goal that another host needs, but for the objects of its snapshots.
#[derive(Serialize, Deserialize)]
pub struct PackedGoal {
    pub goal: Goal,
    /// Its files as they are now.
    tree: Digest,
    has_repository: bool,
    /// The present round's, which its judge is shown.
    tool_calls: Vec<StoredEvent>,
}

impl PackedGoal {
    pub fn snapshots(&self) -> Vec<Digest> {
        self.goal.state.snapshots().chain([self.tree]).collect()
    }

    pub fn private_objects(&self) -> Vec<Digest> {
        self.goal.state.private_objects().collect()
    }
}

impl Goals {
    /// Whether the goal is for another host. With an address of the driver's own, every goal is.
    pub(crate) fn posting_of(&self, goal: &Goal) -> Result<Option<RemoteAssignment>> {
        let (known, Some(address)) = (self.store.posting(&goal.id)?, &self.address) else {
            return self.store.posting(&goal.id);
        };
        if known.is_none() {
            can_travel(&goal.setup, Some(&goal.state))?;
        }
        let posting = RemoteAssignment {
            goal_id: goal.id.clone(),
            address: address.clone(),
            trip: known.and_then(|known| known.trip),
        };
        self.store.post(&posting).map(|()| Some(posting))
    }

    /// The workflow that has the goal, while it is away.
    pub fn whereabouts(&self, id: &str) -> Result<Option<String>> {
        Ok(self.store.posting(id)?.and_then(|posting| Some(posting.trip?.workflow)))
    }

    /// Readies its worktree. `None` if the goal has paused instead. The caller holds the leases.
    pub async fn set_out(&self, goal: &Goal, watcher: &dyn Watcher) -> Result<Option<PackedGoal>> {
        if self.plant_or_pause(goal, &Journal::new(&self.store, goal, watcher), true).await?.is_some() {
            return Ok(None);
        }
        let (goal, workspace) = (self.store.find(&goal.id)?, self.workspace(&goal.setup.root)?);
        let all = match goal.state.start() {
            Some(start) => workspace.snapshot(start)?,
            None => workspace.first_snapshot().await?,
        };
        let tree = self.leave_ignored_files(&workspace, all, watcher)?;
        if goal.state.start().is_none() {
            workspace.bring_to(tree)?;
        }
        if goal.setup.no_sandbox {
            watcher.notice("--no-sandbox does not travel: each worker has its own.");
        }
        self.traveller(goal, tree).map(Some)
    }

    /// The snapshot as it travels.
    pub(crate) fn leave_ignored_files(
        &self,
        workspace: &Workspace,
        snapshot: Digest,
        watcher: &dyn Watcher,
    ) -> Result<Digest> {
        let (tree, left) = workspace.without_ignored(snapshot)?;
        if !left.is_empty() {
            watcher.notice(&format!("Ignored files do not travel: {}", listed(&left)));
        }
        Ok(tree)
    }

    /// The goal as its driver has it at this moment. While checks run, the files are not the worker's alone.
    pub fn checkpoint(&self, id: &str, arrived_with: &PackedGoal) -> Result<PackedGoal> {
        let goal = self.store.find(id)?;
        let (state, workspace) = (&goal.state, self.workspace(&goal.setup.root)?);
        let is_settled = state.effect().is_none() || matches!(state.stage, GoalStage::Working { .. });
        let tree = match (state.start(), state.snapshots().last()) {
            (Some(start), _) if is_settled => workspace.snapshot(start)?,
            (_, Some(latest)) if !arrived_with.snapshots().contains(&latest) => latest,
            _ => arrived_with.tree,
        };
        self.traveller(goal, workspace.without_ignored(tree)?.0)
    }

    fn traveller(&self, goal: Goal, tree: Digest) -> Result<PackedGoal> {
        let (mut tool_calls, round) = (Vec::new(), u64::from(goal.state.round()));
        let filter = Filter { goal_id: Some(&goal.id), kinds: &["tool_call"], ..Filter::default() };
        self.store.each_event(filter, |event| {
            tool_calls.extend((event.data["round"].as_u64() >= Some(round - 1)).then_some(event))
        })?;
        Ok(PackedGoal { has_repository: goal.setup.root.join(".git").exists(), goal, tree, tool_calls })
    }

    /// Where a traveller's files are kept in this home, and its snapshots unpacked.
    pub fn lodging(&self, traveller: &PackedGoal) -> Result<Workspace> {
        let name = traveller.goal.setup.root.file_name().unwrap_or("project".as_ref());
        let worktrees = self.home.folder(ddc_process::WORKTREES)?;
        self.workspace(&worktrees.canonicalize().unwrap_or(worktrees).join(name))
    }

    /// Makes the goal this home's own, once its snapshots are here. Whether it is confined is this host's choice.
    pub async fn take_in(&self, traveller: &PackedGoal, no_sandbox: bool) -> Result<Goal> {
        let (Goal { id, contract, setup, state, .. }, workspace) =
            (&traveller.goal, self.lodging(traveller)?);
        if traveller.has_repository {
            workspace.bring_to(state.start().unwrap_or(traveller.tree))?;
            workspace.start_repository().await?;
        }
        workspace.bring_to(traveller.tree)?;
        let root = workspace.root().to_owned();
        let dir: PathBuf = root.iter().chain(setup.dir.iter().skip(setup.root.iter().count())).collect();
        let setup =
            Setup { root, dir, origin: None, commit: false, after: vec![], no_sandbox, ..setup.clone() };
        self.store.create(id.clone(), contract, setup, state.limits, state.charter.clone())?;
        self.store.graft(id, traveller.tool_calls.clone(), state, &json!({"kind": ARRIVED}))?;
        // If its last host died, that is found out here, and the calls that were under way are charged.
        self.find(id)
    }

    /// Takes in what other hosts did, and merges their files into the worktree. The caller holds the goal's lease.
    pub fn welcome_back(
        &self,
        left: &PackedGoal,
        traveller: &PackedGoal,
        events: Vec<StoredEvent>,
        provenance: Value,
        watcher: &dyn Watcher,
    ) -> Result<Goal> {
        let Goal { id, state, .. } = &traveller.goal;
        let workspace = self.workspace(&self.store.find(id)?.setup.root)?;
        workspace.inspect(&traveller.snapshots(), &traveller.private_objects())?;
        let abroad = Span { before: left.tree, after: traveller.tree };
        if !workspace.root().exists() {
            View::release(workspace.root(), self.home.dir())?;
            workspace.bring_to(abroad.after)?;
        }
        let merge = workspace.merge(&workspace.deltas(abroad)?)?;
        let conflicts =
            if merge.conflicts.is_empty() { workspace.write(&merge.changes())? } else { merge.conflicts };
        if !conflicts.is_empty() {
            workspace.restore(self.keep_way_back(id, &workspace, abroad.after)?)?;
            watcher.notice(&format!(
                "Your edits in the worktree conflict with the host's in {}. `ddc-goal restore {id} --undo` brings yours back.",
                listed(&conflicts)
            ));
        }
        let closing = json!({"kind": "goal_returned", "data": provenance});
        self.store.graft(id, events, state, &closing)?.iter().for_each(|event| watcher.recorded(event, None));
        self.store.find(id)
    }
}

/// A goal that is yet to be stored has no state.
pub(crate) fn can_travel(setup: &Setup, state: Option<&State>) -> Result<()> {
    let refusals = [
        (setup.origin.is_none(), "it has no worktree", "add it with --worktree or --temporal"),
        (
            state.is_some_and(|state| state.start().is_some()),
            "it has begun here, and its snapshots hold your ignored files",
            "finish it without --temporal",
        ),
        (
            setup.unmasked_contract.is_some(),
            "its goal or a check holds a secret",
            "set that on the workers, and name it in their `check_env`",
        ),
        (
            state.is_some_and(|state| state.steering.iter().any(|direction| direction.unmasked().is_some())),
            "a direction for it holds a secret",
            "finish it without --temporal",
        ),
    ];
    match refusals.into_iter().find(|(applies, ..)| *applies) {
        Some((_, cause, hint)) => {
            Err(Error::input(format!("it cannot go to another host: {cause}")).hint(hint))
        }
        None => Ok(()),
    }
}
