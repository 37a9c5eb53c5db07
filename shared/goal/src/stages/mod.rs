//! Performing each effect of the state machine.

mod gathering;
mod judging;
mod splitting;
mod teamwork;
mod working;

use ddc_core::contract::Contract;
use ddc_core::event::{Observation, Sink};
use ddc_core::evidence::Digest;
use ddc_core::failure::{Failure, FailureKind};
use ddc_core::goal::{Baseline, Effect, Goal, Input, State};
use ddc_core::{Context, Result};
use ddc_workspace::{CheckRunner, Undone, Workspace};

use crate::journal::Journal;
use crate::{Crew, Goals, Kit};

pub use working::unfinished_work;

pub struct Stages<'a> {
    goals: &'a Goals,
    goal: &'a Goal,
    journal: &'a Journal<'a>,
    /// As the operator wrote it, secrets included.
    contract: Contract,
    workspace: Workspace,
    pub kit: Kit,
    /// Nothing has been done yet since this driver took the goal up, so a person may have edited files.
    has_just_resumed: bool,
}

impl<'a> Stages<'a> {
    /// The caller holds the folder's lease.
    pub fn new(goals: &'a Goals, goal: &'a Goal, kit: Kit, journal: &'a Journal<'a>) -> Result<Self> {
        let workspace = goals.recovered(&goal.setup.root)?;
        let contract = match goal.setup.unmasked_contract {
            Some(id) => {
                serde_json::from_slice(&workspace.read_private(id)?).context("the contract is damaged")?
            }
            None => goal.contract.clone(),
        };
        kit.crew.arbiter.report_routing(&kit.crew.worker, journal);
        if kit.sandbox.is_on() {
            workspace.guard_git()?;
        }
        Ok(Self { goals, goal, journal, contract, workspace, kit, has_just_resumed: true })
    }

    /// After each stage, since any of them may have run the worker's code.
    pub fn tidy_up(&self, state: &State) -> Result<()> {
        self.goals.set_sub_goals_aside(state)?;
        self.workspace.enforce_git().map(|undone| self.report(undone))
    }

    pub fn close(self) -> Result<()> {
        self.workspace.release_git().map(|undone| self.report(undone))
    }

    fn report(&self, undone: Option<Undone>) {
        if let Some(undone) = undone {
            self.journal.watcher.notice(&undone.to_string());
            self.journal.observe(Observation::GitSetupRestored {
                files: undone.files,
                kept_in: undone.kept_in.display().to_string(),
            });
        }
    }

    pub async fn perform(&mut self, effect: Effect<'_>, state: &State) -> Result<Input, Failure> {
        if effect != Effect::Begin
            && std::mem::take(&mut self.has_just_resumed)
            && let Some(amended) = self.set_aside_other_edits(state)?
        {
            return Ok(Input::WorkAmended(amended));
        }
        match effect {
            Effect::Begin => Ok(Input::GoalStarted),
            Effect::DraftPlan => self
                .kit
                .draft_plan(self.goal, state, self.journal)
                .await
                .map(|plan| Input::PlanDrafted { plan }),
            Effect::SaveStart => Ok(Input::StartSaved { start: self.workspace.first_snapshot().await? }),
            Effect::RunOpeningChecks { start } => self.open(start).await.map(Input::BaselineTaken),
            Effect::StartRound { baseline } => {
                self.reread_settings(state);
                Ok(Input::RoundStarted { before: self.workspace.snapshot(baseline.start)? })
            }
            Effect::RunWorker { .. } if self.should_split(state) => self.split(state).await,
            Effect::RunWorker { baseline, before } => self.work(state, baseline, before).await,
            Effect::Judge { baseline, work } => {
                self.reread_settings(state);
                self.judge(state, baseline, work).await
            }
        }
    }

    /// An edit to the settings counts from the next stage. After a mistaken one, the last good settings stay.
    fn reread_settings(&mut self, state: &State) {
        let reread = self.goals.home.settings(self.goal.setup.agent.as_deref());
        match reread.and_then(|settings| {
            Ok((Crew::for_goal(&settings, &self.goal.setup, state.limits.cap)?, settings))
        }) {
            Ok(fresh) => (self.kit.crew, self.kit.settings) = fresh,
            Err(error) => self.journal.watcher.notice(&format!("Keeping the last good settings: {error}")),
        }
    }

    async fn open(&self, start: Digest) -> Result<Baseline, Failure> {
        let (setup, settings) = (&self.goal.setup, &self.kit.settings.goal_loop);
        let runner = CheckRunner {
            contract: &self.contract,
            root: &setup.root,
            dir: &setup.dir,
            sandbox: &self.kit.sandbox,
            settings,
            sink: self.journal,
        };
        let checks = runner.run_all().await?;
        if let Some(defect) = checks.iter().find_map(|check| runner.opening_defect(check)) {
            return Err(Failure::new(FailureKind::System, defect));
        }
        let base = if checks.is_empty() { start } else { self.workspace.snapshot(start)? };
        Ok(Baseline { start, base, checks })
    }
}
