//! Deletes the snapshots that nothing needs any more.

use std::path::Path;

use ddc_core::Result;
use ddc_core::evidence::Digest;

use crate::change::FileChange;
use crate::snapshots::object_set::ObjectSet;
use crate::snapshots::objects::ObjectStore;
use crate::snapshots::tree::Node;

/// Has exclusive use of a home's snapshots, and deletes all that it is not told to keep.
pub struct SnapshotPruner {
    objects: ObjectStore,
    kept: ObjectSet,
}

impl SnapshotPruner {
    /// Returns `None` while another process is using the snapshots.
    pub fn open(home: &Path) -> Result<Option<Self>> {
        let objects = ObjectStore::open_exclusive(home)?;
        Ok(objects.map(|objects| Self { objects, kept: ObjectSet::default() }))
    }

    pub fn keep_private(&mut self, id: Digest) {
        self.kept.add_object(id.0);
    }

    /// Keeps a list that `Snapshots::save_changes` stored, and the files that it names.
    pub fn keep_changes(&mut self, id: Digest) -> Result<()> {
        self.keep_private(id);
        for change in self.objects.get_value::<Vec<FileChange>>(&id.0)? {
            for content in change.old.iter().chain(&change.new).filter_map(Node::content) {
                self.objects
                    .chunks(content)?
                    .into_iter()
                    .chain([content.id])
                    .for_each(|id| _ = self.kept.add_object(id));
            }
        }
        Ok(())
    }

    pub fn keep_snapshot(&mut self, id: Digest) -> Result<()> {
        self.kept.add_snapshot(&self.objects, id).map(drop)
    }

    /// Deletes everything else, unless this is a dry run, and returns its size in bytes.
    pub fn prune(self, is_dry_run: bool) -> Result<u64> {
        self.objects.retain(|id| self.kept.contains(id), is_dry_run)
    }
}
