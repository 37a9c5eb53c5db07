//! The folders and mounts that make up a view, which is a private copy of a project.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ViewLayout {
    /// The folder in which the view's files are stored.
    pub tree: PathBuf,
    /// The project that the view is a copy of. Without one, children know the view by its own path.
    pub original: Option<PathBuf>,
    /// An overlay is not mounted if its layer has been removed.
    pub overlays: Vec<Overlay>,
    /// Each pair is a path that a link in the view names, and the path that is shown there, read-only.
    pub borrowed: Vec<(PathBuf, PathBuf)>,
    /// Folders that are emptied for children, so that what is borrowed can be mounted where ddc itself follows a link.
    pub covered: Vec<PathBuf>,
    /// This folder holds what children write to shared caches.
    pub caches: PathBuf,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Overlay {
    pub at: PathBuf,
    /// The read-only folders, with the topmost first.
    pub lower: Vec<PathBuf>,
    /// This folder holds what is written, and overlayfs's working folder.
    pub layer: PathBuf,
}

impl Overlay {
    pub fn upper(layer: &Path) -> PathBuf {
        layer.join("upper")
    }
}
