//! The objects that some snapshots are made of.

use std::collections::HashSet;

use ddc_core::evidence::Digest;
use ddc_core::{Error, Result};

use crate::snapshots::objects::ObjectStore;
use crate::snapshots::tree::{Node, ObjectId, Snapshot, TreeEntry};

/// A set of stored objects, such as those that another host already has.
#[derive(Default)]
pub struct ObjectSet {
    others: HashSet<ObjectId>,
    /// These are kept apart because a file may have the same bytes as a folder's listing, whose entries must still
    /// be visited.
    folders: HashSet<ObjectId>,
}

impl ObjectSet {
    pub(crate) fn contains(&self, id: &ObjectId) -> bool {
        self.others.contains(id) || self.folders.contains(id)
    }

    /// Returns whether the object is new to the set.
    pub(crate) fn add_object(&mut self, id: ObjectId) -> bool {
        self.others.insert(id)
    }

    /// Adds all that a snapshot consists of, and returns the objects that are new to the set. A snapshot may have
    /// come from another host, so its file names are checked.
    pub(crate) fn add_snapshot(&mut self, objects: &ObjectStore, id: Digest) -> Result<Vec<ObjectId>> {
        let Snapshot { rules, root, .. } = objects.get_value(&id.0)?;
        let mut new = Vec::from_iter([id.0, rules].into_iter().filter(|id| self.others.insert(*id)));
        let mut pending = vec![root];
        while let Some(folder) = pending.pop() {
            if !self.folders.insert(folder) {
                continue;
            }
            new.push(folder);
            let entries: Vec<TreeEntry> = objects.get_value(&folder)?;
            if !entries.is_sorted_by(|first, second| first.name < second.name)
                || !entries.iter().all(stays_inside)
            {
                return Err(Error::system("a snapshot names a file outside its workspace"));
            }
            for entry in entries {
                match entry.node {
                    Node::Folder { id, .. } => pending.push(id),
                    Node::File { content, .. } => {
                        let parts = objects.chunks(content)?.into_iter().chain([content.id]);
                        new.extend(parts.filter(|id| self.others.insert(*id)));
                    }
                    Node::Link { .. } | Node::Unstored { .. } => {}
                }
            }
        }
        Ok(new)
    }
}

fn stays_inside(TreeEntry { name, node, .. }: &TreeEntry) -> bool {
    !matches!(&name[..], b"" | b"." | b"..")
        && !name.contains(&b'/')
        && (name != b".git" || node.is_unstored())
}
