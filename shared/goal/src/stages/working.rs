//! The worker's turn, and measuring what it did.

use ddc_agent::{Answer, Model, Occasion, Registry, Request, Workplace};
use ddc_core::Result;
use ddc_core::account::Account;
use ddc_core::event::{Observation, Sink};
use ddc_core::evidence::Digest;
use ddc_core::failure::{Failure, FailureKind};
use ddc_core::goal::{Baseline, Effect, Input, State, Work};
use ddc_core::model::{Effort, Role};
use ddc_core::settings::LedgerMode;
use ddc_team::Played;
use ddc_workspace::{Span, Workspace};

use super::Stages;
use super::gathering::Gathered;
use crate::Crew;
use crate::briefing::Briefing;
use crate::desk::StoreDesk;
use crate::guards::Spawn;
use crate::history::turns;

const MOST_LOST_PATHS: usize = 100;

impl Stages<'_> {
    pub(super) async fn work(
        &self,
        state: &State,
        baseline: &Baseline,
        before: Digest,
    ) -> Result<Input, Failure> {
        let (setup, mut left_over) = (&self.goal.setup, None);
        if let Some(parts) = state.parts_of_round() {
            match self.gather(state, parts).await? {
                Gathered::All(accounts) => {
                    let work =
                        self.measure_turn(state, before, Account { reply: accounts, ..Account::default() })?;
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
            advice: &advice,
        };
        let desk = StoreDesk {
            journal: self.journal,
            capabilities: &self.kit.settings.capabilities,
            charter: &state.charter,
            turn_to_ask: Default::default(),
        };
        let played = match &setup.team {
            Some(spec) => self.play_as_team(spec, &briefing, &desk, before).await?,
            None => Played::Solo { effort_hint: None, plan: left_over },
        };
        let directions_shown =
            if matches!(played, Played::Team { was_briefed: false, .. }) { 0 } else { state.steering.len() };
        let (reply, receipts) = match played {
            Played::Team { account, receipts, .. } => (account, receipts),
            Played::Solo { effort_hint, plan } => {
                (self.work_alone(&briefing, &desk, plan.as_deref(), effort_hint).await?, vec![])
            }
        };
        let account = self.read_account(&reply, state)?;
        Ok(Input::WorkFinished {
            work: Work { receipts, ..self.measure_turn(state, before, account)? },
            directions_shown,
        })
    }

    async fn work_alone(
        &self,
        briefing: &Briefing<'_>,
        desk: &StoreDesk<'_>,
        plan: Option<&str>,
        effort_hint: Option<Effort>,
    ) -> Result<String, Failure> {
        let (setup, settings) = (&self.goal.setup, &self.kit.settings);
        let request = Request {
            role: Role::Worker,
            system: &briefing.system(),
            prompt: &briefing.for_one_worker(plan),
            workplace: Some(Workplace { root: &setup.root, dir: &setup.dir, desk }),
            sandbox: &self.kit.sandbox,
            schema: None,
            timeout: settings.runtime.timeout_secs.0,
            max_turns: None,
            occasion: Occasion::of_round(&self.goal.id, briefing.state.round()),
        };
        let _place = self.goals.clear_to_start(Spawn::Worker, self.goal, settings, self.journal).await?;
        Ok(self.ask_worker(request, briefing.state, effort_hint).await?.text)
    }

    /// What is amiss in the reply goes on record.
    fn read_account(&self, reply: &str, state: &State) -> Result<Account> {
        let criteria = (self.kit.settings.goal_loop.criteria_ledger != LedgerMode::Off)
            .then(|| self.contract.numbered_criteria());
        let account =
            Account::read(reply, criteria.as_deref(), &self.goals.tool_calls(&self.goal.id, state.round())?);
        let invalid_report = account.invalid_report.clone().map(Observation::CriteriaStatusInvalid);
        let bail = account.bail.map(|pattern| Observation::PrematureStopSuspected { pattern });
        invalid_report.into_iter().chain(bail).for_each(|observation| self.journal.observe(observation));
        Ok(account)
    }

    fn measure_turn(&self, state: &State, before: Digest, account: Account) -> Result<Work> {
        measure(&self.workspace, state, Span { before, after: self.workspace.snapshot(before)? }, account)
    }

    /// Work goes to another runtime only if the settings name one, and that is put on record.
    async fn ask_worker(
        &self,
        request: Request<'_>,
        state: &State,
        effort_hint: Option<Effort>,
    ) -> Result<Answer, Failure> {
        let Crew { worker, fallback, .. } = &self.kit.crew;
        let hinted = effort_hint.filter(|_| worker.binding().effort.is_none());
        let hinted = hinted
            .map(|effort| Registry::new(&self.kit.settings)?.model(&worker.name, Some(effort)))
            .transpose()?;
        let worker = hinted.as_ref().unwrap_or(worker);
        let has_answered = |model: &&Model| state.answers.iter().any(|call| call.requested == model.name);
        match (
            fallback.as_ref().filter(has_answered).unwrap_or(worker).ask(request, self.journal).await,
            fallback,
        ) {
            (Err(failure), Some(fallback))
                if !matches!(
                    failure.kind,
                    FailureKind::OverBudget | FailureKind::System | FailureKind::Blocked
                ) =>
            {
                let (from, to) = (worker.name.clone(), fallback.name.clone());
                self.journal.observe(Observation::WorkerFailover { from, to, detail: failure.to_string() });
                fallback.ask(request, self.journal).await
            }
            (answer, _) => answer,
        }
    }

    pub fn unfinished_work(&self, state: &State) -> Result<Option<Work>> {
        if self.has_just_resumed { Ok(None) } else { unfinished_work(&self.workspace, state) }
    }

    /// Edits made during a pause are a person's. The verdict must be about the files that are there, and
    /// must not credit them to the worker.
    pub(super) fn set_aside_other_edits(&self, state: &State) -> Result<Option<Work>> {
        let Some(work) = state.unjudged_work() else { return Ok(None) };
        let (turn, now) =
            (Span { before: work.before, after: work.after }, self.workspace.snapshot(work.after)?);
        let amend = || {
            let amended =
                measure(&self.workspace, state, self.workspace.rebase(turn, now)?, work.account.clone())?;
            Ok(Work { receipts: work.receipts.clone(), ..amended })
        };
        (now != work.after).then(amend).transpose()
    }
}

/// What a worker had changed when its turn failed or was stopped, if that is news.
pub fn unfinished_work(workspace: &Workspace, state: &State) -> Result<Option<Work>> {
    let Some(Effect::RunWorker { before, .. }) = state.effect() else { return Ok(None) };
    let turn = Span { before, after: workspace.snapshot(before)? };
    let is_news = state.unjudged_work().is_none_or(|known| known.after != turn.after);
    is_news.then(|| measure(workspace, state, turn, Account::default())).transpose()
}

/// The difference between the snapshots is what was done, whatever the reply says.
fn measure(workspace: &Workspace, state: &State, turn: Span, account: Account) -> Result<Work> {
    let all_turns = Vec::from_iter(turns(state).take(state.rounds.len()).chain([turn]));
    let total = workspace.compare_work(&all_turns)?;
    let this_round = if all_turns.len() == 1 { &total } else { &workspace.compare(turn)? };
    let lost = this_round.lost().take(MOST_LOST_PATHS).map(|path| path.display().to_string()).collect();
    Ok(Work {
        before: turn.before,
        after: turn.after,
        account,
        changes: total.summary(),
        fingerprint: total.fingerprint(),
        lost,
        receipts: vec![],
    })
}
