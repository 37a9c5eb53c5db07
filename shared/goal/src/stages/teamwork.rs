//! A round of a goal that has a team.

use ddc_agent::{Desk, Registry};
use ddc_core::Result;
use ddc_core::event::{Observation, Sink};
use ddc_core::evidence::{Digest, ToolCall};
use ddc_core::failure::Failure;
use ddc_core::goal::State;
use ddc_core::team::{Measures, Note, Spec};
use ddc_team::{Driver, Mission, Played, Troupe};

use super::Stages;
use crate::briefing::Briefing;
use crate::history::turns;

struct RoundDriver<'a> {
    stages: &'a Stages<'a>,
    desk: &'a dyn Desk,
    round: u32,
}

impl Driver for RoundDriver<'_> {
    fn sink(&self) -> &dyn Sink {
        self.stages.journal
    }

    fn desk(&self) -> &dyn Desk {
        self.desk
    }

    fn tool_calls(&self) -> Result<Vec<ToolCall>> {
        self.stages.goals.tool_calls(&self.stages.goal.id, self.round)
    }

    fn is_stopping(&self) -> bool {
        self.stages.journal.stored().is_ok_and(|state| state.stop.is_some())
    }
}

impl Stages<'_> {
    pub(super) async fn play_as_team(
        &self,
        spec: &Spec,
        briefing: &Briefing<'_>,
        desk: &dyn Desk,
        before: Digest,
    ) -> Result<Played, Failure> {
        let (state, settings) = (briefing.state, &self.kit.settings);
        if let Err(refusal) = spec.recheck(&Registry::new(settings)?) {
            self.journal.observe(Observation::TeamNote(Note::TeamRefused(refusal.clone())));
            return Err(ddc_core::Error::from(refusal).into());
        }
        let mission = Mission {
            goal_id: &self.goal.id,
            round: state.round(),
            troupe: &Troupe::assemble(spec, settings)?,
            contract: &self.contract,
            settings,
            soul: briefing.soul,
            situation: &briefing.for_a_team(),
            measures: Measures {
                rounds_left: Some((state.round_cap + 1).saturating_sub(state.round())),
                ..Measures::default()
            },
            workspace: &self.workspace,
            dir: &self.goal.setup.dir,
            sandbox: &self.kit.sandbox,
            earlier: &Vec::from_iter(turns(state).take(state.rounds.len())),
            before,
            driver: &RoundDriver { stages: self, desk, round: state.round() },
        };
        mission.play(state.team.clone()).await
    }

    /// Done before the verdict is committed, so that an accepted goal never lacks its archive.
    pub(super) fn archive_artifacts(&self, state: &State) -> Result<()> {
        let mut receipts = state.works().flat_map(|work| &work.receipts).peekable();
        if receipts.peek().is_none() {
            return Ok(());
        }
        let setup = &self.goal.setup;
        let folder = self.goals.home.attachments(setup.agent.as_deref(), &self.goal.id);
        let files = ddc_team::archive(receipts, &setup.root, &self.kit.sandbox, &folder)?;
        if !files.is_empty() {
            self.journal.observe(Observation::TeamNote(Note::ArtifactsArchived {
                folder: folder.display().to_string(),
                files,
            }));
        }
        Ok(())
    }
}
