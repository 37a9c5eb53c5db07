//! What earlier scans found, so that a later one reads only what has been written since.

use std::collections::HashMap;
use std::ffi::{CString, OsStr, OsString};
use std::fs::Metadata;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use ddc_core::Result;
use rustix::fs::{AtFlags, Mode, OFlags, Stat};
use serde::{Deserialize, Serialize};

use crate::snapshots::objects::ObjectStore;
use crate::snapshots::tree::{ObjectId, TreeEntry};

/// What earlier scans found in each folder, by its path from the root.
pub type FolderCache = HashMap<PathBuf, CachedFolder>;

#[derive(Default, Serialize, Deserialize)]
pub struct CachedFolder {
    pub id: ObjectId,
    /// The content of each file, sorted by the file's stamp.
    pub files: Vec<(FileStamp, ObjectId)>,
    /// The listing depends on the ignore rules, so it is not stored for other processes.
    #[serde(skip)]
    pub listing: Option<Listing>,
}

/// What a scan needs in order to tell that a folder is unchanged, without reading the folder or applying a rule.
#[derive(Clone)]
pub struct Listing {
    pub stamp: FileStamp,
    /// Every entry that is not a folder.
    pub files: Vec<(CString, FileStamp)>,
    pub folders: Vec<(OsString, Option<TreeEntry>)>,
}

/// Identifies one version of a file. It uses the change time, which unlike the modification time cannot be set back.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct FileStamp {
    inode: u64,
    pub size: u64,
    changed: (i64, i64),
}

impl FileStamp {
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

    /// Whether the stamp is old enough to be trusted. A file that is written twice within one tick of the file
    /// system's clock keeps its stamp. A time in whole seconds suggests a coarse clock.
    pub fn is_settled(&self, scan_started: Duration) -> bool {
        let tick = if self.changed.1 == 0 { Duration::from_secs(2) } else { Duration::from_millis(20) };
        Duration::new(self.changed.0.unsigned_abs(), self.changed.1 as u32) + tick < scan_started
    }
}

impl Listing {
    /// Whether the folder has the same names, and none of its files has been written. `stamp` is the folder's
    /// present stamp.
    pub fn is_current(&self, folder: &Path, stamp: FileStamp) -> bool {
        self.stamp == stamp
            && open_folder(folder).is_ok_and(|folder| {
                let is_same = |(name, stamp): &(CString, FileStamp)| {
                    rustix::fs::statat(&folder, name, AtFlags::SYMLINK_NOFOLLOW)
                        .is_ok_and(|now| FileStamp::of(&now) == *stamp)
                };
                self.files.iter().all(is_same)
            })
    }
}

pub fn open_folder(folder: &Path) -> rustix::io::Result<std::os::fd::OwnedFd> {
    rustix::fs::open(folder, OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty())
}

pub fn load(objects: &ObjectStore, root: &Path) -> Result<FolderCache> {
    let rows = objects.cache_rows(root.as_os_str().as_bytes())?;
    let decode = |(folder, files): (Vec<u8>, Vec<u8>)| {
        Some((OsStr::from_bytes(&folder).into(), postcard::from_bytes(&files).ok()?))
    };
    Ok(rows.into_iter().filter_map(decode).collect())
}

/// Returns the inode's change time, in nanoseconds.
pub fn change_time(metadata: &Metadata) -> i64 {
    metadata.ctime().wrapping_mul(1_000_000_000).wrapping_add(metadata.ctime_nsec())
}
