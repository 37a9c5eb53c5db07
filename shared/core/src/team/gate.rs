//! The input and the result of the gate, which decides whether a round is worth a team.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::model::Effort;

const FEWEST_ROUNDS: u32 = 3;
const FEWEST_ITEMS: usize = 4;
const FEWEST_CRITERIA: usize = 3;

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

impl GateMeasures {
    pub fn rule(self) -> GateRuling {
        use {GateDecision::*, GateReason::*};
        let (signals, is) = (self.signals(), |flag: Option<bool>| flag == Some(true));
        let (decision, reason) = match self.mode.unwrap_or_default() {
            _ if is(self.sandbox_enabled) => (Solo, SandboxEnabled),
            GateMode::AlwaysSolo => (Solo, ModeAlwaysSolo),
            GateMode::AlwaysTeam => (Team, ModeAlwaysTeam),
            _ if is(self.live_turn) => (Solo, ChannelSource),
            _ if is(self.plan_pending) => (Solo, PlanFirstPending),
            _ if is(self.irreversible) => (Solo, IrreversibleInPlan),
            GateMode::Requested => (Team, TeamRequested),
            _ if self.rounds_left.is_some_and(|left| left < FEWEST_ROUNDS) => (Solo, BudgetRoundsBelowMin),
            _ if signals.len() > 2 => (Team, DecomposableSignals),
            _ if signals.len() == 2 => (GreyBand, GreyBandTwoSignals),
            _ => (Solo, InsufficientSignals),
        };
        let effort_hint = self.effort_hint().filter(|_| reason == InsufficientSignals);
        GateRuling { decision, reason, signals, effort_hint, measures: self }
    }

    /// Once the plan is in the measures there is nothing more to learn, and so no grey band.
    pub fn rule_on_plan(self) -> GateRuling {
        let (effort_hint, ruling) = (self.effort_hint(), self.rule());
        match ruling.decision {
            GateDecision::GreyBand => GateRuling {
                decision: GateDecision::Solo,
                reason: GateReason::GreyBandPlanIndivisible,
                effort_hint,
                ..ruling
            },
            _ => ruling,
        }
    }

    fn effort_hint(&self) -> Option<Effort> {
        (self.independent_items? <= 1 && self.produces_artifacts != Some(true)).then_some(Effort::Low)
    }

    fn signals(&self) -> Vec<GateSignal> {
        let overflows = self
            .estimated_tokens
            .zip(self.context_window)
            .is_some_and(|(tokens, window)| window > 0 && tokens > window);
        let has_gap = self.capability_gap.zip(self.mde).is_some_and(|(gap, mde)| gap > 0.0 && gap >= mde);
        let fired = [
            (
                GateSignal::Bulk,
                self.independent_items >= Some(FEWEST_ITEMS) && self.dependency_hubs == Some(0),
            ),
            (GateSignal::ContextOverflow, overflows),
            (GateSignal::CapabilityGap, has_gap),
            (
                GateSignal::LongHorizon,
                self.criteria >= Some(FEWEST_CRITERIA) && self.produces_artifacts == Some(true),
            ),
        ];
        fired.into_iter().filter_map(|(signal, fires)| fires.then_some(signal)).collect()
    }
}
