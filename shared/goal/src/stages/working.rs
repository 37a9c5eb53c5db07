//! The worker's turn, and measuring what it did.

use ddc_agent::{Answer, CallScope, Model, ModelRequest, Registry, Workplace};
use ddc_config::LedgerMode;
use ddc_core::account::WorkerAccount;
use ddc_core::evidence::Digest;
use ddc_core::failure::{Failure, FailureKind};
use ddc_core::goal::{Baseline, Direction, Effect, Input, State, Work};
use ddc_core::model::{Effort, Role};
use ddc_core::{Context, Result};
use ddc_event::{Event, Recorder};
use ddc_team::TeamRoundOutcome;
use ddc_workspace::{Span, Workspace};

use super::gathering::Gathered;
use super::landing::Landing;
use super::{Stages, runner};
use crate::GoalModels;
use crate::briefing::Briefing;
use crate::guards::Spawn;
use crate::history::turns;
use crate::tool_host::StoreDesk;

impl Stages<'_> {
    pub(super) async fn work(
        &mut self,
        state: &State,
        baseline: &Baseline,
        before: Digest,
    ) -> Result<Input, Failure> {
        let (setup, mut left_over) = (&self.goal.setup, None);
        if let Some(parts) = state.parts_of_round() {
            match self.gather(state, parts).await? {
                Gathered::All(accounts) => {
                    let work = self
                        .end_turn(
                            state,
                            before,
                            Work {
                                account: WorkerAccount { reply: accounts, ..WorkerAccount::default() },
                                ..Work::default()
                            },
                        )
                        .await?;
                    return Ok(Input::WorkFinished { work, directions_shown: 0 });
                }
                Gathered::AllBut(parts) => left_over = Some(parts),
            }
        }
        let forecast = self
            .kit
            .settings
            .task_forward_model
            .enabled
            .then(|| self.goals.forecast(self.goal, state, self.journal));
        let advice = forecast.transpose()?.map(|forecast| forecast.advice()).unwrap_or_default();
        let soul = setup.agent.as_deref().map(|agent| self.goals.home.soul(agent)).transpose()?.flatten();
        let briefing = Briefing {
            id: &self.goal.id,
            contract: &self.contract,
            settings: &self.kit.settings,
            state,
            baseline,
            soul: soul.as_deref(),
            directions: &self.directions(state)?,
            advice: &advice,
        };
        let tool_host = StoreDesk {
            journal: self.journal,
            capabilities: &self.kit.settings.capabilities,
            charter: &state.charter,
            turn_to_ask: Default::default(),
        };
        let played = match &setup.team {
            Some(spec) => self.play_as_team(spec, &briefing, &tool_host, before).await?,
            None => TeamRoundOutcome::Solo { effort_hint: None, plan: left_over },
        };
        let directions_shown = if matches!(played, TeamRoundOutcome::Team { was_briefed: false, .. }) {
            0
        } else {
            state.steering.len()
        };
        let (reply, receipts) = match played {
            TeamRoundOutcome::Team { account, receipts, .. } => (account, receipts),
            TeamRoundOutcome::Solo { effort_hint, plan } => {
                (self.work_alone(&briefing, &tool_host, plan.as_deref(), effort_hint).await?, vec![])
            }
        };
        let account = self.read_account(&reply, state)?;
        let work = self.end_turn(state, before, Work { account, receipts, ..Work::default() }).await?;
        Ok(Input::WorkFinished { work, directions_shown })
    }

    /// Their secrets are masked from now on, since the worker may repeat them.
    fn directions(&self, state: &State) -> Result<Vec<String>> {
        let true_text = |direction: &Direction| {
            let Some(id) = direction.unmasked() else { return Ok(direction.text().to_owned()) };
            let text = String::from_utf8(self.view.workspace().read_private(id)?)
                .context("a direction is damaged")?;
            ddc_redact::register_those_in(&text);
            Ok(text)
        };
        state.steering.iter().map(true_text).collect()
    }

    async fn work_alone(
        &self,
        briefing: &Briefing<'_>,
        tool_host: &StoreDesk<'_>,
        plan: Option<&str>,
        effort_hint: Option<Effort>,
    ) -> Result<String, Failure> {
        let (view, settings) = (&self.view, &self.kit.settings);
        let request = ModelRequest {
            role: Role::Worker,
            system: &briefing.system(),
            prompt: &briefing.for_one_worker(plan),
            workplace: Some(Workplace {
                root: view.root(),
                dir: &view.folder(self.goal.setup.relative_dir()),
                tool_host,
            }),
            sandbox: view.sandbox(),
            schema: None,
            timeout: settings.runtime.timeout_secs.0,
            max_turns: None,
            scope: CallScope::of_round(&self.goal.id, briefing.state.round()),
        };
        let _place = self.goals.clear_to_start(Spawn::Worker, self.goal, settings, self.journal).await?;
        Ok(self.ask_worker(request, briefing.state, effort_hint).await?.text)
    }

    /// What is amiss in the reply goes on record.
    fn read_account(&self, reply: &str, state: &State) -> Result<WorkerAccount> {
        let criteria = (self.kit.settings.goal_loop.criteria_ledger != LedgerMode::Off)
            .then(|| self.contract.numbered_criteria());
        let account = ddc_judge::account::read(
            reply,
            criteria.as_deref(),
            &self.goals.tool_calls(&self.goal.id, state.round())?,
        );
        let invalid_report = account.invalid_report.clone().map(Event::CriteriaStatusInvalid);
        let bail = account.bail.map(|pattern| Event::PrematureStopSuspected { pattern });
        invalid_report.into_iter().chain(bail).for_each(|event| self.journal.record(event));
        Ok(account)
    }

    /// Measures what the turn did, and lands it. `told` has what the worker said.
    async fn end_turn(&mut self, state: &State, before: Digest, told: Work) -> Result<Work> {
        let mut turn = Span { before, after: self.view.workspace().snapshot(before)? };
        let runner = runner(&self.contract, self.goal.setup.relative_dir(), &self.kit.settings, self.journal);
        let remarks = self.view.vet_packages(&runner, turn).await?;
        if !remarks.is_empty() {
            turn.after = self.view.workspace().snapshot(before)?;
        }
        let told = Work { remarks, pending_since: Some(landed_until(state, before)), ..told };
        let work = measure(self.view.workspace(), state, turn, told)?;
        self.land(state, work).await.map(Landing::work)
    }

    /// Work goes to another runtime only if the settings name one, and that is put on record.
    async fn ask_worker(
        &self,
        request: ModelRequest<'_>,
        state: &State,
        effort_hint: Option<Effort>,
    ) -> Result<Answer, Failure> {
        let GoalModels { worker, fallback, .. } = &self.kit.crew;
        let hinted = effort_hint.filter(|_| worker.binding().effort.is_none());
        let hinted = hinted
            .map(|effort| Registry::new(&self.kit.settings)?.model(&worker.name, Some(effort)))
            .transpose()?;
        let worker = hinted.as_ref().unwrap_or(worker);
        let has_answered = |model: &&Model| state.answers.iter().any(|call| call.requested == model.name);
        match (
            fallback
                .as_ref()
                .filter(has_answered)
                .unwrap_or(worker)
                .ask(request, self.journal.caller())
                .await,
            fallback,
        ) {
            (Err(failure), Some(fallback))
                if !matches!(
                    failure.kind,
                    FailureKind::OverBudget | FailureKind::System | FailureKind::Blocked
                ) =>
            {
                let (from, to) = (worker.name.clone(), fallback.name.clone());
                self.journal.record(Event::WorkerFailover { from, to, detail: failure.to_string() });
                fallback.ask(request, self.journal.caller()).await
            }
            (answer, _) => answer,
        }
    }

    /// What the turn had done when it failed or was stopped goes into the tree like any other.
    pub async fn unfinished_work(&mut self, state: &State) -> Result<Option<Work>> {
        let known = state.unjudged_work().filter(|known| {
            known.pending_since.is_some() && matches!(state.effect(), Some(Effect::RunWorker { .. }))
        });
        match unfinished_work(self.view.workspace(), state, true)?.or(known.cloned()) {
            Some(work) if !self.has_just_resumed => {
                self.land(state, work).await.map(|landing| Some(landing.work()))
            }
            _ => Ok(None),
        }
    }
}

