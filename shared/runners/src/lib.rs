//! Finding a project's test command, and reading the result of each test. Nothing here starts a process.

mod command;
mod files;
mod find;
#[cfg(test)]
mod fixture;
mod go_hook;
mod hooks;
mod junit;
mod narrow_cargo;
mod output;
#[cfg(test)]
mod real_runners;
mod records;
mod reporting;
mod request;
mod run;
#[cfg(test)]
mod tests;

pub use find::{FoundCommand, find_test_command};
pub use output::read_output;
pub use reporting::Reporting;
pub use request::{ReportRequest, Selection};
pub use run::{TestOutcome, TestResult, TestRun, UnnamedTests};
