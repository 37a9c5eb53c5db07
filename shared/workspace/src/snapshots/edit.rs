//! Makes one snapshot from another, without a working tree.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use ddc_core::Result;
use ddc_core::evidence::Digest;

use crate::change::{FileChange, Reversal};
use crate::snapshots::files::SnapshotFiles;
use crate::snapshots::nodes;
use crate::snapshots::objects::ObjectStore;
use crate::snapshots::tree::{Node, ObjectId, Snapshot, TreeEntry};
use crate::{env_files, path_kinds};

/// Stores a snapshot whose folders and files have been put, and makes all of it safe from a power cut.
pub fn save(objects: &ObjectStore, snapshot: &Snapshot) -> Result<Digest> {
    let id = objects.put_value(snapshot)?;
    objects.flush().map(|()| Digest(id))
}

pub fn with_changes(objects: &ObjectStore, snapshot: Digest, changes: Vec<FileChange>) -> Result<Digest> {
    if changes.is_empty() {
        return Ok(snapshot);
    }
    let Snapshot { rules, root, mut env_files } = objects.get_value(&snapshot.0)?;
    let root = edit_folder(objects, Some(root), Vec::from_iter(&changes), 0)?;
    for change in changes.iter().filter(|change| env_files::may_lead_to_secrets(&change.path, change.ignored))
    {
        let path = change.path.as_os_str().as_bytes();
        if change.new.is_some() {
            env_files.insert(path.to_vec())
        } else {
            env_files.remove(path)
        };
    }
    save(objects, &Snapshot { rules, root, env_files })
}

pub fn with_reversals<'a>(
    objects: &ObjectStore,
    now: Digest,
    reversals: impl IntoIterator<Item = &'a Reversal>,
) -> Result<Digest> {
    let mut edits = Vec::new();
    for reversal in reversals {
        let change = reversal.change();
        let new = match (reversal, change.new.iter().chain(&change.old).next()) {
            (Reversal::Partial(_, text), Some(&Node::File { mode, .. })) => {
                Some(nodes::store_bytes(objects, text.as_bytes(), mode)?)
            }
            _ => change.old.clone(),
        };
        edits.push(FileChange { new, ..change.clone() });
    }
    with_changes(objects, now, edits)
}

pub fn without_ignored(objects: &ObjectStore, snapshot: Digest) -> Result<(Digest, Vec<PathBuf>)> {
    let mut removals = Vec::new();
    SnapshotFiles::open(objects, snapshot)?.walk(&mut |path, entry| {
        let is_removed = entry.ignored || entry.node.is_unstored();
        removals.extend(is_removed.then_some(FileChange {
            path,
            from: None,
            old: None,
            new: None,
            ignored: true,
        }));
        Ok(!is_removed)
    })?;
    let is_missed = |path: &PathBuf| !path.ends_with(".git") && !path_kinds::has_cache_name(path);
    let missed = removals.iter().map(|removal| removal.path.clone()).filter(is_missed).collect();
    Ok((with_changes(objects, snapshot, removals)?, missed))
}

/// Stores a folder with these changes made in it. `depth` is the number of names in the folder's own path.
fn edit_folder(
    objects: &ObjectStore,
    id: Option<ObjectId>,
    changes: Vec<&FileChange>,
    depth: usize,
) -> Result<ObjectId> {
    let entries = id.map_or(Ok(vec![]), |id| objects.get_value::<Vec<TreeEntry>>(&id))?;
    let mut entries: BTreeMap<Vec<u8>, TreeEntry> =
        entries.into_iter().map(|entry| (entry.name.clone(), entry)).collect();
    let mut by_name: BTreeMap<&OsStr, Vec<&FileChange>> = BTreeMap::new();
    for change in changes {
        by_name.entry(change.path.iter().nth(depth).unwrap_or_default()).or_default().push(change);
    }
    for (name, changes) in by_name {
        let (name, ignored) = (name.as_bytes().to_vec(), changes.iter().all(|change| change.ignored));
        let (own, mut inner): (Vec<_>, Vec<_>) =
            changes.into_iter().partition(|change| change.path.iter().count() == depth + 1);
        let existing = entries.remove(&name);
        let ignored = existing.as_ref().map_or(ignored, |entry| entry.ignored);
        let existing = existing.map(|entry| entry.node);
        let node = match (own.last().map(|change| change.new.clone()), existing) {
            // A folder's change sets only its mode. Its contents have changes of their own.
            (Some(Some(Node::Folder { mode, .. })), Some(Node::Folder { id, .. })) => {
                Some(Node::Folder { id, mode })
            }
            (Some(Some(Node::Folder { mode, .. })), _) => {
                let id = edit_folder(objects, None, std::mem::take(&mut inner), depth + 1)?;
                Some(Node::Folder { id, mode })
            }
            (changed, existing) => changed.unwrap_or(existing),
        };
        let node = match (node, inner) {
            (Some(Node::Folder { id, mode }), inner) if !inner.is_empty() => {
                Some(Node::Folder { id: edit_folder(objects, Some(id), inner, depth + 1)?, mode })
            }
            (_, inner) if inner.iter().any(|change| change.new.is_some()) => {
                Some(Node::Folder { id: edit_folder(objects, None, inner, depth + 1)?, mode: 0o755 })
            }
            (node, _) => node,
        };
        entries.extend(node.map(|node| (name.clone(), TreeEntry { name, ignored, node })));
    }
    objects.put_value(&Vec::from_iter(entries.into_values()))
}
