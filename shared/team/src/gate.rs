//! Deciding whether a round is worth a team. A signal that was not measured does not fire, so doubt means one worker.

use ddc_core::model::Effort;
use ddc_core::team::{GateDecision, GateMeasures, GateMode, GateReason, GateRuling, GateSignal};

const FEWEST_ROUNDS: u32 = 3;
const FEWEST_ITEMS: usize = 4;
const FEWEST_CRITERIA: usize = 3;

/// Applies the first rule that fits these measures.
pub fn decide_gate(measures: GateMeasures) -> GateRuling {
    use {GateDecision::*, GateReason::*};
    let (signals, is) = (signals(&measures), |flag: Option<bool>| flag == Some(true));
    let (decision, reason) = match measures.mode.unwrap_or_default() {
        _ if is(measures.sandbox_enabled) => (Solo, SandboxEnabled),
        GateMode::AlwaysSolo => (Solo, ModeAlwaysSolo),
        GateMode::AlwaysTeam => (Team, ModeAlwaysTeam),
        _ if is(measures.live_turn) => (Solo, ChannelSource),
        _ if is(measures.plan_pending) => (Solo, PlanFirstPending),
        _ if is(measures.irreversible) => (Solo, IrreversibleInPlan),
        GateMode::Requested => (Team, TeamRequested),
        _ if measures.rounds_left.is_some_and(|left| left < FEWEST_ROUNDS) => (Solo, BudgetRoundsBelowMin),
        _ if signals.len() > 2 => (Team, DecomposableSignals),
        _ if signals.len() == 2 => (GreyBand, GreyBandTwoSignals),
        _ => (Solo, InsufficientSignals),
    };
    let effort_hint = effort_hint(&measures).filter(|_| reason == InsufficientSignals);
    GateRuling { decision, reason, signals, effort_hint, measures }
}

/// Decides again with the plan in the measures. Nothing more can be learnt then, so the grey band means one worker.
pub fn decide_gate_on_plan(measures: GateMeasures) -> GateRuling {
    let (effort_hint, ruling) = (effort_hint(&measures), decide_gate(measures));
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

fn effort_hint(measures: &GateMeasures) -> Option<Effort> {
    (measures.independent_items? <= 1 && measures.produces_artifacts != Some(true)).then_some(Effort::Low)
}

fn signals(measures: &GateMeasures) -> Vec<GateSignal> {
    let overflows = measures
        .estimated_tokens
        .zip(measures.context_window)
        .is_some_and(|(tokens, window)| window > 0 && tokens > window);
    let has_gap = measures.capability_gap.zip(measures.mde).is_some_and(|(gap, mde)| gap > 0.0 && gap >= mde);
    let fired = [
        (
            GateSignal::Bulk,
            measures.independent_items >= Some(FEWEST_ITEMS) && measures.dependency_hubs == Some(0),
        ),
        (GateSignal::ContextOverflow, overflows),
        (GateSignal::CapabilityGap, has_gap),
        (
            GateSignal::LongHorizon,
            measures.criteria >= Some(FEWEST_CRITERIA) && measures.produces_artifacts == Some(true),
        ),
    ];
    fired.into_iter().filter_map(|(signal, fires)| fires.then_some(signal)).collect()
}
