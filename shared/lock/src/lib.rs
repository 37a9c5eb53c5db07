//! File locks that behave the same on a local disk and on NFS.
//!
//! NFS makes a lock a byte-range lock, which needs the file open for reading if it is shared and for writing if it
//! is not. Such a lock may also belong to the process, so that a second handle is granted it too, and closing
//! either one ends it. So a process opens each file once, and counts its own holders.

use std::collections::BTreeMap;
use std::fs::{File, Metadata, TryLockError};
use std::io;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

const POLL_INTERVAL: Duration = Duration::from_millis(5);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LockMode {
    Shared,
    Exclusive,
}

#[must_use = "the lock ends when it is dropped"]
pub struct Lock(FileId);

/// The device and the inode.
type FileId = (u64, u64);

struct HeldLock {
    file: File,
    mode: LockMode,
    holders: usize,
}

impl Lock {
    /// Returns `None` while this process or another holds the lock in a way that conflicts. A missing file is created.
    pub fn try_take(path: &Path, mode: LockMode) -> io::Result<Option<Self>> {
        let id_of = |found: Metadata| (found.dev(), found.ino());
        let mut table = table();
        if let Ok(id) = path.metadata().map(id_of)
            && let Some(held) = table.get_mut(&id)
        {
            let is_shared = mode == LockMode::Shared && held.mode == LockMode::Shared;
            held.holders += usize::from(is_shared);
            return Ok(is_shared.then(|| Self(id)));
        }
        let file =
            File::options().read(true).write(true).create(true).truncate(false).mode(0o600).open(path)?;
        match if mode == LockMode::Shared { file.try_lock_shared() } else { file.try_lock() } {
            Ok(()) => {
                let id = id_of(file.metadata()?);
                table.insert(id, HeldLock { file, mode, holders: 1 });
                Ok(Some(Self(id)))
            }
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    /// Waits for the lock. It polls, because waiting in the kernel would keep other threads from releasing their locks.
    pub fn take(path: &Path, mode: LockMode) -> io::Result<Self> {
        loop {
            match Self::try_take(path, mode)? {
                Some(lock) => return Ok(lock),
                None => std::thread::sleep(POLL_INTERVAL),
            }
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        let mut table = table();
        match table.get_mut(&self.0) {
            Some(held) if held.holders > 1 => held.holders -= 1,
            // Closing the file is not enough: a process that another thread is starting has a copy of it for a moment.
            _ => _ = table.remove(&self.0).map(|held| held.file.unlock()),
        }
    }
}

fn table() -> MutexGuard<'static, BTreeMap<FileId, HeldLock>> {
    static TABLE: Mutex<BTreeMap<FileId, HeldLock>> = Mutex::new(BTreeMap::new());
    TABLE.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn holders_in_one_process_exclude_each_other_without_the_systems_help() {
        let folder = tempfile::tempdir().unwrap();
        let (path, alias) = (folder.path().join("lock"), folder.path().join("alias"));
        std::os::unix::fs::symlink(&path, &alias).unwrap();
        let lock = Lock::take(&path, LockMode::Exclusive).unwrap();
        table()[&lock.0].file.unlock().unwrap();
        for mode in [LockMode::Shared, LockMode::Exclusive] {
            assert!(Lock::try_take(&alias, mode).unwrap().is_none());
        }
    }

    #[test]
    fn a_lock_ends_although_a_copy_of_its_descriptor_is_open() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("lock");
        let lock = Lock::take(&path, LockMode::Exclusive).unwrap();
        let _copy = table()[&lock.0].file.try_clone().unwrap();
        drop(lock);
        assert!(Lock::try_take(&path, LockMode::Exclusive).unwrap().is_some());
    }

    #[test]
    fn a_shared_lock_lasts_as_long_as_its_last_holder() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("lock");
        let is_free = || File::open(&path).unwrap().try_lock().is_ok();
        let [first, second] = [(); 2].map(|()| Lock::take(&path, LockMode::Shared).unwrap());
        assert!(Lock::try_take(&path, LockMode::Exclusive).unwrap().is_none());
        drop(first);
        assert!(!is_free());
        drop(second);
        assert!(is_free());
    }
}
