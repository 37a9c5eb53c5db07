//! Gives a view the paths of its source that no snapshot stores: installed packages, build caches and large
//! ignored data.
//!
//! Snapshots of the view show each borrowed path as the source had it. What a child did to one is read from the disk.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use ddc_core::{Context, Error, Result};
use ddc_process::{Overlay, Relocation, remove_tree};

use crate::path_kinds;
use crate::snapshots::files::SnapshotFiles;
use crate::snapshots::tree::{Node, TreeEntry};
use crate::view::borrowed_changes::{is_whiteout, names_in};
use crate::view::folder_sync::FolderSync;
use crate::view::pool::{Slot, replace_link};
use crate::view::record::{BorrowKind, BorrowMethod, BorrowedPath, contains_environments};
use crate::view::storage::ViewStorage;
use crate::working_tree::scan::IGNORED_ENTRIES;

/// The limits are a number of entries and a number of bytes. Build scripts often remove their output folder, which
/// fails for a mount point, so data is copied while that is cheap.
const LARGEST_WORTH_COPYING: (usize, u64) = (IGNORED_ENTRIES.1, 256 << 20);
const LARGEST_COPIED: (usize, u64) = (200_000, 2 << 30);

const FEW_PACKAGES: (usize, u64) = (IGNORED_ENTRIES.0, 16 << 20);

/// Records which paths of the source's snapshot must be borrowed, and where its repositories are. `parent` is the
/// source if that is a view. Returns whether the borrowed paths have changed.
pub fn update_list(
    storage: &mut ViewStorage,
    files: &SnapshotFiles<'_>,
    parent: Option<&ViewStorage>,
) -> Result<bool> {
    let source = &storage.record.source;
    let (mut listed, mut repositories) = (Vec::new(), Vec::new());
    let is_borrowed = |path: &Path, entry: &TreeEntry| {
        entry.node.is_unstored() && BorrowKind::of(&source.join(path)).is_some()
    };
    files.walk(&mut |path, entry| {
        if path.to_str().is_none() {
            return Ok(false);
        } else if entry.name == b".git" {
            repositories.extend(path.parent().map(Path::to_owned));
            return Ok(false);
        }
        let mut is_whole = is_borrowed(&path, entry);
        if let (true, Node::Folder { id, .. }) = (entry.ignored, &entry.node) {
            files.walk_below(&path, *id, &mut |inner, entry| {
                is_whole |= entry.node.is_unstored() && !path_kinds::is_tool_folder(&source.join(inner));
                Ok(!is_whole)
            })?;
        }
        let inherited = parent.and_then(|parent| Some((parent, parent.record.find_borrowed(&path)?)));
        let kind = inherited
            .map(|(_, it)| it.kind)
            .or_else(|| is_whole.then(|| BorrowKind::of(&source.join(&path)))?);
        let sources = match inherited {
            Some((parent, it)) if parent.method_of(it) == Some(BorrowMethod::Overlay) => {
                [vec![Overlay::upper(&parent.slot.layer(&path))], it.sources.clone()].concat()
            }
            _ => vec![source.join(&path)],
        };
        listed.extend(kind.map(|kind| BorrowedPath {
            path,
            entry: entry.clone(),
            kind,
            sources,
            method: None,
            provided_at: 0,
        }));
        Ok(kind.is_none())
    })?;
    for new in &mut listed {
        if let Some(old) = storage.record.find_borrowed(&new.path).filter(|old| old.sources == new.sources) {
            (new.method, new.provided_at) = (old.method.filter(|_| old.entry == new.entry), old.provided_at);
        }
    }
    let has_changed =
        listed.len() != storage.record.borrowed.len() || listed.iter().any(|it| it.method.is_none());
    if repositories != storage.record.repositories {
        (storage.record.repositories, storage.record.source_git_copied_at) = (repositories, 0);
    }
    storage.record.borrowed = listed;
    Ok(has_changed)
}

/// Provides every borrowed path that the view does not have yet, or must have afresh.
pub fn provide_all(storage: &mut ViewStorage, is_mounted: bool, relocation: Relocation) -> Result<()> {
    if is_mounted != storage.record.is_mounted {
        let is_mounted_work = |path: &String| {
            storage.overlays().iter().any(|it| storage.record.original.join(path).starts_with(&it.at))
        };
        if let Some(path) = storage.record.worked_on.iter().find(|path| is_mounted_work(path)) {
            return Err(Error::input(format!(
                "the work on {path} is in an overlay, and none can be mounted now"
            ))
            .hint("carry on with the confinement that it began with"));
        }

        storage.record.setup_changes = None;
        storage
            .record
            .reset_borrowed(|it| it.kind != BorrowKind::Data || it.method != Some(BorrowMethod::Copy));
    }
    if relocation != storage.record.relocation {
        storage
            .record
            .borrowed
            .iter_mut()
            .filter(|it| it.method.is_none())
            .for_each(|borrowed| borrowed.provided_at = 0);
    }
    (storage.record.is_mounted, storage.record.relocation) = (is_mounted, relocation);
    let mut provided = Vec::new();
    for (position, borrowed) in storage.record.borrowed.iter().enumerate() {
        let Some(stored) = storage.safe_path(&borrowed.path) else { continue };
        if borrowed.method.is_none() {
            let (method, reason) = choose_method(borrowed, is_mounted);
            tracing::debug!("the view {reason}: {}", borrowed.path.display());
            provide(storage, borrowed, method, &stored)
                .with_context(|| format!("cannot bring {} into a view", borrowed.path.display()))?;
            provided.push((position, method));
        } else if storage.method_of(borrowed) == Some(BorrowMethod::Overlay)
            && !stored.symlink_metadata().is_ok_and(|it| it.is_dir())
        {
            remove_tree(&stored)
                .and_then(|()| fs::create_dir_all(&stored))
                .context("cannot create a mount point")?;
        }
    }
    let provided_at = if provided.is_empty() { 0 } else { storage.slot.mark_time()? };
    for (position, method) in provided {
        let borrowed = &mut storage.record.borrowed[position];
        (borrowed.method, borrowed.provided_at) = (Some(method), provided_at);
        if method == BorrowMethod::Link {
            let path = borrowed.path.clone();
            storage.expose_source_path(&path);
        }
    }
    storage.save()
}

