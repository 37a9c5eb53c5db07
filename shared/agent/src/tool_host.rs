//! What ddc's own tools need from the run that a worker is part of.

use async_trait::async_trait;
use ddc_config::Capabilities;
use ddc_config::Refusal;
use serde_json::Value;

/// Answers a worker's requests on behalf of the run. If it cannot find out whether something is allowed, it refuses.
#[async_trait(?Send)]
pub trait ToolHost {
    fn capabilities(&self) -> &Capabilities;
    fn holds_grant(&self, tool: &str) -> bool;
    /// Asks a person to approve a use of the tool, and waits. If `lasts` is set, an approval becomes a grant.
    async fn ask_person(&self, tool: &str, detail: &str, lasts: bool) -> bool;

    /// The receiver of handoff packets. Only a member of a team has one.
    fn mailbox(&self) -> Option<&dyn PacketReceiver> {
        None
    }

    /// Whether the role needs tools. It does not if it could do all its work in a plain reply.
    fn needs_tools(&self) -> bool {
        true
    }
}

pub trait PacketReceiver {
    /// Accepts or refuses a packet. Returns the receipt that the member is shown.
    fn file(&self, packet: Value) -> Result<Value, Refusal>;
}
