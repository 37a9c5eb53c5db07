//! The part of a check's output that a worker needs: what failed, wherever it was printed.

use ddc_core::evidence::CheckResult;
use ddc_runners::TestResult;
use ddc_text::pattern;

const OUTPUT_BYTES: usize = 6_000;
const FAILURES_BYTES: usize = 4_500;
const MOST_DESCRIBED: usize = 10;
const MOST_NAMED: usize = 40;

/// Each failed test with its message and lines, as far as there is room, and the rest by name.
pub fn describe_failures<'a>(failures: impl Iterator<Item = (&'a String, &'a TestResult)>) -> String {
    let failures = Vec::from_iter(failures);
    let (described, named) = failures.split_at(failures.len().min(MOST_DESCRIBED));
    let heading = |name: &str| format!("{}{}", CheckResult::FAILED, ddc_text::one_line(name, 200));
    let describe = |(name, test): &(&String, &TestResult)| {
        format!(
            "{}\n{}\n",
            heading(name),
            ddc_text::excerpt(test.detail.trim(), FAILURES_BYTES / described.len())
        )
    };
    let rest = ddc_text::some_of(named.iter().map(|(name, _)| heading(name)), MOST_NAMED, "\n");
    (String::from_iter(described.iter().map(describe)) + &rest).trim_end().to_owned()
}

/// `failures` comes first, since an excerpt of the output alone could leave them out.
pub fn with_output(failures: &str, output: &str) -> String {
    if failures.is_empty() {
        return ddc_text::excerpt(output.trim_end(), OUTPUT_BYTES);
    }
    let excerpt = ddc_text::excerpt(output.trim_end(), OUTPUT_BYTES - FAILURES_BYTES);
    format!("{failures}\n\nThe output was:\n{excerpt}")
}

/// For a runner that ddc does not know: the lines of a long output that speak of a failure.
pub fn failure_lines(output: &str) -> String {
    let is_failure = |line: &&str| {
        ["FAIL", "rror", "ERROR", "not ok", "panicked"].iter().any(|word| line.contains(word))
            && pattern!(r"\b(FAIL(ED|URE)?|\w*Error|error|ERROR|not ok|panicked)\b").is_match(line)
    };
    let lines = output.lines().filter(|_| output.len() > OUTPUT_BYTES).filter(is_failure).take(MOST_NAMED);
    let lines = Vec::from_iter(lines.map(|line| ddc_text::one_line(line, 200)));
    ddc_text::excerpt(&lines.join("\n"), FAILURES_BYTES)
}
