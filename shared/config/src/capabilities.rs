//! The `[capabilities]`, `[container]` and `[notify]` tables: tools, confinement and notifications.

use std::path::PathBuf;

use ddc_core::assertion::canonical_tool_name;
use ddc_core::goal::Autonomy;
use ddc_core::team::ToolScope;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::duration::Seconds;

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Capabilities {
    pub autonomy_level: Autonomy,
    /// If set, no other tool is offered.
    pub allowed_tools: Option<Vec<String>>,
    pub denied_tools: Vec<String>,
    /// These tools can be used only while a person has granted them.
    pub scoped_tools: Vec<String>,
    /// Each use of these tools waits for a person's approval.
    pub approval_required_tools: Vec<String>,
    /// Each use of these tools waits for approval too, and a plan that needs one is not given to a team.
    pub irreversible_tools: Vec<String>,
    pub grant_ttl_secs: Seconds,
    pub approval_ttl_secs: Seconds,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ToolAccess {
    Open,
    Withheld,
    /// The tool can be used only while a person has granted it.
    Scoped,
    /// Each use waits for a person.
    Approval,
}

impl Capabilities {
    /// The tools through which a worker talks to ddc. An allow list need not name them.
    pub const RUN_TOOLS: [&str; 4] = ["tasks_complete", "tasks_block", "capability_request", Self::HANDOFF];
    pub const HANDOFF: &str = "team_handoff";
    /// The runtimes' own tools, by claude's names. The last two are offered only if an allow list names them.
    pub const NATIVE_TOOLS: [&str; 8] =
        ["Bash", "Read", "Write", "Edit", "Grep", "Glob", "WebFetch", "WebSearch"];

    pub fn offered(&self) -> impl Iterator<Item = &'static str> {
        let is_offered = |tool: &&str| {
            self.gate(tool) != ToolAccess::Withheld
                && (self.allowed_tools.is_some() || !tool.starts_with("Web"))
        };
        Self::NATIVE_TOOLS.into_iter().filter(is_offered)
    }

    pub fn may_change_files(&self) -> bool {
        self.offered().any(|tool| ["Bash", "Write", "Edit"].contains(&tool))
    }

    /// Restricts these capabilities to a sub-task's scope. A scope can neither add a tool nor remove the handoff tool.
    pub fn narrowed(&self, scope: &ToolScope) -> Self {
        let is_in_scope = |tool: &&str| {
            scope.allowed.iter().any(|allowed| canonical_tool_name(allowed) == canonical_tool_name(tool))
        };
        let allowed = (!scope.allowed.is_empty())
            .then(|| self.offered().filter(is_in_scope).map(str::to_owned).collect());
        let denied = scope.denied.iter().filter(|tool| canonical_tool_name(tool) != Self::HANDOFF);
        Self {
            allowed_tools: allowed.or(self.allowed_tools.clone()),
            denied_tools: self.denied_tools.iter().chain(denied).cloned().collect(),
            ..self.clone()
        }
    }

    /// The strictest list that names the tool decides.
    pub fn gate(&self, tool: &str) -> ToolAccess {
        let tool = canonical_tool_name(tool);
        let is_in = |list: &[String]| list.iter().any(|listed| canonical_tool_name(listed) == tool);
        let is_allowed =
            Self::RUN_TOOLS.contains(&tool.as_str()) || self.allowed_tools.as_deref().is_none_or(is_in);
        if !is_allowed || is_in(&self.denied_tools) {
            ToolAccess::Withheld
        } else if is_in(&self.approval_required_tools) || is_in(&self.irreversible_tools) {
            ToolAccess::Approval
        } else if is_in(&self.scoped_tools) {
            ToolAccess::Scoped
        } else {
            ToolAccess::Open
        }
    }

    /// Returns every tool that one of the lists names, except ddc's own tools.
    pub fn native_tools_named(&self) -> impl Iterator<Item = &String> {
        let lists =
            [&self.denied_tools, &self.scoped_tools, &self.approval_required_tools, &self.irreversible_tools];
        lists
            .into_iter()
            .chain(&self.allowed_tools)
            .flatten()
            .filter(|tool| !Self::RUN_TOOLS.contains(&canonical_tool_name(tool).as_str()))
    }
}

impl Default for Capabilities {
    fn default() -> Self {
        Self {
            autonomy_level: Autonomy::Approver,
            allowed_tools: None,
            denied_tools: vec![],
            scoped_tools: vec![],
            approval_required_tools: vec![],
            irreversible_tools: vec![],
            grant_ttl_secs: Seconds::new(3_600),
            approval_ttl_secs: Seconds::new(3_600),
        }
    }
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ContainerSettings {
    /// Turns on the strict form of confinement.
    pub sandbox_enabled: bool,
    pub writable: Vec<PathBuf>,
    /// Paths that no child may read or write.
    pub hidden: Vec<PathBuf>,
    /// Hidden paths that children may read after all, and sockets that they may connect to.
    pub readable: Vec<PathBuf>,
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct NotifySettings {
    pub command: Vec<String>,
    /// The names of the secret variables that are passed to the command.
    pub pass_env: Vec<String>,
    #[serde(alias = "webhook_url")]
    pub webhook: Option<String>,
    /// The variable that holds the webhook's address.
    pub webhook_env: Option<String>,
}
