//! Evidence in, verdict out. The cheapest stages run first, and the first rejection ends the review.
//!
//! A caller describes the files with [`JudgedWork`], and passes that to [`Judge::judge`] in a [`ReviewRequest`].
//! `review.rs` holds the order of the stages, and `mechanical.rs` the order of the stages that need no model.

pub mod account;
mod activity;
mod backend;
mod case;
mod cheats;
mod claims;
mod client;
mod contract_args;
mod diff;
mod diff_excerpt;
mod evaluator;
mod external;
#[cfg(test)]
mod fuzzing;
mod gap;
mod integrity;
mod leaks;
mod local;
mod mechanical;
mod outcome;
mod panel;
mod protection;
mod reply;
mod review;
mod stream;
mod work;

pub use activity::digest as tool_digest;
pub use backend::JudgeBackend;
pub use case::{Case, receipt_lines};
pub use contract_args::ContractArgs;
pub use diff_excerpt::fit as fit_diff;
pub use local::LocalProject;
pub use mechanical::ReviewRequest;
pub use reply::{ask_until_readable, json_object_in};
pub use review::{Examined, Judge};
pub use stream::Cases;
pub use work::{JudgedWork, TestApproval};
