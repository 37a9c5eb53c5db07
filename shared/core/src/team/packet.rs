//! The task packet: all that passes from one role to another. It has no field that could hold a transcript.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::fidelity::Fidelity;
use crate::assertion::Assertion;
use crate::model::Role;

// The comments on the fields are published in the schema. The fields that ddc fills in are left out of it.
#[skip_serializing_none]
#[serde_with::apply(Vec => #[serde(default, skip_serializing_if = "Vec::is_empty")])]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Packet {
    /// A short name. Filing it again replaces the packet.
    pub packet_id: String,
    #[schemars(skip)]
    pub goal_id: String,
    #[schemars(skip)]
    pub round: u32,
    #[schemars(skip)]
    pub from_role: Role,
    #[schemars(skip)]
    pub to_role: Role,
    /// What is to be done, or what was done.
    #[schemars(length(max = 1000))]
    pub objective: String,
    #[schemars(with = "FormatKind")]
    pub output_format: OutputFormat,
    /// The id of the packet that this one answers.
    pub parent_packet: Option<String>,
    /// The ids of the sub-tasks that must be finished first.
    pub depends_on: Vec<String>,
    /// The files that were made or changed.
    pub artifacts: Vec<Artifact>,
    pub findings: Vec<PacketFinding>,
    /// Narrows the executor's tools.
    pub tool_scope: Option<ToolScope>,
    /// What must not be done.
    pub boundaries: Vec<String>,
    #[schemars(length(max = 12))]
    pub constraints: Vec<Constraint>,
    #[schemars(length(max = 16))]
    pub audience: Vec<String>,
    pub acceptance: Vec<Assertion>,
    pub acceptance_baseline_ref: Option<String>,
    pub wiki_refs: Vec<String>,
    pub memory_refs: Vec<String>,
    pub state_keys: Vec<String>,
    #[schemars(length(max = 32))]
    pub evidence_index: Vec<String>,
    pub open_questions: Vec<String>,
    pub blockers: Vec<String>,
    pub next_steps: Vec<String>,
    #[schemars(skip)]
    #[serde(default)]
    pub fidelity: Fidelity,
    pub budget: Option<PacketBudget>,
    /// True if the sub-task does something that cannot be undone, such as publishing or sending.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub irreversible: bool,
}

#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OutputFormat {
    pub kind: FormatKind,
    pub schema: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum FormatKind {
    Files,
    Diff,
    Markdown,
    Json,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ToolScope {
    pub allowed: Vec<String>,
    pub denied: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Constraint {
    #[schemars(length(max = 64))]
    pub id: String,
    #[schemars(length(max = 200))]
    pub text: String,
}

#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Artifact {
    pub id: String,
    pub path: Option<String>,
    pub sha256: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PacketFinding {
    pub text: String,
    #[serde(default)]
    pub evidence: Vec<String>,
}

#[skip_serializing_none]
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PacketBudget {
    pub max_turns: Option<u32>,
    pub max_tokens: Option<u64>,
    pub wall_clock_secs: Option<u64>,
    pub max_cost_usd: Option<f64>,
}
