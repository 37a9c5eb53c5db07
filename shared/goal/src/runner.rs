//! The ways in which a goal comes to a driver: new, resumed, or from the queue.

use ddc_core::goal::{Decision, Goal, Input, PendingApproval, Readiness};
use ddc_core::{Error, Result};
use ddc_event::Watcher;
use ddc_store::Home;

use crate::delivery::finish::deliver;
use crate::dependencies::{lineage, readiness};
use crate::intake::creating::create_goal;
use crate::intake::new_goal::NewGoal;
use crate::models::GoalModels;
use crate::notices::notifier::Notifier;
use crate::plans::intake::{PlanDraft, TaskGoal};
use crate::queue::backlog::QueueRun;
use crate::queue::dispatcher::{Dispatcher, SharedByThreads};
use crate::recovery::find_goal;
use crate::remote::{RemoteAccess, refuse_if_tied_to_this_host};
use crate::resume_options::ResumeOptions;
use crate::run_setup::RunSetup;
use crate::writable_home::WritableHome;

/// Runs the goals of one command, and sends their notices meanwhile.
pub struct Runner {
    pub home: WritableHome,
    notifier: Notifier,
    remote: RemoteAccess,
    shared: SharedByThreads,
}

impl Runner {
    /// `warn` gets what a person should hear of and that belongs to no goal.
    pub fn open(home: &Home, remote: RemoteAccess, warn: fn(&str)) -> Result<Self> {
        Ok(Self {
            home: WritableHome::open(home)?,
            notifier: Notifier::new(home, warn),
            remote,
            shared: SharedByThreads::default(),
        })
    }

    /// Stores a goal for a later run.
    pub fn add(&self, plan: NewGoal, watcher: &dyn Watcher) -> Result<Goal> {
        if self.remote.address.is_some() {
            ddc_workspace::register_secrets_in(plan.setup.target_root());
            refuse_if_tied_to_this_host(&plan.setup, &plan.contract, None)?;
        }
        let (goal, _lease) = create_goal(&self.home, None, plan, watcher)?;
        self.remote.assignment_of(&self.home.store, &goal).map(|_| goal)
    }

    /// Stores the goals of a plan that it does not have yet, and returns all of its open ones.
    pub async fn add_plan(&self, plan: &PlanDraft, watcher: &dyn Watcher) -> Result<Vec<Goal>> {
        for TaskGoal { goal, .. } in &plan.tasks {
            match self.remote.address {
                Some(_) => refuse_if_tied_to_this_host(&goal.setup, &goal.contract, None)?,
                None => GoalModels::validate(&goal.settings, &goal.setup, goal.limits.cap)?,
            }
        }
        let goals = plan.store(&self.home, watcher).await?;
        for goal in goals.iter().filter(|goal| !goal.state.has_ended()) {
            self.remote.assignment_of(&self.home.store, goal)?;
        }
        Ok(goals)
    }

    /// Stores a goal and drives it until it ends or pauses, or `interrupt` completes.
    pub async fn run(
        &self,
        plan: NewGoal,
        run: RunSetup,
        watcher: &dyn Watcher,
        interrupt: impl Future,
    ) -> Result<Goal> {
        if readiness(&self.home.store, &plan.setup.after)? != Readiness::Ready && !plan.policy.plan_first {
            return self.drive_with_upstream(self.add(plan, watcher)?, false, watcher, interrupt).await;
        }
        let (_folder, _slot) = (self.home.lease_folder(&plan.setup.root)?, self.shared.slots.take());
        let (goal, _lease) = create_goal(&self.home, None, plan, watcher)?;
        self.notifier.during(&self.home, self.dispatcher().drive(goal, run, watcher, interrupt)).await
    }

    /// Drives a stored goal, after a retry if it is paused. A sub-goal is driven through its parent. A goal that has
    /// ended, or waits for approval to start, is only delivered.
    pub async fn resume(
        &self,
        id: &str,
        options: ResumeOptions,
        watcher: &dyn Watcher,
        interrupt: impl Future,
    ) -> Result<Goal> {
        let home = &self.home;
        let goal = find_goal(home, id)?;
        let goal = goal.state.policy.parent.clone().map_or(Ok(goal), |parent| find_goal(home, &parent))?;
        if goal.state.has_ended()
            || matches!(goal.state.pending_approval(), Some(PendingApproval::Kickoff { .. }))
        {
            // Its driver may have died between the verdict and the commit.
            return deliver(home, goal, watcher).await;
        }
        let busy = || {
            Error::input(format!("goal {} is being driven by another process", goal.id))
                .hint("wait for it, or see `ddc-goal stop`")
        };
        let lease = home.home.lease(&goal.id)?.ok_or_else(busy)?;
        if readiness(&home.store, &goal.setup.after)? != Readiness::Ready {
            let _ =
                home.store.apply(&goal.id, Input::OperatorDecision(Decision::Retry { cap: options.cap }))?;
            drop(lease);
            return Box::pin(self.drive_with_upstream(goal, options.no_sandbox, watcher, interrupt)).await;
        }
        let (_folder, _slot) = (home.lease_folder(&goal.setup.root)?, self.shared.slots.take());
        let work = self.dispatcher().resume_goal(home.store.find(&goal.id)?, options, watcher, interrupt);
        self.notifier.during(home, Box::pin(work)).await
    }

    /// Returns when no waiting goal can move, or when `interrupt` has completed and every goal has stopped.
    pub async fn drain_queue(&self, run: &QueueRun<'_>, interrupt: impl Future) -> Result<()> {
        self.notifier.during(&self.home, self.dispatcher().drain_queue(run, None, interrupt)).await
    }

    pub async fn send_last_notices(&self) {
        self.notifier.flush(&self.home).await;
    }

    /// Drives a waiting goal, and before it the waiting goals that it comes after.
    async fn drive_with_upstream(
        &self,
        goal: Goal,
        no_sandbox: bool,
        watcher: &dyn Watcher,
        interrupt: impl Future,
    ) -> Result<Goal> {
        let id = goal.id.clone();
        let unfinished = lineage(&self.home.store, goal, |goal| !goal.state.has_ended())?;
        let ids = Vec::from_iter(unfinished.into_iter().map(|goal| goal.id));
        self.notifier
            .during(
                &self.home,
                self.dispatcher().run_goals(
                    &ids,
                    ResumeOptions { no_sandbox, ..ResumeOptions::default() },
                    None,
                    watcher,
                    interrupt,
                ),
            )
            .await?;
        self.home.store.find(&id)
    }

    fn dispatcher(&self) -> Dispatcher<'_> {
        Dispatcher { home: &self.home, remote: &self.remote, shared: &self.shared }
    }
}
