//! ddc's home, opened for changing goals.

use std::path::Path;

use ddc_core::goal::Goal;
use ddc_core::{Error, Result};
use ddc_process::Sandbox;
use ddc_store::{GoalHistory, Home, Lease, Store};
use ddc_workspace::Workspace;

use crate::notices::channel::NoticeChannel;

pub struct WritableHome {
    pub home: Home,
    pub store: Store,
}

impl WritableHome {
    /// Mistaken settings must not keep anybody from stopping a goal, so they are refused only when one is run.
    pub fn open(home: &Home) -> Result<Self> {
        refuse_inside_a_run(home)?;
        let mut store = home.open_store()?;
        store.set_channels(NoticeChannel::names(
            &home.settings(None).map(|settings| settings.notify).unwrap_or_default(),
        ));
        Ok(Self { home: home.clone(), store })
    }

    pub fn dir(&self) -> &Path {
        self.home.dir()
    }

    pub(crate) fn workspace(&self, root: &Path) -> Result<Workspace> {
        Workspace::open(root, self.dir())
    }

    /// Opens a tree that is about to be written, and first finishes what a killed process left half done there.
    /// The caller holds the folder's lease.
    pub(crate) fn workspace_for_writing(&self, root: &Path) -> Result<Workspace> {
        let workspace = self.workspace(root)?;
        workspace.finish_interrupted_rerun().map(|()| workspace)
    }

    pub(crate) fn lease_folder(&self, root: &Path) -> Result<Lease> {
        self.home.lease_folder(root)?.ok_or_else(|| {
            Error::input(format!("another goal is at work in {}", root.display())).hint(
                "wait for it; a new goal can be queued with `ddc-goal add`, or run beside it with --worktree",
            )
        })
    }

    pub(crate) async fn wait_for_lease(&self, name: &str) -> Result<Lease> {
        loop {
            if let Some(lease) = self.home.lease(name)? {
                return Ok(lease);
            }
            tokio::time::sleep(std::time::Duration::from_millis(50)).await;
        }
    }

    pub(crate) fn history(&self, goal: &Goal) -> Result<GoalHistory> {
        GoalHistory::load(&self.store, &goal.id, &goal.state)
    }
}

/// A worker must not be able to approve or finish its own goal.
pub fn refuse_inside_a_run(home: &Home) -> Result<()> {
    let refusal = Error::input("ddc takes no commands from inside one of its own runs")
        .hint("give your account in your reply");
    if Sandbox::is_inside_run(home.dir()) { Err(refusal) } else { Ok(()) }
}
