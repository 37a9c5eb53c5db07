//! One `[runtimes.NAME]` table.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, strum::Display, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum RuntimeKind {
    Claude,
    Codex,
    Gemini,
    Grok,
    Qwen,
    Opencode,
    Kimi,
    Copilot,
    Vibe,
    Cursor,
    Antigravity,
    Kiro,
    Acp,
    Command,
    OpenaiCompat,
}

/// How ddc's own agent asks a model for its next action.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ToolCalling {
    /// Uses the API's tool calls, and falls back to a forced schema if the model does not support them.
    #[default]
    Auto,
    Schema,
}

/// Which keys apply depends on the kind; the runtime refuses those that do not.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RuntimeDefinition {
    pub kind: Option<RuntimeKind>,
    pub family: Option<String>,
    /// The model to use when none is named.
    pub model: Option<String>,
    pub env: BTreeMap<String, String>,
    /// The names of secret variables to pass on, besides those of the runtime's own vendor.
    pub pass_env: Vec<String>,
    /// Paths that only this runtime may write, such as its own state folder.
    pub writable: Vec<PathBuf>,
    pub program: Option<PathBuf>,
    pub args: Option<Vec<String>>,
    pub command: Option<Vec<String>>,
    /// The program can call `ddc-team handoff`, and so may take a role in a team.
    pub team: Option<bool>,
    pub base_url: Option<String>,
    pub api_key_env: Option<String>,
    pub tool_calling: Option<ToolCalling>,
    pub max_turns: Option<NonZeroU32>,
    /// Further fields for every request, such as `temperature`.
    pub body: Option<serde_json::Map<String, serde_json::Value>>,
}

impl RuntimeDefinition {
    /// Returns a key that is set although a runtime of this kind would not read it.
    pub fn inapplicable_key(&self, kind: RuntimeKind) -> Option<&'static str> {
        let is_api = kind == RuntimeKind::OpenaiCompat;
        let has_command = matches!(kind, RuntimeKind::Command | RuntimeKind::Acp);
        let is_cli = !is_api && !has_command;
        let keys = [
            ("program", self.program.is_some(), is_cli),
            ("args", self.args.is_some(), is_cli),
            ("command", self.command.is_some(), has_command),
            ("writable", !self.writable.is_empty(), !is_api),
            ("team", self.team.is_some(), kind == RuntimeKind::Command),
            ("base_url", self.base_url.is_some(), is_api),
            ("api_key_env", self.api_key_env.is_some(), is_api),
            ("tool_calling", self.tool_calling.is_some(), is_api),
            ("max_turns", self.max_turns.is_some(), is_api),
            ("body", self.body.is_some(), is_api),
        ];
        keys.into_iter().find(|(_, is_set, applies)| *is_set && !applies).map(|(key, ..)| key)
    }
}
