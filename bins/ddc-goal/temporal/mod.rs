//! Goals on other hosts. Without the cargo feature, the same names refuse with a message.

#[cfg_attr(feature = "temporal", path = "with_temporal.rs")]
#[cfg_attr(not(feature = "temporal"), path = "without_temporal.rs")]
mod build;

pub use build::{TemporalClient, serve};
