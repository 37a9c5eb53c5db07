//! The old code with the new tests, which shows whether those tests depend on the change.

use std::collections::HashMap;

use ddc_check_output::CheckRun;
use ddc_core::Result;
use ddc_core::evidence::{ChangeKind, Digest};
use ddc_event::Progress;
use ddc_integrity::TestChange;
use ddc_runners::Selection;
use ddc_runners::TestOutcome::{Failed, Passed};
use ddc_workspace::{ChangeSet, CheckRunner, Reversal, View};

use crate::comparison::{Comparison, LoadErrors, OldCodeResults};
use crate::selection::{self, Reach};
use crate::versions::undoable_changes;

/// Without the packages that these declare, a new test would fail to build for a reason that shows nothing.
const MANIFESTS: [&str; 5] = ["Cargo.toml", "Cargo.lock", "go.mod", "go.sum", "pom.xml"];

/// Fills in `on_old_code` for each check that new or edited tests bear on. `test_changes` are among `work`.
pub async fn try_new_tests(
    runner: &CheckRunner<'_>,
    view: &View,
    checks: &mut [Comparison],
    (work, test_changes): (&ChangeSet, &[TestChange]),
    new: Digest,
) -> Result<()> {
    let is_present = |change: &&TestChange| change.reversal.change().kind() != ChangeKind::Deleted;
    let tests = Vec::from_iter(test_changes.iter().filter(|change| change.is_test()).filter(is_present));
    if tests.is_empty() {
        return Ok(());
    }
    let reach = Reach::of(&tests, runner.dir);
    let is_reached = |check: &Comparison, name: &str| {
        check
            .after
            .test(name)
            .is_some_and(|test| reach.covers(test) || test.file.is_none() && check.is_new(name))
    };
    let old_code = view.snapshots().with_reversals(new, &code_reversals(work, test_changes))?;
    let selections = Vec::from_iter(
        checks.iter().map(|it| selection::of_files(&it.after, |name, _| is_reached(it, name))),
    );
    let mut run_each = async |view: &View| {
        for (check, selection) in checks.iter_mut().zip(&selections) {
            let Some(selection) = selection else { continue };
            let run = match old_code == new {
                true => check.after.clone(),
                false => runner.run_check(view, check.position, selection).await?,
            };
            check.on_old_code = Some(results_of(check, &run, selection, |name| is_reached(check, name)));
        }
        Ok(())
    };
    if old_code == new || selections.iter().all(Option::is_none) {
        return run_each(view).await;
    }
    runner.observer.progress(Progress::Action("running the new tests on the old code"));
    view.with_files(new, old_code, run_each).await
}

/// Undoes all of the work but its tests and their hooks.
fn code_reversals(work: &ChangeSet, test_changes: &[TestChange]) -> Vec<Reversal> {
    let by_path = HashMap::<_, _>::from_iter(test_changes.iter().map(|change| (change.path(), change)));
    let reversal = |file: ddc_workspace::FileChange| match by_path.get(file.path.as_path()) {
        _ if MANIFESTS.iter().any(|name| file.path.ends_with(name)) && !file.is_addition() => None,
        Some(change) if matches!(change.reversal, Reversal::Whole(_)) && change.onto_old_code().is_none() => {
            None
        }
        Some(change) => change.onto_old_code().or(Some(Reversal::Whole(file))),
        None => Some(Reversal::Whole(file)),
    };
    undoable_changes(work).filter_map(reversal).collect()
}

fn results_of(
    check: &Comparison,
    run: &CheckRun,
    selection: &Selection,
    is_reached: impl Fn(&str) -> bool,
) -> OldCodeResults {
    let (mut results, unloaded) = (OldCodeResults::default(), LoadErrors::of(run));
    for name in check.steady_passes().filter(|name| is_reached(name)) {
        match run.outcome(name) {
            Some(Failed) => _ = results.failing.insert(name.clone()),
            Some(Passed) => _ = results.passing.insert(name.clone()),
            // Where a build failed as a whole, only a new test can be what it failed on.
            None if unloaded.cover(&check.after, name) && check.is_new(name) => {
                _ = results.failing.insert(name.clone())
            }
            _ => {}
        }
    }
    let has_new_failure = run
        .names(Failed)
        .iter()
        .any(|test| check.after.outcome(test) != Some(Failed) && !check.flaky.contains(test));
    let has_only_an_exit = *selection == Selection::All && !run.names_every_test() && !run.result.passed();
    results.fails_as_a_whole = results.failing.is_empty() && (has_new_failure || has_only_an_exit);
    results
}
