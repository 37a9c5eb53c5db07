//! Finds what has been written or removed in a borrowed folder, which no snapshot shows.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};

use ddc_process::Overlay;

use crate::view::record::{BorrowKind, BorrowMethod, BorrowedPath};
use crate::view::storage::ViewStorage;
use crate::working_tree::scan_cache::change_time;

/// A path in a borrowed folder that has been written or removed.
pub struct BorrowedChange {
    pub path: PathBuf,
    /// Where the file is stored now, or `None` if it has been removed.
    pub stored: Option<PathBuf>,
}

/// Returns what has been written or removed in a borrowed path after the time `since`.
pub fn changes_since(storage: &ViewStorage, borrowed: &BorrowedPath, since: i64) -> Vec<BorrowedChange> {
    let mut search = ChangeSearch { borrowed, since, found: vec![] };
    match storage.method_of(borrowed) {
        Some(BorrowMethod::Overlay) => {
            search.visit(Path::new(""), &Overlay::upper(&storage.slot.layer(&borrowed.path)), false, false)
        }
        Some(BorrowMethod::Copy) => match storage.safe_path(&borrowed.path) {
            Some(place) => search.visit(Path::new(""), &place, true, false),
            None => search.removed(Path::new("")),
        },
        Some(BorrowMethod::Link | BorrowMethod::Own) | None => {}
    }
    if borrowed.kind == BorrowKind::Packages {
        search.found.retain(|change| !is_scratch(&change.path));
    }
    search.found
}

/// Returns what has been written or removed in a borrowed path during the present turn.
pub fn changes_in_turn(storage: &ViewStorage, borrowed: &BorrowedPath) -> Vec<BorrowedChange> {
    changes_since(storage, borrowed, storage.record.turn_started_at.max(borrowed.provided_at))
}

struct ChangeSearch<'a> {
    borrowed: &'a BorrowedPath,
    since: i64,
    found: Vec<BorrowedChange>,
}

impl ChangeSearch<'_> {
    /// `is_complete` is false in an overlay's layer, which lists only what differs. `was_moved` is true inside a
    /// folder that was moved here, where everything is new although its times are old.
    fn visit(&mut self, inner: &Path, stored: &Path, is_complete: bool, was_moved: bool) {
        let Ok(found) = stored.symlink_metadata() else { return self.removed(inner) };
        let is_recent = change_time(&found) > self.since;
        if is_whiteout(&found) {
            return if is_recent {
                self.removed(inner)
            };
        }
        let in_source = self.in_source(inner).and_then(|path| path.symlink_metadata().ok());
        let was_folder = in_source.as_ref().is_some_and(fs::Metadata::is_dir);
        if !found.is_dir() {
            // An overlay copies a file up as soon as it is opened for writing.
            let is_unchanged = !is_complete
                && in_source.is_some_and(|it| {
                    (it.len(), it.mode(), it.modified().ok())
                        == (found.len(), found.mode(), found.modified().ok())
                });
            if (is_recent || was_moved) && !is_unchanged {
                was_folder.then(|| self.removed(inner));
                self.found
                    .retain(|change| !was_folder || change.path != join_inner(&self.borrowed.path, inner));
                self.found.push(BorrowedChange {
                    path: join_inner(&self.borrowed.path, inner),
                    stored: Some(stored.to_owned()),
                });
            }
            return;
        }
        let is_complete = is_complete || is_opaque(stored);
        let was_moved = was_moved || is_recent && !was_folder && self.since == self.borrowed.provided_at;
        for name in names_in(stored) {
            self.visit(&inner.join(&name), &stored.join(&name), is_complete, was_moved);
        }
        if let Some(source) = self.in_source(inner).filter(|_| is_complete && is_recent && was_folder) {
            let gone =
                names_in(&source).into_iter().filter(|name| stored.join(name).symlink_metadata().is_err());
            gone.for_each(|name| self.removed(&inner.join(name)));
        }
    }

    /// Records the removal of a path and of all below it. What a person has since added to the source was never in
    /// the view, so it does not count as removed.
    fn removed(&mut self, inner: &Path) {
        let Some((source, found)) =
            self.in_source(inner).and_then(|path| Some((path.clone(), path.symlink_metadata().ok()?)))
        else {
            return;
        };
        if found.is_dir() {
            names_in(&source).into_iter().for_each(|name| self.removed(&inner.join(name)));
        }
        if change_time(&found) <= self.borrowed.provided_at {
            self.found.push(BorrowedChange { path: join_inner(&self.borrowed.path, inner), stored: None });
        }
    }

    fn in_source(&self, inner: &Path) -> Option<PathBuf> {
        self.borrowed.sources.last().map(|source| join_inner(source, inner))
    }
}

/// Joining an empty path would add a slash, which no file's path may end in.
fn join_inner(folder: &Path, inner: &Path) -> PathBuf {
    folder.iter().chain(inner).collect()
}

/// An overlay marks a deletion with a device that has the number 0.
pub fn is_whiteout(found: &fs::Metadata) -> bool {
    found.file_type().is_char_device() && found.rdev() == 0
}

pub fn names_in(folder: &Path) -> Vec<std::ffi::OsString> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.file_name()).collect()
}

/// Whether an overlay's folder hides the folder below it, as it does when it was removed and created again.
fn is_opaque(folder: &Path) -> bool {
    let mut value = [0];
    rustix::fs::lgetxattr(folder, "user.overlay.opaque", &mut value[..]).is_ok() && value == *b"y"
}

/// Whether this is a cache that test runners and interpreters keep among the packages.
fn is_scratch(path: &Path) -> bool {
    let is_cache = |name: &OsStr| {
        ["__pycache__", ".cache", ".tmp", ".lock"].iter().any(|cache| name == *cache)
            || name.as_encoded_bytes().starts_with(b".vite")
    };
    path.iter().skip(1).any(is_cache)
}
