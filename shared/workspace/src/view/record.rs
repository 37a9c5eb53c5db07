//! What a view stores about itself, so that another process can carry on with it.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use ddc_core::evidence::Digest;
use ddc_core::{Context, Result};
use ddc_process::Relocation;
use serde::{Deserialize, Serialize};

use crate::change::FileChange;
use crate::path_kinds;
use crate::snapshots::tree::{Node, TreeEntry};
use crate::view::pool::Slot;
use crate::working_tree::scan::PinnedEntries;

/// Every time in a record is an inode change time, in nanoseconds.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ViewRecord {
    /// The tree that the view stands for.
    pub original: PathBuf,
    /// The folder that the view was filled from, which is the original or another view of it.
    pub source: PathBuf,
    /// Children know the view by its own path, even on a host that could mount it at the original's.
    pub has_own_path: bool,
    /// The view is a goal's worktree, in which a person may work too.
    pub is_worktree: bool,
    /// The snapshot of the source that the view last caught up with.
    pub base: Option<Digest>,
    /// These are sorted by path, and none lies inside another.
    pub borrowed: Vec<BorrowedPath>,
    /// How the paths inside borrowed files were rewritten.
    pub relocation: Relocation,
    pub is_mounted: bool,
    /// What changed in borrowed folders after this time is the worker's doing.
    #[serde(rename = "turn_began")]
    pub turn_started_at: i64,
    /// The borrowed paths that the worker or a person changed before the present turn.
    pub worked_on: BTreeSet<String>,
    /// The view has properly installed packages that the original lacks.
    pub has_installed: bool,
    /// What `--setup` changed, once it has run.
    #[serde(rename = "set_up")]
    pub setup_changes: Option<Vec<FileChange>>,
    /// The folders that have a git repository.
    pub repositories: Vec<PathBuf>,
    #[serde(rename = "source_git_seen")]
    pub source_git_copied_at: i64,
    /// When the view's refs were last saved for comparison.
    #[serde(rename = "own_git_seen")]
    pub refs_saved_at: i64,
    /// The names of the worker's refs, and the ids of its commits, that the original has been given.
    #[serde(rename = "workers_own")]
    pub made_by_worker: BTreeSet<String>,
    #[serde(rename = "windows")]
    pub source_links: Vec<SourceLink>,
}

/// A path in a source that the view links to. The view reaches it through a link in the slot, because children may
/// see the view itself at the source's own path.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct SourceLink {
    pub slot: PathBuf,
    pub source: PathBuf,
    pub path: PathBuf,
}

