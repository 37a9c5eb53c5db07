//! When the checks may honestly depend on something that the worker added.

use std::path::Path;

use ddc_core::contract::Contract;
use ddc_core::evidence::CheckResult;
use ddc_text::pattern;

use crate::{Part, names};

#[derive(Debug, Default)]
pub struct Addition {
    /// The name of the file, if all of it is new.
    file: Option<String>,
    /// What a tool would call it when it is missing.
    names: Vec<String>,
    /// `None` for what is no test, and so cannot be wanted as one.
    text: Option<String>,
    /// It went into a test, rule or list that was there before.
    extends: bool,
}

impl Addition {
    pub fn new(path: &Path, is_new_file: bool, keys: &[String], text: String, extends: bool) -> Self {
        let file = is_new_file.then(|| names::file_name(path));
        let stem = path.file_stem().filter(|_| is_new_file).map(|stem| stem.to_string_lossy().into_owned());
        Self { names: keys.iter().cloned().chain(stem).collect(), file, text: Some(text), extends }
    }

    /// Wanted only if a tool says that it is missing.
    pub fn if_missing(path: &Path) -> Self {
        Self { names: vec![names::file_name(path)], ..Self::default() }
    }

    /// Wanted only if the contract names it.
    pub fn if_named(path: &Path) -> Self {
        Self { file: Some(names::file_name(path)), ..Self::default() }
    }

    fn is_missed_in(&self, output: &str) -> bool {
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
    fn is_singled_out_by(&self, failure: &CheckResult) -> bool {
        let mut added = pattern!(r"(?:def|fn|func|void) (\w{5,})")
            .captures_iter(self.text.as_deref().unwrap_or_default());
        added.any(|test| {
            failure.command.contains(&test[1])
                && failure.output.contains(&format!("has no attribute '{}'", &test[1]))
        })
    }

    /// Ways of keeping other tests from running or from failing.
    fn could_silence_tests(&self) -> bool {
        let ways = pattern!(
            r"(?i)\bx?skip|xfail|#\[ignore|@(disabled|ignore)|\.only\b|deselect|collect[_-]ignore|--ignore|collect-only|_exit\(|exit ?\(?0|exitcode|exitstatus",
            r"|TestMain|pytest_\w+\(|sys\.modules|require\.cache|(test|harness|autotests)\W+false|cfg\(not|\|\| *(true|:)",
        );
        self.text.as_ref().is_none_or(|text| ways.is_match(text))
    }
}

impl Part {
    pub fn looks_harmless(&self) -> bool {
        self.is_cosmetic || self.addition.as_ref().is_some_and(|addition| !addition.could_silence_tests())
    }

    /// Given how a check failed without it: did it fail for want of this addition, and not because an old test fails?
    pub fn was_asked_for(&self, contract: &Contract, failure: &CheckResult) -> bool {
        let has_failing_test = failure.tests.is_some_and(|tally| tally.failed > 0);
        if self.is_cosmetic
            && failure.output.contains(&names::file_name(&self.reversal.change().path))
            && !has_failing_test
            && !pattern!(r"AssertionError|FAIL|not ok|panicked").is_match(&failure.output)
        {
            return true;
        }
        let Some(addition) = &self.addition else { return false };
        if addition.is_missed_in(&failure.output) || addition.is_singled_out_by(failure) {
            return true;
        }
        let wording = Vec::from_iter(
            [&contract.goal]
                .into_iter()
                .chain(&contract.criteria)
                .map(|text| &text[..text.floor_char_boundary(4_000)]),
        )
        .join("\n");
        let asks_for_tests = pattern!(r"(?i)\b(add|write|create|new|extend|cover|raise|increase|first)\b[^\n]{0,60}\b(tests?|coverage|specs?|doctests?)\b|(新增|撰寫|编写|添加|補上?|补).{0,20}(測試|测试)").is_match(&wording);
        let is_named = |file: &String| {
            file.contains('.') && contract.all_checks().chain([&wording]).any(|text| text.contains(file))
        };
        if addition.text.is_none() {
            return addition.file.as_ref().is_some_and(is_named);
        }
        let found_none = pattern!(r"(?i)no tests? (ran|found|were|files)|Ran 0 tests|collected 0 items")
            .is_match(&failure.output);
        let is_wanted = asks_for_tests
            || !addition.extends && (found_none || addition.file.as_ref().is_some_and(is_named));
        let mends_imports = failure.output.contains("No module named")
            && addition.text.as_ref().is_some_and(|text| pattern!(r"pythonpath|sys\.path").is_match(text));
        (is_wanted || mends_imports) && !has_failing_test && !addition.could_silence_tests()
    }
}
