//! A worker's requests to use a tool, and the grants that it holds.

use std::time::Duration;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::assertion::canonical_tool_name;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Permissions {
    /// A worker asks one thing at a time, so that `approve` can mean only that one.
    pub request: Option<(ToolRequest, Option<bool>)>,
    grants: Vec<(String, Timestamp)>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ToolRequest {
    pub tool: String,
    /// The worker's reason, or the very call that it wants to make.
    pub detail: String,
    /// Whether it asks for a grant, as against a single use.
    pub lasts: bool,
    /// If nobody has answered by this time, it is denied.
    #[schemars(with = "String")]
    pub expires: Timestamp,
}

impl Permissions {
    pub fn waiting(&self) -> Option<&ToolRequest> {
        self.request.as_ref().filter(|(_, answer)| answer.is_none()).map(|(request, _)| request)
    }

    pub fn is_approved(&self) -> bool {
        matches!(self.request, Some((_, Some(true))))
    }

    pub fn holds(&self, tool: &str, now: Timestamp) -> bool {
        self.grants.iter().any(|(granted, expires)| {
            canonical_tool_name(granted) == canonical_tool_name(tool) && now < *expires
        })
    }

    pub(super) fn grant(&mut self, tool: &str, expires: Timestamp) {
        self.grants.push((tool.to_owned(), expires));
    }

    pub(super) fn answer(&mut self, approves: bool, now: Timestamp, grant_ttl: Duration) -> Option<()> {
        let request = self.waiting().filter(|request| !approves || now < request.expires)?.clone();
        if approves && request.lasts {
            self.grant(&request.tool, after(now, grant_ttl));
        }
        self.request = Some((request, Some(approves)));
        Some(())
    }

    pub(super) fn revoke(&mut self) {
        *self = Self::default();
    }
}

/// The time after a wait, or the latest time that there is.
pub(super) fn after(now: Timestamp, wait: Duration) -> Timestamp {
    now.checked_add(wait).unwrap_or(Timestamp::MAX)
}
