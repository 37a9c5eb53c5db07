//! What children have done in a view, as changes that can be merged into another tree.

use std::collections::HashSet;
use std::fs;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};

use ddc_core::evidence::Digest;
use ddc_core::{Context, Result};
use ddc_process::{Overlay, Relocation, remove_tree};

use super::View;
use super::borrowed::{Borrowed, Kind, Means};
use super::mirror::{Mirror, relocated};
use crate::scan::change_time;
use crate::tree::Node;
use crate::{FileChange, Span, Workspace, rules};

#[derive(Default)]
pub struct ViewChanges {
    pub files: Vec<FileChange>,
    /// These are an installer's, so none of them is a loss.
    pub packages: Vec<FileChange>,
    /// Borrowed files that have changed in the source too.
    pub conflicts: Vec<PathBuf>,
    /// Some of what `files` would replace is in no snapshot.
    pub has_borrowed_data: bool,
}

/// A path in a borrowed folder that has been written or removed.
pub struct Touch {
    pub path: PathBuf,
    /// Where the file is now. `None` if it is gone.
    pub stored: Option<PathBuf>,
}

impl View {
    /// Notes what the worker, or a person, has done to borrowed data. Call it before anything else runs.
    pub fn note_work(&mut self) -> Result<()> {
        let data = self.record.borrowed.iter().filter(|it| it.kind == Kind::Data);
        let touched = data.flat_map(|it| self.touches(it, self.record.turn_began.max(it.lent_at)));
        let paths = Vec::from_iter(touched.map(|touch| touch.path.to_string_lossy().into_owned()));
        if paths.is_empty() {
            return Ok(());
        }
        self.record.worked_on.extend(paths);
        self.save()
    }

    /// From now on, what changes in borrowed folders is work. What has since that was last noted is not.
    pub fn begin_turn(&mut self) -> Result<()> {
        self.record.turn_began = self.slot.mark_time()?;
        self.save()
    }

    /// The changes of a span that ends at the view's present, with every file that is too large for a snapshot read in.
    fn files_changed(&self, span: Span) -> Result<Vec<FileChange>> {
        let mut changes = Vec::new();
        for delta in self.workspace.deltas(span)? {
            let is_old_repository = rules::is_version_control(&delta.path) && delta.old.is_some();
            if delta.is_tool_folder() || is_old_repository || self.is_borrowed(&delta.path) {
                continue;
            }
            let old = delta.old.clone().filter(|node| !node.is_unkept());
            if delta.new.as_ref().is_some_and(Node::is_unkept) {
                self.read_whole(&delta.path, old, delta.ignored, &mut changes)?;
            } else {
                changes.push(FileChange { new: self.moved_back(delta.new.clone()), old, ..delta });
            }
        }
        changes.retain(|change| change.old != change.new);
        self.workspace.objects.flush_lazily().map(|()| changes)
    }

    /// What checks have written in a span that ends at the view's present.
    pub fn left_by_checks(&self, span: Span) -> Result<Vec<FileChange>> {
        self.without_git_settings(self.files_changed(span)?)
    }

    fn read_whole(
        &self,
        path: &Path,
        old: Option<Node>,
        ignored: bool,
        changes: &mut Vec<FileChange>,
    ) -> Result<()> {
        let stored = self.root().join(path);
        let Ok(new @ Some(Node::File { .. } | Node::Link { .. } | Node::Folder { .. })) =
            self.workspace.read_node(&stored)
        else {
            return Ok(());
        };
        let is_folder = new.as_ref().is_some_and(Node::is_folder);
        changes.push(FileChange::of(path.to_owned(), old, self.moved_back(new), ignored));
        let mut inside = fs::read_dir(stored).into_iter().filter(|_| is_folder).flatten().flatten();
        inside.try_for_each(|entry| self.read_whole(&path.join(entry.file_name()), None, ignored, changes))
    }

    /// From the view's own paths to the source's.
    fn way_back(&self) -> Relocation {
        self.record.relocation.reversed()
    }

    fn moved_back(&self, node: Option<Node>) -> Option<Node> {
        let Some(Node::Link { target }) = node else { return node };
        Some(Node::Link { target: self.way_back().word(std::ffi::OsStr::from_bytes(&target)).into_vec() })
    }

