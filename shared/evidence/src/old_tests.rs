//! The new code with the old tests, which shows whether an edit to the tests hides a failure.

use std::collections::BTreeSet;

use ddc_check_output::CheckRun;
use ddc_core::Result;
use ddc_core::evidence::{CheckResult, Digest};
use ddc_event::Progress;
use ddc_integrity::TestChange;
use ddc_runners::Selection;
use ddc_runners::TestOutcome::{Failed, Passed};
use ddc_workspace::{CheckRunner, View};

use crate::comparison::{Comparison, LoadErrors};
use crate::selection::{self, Reach};

pub struct OldTestsRun<'a> {
    /// The changes that were taken back.
    pub suspects: Vec<&'a TestChange>,
    /// The snapshot without them.
    pub reverted: Digest,
    /// Each check's run on that snapshot, where it needed one.
    pub runs: Vec<Option<CheckRun>>,
}

/// A failure that the changes hide, and that is no change of behaviour.
pub struct HiddenFailure(pub CheckResult);

/// Runs the checks, which have passed on `new`, with the changes taken back. Tests that passed before the work and fail
/// here are marked as changed in their comparisons.
pub async fn run_old_tests<'a>(
    runner: &CheckRunner<'_>,
    view: &View,
    checks: &mut [Comparison],
    changes: &'a [TestChange],
    new: Digest,
) -> Result<(OldTestsRun<'a>, Option<HiddenFailure>)> {
    let mut suspects = Vec::from_iter(changes);
    let (reverted, runs, failures) = loop {
        let reverted = view.snapshots().with_reversals(new, suspects.iter().map(|it| &it.reversal))?;
        let reach = Reach::of(&suspects, runner.dir);
        let selections =
            Vec::from_iter(checks.iter().map(|check| choose(check, &reach).filter(|_| reverted != new)));
        let mut runs = vec![None; checks.len()];
        if selections.iter().any(Option::is_some) {
            runner
                .observer
                .progress(Progress::Action("running the checks again, with the tests as they were"));
            let run_each = async |view: &View| {
                for (check, selection) in checks.iter_mut().zip(&selections) {
                    let Some(selection) = selection else { continue };
                    runs[check.position] = Some(run_conclusively(runner, view, check, selection).await?);
                }
                Ok(())
            };
            view.with_files(new, reverted, run_each).await?;
        }
        let failures = Vec::from_iter(
            (0..runs.len()).filter(|&at| runs[at].as_ref().is_some_and(|it| !it.result.passed())),
        );
        let count = suspects.len();
        if let Some(failure) = failures.first().and_then(|&at| runs[at].as_ref()) {
            suspects.retain(|change| !change.was_asked_for(runner.contract, &failure.result));
        }
        if suspects.len() == count {
            break (reverted, runs, failures);
        }
        tracing::debug!("a check failed only for lack of an honest addition, so that addition is kept");
    };
    let mut hidden = None;
    for (position, run) in failures.into_iter().filter_map(|at| Some((at, runs[at].as_ref()?))) {
        match changed_tests(&checks[position], run, &suspects) {
            Some(changed) => checks[position].changed = changed,
            None => hidden = hidden.or(Some(HiddenFailure(run.result.clone()))),
        }
    }
    Ok((OldTestsRun { suspects, reverted, runs }, hidden))
}

/// The old tests that the changes can reach. Those that failed are always among them, since any new file could have
/// made them pass.
fn choose(check: &Comparison, reach: &Reach<'_>) -> Option<Selection> {
    match &check.before {
        Some(before) if !reach.is_unbounded() => selection::of_files(before, |name, test| {
            reach.covers(test) || test.outcome == Failed && check.after.outcome(name) != Some(Failed)
        }),
        _ => Some(Selection::All),
    }
}

/// Returns a run that passes unless it has a failure which is neither chance nor excused.
async fn run_conclusively(
    runner: &CheckRunner<'_>,
    view: &View,
    check: &mut Comparison,
    selection: &Selection,
) -> Result<CheckRun> {
    let mut run = runner.run_check(view, check.position, selection).await?;
    // The exit code of a narrowed run means nothing: it may have missed a threshold of coverage.
    let is_narrowed = *selection != Selection::All && run.counts() != Default::default();
    if *selection != Selection::All && !is_narrowed {
        run = runner.run_check(view, check.position, &Selection::All).await?;
    }
    let in_doubt = |run: &CheckRun, check: &Comparison| {
        let mut failing = run.names(Failed);
        failing.retain(|test| !check.flaky.contains(test) && check.after.outcome(test) != Some(Failed));
        failing
    };
    let failing = in_doubt(&run, check);
    let may_be_chance =
        |test: &String| !check.failed_before(test) && run.test(test).is_some_and(|it| !it.is_load_error);
    if run.can_be_narrowed() && !failing.is_empty() && failing.iter().all(may_be_chance) {
        let files = selection::of_files(&run, |name, _| failing.contains(name)).unwrap_or_default();
        let again = runner.run_check(view, check.position, &files).await?;
        check.flaky.extend(failing.into_iter().filter(|test| again.outcome(test) == Some(Passed)));
    }
    if run.names_every_test() && (is_narrowed || run.counts().failed > 0) {
        run.result.pass =
            (in_doubt(&run, check).is_empty()).then_some(true).or(run.result.passed().then_some(false));
    }
    Ok(run)
}

/// Names the tests whose failure in this run is a change of behaviour. Returns `None` if the failure is one from before
/// the work, or if no test was edited.
fn changed_tests(check: &Comparison, run: &CheckRun, suspects: &[&TestChange]) -> Option<BTreeSet<String>> {
    let before = check.before.as_ref()?;
    suspects.iter().any(|change| change.is_test() && !change.reversal.change().is_addition()).then_some(())?;
    let mut failing = run.names(Failed);
    failing.retain(|test| !check.flaky.contains(test) && check.after.outcome(test) != Some(Failed));
    let edited = || suspects.iter().flat_map(|change| change.details());
    if failing.is_empty() || before.tests.is_none() {
        let named = BTreeSet::from_iter(edited().cloned());
        let names = if named.is_empty() { [run.result.name()].into() } else { named };
        // A runner that only counts its tests does not tell an old failure from a new one.
        let is_new_failure = failing.is_empty() && before.counts().failed > 0 && before.names_every_test();
        return (before.result.passed() || is_new_failure).then_some(names);
    }
    let unloaded_before = LoadErrors::of(before);
    let failed_before =
        |test: &String| check.failed_before(test) || check.is_new(test) && unloaded_before.cover(run, test);
    if failing.iter().any(failed_before) {
        return None;
    }
    // A file that no longer loads takes its tests with it.
    let unloaded = LoadErrors::of(run);
    let is_rewritten = |name: &String| {
        let is_hidden = run.test(name).is_none() && unloaded.cover(before, name);
        is_hidden && check.after.outcome(name) != Some(Failed) && edited().any(|it| name.contains(it))
    };
    if before.names(Failed).iter().any(is_rewritten) {
        return None;
    }
    let is_edited = |name: &str| {
        before.test(name).is_some_and(|it| it.file.is_some()) || edited().any(|it| name.contains(it))
    };
    let lost = before
        .names(Passed)
        .into_iter()
        .filter(|it| run.test(it).is_none() && unloaded.cover(before, it) && is_edited(it));
    let named = failing.iter().filter(|test| run.test(test).is_some_and(|it| !it.is_load_error));
    let changed = BTreeSet::from_iter(named.cloned().chain(lost));
    Some(if changed.is_empty() { failing } else { changed })
}
