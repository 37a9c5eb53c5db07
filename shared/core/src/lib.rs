//! The vocabulary of ddc and its pure decisions. Nothing here reads a clock, a file or the network.

pub mod account;
pub mod assertion;
pub mod call;
pub mod contract;
pub mod dependencies;
pub mod error;
pub mod evidence;
pub mod failure;
pub mod goal;
pub mod interval;
pub mod model;
pub mod proof;
pub mod team;
pub mod usage;
pub mod verdict;

pub use error::{Context, Error, Result};
