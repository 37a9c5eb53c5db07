//! The role matrix records how each model did in each role, and advises on roles whose model is unset.

mod advice;
mod file;

pub use advice::{Advisor, Experience};
pub use file::{CellVerdict, Matrix, MatrixCell, MatrixHeader, MatrixWinner, PlannerStatus};
