//! Removing the snapshots that nothing needs any more.

use std::path::Path;

use ddc_core::Result;
use ddc_core::evidence::Digest;

use crate::objects::Objects;
use crate::reach::Reach;
use crate::tree::Node;
use crate::{FileChange, STORE_FILE};

/// Sole use of a home's snapshots.
pub struct Sweeper {
    objects: Objects,
    kept: Reach,
}

impl Sweeper {
    /// `None` while another process is using them.
    pub fn open(home: &Path) -> Result<Option<Self>> {
        let objects = Objects::open_alone(&home.join(STORE_FILE))?;
        Ok(objects.map(|objects| Self { objects, kept: Reach::default() }))
    }

    pub fn keep_private(&mut self, id: Digest) {
        self.kept.add_object(id.0);
    }

    /// For what [`Workspace::keep_changes`](crate::Workspace::keep_changes) has kept.
    pub fn keep_changes(&mut self, id: Digest) -> Result<()> {
        self.keep_private(id);
        for change in self.objects.get_value::<Vec<FileChange>>(&id.0)? {
            for content in change.old.iter().chain(&change.new).filter_map(Node::content) {
                self.objects
                    .pieces(content)?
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

    /// The bytes of all that was not asked to be kept. Unless this is a dry run, they are gone.
    pub fn sweep(self, is_dry_run: bool) -> Result<u64> {
        self.objects.retain(|id| self.kept.contains(id), is_dry_run)
    }
}
