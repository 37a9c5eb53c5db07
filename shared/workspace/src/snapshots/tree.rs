//! The stored form of a snapshot: a tree of folders, each named by the hash of its entries, so that
//! what did not change is neither stored nor compared again.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use serde::{Deserialize, Serialize};

/// The SHA-256 of an object's bytes.
pub type ObjectId = [u8; 32];

#[derive(Serialize, Deserialize)]
pub struct Snapshot {
    pub rules: ObjectId,
    pub root: ObjectId,
    /// The paths of the env files, and of the Compose files that may name more. Their secrets must be masked even
    /// after the files are gone.
    pub env_files: BTreeSet<Vec<u8>>,
}

/// One name in a folder. A folder is stored as a list of entries, sorted by name.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TreeEntry {
    pub name: Vec<u8>,
    pub ignored: bool,
    pub node: Node,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Node {
    File {
        content: FileContent,
        mode: u32,
    },
    Link {
        target: Vec<u8>,
    },
    Folder {
        id: ObjectId,
        mode: u32,
    },
    /// The path exists, but is too large to store, or unreadable. A file's stamp changes when it is written to. A
    /// folder has neither a size nor a stamp.
    #[serde(rename = "Unkept")]
    Unstored {
        size: u64,
        stamp: i64,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FileContent {
    pub id: ObjectId,
    pub size: u64,
}

impl TreeEntry {
    pub fn name(&self) -> &OsStr {
        OsStr::from_bytes(&self.name)
    }
}

impl Node {
    pub fn is_folder(&self) -> bool {
        matches!(self, Self::Folder { .. })
    }

    pub fn is_unstored(&self) -> bool {
        matches!(self, Self::Unstored { .. })
    }

    pub fn size(&self) -> u64 {
        match self {
            Self::File { content: FileContent { size, .. }, .. } | Self::Unstored { size, .. } => *size,
            Self::Link { .. } | Self::Folder { .. } => 0,
        }
    }

    pub fn folder_mode(node: &Option<Self>) -> Option<u32> {
        if let Some(Self::Folder { mode, .. }) = node { Some(*mode) } else { None }
    }

    /// Whether the two are equal, apart from the modes of files.
    pub fn has_same_bytes(one: &Option<Self>, other: &Option<Self>) -> bool {
        match (one, other) {
            (Some(Self::File { content: one, .. }), Some(Self::File { content: other, .. })) => one == other,
            _ => one == other,
        }
    }

    pub fn content(&self) -> Option<FileContent> {
        if let Self::File { content, .. } = self { Some(*content) } else { None }
    }
}
