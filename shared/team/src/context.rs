//! What a caller gives to a team's round, and what the round asks of that caller while it runs.

use ddc_agent::{Caller, ToolHost};
use ddc_config::Settings;
use ddc_core::Result;
use ddc_core::contract::Contract;
use ddc_core::evidence::{Digest, ToolCall};
use ddc_core::failure::Failure;
use ddc_core::team::GateMeasures;
use ddc_workspace::{Span, View};

use crate::models::Team;

/// The input of one round. None of it changes while the round runs.
pub struct TeamRound<'a> {
    pub goal_id: &'a str,
    /// The id of the case, if an eval runs the round.
    pub case_id: Option<&'a str>,
    pub round: u32,
    pub team: &'a Team,
    pub contract: &'a Contract,
    pub settings: &'a Settings,
    /// The agent's standing instructions.
    pub soul: Option<&'a str>,
    /// The goal, its criteria, and how it stands, as a lone worker would be told.
    pub situation: &'a str,
    /// The gate's measures that only the caller knows, such as the number of rounds left.
    pub measures: GateMeasures,
    pub view: &'a View,
    /// The folder in which commands run, relative to the root of the view.
    pub dir: &'a std::path::Path,
    /// The work of the earlier rounds.
    pub earlier: &'a [Span],
    /// The snapshot of the workspace at the start of this round.
    pub before: Digest,
    pub host: &'a dyn RoundHost,
}

/// What a round asks of whoever runs it.
#[async_trait::async_trait(?Send)]
pub trait RoundHost {
    fn caller(&self) -> Caller<'_>;
    fn tool_host(&self) -> &dyn ToolHost;
    /// Returns the tool calls of this round, including any from before an interruption.
    fn tool_calls(&self) -> Result<Vec<ToolCall>>;
    /// Whether a person has stopped the goal, in which case no further member is started.
    fn is_stopping(&self) -> bool;

    /// Completes when a member may start, with a guard that the member holds until its turn is over.
    async fn admit(&self) -> Result<Box<dyn std::any::Any>, Failure> {
        Ok(Box::new(()))
    }
}
