//! Evidence in, verdict out. The cheapest stages run first, and the first rejection ends the review.

mod activity;
mod arbiter;
mod case;
mod diff;
pub mod outcome;
mod panel;
mod reply;
mod review;

use ddc_core::event::Sink;
use ddc_core::settings::Settings;

pub use arbiter::Arbiter;
pub use case::Case;
pub use review::Submission;

pub struct Judge<'a> {
    pub arbiter: &'a Arbiter,
    pub settings: &'a Settings,
    pub sink: &'a dyn Sink,
    /// The goal and round under review, if there is a goal loop.
    pub occasion: Option<(&'a str, u32)>,
}
