//! Which of a worker's changes touch what the checks rest on, and how to take just those back.
//!
//! This crate only finds such changes. The judge then runs the checks without them, and rejects the work if they fail.

mod additions;
mod build_files;
mod builds;
mod cases;
mod checkers;
mod classifier;
mod dependencies;
mod inline;
mod layout;
mod make;
mod makefile;
mod manifests;
mod names;
mod regions;
mod runners;
mod rust;
mod shell;
mod silencers;
mod test_change;
mod trees;

pub use cases::changed_tests_in;
pub use classifier::ChangeClassifier;
pub use dependencies::CheckDependencies;
pub use names::{is_test_code, is_test_source};
pub use test_change::TestChange;
