//! The tools that ddc itself offers a worker, and the permission checks on the runtime's tools.

use std::cell::RefCell;

use ddc_config::{Capabilities, Refusal, ToolAccess};
use ddc_core::team::Packet;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::schema;
use crate::tool_host::ToolHost;

/// claude calls this tool by itself before it uses a tool that needs permission.
pub const PERMIT_TOOL: &str = "permit";

// The comments on the variants are the tools' descriptions.
#[derive(Deserialize, JsonSchema)]
#[serde(tag = "tool_name", rename_all = "snake_case")]
enum RunTool {
    /// Hand in your account of the work. A judge, not this call, decides whether it is done.
    TasksComplete { summary: String },
    /// Say what stops you that is outside your reach.
    TasksBlock { reason: String },
    /// Ask a person to grant a tool for this goal, and wait for the answer.
    CapabilityRequest { tool: String, reason: String },
    /// Pass one packet to the next role. Nothing else that you write reaches it.
    TeamHandoff {
        #[schemars(with = "Packet")]
        packet: Value,
    },
}

pub struct RunTools<'a> {
    tool_host: &'a dyn ToolHost,
    /// The summary or the reason for being blocked that the worker has submitted.
    submitted: RefCell<Option<String>>,
}

impl<'a> RunTools<'a> {
    pub fn new(tool_host: &'a dyn ToolHost) -> Self {
        Self { tool_host, submitted: RefCell::default() }
    }

    pub fn capabilities(&self) -> &Capabilities {
        self.tool_host.capabilities()
    }

    /// Whether some tool of the runtime's own has to ask before each use.
    pub fn has_gates(&self) -> bool {
        let capabilities = self.capabilities();
        capabilities
            .native_tools_named()
            .any(|tool| matches!(capabilities.gate(tool), ToolAccess::Scoped | ToolAccess::Approval))
    }

    /// The tools to offer. Every tool costs tokens in every request, so one that could not be used is left out.
    pub fn tools(&self) -> Vec<schema::ToolDefinition> {
        let has_use = |name: &str| match name {
            "capability_request" => !self.capabilities().scoped_tools.is_empty(),
            Capabilities::HANDOFF => self.tool_host.mailbox().is_some(),
            _ => self.tool_host.mailbox().is_none(),
        };
        let mut tools = schema::tools::<RunTool>("tool_name");
        tools.retain(|tool| {
            self.capabilities().gate(&tool.name) != ToolAccess::Withheld && has_use(&tool.name)
        });
        let description = "Used by the runtime. Do not call it.".to_owned();
        tools.extend(self.has_gates().then(|| schema::ToolDefinition {
            name: PERMIT_TOOL.into(),
            description,
            parameters: json!({"type": "object"}),
        }));
        tools
    }

    /// Runs one of ddc's tools. Both the answer and the error are texts for the model.
    pub async fn serve(&self, name: &str, mut arguments: Value) -> Result<String, String> {
        if name == PERMIT_TOOL {
            return Ok(self.answer_claude(&arguments).await.to_string());
        }
        self.authorize(name, &arguments.to_string()).await?;
        // Models often send the packet's fields without the `packet` wrapper.
        if name == Capabilities::HANDOFF && arguments.get("packet").is_none() {
            arguments = json!({"packet": arguments});
        }
        arguments["tool_name"] = name.into();
        let submitted = match serde_json::from_value(arguments).map_err(|error| error.to_string())? {
            RunTool::CapabilityRequest { tool, reason } => return self.request_grant(&tool, &reason).await,
            RunTool::TeamHandoff { packet } => return self.hand_off(packet),
            RunTool::TasksComplete { summary } => summary,
            RunTool::TasksBlock { reason } => format!("BLOCKED: {reason}"),
        };
        self.submitted.replace(Some(submitted));
        Ok("Recorded. End your turn now.".into())
    }

    fn hand_off(&self, packet: Value) -> Result<String, String> {
        let filed = self
            .tool_host
            .mailbox()
            .ok_or_else(Refusal::outside_a_team)
            .and_then(|mailbox| mailbox.file(packet));
        filed.map(|receipt| receipt.to_string()).map_err(|refusal| refusal.as_answer("ok").to_string())
    }

    /// Puts the summary that the worker submitted, if any, in front of its final reply.
    pub fn with_summary(&self, reply: String) -> String {
        self.submitted
            .take()
            .filter(|submitted| !reply.contains(submitted))
            .map_or(reply.clone(), |submitted| format!("{submitted}\n\n{reply}"))
    }

    /// Checks whether a tool may be used now, which may mean waiting for a person.
    pub async fn authorize(&self, tool: &str, input: &str) -> Result<(), String> {
        let decision = match self.capabilities().gate(tool) {
            ToolAccess::Open => Ok(()),
            ToolAccess::Scoped if self.tool_host.holds_grant(tool) => Ok(()),
            ToolAccess::Scoped => Err(format!("{tool} needs a grant. Ask for one with capability_request.")),
            ToolAccess::Approval if self.tool_host.ask_person(tool, input, false).await => Ok(()),
            ToolAccess::Approval => Err(format!("This use of {tool} was not approved.")),
            ToolAccess::Withheld => Err(format!("{tool} is withheld from this agent.")),
        };
        decision.inspect_err(|reason| tracing::debug!("a tool call is refused: {reason}"))
    }

    pub async fn request_grant(&self, tool: &str, reason: &str) -> Result<String, String> {
        match self.capabilities().gate(tool) {
            ToolAccess::Withheld => {
                Err(format!("{tool} is withheld from this agent, and cannot be granted."))
            }
            ToolAccess::Open | ToolAccess::Approval => Ok(format!("{tool} needs no grant.")),
            ToolAccess::Scoped
                if self.tool_host.holds_grant(tool)
                    || self.tool_host.ask_person(tool, reason, true).await =>
            {
                Ok(format!("{tool} is granted."))
            }
            ToolAccess::Scoped => Err(format!("{tool} was not granted.")),
        }
    }

    /// Answers claude's permission prompt. claude also sends what its own rules would ask about; nobody is there to
    /// approve that, so it is denied.
    async fn answer_claude(&self, arguments: &Value) -> Value {
        let (tool, input) = (arguments["tool_name"].as_str().unwrap_or_default(), &arguments["input"]);
        let detail = input["command"].as_str().map_or_else(|| input.to_string(), str::to_owned);
        let admitted = if self.capabilities().gate(tool) == ToolAccess::Open {
            Err("That is not permitted.".into())
        } else {
            self.authorize(tool, &detail).await
        };
        match admitted {
            Ok(()) => json!({"behavior": "allow", "updatedInput": input}),
            Err(message) => json!({"behavior": "deny", "message": message}),
        }
    }
}
