//! Reads results from what runners print, for when they wrote no report.

mod cargo;
mod family;
pub mod go;
mod java;
mod javascript;
mod lines;
mod nextest;
mod pytest;
mod tap;
#[cfg(test)]
mod tests;
mod unittest;

use crate::run::{PartialRun, TestRun};
pub use family::RunnerFamily;

type OutputReader = fn(&[&str]) -> PartialRun;

const READERS: &[(RunnerFamily, OutputReader)] = &[
    (RunnerFamily::Cargo, cargo::read),
    (RunnerFamily::Cargo, nextest::read),
    (RunnerFamily::Go, go::read),
    (RunnerFamily::Java, java::read_summaries),
    (RunnerFamily::JavaScript, javascript::read),
    (RunnerFamily::NodeTest, javascript::read_node_list),
    (RunnerFamily::NodeTest, tap::read),
    (RunnerFamily::Python, pytest::read),
    (RunnerFamily::Python, unittest::read),
];

/// What does not compile never reaches a hook, and is in no report.
const BUILD_READERS: &[OutputReader] =
    &[cargo::read_build_errors, go::read_build_errors, java::read_build_errors];

/// Reads stdout and stderr alone. Returns `None` if no known runner was seen.
pub fn read_output(output: &str) -> Option<TestRun> {
    read_unreported(output, &[]).finish()
}

pub(crate) fn read_unreported(output: &str, reported: &[RunnerFamily]) -> PartialRun {
    let plain = console::strip_ansi_codes(output);
    let lines = Vec::from_iter(plain.lines().map(str::trim_end));
    let lines = without_captured(
        &lines,
        |line| line.starts_with("--") && line.contains("- Captured "),
        |line| line.starts_with("__") || line.starts_with("==") && line.contains(" summary"),
    );
    // The reader of cargo needs these blocks for its details, and takes no result from them.
    let outside_cargo = without_captured(
        &lines,
        |line| line.starts_with("---- ") && line.ends_with(" stdout ----"),
        |line| line == "failures:",
    );
    let needed = READERS.iter().filter(|(family, _)| !reported.contains(family));
    let needed = needed
        .map(|(family, reader)| reader(if *family == RunnerFamily::Cargo { &lines } else { &outside_cargo }));
    let mut run = PartialRun::default();
    // A stray line, such as `1..3`, does not speak for another runner's run.
    for found in needed.filter(|found| found.has_seen_runner) {
        run.merge(found);
    }
    BUILD_READERS.iter().for_each(|reader| run.merge(reader(&outside_cargo)));
    run
}

/// Leaves out what pytest and libtest show of a failed test's own output, which may be that of another runner.
fn without_captured<'a>(lines: &[&'a str], starts: fn(&str) -> bool, ends: fn(&str) -> bool) -> Vec<&'a str> {
    let mut is_captured = false;
    let is_shown = |line: &&str| {
        is_captured = starts(line) || is_captured && !ends(line);
        !is_captured
    };
    lines.iter().copied().filter(is_shown).collect()
}
