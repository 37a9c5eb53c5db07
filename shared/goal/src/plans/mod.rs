//! Plans: a file of tasks becomes goals, and is ticked as they are accepted.

mod earlier_work;
pub mod intake;
mod json_lines;
pub mod progress;
pub mod source;
pub mod tick;
