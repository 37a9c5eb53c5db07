//! Performing each effect of the state machine.

use ddc_agent::{Request, Workplace};
use ddc_core::contract::Contract;
use ddc_core::evidence::{Digest, ToolCall};
use ddc_core::failure::{Failure, FailureKind};
use ddc_core::goal::{Baseline, Effect, Goal, Input, State, Work};
use ddc_core::model::Role;
use ddc_core::settings::Settings;
use ddc_core::{Context, Result};
use ddc_judge::{Judge, Submission};
use ddc_workspace::{CheckRunner, Span, Workspace};

use crate::history::turns;
use crate::journal::Journal;
use crate::{Crew, Goals, briefing};

const MOST_TOOL_CALLS: u32 = 2_000;
const MOST_LOST_PATHS: usize = 100;

pub struct Stages<'a> {
    goals: &'a Goals,
    goal: &'a Goal,
    journal: &'a Journal<'a>,
    /// As the operator wrote it, secrets included.
    contract: Contract,
    workspace: Workspace,
    settings: Settings,
    crew: Crew,
    /// Whether this driver took the snapshot that is up for review, with nothing run since.
    is_work_fresh: bool,
}

impl<'a> Stages<'a> {
    pub fn new(
        goals: &'a Goals,
        goal: &'a Goal,
        settings: Settings,
        journal: &'a Journal<'a>,
    ) -> Result<Self> {
        let workspace = goals.workspace(&goal.setup.root)?;
        let contract = match goal.setup.unmasked_contract {
            Some(id) => {
                serde_json::from_slice(&workspace.read_private(id)?).context("the contract is damaged")?
            }
            None => goal.contract.clone(),
        };
        let crew = Crew::for_goal(&settings, &goal.setup)?;
        Ok(Self { goals, goal, journal, contract, workspace, settings, crew, is_work_fresh: false })
    }

    pub async fn perform(&mut self, effect: Effect<'_>, state: &State) -> Result<Input, Failure> {
        match effect {
            Effect::Begin => Ok(Input::GoalStarted),
            Effect::SaveStart => Ok(Input::StartSaved { start: self.workspace.first_snapshot().await? }),
            Effect::RunOpeningChecks { start } => self.open(start).await.map(Input::BaselineTaken),
            Effect::StartRound { baseline } => {
                self.reread_settings();
                Ok(Input::RoundStarted { before: self.workspace.snapshot(baseline.start)? })
            }
            Effect::RunWorker { baseline, before } => {
                self.work(state, baseline, before).await.map(Input::WorkFinished)
            }
            Effect::Judge { baseline, work } => {
                self.reread_settings();
                self.judge(state, baseline, work).await
            }
        }
    }

    /// An edit to the settings counts from the next stage. After a mistaken one, the last good settings stay.
    fn reread_settings(&mut self) {
        let reread = self.goals.home.settings(self.goal.setup.agent.as_deref());
        match reread.and_then(|settings| Ok((Crew::for_goal(&settings, &self.goal.setup)?, settings))) {
            Ok(fresh) => (self.crew, self.settings) = fresh,
            Err(error) => self.journal.watcher.notice(&format!("Keeping the last good settings: {error}")),
        }
    }

    async fn open(&self, start: Digest) -> Result<Baseline, Failure> {
        let setup = &self.goal.setup;
        let runner = CheckRunner {
            root: &setup.root,
            dir: &setup.dir,
            settings: &self.settings.goal_loop,
            sink: self.journal,
        };
        let checks = runner.run_all(&self.contract.checks).await?;
        if let Some((check, program)) =
            checks.iter().find_map(|check| Some((check, CheckRunner::missing_program(check)?)))
        {
            let message =
                format!("the check `{}` cannot run, because `{program}` is not installed", check.command);
            return Err(Failure::new(FailureKind::System, message));
        }
        Ok(Baseline { start, base: self.workspace.snapshot(start)?, checks })
    }

    async fn work(&mut self, state: &State, baseline: &Baseline, before: Digest) -> Result<Work, Failure> {
        let setup = &self.goal.setup;
        let soul = setup.agent.as_deref().map(|agent| self.goals.home.soul(agent)).transpose()?.flatten();
        let request = Request {
            role: Role::Worker,
            system: &briefing::system(&self.settings, soul.as_deref()),
            prompt: &briefing::task(&self.contract, state, baseline),
            workplace: Some(Workplace { root: &setup.root, dir: &setup.dir }),
            schema: None,
            timeout: self.settings.runtime.timeout_secs.0,
            goal_id: Some(&self.goal.id),
            round: Some(state.round()),
        };
        let reply = self.crew.worker.ask(request, self.journal).await?.text;
        self.is_work_fresh = true;
        Ok(self.measure(state, Span { before, after: self.workspace.snapshot(before)? }, reply)?)
    }

    /// The difference between the snapshots is what was done, whatever the reply says.
    fn measure(&self, state: &State, turn: Span, reply: String) -> Result<Work> {
        let all_turns = Vec::from_iter(turns(state).take(state.rounds.len()).chain([turn]));
        let total = self.workspace.compare_work(&all_turns)?;
        let this_round = if all_turns.len() == 1 { &total } else { &self.workspace.compare(turn)? };
        let lost = this_round.lost().take(MOST_LOST_PATHS).map(|path| path.display().to_string()).collect();
        Ok(Work {
            before: turn.before,
            after: turn.after,
            reply,
            changes: total.summary(),
            fingerprint: total.fingerprint(),
            lost,
        })
    }

    async fn judge(&mut self, state: &State, baseline: &Baseline, work: &Work) -> Result<Input, Failure> {
        if !std::mem::replace(&mut self.is_work_fresh, true) {
            let now = Span { before: work.before, after: self.workspace.snapshot(work.after)? };
            if now.after != work.after {
                return Ok(Input::WorkAmended(self.measure(state, now, work.reply.clone())?));
            }
        }
        let tool_calls: Vec<ToolCall> =
            self.goals.store.recorded(&self.goal.id, "tool_call", MOST_TOOL_CALLS)?;
        let submission = Submission {
            contract: &self.contract,
            workspace: &self.workspace,
            dir: &self.goal.setup.dir,
            changes: &self.workspace.compare_work(&Vec::from_iter(turns(state)))?,
            reply: &work.reply,
            tool_calls: &tool_calls,
            opening_checks: &baseline.checks,
            previous_feedback: state.last_panel_feedback(),
        };
        let occasion = Some((self.goal.id.as_str(), state.round()));
        let judge =
            Judge { arbiter: &self.crew.arbiter, settings: &self.settings, sink: self.journal, occasion };
        judge.review(&submission).await.map(Input::Verdict)
    }
}
