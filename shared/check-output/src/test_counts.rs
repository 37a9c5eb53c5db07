//! How many tests ran, read from the closing lines of pytest, unittest, cargo, node, jest, vitest and Maven.

use ddc_core::evidence::TestCounts;
use ddc_text::pattern;

/// Adds up the summary lines of a test runner's output. Returns `None` if there is none.
pub fn count_tests(output: &str) -> Option<TestCounts> {
    let could_sum_up = |line: &&str| {
        ["pass", "fail", "Fail", "skip", "Ran ", "no tests"].iter().any(|word| line.contains(word))
    };
    let (mut passed, mut failed, mut skipped, mut found) = (0i64, 0i64, 0i64, false);
    for line in output.lines().filter(|line| line.len() < 200).filter(could_sum_up).map(str::trim) {
        let number = |pattern: &pattern::Regex| -> i64 {
            pattern.captures_iter(line).filter_map(|count| count[1].parse::<u32>().ok()).map(i64::from).sum()
        };
        let (now_passed, now_failed) =
            if pattern!(r"^test result: |^Tests:? +\d|^=* ?(\d+ \w+|no tests ran).* in [\d.]+s")
                .is_match(line)
            {
                (number(pattern!(r"(\d+) passed")), number(pattern!(r"(\d+) failed")))
            } else if pattern!(r"^(#|ℹ) (pass|fail|skipped) \d+$").is_match(line) {
                (number(pattern!(r"pass (\d+)")), number(pattern!(r"fail (\d+)")))
            } else if pattern!(r"^Ran \d+ tests? in |^(OK|FAILED) \(|^\[\w+\] Tests run: [\w:, ]+$")
                .is_match(line)
            {
                // These give the total first, and then what has to be taken from it.
                let failures = number(pattern!(r"(?i)(?:failures|errors)(?:=|: )(\d+)"));
                (
                    number(pattern!(r"(?:Ran|run:) (\d+)"))
                        - failures
                        - number(pattern!(r"(?i)skipped(?:=|: )(\d+)")),
                    failures,
                )
            } else {
                continue;
            };
        skipped += number(pattern!(r"(\d+) (?:skipped|xfailed|ignored)"))
            + number(pattern!(r"(?i)skipped(?:=|: | )(\d+)"));
        (passed, failed, found) = (passed + now_passed, failed + now_failed, true);
    }
    found.then(|| TestCounts {
        passed: passed.max(0).unsigned_abs(),
        failed: failed.unsigned_abs(),
        skipped: skipped.unsigned_abs(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_each_runner() {
        for output in [
            "FAILED test_a.py::test_b - assert 1\n1 failed, 3 passed, 2 skipped in 0.03s",
            "===== 1 failed, 3 passed in 61.20s (0:01:01) =====",
            "Ran 6 tests in 0.001s\n\nFAILED (failures=1, skipped=2)",
            "test result: ok. 2 passed; 0 failed; 1 ignored\ntest result: FAILED. 1 passed; 1 failed; 0 ignored",
            "# tests 4\n# pass 3\n# fail 1",
            "Test Suites: 1 failed, 1 total\nTests:       1 failed, 3 passed, 4 total",
            "[ERROR] Tests run: 4, Failures: 1, Errors: 0, Skipped: 0, Time elapsed: 0.1 s <<< FAILURE!\n[ERROR] Tests run: 4, Failures: 1, Errors: 0, Skipped: 0",
        ] {
            assert_eq!(
                count_tests(output).map(|tally| (tally.passed, tally.failed)),
                Some((3, 1)),
                "{output}"
            );
        }
        assert_eq!(count_tests("no tests ran in 0.01s"), Some(TestCounts::default()));
        assert_eq!(count_tests("1 passed, 2 skipped in 0.01s").unwrap().skipped, 2);
        assert_eq!(count_tests("the build failed"), None);
    }
}
