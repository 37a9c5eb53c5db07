//! Performing each effect of the state machine.

mod gathering;
mod judging;
mod landing;
mod splitting;
mod teamwork;
mod working;

use std::path::Path;

use ddc_config::Settings;
use ddc_core::contract::Contract;
use ddc_core::evidence::Digest;
use ddc_core::failure::{Failure, FailureKind};
use ddc_core::goal::{Baseline, Effect, Goal, Input, State};
use ddc_core::{Context, Error, Result};
use ddc_process::Scratch;
use ddc_workspace::{CheckRunner, Ownership, Project, Span, UserSecrets, View, Workspace};

use crate::journal::Journal;
use crate::{GoalModels, Goals, HELD_VIEWS, RunSetup};

pub use working::unfinished_work;

pub struct Stages<'a> {
    goals: &'a Goals,
    goal: &'a Goal,
    journal: &'a Journal<'a>,
    /// As the operator wrote it, secrets included.
    contract: Contract,
    /// Where the worker and the checks run.
    view: View,
    /// The view's snapshot, while nothing has run there since.
    settled: Option<Digest>,
    /// The operator's tree, if the work goes there after each turn.
    tree: Option<Workspace>,
    owners: Ownership,
    /// How often the work at hand has passed on a tree that had moved by then.
    passes_overtaken: u8,
    pub kit: RunSetup,
    /// Nothing has been done yet since this driver took the goal up, so a person may have edited files.
    has_just_resumed: bool,
}

impl<'a> Stages<'a> {
    /// The caller holds the folder's lease.
    pub async fn new(
        goals: &'a Goals,
        goal: &'a Goal,
        kit: RunSetup,
        journal: &'a Journal<'a>,
    ) -> Result<Self> {
        Scratch::sweep();
        goals.home.reserve_room();
        let (root, link) = (goals.recovered(&goal.setup.root)?, goals.view_link(goal));
        let contract = unmasked_contract(goal, &root)?;
        let confinement = View::confinement(&kit.sandbox, &root, &contract).await;
        let tree = (!goals.has_own_root(goal)).then_some(root);
        let held = View::held_by(&link, goals.home.dir())?;
        let is_new = held.is_none() || goal.state.start().is_none();
        let mut view = match (held, &tree) {
            (Some(view), None) => view,
            (Some(view), _) if !is_new => view,
            (_, Some(tree)) => {
                View::release(&link, goals.home.dir())?;
                let now = match goal.state.start() {
                    Some(start) => tree.snapshot(start)?,
                    None => tree.first_snapshot().await?,
                };
                let mut view = View::of(tree, now)?;
                goals.home.folder(HELD_VIEWS)?;
                view.hold(&link, false).map(|()| view)?
            }
            (None, None) => {
                return Err(Error::input(format!("the worktree of goal {} is gone", goal.id)).hint(format!(
                    "`ddc-goal diff {}` still has its changes; cancel it, and start anew",
                    goal.id
                )));
            }
        };
        view.confine(&confinement)?;
        if is_new {
            view.begin_turn()?;
        }
        let mut owners = Ownership::default();
        note_opening_checks(&mut owners, goal, view.workspace())?;
        goal.state.start().inspect(|start| view.starts_from(*start));
        kit.crew.backend.report_routing(&kit.crew.worker, journal);
        Ok(Self {
            goals,
            goal,
            journal,
            contract,
            view,
            settled: None,
            tree,
            owners,
            passes_overtaken: 0,
            kit,
            has_just_resumed: true,
        })
    }

    pub fn set_sub_goals_aside(&self, state: &State) -> Result<()> {
        self.goals.set_sub_goals_aside(state)
    }

    /// The view is free for others once the operator's tree has all that is in it.
    pub fn close(self, state: &State) -> Result<()> {
        let is_spent = self.tree.is_some() && state.pending_since().is_none();
        drop(self.view);
        if is_spent { View::release(&self.goals.view_link(self.goal), self.goals.home.dir()) } else { Ok(()) }
    }

