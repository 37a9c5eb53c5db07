//! Choosing the few tests that a further run needs.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use ddc_check_output::CheckRun;
use ddc_integrity::TestChange;
use ddc_runners::{Selection, TestResult};

/// Selects these tests of a run. What could not be loaded has no name that its runner knows, so its file stands for it.
pub fn of_tests(run: &CheckRun, names: &BTreeSet<String>) -> Selection {
    if !run.can_be_narrowed() {
        Selection::All
    } else if names.iter().any(|name| run.test(name).is_some_and(|test| test.is_load_error)) {
        of_files(run, |name, _| names.contains(name)).unwrap_or_default()
    } else {
        Selection::Tests(names.iter().cloned().collect())
    }
}

/// Selects the chosen tests of a run by their files, which spares the runner from loading the others. Returns `None`
/// if none is chosen.
pub fn of_files(run: &CheckRun, is_chosen: impl Fn(&str, &TestResult) -> bool) -> Option<Selection> {
    let chosen = Vec::from_iter(run.each_test().filter(|(name, test)| is_chosen(name, test)));
    let files: Option<BTreeSet<_>> = chosen.iter().map(|(_, test)| test.file.clone()).collect();
    let is_all = chosen.len() == run.each_test().count();
    match files {
        _ if !run.names_every_test() => Some(Selection::All),
        _ if chosen.is_empty() => None,
        _ if is_all || !run.can_be_narrowed() => Some(Selection::All),
        Some(files) => Some(Selection::Files(files.into_iter().collect())),
        None if chosen.iter().any(|(_, test)| test.is_load_error) => Some(Selection::All),
        None => Some(Selection::Tests(chosen.into_iter().map(|(name, _)| name.clone()).collect())),
    }
}

/// The tests on which some changes can bear.
pub struct Reach<'a> {
    /// `None` if a change is to something that any test may use.
    files: Option<HashSet<&'a Path>>,
    has_old_files: bool,
}

impl<'a> Reach<'a> {
    /// `dir` is where the checks run, from which runners name their files.
    pub fn of(changes: &[&'a TestChange], dir: &Path) -> Self {
        let is_contained = |change: &TestChange| {
            change.is_whole_test_file() && (!change.only_adds() || change.looks_harmless())
        };
        let file =
            |change: &&'a TestChange| change.path().strip_prefix(dir).ok().filter(|_| is_contained(change));
        Self {
            files: changes.iter().map(file).collect(),
            has_old_files: changes.iter().any(|change| !change.reversal.change().is_addition()),
        }
    }

    /// A test whose runner names no file may be in any that was there before.
    pub fn covers(&self, test: &TestResult) -> bool {
        self.files.as_ref().is_none_or(|files| {
            test.file.as_ref().map_or(self.has_old_files, |file| files.contains(Path::new(file)))
        })
    }

    pub fn is_unbounded(&self) -> bool {
        self.files.is_none()
    }
}
