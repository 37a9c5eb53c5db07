//! Coding agents and models behind one trait.

mod acp;
mod api;
mod bill;
mod caller;
mod casting;
mod catalog;
mod channel;
mod claude;
mod cli;
mod codex;
mod command;
mod confinement;
mod counter;
mod gemini;
mod grok;
mod messages;
mod model;
mod opencode;
mod print_mode;
mod qwen;
#[cfg(test)]
mod recordings;
mod registry;
mod roster;
mod runtime;
pub mod schema;
mod tool_names;
mod trouble;

pub use api::http_client;
pub use caller::{Caller, ReplyCache, SpendingLimit};
pub use catalog::BUILT_IN;
pub use channel::{bridge, call_run_tool};
pub use confinement::sandbox;
pub use counter::{PacketReceiver, ToolHost};
pub use messages::replay;
pub use model::{Answer, Model};
pub use registry::Registry;
pub use runtime::{CallScope, ModelRequest, Workplace};
