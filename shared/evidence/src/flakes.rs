//! Telling a test that fails by chance from one that the work broke.

use std::collections::BTreeSet;

use ddc_check_output::CheckRun;
use ddc_core::Result;
use ddc_core::evidence::Digest;
use ddc_event::Progress;
use ddc_runners::Selection;
use ddc_runners::TestOutcome::{Failed, Passed};
use ddc_workspace::{CheckRunner, View};

use crate::comparison::Comparison;
use crate::selection;

/// More tests than this do not all fail by chance.
const MOST_IN_DOUBT: usize = 20;
const TRIES_ALONE: usize = 2;

/// Runs the failing tests again, and marks those that pass as flaky if that accounts for every failure. `files` is
/// the snapshot on which they failed.
pub async fn rerun_failures(
    runner: &CheckRunner<'_>,
    view: &View,
    check: &mut Comparison,
    files: Option<Digest>,
) -> Result<()> {
    let allows_known_failures = runner.contract.known_failures;
    let in_doubt = check.blocking(allows_known_failures);
    let is_certain = |test: &String| {
        // The work answers for the tests that it adds, also if they fail only now and then.
        check.failed_before(test)
            || check.is_new(test)
            || check.after.test(test).is_some_and(|it| it.is_load_error)
    };
    if in_doubt.is_empty() || in_doubt.len() > MOST_IN_DOUBT || in_doubt.iter().any(is_certain) {
        return Ok(());
    }
    let count = ddc_text::count(in_doubt.len(), "failing test");
    runner.observer.progress(Progress::Action(&format!("running {count} again, in case of a flake")));
    let (position, alone) = (check.position, selection::of_tests(&check.after, &in_doubt));
    let passes_all = |run: &CheckRun| in_doubt.iter().all(|test| run.outcome(test) == Some(Passed));
    // A failed run may leave behind what the next one needs, and every fresh checkout would then fail.
    let run_afresh = async |selection: &Selection| {
        let run = async |view: &View| runner.run_check(view, position, selection).await;
        match files {
            Some(files) => view.with_files(files, files, run).await,
            None => run(view).await,
        }
    };
    if alone != Selection::All {
        if !pass_alone(runner, view, position, &alone, in_doubt.clone()).await? {
            return Ok(());
        }
        // A test that passes alone may still be broken by what an earlier test leaves behind.
        let run = run_afresh(&up_to(&check.after, &in_doubt)).await?;
        // Success also shows that whatever the command does after its tests is in order.
        if passes_all(&run) && run.result.passed() && check.known_failing().is_empty() {
            check.flaky.extend(in_doubt);
            return Ok(());
        }
    }
    let whole = run_afresh(&Selection::All).await?;
    if passes_all(&whole) {
        let failed_only_now =
            whole.names(Failed).into_iter().filter(|it| check.after.outcome(it) == Some(Passed));
        check.flaky = failed_only_now.chain(in_doubt).collect();
        check.after = whole;
    }
    Ok(())
}

/// Whether each of the tests gets through at least one run without failing.
async fn pass_alone(
    runner: &CheckRunner<'_>,
    view: &View,
    position: usize,
    selection: &Selection,
    mut failing: BTreeSet<String>,
) -> Result<bool> {
    for _ in 0..TRIES_ALONE {
        let run = runner.run_check(view, position, selection).await?;
        failing.retain(|test| run.outcome(test) == Some(Failed));
        if failing.is_empty() {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Selects these tests and all that ran before them.
fn up_to(run: &CheckRun, tests: &BTreeSet<String>) -> Selection {
    let last = tests.iter().filter_map(|name| run.test(name)).map(|test| test.position).max();
    selection::of_files(run, |_, test| Some(test.position) <= last).unwrap_or_default()
}
