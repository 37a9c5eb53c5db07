//! The results of earlier runs, and the keys that they are stored under.

pub mod inputs;
pub mod key;
mod key_v0;
mod key_v1;
pub mod results;
