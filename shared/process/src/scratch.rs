//! Temporary folders that do not outlast their owner, even one that is killed. Each is locked while it
//! is in use, so one that can be locked was abandoned.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use ddc_core::{Context, Result};
use tempfile::TempDir;

const PREFIX: &str = "ddc-run-";
/// Every goal must agree on this place, whatever its home and its `TMPDIR`. It is not `/tmp`, because without mounts
/// nothing new can be made directly in a folder that holds something hidden.
const PRIVATE_BASE: &str = "/var/tmp";
/// A scratch folder must be able to hold a socket, whose path is limited to about a hundred bytes.
const LONGEST_PARENT: usize = 65;

pub struct Scratch {
    folder: TempDir,
    _lock: File,
}

impl Scratch {
    pub fn create() -> Result<Self> {
        Self::create_in(&parent())
    }

    /// Creates a folder that no confined child of any goal can read, unless it is shown to that child. Where the
    /// [`private_parent`] cannot be written, as inside another run, this is an ordinary scratch folder.
    pub(crate) fn create_private() -> Result<Self> {
        let private = private_parent().inspect(|parent| Self::sweep_in(parent));
        if let Some(scratch) = private.and_then(|parent| Self::create_in(&parent).ok()) {
            return Ok(scratch);
        }
        tracing::debug!(
            "No private folder can be made in {PRIVATE_BASE}, so other children can read this call's files."
        );
        Self::create()
    }

    pub fn create_in(parent: &Path) -> Result<Self> {
        let attempt = || {
            let private = fs::Permissions::from_mode(0o700);
            let folder = tempfile::Builder::new().prefix(PREFIX).permissions(private).tempdir_in(parent)?;
            let lock = File::open(folder.path())?;
            lock.lock()?;
            folder.path().metadata().map(|_| Self { folder, _lock: lock })
        };
        // Another process's sweep may have removed the folder before it was locked.
        attempt().or_else(|_: io::Error| attempt()).context("cannot create a temporary folder")
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// Creates a subfolder. A SQLite file must go in one, since creating it locks its folder, and this one is locked.
    pub fn folder(&self, name: &str) -> Result<PathBuf> {
        let folder = self.path().join(name);
        fs::create_dir_all(&folder).context("cannot create a temporary folder").map(|()| folder)
    }

    /// Removes the folders that this user's killed processes left.
    pub fn sweep() {
        [parent()].into_iter().chain(private_parent()).for_each(|parent| Self::sweep_in(&parent));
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

/// Removes whatever is at this path, even folders that are read-only. The path need not exist.
pub fn remove_tree(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() => {
            fs::remove_dir_all(path).or_else(|_| make_writable(path).and_then(|()| fs::remove_dir_all(path)))
        }
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    }
}

fn make_writable(folder: &Path) -> io::Result<()> {
    fs::set_permissions(folder, fs::Permissions::from_mode(0o700))?;
    let mut inner =
        fs::read_dir(folder)?.flatten().filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
    inner.try_for_each(|entry| make_writable(&entry.path()))
}

/// Creates and returns the folder that holds this user's private scratch folders. Every sandbox hides it.
pub fn private_parent() -> Option<PathBuf> {
    let user = rustix::process::geteuid().as_raw();
    let folder = Path::new(PRIVATE_BASE).canonicalize().ok()?.join(format!("ddc-calls-{user}"));
    let _ = fs::DirBuilder::new().mode(0o700).create(&folder);
    // Another user could have taken the name first.
    let found = folder.symlink_metadata().ok()?;
    (found.is_dir() && found.uid() == user && found.mode() & 0o077 == 0).then_some(folder)
}

fn parent() -> PathBuf {
    let usual = std::env::temp_dir().canonicalize().ok();
    usual.filter(|folder| folder.as_os_str().len() <= LONGEST_PARENT).unwrap_or("/tmp".into())
}
