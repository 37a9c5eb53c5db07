//! Putting the workspace back as a snapshot has it.

use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use ddc_core::evidence::Digest;
use ddc_core::{Context, Result};
use rayon::prelude::*;

use crate::tree::Node;
use crate::{FileChange, Span, Workspace};

const WORTH_THREADS: usize = 100;

impl Workspace {
    /// The workspace as it is now, including any file, whatever its size, that restoring `target` would overwrite.
    pub fn snapshot_before_restoring(&self, target: Digest) -> Result<Digest> {
        let now = self.snapshot(target)?;
        let mut rescued = Vec::new();
        for delta in self.deltas(Span { before: now, after: target })? {
            if delta.old.as_ref().is_some_and(Node::is_unkept)
                && delta.new.as_ref().is_some_and(|node| node.content().is_some())
                && let Ok(new) = self.keep_whatever_its_size(&self.root.join(&delta.path))
            {
                rescued.push(FileChange { new, ..delta });
            }
        }
        self.edited(now, rescued)
    }

    /// Takes the workspace from `span.before`, which must be a snapshot of it as it is now, to `span.after`.
    /// Only what that snapshot keeps is overwritten or removed, so the way back stays open.
    /// Returns the paths that still differ because one side was not kept.
    pub fn restore(&self, span: Span) -> Result<Vec<PathBuf>> {
        let (unkept, deltas): (Vec<_>, Vec<_>) =
            self.deltas(span)?.into_iter().partition(FileChange::involves_unkept);
        self.apply(&deltas)?;
        let matters = |delta: &FileChange| {
            !(delta.only_crossed_a_limit() || delta.is_tool_folder() && delta.old.is_some())
        };
        Ok(unkept.into_iter().filter(matters).map(|delta| delta.path).collect())
    }

    /// Each folder must come ahead of what is in it.
    pub(crate) fn apply(&self, deltas: &[FileChange]) -> Result<()> {
        let failed = |delta: &FileChange| format!("cannot restore {}", delta.path.display());
        for delta in deltas.iter().rev() {
            self.clear(delta).with_context(|| failed(delta))?;
        }
        let create = |delta: &FileChange| self.create(delta).map_err(|error| error.within(failed(delta)));
        let (folders, others): (Vec<_>, Vec<_>) =
            deltas.iter().partition(|delta| delta.new.as_ref().is_some_and(Node::is_folder));
        folders.into_iter().try_for_each(create)?;
        if others.len() < WORTH_THREADS {
            others.into_iter().try_for_each(create)?
        } else {
            others.into_par_iter().try_for_each(create)?
        }
        // Last, because a folder's own mode may forbid writing in it.
        for delta in deltas.iter().rev() {
            if let Some(Node::Folder { mode, .. }) = delta.new {
                let path = self.root.join(&delta.path);
                fs::set_permissions(path, Permissions::from_mode(mode)).with_context(|| failed(delta))?;
            }
        }
        Ok(())
    }

    /// Removes what is in the way. A file that is to be replaced by a file stays until that is ready.
    fn clear(&self, delta: &FileChange) -> io::Result<()> {
        let path = self.root.join(&delta.path);
        match (&delta.old, &delta.new) {
            (None, _) | (Some(Node::File { .. }), Some(Node::File { .. })) => Ok(()),
            (Some(Node::Folder { .. }), Some(Node::Folder { .. })) => Ok(()),
            (Some(Node::Folder { .. }), new) => match fs::remove_dir(path) {
                // It holds something that is not kept, such as a repository's history.
                Err(error) if error.kind() == io::ErrorKind::DirectoryNotEmpty && new.is_none() => Ok(()),
                removed => removed,
            },
            (Some(_), _) => fs::remove_file(path),
        }
    }

    fn create(&self, delta: &FileChange) -> Result<()> {
        let path = self.root.join(&delta.path);
        match &delta.new {
            Some(Node::Folder { .. }) => fs::create_dir_all(path).context("cannot create the folder"),
            Some(Node::Link { target }) => {
                symlink(OsStr::from_bytes(target), path).context("cannot create the link")
            }
            // Nobody will find a copy half made, so its files can be written in place, which is far quicker.
            Some(Node::File { content, mode }) if self.is_temporary && delta.old.is_none() => {
                let mut file = fs::File::create_new(path).context("cannot write")?;
                self.objects.copy_file(*content, &mut file)?;
                file.set_permissions(Permissions::from_mode(*mode)).context("cannot set the mode")
            }
            Some(Node::File { content, mode }) => {
                let folder = path.parent().unwrap_or(Path::new("."));
                let mut file =
                    tempfile::Builder::new().prefix(".ddc-").tempfile_in(folder).context("cannot write")?;
                self.objects.copy_file(*content, &mut file)?;
                file.as_file()
                    .set_permissions(Permissions::from_mode(*mode))
                    .context("cannot set the mode")?;
                file.persist(path).map(drop).context("cannot replace the file")
            }
            Some(Node::Unkept { .. }) | None => Ok(()),
        }
    }
}
