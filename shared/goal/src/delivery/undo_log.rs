//! Recording what ddc is about to change in a tree, so that it can be undone.

use ddc_core::Result;
use ddc_core::evidence::Digest;
use ddc_event::{Event, FilesWritten, WriteCause};
use ddc_store::{GoalEvents, Store};
use ddc_workspace::{FileChange, Span, Workspace};

pub struct UndoLog<'a> {
    pub store: &'a Store,
    pub goal_id: &'a str,
}

impl UndoLog<'_> {
    /// Saves the old and new content of files that no snapshot keeps. Call this before any of them is touched.
    pub fn record_writes(&self, tree: &Workspace, changes: &[FileChange], cause: WriteCause) -> Result<()> {
        self.record_saved_writes(tree.snapshots().save_changes(changes)?, cause)
    }

    /// `changes` is the hash under which they have been saved.
    pub fn record_saved_writes(&self, changes: Digest, cause: WriteCause) -> Result<()> {
        let written = FilesWritten { changes, cause, restores: self.saved_trees()? };
        self.store.record_durably(self.goal_id, &Event::FilesWritten(written)).map(drop)
    }

    /// Saves the tree as it is, before it is taken to the snapshot `after`.
    pub fn save_tree(&self, tree: &Workspace, after: Digest) -> Result<Span> {
        let before = tree.snapshot_before_restoring(after)?;
        self.store.record_durably(self.goal_id, &Event::WorkspaceRestored { before, after })?;
        Ok(Span { before, after })
    }

    /// How often a tree has been saved, which is the number that `restore --undo` takes for the latest.
    pub fn saved_trees(&self) -> Result<usize> {
        Ok(GoalEvents::of(self.store, self.goal_id).saved_trees()?.len())
    }
}
