//! Noticing cheaply that one of many paths, most of which do not exist, has appeared or changed.

use std::collections::{HashMap, HashSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::paths::existing;

/// The inode and the modification time, which change when a file is replaced or written.
type PathStamp = (u64, SystemTime);

#[derive(Default)]
pub struct WatchedPaths {
    /// A path that does not exist is watched through the nearest folder that does, which many of them share.
    stamps: HashMap<PathBuf, Option<PathStamp>>,
    missing: HashSet<PathBuf>,
    /// Something changed so shortly before it was looked at that a second change could have left the same time.
    is_unsure: bool,
}

impl WatchedPaths {
    /// Starts to watch the location, and returns its resolved path if it exists.
    pub fn watch(&mut self, location: &Path) -> Option<PathBuf> {
        if location.ancestors().any(|path| self.missing.contains(path)) {
            return None;
        }
        let is_absent = |path: &&Path| !self.stamps.contains_key(*path) && path.symlink_metadata().is_err();
        let absent = location.ancestors().take_while(is_absent).last();
        let nearest = absent.and_then(Path::parent).unwrap_or(location);
        self.missing.extend(absent.map(Path::to_owned));
        let found = *self.stamps.entry(nearest.to_owned()).or_insert_with(|| stamp(nearest));
        self.is_unsure |= found.is_some_and(|(_, time)| is_within_a_tick(time));
        found.filter(|_| nearest == location).and_then(|_| existing([location.to_owned()]).pop())
    }

    pub fn may_have_changed(&self) -> bool {
        self.is_unsure || self.stamps.iter().any(|(path, earlier)| stamp(path) != *earlier)
    }
}

fn stamp(path: &Path) -> Option<PathStamp> {
    let found = path.metadata().ok()?;
    Some((found.ino(), found.modified().ok()?))
}

/// The kernel's clock for files moves every few milliseconds, and some file systems keep only whole seconds.
fn is_within_a_tick(time: SystemTime) -> bool {
    let is_coarse = time.duration_since(SystemTime::UNIX_EPOCH).is_ok_and(|it| it.subsec_nanos() == 0);
    let tick = Duration::from_millis(if is_coarse { 2_000 } else { 20 });
    time.elapsed().unwrap_or_else(|ahead| ahead.duration()) < tick
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_path_that_appears_is_noticed_at_any_depth_and_behind_a_link() {
        for name in ["a", "old/a", "new/deep/a", "target"] {
            let folder = tempfile::tempdir().unwrap();
            let (home, old) = (folder.path().join("home"), folder.path().join("home/old"));
            fs::create_dir_all(&old).unwrap();
            std::os::unix::fs::symlink("../target", home.join("link")).unwrap();
            for aged in [&home, &old] {
                fs::File::open(aged).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
            }
            let mut watched = WatchedPaths::default();
            for location in ["a", "old/a", "new/deep/a", "new/b", "link"] {
                assert_eq!(watched.watch(&home.join(location)), None);
            }
            assert!(!watched.may_have_changed());

            let path = if name == "target" { folder.path().join(name) } else { home.join(name) };
            fs::create_dir_all(path).unwrap();
            assert!(watched.may_have_changed(), "{name}");
        }
    }
}
