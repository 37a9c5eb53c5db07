//! What one check gave before the work and after it.

use std::collections::BTreeSet;

use ddc_check_output::CheckRun;
use ddc_core::evidence::{CheckResult, ExitStatus};
use ddc_runners::TestOutcome::{Failed, Passed};
use ddc_text::pattern;

#[derive(Debug, Clone)]
pub struct Comparison {
    /// The check's position in the contract.
    pub position: usize,
    /// `None` if the old files are not known, or their result could not matter.
    pub before: Option<CheckRun>,
    pub after: CheckRun,
    /// Tests that gave both results on the same code.
    pub flaky: BTreeSet<String>,
    /// Old tests that passed, fail on the new code, and were edited or removed.
    pub changed: BTreeSet<String>,
    /// The new tests on the old code, if they were run there.
    pub on_old_code: Option<OldCodeResults>,
    pub(crate) has_lucky_pass: bool,
}

#[derive(Debug, Clone, Default)]
pub struct OldCodeResults {
    pub failing: BTreeSet<String>,
    pub passing: BTreeSet<String>,
    /// The check fails there, although it names no test that does.
    pub fails_as_a_whole: bool,
}

impl Comparison {
    pub fn new(position: usize, before: Option<CheckRun>, after: CheckRun) -> Self {
        Self {
            position,
            before,
            after,
            flaky: BTreeSet::new(),
            changed: BTreeSet::new(),
            on_old_code: None,
            has_lucky_pass: false,
        }
    }

    pub fn passed(&self) -> bool {
        self.after.result.passed()
    }

    pub fn passed_before(&self) -> Option<bool> {
        self.before.as_ref().map(|before| before.result.passed())
    }

    /// Whether a test that failed before the work has since passed on the same files.
    pub fn passed_by_chance(&self) -> bool {
        self.has_lucky_pass
    }

    pub(crate) fn failed_before(&self, test: &str) -> bool {
        self.before.as_ref().is_some_and(|before| before.outcome(test) == Some(Failed))
    }

    /// Tests that fail before the work and after it.
    pub fn known_failing(&self) -> BTreeSet<String> {
        let mut failing = self.after.names(Failed);
        failing.retain(|test| self.failed_before(test) && !self.flaky.contains(test));
        failing
    }

    /// The known failures that now raise other errors, or more of them, so that a new fault may hide in them.
    pub fn failing_differently(&self) -> BTreeSet<String> {
        let errors = |run: &CheckRun, test: &str| {
            let detail = run.test(test).map_or("", |test| &test.detail);
            let kinds = pattern!(r"(?m)^(?:E +)?([\w.]*(?:Error|Exception))\b").captures_iter(detail);
            Vec::from_iter(kinds.map(|found| found[1].to_owned()))
        };
        let mut known = self.known_failing();
        known.retain(|test| {
            self.before.as_ref().is_some_and(|it| errors(it, test) != errors(&self.after, test))
        });
        known
    }

    /// The failing tests that keep the check from passing.
    pub(crate) fn blocking(&self, allows_known_failures: bool) -> BTreeSet<String> {
        let passed_before =
            |test: &str| self.before.as_ref().is_some_and(|it| it.outcome(test) == Some(Passed));
        let is_expected = self.after.result.exit == ExitStatus::SUCCESS && self.after.expects_failures();
        let is_excused = |test: &str| {
            self.flaky.contains(test)
                || allows_known_failures && self.failed_before(test)
                || is_expected && !passed_before(test)
        };
        let mut failing = self.after.names(Failed);
        failing.retain(|test| !is_excused(test));
        failing
    }

    /// Lets the results of the tests overrule the exit code, where they account for it.
    pub(crate) fn decide(&mut self, allows_known_failures: bool) {
        let (counts, blocking) = (self.after.counts(), self.blocking(allows_known_failures));
        let are_all_named = self.after.names(Failed).len() as u64 == counts.failed;
        let is_success = self.after.result.exit == ExitStatus::SUCCESS;
        if counts.failed > 0 && are_all_named {
            // A run that stopped at an old failure says nothing of the tests behind it.
            let is_whole = self.after.is_complete() && counts.passed > 0;
            let passes = blocking.is_empty() && (is_whole || is_success && self.after.expects_failures());
            self.after.result.pass = (passes != is_success).then_some(passes);
        }
    }

    /// The result for the worker. Failures that are not its doing are named as such, and not described.
    pub fn result(&self, allows_known_failures: bool) -> CheckResult {
        let (mut result, blocking) = (self.after.result.clone(), self.blocking(allows_known_failures));
        let known = ddc_text::some_of(self.known_failing(), 20, ", ");
        if !result.passed() && !blocking.is_empty() {
            if result.output.is_empty() || (blocking.len() as u64) < self.after.counts().failed {
                result.output = self.after.describe_failures(|test| blocking.contains(test));
            }
            if !known.is_empty() {
                let remark =
                    if allows_known_failures { ", and need no fix unless the goal asks for one" } else { "" };
                result.output += &format!("\n\nThese failed before the work too{remark}: {known}");
            }
        }
        result
    }

    /// Old tests that failed, or could not be loaded, and now pass.
    pub(crate) fn fixed(&self) -> BTreeSet<String> {
        let Some(before) = &self.before else { return BTreeSet::new() };
        let was_tried_on_old_code = |test: &str| {
            self.on_old_code.as_ref().is_some_and(|it| it.failing.contains(test) || it.passing.contains(test))
        };
        let unloaded = LoadErrors::of(before);
        let is_fixed = |test: &String| match before.outcome(test) {
            Some(outcome) => {
                outcome == Failed && self.on_old_code.as_ref().is_none_or(|it| !it.passing.contains(test))
            }
            None => {
                before.counts().failed > 0
                    && unloaded.cover(&self.after, test)
                    && !was_tried_on_old_code(test)
            }
        };
        self.steady_passes().filter(|test| is_fixed(test)).cloned().collect()
    }

    /// The tests that pass now, apart from those that may do so by luck.
    pub(crate) fn steady_passes(&self) -> impl Iterator<Item = &String> {
        let passing = self.after.each_test().filter(|(_, test)| test.outcome == Passed);
        passing.map(|(name, _)| name).filter(|name| !self.flaky.contains(*name))
    }

    pub(crate) fn is_new(&self, test: &str) -> bool {
        self.before.as_ref().is_some_and(|before| before.test(test).is_none())
    }

    /// The test's name, unless that would give away something of a hidden check.
    pub fn label<'a>(&self, test: &'a str) -> &'a str {
        if self.after.result.hidden { "a test of a hidden check" } else { test }
    }
}

/// The files that a run could not load. `None` stands for a build that failed as a whole.
pub(crate) struct LoadErrors<'a>(BTreeSet<Option<&'a str>>);

impl<'a> LoadErrors<'a> {
    pub fn of(run: &'a CheckRun) -> Self {
        let errors =
            run.each_test().filter(|(_, test)| test.is_load_error).map(|(_, test)| test.file.as_deref());
        let failed_before_any_test = !run.result.passed() && run.counts() == Default::default();
        Self(errors.chain(failed_before_any_test.then_some(None)).collect())
    }

    /// Whether one of them kept this test of another run from running.
    pub fn cover(&self, other: &CheckRun, test: &str) -> bool {
        let file = other.test(test).and_then(|test| test.file.as_deref());
        self.0.contains(&None) || self.0.contains(&file) || file.is_none() && !self.0.is_empty()
    }
}
