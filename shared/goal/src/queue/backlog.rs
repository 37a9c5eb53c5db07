//! Which waiting goal starts next.

use std::collections::{HashMap, HashSet, VecDeque};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use ddc_core::goal::{Goal, Input, Readiness, Status};
use ddc_core::{Error, Result};
use ddc_event::Watcher;
use ddc_schedule::Backlog;
use futures_util::future::LocalBoxFuture;
use tokio::sync::watch;

use crate::dependencies::readiness;
use crate::journal::Journal;
use crate::queue::slots::GoalSlots;
use crate::recovery::recover_all;
use crate::resume_options::ResumeOptions;
use crate::writable_home::WritableHome;

/// How soon a new goal, or a folder that another driver has left, is noticed.
const POLL_INTERVAL: Duration = Duration::from_millis(200);
/// How soon `--watch` tries again with a goal that it could not start.
const RETRY_DELAY: Duration = Duration::from_mins(1);
/// Other hosts have their own limits. This one comes from the files that are kept open for each goal.
const MOST_REMOTE_GOALS: i64 = 100;

/// Which goals one pass over the queue takes, and who is told of them.
pub struct QueueRun<'a> {
    pub scope: QueueScope<'a>,
    /// Whether to wait for new goals when none is left.
    pub stays: bool,
    pub options: ResumeOptions,
    pub watcher: &'a dyn Watcher,
    /// Told of each goal that has ended or paused, or could not be driven.
    pub concluded: &'a dyn Fn(&str, Result<Goal>),
}

#[derive(Clone, Copy)]
pub enum QueueScope<'a> {
    /// Every goal but the sub-goals, which their parents drive.
    All,
    Plan(&'a str),
    Goals(&'a [String]),
}

pub type DriveGoal<'a> = &'a dyn Fn(Goal) -> LocalBoxFuture<'a, Result<Goal>>;

pub struct GoalBacklog<'a> {
    home: &'a WritableHome,
    run: &'a QueueRun<'a>,
    drive: DriveGoal<'a>,
    slots: &'a GoalSlots,
    is_remote: bool,
    interrupted: watch::Receiver<bool>,
    /// Oldest first.
    waiting: VecDeque<WaitingGoal>,
    /// The ids of the goals that are waiting or running.
    taken: HashSet<String>,
    /// The folder of each running goal, by its id.
    running: HashMap<String, PathBuf>,
    /// The goals that are not for this run or could not be driven, and since when.
    passed_over: HashMap<String, Instant>,
    most_at_once: i64,
    last_look: Option<Instant>,
    has_told_of_a_wait: bool,
    is_out_of_money: bool,
    /// After an error no further goal is started.
    pub error: Option<Error>,
}

struct WaitingGoal {
    id: String,
    root: PathBuf,
    after: Vec<String>,
}

impl<'a> Backlog for GoalBacklog<'a> {
    type Job = LocalBoxFuture<'a, (String, Result<Goal>)>;

    fn next_job(&mut self, _running: usize) -> Option<Self::Job> {
        if self.is_closed() {
            return None;
        }
        self.find_job().map_err(|error| self.error = Some(error)).ok()?
    }

    fn finished(&mut self, (id, result): (String, Result<Goal>)) {
        self.running.remove(&id);
        self.taken.remove(&id);
        // A goal that comes back waiting was stopped by the run's cap, and would be again.
        self.is_out_of_money |= self.run.options.run_cap.is_some()
            && result.as_ref().is_ok_and(|goal| goal.state.status() == Status::Pending);
        if result.is_err() {
            self.passed_over.insert(id.clone(), Instant::now());
        }
        (self.run.concluded)(&id, result);
    }

    fn expects_more(&self) -> bool {
        !self.is_closed() && (self.run.stays || !self.waiting.is_empty())
    }

    async fn changed(&mut self) {
        let _ = tokio::time::timeout(POLL_INTERVAL, self.interrupted.changed()).await;
    }
}

impl<'a> GoalBacklog<'a> {
    pub fn new(
        home: &'a WritableHome,
        run: &'a QueueRun<'a>,
        drive: DriveGoal<'a>,
        slots: &'a GoalSlots,
        is_remote: bool,
        interrupted: watch::Receiver<bool>,
    ) -> Self {
        Self {
            home,
            run,
            drive,
            slots,
            is_remote,
            interrupted,
            waiting: VecDeque::new(),
            taken: HashSet::new(),
            running: HashMap::new(),
            passed_over: HashMap::new(),
            most_at_once: 1,
            last_look: None,
            has_told_of_a_wait: false,
            is_out_of_money: false,
            error: None,
        }
    }

    fn is_closed(&self) -> bool {
        self.error.is_some() || self.is_out_of_money || *self.interrupted.borrow()
    }

    fn find_job(&mut self) -> Result<Option<<Self as Backlog>::Job>> {
        loop {
            if self.taken.is_empty() || self.last_look.is_none_or(|time| time.elapsed() >= POLL_INTERVAL) {
                self.look_for_goals()?;
            }
            let had_some = !self.waiting.is_empty();
            let job = self.start_oldest_ready()?;
            // If the last waiting goals have just been settled, the queue must be looked at again before the run ends.
            if job.is_some() || self.is_out_of_money || !had_some || !self.taken.is_empty() {
                return Ok(job);
            }
        }
    }