    pub async fn perform(&mut self, effect: Effect<'_>, state: &State) -> Result<Input, Failure> {
        if effect != Effect::Begin && self.has_just_resumed {
            let news = self.take_up(state).await?;
            self.has_just_resumed = false;
            if let Some(news) = news {
                return Ok(news);
            }
        }
        let settled = self.settled.take();
        match effect {
            Effect::Begin => Ok(Input::GoalStarted {}),
            Effect::DraftPlan => self
                .kit
                .draft_plan(self.goal, state, self.journal)
                .await
                .map(|plan| Input::PlanDrafted { plan }),
            Effect::SaveStart => Ok(self.save_start().await?),
            Effect::RunOpeningChecks { start } => self.open(start).await.map(Input::BaselineTaken),
            Effect::StartRound { baseline } => {
                self.reread_settings(state);
                let now = settled.map_or_else(|| self.view.workspace().snapshot(baseline.start), Ok)?;
                let before = self.catch_up(state, now).await?;
                self.view.note_work()?;
                self.view.begin_turn()?;
                Ok(Input::RoundStarted { before })
            }
            Effect::RunWorker { .. } if self.should_split(state) => self.split(state).await,
            Effect::RunWorker { baseline, before } => self.work(state, baseline, before).await,
            Effect::Judge { baseline, work } => {
                self.reread_settings(state);
                self.judge(state, baseline, work).await
            }
        }
    }

    async fn save_start(&mut self) -> Result<Input> {
        let (start, head) = match (&self.tree, self.view.base()) {
            (Some(tree), Some(base)) => (base, tree.head().await),
            // Results from upstream may have brought rules of their own.
            (None, Some(base)) if self.goal.setup.after.is_empty() => {
                (self.view.workspace().snapshot(base)?, None)
            }
            _ => (self.view.workspace().first_snapshot().await?, None),
        };
        self.view.starts_from(start);
        Ok(Input::StartSaved { start, head })
    }

    /// An edit to the settings counts from the next stage. After a mistaken one, the last good settings stay.
    fn reread_settings(&mut self, state: &State) {
        let reread = self.goals.home.settings(self.goal.setup.agent.as_deref());
        match reread.and_then(|settings| {
            Ok((GoalModels::for_goal(&settings, &self.goal.setup, state.limits.cap)?, settings))
        }) {
            Ok(fresh) => (self.kit.crew, self.kit.settings) = fresh,
            Err(error) => self.journal.watcher.notice(&format!("Keeping the last good settings: {error}")),
        }
    }

    /// On another host, or for a part of a goal in a worktree, the only repository is one that a worker controls.
    fn user_secrets(&self, turns: &[Span]) -> Result<UserSecrets<'_>> {
        let root = self.goal.setup.home_root();
        let project = (!self.goals.is_a_worktree(root)).then_some(Project { root, base: "HEAD" });
        UserSecrets::of(self.view.workspace(), turns, project)
    }

    async fn open(&mut self, start: Digest) -> Result<Baseline, Failure> {
        let runner = runner(&self.contract, self.goal.setup.relative_dir(), &self.kit.settings, self.journal);
        let set_up = self.view.set_up(&runner, start).await?;
        let checks = runner.run_all(&self.view).await?;
        if let Some(defect) = runner.opening_defect(&self.view, start, &checks).await? {
            return Err(Failure::new(FailureKind::System, defect));
        }
        let mut base = self.land_by_products(set_up.unwrap_or(start)).await?;
        if let Some(tree) = self.tree.as_ref().filter(|_| base != set_up.unwrap_or(start)) {
            base = self.view.catch_up(tree.snapshot(start)?, base)?;
        }
        self.view.begin_turn()?;
        Ok(Baseline { start, set_up, base, checks })
    }
}

pub(crate) fn runner<'a>(
    contract: &'a Contract,
    dir: &'a Path,
    settings: &'a Settings,
    journal: &'a Journal<'a>,
) -> CheckRunner<'a> {
    CheckRunner { contract, dir, settings: &settings.goal_loop, observer: journal }
}

/// As the operator wrote it.
pub(crate) fn unmasked_contract(goal: &Goal, snapshots: &Workspace) -> Result<Contract> {
    let Some(id) = goal.setup.unmasked_contract else { return Ok(goal.contract.clone()) };
    serde_json::from_slice(&snapshots.read_private(id)?).context("the contract is damaged")
}

pub(crate) fn note_opening_checks(owners: &mut Ownership, goal: &Goal, snapshots: &Workspace) -> Result<()> {
    let Some(baseline) = &goal.state.baseline else { return Ok(()) };
    snapshots.deltas(opening_span(baseline)).map(|written| _ = owners.note_by_products(written))
}

/// What the opening checks did.
pub(crate) fn opening_span(baseline: &Baseline) -> Span {
    Span { before: baseline.set_up.unwrap_or(baseline.start), after: baseline.base }
}
