//! Which goals go to other hosts, and who takes them there.

use std::rc::Rc;

use async_trait::async_trait;
use ddc_core::contract::Contract;
use ddc_core::goal::{Goal, Setup, State};
use ddc_core::{Error, Result};
use ddc_event::Watcher;
use ddc_store::{RemoteAssignment, Store};
use futures_util::future::LocalBoxFuture;

use crate::writable_home::WritableHome;

/// Has goals worked on by other hosts.
#[async_trait(?Send)]
pub trait RemoteExecutor {
    /// Sends the goal off unless it is away already, and waits until it is back or `interrupt` completes.
    async fn execute(
        &self,
        home: &WritableHome,
        goal: Goal,
        assignment: RemoteAssignment,
        watcher: &dyn Watcher,
        interrupt: LocalBoxFuture<'_, ()>,
    ) -> Result<Goal>;
}

/// The default reaches no other host.
#[derive(Clone, Default)]
pub struct RemoteAccess {
    /// `None` in a build without Temporal.
    pub executor: Option<Rc<dyn RemoteExecutor>>,
    /// If this is set, every goal that is created or taken up goes to this Temporal server.
    pub address: Option<String>,
}

impl RemoteAccess {
    /// `None` if the goal is to be driven on this host.
    pub(crate) fn assignment_of(&self, store: &Store, goal: &Goal) -> Result<Option<RemoteAssignment>> {
        let known = store.remote_assignment(&goal.id)?;
        let Some(address) = self.address.clone() else { return Ok(known) };
        if known.is_none() {
            refuse_if_tied_to_this_host(&goal.setup, &goal.contract, Some(&goal.state))?;
        }
        let assignment =
            RemoteAssignment { goal_id: goal.id.clone(), address, run: known.and_then(|known| known.run) };
        store.assign_remotely(&assignment).map(|()| Some(assignment))
    }
}

/// `state` is `None` for a goal that is not stored yet.
pub(crate) fn refuse_if_tied_to_this_host(
    setup: &Setup,
    contract: &Contract,
    state: Option<&State>,
) -> Result<()> {
    let refusals = [
        (setup.origin.is_none(), "it has no worktree", "add it with --worktree or --temporal"),
        (
            state.is_some_and(|state| state.start().is_some()),
            "it has begun here, and its snapshots hold your ignored files",
            "finish it without --temporal",
        ),
        (
            setup.unmasked_contract.is_some() || contract.masked().is_ok_and(|masked| masked != *contract),
            "its goal or a check holds a secret",
            "set that on the workers, and name it in their `check_env`",
        ),
        (
            state
                .is_some_and(|state| state.directions.iter().any(|direction| direction.unmasked().is_some())),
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
