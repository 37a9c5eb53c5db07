//! A round of a goal that has a team.

use std::collections::BTreeSet;

use async_trait::async_trait;
use ddc_agent::{Caller, Registry, ToolHost};
use ddc_core::evidence::{Digest, ToolCall};
use ddc_core::failure::Failure;
use ddc_core::goal::State;
use ddc_core::team::{GateMeasures, MemberTurn, TeamSpec, VerifierVerdict};
use ddc_core::{Error, Result};
use ddc_event::{Event, Recorder};
use ddc_team::{RoundHost, Team, TeamRound, TeamRoundOutcome};
use ddc_workspace::View;

use crate::admission::{AgentKind, admit_agent};
use crate::intake::team_choice::ModelScores;
use crate::measuring::turns;
use crate::stages::briefing::Briefing;
use crate::stages::context::StageContext;

struct GoalRoundHost<'a> {
    context: &'a StageContext<'a>,
    tool_host: &'a dyn ToolHost,
    round: u32,
}

#[async_trait(?Send)]
impl RoundHost for GoalRoundHost<'_> {
    fn caller(&self) -> Caller<'_> {
        self.context.calls.caller()
    }

    fn tool_host(&self) -> &dyn ToolHost {
        self.tool_host
    }

    fn tool_calls(&self) -> Result<Vec<ToolCall>> {
        self.context.events().tool_calls(self.round)
    }

    fn is_stopping(&self) -> bool {
        self.context.journal.stored().is_ok_and(|state| state.stop.is_some())
    }

    async fn admit(&self) -> Result<Box<dyn std::any::Any>, Failure> {
        let StageContext { home, goal, run, journal, .. } = self.context;
        Ok(Box::new(admit_agent(home, AgentKind::Member, goal, &run.settings, *journal).await?))
    }
}

pub async fn run_team_round(
    context: &StageContext<'_>,
    view: &View,
    spec: &TeamSpec,
    briefing: &Briefing<'_>,
    tool_host: &dyn ToolHost,
    before: Digest,
) -> Result<TeamRoundOutcome, Failure> {
    let (state, settings) = (briefing.state, &context.run.settings);
    let registry = Registry::new(settings)?;
    if let Err(refusal) = ddc_config::recheck_team(spec, &registry) {
        context.journal.record(Event::TeamRefused(refusal.clone()));
        return Err(Error::from(refusal).into());
    }
    let scores = ModelScores::load(&context.home.home, &registry).ok().flatten();
    let (capability_gap, mde) =
        scores.and_then(|scores| scores.advisor().capability_gap(&spec.executor)).unzip();
    let round = TeamRound {
        case_id: None,
        goal_id: &context.goal.id,
        round: state.round(),
        team: &Team::assemble(spec, settings)?,
        contract: &context.contract,
        settings,
        soul: briefing.soul,
        situation: &briefing.for_a_team(),
        measures: GateMeasures {
            rounds_left: Some((state.round_cap + 1).saturating_sub(state.round())),
            capability_gap,
            mde,
            ..GateMeasures::default()
        },
        view,
        dir: context.goal.setup.relative_dir(),
        earlier: &Vec::from_iter(turns(state).take(state.rounds.len())),
        before,
        host: &GoalRoundHost { context, tool_host, round: state.round() },
    };
    ddc_team::run_round(&round, state.team.clone()).await
}

/// Done before the verdict is committed, so that an accepted goal never lacks its archive.
pub fn archive_artifacts(context: &StageContext<'_>, view: &View, state: &State) -> Result<()> {
    let history = context.history(state)?;
    let mut receipts = history.works().flat_map(|work| &work.receipts).peekable();
    if receipts.peek().is_none() {
        return Ok(());
    }
    let setup = &context.goal.setup;
    let folder = context.home.home.attachments(setup.agent.as_deref(), &context.goal.id);
    let files = ddc_team::archive(receipts, view.root(), view.sandbox(), &folder)?;
    if !files.is_empty() {
        context.journal.record(Event::ArtifactsArchived { folder: folder.display().to_string(), files });
    }
    Ok(())
}

/// Planner and executors succeed with the round. The verifier does if it agreed with the judge on the same work.
pub fn record_role_outcomes(context: &StageContext<'_>, round: u32, is_accepted: bool) -> Result<()> {
    let turns =
        context.events().member_turns()?.into_iter().filter(|it| it.round == round && it.turn.is_billed());
    let turns = Vec::from_iter(turns.map(|it| it.turn));
    let was_repaired = turns.iter().any(|turn| turn.repair);
    let outcome = |turn: &MemberTurn| {
        let success = match &turn.opinion {
            Some(opinion) => {
                (!was_repaired).then_some((opinion.verdict == VerifierVerdict::Pass) == is_accepted)?
            }
            None => is_accepted,
        };
        Some((turn.role, turn.runtime.clone(), turn.request_model.clone()?, success))
    };
    let was_a_teams = turns.iter().any(|turn| turn.opinion.is_some());
    for (role, runtime, model, success) in
        BTreeSet::from_iter(turns.iter().filter(|_| was_a_teams).filter_map(outcome))
    {
        context.journal.record(Event::RoleOutcome { role, runtime, model, success });
    }
    Ok(())
}
