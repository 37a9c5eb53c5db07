//! The first stages of a round: the gate, the planner's turn, and the gate again with the plan.

use ddc_config::PlannedTurns;
use ddc_core::Result;
use ddc_core::assertion::canonical_tool_name;
use ddc_core::contract::OutcomeSpec;
use ddc_core::failure::{Failure, FailureKind};
use ddc_core::model::Role;
use ddc_core::team::{GateDecision, GateMeasures, GateReason, GateRuling, TeamInput, ToolScope};
use ddc_event::Event;

use crate::gate::{decide_gate, decide_gate_on_plan};
use crate::member::{Member, MemberAssignment};
use crate::progress::ProgressQueries;
use crate::prompt;
use crate::state::RoundState;

const BYTES_PER_TOKEN: u64 = 4;
/// A round's estimated length is one reporting interval for each of planning, execution and verification.
const STAGES: f64 = 3.0;

/// Decides between one worker and a team, before any model is called.
pub fn apply_gate(state: &RoundState<'_>) -> Result<()> {
    let round = state.round;
    let (contract, settings) = (round.contract, round.settings);
    let text_bytes = round.view.snapshots().files(round.before)?.text_bytes(round.dir)?;
    let mut ruling = decide_gate(GateMeasures {
        estimated_tokens: Some(text_bytes.saturating_add(round.situation.len() as u64) / BYTES_PER_TOKEN),
        context_window: round.team.context_window,
        criteria: Some(contract.criteria.len()),
        produces_artifacts: Some(
            matches!(contract.outcome, OutcomeSpec::Files(_)) || contract.all_checks().next().is_some(),
        ),
        sandbox_enabled: Some(settings.container.sandbox_enabled),
        mode: Some(round.team.spec.gate),
        ..round.measures.clone()
    });
    let progress = state.progress();
    let fits_budget =
        settings.dispatch.team_budget.degrade_steps(state.remaining_turns(), progress.spawns).is_some();
    // If no team has worked on the goal yet, one worker is better than a pause for lack of budget.
    if ruling.decision != GateDecision::Solo && !fits_budget && !progress.has_formed {
        ruling =
            GateRuling { decision: GateDecision::Solo, reason: GateReason::TeamBudgetTooSmall, ..ruling };
    }
    commit_ruling(state, ruling);
    Ok(())
}

/// Gets a plan if there is none yet, and applies the gate to it if that has not been done.
pub async fn plan(state: &RoundState<'_>) -> Result<(), Failure> {
    if state.progress().plan().0.is_empty() {
        ask_planner(state).await?;
    }
    if let Some(ruling) = state.progress().ruling
        && ruling.measures.independent_items.is_none()
    {
        apply_gate_to_plan(state, ruling.measures);
    }
    Ok(())
}

async fn ask_planner(state: &RoundState<'_>) -> Result<(), Failure> {
    state.degrade_to_fit_budget()?;
    let round = state.round;
    let reserved =
        PlannedTurns { executors: 0, ..state.remaining_turns() }.spawns() + state.progress().spawns;
    let most_tasks = round.settings.dispatch.team_budget.spawns().saturating_sub(reserved).max(1);
    let assignment = MemberAssignment {
        scope: ToolScope { allowed: ["Read", "Grep", "Glob"].map(str::to_owned).to_vec(), denied: vec![] },
        ..MemberAssignment::new(Role::Planner, &round.team.planner, prompt::for_planner(round, most_tasks))
    };
    let mut member = Member::start(state, assignment, round.view)?;
    let reply = member.ask().await?;
    if member.finish(None).packets.is_empty() {
        let message =
            format!("the planner handed off no sub-task. It said: {}", ddc_text::one_line(&reply, 300));
        return Err(Failure::new(FailureKind::NoPlan, message));
    }
    Ok(())
}

fn apply_gate_to_plan(state: &RoundState<'_>, measures: GateMeasures) {
    let (settings, progress) = (state.round.settings, state.progress());
    let plan = progress.plan();
    let is_irreversible = |tool: &String| {
        let mut listed = settings.capabilities.irreversible_tools.iter();
        listed.any(|listed| canonical_tool_name(listed) == canonical_tool_name(tool))
    };
    let irreversible = plan.0.iter().any(|task| {
        task.irreversible || task.tool_scope.iter().flat_map(|scope| &scope.allowed).any(is_irreversible)
    });
    let ruling = decide_gate_on_plan(GateMeasures {
        independent_items: Some(plan.independent_items()),
        dependency_hubs: Some(plan.hubs()),
        irreversible: Some(irreversible),
        ..measures
    });
    let forms_a_team = ruling.decision == GateDecision::Team;
    commit_ruling(state, ruling);
    if forms_a_team {
        let interval = settings.goal_loop.progress_report_minutes;
        let estimated_minutes = (interval > 0.0).then_some(interval * STAGES);
        state.record(Event::TeamRoundStarted { estimated_minutes });
    }
}

fn commit_ruling(state: &RoundState<'_>, ruling: GateRuling) {
    let GateRuling { decision, reason, signals, .. } = &ruling;
    tracing::debug!("the gate decides `{decision}`, for the reason `{reason}`, with the signals {signals:?}");
    state.commit(TeamInput::TeamGate(ruling));
}
