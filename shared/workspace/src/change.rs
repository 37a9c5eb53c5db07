//! The changes to files between two snapshots.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use ddc_core::evidence::{Change, ChangeKind, Digest};
use serde::{Deserialize, Serialize};
use serde_with::{As, FromInto};

use crate::env_files::is_env_file;
use crate::path_kinds;
use crate::snapshots::objects::encode;
use crate::snapshots::tree::Node;

/// The snapshots before and after something happened.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Span {
    pub before: Digest,
    pub after: Digest,
}

/// The files that differ between two snapshots, with renames paired up and folders left out.
#[derive(Debug, Clone, Default)]
pub struct ChangeSet {
    pub files: Vec<FileChange>,
    /// The ignored files that changed. Their content is never shown, and is stored only for `restore`.
    pub ignored: Vec<FileChange>,
}

/// One path, with what was there before and what is there after.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct FileChange {
    #[serde(with = "As::<FromInto<OsString>>")]
    pub path: PathBuf,
    /// The former path of a renamed file.
    #[serde(with = "As::<Option<FromInto<OsString>>>")]
    pub from: Option<PathBuf>,
    pub(crate) old: Option<Node>,
    pub(crate) new: Option<Node>,
    pub(crate) ignored: bool,
}

impl FileChange {
    pub(crate) fn of(path: PathBuf, old: Option<Node>, new: Option<Node>, ignored: bool) -> Self {
        Self { path, from: None, old, new, ignored }
    }

    pub fn is_ignored(&self) -> bool {
        self.ignored
    }

    /// Whether neither side is anything but a folder.
    pub fn is_folder(&self) -> bool {
        self.old.iter().chain(&self.new).all(Node::is_folder)
    }

    /// Whether this is an ignored file that builds and test runs write anew.
    pub fn is_by_product(&self) -> bool {
        self.ignored && (path_kinds::is_by_product(&self.path) || self.is_tool_folder())
    }

    pub fn is_addition(&self) -> bool {
        self.old.is_none()
    }

    /// Whether this is a file that people edit: one that is not ignored, or an env file.
    pub fn is_hand_written(&self) -> bool {
        !self.is_folder() && (!self.ignored || is_env_file(&self.path, true) && !self.is_tool_folder())
    }

    /// Returns the change that undoes this one.
    pub fn reversed(&self) -> Self {
        Self { old: self.new.clone(), new: self.old.clone(), ..self.clone() }
    }

    pub fn keeps_its_mode(&self) -> bool {
        matches!((&self.old, &self.new), (Some(Node::File { mode: old, .. }), Some(Node::File { mode: new, .. })) if old == new)
    }

    pub fn kind(&self) -> ChangeKind {
        match (&self.from, &self.old, &self.new) {
            (Some(_), ..) => ChangeKind::Renamed,
            (_, None, _) => ChangeKind::Added,
            (_, _, None) => ChangeKind::Deleted,
            _ => ChangeKind::Modified,
        }
    }

    /// Splits a rename into a deletion and an addition. Any other change is returned as it is.
    pub fn unpaired(&self) -> Vec<Self> {
        let Some(from) = &self.from else { return vec![self.clone()] };
        vec![
            Self { path: from.clone(), from: None, new: None, ..self.clone() },
            Self { from: None, old: None, ..self.clone() },
        ]
    }

    /// The size of the larger side, in bytes.
    pub fn size(&self) -> u64 {
        self.old.iter().chain(&self.new).map(Node::size).max().unwrap_or_default()
    }

    pub fn summary(&self) -> Change {
        let text = |path: &PathBuf| path.to_string_lossy().into_owned();
        Change { path: text(&self.path), change: self.kind(), from: self.from.as_ref().map(text) }
    }

    /// Whether this is a cache or a folder of installed packages, which tools create and remove freely.
    pub fn is_tool_folder(&self) -> bool {
        let is_unstored_folder = |node: &Node| matches!(node, Node::Unstored { stamp: 0, .. });
        self.old.iter().chain(&self.new).any(is_unstored_folder)
            && path_kinds::has_tool_folder_name(&self.path)
    }

    /// Whether the content of either side is missing from its snapshot, because it was too large or unreadable.
    pub fn involves_unstored(&self) -> bool {
        self.old.iter().chain(&self.new).any(Node::is_unstored)
    }

    /// Whether an ignored path is stored on one side only because its folder grew or shrank past a limit.
    pub(crate) fn only_crossed_a_size_limit(&self) -> bool {
        let is_one_side_kept =
            |(old, new): (&Node, &Node)| old.is_unstored() != new.is_unstored() && old.size() == new.size();
        self.ignored && self.old.as_ref().zip(self.new.as_ref()).is_some_and(is_one_side_kept)
    }
}

impl ChangeSet {
    pub fn summary(&self) -> Vec<Change> {
        self.files.iter().map(FileChange::summary).collect()
    }

    /// A hash of the changes. Ignored files count only when nothing else changed, since every build rewrites some
    /// of them.
    pub fn fingerprint(&self) -> Digest {
        let changes = if self.files.is_empty() { &self.ignored } else { &self.files };
        let parts = changes
            .iter()
            .filter(|change| !change.is_tool_folder())
            .map(|change| (change.path.as_os_str().as_bytes(), &change.old, &change.new));
        Digest::of(encode(&Vec::from_iter(parts)))
    }
}

/// How to undo a change.
#[derive(Debug, Clone)]
pub enum Reversal {
    /// A new file is removed, and any other file gets its earlier content.
    Whole(FileChange),
    /// The file gets this text, in which only some parts are as they were before.
    Partial(FileChange, String),
}

impl Reversal {
    pub fn change(&self) -> &FileChange {
        let (Self::Whole(change) | Self::Partial(change, _)) = self;
        change
    }
}
