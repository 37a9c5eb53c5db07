//! The user's credentials: where tools keep them, and how they are kept from children.

pub mod hidden;
pub mod locations;
mod token_free;
pub mod variables;
mod watched;
