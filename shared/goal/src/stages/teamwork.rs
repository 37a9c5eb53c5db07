//! A round of a goal that has a team.

use std::collections::BTreeSet;

use ddc_agent::{Registry, ToolHost};
use ddc_core::Result;
use ddc_core::evidence::{Digest, ToolCall};
use ddc_core::failure::Failure;
use ddc_core::goal::State;
use ddc_core::team::{GateMeasures, MemberTurn, TeamSpec, VerifierVerdict};
use ddc_event::{Event, Recorder};
use ddc_team::{RoundHost, Team, TeamRound, TeamRoundOutcome};

use super::Stages;
use crate::briefing::Briefing;
use crate::guards::Spawn;
use crate::history::turns;
use crate::teaming::Evidence;

struct RoundDriver<'a> {
    stages: &'a Stages<'a>,
    tool_host: &'a dyn ToolHost,
    round: u32,
}

#[async_trait::async_trait(?Send)]
impl RoundHost for RoundDriver<'_> {
    fn caller(&self) -> ddc_agent::Caller<'_> {
        self.stages.journal.caller()
    }

    fn tool_host(&self) -> &dyn ToolHost {
        self.tool_host
    }

    fn tool_calls(&self) -> Result<Vec<ToolCall>> {
        self.stages.goals.tool_calls(&self.stages.goal.id, self.round)
    }

    fn is_stopping(&self) -> bool {
        self.stages.journal.stored().is_ok_and(|state| state.stop.is_some())
    }

    async fn admit(&self) -> Result<Box<dyn std::any::Any>, Failure> {
        let Stages { goals, goal, kit, journal, .. } = self.stages;
        Ok(Box::new(goals.clear_to_start(Spawn::Member, goal, &kit.settings, *journal).await?))
    }
}

impl Stages<'_> {
    pub(super) async fn play_as_team(
        &self,
        spec: &TeamSpec,
        briefing: &Briefing<'_>,
        tool_host: &dyn ToolHost,
        before: Digest,
    ) -> Result<TeamRoundOutcome, Failure> {
        let (state, settings) = (briefing.state, &self.kit.settings);
        let registry = Registry::new(settings)?;
        if let Err(refusal) = ddc_config::recheck_team(spec, &registry) {
            self.journal.record(Event::TeamRefused(refusal.clone()));
            return Err(ddc_core::Error::from(refusal).into());
        }
        let evidence = Evidence::load(&self.goals.home, &registry).ok().flatten();
        let (capability_gap, mde) =
            evidence.and_then(|evidence| evidence.advisor().capability_gap(&spec.executor)).unzip();
        let mission = TeamRound {
            case_id: None,
            goal_id: &self.goal.id,
            round: state.round(),
            team: &Team::assemble(spec, settings)?,
            contract: &self.contract,
            settings,
            soul: briefing.soul,
            situation: &briefing.for_a_team(),
            measures: GateMeasures {
                rounds_left: Some((state.round_cap + 1).saturating_sub(state.round())),
                capability_gap,
                mde,
                ..GateMeasures::default()
            },
            view: &self.view,
            dir: self.goal.setup.relative_dir(),
            earlier: &Vec::from_iter(turns(state).take(state.rounds.len())),
            before,
            driver: &RoundDriver { stages: self, tool_host, round: state.round() },
        };
        mission.play(state.team.clone()).await
    }

    /// Planner and executors succeed with the round. The verifier does if it agreed with the judge on the same work.
    pub(super) fn record_role_outcomes(&self, round: u32, is_accepted: bool) -> Result<()> {
        let turns = self
            .goals
            .role_turns(self.goal)?
            .into_iter()
            .filter(|it| it.round == round && it.turn.is_billed());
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
            self.journal.record(Event::RoleOutcome { role, runtime, model, success });
        }
        Ok(())
    }

    /// Done before the verdict is committed, so that an accepted goal never lacks its archive.
    pub(super) fn archive_artifacts(&self, state: &State) -> Result<()> {
        let mut receipts = state.works().flat_map(|work| &work.receipts).peekable();
        if receipts.peek().is_none() {
            return Ok(());
        }
        let setup = &self.goal.setup;
        let folder = self.goals.home.attachments(setup.agent.as_deref(), &self.goal.id);
        let files = ddc_team::archive(receipts, self.view.root(), self.view.sandbox(), &folder)?;
        if !files.is_empty() {
            self.journal.record(Event::ArtifactsArchived { folder: folder.display().to_string(), files });
        }
        Ok(())
    }
}
