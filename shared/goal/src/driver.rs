//! The loop: read the next effect off the state, perform it, commit the result, and go round again.

use std::pin::pin;
use std::time::Duration;

use ddc_core::goal::{Decision, Goal, Input, State, Status};
use ddc_core::settings::Settings;
use ddc_core::{Context, Error, Result};
use ddc_store::Lease;
use ddc_workspace::Place;
use jiff::Timestamp;

use crate::journal::Journal;
use crate::stages::Stages;
use crate::{Crew, Goals, Plan, Watcher};

impl Goals {
    /// Stores a goal for a later run.
    pub fn add(&self, plan: Plan, watcher: &dyn Watcher) -> Result<Goal> {
        self.create(plan, watcher).map(|(goal, _)| goal)
    }

    /// Stores a goal and drives it until it ends, pauses, or `interrupt` completes.
    pub async fn run(&self, plan: Plan, watcher: &dyn Watcher, interrupt: impl Future) -> Result<Goal> {
        let _folder = self.lease_folder(&plan.setup.root)?;
        let settings = plan.settings.clone();
        let (goal, _lease) = self.create(plan, watcher)?;
        self.drive(goal, settings, watcher, interrupt).await
    }

    /// Drives a stored goal, after a retry if it is paused. One that has ended is returned as it is.
    pub async fn resume(&self, id: &str, watcher: &dyn Watcher, interrupt: impl Future) -> Result<Goal> {
        let goal = self.find(id)?;
        if goal.state.has_ended() {
            return Ok(goal);
        }
        let busy = || {
            Error::input(format!("goal {} is being driven by another process", goal.id))
                .hint("wait for it, or interrupt it")
        };
        let _lease = self.home.lease_goal(&goal.id)?.ok_or_else(busy)?;
        let _folder = self.lease_folder(&goal.setup.root)?;
        self.carry_on(&goal.id, watcher, interrupt).await
    }

    /// Drives a goal from the queue, unless another driver has it or its folder, or has had it meanwhile.
    pub async fn take_up(
        &self,
        id: &str,
        watcher: &dyn Watcher,
        interrupt: impl Future,
    ) -> Result<Option<Goal>> {
        if let Some(_lease) = self.home.lease_goal(id)?
            && let goal = self.store.find(id)?
            && goal.state.status() == Status::Pending
            && let Some(_folder) = self.home.lease_folder(&goal.setup.root)?
        {
            return self.carry_on(id, watcher, interrupt).await.map(Some);
        }
        Ok(None)
    }

    /// The caller holds the leases.
    async fn carry_on(&self, id: &str, watcher: &dyn Watcher, interrupt: impl Future) -> Result<Goal> {
        let mut goal = self.store.find(id)?;
        Place::around(&goal.setup.dir)?;
        let settings = self.home.settings(goal.setup.agent.as_deref())?;
        Crew::for_goal(&settings, &goal.setup)?.probe().await?.iter().for_each(|line| watcher.notice(line));
        if goal.state.status() == Status::NeedsHuman {
            goal.state = Journal::new(&self.store, id, watcher)
                .apply(Input::OperatorDecision { decision: Decision::Retry })?;
        }
        self.drive(goal, settings, watcher, interrupt).await
    }

    pub(crate) fn lease_folder(&self, root: &std::path::Path) -> Result<Lease> {
        self.home.lease_folder(root)?.ok_or_else(|| {
            Error::input(format!("another goal is at work in {}", root.display()))
                .hint("wait for it, or queue this one with `ddc-goal add`")
        })
    }

    fn create(&self, mut plan: Plan, watcher: &dyn Watcher) -> Result<(Goal, Lease)> {
        if plan.contract.masked()? != plan.contract {
            let true_text = serde_json::to_vec(&plan.contract).context("cannot save the contract")?;
            plan.setup.unmasked_contract = Some(self.workspace(&plan.setup.root)?.keep_private(true_text)?);
        }
        // Held from before the goal exists, so that no other driver can take it up in between.
        let (id, lease) = loop {
            let id = self.store.unused_id()?;
            if let Some(lease) = self.home.lease_goal(&id)? {
                break (id, lease);
            }
        };
        let (goal, event) = self.store.create(id, &plan.contract, plan.setup, plan.limits)?;
        watcher.recorded(&event);
        Ok((goal, lease))
    }

    async fn drive(
        &self,
        goal: Goal,
        settings: Settings,
        watcher: &dyn Watcher,
        interrupt: impl Future,
    ) -> Result<Goal> {
        let journal = Journal::new(&self.store, &goal.id, watcher);
        let mut stages = Stages::new(self, &goal, settings, &journal)?;
        let mut interrupt = pin!(interrupt);
        let mut state = goal.state.clone();
        watcher.notice(&format!("Goal {} in {}", goal.id, goal.setup.dir.display()));
        while let Some(effect) = state.effect() {
            let work = async {
                sleep_until(state.retry_at).await;
                stages.perform(effect, &state).await
            };
            // Whichever loses is dropped, and that ends any child of its own.
            let input = tokio::select! {
                biased;
                _ = &mut interrupt => Input::Interrupted,
                () = out_of_time(&state) => Input::TimeRanOut,
                input = work => input.unwrap_or_else(Input::StageFailed),
            };
            if matches!(input, Input::Interrupted | Input::TimeRanOut | Input::StageFailed(_))
                && let Ok(Some(work)) = stages.unfinished_work(&state)
            {
                journal.apply(Input::WorkAmended(work))?;
            }
            state = journal.apply(input)?;
        }
        drop(stages);
        Ok(Goal { state, ..goal })
    }
}

async fn out_of_time(state: &State) {
    match state.deadline {
        Some(_) => sleep_until(state.deadline).await,
        None => std::future::pending().await,
    }
}

/// Goes by the wall clock, which unlike a timer keeps running while the machine is suspended.
async fn sleep_until(time: Option<Timestamp>) {
    while let Some(Ok(left)) = time.map(|time| Duration::try_from(time.duration_since(Timestamp::now()))) {
        tokio::time::sleep(left.min(Duration::from_secs(10))).await;
    }
}
