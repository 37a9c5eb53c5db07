//! Reads the failures and summaries that jest, vitest, mocha and `node:test` print.

use super::lines::{block_after, counts, number_after};
use crate::run::{PartialRun, TestResult, UnnamedTests};
use ddc_text::pattern;
use std::collections::HashSet;

pub fn read(lines: &[&str]) -> PartialRun {
    let mut run = PartialRun::default();
    // Failures count only once a summary shows whose they are. Jest lists them twice.
    let (mut failures, mut seen, mut jest_file) = (Vec::new(), HashSet::new(), "");
    for (index, &line) in lines.iter().enumerate() {
        let text = line.trim_start();
        let detail = || {
            block_after(lines, index, |line| {
                ["  ● ", "FAIL ", "PASS ", " FAIL ", "⎯", "Test Suites:"]
                    .iter()
                    .any(|start| line.starts_with(start))
            })
        };
        if let Some(rest) = line.strip_prefix("FAIL ") {
            jest_file = rest.split(" (").next().unwrap_or(rest).trim();
        } else if let Some(title) = line.strip_prefix("  ● ").filter(|title| *title != "Console") {
            let (name, result) = match title {
                "Test suite failed to run" => (jest_file.to_owned(), TestResult::load_error(detail())),
                _ => {
                    (format!("{jest_file} > {}", title.replace(" › ", " > ")), TestResult::failure(detail()))
                }
            };
            if seen.insert(name.clone()) {
                failures.push((name, result.in_file(Some(jest_file))));
            }
        } else if let Some(name) = line.strip_prefix(" FAIL  ") {
            failures.push(match name.split_once(" [ ") {
                Some((file, _)) => (file.to_owned(), TestResult::load_error(detail()).in_file(Some(file))),
                None => (name.to_owned(), TestResult::failure(detail()).in_file(name.split(" > ").next())),
            });
        } else if text.starts_with("Tests")
            && pattern!(r"^Tests(: +\d+ .*total|  (\d+ .*\(\d+\)|no tests))$").is_match(text)
        {
            // A file that did not load is not among the tests that the summary counts.
            let (unloaded, failed): (Vec<_>, Vec<_>) =
                failures.drain(..).partition(|(_, test)| test.is_load_error);
            run.tests.extend(unloaded);
            let first = run.tests.len();
            run.tests.extend(failed);
            run.add_summary(first, counts(text));
        } else if text.contains(" passing (") && pattern!(r"^  \d+ passing \(\d+\w+\)$").is_match(line) {
            let summary = format!("{line} {}", block_after(lines, index, str::is_empty).replace('\n', " "));
            run.add_summary(run.tests.len(), counts(&summary));
        }
    }
    run
}

/// Reads the list that `node:test` prints by default.
pub fn read_node_list(lines: &[&str]) -> PartialRun {
    let (mut run, mut total) = (PartialRun::default(), None);
    for (index, line) in lines.iter().enumerate() {
        if line.starts_with("ℹ pass ") {
            let counts = total.get_or_insert_with(UnnamedTests::default);
            let summary = block_after(lines, index, |line| !line.starts_with('ℹ'));
            counts.passed += number_after(line, "pass ");
            counts.failed += number_after(&summary, "fail ") + number_after(&summary, "cancelled ");
            counts.skipped += number_after(&summary, "skipped ") + number_after(&summary, "todo ");
        } else if let Some(title) = line.strip_prefix("✖ ").filter(|_| total.is_some() && index > 0)
            && let Some(place) = lines[index - 1].strip_prefix("test at ")
        {
            let file = place.split(':').next().unwrap_or(place);
            let title = title.rsplit_once(" (").map_or(title, |(title, _)| title);
            let detail = block_after(lines, index, |line| !line.is_empty() && !line.starts_with(' '));
            run.add(format!("{file} > {title}"), TestResult::failure(detail).in_file(Some(file)));
        }
    }
    if let Some(total) = total {
        run.add_summary(0, total);
    }
    run
}
