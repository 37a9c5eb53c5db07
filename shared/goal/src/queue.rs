//! Driving many goals: each starts once its upstream goals are done, its folder is free, and there is room.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet, VecDeque};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use ddc_core::Result;
use ddc_core::goal::{Goal, Input, Readiness, Status};
use futures_util::future::{LocalBoxFuture, Shared};
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};

use crate::{Goals, ResumeOptions, Watcher};

/// How soon a new goal, or a folder that another driver has left, is noticed.
const POLL_INTERVAL: Duration = Duration::from_millis(200);
/// How soon a watch tries again with a goal that it could not start.
const REST: Duration = Duration::from_mins(1);

/// Other hosts have their own limits. This one is set by the files that are kept open for each goal.
const MOST_AWAY: i64 = 100;

type Signal<'a> = Shared<LocalBoxFuture<'a, ()>>;

fn signal<'a>(interrupt: impl Future + 'a) -> Signal<'a> {
    interrupt.map(drop).boxed_local().shared()
}

/// One driver's turn at the queue.
pub struct QueueRun<'a> {
    /// With none, every goal but the sub-goals, which are their parents' business.
    pub only: Option<&'a [String]>,
    pub leeway: ResumeOptions,
    /// It goes on when no goal is left, and waits for new ones.
    pub stays: bool,
    pub watcher: &'a dyn Watcher,
    /// Told of each goal that has ended or paused, or could not be driven.
    pub concluded: &'a dyn Fn(&str, Result<Goal>),
}

struct Waiting {
    id: String,
    root: PathBuf,
    after: Vec<String>,
}

#[derive(Default)]
struct Backlog {
    waiting: VecDeque<Waiting>,
    /// Those that are waiting or running.
    in_hand: HashSet<String>,
    /// Those that are not for this shift, and those that it could not drive.
    passed_over: HashMap<String, Instant>,
    has_told_of_a_wait: bool,
}

type Running<'a> = FuturesUnordered<LocalBoxFuture<'a, (String, Result<Goal>)>>;

/// Counts a goal against `max_concurrent` or, while it only waits for its sub-goals, lends its place out.
pub(crate) struct Place<'a>(&'a Goals, isize);

impl Drop for Place<'_> {
    fn drop(&mut self) {
        self.0.in_flight.update(|goals| goals - self.1);
    }
}

