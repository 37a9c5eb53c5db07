//! Which of a worker's changes touch what the checks rest on, and how to take just those back.
//!
//! Nothing here accuses anybody. It finds the parts, and the judge then runs the checks without them.

mod additions;
mod calls;
mod inline;
mod layout;
mod make;
mod manifests;
mod names;
mod parts;
mod regions;
mod rust;
mod shell;

pub use calls::Calls;
pub use inline::changed_tests;
pub use names::{is_test_code, is_test_source};
pub use parts::{Part, Survey};
