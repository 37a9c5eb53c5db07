//! A goal's story: what was asked, what was done, what was checked, who judged it, and what it cost.
//!
//! `Story` is the one model of it. `ddc-term` renders it as text. `FullStory` adds the diffs and the timeline, and is
//! rendered as Markdown, HTML and JUnit.

mod full;
mod html;
mod markdown;
mod model;
mod next_steps;
mod standing;

pub use full::{FullStory, RoundActivity, round_activities};
pub use model::{Findings, RoundStory, Story};
pub use standing::Standing;
