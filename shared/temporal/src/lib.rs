//! Runs evals and goals on other hosts, through Temporal.
//!
//! Each job is a workflow with one activity, which is given the hash of a payload and returns the hash of its result.
//! Both are files in a store that the hosts share. The activities call the same libraries as a local run.

mod caller_settings;
mod connection;
mod evals;
mod goals;
mod shared_store;
mod status;
mod worker;
mod workflow;

pub use evals::{evaluate, serve_evals};
pub use goals::{GoalDispatcher, serve_goals};
pub use worker::WorkerConfig;
