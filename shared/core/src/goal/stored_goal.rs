//! A goal as the store returns it.

use std::path::Path;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::setup::Setup;
use super::state::{GoalStage, State};
use super::status::Ending;
use crate::contract::Contract;
use crate::error::{Error, Result};
use crate::evidence::Digest;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Goal {
    pub id: String,
    pub created: Timestamp,
    /// With its secrets masked; see `Setup::unmasked_contract`.
    pub contract: Contract,
    pub setup: Setup,
    pub state: State,
}

impl Goal {
    /// The snapshot on which its checks passed. There is none if it has no checks, or a person has overruled them.
    pub fn checked_files(&self) -> Option<Digest> {
        let has_passed = matches!(self.state.stage, GoalStage::Ended { how: Ending::Accepted, .. })
            && self.contract.all_checks().next().is_some();
        self.state.works().last().map(|work| work.after).filter(|_| has_passed)
    }

    pub fn refuse_if_pruned(&self) -> Result<()> {
        if self.state.is_pruned {
            Err(Error::input(format!("the snapshots of goal {} have been pruned", self.id)))
        } else {
            Ok(())
        }
    }

    /// Whether the other goal is committed on the branch that this one goes on.
    pub fn shares_branch_with(&self, other: &Self) -> bool {
        self.setup.branch.is_some() && self.setup.branch == other.state.delivery.branch
    }

    /// Whether its result is meant for this tree, and is or will be in a worktree instead.
    pub fn is_unapplied_in(&self, root: &Path) -> bool {
        self.setup.origin.as_ref().is_some_and(|origin| origin.root == root) && !self.state.delivery.applied
    }
}
