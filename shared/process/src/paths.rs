//! Resolving and comparing the paths that a policy is made of.

use std::path::{Path, PathBuf};

use ddc_core::{Error, Result};

/// Reads the mount points from the text of `/proc/self/mounts`.
pub fn mount_points(table: &[u8]) -> impl Iterator<Item = PathBuf> {
    let points =
        table.split(|byte| *byte == b'\n').filter_map(|line| str::from_utf8(line).ok()?.split(' ').nth(1));
    points.map(|point| point.replace("\\040", " ").into())
}

/// Resolves the links in a path, as far as the path exists.
pub fn resolve(path: &Path) -> PathBuf {
    let from_ancestor = |ancestor: &Path| {
        Some(ancestor.canonicalize().ok()?.join(path.strip_prefix(ancestor).ok()?).components().collect())
    };
    path.ancestors().find_map(from_ancestor).unwrap_or(path.to_owned())
}

/// Keeps the paths that exist, resolved and sorted. A policy is sent as JSON, so it can hold only paths that are text.
pub fn existing(paths: impl IntoIterator<Item = PathBuf>) -> Vec<PathBuf> {
    let mut paths = Vec::from_iter(
        paths.into_iter().filter_map(|path| path.canonicalize().ok()).filter(|path| path.to_str().is_some()),
    );
    paths.sort();
    paths.dedup();
    paths
}

/// Whether the path is one of the folders, or lies inside one.
pub fn is_within(path: &Path, folders: &[PathBuf]) -> bool {
    folders.iter().any(|folder| path.starts_with(folder))
}

/// Replaces a leading `~` with the user's home.
pub fn expand_home(path: &Path) -> PathBuf {
    let in_home = path.strip_prefix("~").ok().zip(std::env::home_dir());
    in_home.map_or(path.to_owned(), |(rest, home)| home.join(rest))
}

/// Resolves the paths of the setting `key`. Each must exist, and start with `/` or `~`.
pub fn full_paths(key: &str, paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let expand = |path: &PathBuf| {
        let path = expand_home(path);
        path.canonicalize().ok().filter(|_| path.is_absolute()).ok_or_else(|| {
            Error::input(format!("`{key}` names {}, which is not the full path of anything", path.display()))
                .hint("create it first, and write it from / or ~")
        })
    };
    paths.iter().map(expand).collect()
}
