//! Whether a supervisor that was confined for one child can run the next. Its mounts and its rules are bound to the
//! files that were there when it started.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::SystemTime;

use super::Policy;

/// The inode of each path that a policy names, and the time of each folder whose entries were allowed one by one.
#[derive(PartialEq)]
pub struct FileStamps(Vec<Option<u64>>, Vec<Option<SystemTime>>);

impl Policy {
    pub fn file_stamps(&self) -> FileStamps {
        let exceptions = self.hidden.iter().chain(self.shielded()).chain(&self.sockets);
        let is_mounted_over =
            |path| self.may_mount && self.shielded().chain(&self.sockets).any(|it| it == path);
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
