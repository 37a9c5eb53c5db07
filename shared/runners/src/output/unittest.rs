//! Reads what unittest prints, with or without `-v`.

use super::lines::{block_after, number_after};
use crate::run::{PartialRun, TestOutcome, TestResult, UnnamedTests};
use ddc_text::pattern;
use std::collections::BTreeMap;

pub fn read(lines: &[&str]) -> PartialRun {
    let (mut run, mut tests) = (PartialRun::default(), BTreeMap::new());
    // unittest counts each subtest that fails, and the fixtures that do, but neither among the tests run.
    let (mut failures_shown, mut fixtures) = (0, 0);
    for (index, &line) in lines.iter().enumerate() {
        let heading =
            ["FAIL: ", "ERROR: ", "UNEXPECTED SUCCESS: "].iter().find_map(|start| line.strip_prefix(start));
        if let Some((name, is_load_error)) = heading.and_then(name_of) {
            let ends = |line: &str| line.starts_with("=====") || line.starts_with("Ran ");
            let block = block_after(lines, index, ends);
            let detail = Vec::from_iter(block.lines().filter(|line| !line.starts_with("-----"))).join("\n");
            failures_shown += 1;
            fixtures += u64::from(line.contains(": setUp") || line.contains(": tearDown"));
            tests.insert(name, TestResult { is_load_error, ..TestResult::failure(detail) });
        } else if let Some((test, word)) = line.rsplit_once(" ... ") {
            let outcome = match word {
                "ok" => TestOutcome::Passed,
                _ if word.starts_with("skipped") || word == "expected failure" => TestOutcome::Skipped,
                _ => continue,
            };
            // A docstring takes a line of its own, after the name.
            if let Some((name, _)) = name_of(test).or_else(|| name_of(lines[index.checked_sub(1)?])) {
                tests.insert(name, TestResult::new(outcome));
            }
        } else if line.starts_with("Ran ") && pattern!(r"^Ran \d+ tests? in [\d.]+s$").is_match(line) {
            let verdict = lines[index + 1..].iter().take(2).find(|line| !line.is_empty()).unwrap_or(&"");
            let verdict = verdict.replace("expected failures", "expected");
            let number = |label| number_after(&verdict, label);
            let failures = number("failures=") + number("errors=") + number("successes=");
            let named = tests.values().filter(|test| test.outcome == TestOutcome::Failed).count() as u64;
            let failed = named + failures.saturating_sub(failures_shown);
            let skipped = number("skipped=") + number("expected=");
            let passed = (number_after(line, "Ran ") + fixtures).saturating_sub(failed + skipped);
            let first = run.tests.len();
            run.tests.extend(std::mem::take(&mut tests));
            run.add_summary(first, UnnamedTests { passed, failed, skipped });
            (failures_shown, fixtures) = (0, 0);
        }
    }
    if !tests.is_empty() {
        run.tests.extend(tests);
        (run.has_seen_runner, run.is_cut_short) = (true, true);
    }
    run
}

/// Reads `test_add (tests.test_calc.T.test_add)`, and says whether it stands for a module that did not load.
fn name_of(description: &str) -> Option<(String, bool)> {
    let (method, rest) = description.split_once(" (")?;
    let scope = rest.split_once(')')?.0;
    let is_dotted =
        |text: &str| !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || "._".contains(c));
    if !is_dotted(method) || !is_dotted(scope) || !scope.contains('.') && !method.ends_with("Module") {
        return None;
    }
    if scope.starts_with("unittest.loader.") {
        return Some((method.to_owned(), true));
    }
    // Before Python 3.11, the brackets hold only the class.
    let class = scope.strip_suffix(&format!(".{method}")).unwrap_or(scope);
    Some((format!("{class}.{method}"), false))
}
