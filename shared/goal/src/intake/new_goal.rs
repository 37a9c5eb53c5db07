//! A goal that is ready to be stored.

use ddc_config::Settings;
use ddc_core::call::ModelCall;
use ddc_core::contract::Contract;
use ddc_core::goal::{GoalPolicy, Limits, Setup};
use ddc_event::AgentAssignment;

use crate::intake::team_choice::TeamResolution;

/// A goal that has passed every check that needs no model, and is not yet stored.
pub struct NewGoal {
    pub contract: Contract,
    pub setup: Setup,
    pub limits: Limits,
    pub policy: GoalPolicy,
    pub settings: Settings,
    /// Set if the settings or the flags ask for a team.
    pub team: Option<TeamResolution>,
    pub(crate) assignment: Option<AgentAssignment>,
    /// The calls that were made to choose its agent. They are charged to it once it is stored.
    pub(crate) calls: Vec<ModelCall>,
    /// Whether the operator is told of tests that ddc found.
    pub(crate) tells_of_checks: bool,
}
