//! Coding agents and models behind one trait.

mod acp;
mod api;
mod call;
mod call_tracker;
mod caller;
mod catalog;
mod channel;
mod claude;
mod cli;
mod codex;
mod command;
mod confinement;
mod factory;
mod failures;
mod gemini;
mod grok;
mod model;
mod opencode;
mod print_mode;
mod qwen;
#[cfg(test)]
mod recordings;
mod registry;
mod reported_usage;
mod run_tools;
mod runtime;
pub mod schema;
mod stream_json;
mod tool_host;
mod tool_names;

pub use api::http_client;
pub use call::{CallScope, ModelRequest, WorkspaceAccess};
pub use caller::{Caller, ReplyCache, SpendingLimit};
pub use catalog::BUILT_IN;
pub use channel::{bridge, call_run_tool};
pub use confinement::sandbox;
pub use model::{Answer, Model};
pub use registry::Registry;
pub use stream_json::replay;
pub use tool_host::{PacketReceiver, ToolHost};