/// What a worker had changed when its turn was cut short, if that is news. The operator's tree lacks what `is_in_a_view`.
pub fn unfinished_work(workspace: &Workspace, state: &State, is_in_a_view: bool) -> Result<Option<Work>> {
    let Some(Effect::RunWorker { before, .. }) = state.effect() else { return Ok(None) };
    let turn = Span { before, after: workspace.snapshot(before)? };
    let is_news = state.unjudged_work().is_none_or(|known| known.after != turn.after);
    let told = Work { pending_since: is_in_a_view.then(|| landed_until(state, before)), ..Work::default() };
    is_news.then(|| measure(workspace, state, turn, told)).transpose()
}

/// The last snapshot of the view that the operator's tree has had, during a turn that began at `before`.
fn landed_until(state: &State, before: Digest) -> Digest {
    state.pending_since().or(state.unjudged_work().map(|work| work.after)).unwrap_or(before)
}

/// The difference between the snapshots is what was done, whatever the reply says.
pub(super) fn measure(workspace: &Workspace, state: &State, turn: Span, told: Work) -> Result<Work> {
    let total =
        workspace.compare_work(&Vec::from_iter(turns(state).take(state.rounds.len()).chain([turn])))?;
    Ok(Work {
        before: turn.before,
        after: turn.after,
        changes: total.summary(),
        fingerprint: total.fingerprint(),
        ..told
    })
}
