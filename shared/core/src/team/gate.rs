//! The input and the result of the gate, which decides whether a round is worth a team.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::model::Effort;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum GateMode {
    #[default]
    Auto,
    AlwaysSolo,
    /// For testing: a team forms whatever the signals say, unless confinement is strict.
    AlwaysTeam,
    /// `--team` was given, so the signals and the minimum number of rounds are ignored.
    Requested,
}

#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct GateMeasures {
    pub independent_items: Option<usize>,
    pub dependency_hubs: Option<usize>,
    pub estimated_tokens: Option<u64>,
    pub context_window: Option<u64>,
    /// How far the executor's model is behind the best one, in the same unit as `mde`.
    pub capability_gap: Option<f64>,
    pub mde: Option<f64>,
    pub criteria: Option<usize>,
    pub produces_artifacts: Option<bool>,
    pub rounds_left: Option<u32>,
    pub irreversible: Option<bool>,
    pub plan_pending: Option<bool>,
    pub live_turn: Option<bool>,
    pub sandbox_enabled: Option<bool>,
    pub mode: Option<GateMode>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum GateSignal {
    Bulk,
    ContextOverflow,
    CapabilityGap,
    LongHorizon,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum GateDecision {
    Solo,
    /// The planner runs, and the gate is asked again with what it found.
    GreyBand,
    Team,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum GateReason {
    SandboxEnabled,
    ModeAlwaysSolo,
    ModeAlwaysTeam,
    ChannelSource,
    PlanFirstPending,
    IrreversibleInPlan,
    TeamRequested,
    BudgetRoundsBelowMin,
    DecomposableSignals,
    GreyBandTwoSignals,
    /// The plan that was made in the grey band added no signal.
    GreyBandPlanIndivisible,
    InsufficientSignals,
    /// The budget of spawns cannot pay for a first round.
    TeamBudgetTooSmall,
}

#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct GateRuling {
    pub decision: GateDecision,
    pub reason: GateReason,
    pub signals: Vec<GateSignal>,
    pub effort_hint: Option<Effort>,
    pub measures: GateMeasures,
}
