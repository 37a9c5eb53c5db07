//! What every stage of a goal has at hand.

use async_trait::async_trait;
use ddc_core::Result;
use ddc_core::contract::Contract;
use ddc_core::goal::{Goal, State};
use ddc_event::Watcher;
use ddc_store::{GoalEvents, GoalHistory};
use ddc_workspace::CheckRunner;
use jiff::Timestamp;

use crate::calls::GoalCalls;
use crate::checks::check_runner;
use crate::journal::Journal;
use crate::models::GoalModels;
use crate::resume_options::ResumeOptions;
use crate::run_setup::RunSetup;
use crate::utility::UtilityModel;
use crate::writable_home::WritableHome;

/// Drives a goal's sub-goals. The queue does, which in turn drives each of them through these stages.
#[async_trait(?Send)]
pub trait SubGoalQueue {
    /// Returns when none of them can move. `deadline` is the parent's.
    async fn drive_sub_goals(
        &self,
        ids: &[String],
        options: ResumeOptions,
        deadline: Option<Timestamp>,
        watcher: &dyn Watcher,
    ) -> Result<()>;
}

pub struct StageContext<'a> {
    pub home: &'a WritableHome,
    /// Its state is as the driver found it. Each stage is given the present one.
    pub goal: &'a Goal,
    pub journal: &'a Journal<'a>,
    pub calls: GoalCalls<'a>,
    pub sub_goal_queue: &'a dyn SubGoalQueue,
    /// The goal's contract, with its secrets.
    pub contract: Contract,
    pub run: RunSetup,
}

impl StageContext<'_> {
    pub fn check_runner(&self) -> CheckRunner<'_> {
        check_runner(&self.contract, self.goal.setup.relative_dir(), &self.run.settings, self.journal)
    }

    pub fn history(&self, state: &State) -> Result<GoalHistory> {
        GoalHistory::load(&self.home.store, &self.goal.id, state)
    }

    pub fn events(&self) -> GoalEvents<'_> {
        GoalEvents::of(&self.home.store, &self.goal.id)
    }

    pub fn utility_model<'a>(&'a self, state: &'a State) -> UtilityModel<'a> {
        UtilityModel { run: &self.run, goal: self.goal, state, calls: &self.calls, store: &self.home.store }
    }

    /// An edit to the settings counts from the next stage. After a mistaken one, the last good settings stay.
    pub fn reread_settings(&mut self, state: &State) {
        let reread = self.home.home.settings(self.goal.setup.agent.as_deref());
        match reread.and_then(|settings| {
            Ok((GoalModels::for_goal(&settings, &self.goal.setup, state.limits.cap)?, settings))
        }) {
            Ok(fresh) => (self.run.models, self.run.settings) = fresh,
            Err(error) => self.journal.watcher.notice(&format!("Keeping the last good settings: {error}")),
        }
    }
}
