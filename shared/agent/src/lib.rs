//! Coding agents and models behind one trait.

mod api;
mod bill;
mod catalog;
mod channel;
mod claude;
mod cli;
mod codex;
mod command;
mod counter;
mod model;
#[cfg(test)]
mod recordings;
mod registry;
mod roster;
mod runtime;
pub mod schema;
mod state_folder;

pub use api::http_client;
pub use channel::{bridge, call_run_tool};
pub use claude::stream::replay;
pub use counter::{Desk, Mailbox};
pub use model::{Answer, Model};
pub use registry::Registry;
pub use runtime::{Occasion, Request, Workplace};
