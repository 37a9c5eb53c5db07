//! Handing goals to a driver: on this thread, on a thread of their own, or on another host.

use std::cell::RefCell;
use std::collections::HashSet;
use std::sync::{Arc, Mutex, PoisonError};

use async_trait::async_trait;
use ddc_config::TemporalSettings;
use ddc_core::Result;
use ddc_core::goal::{Decision, Goal, Input, Status};
use ddc_event::Watcher;
use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use jiff::Timestamp;
use tokio::sync::watch;

use crate::delivery::finish::deliver;
use crate::driver::before_deadline;
use crate::journal::Journal;
use crate::queue::backlog::{GoalBacklog, QueueRun, QueueScope};
use crate::queue::slots::GoalSlots;
use crate::queue::thread::on_own_thread;
use crate::remote::RemoteAccess;
use crate::resume_options::ResumeOptions;
use crate::run_setup::RunSetup;
use crate::stages::context::SubGoalQueue;
use crate::writable_home::WritableHome;

#[derive(Clone, Copy)]
pub struct Dispatcher<'a> {
    pub home: &'a WritableHome,
    pub remote: &'a RemoteAccess,
    pub shared: &'a SharedByThreads,
}

/// What all the goals of one command share, whichever thread they are on.
#[derive(Clone, Default)]
pub struct SharedByThreads {
    pub slots: GoalSlots,
    /// The opening lines that the operator has seen for an earlier goal.
    said: Arc<Mutex<HashSet<String>>>,
}

impl<'a> Dispatcher<'a> {
    /// Drives a goal on this thread. The caller holds the leases.
    pub async fn drive(
        self,
        goal: Goal,
        run: RunSetup,
        watcher: &dyn Watcher,
        interrupt: impl Future,
    ) -> Result<Goal> {
        for line in run.opening_lines() {
            if self.shared.said.lock().unwrap_or_else(PoisonError::into_inner).insert(line.clone()) {
                watcher.notice(&line);
            }
        }
        Box::pin(crate::driver::drive(self.home, goal, run, &self, watcher, interrupt)).await
    }

    /// Drives a stored goal here or on another host, after a retry if it is paused. The caller holds the leases.
    pub async fn resume_goal(
        self,
        mut goal: Goal,
        mut options: ResumeOptions,
        watcher: &dyn Watcher,
        interrupt: impl Future,
    ) -> Result<Goal> {
        goal.setup.no_sandbox |= options.no_sandbox;
        let assignment = self.remote.assignment_of(&self.home.store, &goal)?;
        if let Some(run) = options.run_cap {
            run.admit(&self.home.store, &goal)?;
            if assignment.as_ref().is_some_and(|assignment| assignment.run.is_none()) {
                options.cap = run.for_one_goal(&self.home.store, &goal)?;
            }
        }
        let cap = options.cap.or(goal.state.limits.cap);
        let retry = |goal: Goal| {
            if goal.state.status() != Status::NeedsHuman && cap == goal.state.limits.cap {
                return Ok(goal);
            }
            let retry = Input::OperatorDecision(Decision::Retry { cap: options.cap });
            Journal::new(&self.home.store, &goal, watcher).apply(retry).map(|state| Goal { state, ..goal })
        };
        let Some(assignment) = assignment else {
            // This comes first, so that a goal whose models cannot start stays paused.
            let strictest = cap.min(options.run_cap.map_or_default(|run| run.cap));
            let mut run = RunSetup::prepare(&self.home.home, &goal.setup, strictest).await?;
            run.run_cap = options.run_cap;
            return self.drive(retry(goal)?, run, watcher, interrupt).await;
        };
        let executor = self.remote.executor.as_ref().ok_or_else(TemporalSettings::missing)?;
        let goal = executor
            .execute(self.home, retry(goal)?, assignment, watcher, interrupt.map(drop).boxed_local())
            .await?;
        deliver(self.home, goal, watcher).await
    }

    /// Returns when nothing more can move, or when `interrupt` has completed and every goal has stopped.
    /// No child of these goals runs past `deadline`.
    pub async fn drain_queue(
        self,
        run: &QueueRun<'_>,
        deadline: Option<Timestamp>,
        interrupt: impl Future,
    ) -> Result<()> {
        let (signal, interrupted) = watch::channel(false);
        let drive = |goal| self.job(goal, run, deadline, interrupted.clone());
        let mut backlog = GoalBacklog::new(
            self.home,
            run,
            &drive,
            &self.shared.slots,
            self.remote.address.is_some(),
            interrupted.clone(),
        );
        let pass_on_the_interrupt = async {
            interrupt.await;
            signal.send_replace(true);
            std::future::pending().await
        };
        tokio::select! {
            biased;
            () = pass_on_the_interrupt => {}
            () = ddc_schedule::run(&mut backlog) => {}
        }
        backlog.error.take().map_or(Ok(()), Err)
    }

    /// Drives just these goals, and fails with the first that could not be driven.
    pub async fn run_goals(
        self,
        ids: &[String],
        options: ResumeOptions,
        deadline: Option<Timestamp>,
        watcher: &dyn Watcher,
        interrupt: impl Future,
    ) -> Result<()> {
        let first_error = RefCell::new(None);
        let concluded = |id: &str, result: Result<Goal>| {
            if let Err(error) = result {
                first_error.borrow_mut().get_or_insert(error.within(format!("goal {id}")));
            }
        };
        self.drain_queue(
            &QueueRun {
                scope: QueueScope::Goals(ids),
                options,
                stays: false,
                watcher,
                concluded: &concluded,
            },
            deadline,
            interrupt,
        )
        .await?;
        first_error.take().map_or(Ok(()), Err)
    }

    /// A goal that another host works on only waits here, and so needs no thread.
    fn job<'job>(
        self,
        goal: Goal,
        run: &'job QueueRun<'_>,
        deadline: Option<Timestamp>,
        mut interrupted: watch::Receiver<bool>,
    ) -> LocalBoxFuture<'job, Result<Goal>>
    where
        'a: 'job,
    {
        let options = run.options;
        let interrupt = async move { _ = interrupted.wait_for(|is_interrupted| *is_interrupted).await };
        Box::pin(async move {
            let is_local = self.remote.assignment_of(&self.home.store, &goal)?.is_none();
            let (home, shared) = (self.home.home.clone(), self.shared.clone());
            match run.watcher.for_concurrent_goal(&goal.id) {
                Some(watcher) if is_local => {
                    on_own_thread(async move || {
                        let (home, remote) = (&WritableHome::open(&home)?, &RemoteAccess::default());
                        let work = Dispatcher { home, remote, shared: &shared }
                            .resume_goal(goal, options, &*watcher, interrupt);
                        match before_deadline(deadline, Box::pin(work)).await {
                            Some(result) => result,
                            // The parent has the same deadline, and drops this job when it sees that.
                            None => std::future::pending().await,
                        }
                    })
                    .await
                }
                Some(watcher) => self.resume_goal(goal, options, &*watcher, interrupt).await,
                None => self.resume_goal(goal, options, run.watcher, interrupt).await,
            }
        })
    }
}

#[async_trait(?Send)]
impl SubGoalQueue for Dispatcher<'_> {
    async fn drive_sub_goals(
        &self,
        ids: &[String],
        options: ResumeOptions,
        deadline: Option<Timestamp>,
        watcher: &dyn Watcher,
    ) -> Result<()> {
        let _lent = self.shared.slots.lend();
        self.run_goals(ids, options, deadline, watcher, std::future::pending::<()>()).await
    }
}
