//! Evals and goals on other hosts, through Temporal.
//!
//! Each piece of work is an errand: a workflow of one activity, which is given the hash of a parcel and returns the
//! hash of its result. The activities call the same libraries as a local run, and decide nothing.

mod bulletin;
mod errand;
mod evals;
mod goals;
mod guest;
mod link;
mod shelf;
mod worker;

pub use evals::{evaluate, serve_evals};
pub use goals::{Escort, serve_goals};
pub use worker::Shift;
