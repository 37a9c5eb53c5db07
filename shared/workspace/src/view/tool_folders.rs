//! Finds the folders of packages and the build caches that were created in a view.

use std::path::PathBuf;

use ddc_core::Result;
use ddc_core::evidence::Digest;

use crate::change::Span;
use crate::snapshots::Snapshots;
use crate::view::record::{BorrowKind, BorrowedPath};
use crate::view::storage::ViewStorage;

/// Returns the tool folders of this kind that the source lacks. `now` is the view's present snapshot.
pub fn new_folders(
    storage: &ViewStorage,
    snapshots: &Snapshots,
    now: Digest,
    kind: BorrowKind,
) -> Result<Vec<PathBuf>> {
    let deltas = snapshots.deltas(Span { before: storage.record.base.unwrap_or(now), after: now })?;
    let made = deltas.into_iter().filter(|delta| {
        delta.is_tool_folder() && delta.new.is_some() && !storage.record.is_borrowed(&delta.path)
    });
    Ok(made
        .map(|delta| delta.path)
        .filter(|path| BorrowKind::of(&storage.root.join(path)) == Some(kind))
        .collect())
}

pub fn new_packages(storage: &ViewStorage, snapshots: &Snapshots, now: Digest) -> Result<Vec<BorrowedPath>> {
    Ok(new_folders(storage, snapshots, now, BorrowKind::Packages)?
        .into_iter()
        .map(BorrowedPath::new_packages)
        .collect())
}
