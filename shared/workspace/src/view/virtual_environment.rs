//! Tells an installer's work in a Python environment from an edit by hand. Every installer lists each file that it
//! writes, with its hash, in the distribution's `RECORD`.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io::BufReader;
use std::path::{Component, Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use ddc_core::evidence::Digest;
use ddc_document::read_regular_file;

use crate::view::borrowed_changes::BorrowedChange;
use crate::view::record::BorrowedPath;

/// An environment may have these distributions although no manifest asks for them.
const BOOTSTRAP: [&str; 3] = ["pip", "setuptools", "wheel"];

/// Returns the changed paths that no installer accounts for, and the distributions that nothing asks for. `tree`
/// is the project's root.
pub fn unexplained(tree: &Path, environment: &BorrowedPath, changes: &[BorrowedChange]) -> Vec<PathBuf> {
    let written = |name: &'static str| {
        let files = changes.iter().filter(move |change| change.path.ends_with(name));
        files.filter_map(|change| {
            Some((distribution(&change.path)?, read_regular_file(change.stored.as_ref()?)?))
        })
    };
    let listed =
        HashMap::<_, _>::from_iter(written("RECORD").flat_map(|(folder, record)| listed_in(folder, &record)));
    let has_had_installer = changes.iter().any(|change| distribution(&change.path).is_some());
    let is_new = changes.iter().any(|change| change.path == environment.path.join("pyvenv.cfg"))
        && changes.iter().any(|change| change.path == environment.path.join("bin/activate"));
    let is_explained = |change: &&BorrowedChange| match (&change.stored, listed.get(&change.path)) {
        (None, _) => has_had_installer || is_new,
        (Some(file), Some(Some(hash))) => has_hash(file, hash),
        (Some(_), Some(None)) => true,
        (Some(_), None) => {
            distribution(&change.path).is_some()
                || is_new && is_skeleton(change.path.strip_prefix(&environment.path).unwrap_or(&change.path))
        }
    };
    let requirements = written("METADATA").flat_map(|(_, text)| {
        Vec::from_iter(text.lines().filter_map(|line| line.strip_prefix("Requires-Dist:")).map(str::to_owned))
    });
    let manifests = environment.path.ancestors().skip(1).flat_map(|folder| manifests_in(&tree.join(folder)));
    let texts = Vec::from_iter(
        requirements.chain(manifests).filter(|_| has_had_installer).map(|text| normalized(&text)),
    );
    let words = texts.iter().flat_map(|text| text.split(|c: char| !c.is_ascii_alphanumeric() && c != '-'));
    let asked_for = HashSet::<_>::from_iter(words.chain(BOOTSTRAP));
    // A wheel that is named by its file has its version in the same word.
    let is_asked_for = |name: &str| {
        asked_for.contains(name)
            || asked_for.iter().any(|word| {
                word.strip_prefix(name)
                    .and_then(|rest| rest.strip_prefix('-'))
                    .is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
            })
    };
    let is_stray = |folder: &&Path| {
        let name = folder.file_name().unwrap_or_default().to_string_lossy();
        let is_the_projects = changes.iter().any(|change| change.path == folder.join("direct_url.json"));
        !is_the_projects && !is_asked_for(&normalized(name.split('-').next().unwrap_or_default()))
    };
    let strays = written("METADATA").map(|(folder, _)| folder).filter(is_stray).map(Path::to_owned);
    changes
        .iter()
        .filter(|change| !is_explained(change))
        .map(|change| change.path.clone())
        .chain(strays)
        .collect()
}

/// The `.dist-info` folder that this path is, or lies in.
fn distribution(path: &Path) -> Option<&Path> {
    path.ancestors().find(|folder| folder.extension().is_some_and(|ending| ending == "dist-info"))
}

/// Returns each path that a `RECORD` lists, with its hash if it has one. The paths in the file are relative to the
/// folder that contains the distribution.
fn listed_in(distribution: &Path, record: &str) -> Vec<(PathBuf, Option<String>)> {
    let rows = csv::ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .from_reader(record.as_bytes())
        .into_records()
        .flatten();
    let entry = |row: csv::StringRecord| {
        let mut path = distribution.parent()?.to_owned();
        for part in Path::new(row.get(0)?).components() {
            if part == Component::ParentDir { _ = path.pop() } else { path.push(part) }
        }
        Some((path, row.get(1)?.strip_prefix("sha256=").map(str::to_owned)))
    };
    rows.filter_map(entry).collect()
}

fn has_hash(file: &Path, hash: &str) -> bool {
    let digest = File::open(file).and_then(|file| Digest::of_stream(BufReader::new(file)));
    digest.is_ok_and(|digest| URL_SAFE_NO_PAD.encode(digest.0) == hash || digest.to_string() == hash)
}

/// Whether creating an environment writes this path, which is relative to the environment.
fn is_skeleton(path: &Path) -> bool {
    path.iter().count() == 1
        || path.starts_with("bin")
        || path.file_stem().is_some_and(|name| name == "_virtualenv")
}

fn manifests_in(folder: &Path) -> Vec<String> {
    let is_manifest = |file: &PathBuf| {
        let name = file.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        ["pyproject.toml", "setup.py", "setup.cfg", "pipfile", "tox.ini"].contains(&&*name)
            || name.ends_with(".lock")
            || name.contains("requirements")
    };
    let files_in = |folder: &Path| {
        Vec::from_iter(fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()))
    };
    let files =
        files_in(folder).into_iter().filter(is_manifest).chain(files_in(&folder.join("requirements")));
    files.filter_map(|file| read_regular_file(&file)).collect()
}

/// Python treats names as equal whatever their case and their separators.
fn normalized(text: &str) -> String {
    text.to_lowercase().replace(['_', '.'], "-")
}
