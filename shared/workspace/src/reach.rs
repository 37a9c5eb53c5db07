//! The objects that some snapshots are made of.

use std::collections::HashSet;

use ddc_core::evidence::Digest;
use ddc_core::{Error, Result};

use crate::objects::Objects;
use crate::tree::{Entry, Id, Node, Snapshot};

#[derive(Default)]
pub struct Reach {
    others: HashSet<Id>,
    /// Apart from the rest, since a file may have the same bytes as a folder's listing.
    folders: HashSet<Id>,
}

impl Reach {
    pub(crate) fn contains(&self, id: &Id) -> bool {
        self.others.contains(id) || self.folders.contains(id)
    }

    /// Whether it is new.
    pub(crate) fn add_object(&mut self, id: Id) -> bool {
        self.others.insert(id)
    }

    /// Returns the objects that are new. A snapshot may have come from another host, so its names are checked.
    pub(crate) fn add_snapshot(&mut self, objects: &Objects, id: Digest) -> Result<Vec<Id>> {
        let Snapshot { rules, root, .. } = objects.get_value(&id.0)?;
        let mut new = Vec::from_iter([id.0, rules].into_iter().filter(|id| self.others.insert(*id)));
        let mut pending = vec![root];
        while let Some(folder) = pending.pop() {
            if !self.folders.insert(folder) {
                continue;
            }
            new.push(folder);
            let entries: Vec<Entry> = objects.get_value(&folder)?;
            if !entries.is_sorted_by(|first, second| first.name < second.name)
                || !entries.iter().all(stays_inside)
            {
                return Err(Error::system("a snapshot names a file outside its workspace"));
            }
            for entry in entries {
                match entry.node {
                    Node::Folder { id, .. } => pending.push(id),
                    Node::File { content, .. } => {
                        let parts = objects.pieces(content)?.into_iter().chain([content.id]);
                        new.extend(parts.filter(|id| self.others.insert(*id)));
                    }
                    Node::Link { .. } | Node::Unkept { .. } => {}
                }
            }
        }
        Ok(new)
    }
}

fn stays_inside(Entry { name, node, .. }: &Entry) -> bool {
    !matches!(&name[..], b"" | b"." | b"..") && !name.contains(&b'/') && (name != b".git" || node.is_unkept())
}
