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
    let needed = READERS.iter().filter(|(family, _)| !reported.contains(family)).map(|(_, reader)| reader);
    let mut run = PartialRun::default();
    for reader in needed.chain(BUILD_READERS) {
        run.merge(reader(&lines));
    }
    run
}
