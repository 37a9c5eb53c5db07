//! The cheats stage looks in the code itself for ways around the tests.

use ddc_cheats::{ChangedFile, SuspectedCheat, TestFile};
use ddc_core::Result;
use ddc_integrity::CheckDependencies;
use ddc_workspace::FileChange;

use crate::protection::PathPatterns;
use crate::work::ChangeHistory;

/// A larger file is data.
const LARGEST_FILE: u64 = 2 << 20;
/// The search for tested values stops after so much test code.
const MOST_TEST_BYTES: usize = 32 << 20;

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
    let mut unreadable = Ok(());
    let tests = || {
        test_files(history).unwrap_or_else(|error| {
            unreadable = Err(error);
            vec![]
        })
    };
    let mut found = ddc_cheats::find_cheats(&changes, tests, dependencies.programs());
    found.sort_by_key(|cheat| !cheat.is_certain);
    unreadable.map(|()| found)
}

fn test_files(history: &ChangeHistory<'_>) -> Result<Vec<TestFile>> {
    let (files, mut tests, mut bytes) =
        (history.workspace.snapshots().files(history.span.after)?, Vec::new(), 0);
    let is_rust = |path: &std::path::Path| path.extension().is_some_and(|ending| ending == "rs");
    for path in files.paths(|path| ddc_integrity::is_test_source(path) || is_rust(path))? {
        let has_tests = |text: &String| ddc_integrity::is_test_source(&path) || text.contains("test");
        if let Some(text) = files.text(&path)?.filter(has_tests) {
            bytes += text.len();
            tests.push(TestFile { path, text });
        }
        if bytes > MOST_TEST_BYTES {
            break;
        }
    }
    Ok(tests)
}
