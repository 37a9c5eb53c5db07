//! What the rules are given to read.

use std::path::{Path, PathBuf};

use ddc_syntax::SourceLanguage;

use crate::grammar::LanguageFamily;

#[derive(Debug, Clone, Copy)]
pub struct ChangedFile<'a> {
    pub path: &'a Path,
    pub old: Option<&'a str>,
    pub new: Option<&'a str>,
    /// By its name. The tests inside a Rust file of other code are told apart here.
    pub is_test: bool,
}

/// Whether the rules can read the file's language.
pub fn is_source(path: &Path) -> bool {
    SourceLanguage::of(path).and_then(LanguageFamily::of).is_some()
}

#[derive(Debug, Clone)]
pub struct ProjectFile {
    pub path: PathBuf,
    pub text: String,
}
