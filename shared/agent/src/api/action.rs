//! The actions that the model can ask for, and a lenient parser for them, since small models often malform their
//! requests.

use ddc_config::{Capabilities, ToolAccess};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::run_tools::RunTools;
use crate::schema::{self, ToolDefinition};

// The comments on the variants are the tools' descriptions.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(tag = "tool", rename_all = "snake_case")]
#[schemars(deny_unknown_fields)]
pub enum AgentAction {
    /// Show a text file.
    Read { path: String },
    /// Replace text that occurs exactly once in a file.
    Edit { path: String, old: String, new: String },
    /// Create or overwrite a file.
    Write { path: String, content: String },
    /// Run a shell command and show its output.
    Shell { command: String },
    /// End the work with a final reply.
    Finish { reply: String },
    /// `RunTools` provides this tool's description.
    #[schemars(skip)]
    TeamHandoff { packet: Value },
}

impl AgentAction {
    /// The tools in the form of the chat API. `finish` is left out, since a reply without a tool call ends the work.
    pub fn tool_definitions(run_tools: &RunTools<'_>) -> Value {
        let define = |ToolDefinition { name, description, parameters }| {
            json!({
                "type": "function",
                "function": {"name": name, "description": description, "parameters": parameters},
            })
        };
        Self::offered(run_tools).filter(|tool| tool.name != "finish").map(define).collect()
    }

    pub fn offered(run_tools: &RunTools<'_>) -> impl Iterator<Item = ToolDefinition> {
        let is_offered = |tool: &ToolDefinition| {
            tool.name == "finish" || run_tools.capabilities().gate(&tool.name) != ToolAccess::Withheld
        };
        let handoff = run_tools.tools().into_iter().filter(|tool| tool.name == Capabilities::HANDOFF);
        schema::tools::<Self>("tool").into_iter().filter(is_offered).chain(handoff)
    }

    /// The schema of one step. A server writes the fields in this order, so the model thinks, then names the tool, then
    /// fills it in.
    pub fn step_schema(run_tools: &RunTools<'_>) -> Value {
        let tool_first = |ToolDefinition { name, mut parameters, .. }| {
            parameters["properties"].as_object_mut()?.shift_insert(0, "tool".into(), json!({"const": name}));
            parameters["required"].as_array_mut()?.insert(0, "tool".into());
            Some(parameters)
        };
        let variants = Vec::from_iter(Self::offered(run_tools).filter_map(tool_first));
        json!({
            "type": "object",
            "properties": {"thought": {"type": "string"}, "action": {"anyOf": variants}},
            "required": ["thought", "action"],
            "additionalProperties": false,
        })
    }

    pub fn from_tool_call(function: &Value) -> Result<Self, String> {
        let arguments = match &function["arguments"] {
            Value::String(text) => serde_json::from_str(text).map_err(|error| error.to_string())?,
            object => object.clone(),
        };
        Self::from_arguments(&function["name"], &arguments)
    }

    pub fn from_step(text: &str) -> Result<Self, String> {
        let step = Value::deserialize(&mut serde_json::Deserializer::from_str(text))
            .map_err(|error| error.to_string())?;
        Self::from_arguments(&step["action"]["tool"], &step["action"])
    }

    /// Small models often wrap the arguments in one object too many.
    fn from_arguments(tool: &Value, arguments: &Value) -> Result<Self, String> {
        let outer = arguments.as_object().ok_or("its arguments are not an object")?;
        if tool == Capabilities::HANDOFF {
            let bare = || Value::from_iter(outer.clone().into_iter().filter(|(name, _)| name != "tool"));
            return Ok(Self::TeamHandoff { packet: outer.get("packet").cloned().unwrap_or_else(bare) });
        }
        let mut fields = outer.values().find_map(Value::as_object).unwrap_or(outer).clone();
        fields.insert("tool".into(), tool.clone());
        serde_json::from_value(fields.into()).map_err(|error| error.to_string())
    }

    /// The tool, and what it acts on.
    pub fn summary(&self) -> (&'static str, &str) {
        match self {
            Self::Read { path } => ("read", path),
            Self::Edit { path, .. } => ("edit", path),
            Self::Write { path, .. } => ("write", path),
            Self::Shell { command } => ("shell", command),
            Self::Finish { reply } => ("finish", reply),
            Self::TeamHandoff { packet } => {
                (Capabilities::HANDOFF, packet["packet_id"].as_str().unwrap_or_default())
            }
        }
    }
}
