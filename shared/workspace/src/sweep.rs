//! Removing the snapshots that nothing needs any more.

use std::collections::HashSet;
use std::path::Path;

use ddc_core::Result;
use ddc_core::evidence::Digest;

use crate::STORE_FILE;
use crate::objects::Objects;
use crate::tree::{Entry, Id, Node, Snapshot};

/// Sole use of a home's snapshots.
pub struct Sweeper {
    objects: Objects,
    kept: HashSet<Id>,
    /// Apart from the rest, since a file may have the same bytes as a folder's listing.
    folders: HashSet<Id>,
}

impl Sweeper {
    /// `None` while another process is using them.
    pub fn open(home: &Path) -> Result<Option<Self>> {
        let objects = Objects::open_alone(&home.join(STORE_FILE))?;
        Ok(objects.map(|objects| Self { objects, kept: HashSet::new(), folders: HashSet::new() }))
    }

    pub fn keep_private(&mut self, id: Digest) {
        self.kept.insert(id.0);
    }

    pub fn keep_snapshot(&mut self, id: Digest) -> Result<()> {
        let Snapshot { rules, root } = self.objects.get_value(&id.0)?;
        self.kept.extend([id.0, rules]);
        let mut pending = vec![root];
        while let Some(folder) = pending.pop() {
            let is_new = self.folders.insert(folder);
            for entry in if is_new { self.objects.get_value::<Vec<Entry>>(&folder)? } else { vec![] } {
                match entry.node {
                    Node::Folder { id, .. } => pending.push(id),
                    Node::File { content, .. } => {
                        self.kept.extend(self.objects.pieces(content)?.into_iter().chain([content.id]))
                    }
                    Node::Link { .. } | Node::Unkept { .. } => {}
                }
            }
        }
        Ok(())
    }

    /// The bytes of all that was not asked to be kept. Unless this is a dry run, they are gone.
    pub fn sweep(self, is_dry_run: bool) -> Result<u64> {
        self.objects.retain(|id| self.kept.contains(id) || self.folders.contains(id), is_dry_run)
    }
}
