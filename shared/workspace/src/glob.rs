//! Patterns for files, as operators write them in a contract.

use std::path::Path;

use ddc_core::{Error, Result};
use globset::{GlobBuilder, GlobMatcher};

/// A pattern in which `*` and `?` stay within one folder, and `**` crosses any number of folders.
pub struct Glob(GlobMatcher);

impl Glob {
    pub fn new(pattern: &str) -> Result<Self> {
        if pattern.trim().is_empty()
            || pattern.starts_with(['/', '~'])
            || pattern.split('/').any(|part| part == "..")
        {
            return Err(Error::input(format!("`{pattern}` is not a path inside the workspace"))
                .hint("write it from the working directory or from the repository's root, without `..`"));
        }
        let glob = GlobBuilder::new(pattern.trim_start_matches("./").trim_end_matches('/'))
            .literal_separator(true)
            .build();
        glob.map(|glob| Self(glob.compile_matcher())).map_err(|error| {
            Error::input(format!("`{pattern}` is not a valid pattern: {}", error.kind()))
                .hint("write, for example, out/*.pdf")
        })
    }

    /// Matches as `.gitignore` does: a pattern covers everything inside a folder that it matches, and a pattern
    /// without a slash applies at any depth.
    pub fn covers(&self, path: &Path) -> bool {
        let is_bare = !self.0.glob().glob().contains('/');
        path.ancestors().any(|path| self.0.is_match(path))
            || is_bare && path.iter().any(|name| self.0.is_match(name))
    }

    /// Whether any file in `dir` matches, ignored files included. A link counts only if it leads to a file inside
    /// `dir`.
    pub fn finds_file_in(&self, dir: &Path) -> bool {
        let pattern = self.0.glob().glob();
        let depth = (!pattern.contains("**")).then(|| pattern.matches('/').count() + 1);
        let walk = ignore::WalkBuilder::new(dir).standard_filters(false).max_depth(depth).build();
        let is_inside =
            |path: &Path| path.canonicalize().is_ok_and(|real| real.starts_with(dir) && real.is_file());
        let matches = |path: &Path| path.strip_prefix(dir).is_ok_and(|relative| self.0.is_match(relative));
        walk.flatten().any(|entry| matches(entry.path()) && is_inside(entry.path()))
    }
}
