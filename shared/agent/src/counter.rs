//! The tools that ddc itself offers a worker, and the gates on all the others.

use std::cell::RefCell;

use async_trait::async_trait;
use ddc_config::{Capabilities, ToolAccess};
use ddc_core::team::{Packet, Refusal};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::schema;

/// Claude calls this one by itself, before it uses a tool that is set to ask.
pub const PERMIT_TOOL: &str = "permit";

/// The driver's side of a worker's requests. Whatever it cannot find out is a no.
#[async_trait(?Send)]
pub trait ToolHost {
    fn capabilities(&self) -> &Capabilities;
    fn holds_grant(&self, tool: &str) -> bool;
    /// Waits for a person. With `lasts`, a yes is a grant.
    async fn ask_person(&self, tool: &str, detail: &str, lasts: bool) -> bool;

    /// Only a member of a team has one.
    fn mailbox(&self) -> Option<&dyn PacketReceiver> {
        None
    }

    /// False for a role that could do all its work in a plain reply.
    fn needs_tools(&self) -> bool {
        true
    }
}

pub trait PacketReceiver {
    /// Returns what the member is told of its packet.
    fn file(&self, packet: Value) -> Result<Value, Refusal>;
}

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

pub struct Counter<'a> {
    tool_host: &'a dyn ToolHost,
    /// What the worker handed in.
    account: RefCell<Option<String>>,
}

impl<'a> Counter<'a> {
    pub fn new(tool_host: &'a dyn ToolHost) -> Self {
        Self { tool_host, account: RefCell::default() }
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

    /// Every tool costs tokens in every request, so none is offered that could not be used.
    pub fn tools(&self) -> Vec<schema::Tool> {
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
        tools.extend(self.has_gates().then(|| schema::Tool {
            name: PERMIT_TOOL.into(),
            description,
            parameters: json!({"type": "object"}),
        }));
        tools
    }

    /// Either way the text is for the model.
    pub async fn serve(&self, name: &str, mut arguments: Value) -> Result<String, String> {
        if name == PERMIT_TOOL {
            return Ok(self.answer_claude(&arguments).await.to_string());
        }
        self.admit(name, &arguments.to_string()).await?;
        // Models often leave out the wrapper, or the packet.
        if name == Capabilities::HANDOFF && arguments.get("packet").is_none() {
            arguments = json!({"packet": arguments});
        }
        arguments["tool_name"] = name.into();
        let account = match serde_json::from_value(arguments).map_err(|error| error.to_string())? {
            RunTool::CapabilityRequest { tool, reason } => return self.request_grant(&tool, &reason).await,
            RunTool::TeamHandoff { packet } => return self.hand_off(packet),
            RunTool::TasksComplete { summary } => summary,
            RunTool::TasksBlock { reason } => format!("BLOCKED: {reason}"),
        };
        self.account.replace(Some(account));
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

    /// The reply, with whatever was handed in ahead of it.
    pub fn complete(&self, reply: String) -> String {
        self.account
            .take()
            .filter(|account| !reply.contains(account))
            .map_or(reply.clone(), |account| format!("{account}\n\n{reply}"))
    }

    /// Whether a tool may be used now, which may mean waiting for a person.
    pub async fn admit(&self, tool: &str, input: &str) -> Result<(), String> {
        match self.capabilities().gate(tool) {
            ToolAccess::Open => Ok(()),
            ToolAccess::Scoped if self.tool_host.holds_grant(tool) => Ok(()),
            ToolAccess::Scoped => Err(format!("{tool} needs a grant. Ask for one with capability_request.")),
            ToolAccess::Approval if self.tool_host.ask_person(tool, input, false).await => Ok(()),
            ToolAccess::Approval => Err(format!("This use of {tool} was not approved.")),
            ToolAccess::Withheld => Err(format!("{tool} is withheld from this agent.")),
        }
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

    /// Claude also brings here what its own rules would ask about, and nobody is there to say yes to that.
    async fn answer_claude(&self, arguments: &Value) -> Value {
        let (tool, input) = (arguments["tool_name"].as_str().unwrap_or_default(), &arguments["input"]);
        let detail = input["command"].as_str().map_or_else(|| input.to_string(), str::to_owned);
        let admitted = if self.capabilities().gate(tool) == ToolAccess::Open {
            Err("That is not permitted.".into())
        } else {
            self.admit(tool, &detail).await
        };
        match admitted {
            Ok(()) => json!({"behavior": "allow", "updatedInput": input}),
            Err(message) => json!({"behavior": "deny", "message": message}),
        }
    }
}
