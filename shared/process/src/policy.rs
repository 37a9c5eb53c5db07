//! What one child may read, write and connect to.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::layout::ViewLayout;
use crate::paths::existing;

/// The kind of child that a policy is made for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// A worker may write the workspace and reach the network.
    Worker,
    /// A check may write the workspace, and is offline in the strict form.
    Check,
    /// An installer is confined as a check is, but is always online.
    Setup,
    /// This installer also has the logins of registries and git hosts. It must run no code that a worker wrote.
    Download,
    /// A judge or a planner may not write the workspace.
    ReadOnly,
}

/// When several entries cover a path, the longest one decides.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Policy {
    pub writable: Vec<PathBuf>,
    pub read_only: Vec<PathBuf>,
    pub hidden: Vec<PathBuf>,
    /// Each pair is a hidden file and the file that is mounted in its place.
    pub replaced: Vec<(PathBuf, PathBuf)>,
    /// The child cannot connect to these sockets.
    pub sockets: Vec<PathBuf>,
    /// The view is mounted before everything else.
    pub view: Option<ViewLayout>,
    pub strict: bool,
    pub offline: bool,
    /// This host lets a child have mounts of its own.
    pub may_mount: bool,
}

/// A supervisor's mounts and rules are bound to the files that were there when it started, so it can be reused only
/// while these stamps are unchanged. They are the inode of each path that the policy names, and the time of each
/// folder whose entries Landlock allows one by one.
#[derive(PartialEq)]
pub struct FileStamps(Vec<Option<u64>>, Vec<Option<SystemTime>>);

impl Policy {
    /// Lets the child read these paths, even if they were hidden. ddc's home stays hidden.
    pub fn show(&mut self, paths: impl IntoIterator<Item = PathBuf>, ddc_home: &Path) {
        for path in existing(paths).into_iter().filter(|path| !path.starts_with(ddc_home)) {
            self.hidden.retain(|hidden| !hidden.starts_with(&path) || hidden == ddc_home);
            self.sockets.retain(|socket| !socket.starts_with(&path));
            self.replaced.retain(|(file, _)| !file.starts_with(&path));
            if self.hides(&path) {
                self.read_only.push(path);
            }
        }
    }

    pub fn hides(&self, path: &Path) -> bool {
        let shown = longest_match(path, &self.writable).max(longest_match(path, &self.read_only));
        longest_match(path, &self.hidden).is_some_and(|hidden| Some(hidden) >= shown)
            || self.sockets.iter().any(|socket| socket == path)
    }

    /// The hidden and read-only paths that lie inside a writable folder, and so need protection of their own.
    pub fn protected(&self) -> impl Iterator<Item = &PathBuf> + Clone {
        let is_exposed =
            |path: &&PathBuf| self.writable.iter().any(|folder| path.starts_with(folder) && *path != folder);
        self.hidden.iter().chain(&self.read_only).filter(is_exposed).chain(self.covered())
    }

    pub fn covered(&self) -> &[PathBuf] {
        self.view.as_ref().map_or(&[], |view| &view.covered)
    }

    pub fn may_write(&self, path: &Path) -> bool {
        let longest = |entries| longest_match(path, entries);
        longest(&self.writable) > longest(&self.read_only).max(longest(&self.hidden))
    }

    pub fn file_stamps(&self) -> FileStamps {
        let exceptions = self.hidden.iter().chain(self.protected()).chain(&self.sockets);
        let is_mounted_over =
            |path| self.may_mount && self.protected().chain(&self.sockets).any(|it| it == path);
        let listed = exceptions
            .clone()
            .filter(|path| !is_mounted_over(*path))
            .flat_map(|path| path.ancestors().skip(1));
        let of_view = self.view.iter().map(|view| &*view.tree).chain(self.layers());
        let named =
            exceptions.chain(&self.writable).chain(&self.read_only).map(|path| &**path).chain(of_view);
        FileStamps(
            named.map(|path| path.metadata().ok().map(|found| found.ino())).collect(),
            BTreeSet::from_iter(listed)
                .iter()
                .map(|folder| folder.metadata().ok()?.modified().ok())
                .collect(),
        )
    }

    pub fn shares_a_layer_with(&self, other: &Self) -> bool {
        self.layers().any(|layer| other.layers().any(|others| others == layer))
    }

    fn layers(&self) -> impl Iterator<Item = &Path> {
        self.view.iter().flat_map(|view| &view.overlays).map(|overlay| &*overlay.layer)
    }
}

/// The length of the longest entry that covers the path.
fn longest_match(path: &Path, entries: &[PathBuf]) -> Option<usize> {
    entries.iter().filter(|entry| path.starts_with(entry)).map(|entry| entry.as_os_str().len()).max()
}
