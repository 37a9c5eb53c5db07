//! The versions of the project's files on which checks are run.

use ddc_core::Result;
use ddc_core::evidence::Digest;
use ddc_workspace::{ChangeSet, FileChange, Snapshots, Span};

/// The snapshots without the work and with it.
#[derive(Debug, Clone, Copy)]
pub struct Versions {
    pub old: Digest,
    pub new: Digest,
}

/// Saves a copy of the snapshot in which the work is undone. What a person has changed meanwhile stays.
pub fn old_version(snapshots: &Snapshots, new: Digest, work: &ChangeSet) -> Result<Digest> {
    snapshots.with_changes(new, undoable_changes(work).map(|change| change.reversed()).collect())
}

pub(crate) fn undoable_changes(work: &ChangeSet) -> impl Iterator<Item = FileChange> {
    let changes = work.files.iter().chain(&work.ignored).flat_map(FileChange::unpaired);
    changes.filter(|change| !change.involves_unstored())
}

impl From<Versions> for Span {
    fn from(Versions { old, new }: Versions) -> Self {
        Self { before: old, after: new }
    }
}
