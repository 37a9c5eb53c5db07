//! Evidence in, verdict out. The cheapest stages run first, and the first rejection ends the review.

pub mod account;
mod activity;
mod backend;
mod case;
mod claims;
mod diff;
mod evaluator;
mod external;
#[cfg(test)]
mod fuzzing;
mod gap;
mod hearing;
mod integrity;
mod leaks;
mod outcome;
mod panel;
mod protection;
mod reply;
mod review;
mod stream;
mod submission;
mod terms;

use std::path::Path;

use ddc_agent::{CallScope, Caller};
use ddc_config::Settings;
use ddc_process::Sandbox;

pub use activity::digest as tool_digest;
pub use backend::JudgeBackend;
pub use case::Case;
pub use diff::fit as fit_diff;
pub use reply::json_object_in;
pub use review::Examined;
pub use stream::Cases;
pub use submission::{Submission, WorkHistory, WorkLocation};
pub use terms::ContractArgs;

pub struct Judge<'a> {
    pub backend: &'a JudgeBackend,
    pub settings: &'a Settings,
    pub sandbox: &'a Sandbox,
    pub caller: Caller<'a>,
    /// ddc's home, for an external judge that is ddc too.
    pub home: &'a Path,
    pub scope: CallScope<'a>,
}