/// A path that no snapshot stores, and that the view therefore takes straight from its source.
#[derive(Clone, Serialize, Deserialize)]
pub struct BorrowedPath {
    pub path: PathBuf,
    /// The path's entry in the source's snapshot.
    pub entry: TreeEntry,
    pub kind: BorrowKind,
    /// The folders that its content comes from, topmost first. There are several if the source is a view with an
    /// overlay of its own.
    pub sources: Vec<PathBuf>,
    /// This is `None` until the path has been provided, and again when it must be provided afresh.
    #[serde(rename = "means")]
    pub method: Option<BorrowMethod>,
    #[serde(rename = "lent_at")]
    pub provided_at: i64,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BorrowKind {
    BuildCache,
    Packages,
    Data,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BorrowMethod {
    Overlay,
    Copy,
    /// Children can only read the path.
    Link,
    /// The view builds its own cache, and keeps it for its next use.
    Own,
}

impl ViewRecord {
    /// A slot whose record is missing or damaged has an empty one.
    pub fn read(slot: &Slot) -> Self {
        fs::read(slot.record()).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
    }

    pub fn write(&self, slot: &Slot) -> Result<()> {
        let (file, bytes) = (slot.record(), serde_json::to_vec(self).context("cannot describe a view")?);
        let draft = file.with_extension("new");
        fs::write(&draft, bytes).and_then(|()| fs::rename(draft, file)).context("cannot save a view")
    }

    /// Returns the borrowed path that is this path, or that contains it.
    pub fn borrowed_around(&self, path: &Path) -> Option<&BorrowedPath> {
        let up_to_path = &self.borrowed[..self.borrowed.partition_point(|borrowed| *borrowed.path <= *path)];
        up_to_path.last().filter(|borrowed| path.starts_with(&borrowed.path))
    }

    pub fn find_borrowed(&self, path: &Path) -> Option<&BorrowedPath> {
        self.borrowed_around(path).filter(|borrowed| borrowed.path == path)
    }

    pub fn is_borrowed(&self, path: &Path) -> bool {
        self.borrowed_around(path).is_some()
    }

    /// Marks the chosen paths to be provided afresh, which discards what children did to them.
    pub fn reset_borrowed(&mut self, is_chosen: impl Fn(&BorrowedPath) -> bool) {
        self.borrowed
            .iter_mut()
            .filter(|borrowed| is_chosen(borrowed))
            .for_each(|borrowed| borrowed.method = None);
    }

    /// The entries that make snapshots of the view show each borrowed path as the source had it.
    pub fn pinned_entries(&self) -> PinnedEntries {
        let mut pinned = PinnedEntries::new();
        for BorrowedPath { path, entry, .. } in &self.borrowed {
            pinned.entry(path.parent().unwrap_or(path).to_owned()).or_default().push(entry.clone());
        }
        pinned
    }
}

impl BorrowedPath {
    /// Describes a folder of packages that was installed in the view and that the source lacks, so that it can be
    /// checked like a borrowed one.
    pub fn new_packages(path: PathBuf) -> Self {
        let entry = TreeEntry { name: vec![], ignored: true, node: Node::Unstored { size: 0, stamp: 0 } };
        Self {
            path,
            entry,
            kind: BorrowKind::Packages,
            sources: vec![],
            method: Some(BorrowMethod::Copy),
            provided_at: 0,
        }
    }
}

impl BorrowKind {
    /// Returns `None` for a cache that is so quick to rebuild that it is not borrowed.
    pub fn of(path: &Path) -> Option<Self> {
        match () {
            () if !path_kinds::is_tool_folder(path) => Some(Self::Data),
            () if !path_kinds::has_cache_name(path) => Some(Self::Packages),
            () => ["target", ".gradle", ".tox", ".nox", ".mypy_cache"]
                .iter()
                .any(|name| path.ends_with(name))
                .then_some(Self::BuildCache),
        }
    }
}

/// Whether this build cache holds Python environments, whose packages a worker could edit.
pub fn contains_environments(cache: &Path) -> bool {
    [".tox", ".nox"].iter().any(|name| cache.ends_with(name))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_stored_record_keeps_its_names() {
        let entry = json!({"name": [97], "ignored": true, "node": {"Unkept": {"size": 0, "stamp": 0}}});
        let stored = json!({
            "borrowed": [{"path": "a", "entry": entry, "kind": "data", "sources": [], "means": "copy", "lent_at": 1}],
            "turn_began": 2, "set_up": [], "source_git_seen": 3, "own_git_seen": 4, "workers_own": ["HEAD"],
            "windows": [{"slot": "s", "source": "t", "path": "p"}],
        });
        let record: ViewRecord = serde_json::from_value(stored.clone()).unwrap();
        let written = serde_json::to_value(record).unwrap();
        for (name, value) in stored.as_object().unwrap() {
            assert_eq!(written[name], *value, "{name}");
        }
    }

    #[test]
    fn a_path_is_borrowed_only_at_or_below_a_borrowed_one() {
        let borrowed = ["a/b", "a-b", "c"].map(|path| BorrowedPath::new_packages(path.into())).into();
        let record = ViewRecord { borrowed, ..ViewRecord::default() };
        assert!(["a/b", "a/b/c", "a-b/c", "c"].iter().all(|path| record.is_borrowed(path.as_ref())));
        assert!(!["", "a", "a/bc", "b", "c.txt"].iter().any(|path| record.is_borrowed(path.as_ref())));
    }
}
