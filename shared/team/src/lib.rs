//! One round of a goal by a team: plan, execute, verify, and one repair. A team changes who does the
//! work. The judge still decides.

mod archive;
mod briefing;
mod execution;
mod mailbox;
mod member;
mod packet_rules;
#[cfg(test)]
mod properties;
mod receipts;
mod round;
mod team;
mod verification;

use ddc_agent::{Caller, ToolHost};
use ddc_config::Settings;
use ddc_core::Result;
use ddc_core::contract::Contract;
use ddc_core::evidence::{Digest, ToolCall};
use ddc_core::failure::Failure;
use ddc_core::team::GateMeasures;
use ddc_workspace::{Span, View};

pub use archive::archive;
pub use packet_rules::{packet_bytes, parse_packet};
pub use round::TeamRoundOutcome;
pub use team::Team;
pub use verification::{Verification, read_opinion};

/// Everything that one round is about.
pub struct TeamRound<'a> {
    pub goal_id: &'a str,
    /// For a round that an eval plays.
    pub case_id: Option<&'a str>,
    pub round: u32,
    pub team: &'a Team,
    pub contract: &'a Contract,
    pub settings: &'a Settings,
    /// The agent's standing instructions.
    pub soul: Option<&'a str>,
    /// The goal, its criteria, and how it stands, as a lone worker would be told.
    pub situation: &'a str,
    /// What the gate needs to know and only the driver does.
    pub measures: GateMeasures,
    pub view: &'a View,
    /// Where commands run, from the root of the view.
    pub dir: &'a std::path::Path,
    /// The work of the rounds before, and the workspace as this one found it.
    pub earlier: &'a [Span],
    pub before: Digest,
    pub driver: &'a dyn RoundHost,
}

/// What a round asks of whoever runs it.
#[async_trait::async_trait(?Send)]
pub trait RoundHost {
    fn caller(&self) -> Caller<'_>;
    fn tool_host(&self) -> &dyn ToolHost;
    /// Those of this round, also from before an interruption.
    fn tool_calls(&self) -> Result<Vec<ToolCall>>;
    /// If so, no further member is started.
    fn is_stopping(&self) -> bool;

    /// Completes when a member may start, with what it must hold until its turn is over.
    async fn admit(&self) -> Result<Box<dyn std::any::Any>, Failure> {
        Ok(Box::new(()))
    }
}
