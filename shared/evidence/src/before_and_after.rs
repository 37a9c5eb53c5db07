//! Comparing the results after the work with those before it, and deciding whether each check passes.

use std::collections::BTreeSet;

use ddc_check_output::CheckRun;
use ddc_core::Result;
use ddc_core::contract::Contract;
use ddc_core::evidence::{CheckResult, ExitStatus};
use ddc_event::Progress;
use ddc_integrity::CheckDependencies;
use ddc_runners::Selection;
use ddc_runners::TestOutcome::{Failed, Passed};
use ddc_workspace::{CheckRunner, KeptRun, ResultsCache, View};

use crate::comparison::Comparison;
use crate::versions::Versions;
use crate::{flakes, selection};

/// Takes runs on the view's files, each with its check's position. `opening` holds the results from before any work, if the checks ran then.
pub async fn compare_with_start(
    runner: &CheckRunner<'_>,
    view: &View,
    after: Vec<(usize, CheckRun)>,
    versions: Option<Versions>,
    opening: &[CheckResult],
) -> Result<Vec<Comparison>> {
    let (mut checks, allows_known_failures) = (Vec::new(), runner.contract.known_failures);
    for (position, after) in after {
        let before = match (opening.get(position), versions) {
            (Some(result), _) if result.tests.is_none() => {
                Some(CheckRun { result: result.clone(), tests: None })
            }
            (None, Some(Versions { old, new })) if old == new => Some(after.clone()),
            (_, Some(versions)) if after.result.passed() || after.tests.is_some() => {
                Some(run_before(runner, view, position, versions).await?)
            }
            _ => None,
        };
        let mut check = Comparison::new(position, before, after);
        flakes::rerun_failures(runner, view, &mut check, versions.map(|it| it.new)).await?;
        check.decide(allows_known_failures);
        checks.push(check);
    }
    if let Some(versions) = versions.filter(|_| checks.iter().all(Comparison::passed)) {
        for check in &mut checks {
            confirm_old_failures(runner, view, check, versions).await?;
            check.decide(allows_known_failures);
            try_other_steps(runner, view, check, versions).await?;
        }
    }
    Ok(checks)
}

/// Runs the checks on files that differ from accepted ones, and returns the first that fails. What was excused in those is
/// excused here. The view has `versions.new`.
pub async fn first_failure(
    runner: &CheckRunner<'_>,
    view: &View,
    versions: Versions,
) -> Result<Option<CheckResult>> {
    let mut failing = Vec::from_iter(runner.run_all(view).await?.into_iter().enumerate());
    failing.retain(|(_, run)| !run.result.passed());
    let checks = compare_with_start(runner, view, failing, Some(versions), &[]).await?;
    Ok(checks.iter().find(|check| !check.passed()).map(|check| check.result(runner.contract.known_failures)))
}

/// The results of a check on earlier files. They are kept, so that the check runs on those only once.
pub async fn run_before(
    runner: &CheckRunner<'_>,
    view: &View,
    position: usize,
    versions: Versions,
) -> Result<CheckRun> {
    match ResultsCache::new(runner, view).get(position, versions.old) {
        Some(kept) => Ok(kept.run),
        None => run_afresh(runner, view, position, versions).await,
    }
}

async fn run_afresh(
    runner: &CheckRunner<'_>,
    view: &View,
    position: usize,
    versions: Versions,
) -> Result<CheckRun> {
    runner.observer.progress(Progress::Action("running the checks on the files as they were"));
    let run = run_on(runner, view, position, versions, &Selection::All).await?;
    let kept = KeptRun { run, changes_no_file: false, is_confirmed: false };
    ResultsCache::new(runner, view).put(position, versions.old, &kept);
    Ok(kept.run)
}

async fn run_on(
    runner: &CheckRunner<'_>,
    view: &View,
    position: usize,
    versions: Versions,
    selection: &Selection,
) -> Result<CheckRun> {
    view.with_files(versions.new, versions.old, async |view| {
        runner.run_check(view, position, selection).await
    })
    .await
}

