//! Reads what pytest prints, at any verbosity.

use super::lines::{block_after, counts};
use crate::run::{PartialRun, TestOutcome, TestResult};
use ddc_text::pattern;
use std::collections::{BTreeMap, HashMap};

pub fn read(lines: &[&str]) -> PartialRun {
    let (mut run, mut is_running) = (PartialRun::default(), false);
    // With -v a failed test is named twice.
    let (mut tests, mut details) = (BTreeMap::new(), HashMap::new());
    for (index, &line) in lines.iter().enumerate() {
        let text = line.trim_matches(['=', ' ']);
        if line.starts_with('=') && text == "test session starts" {
            (run.has_seen_runner, is_running) = (true, true);
        } else if is_summary(line, text) {
            let first = run.tests.len();
            run.tests.append(&mut with_details(&mut tests, &details));
            run.add_summary(first, counts(text));
            is_running = false;
        } else if line.starts_with("!!") && pattern!(r"Interrupt|stopping after|Exit:").is_match(line) {
            run.is_cut_short = true;
        } else if line.starts_with('_') && line.ends_with('_') && line.contains("_ ") {
            let block = block_after(lines, index, |line| line.starts_with("__") || line.starts_with("=="));
            let marked = block.lines().filter(|line| line.starts_with(['E', '>']) || line.contains(".py:"));
            let title = line.trim_matches('_').trim();
            let title = ["ERROR collecting ", "ERROR at setup of ", "ERROR at teardown of "]
                .iter()
                .find_map(|start| title.strip_prefix(start))
                .unwrap_or(title);
            details.insert(title, Vec::from_iter(marked).join("\n"));
        } else if let Some(rest) = line.strip_prefix("ImportError while loading conftest '") {
            let file = rest.trim_end_matches(['\'', '.']);
            let detail = block_after(lines, index, str::is_empty);
            run.add(file, TestResult::load_error(detail).in_file(Some(file)));
            (run.has_seen_runner, run.is_cut_short) = (true, true);
        } else if let Some((name, outcome, message)) = result_of(line) {
            let is_load_error = outcome == TestOutcome::Failed && !name.contains("::");
            let result = TestResult { detail: message.to_owned(), is_load_error, ..TestResult::new(outcome) };
            tests.insert(name, result.in_file(name.split("::").next()));
        }
    }
    if is_running {
        run.tests.append(&mut with_details(&mut tests, &details));
        run.is_cut_short = true;
    }
    run
}

fn is_summary(line: &str, text: &str) -> bool {
    !line.starts_with(' ')
        && text.starts_with(|first: char| first.is_ascii_digit() || first == 'n')
        && text.contains(" in ")
        && pattern!(
            r"^(no tests ran|\d+ (passed|failed|skipped|deselected|xfailed|xpassed|errors?|warnings?)(, \d+ [a-z ]+)*)",
            r" in [\d.]+(s| seconds)( \([\d:]+\))?$"
        )
        .is_match(text)
}

fn with_details(
    tests: &mut BTreeMap<&str, TestResult>,
    details: &HashMap<&str, String>,
) -> Vec<(String, TestResult)> {
    let complete = |(name, mut test): (&str, TestResult)| {
        let title = name.split_once("::").map_or(name.to_owned(), |(_, rest)| rest.replace("::", "."));
        if let Some(detail) = details.get(title.as_str()).filter(|detail| !detail.is_empty()) {
            test.detail.clone_from(detail);
        }
        (name.to_owned(), test)
    };
    std::mem::take(tests).into_iter().map(complete).collect()
}

/// Reads `FAILED a.py::test - message` from the short summary, or `a.py::test PASSED [ 50%]` from -v.
fn result_of(line: &str) -> Option<(&str, TestOutcome, &str)> {
    use TestOutcome::{Failed, Passed, Skipped};
    const WORDS: [(&str, TestOutcome); 6] = [
        (" PASSED", Passed),
        (" XPASS", Passed),
        (" FAILED", Failed),
        (" ERROR", Failed),
        (" SKIPPED", Skipped),
        (" XFAIL", Skipped),
    ];
    if !line.contains(".py") || line.starts_with(' ') {
        return None;
    }
    let line = if line.starts_with("[gw") { line.split_once("%] ")?.1 } else { line };
    WORDS.into_iter().find_map(|(word, outcome)| {
        let (name, message) = match line.strip_prefix(&word[1..]).and_then(|rest| rest.strip_prefix(' ')) {
            Some(rest) => rest.split_once(" - ").unwrap_or((rest, "")),
            None => (line.rsplit_once(word)?.0, ""),
        };
        let file = name.split("::").next()?;
        (file.ends_with(".py") && !file.contains(' ')).then_some((name, outcome, message))
    })
}
