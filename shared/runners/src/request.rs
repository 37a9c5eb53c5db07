//! What a caller says about a check before it runs.

use crate::run::without_suffix;
use std::path::Path;

/// Which tests are wanted. A run may hold more of them, since not every runner can be narrowed.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Selection {
    #[default]
    All,
    /// Test files, relative to the check's folder.
    Files(Vec<String>),
    /// Keys of an earlier run.
    Tests(Vec<String>),
}

impl Selection {
    pub(crate) fn files(&self) -> &[String] {
        if let Self::Files(files) = self { files } else { &[] }
    }

    /// The selected tests as their runner knows them, which is without the suffix of a repeated name.
    pub(crate) fn names(&self) -> Vec<&str> {
        let Self::Tests(keys) = self else { return Vec::new() };
        let mut names = Vec::from_iter(keys.iter().flat_map(|key| [key.as_str(), without_suffix(key)]));
        names.dedup();
        names
    }
}

pub struct ReportRequest<'a> {
    /// Any text for `/bin/sh`.
    pub command: &'a str,
    /// The check's folder, as ddc sees it.
    pub dir: &'a Path,
    /// The same folder as the child sees it.
    pub child_dir: &'a Path,
    /// An empty private folder outside the project, at the same path for both, which the child may write.
    pub scratch: &'a Path,
    /// The variables that the child would have.
    pub inherited: &'a dyn Fn(&str) -> Option<String>,
    pub selection: &'a Selection,
}

impl ReportRequest<'_> {
    pub(crate) fn variable(&self, name: &str) -> Option<String> {
        (self.inherited)(name).filter(|value| !value.is_empty())
    }
}