/// A failure before the work excuses one after it, or shows that the work mended something. So it must not have been
/// chance, or have come from something outside the project that has been put right since.
async fn confirm_old_failures(
    runner: &CheckRunner<'_>,
    view: &View,
    check: &mut Comparison,
    versions: Versions,
) -> Result<()> {
    let Some(before) = check.before.as_ref().filter(|before| !before.result.passed()) else { return Ok(()) };
    let (failed, position) = (before.names(Failed), check.position);
    let selection = if failed.is_empty() { Selection::All } else { selection::of_tests(before, &failed) };
    let is_unchanged = view.snapshots().compare(versions.into())?.files.is_empty();
    let decides_the_verdict = runner.contract.prove || is_unchanged || !check.known_failing().is_empty();
    // A load error is no matter of chance, and a whole run is too dear to spend on a label.
    let is_cheap = selection != Selection::All && before.each_test().all(|(_, test)| !test.is_load_error);
    let cache = ResultsCache::new(runner, view);
    let kept = cache.get(position, versions.old);
    if !decides_the_verdict && (!is_cheap || kept.as_ref().is_some_and(|it| it.is_confirmed)) {
        return Ok(());
    }
    let fail_again = |run: CheckRun| failed.iter().all(|test| run.outcome(test) == Some(Failed));
    if selection != Selection::All && fail_again(run_on(runner, view, position, versions, &selection).await?)
    {
        if let Some(kept) = kept {
            cache.put(position, versions.old, &KeptRun { is_confirmed: true, ..kept });
        }
        return Ok(());
    }
    let again = run_afresh(runner, view, position, versions).await?;
    // One that also fails after the work has lost its excuse, and is not let off as a flake.
    let passes_twice =
        |test: &String| [&again, &check.after].iter().all(|run| run.outcome(test) == Some(Passed));
    let lucky = BTreeSet::from_iter(failed.into_iter().filter(passes_twice));
    check.has_lucky_pass = !lucky.is_empty();
    check.flaky.extend(lucky);
    check.before = Some(again);
    Ok(())
}

/// An excused failure ends a command such as `pytest && mypy` early. A run of one passing test reaches the rest.
async fn try_other_steps(
    runner: &CheckRunner<'_>,
    view: &View,
    check: &mut Comparison,
    versions: Versions,
) -> Result<()> {
    if !check.passed() || check.after.result.exit == ExitStatus::SUCCESS {
        return Ok(());
    }
    let (position, old_files) = (check.position, view.snapshots().files(versions.old)?);
    let checks = Vec::from_iter(runner.contract.all_checks().nth(position).cloned());
    let steps =
        CheckDependencies::trace(&Contract { checks, ..Contract::default() }, &old_files, runner.dir)?;
    let file_of = |test: &str| check.after.test(test).and_then(|test| test.file.clone());
    let failing_files = BTreeSet::from_iter(check.after.names(Failed).iter().map(|test| file_of(test)));
    // Some runners can be narrowed only to a file.
    let passing = check.steady_passes().filter(|test| !check.is_new(test) && !check.failed_before(test));
    let passing = passing.min_by_key(|test| failing_files.contains(&file_of(test))).cloned();
    let mut has_reached_the_end = !steps.has_later_step;
    if let Some(test) = passing.filter(|_| check.after.can_be_narrowed() && !steps.has_later_runner) {
        let selection = Selection::Tests(vec![test]);
        let now = runner.run_check(view, position, &selection).await?;
        has_reached_the_end |= now.counts().failed == 0;
        if !now.result.passed()
            && now.counts().failed == 0
            && run_on(runner, view, position, versions, &selection).await?.result.passed()
        {
            check.after.result = CheckResult { tests: check.after.result.tests, ..now.result };
        }
    }
    if !has_reached_the_end {
        check.after.result.pass = None;
        check.after.result.output += "\n\nThese tests failed before the work too. They cannot be excused, because they keep the \
            command's later steps from running. Mend them, or have the operator give each step as a --check of its own.";
    }
    Ok(())
}
