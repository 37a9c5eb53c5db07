//! What earlier scans found, so that a later one reads only what has been written since.

use std::collections::HashMap;
use std::ffi::{CString, OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use ddc_core::Result;
use rustix::fs::{AtFlags, Mode, OFlags, Stat};
use serde::{Deserialize, Serialize};

use crate::Workspace;
use crate::tree::{Entry, Id};

/// By folder.
pub type Seen = HashMap<PathBuf, SeenFolder>;

#[derive(Default, Serialize, Deserialize)]
pub struct SeenFolder {
    pub id: Id,
    /// Sorted by stamp.
    pub files: Vec<(Stamp, Id)>,
    /// It depends on the ignore rules, and so is not kept for another process.
    #[serde(skip)]
    pub listing: Option<Listing>,
}

/// All that is needed to tell that a folder is as it was, without listing it or applying a rule.
#[derive(Clone)]
pub struct Listing {
    pub stamp: Stamp,
    /// All that is not a folder.
    pub files: Vec<(CString, Stamp)>,
    pub folders: Vec<(OsString, Option<Entry>)>,
}

/// The change time is what makes this safe: unlike the modification time, it cannot be set back.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Stamp {
    inode: u64,
    pub size: u64,
    changed: (i64, i64),
}

impl Stamp {
    #[allow(clippy::unnecessary_cast, reason = "the fields' types differ between systems")]
    pub fn of(stat: &Stat) -> Self {
        Self {
            inode: stat.st_ino as u64,
            size: stat.st_size as u64,
            changed: (stat.st_ctime as i64, stat.st_ctime_nsec as i64),
        }
    }

    pub fn nanoseconds(&self) -> i64 {
        self.changed.0.wrapping_mul(1_000_000_000).wrapping_add(self.changed.1)
    }

    /// A file that was written within one tick of the file system's clock could be written again and
    /// keep its stamp. Whole seconds betray a coarse clock.
    pub fn is_settled(&self, scan_started: Duration) -> bool {
        let tick = if self.changed.1 == 0 { Duration::from_secs(2) } else { Duration::from_millis(20) };
        Duration::new(self.changed.0.unsigned_abs(), self.changed.1 as u32) + tick < scan_started
    }
}

impl Listing {
    /// Whether the folder has the same names, and none of its files has been written. `stamp` is the folder's now.
    pub fn holds(&self, folder: &Path, stamp: Stamp) -> bool {
        self.stamp == stamp
            && open_folder(folder).is_ok_and(|folder| {
                let is_same = |(name, stamp): &(CString, Stamp)| {
                    rustix::fs::statat(&folder, name, AtFlags::SYMLINK_NOFOLLOW)
                        .is_ok_and(|now| Stamp::of(&now) == *stamp)
                };
                self.files.iter().all(is_same)
            })
    }
}

pub fn open_folder(folder: &Path) -> rustix::io::Result<std::os::fd::OwnedFd> {
    rustix::fs::open(folder, OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty())
}

pub fn load(workspace: &Workspace) -> Result<Seen> {
    let rows = workspace.objects.get_seen(workspace.root.as_os_str().as_bytes())?;
    let decode = |(folder, files): (Vec<u8>, Vec<u8>)| {
        Some((OsStr::from_bytes(&folder).into(), postcard::from_bytes(&files).ok()?))
    };
    Ok(rows.into_iter().filter_map(decode).collect())
}
