//! Runs suites of cases, and measures which model suits which role.
//!
//! `evaluation` is the entry point. It selects the cases and makes a plan (`single`, `matrix::comparison` or
//! `matrix::probe`). The plan schedules runs, `runner` reuses, budgets and stores each of them, and `report` sums them up.

mod budget;
mod cache;
mod case;
mod checks;
mod context;
mod evaluation;
mod folders;
mod grading;
mod import;
mod matrix;
mod models;
mod monitor;
mod options;
mod remote;
pub mod report;
mod run;
mod runner;
mod scoreboard;
mod selection;
mod single;
mod stats;
mod transcript;
mod trial;

pub use cache::key::CacheKey;
pub use case::{CaseFile, EvalCase};
pub use evaluation::{evaluate, evaluate_cases, perform_request};
pub use import::analyse;
pub use monitor::Monitor;
pub use options::{Analysis, Options};
pub use remote::{RemoteRunner, RunRequest, RunResponse};
pub use run::{RunCharge, RunOutcome};
pub use selection::select_cases;
