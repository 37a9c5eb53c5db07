//! The read side: goals as people and scripts see them, and figures over the whole record.
//!
//! Everything here takes a `StoreReader`, and so cannot change a goal.

pub mod calibration;
mod changes;
pub mod cost;
mod gist;
mod junit;
mod markdown;
mod metrics;
mod precedent;
mod record;
pub mod story;
mod summary;

pub use changes::GoalChanges;
pub use gist::{BOOKKEEPING, gist};
pub use junit::{JunitSuite, junit};
pub use markdown::verdict_as_markdown;
pub use metrics::metrics;
pub use precedent::Precedent;
pub use record::{GoalRecord, LoadedGoal};
pub use summary::{branch_as_markdown, summary_of};
