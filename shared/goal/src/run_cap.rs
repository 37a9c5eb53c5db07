//! One cap on all that a run of many goals spends. It is read off the record, so it survives a crash.

use std::collections::HashMap;

use ddc_core::goal::Goal;
use ddc_core::usage::{Cap, Dollars, Usage};
use ddc_core::{Error, Result};
use ddc_event::{Event, EventKind, Watcher};
use ddc_store::{Filter, Store, StoreReader};

#[derive(Debug, Clone, Copy)]
pub struct RunCap {
    /// The number of the event with which the run began.
    pub run: i64,
    pub cap: Cap,
}

impl RunCap {
    /// Carries on with a run of this plan, or of the queue, that did not reach its end. Otherwise begins one, if there is
    /// a cap. A cap that is given replaces the unfinished run's, and what that has spent stays spent.
    pub fn begin(store: &Store, plan: Option<&str>, cap: Cap, watcher: &dyn Watcher) -> Result<Option<Self>> {
        let mut unfinished = None::<Self>;
        let kinds = [EventKind::RunStarted.into_str(), EventKind::RunEnded.into_str()];
        store.each_entry(Filter { kinds: &kinds, ..Filter::default() }, |entry| match entry.event {
            Event::RunStarted { plan: own, cap } if own.as_deref() == plan => {
                unfinished = Some(Self { run: unfinished.map_or(entry.stored.seq, |it| it.run), cap })
            }
            Event::RunEnded { run, .. } => _ = unfinished.take_if(|it| Some(it.run) == run),
            _ => {}
        })?;
        if let Some(flag) = cap.spent_flag() {
            return Err(Error::input(format!("{flag} is zero, so no call could be made"))
                .hint("give an amount above zero"));
        } else if unfinished.is_some() {
            watcher.notice("The last run was cut short, so what it spent counts against the cap.");
        }
        if !cap.is_set() {
            return Ok(unfinished);
        }
        let started = store.record(None, None, &Event::RunStarted { plan: plan.map(str::to_owned), cap })?;
        Ok(Some(Self { run: unfinished.map_or(started.stored.seq, |it| it.run), cap }))
    }

    /// From now on, what the goal spends counts against the cap.
    pub(crate) fn admit(self, store: &Store, goal: &Goal) -> Result<()> {
        let joined = Event::GoalJoinedRun { run: self.run, spent_before: goal.state.spend.usage };
        store.record_durably(&goal.id, &joined).map(drop)
    }

    /// What is left of the cap, and the goals that draw on it.
    pub(crate) fn standing(self, store: &StoreReader) -> Result<(Cap, Vec<Goal>)> {
        // One transaction, so that a call is seen either as charged or as under way.
        store.in_read_transaction(|| {
            let mut members = HashMap::<String, Usage>::new();
            let filter = Filter {
                kinds: &[EventKind::GoalJoinedRun.into_str()],
                after: self.run,
                ..Filter::default()
            };
            store.each_entry(filter, |entry| {
                if let (Event::GoalJoinedRun { run, spent_before }, Some(id)) =
                    (entry.event, entry.stored.goal_id)
                    && run == self.run
                {
                    members.entry(id).or_insert(spent_before);
                }
            })?;
            let (mut left, mut goals) = (self.cap, Vec::new());
            for (id, spent_before) in members {
                let goal = store.find(&id)?;
                // A sub-goal's calls are charged to its parent too.
                if goal.state.policy.parent.is_none() {
                    left = left.less(&goal.state.spend.usage.less(spent_before));
                }
                goals.push(goal);
            }
            Ok((left, goals))
        })
    }

    /// The cap of its own under which a goal cannot spend more than is left of the run's.
    pub(crate) fn for_one_goal(self, store: &StoreReader, goal: &Goal) -> Result<Cap> {
        let ((left, _), spent) = (self.standing(store)?, goal.state.spend.usage);
        Ok(goal.state.limits.cap.min(Cap {
            max_usd: left.max_usd.map(|left| Dollars(left.0 + spent.cost_usd.unwrap_or_default())),
            max_tokens: left.max_tokens.map(|left| left + spent.total_tokens().unwrap_or_default()),
        }))
    }

    /// Whether what is left would pay for this many goals, going by those that the run has finished.
    pub(crate) fn covers(self, store: &StoreReader, goals: usize) -> Result<bool> {
        let (left, members) = self.standing(store)?;
        let done = members.iter().filter(|goal| goal.state.has_ended());
        let costs = Vec::from_iter(done.filter_map(|goal| goal.state.spend.usage.cost_usd));
        let usual = costs.iter().sum::<f64>() / costs.len().max(1) as f64;
        Ok(left.max_usd.is_none_or(|left| left.0 >= usual * goals as f64))
    }

    pub fn is_spent(self, store: &StoreReader) -> Result<bool> {
        Ok(self.standing(store)?.0.spent_flag().is_some())
    }
}
