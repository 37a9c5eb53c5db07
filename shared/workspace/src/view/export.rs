//! Turns what children have done in a view into changes that can be merged into its source.

use std::collections::HashSet;
use std::fs;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use ddc_core::evidence::Digest;
use ddc_core::{Context, Result};
use ddc_process::{Relocation, remove_tree};

use crate::change::{FileChange, Span};
use crate::path_kinds;
use crate::snapshots::tree::Node;
use crate::snapshots::{Snapshots, nodes};
use crate::view::borrowed_changes::{BorrowedChange, changes_in_turn, changes_since};
use crate::view::folder_sync::{FolderSync, relocated};
use crate::view::record::{BorrowKind, BorrowMethod, BorrowedPath};
use crate::view::storage::ViewStorage;
use crate::view::tool_folders::new_packages;
use crate::working_tree::scan_cache::change_time;
use crate::workspace::Workspace;

#[derive(Default)]
pub struct ViewChanges {
    pub files: Vec<FileChange>,
    /// What an installer changed. None of this counts as a loss.
    pub packages: Vec<FileChange>,
    /// Borrowed files that have changed in the source too.
    pub conflicts: Vec<PathBuf>,
    /// Some of `files` are in borrowed folders, so no snapshot has the versions that they would replace.
    pub has_borrowed_data: bool,
}

/// Reads the work out of a view. Every span that it is given must end at the view's present state.
pub struct ViewExport<'a> {
    pub(super) storage: &'a ViewStorage,
    pub(super) snapshots: &'a Snapshots,
}

