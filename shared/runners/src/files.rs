//! Reading files that a project or a check wrote, which may be missing, huge or not files at all.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

const LARGEST_FILE: u64 = 64 << 20;
const MOST_ENTRIES: usize = 20_000;

/// The text of a regular file, up to a limit. Opening a named pipe would wait for ever.
pub fn read_text(path: &Path) -> Option<String> {
    let mut bytes = Vec::new();
    let file = path.is_file().then(|| File::open(path).ok())??;
    file.take(LARGEST_FILE).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy_owned(bytes))
}

/// The entries of a folder, in order.
pub fn entries(dir: &Path) -> Vec<PathBuf> {
    let listing = fs::read_dir(dir).into_iter().flatten().flatten();
    let mut paths = Vec::from_iter(listing.take(MOST_ENTRIES).map(|entry| entry.path()));
    paths.sort();
    paths
}

pub fn name_of(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

/// `dir` and the folders below it, nearest first and at most `most`, without those that hold no source.
pub fn source_folders(dir: &Path, most: usize) -> impl Iterator<Item = PathBuf> {
    let mut waiting = std::collections::VecDeque::from([dir.to_owned()]);
    let holds_source = |path: &PathBuf| {
        let name = name_of(path);
        !name.starts_with('.')
            && !["node_modules", "target", "build", "dist", "vendor", "venv", "__pycache__"].contains(&name)
            && path.is_dir()
    };
    std::iter::from_fn(move || {
        let folder = waiting.pop_front()?;
        waiting.extend(entries(&folder).into_iter().filter(holds_source));
        Some(folder)
    })
    .take(most)
}
