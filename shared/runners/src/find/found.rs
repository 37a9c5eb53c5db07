//! What each way of finding a command looks at, and what it gives.

use crate::files::{entries, name_of, read_text, source_folders};
use std::path::{Path, PathBuf};

const MOST_FOLDERS: usize = 2_000;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FoundCommand {
    pub command: String,
    /// Where it came from, such as "Cargo.toml".
    pub source: String,
}

impl FoundCommand {
    pub(super) fn new(command: impl Into<String>, source: impl Into<String>) -> Self {
        Self { command: command.into(), source: source.into() }
    }
}

pub struct SearchedFolder<'a> {
    pub dir: &'a Path,
    pub has_program: &'a dyn Fn(&str) -> bool,
}

impl SearchedFolder<'_> {
    pub fn has(&self, name: &str) -> bool {
        self.dir.join(name).exists()
    }

    pub fn text(&self, name: &str) -> Option<String> {
        read_text(&self.dir.join(name))
    }

    pub fn can_run(&self, program: &str) -> bool {
        (self.has_program)(program)
    }

    /// The files whose names match, nearest first.
    pub fn files(&self, matches: fn(&str) -> bool) -> impl Iterator<Item = PathBuf> {
        let files = source_folders(self.dir, MOST_FOLDERS).flat_map(|folder| entries(&folder));
        files.filter(move |file| matches(name_of(file)))
    }
}
