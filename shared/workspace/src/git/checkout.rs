//! Reads files from a commit.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use ddc_core::Result;
use ddc_process::Scratch;

use crate::git::command::Git;
use crate::snapshots::nodes;
use crate::snapshots::objects::ObjectStore;
use crate::snapshots::tree::Node;

/// This keeps a command line well below any system's limit.
const PATHS_AT_ONCE: usize = 500;

/// Stores these files as a checkout of the commit would write them. A path that the commit lacks is absent from
/// the result.
pub async fn files_at(
    objects: &ObjectStore,
    repository: &Path,
    commit: &str,
    paths: &[PathBuf],
) -> Result<HashMap<PathBuf, Node>> {
    let (scratch, mut listing) = (Scratch::create()?, String::new());
    let git = Git::with_index(repository, scratch.path().join("index"));
    for paths in paths.chunks(PATHS_AT_ONCE) {
        let list = ["-c", "core.quotePath=true", "ls-tree", "-r", commit, "--"].map(OsStr::new);
        let args = Vec::from_iter(list.into_iter().chain(paths.iter().map(|path| path.as_os_str())));
        listing += &String::from_utf8_lossy(&git.output(&args, "").await?);
    }
    let (files, mut nodes) = (scratch.folder("files")?, HashMap::new());
    if !listing.is_empty() {
        git.lines_with_input(&["update-index", "--index-info"], &listing).await?;
        git.lines(&["checkout-index", "--all", &format!("--prefix={}/", files.display())]).await?;
    }
    let is_in_a_folder =
        |path: &&PathBuf| path.ancestors().skip(1).all(|folder| !files.join(folder).is_symlink());
    for path in paths.iter().filter(is_in_a_folder) {
        nodes.extend(
            nodes::store_path(objects, &files.join(path))?
                .filter(|node| !node.is_folder())
                .map(|node| (path.clone(), node)),
        );
    }
    objects.flush_lazily().map(|()| nodes)
}