/// Returns the method, and the reason for it in words for the log.
fn choose_method(borrowed: &BorrowedPath, is_mounted: bool) -> (BorrowMethod, &'static str) {
    let Some(source) = borrowed.sources.last().filter(|source| !source.is_symlink()) else {
        return (BorrowMethod::Copy, "copies a link");
    };
    let may_mount = is_mounted && source.is_dir();
    match borrowed.kind {
        _ if borrowed.sources.len() > 1 => (BorrowMethod::Overlay, "mounts an overlay, as its source does"),
        BorrowKind::BuildCache if may_mount => {
            (BorrowMethod::Overlay, "mounts an overlay, so that builds start warm")
        }
        BorrowKind::BuildCache => (BorrowMethod::Own, "builds its own cache, since it has no mounts"),
        BorrowKind::Packages if may_mount && exceeds(source, FEW_PACKAGES) => {
            (BorrowMethod::Overlay, "mounts an overlay, since there are many packages")
        }
        BorrowKind::Data if may_mount && exceeds(source, LARGEST_WORTH_COPYING) => {
            (BorrowMethod::Overlay, "mounts an overlay, since the data is large")
        }
        BorrowKind::Data if exceeds(source, LARGEST_COPIED) => {
            (BorrowMethod::Link, "links read-only to data that is too large to copy")
        }
        BorrowKind::Packages | BorrowKind::Data => {
            (BorrowMethod::Copy, "copies what is small or cannot be mounted")
        }
    }
}

fn provide(
    storage: &ViewStorage,
    borrowed: &BorrowedPath,
    method: BorrowMethod,
    stored: &Path,
) -> std::io::Result<()> {
    let layer = storage.slot.layer(&borrowed.path);
    remove_tree(&layer)?;
    stored.parent().map(fs::create_dir_all).transpose()?;
    match method {
        BorrowMethod::Own if contains_environments(stored) => remove_tree(stored),
        BorrowMethod::Own => Ok(()),
        BorrowMethod::Link => {
            replace_link(&Slot::source_link(storage.slot.path()).join(&borrowed.path), stored)
        }
        BorrowMethod::Overlay => remove_tree(stored)
            .and_then(|()| fs::create_dir(stored))
            .and_then(|()| fs::create_dir_all(Overlay::upper(&layer))),
        BorrowMethod::Copy => {
            let sync = FolderSync {
                relocation: &storage.record.relocation,
                complete_at: borrowed.provided_at,
                is_left_out: &|_| false,
            };
            sync.copy(&storage.record.source.join(&borrowed.path), stored)
        }
    }
}

/// A command such as `cargo clean` empties a folder, and then fails to remove the mount point. This turns each
/// empty overlay into a plain folder, and returns whether there was one.
pub fn unmount_emptied(storage: &ViewStorage) -> bool {
    let is_emptied = |overlay: &Overlay| {
        let upper = Overlay::upper(&overlay.layer);
        let is_removed = |name| upper.join(name).symlink_metadata().is_ok_and(|found| is_whiteout(&found));
        overlay.lower.iter().chain([&upper]).flat_map(|folder| names_in(folder)).all(is_removed)
    };
    storage
        .overlays()
        .iter()
        .filter(|overlay| is_emptied(overlay) && remove_tree(&overlay.layer).is_ok())
        .count()
        > 0
}

pub fn show_overlays_as_links(storage: &ViewStorage) {
    for borrowed in storage.record.borrowed.iter().filter(|it| {
        storage.method_of(it) == Some(BorrowMethod::Overlay) && it.kind != BorrowKind::BuildCache
    }) {
        let Some(stored) = storage.safe_path(&borrowed.path) else { continue };
        let _ = fs::remove_dir(&stored)
            .and_then(|()| symlink(storage.record.source.join(&borrowed.path), stored));
    }
}

fn exceeds(path: &Path, (most_entries, most_bytes): (usize, u64)) -> bool {
    let (mut pending, mut entries, mut bytes) = (vec![path.to_owned()], 0, 0);
    while let Some(path) = pending.pop().filter(|_| entries <= most_entries && bytes <= most_bytes) {
        match path.symlink_metadata() {
            Ok(found) if found.is_dir() => {
                let before = pending.len();
                pending.extend(fs::read_dir(path).into_iter().flatten().flatten().map(|entry| entry.path()));
                entries += pending.len() - before;
            }
            found => bytes += found.map_or(0, |found| found.len()),
        }
    }
    entries > most_entries || bytes > most_bytes
}
