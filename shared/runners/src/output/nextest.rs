//! Reads `cargo nextest run`.

use super::lines::{block_after, counts};
use crate::run::{PartialRun, TestOutcome, TestResult};
use ddc_text::pattern;
use std::collections::BTreeMap;

pub fn read(lines: &[&str]) -> PartialRun {
    let (mut run, mut is_running) = (PartialRun::default(), false);
    // A test has a line for each try, and a failed one has another after the summary.
    let mut tests = BTreeMap::new();
    let mut summary = None;
    for (index, line) in lines.iter().enumerate() {
        if line.starts_with("    Starting ") && pattern!(r"Starting \d+ tests? across ").is_match(line) {
            run.is_cut_short |= is_running;
            finish(&mut run, &mut tests, summary.take());
            (run.has_seen_runner, is_running) = (true, true);
        } else if line.starts_with("     Summary [") && line.contains(" run: ") {
            // A run that was cancelled says `2/5 tests run`.
            run.is_cut_short |= pattern!(r"\] \d+/\d+ test").is_match(line);
            (summary, is_running) = (Some(*line), false);
        } else if let Some((name, outcome)) = status_of(line) {
            let is_news = tests.get(&name).is_none_or(|test: &TestResult| test.outcome != outcome);
            if is_news {
                let ends = |line: &str| {
                    line.starts_with('─') || line.contains("stack backtrace:") || status_of(line).is_some()
                };
                let detail = if outcome == TestOutcome::Failed {
                    block_after(lines, index, ends)
                } else {
                    String::new()
                };
                let detail =
                    detail.split_once("stderr ───").map_or(&*detail, |(_, stderr)| stderr).to_owned();
                tests.insert(name, TestResult { detail, ..TestResult::new(outcome) });
            }
        }
    }
    run.is_cut_short |= is_running;
    if run.has_seen_runner || summary.is_some() {
        finish(&mut run, &mut tests, summary);
    }
    run
}

fn finish(run: &mut PartialRun, tests: &mut BTreeMap<String, TestResult>, summary: Option<&str>) {
    let first = run.tests.len();
    run.tests.extend(std::mem::take(tests));
    if let Some(summary) = summary {
        run.add_summary(first, counts(summary));
    }
}

/// Reads a line such as `PASS [   0.030s] (1/4) calc tests::adds`.
fn status_of(line: &str) -> Option<(String, TestOutcome)> {
    let (status, rest) = line.split_once(" [")?;
    let outcome = match status.rsplit(' ').next()? {
        "PASS" | "LEAK" => TestOutcome::Passed,
        "SKIP" => TestOutcome::Skipped,
        "FAIL" | "TIMEOUT" | "TMT" | "ABORT" | "XFAIL" | "LEAK-FAIL" | "LKFAIL" => TestOutcome::Failed,
        signal if signal.starts_with("SIG") => TestOutcome::Failed,
        _ => return None,
    };
    let rest = rest.split_once("] ")?.1;
    let rest = if rest.starts_with('(') { rest.split_once(") ")?.1 } else { rest };
    let (binary, name) = rest.trim_start().split_once(' ')?;
    Some((format!("{binary} > {name}"), outcome))
}
