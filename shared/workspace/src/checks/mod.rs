//! Running a contract's checks in a view, and explaining the ones that cannot pass.

pub mod diagnosis;
mod mentions;
pub mod results_cache;
pub mod runner;
pub mod withheld;
