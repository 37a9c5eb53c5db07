//! Telling a command or a webhook of each change of state, without ever holding up a goal.

pub mod channel;
pub mod notifier;
pub mod wording;
