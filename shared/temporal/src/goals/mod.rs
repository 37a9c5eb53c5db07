//! A goal that is sent to another host is one job, which lasts until the goal ends or pauses.
//!
//! Its host saves a checkpoint after every step. The caller imports the last one, and a host that takes over from a
//! dead one starts from it.

mod caller;
mod host;
mod payload;

pub use caller::GoalDispatcher;
pub use host::serve_goals;
