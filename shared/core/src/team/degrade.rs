//! The steps by which a team's round takes fewer turns when its budget runs short.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum DegradeStep {
    /// Drops the utility role. That role takes no spawn, so this frees none.
    Utility,
    /// Drops the repair that would follow a verifier's FAIL.
    VerifierSecondPass,
    /// One executor does all the sub-tasks in one turn.
    ExecutorReplica,
}
