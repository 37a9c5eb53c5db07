//! Finds what differs between snapshots.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use ddc_core::Result;
use ddc_core::evidence::Digest;

use crate::change::{ChangeSet, FileChange, Span};
use crate::env_files::is_env_file;
use crate::ignore_rules::IgnoreRules;
use crate::path_kinds;
use crate::snapshots::files::SnapshotFiles;
use crate::snapshots::objects::ObjectStore;
use crate::snapshots::renames::pair_renames;
use crate::snapshots::tree::{Node, ObjectId, Snapshot, TreeEntry};
use crate::snapshots::{edit, nodes};

pub fn deltas(objects: &ObjectStore, span: Span) -> Result<Vec<FileChange>> {
    let root =
        |snapshot: Digest| objects.get_value::<Snapshot>(&snapshot.0).map(|snapshot| Some(snapshot.root));
    let mut deltas = Vec::new();
    compare_folders(objects, Path::new(""), [root(span.before)?, root(span.after)?], &mut deltas)?;
    Ok(deltas)
}

fn compare_folders(
    objects: &ObjectStore,
    folder: &Path,
    sides: [Option<ObjectId>; 2],
    deltas: &mut Vec<FileChange>,
) -> Result<()> {
    if sides[0] == sides[1] {
        return Ok(());
    }
    let mut by_name: BTreeMap<PathBuf, [Option<TreeEntry>; 2]> = BTreeMap::new();
    for (side, id) in sides.iter().enumerate() {
        for entry in id.map_or(Ok(vec![]), |id| objects.get_value::<Vec<TreeEntry>>(&id))? {
            let pair = by_name.entry(entry.name().into()).or_default();
            pair[side] = Some(entry);
        }
    }
    for (name, pair) in by_name {
        let ignored = pair.iter().flatten().all(|entry| entry.ignored);
        let [old, new] = pair.map(|entry| entry.map(|entry| entry.node));
        if old == new {
            continue;
        }
        let folder_id =
            |node: &Option<Node>| if let Some(Node::Folder { id, .. }) = node { Some(*id) } else { None };
        let (path, inner) = (folder.join(name), [folder_id(&old), folder_id(&new)]);
        let delta = FileChange::of(path.clone(), old, new, ignored);
        let is_opaque = delta.involves_unstored();
        deltas.push(delta);
        if !is_opaque {
            compare_folders(objects, &path, inner, deltas)?;
        }
    }
    Ok(())
}

pub fn compare_work(objects: &ObjectStore, turns: &[Span]) -> Result<ChangeSet> {
    let mut by_path = BTreeMap::<PathBuf, FileChange>::new();
    for (position, turn) in turns.iter().enumerate() {
        if let Some(previous) = position.checked_sub(1) {
            for delta in deltas(objects, Span { before: turns[previous].after, after: turn.before })? {
                if let Some(earlier) = by_path.get_mut(&delta.path) {
                    (earlier.old, earlier.new) = (replay_on_start(objects, &delta, &earlier.old)?, delta.new);
                }
            }
        }
        for delta in deltas(objects, *turn)? {
            by_path
                .entry(delta.path.clone())
                .and_modify(|earlier| earlier.new = delta.new.clone())
                .or_insert(delta);
        }
    }
    let without_folders = |delta: FileChange| {
        let (old, new) =
            (delta.old.filter(|node| !node.is_folder()), delta.new.filter(|node| !node.is_folder()));
        (old != new).then_some(FileChange { old, new, ..delta })
    };
    let changes =
        by_path.into_values().filter(|delta| !delta.only_crossed_a_size_limit()).filter_map(without_folders);
    let (ignored, files) = changes.partition(|change| change.ignored);
    Ok(ChangeSet { files: pair_renames(objects, files)?, ignored })
}

pub fn rebase(objects: &ObjectStore, turn: Span, now: Digest) -> Result<Span> {
    let files_in =
        |span| deltas(objects, span).map(|deltas| deltas.into_iter().filter(|delta| !delta.is_folder()));
    let touched = BTreeMap::from_iter(files_in(turn)?.map(|delta| (delta.path, delta.old)));
    let mut others = Vec::new();
    for delta in files_in(Span { before: turn.after, after: now })? {
        if let Some(old) = touched.get(&delta.path) {
            others.push(FileChange { new: replay_on_start(objects, &delta, old)?, ..delta });
        } else if !delta.path.ancestors().any(|path| touched.contains_key(path)) {
            others.push(delta);
        }
    }
    Ok(Span { before: edit::with_changes(objects, turn.before, others)?, after: now })
}

/// Applies somebody's later edit to the version of the file that the worker started from, so that the edit is not
/// counted as the worker's. An edit to the worker's own lines cannot be applied, and stays part of the worker's
/// change.
fn replay_on_start(objects: &ObjectStore, later: &FileChange, old: &Option<Node>) -> Result<Option<Node>> {
    let merged = nodes::merge_files(objects, [&later.old, old, &later.new])?;
    Ok(merged.or(old.clone()))
}

pub fn ignored_work(
    objects: &ObjectStore,
    work: &ChangeSet,
    now: Digest,
) -> Result<(Vec<FileChange>, Vec<FileChange>)> {
    let rules: IgnoreRules = objects.get_value(&objects.get_value::<Snapshot>(&now.0)?.rules)?;
    let files = SnapshotFiles::open(objects, now)?;
    let may_be_needed = |change: &&FileChange| {
        let path = &change.path;
        change.new.is_some()
            && !(change.is_tool_folder()
                || path_kinds::is_generated(path)
                || is_env_file(path, true)
                || path_kinds::is_version_control(path))
    };
    let is_wanted = |change: &FileChange| !rules.would_ignore(&change.path, |file| files.text(file).ok()?);
    Ok(work.ignored.iter().filter(may_be_needed).cloned().partition(is_wanted))
}
