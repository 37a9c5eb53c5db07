//! What ddc found on the disk for each file that a packet declares or a round changed.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::evidence::Digest;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ReceiptStatus {
    /// The file is there. No other status confirms an artifact.
    Exists,
    Missing,
    Mismatch,
    OutsideWorkspace,
    /// The path is not a regular file, or the file is too large to read.
    Unverified,
    IdOnly,
    /// The file was declared by a member whose turn then failed.
    Unchecked,
    /// The round removed the file, and no packet declares it.
    Deleted,
}

#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ArtifactReceipt {
    /// The path relative to the workspace's root. If there is none, this is the path or id that the packet gave.
    pub path: String,
    pub status: ReceiptStatus,
    pub bytes: Option<u64>,
    pub sha256: Option<Digest>,
    pub declared_sha256: Option<String>,
    pub declared: bool,
}
