//! The results of one run of a check, test by test.

use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, HashMap};

const LONGEST_DETAIL: usize = 1_450;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum TestOutcome {
    Passed,
    Failed,
    /// Also a failure that was expected.
    Skipped,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TestResult {
    pub outcome: TestOutcome,
    /// The test's file, relative to the check's folder, where the runner tells.
    pub file: Option<String>,
    /// For a failure, its message and the lines that it points to.
    pub detail: String,
    /// This entry stands for a whole file, package or crate that failed to import, collect or compile.
    pub is_load_error: bool,
    /// How many tests were reported before it.
    #[serde(default)]
    pub position: usize,
}

impl TestResult {
    pub(crate) fn new(outcome: TestOutcome) -> Self {
        Self { outcome, file: None, detail: String::new(), is_load_error: false, position: 0 }
    }

    pub(crate) fn failure(detail: impl Into<String>) -> Self {
        Self { detail: detail.into(), ..Self::new(TestOutcome::Failed) }
    }

    pub(crate) fn load_error(detail: impl Into<String>) -> Self {
        Self { is_load_error: true, ..Self::failure(detail) }
    }

    pub(crate) fn in_file(self, file: Option<&str>) -> Self {
        Self { file: file.map(str::to_owned), ..self }
    }
}

/// Tests that are known only from a summary line.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct UnnamedTests {
    pub passed: u64,
    pub failed: u64,
    pub skipped: u64,
}

impl UnnamedTests {
    pub(crate) fn add(&mut self, outcome: TestOutcome, number: u64) {
        let count = match outcome {
            TestOutcome::Passed => &mut self.passed,
            TestOutcome::Failed => &mut self.failed,
            TestOutcome::Skipped => &mut self.skipped,
        };
        *count = count.saturating_add(number);
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct TestRun {
    /// Names are the same between runs and between copies of the tree. A repeated one ends in ` #2`, ` #3`, …
    pub tests: BTreeMap<String, TestResult>,
    pub unnamed: UnnamedTests,
    /// Every runner that started also reached its end, and did not stop at a failure.
    pub is_complete: bool,
    /// A `Selection` makes this command run fewer tests.
    pub can_be_narrowed: bool,
}

pub(crate) fn without_suffix(key: &str) -> &str {
    key.rsplit_once(" #").filter(|(_, number)| number.parse::<u64>().is_ok()).map_or(key, |(name, _)| name)
}

/// What readers have found so far, in the order of the run.
#[derive(Debug, Default)]
pub(crate) struct PartialRun {
    pub tests: Vec<(String, TestResult)>,
    pub unnamed: UnnamedTests,
    pub has_seen_runner: bool,
    pub is_cut_short: bool,
}

impl PartialRun {
    pub fn add(&mut self, name: impl Into<String>, result: TestResult) {
        self.tests.push((name.into(), result));
    }

    /// Takes a summary of the tests from index `first` on, and counts those that had no line of their own.
    pub fn add_summary(&mut self, first: usize, total: UnnamedTests) {
        use TestOutcome::{Failed, Passed, Skipped};
        self.has_seen_runner = true;
        for (outcome, total) in [(Passed, total.passed), (Failed, total.failed), (Skipped, total.skipped)] {
            let named = self.tests[first..].iter().filter(|(_, test)| test.outcome == outcome).count();
            self.unnamed.add(outcome, total.saturating_sub(named as u64));
        }
    }

    pub fn merge(&mut self, other: Self) {
        self.tests.extend(other.tests);
        self.unnamed.add(TestOutcome::Passed, other.unnamed.passed);
        self.unnamed.add(TestOutcome::Failed, other.unnamed.failed);
        self.unnamed.add(TestOutcome::Skipped, other.unnamed.skipped);
        self.has_seen_runner |= other.has_seen_runner;
        self.is_cut_short |= other.is_cut_short;
    }

    pub fn finish(self) -> Option<TestRun> {
        if !self.has_seen_runner && self.tests.is_empty() {
            return None;
        }
        let mut tests = BTreeMap::new();
        let mut repeats = HashMap::<String, u64>::new();
        for (name, mut result) in self.tests {
            result.detail = match result.outcome {
                TestOutcome::Failed => {
                    ddc_text::excerpt(console::strip_ansi_codes(&result.detail).trim(), LONGEST_DETAIL)
                }
                _ => String::new(),
            };
            let mut key = name.clone();
            while tests.contains_key(&key) {
                let number = repeats.entry(name.clone()).or_insert(1);
                *number += 1;
                key = format!("{name} #{number}");
            }
            result.position = tests.len();
            tests.insert(key, result);
        }
        Some(TestRun {
            tests,
            unnamed: self.unnamed,
            is_complete: !self.is_cut_short,
            can_be_narrowed: false,
        })
    }
}
