//! Running a goal's checks as the operator wrote them.

use std::path::Path;

use ddc_config::Settings;
use ddc_core::contract::Contract;
use ddc_core::goal::Goal;
use ddc_core::{Context, Result};
use ddc_workspace::{CheckRunner, Workspace};

use crate::journal::Journal;

pub(crate) fn check_runner<'a>(
    contract: &'a Contract,
    dir: &'a Path,
    settings: &'a Settings,
    journal: &'a Journal<'a>,
) -> CheckRunner<'a> {
    CheckRunner { contract, dir, settings: &settings.goal_loop, observer: journal }
}

/// The contract with its secrets, which the store does not have.
pub(crate) fn unmasked_contract(goal: &Goal, snapshots: &Workspace) -> Result<Contract> {
    let Some(id) = goal.setup.unmasked_contract else { return Ok(goal.contract.clone()) };
    serde_json::from_slice(&snapshots.snapshots().read_private(id)?).context("the contract is damaged")
}
