//! The statistics. They know nothing of where a score came from.

mod basics;
mod estimate;
mod race;

pub use basics::{ALPHA, POWER, mean, shuffle};
pub use estimate::{Estimate, EvidenceLabel, UnresolvedReason, anytime_interval};
pub use race::{Race, RaceScore};
