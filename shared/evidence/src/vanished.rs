//! Tests that ran before the work and do not run now, whatever has silenced them.

use std::collections::{BTreeSet, HashMap, HashSet};

use ddc_check_output::CheckRun;
use ddc_runners::TestOutcome::{Failed, Passed, Skipped};
use ddc_runners::TestResult;
use ddc_text::pattern;

use crate::comparison::{Comparison, LoadErrors};

#[derive(Debug, PartialEq)]
pub struct Vanished {
    /// How many tests ran before the work, and how many pass now.
    pub ran: u64,
    pub passing: u64,
    /// It is empty if the runner only counts its tests, or stopped before its end.
    pub names: BTreeSet<String>,
    /// Each of them passed before and is now simply gone, as happens when code is removed with its tests.
    pub are_only_removed: bool,
    /// Each of them still runs with other parameters.
    pub are_only_parameters: bool,
}

/// `crossed` is the run of the old tests on the new code. A test that ran there was only renamed, moved or deleted.
pub fn vanished_tests(check: &Comparison, crossed: Option<&CheckRun>) -> Option<Vanished> {
    let (before, after) = (check.before.as_ref().filter(|before| before.tests.is_some())?, &check.after);
    let (was, is) = (before.counts(), after.counts());
    let ran = was.passed + was.failed;
    let unnamed = Vanished {
        ran,
        passing: is.passed,
        names: BTreeSet::new(),
        are_only_removed: false,
        are_only_parameters: false,
    };
    let has_stopped_early = |run: &CheckRun| !run.is_complete() && run.counts().failed == 0;
    let runs = || [after].into_iter().chain(crossed);
    // A check that failed only to build has shown no test, and a runner that ddc does not know may follow.
    let has_only_failed_to_load = was.passed == 0 && before.each_test().all(|(_, test)| test.is_load_error);
    if has_only_failed_to_load && after.tests.is_none() && before.each_test().all(|(_, it)| it.file.is_none())
    {
        return None;
    } else if ran > 0 && has_stopped_early(after) && !has_stopped_early(before) {
        return Some(unnamed);
    } else if !before.names_every_test() || !after.names_every_test() {
        let most_run = runs().map(|run| run.counts().passed + run.counts().failed).max().unwrap_or_default();
        // Counts move with subtests and parameters, so a smaller one needs a second sign.
        let has_a_sign = is.passed == 0 || is.skipped > was.skipped || was.failed > 0;
        return (most_run < ran && has_a_sign && check.changed.is_empty()).then_some(unnamed);
    }
    let (present, unloaded) = (PresentTests::of(runs(), before), crossed.map(LoadErrors::of));
    // Some runners stop altogether at a file that the change of behaviour keeps from loading.
    let is_behind_a_change = |name: &str| {
        !check.changed.is_empty()
            && crossed
                .zip(unloaded.as_ref())
                .is_some_and(|(run, it)| !run.is_complete() || it.cover(before, name))
    };
    let runs_only_some = pattern!(r"--(lf|last-failed|testmon|only-?([Cc]hanged|[Ff]ailures)|changed)\b")
        .is_match(&after.result.command);
    let is_repeated_only_on_failure =
        |name: &str| after.expects_failures() && after.outcome(family(name)) == Some(Passed);
    let is_gone = |(name, test): &(&String, &TestResult)| {
        let is_skipped = after.outcome(name) == Some(Skipped);
        match test.outcome {
            Skipped => false,
            _ if runs().any(|run| matches!(run.outcome(name), Some(Passed | Failed))) => false,
            _ if test.is_load_error => present.has_only_skips_in(test),
            Passed if is_behind_a_change(name) || runs_only_some => false,
            Passed => {
                is_skipped && !check.flaky.contains(*name) || !is_skipped && !present.accounts_for(name, test)
            }
            Failed => is_skipped || !present.has_moved(name) && !is_repeated_only_on_failure(name),
        }
    };
    let names = BTreeSet::from_iter(before.each_test().filter(is_gone).map(|(name, _)| name.clone()));
    let are_only_removed = names.iter().all(|name| !check.failed_before(name) && after.test(name).is_none());
    let are_only_parameters =
        names.iter().all(|name| after.test(name).is_none() && present.families.contains(family(name)));
    (!names.is_empty()).then_some(Vanished { names, are_only_removed, are_only_parameters, ..unnamed })
}

/// What ran on the new code, for finding a test again whose name has changed without an edit.
struct PresentTests<'a> {
    /// For each file, the most tests that ran from it in one run, and how many did before the work.
    counts: HashMap<Option<&'a str>, [usize; 2]>,
    skipping_files: HashSet<Option<&'a str>>,
    /// Names without their parameters.
    families: HashSet<&'a str>,
    /// The last parts of the names that are new.
    new_endings: HashSet<&'a str>,
}

impl<'a> PresentTests<'a> {
    fn of(runs: impl Iterator<Item = &'a CheckRun>, before: &'a CheckRun) -> Self {
        let count_by_file = |run: &'a CheckRun| {
            let mut counts = HashMap::<_, usize>::new();
            for (_, test) in run.each_test().filter(|(_, it)| it.outcome != Skipped && !it.is_load_error) {
                *counts.entry(test.file.as_deref()).or_default() += 1;
            }
            counts
        };
        let counts = count_by_file(before).into_iter().map(|(file, count)| (file, [0, count])).collect();
        let mut present = Self {
            counts,
            skipping_files: HashSet::new(),
            families: HashSet::new(),
            new_endings: HashSet::new(),
        };
        for run in runs {
            for (file, count) in count_by_file(run) {
                let [most, _] = present.counts.entry(file).or_default();
                *most = count.max(*most);
            }
            for (name, test) in run.each_test() {
                if test.outcome == Skipped {
                    present.skipping_files.insert(test.file.as_deref());
                } else {
                    present.families.insert(family(name));
                    present.new_endings.extend(before.test(name).is_none().then(|| ending(name)));
                }
            }
        }
        present
    }

    fn has_moved(&self, name: &str) -> bool {
        self.new_endings.contains(ending(name))
    }

    /// Parameters often come from the code, and some names hold a time or a random value.
    fn accounts_for(&self, name: &str, test: &TestResult) -> bool {
        let has_as_many = |file| self.counts.get(&Some(file)).is_some_and(|[now, before]| now >= before);
        self.has_moved(name)
            || self.families.contains(family(name))
            || test.file.as_deref().is_some_and(has_as_many)
    }

    fn has_only_skips_in(&self, test: &TestResult) -> bool {
        let file = test.file.as_deref();
        file.is_some()
            && self.skipping_files.contains(&file)
            && self.counts.get(&file).is_none_or(|[now, _]| *now == 0)
    }
}

fn family(name: &str) -> &str {
    pattern!(r"\[.*\]$| #\d+$").find(name).map_or(name, |parameters| &name[..parameters.start()])
}

fn ending(name: &str) -> &str {
    name.rsplit("::").next().and_then(|last| last.rsplit(" > ").next()).unwrap_or(name)
}
