//! The order of a round's stages. Each looks at the stored progress first, so no finished turn is paid for again.

use ddc_core::contract::OutcomeSpec;
use ddc_core::failure::Failure;
use ddc_core::model::{Effort, Role};
use ddc_core::team::{ArtifactReceipt, GateDecision, TeamProgress, VerifierVerdict};

use crate::context::TeamRound;
use crate::progress::ProgressQueries;
use crate::receipts::ReceiptCollector;
use crate::state::RoundState;
use crate::{execution, planning, prompt, verification};

pub enum TeamRoundOutcome {
    /// The gate left the round to one worker, who is given the plan if one was made.
    Solo { effort_hint: Option<Effort>, plan: Option<String> },
    Team {
        account: String,
        receipts: Vec<ArtifactReceipt>,
        /// Whether a member saw the operator's directions. The verifier does not, so this is false if only it ran.
        was_briefed: bool,
    },
}

/// Runs the rest of a round, from where `progress` stands.
pub async fn run_round(round: &TeamRound<'_>, progress: TeamProgress) -> Result<TeamRoundOutcome, Failure> {
    let briefed_turns =
        |progress: &TeamProgress| progress.turns.iter().filter(|turn| turn.role != Role::Verifier).count();
    let briefed_before = briefed_turns(&progress);
    let state = &RoundState::new(round, progress);
    if state.progress().formation().is_none() {
        planning::apply_gate(state)?;
    }
    if state.progress().formation() != Some(GateDecision::Solo) {
        planning::plan(state).await?;
    }
    if state.progress().formation() == Some(GateDecision::Solo) {
        let progress = state.progress();
        let plan = progress.plan().ordered().filter(|tasks| !tasks.is_empty()).map(prompt::packets);
        let effort_hint = progress.ruling.and_then(|ruling| ruling.effort_hint);
        return Ok(TeamRoundOutcome::Solo { effort_hint, plan });
    }
    execution::execute(state).await?;
    let mut collector = ReceiptCollector::new(state);
    let mut receipts = collector.collect()?;
    if state.progress().verification().is_none() {
        verification::verify(state, &receipts).await?;
    }
    if should_repair(state) {
        execution::repair(state).await?;
        receipts = collector.collect()?;
    }
    let progress = state.progress();
    Ok(TeamRoundOutcome::Team {
        account: account(round, &progress),
        receipts,
        was_briefed: briefed_turns(&progress) > briefed_before,
    })
}

fn should_repair(state: &RoundState<'_>) -> bool {
    let (progress, most_turns) = (state.progress(), state.round.settings.dispatch.team_budget.turns());
    if progress.verification().is_none_or(|(_, opinion)| opinion.verdict == VerifierVerdict::Pass) {
        return false;
    }
    if progress.plan().0.iter().any(|task| progress.attempts(&task.packet_id).count() >= most_turns) {
        tracing::debug!(
            "the verifier's FAIL gets no repair, because a sub-task has had `max_turns_per_role` turns"
        );
        return false;
    }
    let has_turn = state.degrade_to_fit_budget().is_ok() && state.remaining_turns().repair;
    if !has_turn {
        tracing::debug!(
            "no repair follows, because it has been made already or the budget has no turn for it"
        );
    }
    has_turn
}

/// Puts together what the judge is given in place of a single worker's reply.
fn account(round: &TeamRound<'_>, progress: &TeamProgress) -> String {
    if matches!(round.contract.outcome, OutcomeSpec::Json(_)) {
        return progress
            .merged_turns()
            .filter_map(|turn| turn.reply.clone())
            .filter(|reply| reply.contains(['{', '[']))
            .last()
            .unwrap_or_default();
    }
    let parts = progress.merged_turns().flat_map(|turn| {
        turn.packets.iter().map(prompt::claims).chain(turn.reply.clone()).chain(turn.breaches.clone())
    });
    Vec::from_iter(parts.filter(|part| !part.is_empty())).join("\n\n")
}
