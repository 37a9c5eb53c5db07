//! The right to work on a goal and in its folder. It is a file lock, so the system takes it back from
//! a driver that dies, however it dies, and no timer has to guess.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use ddc_core::evidence::Digest;
use ddc_core::{Context, Result};
use ddc_lock::{Lock, LockMode};

use crate::home::Home;

#[must_use = "the lease ends when it is dropped"]
pub struct Lease {
    _locks: Vec<Lock>,
}

impl Home {
    /// `None` while another process holds this folder, one inside it, or one around it.
    pub fn lease_folder(&self, root: &Path) -> Result<Option<Lease>> {
        // A worktree is nobody else's, even where ddc's home lies inside a workspace.
        let is_worktree = self.dir().canonicalize().is_ok_and(|home| root != home && root.starts_with(home));
        let locks = root.ancestors().take(if is_worktree { 1 } else { usize::MAX }).map(|folder| {
            let name = Digest::of(folder.as_os_str().as_bytes()).to_string();
            self.lock(&name, if folder == root { LockMode::Exclusive } else { LockMode::Shared })
        });
        Ok(locks.collect::<Result<Option<_>>>()?.map(|locks| Lease { _locks: locks }))
    }

    /// `None` while a live process holds the lease of this name. A goal's lease has the goal's id as its name.
    pub fn lease(&self, name: &str) -> Result<Option<Lease>> {
        Ok(self.lock(name, LockMode::Exclusive)?.map(|lock| Lease { _locks: vec![lock] }))
    }

    /// `None` while another process is sending notices on this channel.
    pub fn lease_channel(&self, channel: &str) -> Result<Option<Lease>> {
        self.lease(&format!("notices-{channel}"))
    }

    fn lock(&self, name: &str, mode: LockMode) -> Result<Option<Lock>> {
        let path = self.folder("locks")?.join(name);
        Lock::try_take(&path, mode).with_context(|| format!("cannot lock {}", path.display()))
    }
}