impl ViewExport<'_> {
    /// Returns all that `source` needs in order to have this span's work: the files, the borrowed data and the
    /// packages.
    pub fn changes(&self, span: Span, source: &Workspace) -> Result<ViewChanges> {
        let mut all = ViewChanges { files: self.files_changed(span)?, ..ViewChanges::default() };
        for borrowed in &self.storage.record.borrowed {
            for BorrowedChange { path, stored } in self.work_in(borrowed) {
                let theirs = source.root().join(&path);
                let is_newer = theirs
                    .symlink_metadata()
                    .is_ok_and(|it| !it.is_dir() && change_time(&it) > borrowed.provided_at);
                let (old, new) = (
                    nodes::store_path(self.snapshots.objects(), &theirs)?,
                    stored.map(|file| self.read_with_source_paths(&file)).transpose()?.flatten(),
                );
                if old == new || old.iter().chain(&new).any(Node::is_unstored) {
                } else if is_newer || borrowed.sources.len() > 1 {
                    all.conflicts.push(path);
                } else if borrowed.kind == BorrowKind::Packages {
                    all.packages.push(FileChange::of(path, old, new, true));
                } else {
                    all.has_borrowed_data = true;
                    all.files.push(FileChange::of(path, old, new, true));
                }
            }
        }
        all.files = self.without_git_settings(all.files)?;
        self.snapshots.objects().flush_lazily().map(|()| all)
    }

    /// Returns what checks have written in a span, without the borrowed paths.
    pub fn written_by_checks(&self, span: Span) -> Result<Vec<FileChange>> {
        self.without_git_settings(self.files_changed(span)?)
    }

    /// Copies to `source` each folder of packages that was installed in the view and that `source` lacks
    /// altogether. `now` is the view's present snapshot.
    pub fn copy_new_packages(&self, now: Digest, source: &Workspace) -> Result<()> {
        let folders = if self.storage.record.has_installed {
            new_packages(self.storage, self.snapshots, now)?
        } else {
            vec![]
        };
        for BorrowedPath { path, .. } in
            folders.iter().filter(|it| source.root().join(&it.path).symlink_metadata().is_err())
        {
            // Snapshots leave out a folder named `node_modules`, so a draft that a killed ddc leaves behind is no
            // change.
            let (place, draft) = (
                source.root().join(path),
                source.root().join(path).with_file_name(".ddc-new").join("node_modules"),
            );
            let sync = FolderSync {
                relocation: &self.relocation_to_source(),
                complete_at: 0,
                is_left_out: &|path| path.ends_with("__pycache__"),
            };
            let copied =
                sync.copy(&self.storage.root.join(path), &draft).and_then(|()| fs::rename(&draft, place));
            draft.parent().map(remove_tree);
            copied.with_context(|| format!("cannot copy {}", path.display()))?;
        }
        Ok(())
    }

    /// Returns the changes outside borrowed paths. A file that was too large for the snapshot is read in.
    fn files_changed(&self, span: Span) -> Result<Vec<FileChange>> {
        let mut changes = Vec::new();
        for delta in self.snapshots.deltas(span)? {
            let is_old_repository = path_kinds::is_version_control(&delta.path) && delta.old.is_some();
            if delta.is_tool_folder() || is_old_repository || self.storage.record.is_borrowed(&delta.path) {
                continue;
            }
            let old = delta.old.clone().filter(|node| !node.is_unstored());
            if delta.new.as_ref().is_some_and(Node::is_unstored) {
                self.read_unstored(&delta.path, old, delta.ignored, &mut changes)?;
            } else {
                changes.push(FileChange { new: self.with_source_paths(delta.new.clone()), old, ..delta });
            }
        }
        changes.retain(|change| change.old != change.new);
        self.snapshots.objects().flush_lazily().map(|()| changes)
    }

    fn read_unstored(
        &self,
        path: &Path,
        old: Option<Node>,
        ignored: bool,
        changes: &mut Vec<FileChange>,
    ) -> Result<()> {
        let stored = self.storage.root.join(path);
        let Ok(new @ Some(Node::File { .. } | Node::Link { .. } | Node::Folder { .. })) =
            nodes::store_path(self.snapshots.objects(), &stored)
        else {
            return Ok(());
        };
        let is_folder = new.as_ref().is_some_and(Node::is_folder);
        changes.push(FileChange::of(path.to_owned(), old, self.with_source_paths(new), ignored));
        let mut inside = fs::read_dir(stored).into_iter().filter(|_| is_folder).flatten().flatten();
        inside.try_for_each(|entry| self.read_unstored(&path.join(entry.file_name()), None, ignored, changes))
    }

    /// Returns what differs from the source in a borrowed path, apart from what checks and `--setup` did.
    fn work_in(&self, borrowed: &BorrowedPath) -> Vec<BorrowedChange> {
        // A build folder that was too large to copy is also too large to store, and a later build recreates it.
        let is_large_build =
            borrowed.method == Some(BorrowMethod::Overlay) && path_kinds::is_by_product(&borrowed.path);
        match borrowed.kind {
            BorrowKind::Packages if self.storage.record.has_installed => {
                changes_since(self.storage, borrowed, borrowed.provided_at)
            }
            BorrowKind::Data if !is_large_build && !path_kinds::is_version_control(&borrowed.path) => {
                let recent = changes_in_turn(self.storage, borrowed);
                let recent = HashSet::<_>::from_iter(recent.into_iter().map(|change| change.path));
                let is_work = |change: &BorrowedChange| {
                    recent.contains(&change.path)
                        || self.storage.record.worked_on.contains(&*change.path.to_string_lossy())
                };
                changes_since(self.storage, borrowed, borrowed.provided_at)
                    .into_iter()
                    .filter(is_work)
                    .collect()
            }
            BorrowKind::Data | BorrowKind::Packages | BorrowKind::BuildCache => vec![],
        }
    }

    /// Keeps the history of a repository that was created in the view, and drops the hooks and settings that git
    /// would run.
    fn without_git_settings(&self, changes: Vec<FileChange>) -> Result<Vec<FileChange>> {
        const HARMLESS: &str = "repositoryformatversion filemode logallrefupdates ignorecase objectformat refstorage url fetch remote merge";
        let mut kept = Vec::new();
        for mut change in changes {
            let mut inside = change.path.iter().skip_while(|name| !name.eq_ignore_ascii_case(".git"));
            let is_folder = change.new.as_ref().is_none_or(Node::is_folder);
            match (inside.next(), inside.next().and_then(|name| name.to_str())) {
                (None, _) => {}
                _ if change.new.is_none() => {}
                (_, None) if is_folder => {}
                (_, Some("config")) if change.old.is_none() && !is_folder => {
                    let is_harmless = |line: &&str| match line.split_once('=') {
                        Some((key, value)) => {
                            HARMLESS.split(' ').any(|it| it == key.trim()) && !value.contains(['\\', '['])
                        }
                        None => line.starts_with('[') && line.trim_end().ends_with(']'),
                    };
                    let text =
                        nodes::read_text(self.snapshots.objects(), change.new.as_ref())?.unwrap_or_default();
                    let settings = String::from_iter(text.split_inclusive('\n').filter(is_harmless));
                    change.new =
                        Some(nodes::store_bytes(self.snapshots.objects(), settings.as_bytes(), 0o644)?);
                }
                (
                    _,
                    Some(
                        "HEAD" | "index" | "packed-refs" | "shallow" | "objects" | "refs" | "reftable"
                        | "logs",
                    ),
                ) => {}
                _ => continue,
            }
            kept.push(change);
        }
        Ok(kept)
    }

    /// Rewrites the view's own paths into the source's.
    fn relocation_to_source(&self) -> Relocation {
        self.storage.record.relocation.reversed()
    }

    fn with_source_paths(&self, node: Option<Node>) -> Option<Node> {
        let Some(Node::Link { target }) = node else { return node };
        Some(Node::Link {
            target: self.relocation_to_source().word(std::ffi::OsStr::from_bytes(&target)).into_vec(),
        })
    }

    fn read_with_source_paths(&self, file: &Path) -> Result<Option<Node>> {
        let metadata = file.symlink_metadata().ok().filter(|it| it.is_file());
        match metadata
            .and_then(|it| Some((relocated(file, &it, &self.relocation_to_source())?, it.mode() & 0o7777)))
        {
            Some((bytes, mode)) => nodes::store_bytes(self.snapshots.objects(), &bytes, mode).map(Some),
            None => {
                nodes::store_path(self.snapshots.objects(), file).map(|node| self.with_source_paths(node))
            }
        }
    }
}
