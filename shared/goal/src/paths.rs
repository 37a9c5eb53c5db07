//! Naming files in messages.

use std::path::PathBuf;

/// The first few paths, for a message.
pub(crate) fn listed(paths: &[PathBuf]) -> String {
    ddc_text::some_of(paths.iter().map(|path| path.display()), 20, ", ")
}
