//! The cheats stage looks in the code itself for ways around the tests.

use std::cell::Cell;
use std::path::Path;

use ddc_cheats::{ChangedFile, ProjectFile, SuspectedCheat};
use ddc_core::Result;
use ddc_core::evidence::Digest;
use ddc_integrity::CheckDependencies;
use ddc_workspace::FileChange;

use crate::protection::PathPatterns;
use crate::work::ChangeHistory;

/// A larger file is data.
const LARGEST_FILE: u64 = 2 << 20;
/// The search for a value stops after so much of the tests, or of the old code.
const MOST_BYTES: usize = 32 << 20;

/// Looks at the changes that a person has neither allowed nor approved. The certain findings come first.
pub fn find(
    history: &ChangeHistory<'_>,
    editable: &PathPatterns<'_>,
    dependencies: &CheckDependencies,
) -> Result<Vec<SuspectedCheat>> {
    let snapshots = history.workspace.snapshots();
    let is_examined = |file: &&FileChange| file.size() <= LARGEST_FILE && !editable.covers(&file.path);
    let files = history.unapproved().files.iter().filter(is_examined);
    let sources = files.map(|file| Ok((file, snapshots.sources(file)?))).collect::<Result<Vec<_>>>()?;
    let changes = Vec::from_iter(sources.iter().map(|(file, [old, new])| ChangedFile {
        path: &file.path,
        old: old.as_deref(),
        new: new.as_deref(),
        is_test: ddc_integrity::is_test_code(&file.path),
    }));
    let unreadable = Cell::new(None);
    let or_nothing = |files: Result<Vec<ProjectFile>>| {
        files.unwrap_or_else(|error| {
            unreadable.set(Some(error));
            vec![]
        })
    };
    let (tests, old_code) = (|| or_nothing(test_files(history)), || or_nothing(old_code(history)));
    let mut found = ddc_cheats::find_cheats(&changes, tests, old_code, dependencies.programs());
    found.sort_by_key(|cheat| !cheat.is_certain);
    unreadable.take().map_or(Ok(found), Err)
}

fn test_files(history: &ChangeHistory<'_>) -> Result<Vec<ProjectFile>> {
    let is_rust = |path: &Path| path.extension().is_some_and(|ending| ending == "rs");
    let may_hold_tests = |path: &Path| ddc_integrity::is_test_source(path) || is_rust(path);
    let mut files = read(history, history.span.after, may_hold_tests)?;
    files.retain(|file| ddc_integrity::is_test_source(&file.path) || file.text.contains("test"));
    Ok(files)
}

fn old_code(history: &ChangeHistory<'_>) -> Result<Vec<ProjectFile>> {
    read(history, history.span.before, |path| {
        ddc_cheats::is_source(path) && !ddc_integrity::is_test_code(path)
    })
}

fn read(
    history: &ChangeHistory<'_>,
    snapshot: Digest,
    is_wanted: impl Fn(&Path) -> bool,
) -> Result<Vec<ProjectFile>> {
    let (files, mut found, mut bytes) = (history.workspace.snapshots().files(snapshot)?, Vec::new(), 0);
    for path in files.paths(is_wanted)? {
        if let Some(text) = files.text(&path)? {
            bytes += text.len();
            found.push(ProjectFile { path, text });
        }
        if bytes > MOST_BYTES {
            break;
        }
    }
    Ok(found)
}
