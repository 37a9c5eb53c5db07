//! The ways in which a goal comes to a driver: new, resumed, or from the queue.

use std::path::Path;

use ddc_config::TemporalSettings;
use ddc_core::goal::{Decision, Goal, Input, PendingApproval, Readiness, Status};
use ddc_core::usage::Cap;
use ddc_core::{Context, Error, Result};
use ddc_event::{Event, Recorder};
use ddc_store::Lease;
use futures_util::FutureExt;
use serde_json::json;

use crate::journal::Journal;
use crate::travel::can_travel;
use crate::{Goals, NewGoal, RunSetup, Watcher};

/// What may be changed when a goal is taken up again.
#[derive(Debug, Clone, Copy, Default)]
pub struct ResumeOptions {
    pub cap: Cap,
    pub no_sandbox: bool,
}

impl Goals {
    /// Stores a goal for a later run.
    pub fn add(&self, plan: NewGoal, watcher: &dyn Watcher) -> Result<Goal> {
        self.create(None, plan, watcher).map(|(goal, _)| goal)
    }

    /// Stores a goal and drives it until it ends, pauses, or `interrupt` completes.
    pub async fn run(
        &self,
        plan: NewGoal,
        kit: RunSetup,
        watcher: &dyn Watcher,
        interrupt: impl Future,
    ) -> Result<Goal> {
        if self.readiness(&plan.setup.after)? != Readiness::Ready && !plan.charter.plan_first {
            let goal = self.add(plan, watcher)?;
            return self.drive_with_upstream(goal, ResumeOptions::default(), watcher, interrupt).await;
        }
        let (_folder, _place) = (self.lease_folder(&plan.setup.root)?, self.take_place());
        let (goal, _lease) = self.create(None, plan, watcher)?;
        self.drive(goal, kit, watcher, interrupt).await
    }

    /// Drives a stored goal, after a retry if it is paused. One that has ended, or waits for its kickoff, is returned as it is.
    /// A sub-goal is driven through its parent.
    pub async fn resume(
        &self,
        id: &str,
        leeway: ResumeOptions,
        watcher: &dyn Watcher,
        interrupt: impl Future,
    ) -> Result<Goal> {
        let goal = self.find(id)?;
        let goal = goal.state.charter.parent.clone().map_or(Ok(goal), |parent| self.find(&parent))?;
        if goal.state.has_ended() || matches!(goal.state.ask(), Some(PendingApproval::Kickoff { .. })) {
            // Its driver may have died between the verdict and the commit.
            return self.deliver(goal, watcher).await;
        }
        let busy = || {
            Error::input(format!("goal {} is being driven by another process", goal.id))
                .hint("wait for it, or see `ddc-goal stop`")
        };
        let lease = self.home.lease(&goal.id)?.ok_or_else(busy)?;
        if self.readiness(&goal.setup.after)? != Readiness::Ready {
            let _ =
                self.store.apply(&goal.id, Input::OperatorDecision(Decision::Retry { cap: leeway.cap }))?;
            drop(lease);
            return self.drive_with_upstream(goal, leeway, watcher, interrupt).await;
        }
        let (_folder, _place) = (self.lease_folder(&goal.setup.root)?, self.take_place());
        self.carry_on(self.store.find(&goal.id)?, leeway, watcher, interrupt).await
    }

    /// The caller holds the leases.
    pub(crate) async fn carry_on(
        &self,
        mut goal: Goal,
        leeway: ResumeOptions,
        watcher: &dyn Watcher,
        interrupt: impl Future,
    ) -> Result<Goal> {
        goal.setup.no_sandbox |= leeway.no_sandbox;
        let cap = leeway.cap.or(goal.state.limits.cap);
        let posting = self.posting_of(&goal)?;
        let kit = if posting.is_none() {
            Some(RunSetup::prepare(&self.home, &goal.setup, cap).await?)
        } else {
            None
        };
        if goal.state.status() == Status::NeedsHuman || cap != goal.state.limits.cap {
            let retry = Input::OperatorDecision(Decision::Retry { cap: leeway.cap });
            goal.state = Journal::new(&self.store, &goal, watcher).apply(retry)?;
        }
        match (kit, posting.zip(self.courier.as_ref())) {
            (Some(kit), _) => self.drive(goal, kit, watcher, interrupt).await,
            (None, Some((posting, courier))) => {
                let goal =
                    courier.escort(self, goal, posting, watcher, interrupt.map(drop).boxed_local()).await?;
                self.deliver(goal, watcher).await
            }
            (None, None) => Err(TemporalSettings::missing()),
        }
    }

    pub(crate) fn lease_folder(&self, root: &Path) -> Result<Lease> {
        self.home.lease_folder(root)?.ok_or_else(|| {
            Error::input(format!("another goal is at work in {}", root.display())).hint(
                "wait for it; a new goal can be queued with `ddc-goal add`, or run beside it with --worktree",
            )
        })
    }

    pub(crate) fn create(
        &self,
        mut id: Option<String>,
        mut plan: NewGoal,
        watcher: &dyn Watcher,
    ) -> Result<(Goal, Lease)> {
        ddc_workspace::learn_secrets_in(plan.setup.home_root());
        // Open until the goal is stored, so that the true text is not pruned for being nobody's.
        let keeper = (plan.contract.masked().context("cannot mask a secret")? != plan.contract)
            .then(|| self.workspace(&plan.setup.root))
            .transpose()?;
        if let Some(keeper) = &keeper {
            let true_text = serde_json::to_vec(&plan.contract).context("cannot save the contract")?;
            plan.setup.unmasked_contract = Some(keeper.keep_private(true_text)?);
        }
        if self.address.is_some() {
            can_travel(&plan.setup, None)?;
        }
        // Held from before the goal exists, so that no other driver can take it up in between.
        let (id, lease) = loop {
            let id = id.take().map_or_else(|| self.store.unused_id(), Ok)?;
            if let Some(lease) = self.home.lease(&id)? {
                break (id, lease);
            }
        };
        let (mut goal, event) =
            self.store.create(id, &plan.contract, plan.setup, plan.limits, plan.charter)?;
        watcher.recorded(&event, None);
        self.posting_of(&goal)?;
        plan.team.iter().flat_map(|resolution| &resolution.remarks).for_each(|remark| watcher.notice(remark));
        if let Some(Err(refusal)) = plan.team.map(|resolution| resolution.team) {
            Journal::new(&self.store, &goal, watcher).record(Event::TeamRefused(refusal));
        }
        if let Some(assignment) = plan.assignment {
            let event = self.store.record(
                Some(&goal.id),
                None,
                &json!({"kind": "agent_assigned", "data": assignment}),
            )?;
            watcher.recorded(&event, None);
            assignment.fell_back.iter().for_each(|reason| {
                watcher.notice(&format!("No agent was chosen, so the usual settings hold: {reason}"))
            });
            for call in assignment.calls {
                let state = Journal::new(&self.store, &goal, watcher).apply(Input::ModelCall(call))?;
                goal.state = state;
            }
        }
        Ok((goal, lease))
    }
}
