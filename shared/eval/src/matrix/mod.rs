//! `--matrix`: measures which model suits which role.

pub mod comparison;
pub mod probe;
mod schedule;
pub mod verifier;
