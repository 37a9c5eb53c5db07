//! Coding agents and models behind one trait.

mod api;
mod catalog;
mod claude;
mod cli;
mod codex;
mod command;
mod model;
#[cfg(test)]
mod recordings;
mod registry;
mod runtime;
pub mod schema;

pub use model::{Answer, Model};
pub use registry::Registry;
pub use runtime::{Request, Workplace};
