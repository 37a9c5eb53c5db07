//! A worker's requests to use a tool, put to a person through the store.

use async_trait::async_trait;
use ddc_agent::ToolHost;
use ddc_config::Capabilities;
use ddc_core::Result;
use ddc_core::goal::{Autonomy, GoalPolicy, Input, State, ToolRequest};
use jiff::Timestamp;

use crate::journal::Journal;

const DETAIL_BYTES: usize = 4_000;

pub struct OperatorApprovals<'a> {
    pub journal: &'a Journal<'a>,
    pub capabilities: &'a Capabilities,
    pub policy: &'a GoalPolicy,
    /// Executors that work side by side ask one at a time.
    pub turn_to_ask: tokio::sync::Mutex<()>,
}

#[async_trait(?Send)]
impl ToolHost for OperatorApprovals<'_> {
    fn capabilities(&self) -> &Capabilities {
        self.capabilities
    }

    fn holds_grant(&self, tool: &str) -> bool {
        self.journal.stored().is_ok_and(|state| state.permissions.holds(tool, Timestamp::now()))
    }

    async fn ask_person(&self, tool: &str, detail: &str, lasts: bool) -> bool {
        // At the autonomy level `observer` no person is asked, so the answer is no.
        self.policy.autonomy != Autonomy::Observer
            && self.wait_for_answer(tool, detail, lasts).await.unwrap_or(false)
    }
}

impl OperatorApprovals<'_> {
    async fn wait_for_answer(&self, tool: &str, detail: &str, lasts: bool) -> Result<bool> {
        let _turn = self.turn_to_ask.lock().await;
        let expires = Timestamp::now().checked_add(self.policy.approval_ttl).unwrap_or(Timestamp::MAX);
        let request = ToolRequest {
            tool: ddc_text::one_line(tool, 100),
            detail: ddc_text::excerpt(detail, DETAIL_BYTES),
            lasts,
            expires,
        };
        self.journal.apply(Input::ApprovalRequested(request))?;
        let is_settled = |state: &State| {
            state.permissions.waiting().is_none() || state.stop.is_some() || expires <= Timestamp::now()
        };
        self.journal.until(is_settled).await?;
        let state = self.journal.stored()?;
        if state.permissions.waiting().is_some() {
            self.journal.apply(Input::ApprovalExpired {})?;
        }
        Ok(state.permissions.is_approved())
    }
}
