//! Evidence in, verdict out. The cheapest stages run first, and the first rejection ends the review.

mod activity;
mod arbiter;
mod case;
mod claims;
mod diff;
mod evaluator;
mod external;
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

use ddc_agent::Occasion;
use ddc_core::event::Sink;
use ddc_core::settings::Settings;
use ddc_process::Sandbox;

pub use activity::digest as tool_digest;
pub use arbiter::Arbiter;
pub use case::Case;
pub use diff::fit as fit_diff;
pub use reply::json_object_in;
pub use review::Examined;
pub use stream::Cases;
pub use submission::{History, Site, Submission};
pub use terms::Terms;

pub struct Judge<'a> {
    pub arbiter: &'a Arbiter,
    pub settings: &'a Settings,
    pub sandbox: &'a Sandbox,
    pub sink: &'a dyn Sink,
    /// ddc's home, for an external judge that is ddc too.
    pub home: &'a Path,
    pub occasion: Occasion<'a>,
}
