//! Makes a view's files equal to a snapshot of its source, by writing only what differs.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use ddc_core::evidence::Digest;
use ddc_core::{Context, Result};
use ddc_process::remove_tree;
use rayon::prelude::*;

use crate::change::{FileChange, Span};
use crate::path_kinds;
use crate::snapshots::tree::Node;
use crate::view::pool::{Slot, replace_link};
use crate::view::record::{BorrowKind, ViewRecord, contains_environments};
use crate::view::storage::ViewStorage;
use crate::view::{borrowing, git_copy};
use crate::working_tree::write::OWNER_ACCESS;
use crate::workspace::Workspace;

/// Fills a view for a new use. Nothing is left of its last use but the build caches that it made for itself.
/// `parent` is the source if that is a view.
pub fn fill(
    storage: &mut ViewStorage,
    workspace: &mut Workspace,
    original: &Path,
    parent: Option<&ViewStorage>,
    snapshot: Digest,
) -> Result<()> {
    let (former, source) =
        (std::mem::take(&mut storage.record), parent.map_or(original, |parent| &parent.root));
    let cleared =
        storage.slot.clear().and_then(|()| replace_link(source, &Slot::source_link(storage.slot.path())));
    cleared.context("cannot clear a view")?;
    storage.record = ViewRecord {
        original: original.to_owned(),
        source: source.to_owned(),
        base: Some(snapshot),
        borrowed: former.borrowed,
        relocation: former.relocation,
        is_mounted: former.is_mounted,
        source_links: parent.map(|parent| parent.record.source_links.clone()).unwrap_or_default(),
        ..ViewRecord::default()
    };
    storage.record.reset_borrowed(|_| true);
    borrowing::update_list(storage, &workspace.snapshots().files(snapshot)?, parent)?;
    workspace.configure_as_view(&storage.record);
    let now = workspace.snapshot(snapshot)?;
    workspace.scanner().remove_bytecode();
    workspace.scanner().sockets().iter().for_each(|socket| _ = fs::remove_file(storage.path(socket)));
    let is_build_cache = |path: &Path| {
        BorrowKind::of(&storage.root.join(path)) == Some(BorrowKind::BuildCache)
            && !contains_environments(path)
    };
    let mut deltas = workspace.snapshots().deltas(Span { before: now, after: snapshot })?;
    let has_own_caches = storage
        .record
        .borrowed
        .iter()
        .map(|it| &it.path)
        .chain(deltas.iter().map(|it| &it.path))
        .any(|path| path_kinds::has_cache_name(path) && is_build_cache(path));
    deltas.retain(|delta| !(delta.is_tool_folder() && is_build_cache(&delta.path)));
    write_differences(storage, workspace, deltas, snapshot)?;
    let mut files = Vec::new();
    workspace.snapshots().files(snapshot)?.walk(&mut |path, entry| {
        let is_copied = !entry.ignored || !storage.record.is_borrowed(&path);
        files.extend(entry.node.content().filter(|_| is_copied).map(|_| (path, entry.ignored)));
        Ok(is_copied)
    })?;
    copy_times(storage, files, has_own_caches);
    git_copy::copy_repositories(storage)
}

/// Gives the view a hard link to each socket in the source, because a project's database may listen in the
/// project's own folder.
pub fn share_sockets(storage: &ViewStorage, source: &Workspace) {
    for (socket, place) in
        source.scanner().sockets().iter().filter_map(|socket| Some((socket, storage.safe_path(socket)?)))
    {
        let _ = fs::hard_link(source.root().join(socket), place);
    }
}

/// Writes the deltas that lead to `target`, apart from borrowed paths. Returns what was written, without the
/// folders that changed only in their contents.
pub fn write_differences(
    storage: &ViewStorage,
    workspace: &Workspace,
    mut deltas: Vec<FileChange>,
    target: Digest,
) -> Result<Vec<FileChange>> {
    let is_same_folder = |it: &FileChange| {
        Node::folder_mode(&it.old).is_some_and(|mode| mode & OWNER_ACCESS == OWNER_ACCESS)
            && Node::folder_mode(&it.old) == Node::folder_mode(&it.new)
    };
    deltas.retain(|delta| !storage.record.is_borrowed(&delta.path) && !is_same_folder(delta));
    let (target_files, mut changes) = (workspace.snapshots().files(target)?, Vec::new());
    for delta in deltas
        .into_iter()
        .filter(|delta| !(delta.new.as_ref().is_some_and(Node::is_unstored) && delta.old.is_none()))
    {
        if !delta.involves_unstored() {
            changes.push(delta);
            continue;
        }
        remove_tree(&storage.root.join(&delta.path))
            .with_context(|| format!("cannot clear {} from a view", delta.path.display()))?;
        changes.push(FileChange { old: None, ..delta.clone() });
        // The old side was not stored, so the comparison did not go into this folder, and its contents must be
        // added here.
        if let Some(Node::Folder { id, .. }) = target_files.node(&delta.path)? {
            target_files.walk_below(&delta.path, id, &mut |path, entry| {
                let is_wanted = !storage.record.is_borrowed(&path);
                changes.extend(
                    is_wanted.then(|| FileChange::of(path, None, Some(entry.node.clone()), entry.ignored)),
                );
                Ok(is_wanted)
            })?;
        }
    }
    workspace.write(&changes).map(|_| changes)
}

/// Gives files the modification times that they have in the source, so that build tools find their products just
/// as fresh or stale. Each file comes with whether it is ignored. `only_forward` is for a view that has built
/// something itself, where an earlier time on a source file would make a stale product look fresh.
pub fn copy_times(storage: &ViewStorage, files: Vec<(PathBuf, bool)>, only_forward: bool) {
    let (source, tree) = (&storage.record.source, &storage.root);
    let time = |file: &Path| file.symlink_metadata().ok().filter(|it| it.is_file())?.modified().ok();
    files.into_par_iter().with_min_len(64).for_each(|(path, ignored)| {
        let copy = tree.join(&path);
        if let Some((wanted, present)) = time(&source.join(path)).zip(time(&copy))
            && (wanted > present || wanted < present && (ignored || !only_forward))
        {
            let _ = File::open(copy).and_then(|file| file.set_modified(wanted));
        }
    });
}
