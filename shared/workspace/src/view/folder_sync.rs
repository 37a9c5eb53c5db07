//! Makes one folder equal to another, by copying only what differs. Copies share their blocks where the file
//! system allows it.

use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::fs::{FileTypeExt, symlink};
use std::path::Path;

use ddc_process::{Relocation, remove_tree};
use rayon::prelude::*;

use crate::working_tree::scan_cache::change_time;

const LARGEST_RELOCATED: u64 = 256 << 10;

pub struct FolderSync<'a> {
    /// How to rewrite the project's path in launchers and search paths, where installers write it.
    pub relocation: &'a Relocation,
    /// When the copy was last complete. A file that has been written since then is copied again.
    pub complete_at: i64,
    pub is_left_out: &'a (dyn Fn(&Path) -> bool + Sync),
}

impl FolderSync<'_> {
    pub fn copy(&self, from: &Path, to: &Path) -> io::Result<()> {
        match self.copy_existing(from, to) {
            // A path that has vanished or cannot be read is left out of the copy.
            Err(_) if from.symlink_metadata().is_err() || !from.is_symlink() && File::open(from).is_err() => {
                remove_tree(to)
            }
            copied => copied,
        }
    }

    fn copy_existing(&self, from: &Path, to: &Path) -> io::Result<()> {
        let (source, present) = (from.symlink_metadata()?, to.symlink_metadata().ok());
        if source.is_dir() {
            return self.copy_folder(from, to, present.is_some_and(|it| it.is_dir()));
        }
        let is_current = |copy: &Metadata| {
            (change_time(&source)..=self.complete_at).contains(&change_time(copy))
                && (source.is_symlink() || copy.modified().ok() == source.modified().ok())
                && (copy.len() == source.len() || !self.relocation.is_empty())
        };
        match present {
            Some(copy) if copy.file_type() == source.file_type() && is_current(&copy) => return Ok(()),
            Some(_) => remove_tree(to)?,
            None => {}
        }
        if source.is_symlink() {
            return symlink(self.relocation.path(&fs::read_link(from)?), to);
        } else if !source.is_file() {
            let _ = source.file_type().is_socket().then(|| fs::hard_link(from, to));
            return Ok(());
        }
        match relocated(from, &source, self.relocation) {
            Some(bytes) => {
                fs::write(to, bytes).and_then(|()| fs::set_permissions(to, source.permissions()))?
            }
            None => fs::copy(from, to).map(drop)?,
        }
        File::open(to)?.set_modified(source.modified()?)
    }

    fn copy_folder(&self, from: &Path, to: &Path, exists: bool) -> io::Result<()> {
        let names = |folder| {
            fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name())).collect::<io::Result<Vec<_>>>()
        };
        let mut wanted = names(from)?;
        wanted.retain(|name| !(self.is_left_out)(&from.join(name)));
        wanted.sort_unstable();
        if exists {
            let mut strays = names(to)?.into_iter().filter(|name| wanted.binary_search(name).is_err());
            strays.try_for_each(|name| remove_tree(&to.join(name)))?;
        } else {
            remove_tree(to).and_then(|()| fs::create_dir_all(to))?;
        }
        wanted.par_iter().with_min_len(4).try_for_each(|name| self.copy(&from.join(name), &to.join(name)))
    }
}

/// Returns the file's text with its paths rewritten, if it is a kind of file in which installers write paths.
pub fn relocated(file: &Path, metadata: &Metadata, relocation: &Relocation) -> Option<Vec<u8>> {
    const STARTS: [&str; 6] = [
        "__editable__",
        "_editable_",
        "direct_url.json",
        "pyvenv.cfg",
        ".modules.yaml",
        ".pnpm-workspace-state",
    ];
    let name = file
        .file_name()
        .filter(|_| !relocation.is_empty() && metadata.len() <= LARGEST_RELOCATED)?
        .to_str()?;
    let may_hold_paths = [".pth", ".egg-link"].iter().any(|ending| name.ends_with(ending))
        || STARTS.iter().any(|start| name.starts_with(start))
        || ["bin", ".bin"].iter().any(|folder| file.parent().is_some_and(|parent| parent.ends_with(folder)));
    let bytes = may_hold_paths.then(|| fs::read(file).ok())??;
    (!bytes.contains(&0)).then(|| relocation.bytes(&bytes))
}
