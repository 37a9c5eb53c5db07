//! Writes changes to a working tree, without overwriting what a person has saved meanwhile.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use ddc_core::{Context, Result};
use rayon::prelude::*;

use crate::change::FileChange;
use crate::snapshots::nodes;
use crate::snapshots::objects::ObjectStore;
use crate::snapshots::tree::Node;
use crate::working_tree::scan_cache::change_time;

/// The mode bits that let a folder's owner do anything in it.
pub const OWNER_ACCESS: u32 = 0o700;
const FILES_PER_THREAD: usize = 50;

pub struct TreeWriter<'a> {
    pub root: &'a Path,
    pub objects: &'a ObjectStore,
    /// No person works in the tree, so nobody can save a file or see a partial one during the write.
    pub is_private: bool,
}

impl TreeWriter<'_> {
    /// Each folder must come before its contents. Returns the paths that were skipped because they had changed
    /// meanwhile.
    pub fn write(&self, changes: &[FileChange]) -> Result<Vec<PathBuf>> {
        let failed = |change: &FileChange| format!("cannot write {}", change.path.display());
        let mut edited = BTreeSet::new();
        for change in changes.iter().filter(|change| {
            Node::folder_mode(&change.old).is_some_and(|mode| mode & OWNER_ACCESS != OWNER_ACCESS)
        }) {
            let _ = fs::set_permissions(self.root.join(&change.path), Permissions::from_mode(OWNER_ACCESS));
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
            others.into_par_iter().with_min_len(FILES_PER_THREAD).map(create).collect::<Result<_>>()?;
        // Folders get their modes last, because a mode may forbid writing in the folder.
        for change in folders.into_iter().rev() {
            if let Some(Node::Folder { mode, .. }) = change.new {
                let path = self.root.join(&change.path);
                fs::set_permissions(path, Permissions::from_mode(mode)).with_context(|| failed(change))?;
            }
        }
        Ok(edited.into_iter().chain(late.into_iter().flatten()).collect())
    }

    /// Removes what is in the way of a change, and returns false if that must stay. A file that is replaced by a
    /// file stays until the new one is ready.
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
            // The folder holds something that snapshots do not store, such as a repository's history.
            Err(error) if error.kind() == io::ErrorKind::DirectoryNotEmpty => Ok(change.new.is_none()),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(true),
            removed => removed.context("cannot remove it").map(|()| true),
        }
    }

    /// Writes the new side of a change, and returns false if somebody else has written the path meanwhile.
    fn create(&self, change: &FileChange) -> Result<bool> {
        let path = self.root.join(&change.path);
        let folder = path.parent().unwrap_or(Path::new("."));
        let created = match &change.new {
            Some(Node::Folder { .. }) => fs::create_dir_all(&path),
            Some(Node::Link { target }) => symlink(OsStr::from_bytes(target), &path),
            // Nobody can see a partial file in a private tree, so it is written in place, which is far quicker.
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
            Some(Node::Unstored { .. }) | None => Ok(()),
        };
        match created {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(false),
            created => created.context("cannot create it").map(|()| true),
        }
    }

    /// Whether the path still has the old side of the change. The inode is checked last, which leaves only
    /// microseconds in which a person's save could be overwritten.
    fn is_as_expected(&self, change: &FileChange) -> Result<bool> {
        let path = self.root.join(&change.path);
        let stamp =
            || path.symlink_metadata().ok().map(|found| (found.ino(), found.len(), change_time(&found)));
        Ok(self.is_private || {
            let before = stamp();
            nodes::store_path(self.objects, &path)? == change.old && stamp() == before
        })
    }
}
