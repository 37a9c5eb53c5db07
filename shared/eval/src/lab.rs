//! What every run goes through: is it already stored, is there a free slot, can it be paid for, and storing its result.

use std::cell::{Cell, RefCell};

use ddc_agent::{Answer, Model, Occasion, Request};
use ddc_core::Result;
use ddc_core::evidence::Digest;
use ddc_core::failure::{Failure, FailureKind, Tries};
use ddc_core::model::Role;
use ddc_core::settings::Settings;
use ddc_core::usage::{Spend, Usage};
use ddc_store::Store;
use jiff::Timestamp;
use tokio::sync::{Notify, Semaphore};

use crate::bench::Bench;
use crate::purse::{Payer, Purse};
use crate::run::{CostSource, Kept, Outcome, Run};
use crate::transcript::Listener;
use crate::{Monitor, Options};

const MOST_RATE_LIMITS: u32 = 10;

pub struct Lab<'a> {
    pub options: &'a Options,
    pub settings: &'a Settings,
    pub bench: Bench,
    pub monitor: &'a dyn Monitor,
    pub purse: Purse,
    store: Store,
    slots: Semaphore,
    settled: Notify,
    /// Results that cost nothing to get again, and so are stored together at the end.
    unsaved: RefCell<Vec<(Digest, Kept)>>,
    /// By this process, without what it took from earlier runs.
    pub spend: Cell<Spend>,
    pub is_out_of_money: Cell<bool>,
}

pub struct Question<'a> {
    pub role: Role,
    pub system: &'a str,
    pub prompt: &'a str,
    pub schema: serde_json::Value,
    pub case_id: &'a str,
}

impl<'a> Lab<'a> {
    pub fn new(
        options: &'a Options,
        settings: &'a Settings,
        bench: Bench,
        store: Store,
        monitor: &'a dyn Monitor,
    ) -> Self {
        Self {
            options,
            settings,
            bench,
            monitor,
            purse: Purse::new(options.matrix.budget_usd),
            store,
            slots: Semaphore::new(options.jobs.get().min(Semaphore::MAX_PERMITS)),
            settled: Notify::new(),
            unsaved: RefCell::default(),
            spend: Cell::default(),
            is_out_of_money: Cell::default(),
        }
    }

    pub fn stored(&self, key: Digest) -> Result<Option<Kept>> {
        self.store.eval_result(key)
    }

    /// So that a later `--resume` cannot mix an older run's results into this one's.
    pub fn forget(&self, keys: impl Iterator<Item = Digest>) -> Result<()> {
        self.store.forget_eval_results(keys)
    }

    pub fn keep(&self, key: Digest, kept: &Kept) -> Result<()> {
        self.store.keep_eval_results([(key, kept)])
    }

    /// `perform` is given what is stored of a run that ended in an error. With no payer the run is free.
    /// `None` if the budget does not allow it.
    pub async fn run(
        &self,
        key: Digest,
        payer: Option<&Payer>,
        perform: impl AsyncFnOnce(Kept) -> Result<Kept>,
    ) -> Result<Option<Run>> {
        let is_resuming = self.options.resume || self.options.rerun_failed;
        let earlier = if is_resuming { self.stored(key)?.unwrap_or_default() } else { Kept::default() };
        if earlier.run.outcome != Outcome::Errored {
            payer.into_iter().for_each(|payer| self.purse.settle(payer, 0.0, earlier.run.cost()));
            return Ok(Some(self.announce(Run { reused: true, ..earlier.run })));
        }
        let Some(payer) = payer else {
            let run = perform(Kept::default()).await?.run;
            self.unsaved.borrow_mut().push((key, Kept { run: run.clone(), work: None }));
            return Ok(Some(self.announce(run)));
        };
        let _slot = self.slots.acquire().await;
        let Some(reserved) = self.reserve(payer).await else { return Ok(None) };
        let earlier = if earlier.work.is_some() { earlier } else { Kept::default() };
        let (started, paid_before) = (std::time::Instant::now(), earlier.run.usage.unwrap_or_default());
        let mut kept = perform(earlier).await?;
        kept.run.duration_ms = started.elapsed().as_millis() as u64;
        if kept.run.cost().is_none() && kept.run.outcome != Outcome::Errored && payer.usual_cost.is_some() {
            kept.run.usage = Some(Usage { cost_usd: payer.usual_cost, ..kept.run.usage.unwrap_or_default() });
            kept.run.cost_source = Some(CostSource::Estimated);
        }
        self.keep(key, &kept)?;
        self.purse.settle(payer, reserved, kept.run.cost());
        self.settled.notify_waiters();
        let mut spend = self.spend.get();
        spend.charge(
            kept.run.usage.unwrap_or_default().less(paid_before),
            kept.run.cost_source == Some(CostSource::Estimated),
        );
        self.spend.set(spend);
        Ok(Some(self.announce(kept.run)))
    }

    /// Stores what is left, and puts the spending on the record.
    pub fn close(&self) -> Result<()> {
        self.store.keep_eval_results(self.unsaved.borrow().iter().map(|(key, kept)| (*key, kept)))?;
        if self.spend.get().calls > 0 {
            let data = serde_json::json!({"suites": self.options.suites().iter().map(|path| path.display().to_string()).collect::<Vec<_>>(), "usage": self.spend.get()});
            self.store.record_outside_goals(&serde_json::json!({"kind": "eval_finished", "data": data}))?;
        }
        Ok(())
    }

    /// A rate limit is waited out, and the attempt made afresh. Any other failure is the run's result.
    pub async fn patiently<T>(
        &self,
        mut attempt: impl AsyncFnMut() -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let mut tries = Tries::default();
        loop {
            match attempt().await {
                Err(failure)
                    if failure.kind == FailureKind::RateLimited && tries.rate_limits < MOST_RATE_LIMITS =>
                {
                    let (cause, now) =
                        (ddc_core::text::one_line(&failure.to_string(), 200), Timestamp::now());
                    let time = tries.count(failure, now)?;
                    self.monitor.notice(&format!("Waiting until {time:.0}: {cause}"));
                    tokio::time::sleep(time.duration_since(now).unsigned_abs()).await;
                }
                result => return result,
            }
        }
    }

    /// A call with no tools, whose reply should have this shape.
    pub async fn consult(
        &self,
        model: &Model,
        question: Question<'_>,
        listener: &Listener,
    ) -> Result<Answer, Failure> {
        let request = Request {
            role: question.role,
            system: question.system,
            prompt: question.prompt,
            workplace: None,
            sandbox: &self.bench.sandbox,
            schema: Some(&question.schema),
            timeout: self.settings.dispatch.panel_timeout_secs.0,
            max_turns: None,
            occasion: Occasion { case_id: Some(question.case_id), ..Occasion::default() },
        };
        self.patiently(async || model.ask(request, listener).await).await
    }

    async fn reserve(&self, payer: &Payer) -> Option<f64> {
        while !self.is_out_of_money.get() {
            match self.purse.reserve(payer) {
                Some(amount) => return Some(amount),
                None if self.purse.is_awaiting() => self.settled.notified().await,
                None => self.is_out_of_money.set(true),
            }
        }
        None
    }

    fn announce(&self, run: Run) -> Run {
        self.monitor.finished(self.spend.get());
        run
    }
}
