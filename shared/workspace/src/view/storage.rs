//! A view as it lies on the disk: its tree, its slot and its record.

use std::path::{Path, PathBuf};

use ddc_core::Result;
use ddc_process::Overlay;

use crate::view::pool::Slot;
use crate::view::record::{BorrowMethod, BorrowedPath, SourceLink, ViewRecord};

pub struct ViewStorage {
    /// Where the view's files are stored. Children may know them by another path.
    pub root: PathBuf,
    pub slot: Slot,
    pub record: ViewRecord,
}

impl ViewStorage {
    pub fn save(&self) -> Result<()> {
        self.record.write(&self.slot)
    }

    /// Returns where a path of the view is stored. An empty path gives the root, with no slash after it.
    pub fn path(&self, path: &Path) -> PathBuf {
        self.root.iter().chain(path).collect()
    }

    /// Returns where a path is stored, unless a child has replaced a folder on the way with a link or a file. ddc
    /// is not confined, so it must not follow such a link.
    pub fn safe_path(&self, path: &Path) -> Option<PathBuf> {
        let is_passable =
            |folder: &Path| self.path(folder).symlink_metadata().ok().is_none_or(|found| found.is_dir());
        path.ancestors().skip(1).all(is_passable).then(|| self.path(path))
    }

    /// Returns the path by which a link in the view can reach this path of the source, and records that children
    /// must be able to read it.
    pub fn expose_source_path(&mut self, path: &Path) -> PathBuf {
        let link = SourceLink {
            slot: self.slot.path().to_owned(),
            source: self.record.source.clone(),
            path: path.to_owned(),
        };
        if !self.record.source_links.contains(&link) {
            self.record.source_links.push(link);
        }
        Slot::source_link(self.slot.path()).join(path)
    }

    /// Returns how a path is borrowed now. An overlay whose layer has been removed has become a plain folder.
    pub fn method_of(&self, borrowed: &BorrowedPath) -> Option<BorrowMethod> {
        borrowed.method.map(|method| {
            if method == BorrowMethod::Overlay && !self.slot.layer(&borrowed.path).exists() {
                BorrowMethod::Copy
            } else {
                method
            }
        })
    }

    pub fn overlays(&self) -> Vec<Overlay> {
        let overlay = |it: &BorrowedPath| Overlay {
            at: self.record.original.join(&it.path),
            lower: it.sources.clone(),
            layer: self.slot.layer(&it.path),
        };
        self.record
            .borrowed
            .iter()
            .filter(|it| self.method_of(it) == Some(BorrowMethod::Overlay))
            .map(overlay)
            .collect()
    }
}
