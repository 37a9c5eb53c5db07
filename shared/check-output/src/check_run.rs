//! One run of a check: its exit, and the result of each of its tests.

use std::collections::BTreeSet;

use ddc_core::evidence::{CheckResult, ExitStatus, TestCounts};
use ddc_runners::{TestOutcome, TestResult, TestRun};
use ddc_text::pattern;
use serde::{Deserialize, Serialize};

use crate::feedback;
use crate::fingerprint::fingerprint_output;

/// A longer output is told apart by its ends.
const FINGERPRINTED_BYTES: usize = 1 << 20;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CheckRun {
    pub result: CheckResult,
    /// `None` if no known runner was seen, so that only the exit code counts.
    pub tests: Option<TestRun>,
}

impl CheckRun {
    /// `root` is the project's path as the check saw it. Secrets are masked in all that is kept.
    pub fn new(command: &str, exit: ExitStatus, output: &str, tests: Option<TestRun>, root: &str) -> Self {
        let tests = tests.map(masked);
        let counts = tests.as_ref().map(counts_of);
        let result = CheckResult {
            command: ddc_redact::mask(command).into_owned(),
            exit,
            output: String::new(),
            fingerprint: fingerprint_output(&output[..output.floor_char_boundary(FINGERPRINTED_BYTES)], root),
            tests: counts,
            hidden: false,
            pass: None,
        };
        let mut run = Self { result, tests };
        let is_all_skipped = counts.is_some_and(|it| it.skipped > 0 && it.passed + it.failed == 0);
        let has_swallowed_failure = counts.is_some_and(|it| it.failed > 0) && !run.expects_failures();
        if exit == ExitStatus::SUCCESS && (is_all_skipped || has_swallowed_failure) {
            run.result.pass = Some(false);
        }
        let failures = match run.describe_failures(|_| true) {
            _ if run.result.passed() => String::new(),
            _ if is_all_skipped => "Every test was skipped, so none vouches for the code.".to_owned(),
            none if none.is_empty() => feedback::failure_lines(output),
            failures => failures,
        };
        run.result.output = feedback::with_output(&failures, output);
        run
    }

    /// Whether the command itself deals with failing tests, as `! pytest` and `pytest || pytest --lf` do.
    pub fn expects_failures(&self) -> bool {
        pattern!(r"(^|[\s;&(])(!|if) |\|\||\$\?|\bgrep\b").is_match(&self.result.command)
    }

    /// Each test with its name. There are none if no known runner was seen.
    pub fn each_test(&self) -> impl Iterator<Item = (&String, &TestResult)> {
        self.tests.iter().flat_map(|run| &run.tests)
    }

    pub fn test(&self, name: &str) -> Option<&TestResult> {
        self.tests.as_ref()?.tests.get(name)
    }

    pub fn outcome(&self, name: &str) -> Option<TestOutcome> {
        self.test(name).map(|test| test.outcome)
    }

    pub fn names(&self, outcome: TestOutcome) -> BTreeSet<String> {
        self.each_test().filter(|(_, test)| test.outcome == outcome).map(|(name, _)| name.clone()).collect()
    }

    pub fn counts(&self) -> TestCounts {
        self.result.tests.unwrap_or_default()
    }

    /// Whether every test is known by its name.
    pub fn names_every_test(&self) -> bool {
        self.tests.as_ref().is_some_and(|run| run.unnamed == Default::default())
    }

    /// Whether a run of a few of its tests costs less than the whole.
    pub fn can_be_narrowed(&self) -> bool {
        self.names_every_test() && self.tests.as_ref().is_some_and(|run| run.can_be_narrowed)
    }

    /// Whether a known runner ran, and reached its end.
    pub fn is_complete(&self) -> bool {
        self.tests.as_ref().is_some_and(|run| run.is_complete) && self.result.exit != ExitStatus::TimedOut
    }

    /// Describes the chosen tests among those that failed.
    pub fn describe_failures(&self, is_chosen: impl Fn(&str) -> bool) -> String {
        let failures =
            self.each_test().filter(|(name, it)| it.outcome == TestOutcome::Failed && is_chosen(name));
        feedback::describe_failures(failures)
    }
}

/// Counts the tests in a runner's output. Returns `None` if it is no known runner's.
pub fn count_tests(output: &str) -> Option<TestCounts> {
    ddc_runners::read_output(output).as_ref().map(counts_of)
}

fn counts_of(run: &TestRun) -> TestCounts {
    let named = |outcome| run.tests.values().filter(|test| test.outcome == outcome).count() as u64;
    TestCounts {
        passed: named(TestOutcome::Passed) + run.unnamed.passed,
        failed: named(TestOutcome::Failed) + run.unnamed.failed,
        skipped: named(TestOutcome::Skipped) + run.unnamed.skipped,
    }
}

fn masked(mut run: TestRun) -> TestRun {
    let mask = |text: String| ddc_redact::mask(&text).into_owned();
    for (name, test) in std::mem::take(&mut run.tests) {
        // Masking can give two tests one name, and a failure must not be lost to that.
        let name = mask(name);
        if run.tests.get(&name).is_none_or(|twin| twin.outcome != TestOutcome::Failed) {
            run.tests.insert(name, TestResult { detail: mask(test.detail), ..test });
        }
    }
    run
}
