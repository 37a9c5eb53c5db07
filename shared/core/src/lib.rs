//! The vocabulary of ddc and its decisions. But for `document`, nothing here reads a clock, a file or the network.

pub mod account;
pub mod assertion;
pub mod attempt;
pub mod contract;
mod dependencies;
pub mod document;
pub mod error;
pub mod event;
pub mod evidence;
pub mod failure;
pub mod forecast;
#[cfg(test)]
mod fuzzing;
pub mod gap;
pub mod goal;
pub mod interval;
pub mod link;
pub mod matrix;
pub mod model;
pub mod page;
pub mod pattern;
pub mod price;
pub mod prompt;
pub mod secrets;
pub mod settings;
pub mod tally;
pub mod team;
pub mod text;
pub mod usage;
pub mod verdict;

pub use error::{Context, Error, Result};
