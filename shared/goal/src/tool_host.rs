//! A worker's requests, put to a person through the store.

use async_trait::async_trait;
use ddc_agent::ToolHost;
use ddc_config::Capabilities;
use ddc_core::Result;
use ddc_core::goal::{Autonomy, GoalPolicy, Input, ToolRequest};
use jiff::Timestamp;

use crate::journal::Journal;

const DETAIL_BYTES: usize = 4_000;

pub struct StoreDesk<'a> {
    pub journal: &'a Journal<'a>,
    pub capabilities: &'a Capabilities,
    pub charter: &'a GoalPolicy,
    /// Executors that work side by side ask one at a time.
    pub turn_to_ask: tokio::sync::Mutex<()>,
}

#[async_trait(?Send)]
impl ToolHost for StoreDesk<'_> {
    fn capabilities(&self) -> &Capabilities {
        self.capabilities
    }

    fn holds_grant(&self, tool: &str) -> bool {
        self.journal.stored().is_ok_and(|state| state.permits.holds(tool, Timestamp::now()))
    }

    async fn ask_person(&self, tool: &str, detail: &str, lasts: bool) -> bool {
        // An observer's goal waits for nobody.
        self.charter.autonomy != Autonomy::Observer
            && self.wait_for_answer(tool, detail, lasts).await.unwrap_or(false)
    }
}

impl StoreDesk<'_> {
    async fn wait_for_answer(&self, tool: &str, detail: &str, lasts: bool) -> Result<bool> {
        let _turn = self.turn_to_ask.lock().await;
        let expires = Timestamp::now().checked_add(self.charter.approval_ttl).unwrap_or(Timestamp::MAX);
        let request = ToolRequest {
            tool: ddc_text::one_line(tool, 100),
            detail: ddc_text::excerpt(detail, DETAIL_BYTES),
            lasts,
            expires,
        };
        self.journal.apply(Input::ApprovalRequested(request))?;
        let is_settled = |state: &ddc_core::goal::State| {
            state.permits.waiting().is_none() || state.stop.is_some() || expires <= Timestamp::now()
        };
        self.journal.until(is_settled).await?;
        let state = self.journal.stored()?;
        if state.permits.waiting().is_some() {
            self.journal.apply(Input::ApprovalExpired {})?;
        }
        Ok(state.permits.is_approved())
    }
}
