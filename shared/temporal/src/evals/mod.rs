//! An evaluation is one job, whose host coordinates it, and each of its runs is another job.
//!
//! A run's workflow is named after its request, so a coordinator that starts afresh is given every result again.

mod caller;
mod cases;
mod host;
mod payload;

pub use caller::evaluate;
pub use host::serve_evals;
