//! Reads the tasks of a plan file, and marks them as done. It does no input or output.

mod commands;
mod draft;
mod format;
mod keys;
mod markdown;
mod model;
mod order;
mod prd;
mod wording;

pub use format::{PlanFormat, read_plan, tick};
pub use model::{LARGEST_PLAN_BYTES, MOST_TASKS, Plan, PlanError, PlanTask};
