//! Making sense of what checks and test runners have reported. Nothing here runs them.

pub mod attempt;
mod check_run;
mod feedback;
mod fingerprint;

pub use check_run::{CheckRun, count_tests};