    /// All that `source` would need to have this span's work: its files, the borrowed data, and the packages.
    pub fn changes(&self, span: Span, source: &Workspace) -> Result<ViewChanges> {
        let mut all = ViewChanges { files: self.files_changed(span)?, ..ViewChanges::default() };
        for borrowed in &self.record.borrowed {
            for Touch { path, stored } in self.work_in(borrowed) {
                let theirs = source.root.join(&path);
                let is_newer = theirs
                    .symlink_metadata()
                    .is_ok_and(|it| !it.is_dir() && change_time(&it) > borrowed.lent_at);
                let (old, new) = (
                    self.workspace.read_node(&theirs)?,
                    stored.map(|file| self.read_moved_back(&file)).transpose()?.flatten(),
                );
                if old == new || old.iter().chain(&new).any(Node::is_unkept) {
                } else if is_newer || borrowed.sources.len() > 1 {
                    all.conflicts.push(path);
                } else if borrowed.kind == Kind::Packages {
                    all.packages.push(FileChange::of(path, old, new, true));
                } else {
                    all.has_borrowed_data = true;
                    all.files.push(FileChange::of(path, old, new, true));
                }
            }
        }
        all.files = self.without_git_settings(all.files)?;
        self.workspace.objects.flush_lazily().map(|()| all)
    }

    /// All that differs from the source in a borrowed folder, less what checks and the setup did.
    fn work_in(&self, borrowed: &Borrowed) -> Vec<Touch> {
        // A build folder that is too large to copy is too large to keep, and is built again in time.
        let is_large_build = borrowed.means == Some(Means::Overlay) && rules::is_by_product(&borrowed.path);
        match borrowed.kind {
            Kind::Packages if self.record.has_installed => self.touches(borrowed, borrowed.lent_at),
            Kind::Data if !is_large_build && !rules::is_version_control(&borrowed.path) => {
                let recent = self.touches(borrowed, self.record.turn_began.max(borrowed.lent_at));
                let recent = HashSet::<_>::from_iter(recent.into_iter().map(|touch| touch.path));
                let is_work = |touch: &Touch| {
                    recent.contains(&touch.path)
                        || self.record.worked_on.contains(&*touch.path.to_string_lossy())
                };
                self.touches(borrowed, borrowed.lent_at).into_iter().filter(is_work).collect()
            }
            Kind::Data | Kind::Packages | Kind::BuildCache => vec![],
        }
    }

    /// A repository that was made here arrives with its history, and with nothing that git would run.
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
                    let text = self.workspace.text(change.new.as_ref())?.unwrap_or_default();
                    let settings = String::from_iter(text.split_inclusive('\n').filter(is_harmless));
                    change.new = Some(self.workspace.file_of(settings.as_bytes(), 0o644)?);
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

    /// Merges in a span of another view of the same original: all of it or, if it returns any conflicts, none.
    pub fn absorb(&self, other: &Self, span: Span) -> Result<Vec<PathBuf>> {
        let ViewChanges { files, mut conflicts, .. } = other.changes(span, &self.workspace)?;
        let merge = self.workspace.merge(&files)?;
        let is_out_of_reach = |path: &&PathBuf| self.sandbox.is_mounted_over(&self.root().join(path));
        conflicts.extend(
            merge
                .conflicts
                .iter()
                .chain(files.iter().map(|file| &file.path).filter(is_out_of_reach))
                .cloned(),
        );
        if conflicts.is_empty() {
            self.workspace.write(&merge.changes())?;
            self.note_packages_of(other, span.after)?;
        }
        Ok(conflicts)
    }

    fn read_moved_back(&self, file: &Path) -> Result<Option<Node>> {
        let metadata = file.symlink_metadata().ok().filter(|it| it.is_file());
        match metadata.and_then(|it| Some((relocated(file, &it, &self.way_back())?, it.mode() & 0o7777))) {
            Some((bytes, mode)) => self.workspace.file_of(&bytes, mode).map(Some),
            None => self.workspace.read_node(file).map(|node| self.moved_back(node)),
        }
    }

    /// Gives `source` the folders of packages that were installed here and that it lacks altogether. `now` is the view's snapshot.
    pub fn copy_new_packages(&self, now: Digest, source: &Workspace) -> Result<()> {
        let folders = if self.record.has_installed { self.own_packages(now)? } else { vec![] };
        for Borrowed { path, .. } in
            folders.iter().filter(|it| source.root.join(&it.path).symlink_metadata().is_err())
        {
            // A folder of this name is one that snapshots leave out, should ddc be killed meanwhile.
            let (place, draft) = (
                source.root.join(path),
                source.root.join(path).with_file_name(".ddc-new").join("node_modules"),
            );
            let mirror = Mirror {
                relocation: &self.way_back(),
                complete_at: 0,
                is_left_out: &|path| path.ends_with("__pycache__"),
            };
            let copied =
                mirror.copy(&self.root().join(path), &draft).and_then(|()| fs::rename(&draft, place));
            draft.parent().map(remove_tree);
            copied.with_context(|| format!("cannot copy {}", path.display()))?;
        }
        Ok(())
    }

