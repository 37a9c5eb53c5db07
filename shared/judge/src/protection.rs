//! Files that must not change, and tests that may.

use std::path::Path;

use ddc_core::Result;
use ddc_workspace::Glob;

/// Patterns that may be written from the working directory or from the root of the workspace.
pub struct Scope<'a> {
    globs: Vec<Glob>,
    dir: &'a Path,
}

impl<'a> Scope<'a> {
    pub fn new(patterns: &[String], dir: &'a Path) -> Result<Self> {
        Ok(Self { globs: patterns.iter().map(|pattern| Glob::new(pattern)).collect::<Result<_>>()?, dir })
    }

    pub fn covers(&self, path: impl AsRef<Path>) -> bool {
        let spellings = [Some(path.as_ref()), path.as_ref().strip_prefix(self.dir).ok()];
        spellings.into_iter().flatten().any(|path| self.globs.iter().any(|glob| glob.covers(path)))
    }
}
