//! What ddc found on the disk for each file that a packet declares or a round changed.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::evidence::Digest;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ReceiptStatus {
    /// The only one that confirms anything.
    Exists,
    Missing,
    Mismatch,
    OutsideWorkspace,
    /// Not a regular file, or too large to read.
    Unverified,
    IdOnly,
    /// Declared by a member whose turn then failed.
    Unchecked,
    /// Removed, and declared by no packet.
    Deleted,
}

#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ArtifactReceipt {
    /// From the workspace's root. Where there is no such path, what the packet wrote.
    pub path: String,
    pub status: ReceiptStatus,
    pub bytes: Option<u64>,
    pub sha256: Option<Digest>,
    pub declared_sha256: Option<String>,
    pub declared: bool,
}
