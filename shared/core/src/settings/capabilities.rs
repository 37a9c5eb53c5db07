//! What an agent may do unasked, what it may reach, and who is told.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Seconds;

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Capabilities {
    pub autonomy_level: Autonomy,
    /// If set, no other tool is offered.
    pub allowed_tools: Option<Vec<String>>,
    pub denied_tools: Vec<String>,
    /// Usable only under a grant.
    pub scoped_tools: Vec<String>,
    /// Each use of these two kinds waits for a person.
    pub approval_required_tools: Vec<String>,
    pub irreversible_tools: Vec<String>,
    pub grant_ttl_secs: Seconds,
    pub approval_ttl_secs: Seconds,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Gate {
    Open,
    Withheld,
    /// Under a grant.
    Scoped,
    /// Each use waits for a person.
    Approval,
}

impl Capabilities {
    /// The tools through which a worker talks to ddc. An allow list need not name them.
    pub const RUN_TOOLS: [&str; 3] = ["tasks_complete", "tasks_block", "capability_request"];

    /// The strictest list that names the tool decides.
    pub fn gate(&self, tool: &str) -> Gate {
        let tool = Self::canonical(tool);
        let is_in = |list: &[String]| list.iter().any(|listed| Self::canonical(listed) == tool);
        let is_allowed =
            Self::RUN_TOOLS.contains(&tool.as_str()) || self.allowed_tools.as_deref().is_none_or(is_in);
        if !is_allowed || is_in(&self.denied_tools) {
            Gate::Withheld
        } else if is_in(&self.approval_required_tools) || is_in(&self.irreversible_tools) {
            Gate::Approval
        } else if is_in(&self.scoped_tools) {
            Gate::Scoped
        } else {
            Gate::Open
        }
    }

    /// Every tool that a list names, but for ddc's own.
    pub fn native_tools_named(&self) -> impl Iterator<Item = &String> {
        let lists =
            [&self.denied_tools, &self.scoped_tools, &self.approval_required_tools, &self.irreversible_tools];
        lists
            .into_iter()
            .chain(&self.allowed_tools)
            .flatten()
            .filter(|tool| !Self::RUN_TOOLS.contains(&Self::canonical(tool).as_str()))
    }

    pub fn canonical(tool: &str) -> String {
        match tool.trim().trim_start_matches("mcp__ddc__").to_lowercase() {
            name if name == "shell" => "bash".into(),
            name => name,
        }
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

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Autonomy {
    /// A person starts every round.
    Operator,
    /// A person approves the start.
    Collaborator,
    Consultant,
    /// A person is asked only when the goal is stuck.
    Approver,
    /// Nobody is asked: a goal that is stuck fails.
    Observer,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Container {
    /// The strict form of confinement.
    pub sandbox_enabled: bool,
    pub writable: Vec<PathBuf>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Notify {
    pub command: Vec<String>,
    /// Secret variables that the command gets.
    pub pass_env: Vec<String>,
    #[serde(alias = "webhook_url")]
    pub webhook: Option<String>,
    /// The variable that holds the webhook's address.
    pub webhook_env: Option<String>,
}
