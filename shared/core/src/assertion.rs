//! Claims about an agent's run that can be settled without a model. Packets and eval cases both make them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::evidence::ToolCall;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Assertion {
    pub kind: AssertionKind,
    #[schemars(length(max = 80))]
    pub value: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum AssertionKind {
    MustUseTools,
    MustNotUseTools,
    OutputContains,
    OutputNotContains,
}

impl Assertion {
    pub fn is_about_tools(&self) -> bool {
        matches!(self.kind, AssertionKind::MustUseTools | AssertionKind::MustNotUseTools)
    }

    pub fn holds(&self, output: &str, calls: &[ToolCall]) -> bool {
        let is_used = || calls.iter().any(|call| names_tool(&self.value, &call.tool));
        match self.kind {
            AssertionKind::MustUseTools => is_used(),
            AssertionKind::MustNotUseTools => !is_used(),
            AssertionKind::OutputContains => output.contains(&self.value),
            AssertionKind::OutputNotContains => !output.contains(&self.value),
        }
    }

    /// Whether no run could satisfy both.
    pub fn contradicts(&self, other: &Self) -> bool {
        let is_same_subject = if self.is_about_tools() {
            self.value.eq_ignore_ascii_case(&other.value)
        } else {
            self.value == other.value
        };
        self.kind != other.kind && self.is_about_tools() == other.is_about_tools() && is_same_subject
    }
}

impl std::fmt::Display for Assertion {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}: {}", self.kind, self.value)
    }
}

/// An MCP tool answers to its whole name and to the last part of it.
pub fn names_tool(name: &str, tool: &str) -> bool {
    let last_part = tool.rsplit("__").next().unwrap_or(tool);
    [tool, last_part].iter().any(|tool| canonical_tool_name(tool) == canonical_tool_name(name))
}

/// The one name of a tool that runtimes and people spell in several ways.
pub fn canonical_tool_name(tool: &str) -> String {
    match tool.trim().trim_start_matches("mcp__ddc__").to_lowercase() {
        name if name == "shell" => "bash".into(),
        name if name == "apply_patch" => "edit".into(),
        name => name,
    }
}
