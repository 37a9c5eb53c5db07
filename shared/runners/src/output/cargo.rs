//! Reads `cargo test`: cargo's headings, libtest's lines and the compiler's errors.

use super::lines::{block_after, counts, number_after};
use crate::run::{PartialRun, TestOutcome, TestResult};
use ddc_text::pattern;
use std::collections::HashMap;

/// The results of one test binary, under libtest's names.
#[derive(Default)]
struct TestBinary<'a> {
    /// Such as `src/lib.rs (calc)` or `tests/api.rs`. With `-q`, cargo does not tell.
    target: Option<String>,
    outcomes: Vec<(&'a str, TestOutcome)>,
    details: HashMap<&'a str, String>,
    /// With `--nocapture`, what a test prints comes between its name and its outcome.
    unfinished: Option<&'a str>,
    is_running: bool,
    /// What failed tests printed comes last, and may look like results.
    is_showing_failures: bool,
}

pub fn read(lines: &[&str]) -> PartialRun {
    let (mut run, mut binary) = (PartialRun::default(), TestBinary::default());
    let mut has_stopped_at_failure = false;
    for (index, &line) in lines.iter().enumerate() {
        if let Some(summary) = line.strip_prefix("test result: ") {
            let first = run.tests.len();
            binary.move_into(&mut run);
            run.add_summary(first, counts(summary));
        } else if let Some(target) = target_of(line) {
            run.is_cut_short |= binary.is_running;
            binary.move_into(&mut run);
            binary.target = target;
        } else if binary.is_showing_failures {
            if let Some(name) = line.strip_prefix("---- ").and_then(|rest| rest.strip_suffix(" stdout ----"))
            {
                let ends = |line: &str| {
                    line.starts_with("---- ") || matches!(line, "failures:" | "stack backtrace:")
                };
                binary.details.insert(name, block_after(lines, index, ends));
            }
        } else if line.starts_with("running ") && pattern!(r"^running \d+ tests?$").is_match(line) {
            run.is_cut_short |= binary.is_running;
            (run.has_seen_runner, binary.is_running) = (true, true);
        } else if let Some(arguments) =
            line.strip_prefix("error: ").and_then(|rest| rest.split_once("test failed, to rerun pass "))
        {
            // The doctests of a single package come last, so nothing is left out after them.
            has_stopped_at_failure = arguments.1 != "`--doc`";
        } else if line.starts_with("error: ")
            && line.ends_with(" failed:")
            && number_after(line, "error: ") > 0
        {
            // Only `--no-fail-fast` lists the targets that failed.
            has_stopped_at_failure = false;
        } else {
            binary.read_line(line);
        }
    }
    run.is_cut_short |= binary.is_running || has_stopped_at_failure;
    // Without a heading or a summary, such lines are from some other program.
    if run.has_seen_runner {
        binary.move_into(&mut run);
    }
    run
}

/// Reads a heading. Doctests need no target, since their names hold their file.
fn target_of(line: &str) -> Option<Option<String>> {
    if line.starts_with("   Doc-tests ") {
        return Some(None);
    }
    let heading = line.strip_prefix("     Running ")?;
    let parts =
        pattern!(r"^(unittests )?(.+\.rs) \((?:.*/)?([^/]+)-[0-9a-f]+(?:\.\w+)?\)$").captures(heading)?;
    Some(Some(parts.get(1).map_or(parts[2].to_owned(), |_| format!("{} ({})", &parts[2], &parts[3]))))
}

fn outcome_of(word: &str) -> Option<TestOutcome> {
    match word.split([',', ' ']).next()? {
        "ok" => Some(TestOutcome::Passed),
        "FAILED" => Some(TestOutcome::Failed),
        "ignored" => Some(TestOutcome::Skipped),
        _ => None,
    }
}

/// A doctest's name without its line, and that line.
fn split_doctest(name: &str) -> Option<(&str, u64)> {
    name.rsplit_once("(line ")
        .map(|(item, _)| (item.trim_end_matches([' ', '-']), number_after(name, "(line ")))
}

impl<'a> TestBinary<'a> {
    fn read_line(&mut self, line: &'a str) {
        if let Some((name, word)) = line.strip_prefix("test ").and_then(|rest| rest.split_once(" ...")) {
            let modes = [" - should panic", " - compile fail", " - compile"];
            let name = modes.iter().find_map(|mode| name.strip_suffix(mode)).unwrap_or(name);
            match outcome_of(word.trim_start()) {
                Some(outcome) => self.outcomes.push((name, outcome)),
                None => self.unfinished = Some(name),
            }
        } else if let Some(name) = line.strip_suffix(" --- FAILED") {
            self.outcomes.push((name, TestOutcome::Failed));
        } else if matches!(line, "failures:" | "successes:") {
            self.is_showing_failures = self.is_running || !self.outcomes.is_empty();
        } else if matches!(line, "ok" | "FAILED") {
            self.outcomes.extend(self.unfinished.take().zip(outcome_of(line)));
        }
    }

    fn move_into(&mut self, run: &mut PartialRun) {
        let Self { target, mut outcomes, mut details, .. } = std::mem::take(self);
        // Doctests of one item differ only by their line, and end in any order.
        outcomes.sort_by_key(|(name, _)| split_doctest(name));
        for (name, outcome) in outcomes {
            let (key, file) = match (split_doctest(name), &target) {
                (Some((item, _)), _) => (format!("{item} (doctest)"), item.split(" - ").next()),
                // A test in a module may be in any file of its target.
                (None, Some(target)) => {
                    let is_in_root = target.ends_with(".rs") && !name.contains("::");
                    (format!("{target} > {name}"), is_in_root.then_some(target.as_str()))
                }
                (None, None) => (name.to_owned(), None),
            };
            let detail = details.remove(name).unwrap_or_default();
            run.add(key, TestResult { detail, ..TestResult::new(outcome) }.in_file(file));
        }
    }
}

pub fn read_build_errors(lines: &[&str]) -> PartialRun {
    let (mut run, mut errors, mut detail) = (PartialRun::default(), Vec::new(), String::new());
    for (index, line) in lines.iter().enumerate() {
        if let Some(rest) = line.strip_prefix("error: could not compile `") {
            let name = rest.split(" due to ").next().unwrap_or(rest).replace('`', "");
            if !errors.is_empty() {
                detail = std::mem::take(&mut errors).join("\n");
            }
            let place = detail.lines().find_map(|line| line.trim_start().strip_prefix("--> "));
            let file = place.and_then(|place| place.split(':').next());
            run.add(name, TestResult::load_error(&detail).in_file(file));
            run.is_cut_short = true;
        } else if (line.starts_with("error[") || line.starts_with("error: ")) && errors.len() < 5 {
            let rest = block_after(lines, index, |line| line.is_empty() || line.starts_with("error"));
            errors.push(format!("{line}\n{rest}"));
        }
    }
    run
}
