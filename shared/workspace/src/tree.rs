//! The stored form of a snapshot: a tree of folders, each named by the hash of its entries, so that
//! what did not change is neither stored nor compared again.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use serde::{Deserialize, Serialize};

pub type Id = [u8; 32];

#[derive(Serialize, Deserialize)]
pub struct Snapshot {
    pub rules: Id,
    pub root: Id,
    /// The paths of its env files and of the files that may name some. Their secrets must be masked long after the files are gone.
    pub env_files: BTreeSet<Vec<u8>>,
}

/// A folder is a list of these, sorted by name.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub name: Vec<u8>,
    pub ignored: bool,
    pub node: Node,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Node {
    File {
        content: Content,
        mode: u32,
    },
    Link {
        target: Vec<u8>,
    },
    Folder {
        id: Id,
        mode: u32,
    },
    /// Known to exist, but too large to keep, or unreadable. A file's stamp changes when it is written to;
    /// a folder has neither size nor stamp.
    Unkept {
        size: u64,
        stamp: i64,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Content {
    pub id: Id,
    pub size: u64,
}

impl Entry {
    pub fn name(&self) -> &OsStr {
        OsStr::from_bytes(&self.name)
    }
}

impl Node {
    pub fn is_folder(&self) -> bool {
        matches!(self, Self::Folder { .. })
    }

    pub fn is_unkept(&self) -> bool {
        matches!(self, Self::Unkept { .. })
    }

    pub fn size(&self) -> u64 {
        match self {
            Self::File { content: Content { size, .. }, .. } | Self::Unkept { size, .. } => *size,
            Self::Link { .. } | Self::Folder { .. } => 0,
        }
    }

    pub fn folder_mode(node: &Option<Self>) -> Option<u32> {
        if let Some(Self::Folder { mode, .. }) = node { Some(*mode) } else { None }
    }

    /// Whatever their modes.
    pub fn has_same_bytes(one: &Option<Self>, other: &Option<Self>) -> bool {
        match (one, other) {
            (Some(Self::File { content: one, .. }), Some(Self::File { content: other, .. })) => one == other,
            _ => one == other,
        }
    }

    pub fn content(&self) -> Option<Content> {
        if let Self::File { content, .. } = self { Some(*content) } else { None }
    }
}
