//! Putting the workspace back as a snapshot has it.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use ddc_core::evidence::Digest;
use ddc_core::{Context, Result};
use rayon::prelude::*;

use crate::scan::change_time;
use crate::tree::Node;
use crate::{FileChange, Span, Workspace};

/// The mode in which its owner can do anything in a folder.
pub const OWNER: u32 = 0o700;
const WORTH_A_THREAD: usize = 50;

impl Workspace {
    /// The workspace as it is now, including any file, whatever its size, that restoring `target` would overwrite.
    pub fn snapshot_before_restoring(&self, target: Digest) -> Result<Digest> {
        let now = self.snapshot(target)?;
        let mut rescued = Vec::new();
        for delta in self.deltas(Span { before: now, after: target })? {
            if delta.old.as_ref().is_some_and(Node::is_unkept)
                && delta.new.as_ref().is_some_and(|node| node.content().is_some())
                && let Ok(new) = self.read_node(&self.root.join(&delta.path))
            {
                rescued.push(FileChange { new, ..delta });
            }
        }
        self.edited(now, rescued)
    }

    /// Whether these changes would replace a version of a file that none of these snapshots has.
    pub fn replaces_more_than(&self, snapshots: &[Digest], changes: &[FileChange]) -> Result<bool> {
        let snapshots = snapshots.iter().map(|snapshot| self.files(*snapshot)).collect::<Result<Vec<_>>>()?;
        for change in changes
            .iter()
            .filter(|it| it.old.as_ref().is_some_and(|old| old.content().is_some()) && !it.is_by_product())
        {
            let versions =
                snapshots.iter().map(|files| files.node(&change.path)).collect::<Result<Vec<_>>>()?;
            if !versions.contains(&change.old) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Takes the workspace from `span.before`, which must be a snapshot of it as it is now, to `span.after`.
    /// Only what that snapshot keeps is overwritten or removed, so the way back stays open.
    /// Returns the paths that still differ, because one side was not kept or they were edited meanwhile.
    pub fn restore(&self, span: Span) -> Result<Vec<PathBuf>> {
        let (unkept, deltas): (Vec<_>, Vec<_>) =
            self.deltas(span)?.into_iter().partition(FileChange::involves_unkept);
        let edited = self.write(&deltas)?;
        let matters = |delta: &FileChange| {
            !(delta.only_crossed_a_limit() || delta.is_tool_folder() && delta.old.is_some())
        };
        Ok(unkept.into_iter().filter(matters).map(|delta| delta.path).chain(edited).collect())
    }

    /// Makes these changes, of which each folder must come ahead of what is in it. A path that is no longer as its
    /// change expects has been saved by a person, and is left alone. Returns those.
    pub fn write(&self, changes: &[FileChange]) -> Result<Vec<PathBuf>> {
        let failed = |change: &FileChange| format!("cannot write {}", change.path.display());
        let mut edited = BTreeSet::new();
        for change in changes
            .iter()
            .filter(|change| Node::folder_mode(&change.old).is_some_and(|mode| mode & OWNER != OWNER))
        {
            let _ = fs::set_permissions(self.root.join(&change.path), Permissions::from_mode(OWNER));
        }
        for change in changes.iter().rev() {
            let is_clear = self.clear(change).map_err(|error| error.within(failed(change)))?;
            edited.extend((!is_clear).then(|| change.path.clone()));
        }
        let create = |change: &FileChange| {
            let created = self.create(change).map_err(|error| error.within(failed(change)));
            created.map(|is_created| (!is_created).then(|| change.path.clone()))
        };
        let (folders, others): (Vec<_>, Vec<_>) = changes
            .iter()
            .filter(|change| !change.path.ancestors().any(|path| edited.contains(path)))
            .partition(|change| change.new.as_ref().is_some_and(Node::is_folder));
        folders.iter().try_for_each(|folder| create(folder).map(drop))?;
        let late: Vec<_> =
            others.into_par_iter().with_min_len(WORTH_A_THREAD).map(create).collect::<Result<_>>()?;
        // Last, because a folder's own mode may forbid writing in it.
        for change in folders.into_iter().rev() {
            if let Some(Node::Folder { mode, .. }) = change.new {
                let path = self.root.join(&change.path);
                fs::set_permissions(path, Permissions::from_mode(mode)).with_context(|| failed(change))?;
            }
        }
        Ok(edited.into_iter().chain(late.into_iter().flatten()).collect())
    }

    /// Removes what is in the way. A file that is to be replaced by a file stays until that is ready.
    fn clear(&self, change: &FileChange) -> Result<bool> {
        let path = self.root.join(&change.path);
        let removed = match (&change.old, &change.new) {
            (None, _) | (Some(Node::File { .. }), Some(Node::File { .. })) => Ok(()),
            (Some(Node::Folder { .. }), Some(Node::Folder { .. })) => Ok(()),
            (Some(Node::Folder { .. }), _) => fs::remove_dir(path),
            (Some(_), _) if !self.is_as_expected(change)? => return Ok(false),
            (Some(_), _) => fs::remove_file(path),
        };
        match removed {
            // It holds something that is not kept, such as a repository's history.
            Err(error) if error.kind() == io::ErrorKind::DirectoryNotEmpty => Ok(change.new.is_none()),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(true),
            removed => removed.context("cannot remove it").map(|()| true),
        }
    }

    fn create(&self, change: &FileChange) -> Result<bool> {
        let path = self.root.join(&change.path);
        let folder = path.parent().unwrap_or(Path::new("."));
        let created = match &change.new {
            Some(Node::Folder { .. }) => fs::create_dir_all(&path),
            Some(Node::Link { target }) => symlink(OsStr::from_bytes(target), &path),
            // Nobody will find a private file half made, so it can be written in place, which is far quicker.
            Some(Node::File { content, mode }) if self.is_private && change.old.is_none() => {
                let mut file = fs::File::create_new(&path).context("cannot create it")?;
                self.objects.copy_file(*content, &mut file)?;
                file.set_permissions(Permissions::from_mode(*mode))
            }
            Some(Node::File { content, mode }) => {
                let mut file = tempfile::Builder::new()
                    .prefix(".ddc-")
                    .tempfile_in(folder)
                    .context("cannot create it")?;
                self.objects.copy_file(*content, &mut file)?;
                file.as_file()
                    .set_permissions(Permissions::from_mode(*mode))
                    .context("cannot set the mode")?;
                match &change.old {
                    Some(Node::File { .. }) if !self.is_as_expected(change)? => return Ok(false),
                    Some(Node::File { .. }) => file.persist(&path),
                    _ => file.persist_noclobber(&path),
                }
                .map(drop)
                .map_err(|failure| failure.error)
            }
            Some(Node::Unkept { .. }) | None => Ok(()),
        };
        match created {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(false),
            created => created.context("cannot create it").map(|()| true),
        }
    }

    /// The last thing that this looks at is the inode, which leaves a person only microseconds to be overwritten in.
    fn is_as_expected(&self, change: &FileChange) -> Result<bool> {
        let path = self.root.join(&change.path);
        let stamp =
            || path.symlink_metadata().ok().map(|found| (found.ino(), found.len(), change_time(&found)));
        Ok(self.is_private || {
            let before = stamp();
            self.read_node(&path)? == change.old && stamp() == before
        })
    }
}