impl Goals {
    pub(crate) fn take_place(&self) -> Place<'_> {
        self.occupy(1)
    }

    pub(crate) fn lend_place(&self) -> Place<'_> {
        self.occupy(-1)
    }

    fn occupy(&self, places: isize) -> Place<'_> {
        self.in_flight.update(|goals| goals + places);
        Place(self, places)
    }

    /// Returns when nothing more can move, or when `interrupt` has completed and every goal has wound down.
    pub async fn work_off(&self, shift: &QueueRun<'_>, interrupt: impl Future) -> Result<()> {
        self.with_notices(self.work_shift(shift, interrupt)).await
    }

    /// Drives just these goals, for a caller that is sending the notices already. Gives the first that could not be driven.
    pub(crate) async fn work_through(
        &self,
        ids: &[String],
        no_sandbox: bool,
        watcher: &dyn Watcher,
        interrupt: impl Future,
    ) -> Result<()> {
        let (trouble, leeway) =
            (RefCell::new(None), ResumeOptions { no_sandbox, ..ResumeOptions::default() });
        let concluded = |id: &str, result: Result<Goal>| {
            if let Err(error) = result {
                trouble.borrow_mut().get_or_insert(error.within(format!("goal {id}")));
            }
        };
        let shift = QueueRun { only: Some(ids), leeway, stays: false, watcher, concluded: &concluded };
        self.work_shift(&shift, interrupt).await?;
        trouble.take().map_or(Ok(()), Err)
    }

    async fn work_shift(&self, shift: &QueueRun<'_>, interrupt: impl Future) -> Result<()> {
        let (interrupt, mut backlog, mut running) = (signal(interrupt), Backlog::default(), Running::new());
        let (mut looked, mut room, mut trouble) = (None::<Instant>, 1, None);
        while trouble.is_none() && interrupt.clone().now_or_never().is_none() {
            let is_idle = running.is_empty() && backlog.waiting.is_empty();
            if is_idle || looked.is_none_or(|time| time.elapsed() >= POLL_INTERVAL) {
                room = self
                    .home
                    .settings(None)
                    .map_or(room, |settings| settings.goal_loop.max_concurrent.get().into());
                room = if self.address.is_some() { MOST_AWAY } else { room };
                trouble = self.look_for_goals(shift, &mut backlog).err();
                looked = Some(Instant::now());
                if is_idle && backlog.waiting.is_empty() && !shift.stays {
                    break;
                }
            }
            let had_some = !backlog.waiting.is_empty();
            trouble = trouble.or(self.start_some(shift, &mut backlog, &mut running, room, &interrupt).err());
            if had_some && running.is_empty() && backlog.waiting.is_empty() {
                continue;
            }
            tokio::select! {
                Some((id, result)) = running.next() => {
                    backlog.in_hand.remove(&id);
                    backlog.passed_over.extend(result.is_err().then(|| (id.clone(), Instant::now())));
                    (shift.concluded)(&id, result);
                }
                () = tokio::time::sleep(POLL_INTERVAL) => {}
                () = interrupt.clone() => {}
            }
        }
        while let Some((id, result)) = running.next().await {
            (shift.concluded)(&id, result);
        }
        trouble.map_or(Ok(()), Err)
    }

    fn look_for_goals(&self, shift: &QueueRun<'_>, backlog: &mut Backlog) -> Result<()> {
        self.notice_deaths()?;
        backlog.passed_over.retain(|_, since| !shift.stays || since.elapsed() < REST);
        let is_ours = |goal: &Goal| {
            shift.only.map_or(goal.state.charter.parent.is_none(), |ids| ids.contains(&goal.id))
        };
        for goal in self.store.list(&[Status::NeedsHuman])?.into_iter().filter(is_ours) {
            if goal.state.awaits_upstream
                && !matches!(self.readiness(&goal.setup.after)?, Readiness::Stuck(_))
            {
                let _ = self.store.apply(&goal.id, Input::UpstreamRecovered {})?;
            }
        }
        for id in shift.only.map_or_else(|| self.store.ids(Status::Pending), |ids| Ok(ids.to_vec()))? {
            if !backlog.in_hand.contains(&id) && !backlog.passed_over.contains_key(&id) {
                let goal = self.store.find(&id)?;
                if !is_ours(&goal) {
                    backlog.passed_over.insert(id, Instant::now());
                } else if goal.state.status() == Status::Pending {
                    backlog.in_hand.insert(id.clone());
                    backlog.waiting.push_back(Waiting { id, root: goal.setup.root, after: goal.setup.after });
                }
            }
        }
        Ok(())
    }

    /// Oldest first. What is known to be in the way is not asked of the store again, which keeps a long queue cheap.
    fn start_some<'a>(
        &'a self,
        shift: &'a QueueRun<'_>,
        backlog: &mut Backlog,
        running: &mut Running<'a>,
        room: i64,
        interrupt: &Signal<'a>,
    ) -> Result<()> {
        let (mut busy_folders, mut position) = (HashSet::new(), 0);
        while (self.in_flight.get() as i64) < room
            && let Some(Waiting { id, root, after }) = backlog.waiting.get(position)
        {
            position += 1;
            if busy_folders.contains(root) || after.iter().any(|upstream| backlog.in_hand.contains(upstream))
            {
                continue;
            }
            let Some(lease) = self.home.lease(id)? else { continue };
            let (id, goal) = (id.clone(), self.store.find(id)?);
            match self.readiness(after)? {
                _ if goal.state.status() != Status::Pending => _ = backlog.in_hand.remove(&id),
                Readiness::Waiting
                    if !after.iter().any(|upstream| backlog.passed_over.contains_key(upstream)) =>
                {
                    continue;
                }
                Readiness::Waiting => {
                    backlog.in_hand.remove(&id);
                    backlog.passed_over.insert(id.clone(), Instant::now());
                    (shift.concluded)(&id, Ok(goal));
                }
                Readiness::Stuck(detail) => {
                    backlog.in_hand.remove(&id);
                    (shift.concluded)(&id, self.escalate(goal, detail, shift.watcher));
                }
                Readiness::Ready => {
                    busy_folders.insert(root.clone());
                    let Some(folder) = self.home.lease_folder(root)? else {
                        if running.is_empty() && !std::mem::replace(&mut backlog.has_told_of_a_wait, true) {
                            shift.watcher.notice(&format!(
                                "Goal {id} waits for the goal that is at work in its folder."
                            ));
                        }
                        continue;
                    };
                    let (held, interrupt) = ((lease, folder, self.take_place()), interrupt.clone());
                    running.push(Box::pin(async move {
                        let (own_line, _held) = (shift.watcher.beside(&id), held);
                        let watcher = own_line.as_deref().unwrap_or(shift.watcher);
                        let result = self.carry_on(goal, shift.leeway, watcher, interrupt).await;
                        (id, result)
                    }));
                }
            }
            position -= 1;
            backlog.waiting.remove(position);
        }
        Ok(())
    }
}
