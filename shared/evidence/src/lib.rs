//! Finding a project's tests, running them on old and new files, and saying what that proves.
//!
//! | Run | Code | Tests | File |
//! |---|---|---|---|
//! | Before and after | old, then new | old, then new | `before_and_after.rs`, with `flakes.rs` |
//! | Crossed | new | old | `old_tests.rs`, with `vanished.rs` |
//! | Crossed | old | new | `old_code.rs` |
//!
//! `comparison.rs` holds the results of one check, and `proof.rs` sums up those of all.

mod before_and_after;
mod comparison;
mod flakes;
mod old_code;
mod old_tests;
mod opening;
mod project_checks;
mod proof;
mod selection;
mod vanished;
mod versions;

pub use before_and_after::{compare_with_start, first_failure, run_before};
pub use comparison::Comparison;
pub use old_code::try_new_tests;
pub use old_tests::{HiddenFailure, OldTestsRun, run_old_tests};
pub use opening::{OpeningRun, keep_results, opening_runs};
pub use project_checks::{ProjectChecks, TestSearch, found_check_notice};
pub use proof::proof_of;
pub use vanished::{Vanished, vanished_tests};
pub use versions::{Versions, old_version};
