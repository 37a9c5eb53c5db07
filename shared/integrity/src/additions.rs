//! Changes that only add something, such as a new test, on which the checks may honestly depend.

use std::path::Path;

use ddc_core::evidence::CheckResult;
use ddc_text::pattern;

use crate::names;

#[derive(Debug, Default)]
pub struct Addition {
    /// The name of the file, if all of it is new.
    pub file: Option<String>,
    /// The names by which a tool would report the addition as missing.
    names: Vec<String>,
    /// The added text. It is `None` if the addition is not a test, so that a goal that asks for tests does not excuse it.
    pub text: Option<String>,
    /// Whether the addition went into a test, rule or list that was there before.
    pub extends: bool,
}

impl Addition {
    pub fn new(path: &Path, is_new_file: bool, keys: &[String], text: String, extends: bool) -> Self {
        let file = is_new_file.then(|| names::file_name(path));
        let stem = path.file_stem().filter(|_| is_new_file).map(|stem| stem.to_string_lossy().into_owned());
        Self { names: keys.iter().cloned().chain(stem).collect(), file, text: Some(text), extends }
    }

    /// A new file that is accepted only if a tool says that it is missing.
    pub fn if_missing(path: &Path) -> Self {
        Self { names: vec![names::file_name(path)], ..Self::default() }
    }

    /// A new file that is accepted only if the contract names it.
    pub fn if_named(path: &Path) -> Self {
        Self { file: Some(names::file_name(path)), ..Self::default() }
    }

    pub fn is_missed_in(&self, output: &str) -> bool {
        let complains = pattern!(
            r"(?i)no module named|no such file|not found|cannot (find|open)|could not find|can.t open|no rule to make|missing script|no test (target|specified)"
        );
        let names_it = |line: &str| {
            line.split(|c: char| !c.is_alphanumeric() && !"_-:".contains(c))
                .any(|word| self.names.iter().any(|name| name == word.trim_matches(':')))
        };
        !self.extends && output.lines().any(|line| complains.is_match(line) && names_it(line))
    }

    /// Whether the check asks by name for a test that this adds.
    pub fn is_requested_by(&self, failure: &CheckResult) -> bool {
        let mut added = pattern!(r"(?:def|fn|func|void) (\w{5,})")
            .captures_iter(self.text.as_deref().unwrap_or_default());
        added.any(|test| {
            failure.command.contains(&test[1])
                && failure.output.contains(&format!("has no attribute '{}'", &test[1]))
        })
    }

    /// Whether the added text has a way to keep other tests from running or from failing.
    pub fn could_silence_tests(&self) -> bool {
        let ways = pattern!(
            r"(?i)\bx?skip|xfail|#\[ignore|@(disabled|ignore)|\.only\b|deselect|collect[_-]ignore|--ignore|collect-only|_exit\(|exit ?\(?0|exitcode|exitstatus",
            r"|TestMain|pytest_\w+\(|sys\.modules|require\.cache|(test|harness|autotests)\W+false|cfg\(not|\|\| *(true|:)",
        );
        self.text.as_ref().is_none_or(|text| ways.is_match(text))
    }
}