    fn look_for_goals(&mut self) -> Result<()> {
        let (store, run) = (&self.home.store, self.run);
        self.last_look = Some(Instant::now());
        if self.is_remote {
            // Another host cannot see what this run spends, so under a cap each goal takes all that is left with it.
            self.most_at_once = if run.options.run_cap.is_some() { 1 } else { MOST_REMOTE_GOALS };
        } else if let Ok(settings) = self.home.home.settings(None) {
            self.most_at_once = settings.goal_loop.max_concurrent.get().into();
        }
        recover_all(self.home)?;
        self.passed_over.retain(|_, since| !run.stays || since.elapsed() < RETRY_DELAY);
        let is_ours = |goal: &Goal| match run.scope {
            QueueScope::All => goal.state.policy.parent.is_none(),
            QueueScope::Plan(id) => goal.setup.task.as_ref().is_some_and(|task| task.plan == id),
            QueueScope::Goals(ids) => ids.contains(&goal.id),
        };
        for goal in store.list(&[Status::NeedsHuman])?.into_iter().filter(is_ours) {
            if goal.state.awaits_upstream
                && !matches!(readiness(store, &goal.setup.after)?, Readiness::Stuck(_))
            {
                let _ = store.apply(&goal.id, Input::UpstreamRecovered {})?;
            }
        }
        let ids =
            if let QueueScope::Goals(ids) = run.scope { ids.to_vec() } else { store.ids(Status::Pending)? };
        for id in ids {
            if self.taken.contains(&id) || self.passed_over.contains_key(&id) {
                continue;
            }
            let goal = store.find(&id)?;
            if !is_ours(&goal) {
                self.passed_over.insert(id, Instant::now());
            } else if goal.state.status() == Status::Pending {
                self.taken.insert(id.clone());
                self.waiting.push_back(WaitingGoal { id, root: goal.setup.root, after: goal.setup.after });
            }
        }
        Ok(())
    }

    /// Obstacles that are known here are not asked of the store again, which keeps a long queue cheap.
    fn start_oldest_ready(&mut self) -> Result<Option<<Self as Backlog>::Job>> {
        let (home, mut position) = (self.home, 0);
        let mut busy_folders = HashSet::<_>::from_iter(self.running.values().cloned());
        while self.slots.in_use() < self.most_at_once
            && let Some(WaitingGoal { id, root, after }) = self.waiting.get(position)
        {
            position += 1;
            if busy_folders.contains(root) || after.iter().any(|upstream| self.taken.contains(upstream)) {
                continue;
            }
            let Some(lease) = home.home.lease(id)? else { continue };
            let (id, goal) = (id.clone(), home.store.find(id)?);
            match readiness(&home.store, after)? {
                _ if goal.state.status() != Status::Pending => {}
                Readiness::Waiting
                    if !after.iter().any(|upstream| self.passed_over.contains_key(upstream)) =>
                {
                    continue;
                }
                Readiness::Waiting => {
                    tracing::debug!(
                        "goal {id} is left waiting, because a goal that it comes after could not be driven"
                    );
                    self.passed_over.insert(id.clone(), Instant::now());
                    (self.run.concluded)(&id, Ok(goal));
                }
                Readiness::Stuck(detail) => {
                    let paused = Journal::new(&home.store, &goal, self.run.watcher)
                        .apply(Input::UpstreamStuck { detail });
                    (self.run.concluded)(&id, paused.map(|state| Goal { state, ..goal }));
                }
                Readiness::Ready
                    if self.run.options.run_cap.map_or(Ok(false), |cap| cap.is_spent(&home.store))? =>
                {
                    self.is_out_of_money = true;
                    return Ok(None);
                }
                // Some runtimes tell a call's cost only at its end, so near the cap goals take turns.
                Readiness::Ready
                    if !self.running.is_empty()
                        && !self
                            .run
                            .options
                            .run_cap
                            .map_or(Ok(true), |cap| cap.covers(&home.store, self.running.len() + 1))? =>
                {
                    return Ok(None);
                }
                Readiness::Ready => {
                    let Some(folder) = home.home.lease_folder(root)? else {
                        busy_folders.insert(root.clone());
                        self.tell_of_a_wait(&id);
                        continue;
                    };
                    tracing::debug!(
                        "goal {id} starts, as the oldest goal whose folder is free and whose upstream goals are done"
                    );
                    self.running.insert(id.clone(), root.clone());
                    self.waiting.remove(position - 1);
                    let (held, drive) = ((lease, folder, self.slots.take()), self.drive);
                    return Ok(Some(Box::pin(async move {
                        let _held = held;
                        (id, drive(goal).await)
                    })));
                }
            }
            position -= 1;
            self.waiting.remove(position);
            self.taken.remove(&id);
        }
        Ok(None)
    }

    fn tell_of_a_wait(&mut self, id: &str) {
        if self.running.is_empty() && !std::mem::replace(&mut self.has_told_of_a_wait, true) {
            self.run.watcher.notice(&format!("Goal {id} waits for the goal that is at work in its folder."));
        }
    }
}