    /// Call this once the source has had the changes, but for those `left_out`. The view then has the source's data again.
    pub fn forget_borrowed_changes(&mut self, changes: &ViewChanges, left_out: &[PathBuf]) -> Result<()> {
        self.record.worked_on.clear();
        let had_installed = std::mem::take(&mut self.record.has_installed);
        if had_installed || changes.has_borrowed_data || !left_out.is_empty() {
            let paths = Vec::from_iter(
                changes.files.iter().chain(&changes.packages).map(|it| &it.path).chain(left_out),
            );
            self.take_back(|borrowed| paths.iter().any(|path| path.starts_with(&borrowed.path)));
            self.confine_again()?;
        }
        Ok(())
    }

    /// What has been written or removed in a borrowed folder after a time.
    pub(super) fn touches(&self, borrowed: &Borrowed, since: i64) -> Vec<Touch> {
        let mut search = Search { borrowed, since, found: vec![] };
        match self.means_of(borrowed) {
            Some(Means::Overlay) => {
                search.look_at(Path::new(""), &Overlay::upper(&self.slot.layer(&borrowed.path)), false, false)
            }
            Some(Means::Copy) => match self.place(&borrowed.path) {
                Some(place) => search.look_at(Path::new(""), &place, true, false),
                None => search.removed(Path::new("")),
            },
            Some(Means::Link | Means::Own) | None => {}
        }
        if borrowed.kind == Kind::Packages {
            search.found.retain(|touch| !super::packages::is_scratch(&touch.path));
        }
        search.found
    }
}

struct Search<'a> {
    borrowed: &'a Borrowed,
    since: i64,
    found: Vec<Touch>,
}

impl Search<'_> {
    /// A folder `is_complete` unless it is an overlay's, which lists only what differs. All is new in one that `was_moved`.
    fn look_at(&mut self, inner: &Path, stored: &Path, is_complete: bool, was_moved: bool) {
        let Ok(found) = stored.symlink_metadata() else { return self.removed(inner) };
        let is_recent = change_time(&found) > self.since;
        if is_whiteout(&found) {
            return if is_recent {
                self.removed(inner)
            };
        }
        let lent = self.in_source(inner).and_then(|path| path.symlink_metadata().ok());
        let was_folder = lent.as_ref().is_some_and(fs::Metadata::is_dir);
        if !found.is_dir() {
            // An overlay copies a file up as soon as it is opened for writing.
            let is_as_lent = !is_complete
                && lent.is_some_and(|it| {
                    (it.len(), it.mode(), it.modified().ok())
                        == (found.len(), found.mode(), found.modified().ok())
                });
            if (is_recent || was_moved) && !is_as_lent {
                was_folder.then(|| self.removed(inner));
                self.found.retain(|touch| !was_folder || touch.path != below(&self.borrowed.path, inner));
                self.found
                    .push(Touch { path: below(&self.borrowed.path, inner), stored: Some(stored.to_owned()) });
            }
            return;
        }
        let is_complete = is_complete || is_opaque(stored);
        let was_moved = was_moved || is_recent && !was_folder && self.since == self.borrowed.lent_at;
        for name in names_in(stored) {
            self.look_at(&inner.join(&name), &stored.join(&name), is_complete, was_moved);
        }
        if let Some(source) = self.in_source(inner).filter(|_| is_complete && is_recent && was_folder) {
            let gone =
                names_in(&source).into_iter().filter(|name| stored.join(name).symlink_metadata().is_err());
            gone.for_each(|name| self.removed(&inner.join(name)));
        }
    }

    /// What a person has put into the source since was never here to be removed.
    fn removed(&mut self, inner: &Path) {
        let Some((source, found)) =
            self.in_source(inner).and_then(|path| Some((path.clone(), path.symlink_metadata().ok()?)))
        else {
            return;
        };
        if found.is_dir() {
            names_in(&source).into_iter().for_each(|name| self.removed(&inner.join(name)));
        }
        if change_time(&found) <= self.borrowed.lent_at {
            self.found.push(Touch { path: below(&self.borrowed.path, inner), stored: None });
        }
    }

    fn in_source(&self, inner: &Path) -> Option<PathBuf> {
        self.borrowed.sources.last().map(|source| below(source, inner))
    }
}

/// Joining an empty path would add a slash, which no file's path may end in.
fn below(folder: &Path, inner: &Path) -> PathBuf {
    folder.iter().chain(inner).collect()
}

/// An overlay marks a deletion with a device that has the number 0.
pub fn is_whiteout(found: &fs::Metadata) -> bool {
    found.file_type().is_char_device() && found.rdev() == 0
}

pub fn names_in(folder: &Path) -> Vec<std::ffi::OsString> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.file_name()).collect()
}

/// An overlay's folder that was removed and made again hides the one below it.
fn is_opaque(folder: &Path) -> bool {
    let mut value = [0];
    rustix::fs::lgetxattr(folder, "user.overlay.opaque", &mut value[..]).is_ok() && value == *b"y"
}
