//! Temporary folders that do not outlast their owner, even one that is killed. Each is locked while it
//! is in use, so one that can be locked was abandoned.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use ddc_core::{Context, Result};
use tempfile::TempDir;

const PREFIX: &str = "ddc-run-";
/// A socket's path may be little over a hundred bytes.
const LONGEST_PARENT: usize = 70;

pub struct Scratch {
    folder: TempDir,
    _lock: File,
}

impl Scratch {
    pub fn create() -> Result<Self> {
        Self::create_in(&parent())
    }

    pub fn create_in(parent: &Path) -> Result<Self> {
        let attempt = || {
            let private = fs::Permissions::from_mode(0o700);
            let folder = tempfile::Builder::new().prefix(PREFIX).permissions(private).tempdir_in(parent)?;
            let lock = File::open(folder.path())?;
            lock.lock()?;
            folder.path().metadata().map(|_| Self { folder, _lock: lock })
        };
        // A sweep may have taken it before it was locked.
        attempt().or_else(|_: io::Error| attempt()).context("cannot create a temporary folder")
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// A SQLite file must go in one of these, since making it takes its folder's lock.
    pub fn folder(&self, name: &str) -> Result<PathBuf> {
        let folder = self.path().join(name);
        fs::create_dir_all(&folder).context("cannot create a temporary folder").map(|()| folder)
    }

    /// Removes the folders that this user's killed processes left.
    pub fn sweep() {
        Self::sweep_in(&parent());
    }

    pub fn sweep_in(parent: &Path) {
        let entries = fs::read_dir(parent).into_iter().flatten().flatten();
        for entry in
            entries.filter(|entry| entry.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes()))
        {
            if entry
                .metadata()
                .is_ok_and(|found| found.is_dir() && found.uid() == rustix::process::geteuid().as_raw())
                && let Ok(lock) = File::open(entry.path())
                && lock.try_lock().is_ok()
            {
                let _ = remove_tree(&entry.path());
            }
        }
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = remove_tree(self.path());
    }
}

/// Removes whatever is at this path, folders that forbid it included. It need not exist.
pub fn remove_tree(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() => {
            fs::remove_dir_all(path).or_else(|_| open_up(path).and_then(|()| fs::remove_dir_all(path)))
        }
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    }
}

fn open_up(folder: &Path) -> io::Result<()> {
    fs::set_permissions(folder, fs::Permissions::from_mode(0o700))?;
    let mut inner =
        fs::read_dir(folder)?.flatten().filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
    inner.try_for_each(|entry| open_up(&entry.path()))
}

fn parent() -> PathBuf {
    let usual = std::env::temp_dir().canonicalize().ok();
    usual.filter(|folder| folder.as_os_str().len() <= LONGEST_PARENT).unwrap_or("/tmp".into())
}
