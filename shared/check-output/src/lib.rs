//! Reading what checks and test runners print. Nothing here runs them.

pub mod attempt;
mod fingerprint;
mod test_counts;

pub use fingerprint::fingerprint_output;
pub use test_counts::count_tests;
