//! How far a check got, so that one which lacks a variable can be told from one which fails for a fault in the code.

use ddc_core::evidence::{CheckResult, ExitStatus, TestCounts};
use ddc_text::pattern;

/// The shell puts this before each command that it traces.
pub const TRACE_MARK: &str = "+ddc ";

/// One run of a check.
pub struct CheckAttempt {
    exit: ExitStatus,
    tests: Option<TestCounts>,
    lines: Vec<String>,
    /// The first word of each command that the shell ran, if it was traced.
    steps: Vec<String>,
}

impl CheckAttempt {
    pub fn of(result: &CheckResult) -> Self {
        let (mut lines, mut steps) = (Vec::new(), Vec::new());
        for line in result.output.lines() {
            match line.split_once(TRACE_MARK) {
                Some((_, command)) => steps.extend(command.split(' ').next().map(str::to_owned)),
                None => lines.push(line.to_owned()),
            }
        }
        Self { exit: result.exit, tests: result.tests, lines, steps }
    }

    /// Whether it got as far as judging the code.
    pub fn has_run_tests(&self) -> bool {
        self.tests.is_some_and(|tests| total(tests) > 0) || self.has_failed_an_assertion()
    }

    /// Whether it overcame what stopped `other`, which lacked these variables. Failing in another way does not show that:
    /// a variable may be optional, and switch on more tests or a service that is out of reach.
    pub fn got_further_than(&self, other: &Self, lacking: &[&str]) -> bool {
        if other.exit == ExitStatus::SUCCESS || self.exit == ExitStatus::TimedOut {
            return false;
        } else if self.exit == ExitStatus::SUCCESS {
            return true;
        }
        let [own, others] = [self, other].map(|attempt| attempt.tests.unwrap_or_default());
        if total(own) < total(others) || total(own) == total(others) && own.failed > others.failed {
            return false;
        }
        let asserts = self.has_failed_an_assertion() && !other.has_failed_an_assertion();
        let reaches_the_tests = total(own) > 0 && !other.has_run_tests();
        own.failed < others.failed
            || reaches_the_tests
            || asserts
            || self.has_ceased_to_ask(other, lacking)
            || self.has_passed_a_guard(other)
    }

    fn has_failed_an_assertion(&self) -> bool {
        let assertion = pattern!(r"Assertion|assertion|^E +assert |\b[Ee]xpected\b|^\s*--- FAIL|^not ok ");
        self.lines.iter().any(|line| assertion.is_match(line))
    }

    /// Whether a complaint about a variable is gone. One that does not call itself an error counts only if it ended the run.
    fn has_ceased_to_ask(&self, other: &Self, lacking: &[&str]) -> bool {
        other.lines.iter().enumerate().any(|(position, line)| {
            let is_an_error = pattern!(r"(?i)error|assert|exception|fatal|NotPresent").is_match(line);
            let is_last =
                other.lines[position + 1..].iter().all(|line| pattern!(r"^(make|npm|\s*$)").is_match(line));
            lacking.iter().any(|name| names(line, name))
                && !self.lines.contains(line)
                && !pattern!(r"(?i)warn|skip").is_match(line)
                && (is_an_error || is_last && !other.has_run_tests())
        })
    }

    /// Whether it got past a test in the command that stopped `other`, as in `test -n "$KEY" && ./verify`.
    fn has_passed_a_guard(&self, other: &Self) -> bool {
        let is_a_guard = |step: &String| ["test", "[", "[[", "exit", "printenv"].contains(&step.as_str());
        let has_gone_on = match self.steps.last() {
            Some(last) if is_a_guard(last) => last != "exit" && self.steps.len() > other.steps.len(),
            last => last.is_some(),
        };
        !other.has_run_tests() && other.steps.last().is_some_and(is_a_guard) && has_gone_on
    }
}

fn total(tests: TestCounts) -> u64 {
    tests.passed + tests.failed + tests.skipped
}

/// Whether the text has this variable's name as a word.
pub fn names(text: &str, variable: &str) -> bool {
    let is_in_a_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
    text.match_indices(variable).any(|(start, _)| {
        !text[..start].ends_with(is_in_a_name) && !text[start + variable.len()..].starts_with(is_in_a_name)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::check_run::count_tests;

    fn failure(output: &str) -> CheckAttempt {
        CheckAttempt::of(&CheckResult {
            command: String::new(),
            exit: ExitStatus::Code(1),
            output: output.replace("+ ", TRACE_MARK),
            fingerprint: None,
            tests: count_tests(output),
            hidden: false,
            pass: None,
        })
    }

    #[test]
    fn a_check_that_lacked_a_variable_gets_further_with_it() {
        for (without, with) in [
            ("KeyError: 'DB'\n1 failed in 0.1s", "ConnectionError\n1 failed in 0.1s"),
            ("TypeError: None\n1 failed in 0.1s", "AssertionError\n1 failed in 0.1s"),
            ("no database", "1 failed, 3 passed in 0.1s"),
            ("4 failed in 0.1s", "1 failed, 3 passed in 0.1s"),
            ("set DB first\nmake: *** [test] Error 1", "cannot connect\nmake: *** [test] Error 1"),
            ("+ test -n", "+ test -n x\n+ grep -q a b"),
            ("+ [ -n ]\n+ exit 1", "+ [ -n x ]\n+ grep -q a b"),
        ] {
            assert!(failure(with).got_further_than(&failure(without), &["DB"]), "{without}");
        }
    }

    #[test]
    fn a_check_that_fails_for_the_code_does_not() {
        for (without, with) in [
            ("DB is not set\nAssertionError\n1 failed in 0.1s", "AssertionError\n1 failed in 0.1s"),
            ("DB is not set\nAssertionError\n1 failed in 0.1s", "ConnectionError\n1 failed in 0.1s"),
            ("DB is not set\nSyntaxError", "ConnectionError"),
            ("1 failed, 1 skipped in 0.1s", "2 failed in 0.1s"),
            ("1 failed, 1 skipped in 0.1s", "1 failed, 1 passed in 0.1s"),
            ("1 failed in 0.1s", "1 failed, 2 passed in 0.1s"),
            ("1 failed in 0.1s", "ValueError: DB is malformed"),
            ("+ test -z\n+ test -f a", "+ test -z x"),
            ("+ echo\n+ test -f a", "+ echo x\n+ test -f a"),
        ] {
            assert!(!failure(with).got_further_than(&failure(without), &["DB"]), "{without}");
        }
    }
}
