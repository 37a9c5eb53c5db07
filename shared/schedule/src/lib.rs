//! Running jobs side by side, sharing a cap among them, and trying a failed one again. The queue of goals, teams and evals all use these.

mod budget;
mod retry;
mod scheduler;

pub use budget::{Budget, Reservation};
pub use retry::{retry, sleep_until};
pub use scheduler::{Backlog, run, run_all, try_run_all};
