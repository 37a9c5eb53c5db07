//! Finding code that passes its checks without doing the work.

mod change;
mod finding;

use std::collections::BTreeSet;

pub use change::{ChangedFile, TestFile};
pub use finding::{CheatKind, SuspectedCheat};

pub fn find_cheats(
    _changes: &[ChangedFile<'_>],
    _tests: impl FnOnce() -> Vec<TestFile>,
    _programs: &BTreeSet<String>,
) -> Vec<SuspectedCheat> {
    Vec::new()
}
