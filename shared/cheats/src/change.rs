//! What the rules are given to read.

use std::path::{Path, PathBuf};

#[derive(Debug, Clone, Copy)]
pub struct ChangedFile<'a> {
    pub path: &'a Path,
    pub old: Option<&'a str>,
    pub new: Option<&'a str>,
    /// By its name. The tests inside a Rust file of other code are told apart here.
    pub is_test: bool,
}

#[derive(Debug, Clone)]
pub struct TestFile {
    pub path: PathBuf,
    pub text: String,
}
