//! One change to what the checks rest on, and whether the checks may honestly depend on it.

use std::fmt;
use std::path::Path;

use ddc_core::contract::Contract;
use ddc_core::evidence::CheckResult;
use ddc_text::pattern;
use ddc_workspace::Reversal;

use crate::additions::Addition;
use crate::names;

/// A change to something that the checks rest on.
#[derive(Debug)]
pub struct TestChange {
    pub reversal: Reversal,
    /// The tests, rules or keys in it that changed, where they can be identified.
    pub(crate) details: Vec<String>,
    /// This is set if the change only adds to what was there.
    pub(crate) addition: Option<Addition>,
    /// Whether only layout and imports changed, as a formatter or a linter would ask.
    pub(crate) is_cosmetic: bool,
    pub(crate) role: TestRole,
}

/// What the changed thing is to the checks.
#[derive(Debug)]
pub(crate) enum TestRole {
    /// A file of test cases that a runner runs as a unit.
    Cases,
    /// A helper, a fixture or a golden file.
    Support,
    /// Tests inside a source file. The reversal gives the old code with the new tests.
    Inline(Box<Reversal>),
    /// A hook, a recipe, a manifest, or a file that takes the place of another.
    Harness,
}

impl TestChange {
    pub fn path(&self) -> &Path {
        &self.reversal.change().path
    }

    /// Whether the change is to tests or their data, and not to what runs them.
    pub fn is_test(&self) -> bool {
        !matches!(self.role, TestRole::Harness)
    }

    /// Whether this is a file of test cases that a runner runs as a unit, and that other tests do not import.
    pub fn is_whole_test_file(&self) -> bool {
        matches!(self.role, TestRole::Cases)
    }

    /// Whether nothing was removed or reworded. What was added may still silence a test; see `looks_harmless`.
    pub fn only_adds(&self) -> bool {
        self.addition.is_some()
    }

    /// For a source file with tests in it, undoes the change to its code and keeps the change to its tests.
    /// Any other file holds no code to undo, and gives `None`.
    pub fn onto_old_code(&self) -> Option<Reversal> {
        match &self.role {
            TestRole::Inline(reversal) => Some(Reversal::clone(reversal)),
            _ => None,
        }
    }

    /// The tests, rules or keys in it that changed, where they can be identified.
    pub fn details(&self) -> &[String] {
        &self.details
    }

    pub fn looks_harmless(&self) -> bool {
        self.is_cosmetic || self.addition.as_ref().is_some_and(|addition| !addition.could_silence_tests())
    }

    /// Takes a check that failed without this change. Returns whether it failed because something that a check or a
    /// tool asks for was missing, and not because an old test fails. The goal's wording plays no part.
    pub fn was_asked_for(&self, contract: &Contract, failure: &CheckResult) -> bool {
        let has_failing_test = failure.tests.is_some_and(|tally| tally.failed > 0);
        let reads_as_failing_test =
            pattern!(r"AssertionError|FAIL|not ok|panicked").is_match(&failure.output);
        if self.is_cosmetic
            && failure.output.contains(&names::file_name(self.path()))
            && !has_failing_test
            && !reads_as_failing_test
        {
            return true;
        }
        let Some(addition) = &self.addition else { return false };
        if addition.is_missed_in(&failure.output) || addition.is_requested_by(failure) {
            return true;
        }
        let is_named =
            |file: &String| file.contains('.') && contract.all_checks().any(|check| check.contains(file));
        let found_none = pattern!(r"(?i)no tests? (ran|found|were|files)|Ran 0 tests|collected 0 items")
            .is_match(&failure.output);
        let is_awaited = !addition.extends && (found_none || addition.file.as_ref().is_some_and(is_named));
        // Something else wants the new tests, such as a floor on coverage, if no old test fails without them.
        let is_new_test =
            self.is_test() && addition.adds_cases && (failure.tests.is_some() || !reads_as_failing_test);
        // A file that cannot be loaded counts as a failing test.
        let mends_imports = addition.extends_import_path
            && failure.output.contains("No module named")
            && !failure.output.contains("AssertionError");
        ((is_awaited || is_new_test) && !has_failing_test || mends_imports) && !addition.could_silence_tests()
    }
}

impl fmt::Display for TestChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.reversal.change().summary())?;
        let details = ddc_text::some_of(
            self.details.iter().map(|detail| format!("`{}`", ddc_text::one_line(detail, 80))),
            8,
            ", ",
        );
        if details.is_empty() { Ok(()) } else { write!(f, " ({details})") }
    }
}
