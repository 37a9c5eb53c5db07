//! What every run goes through: is it already stored, is there a free slot, can it be paid for, and storing its result.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;

use ddc_agent::{Answer, CallScope, Model, ModelRequest};
use ddc_config::Settings;
use ddc_core::Result;
use ddc_core::evidence::Digest;
use ddc_core::failure::{Failure, FailureKind, Retries};
use ddc_core::model::Role;
use ddc_core::usage::{Spend, Usage};
use ddc_event::{EvalCharge, Event};
use ddc_store::Store;
use jiff::Timestamp;
use tokio::sync::{Notify, Semaphore};

use crate::bench::Bench;
use crate::purse::{Payer, Purse};
use crate::remote::{Charge, Errand, Order, Performed, Remote};
use crate::report::Halt;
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
    remote: Option<&'a dyn Remote>,
    store: Store,
    slots: Semaphore,
    settled: Notify,
    /// Results that cost nothing to get again, and so are stored together at the end.
    unsaved: RefCell<Vec<(Digest, Kept)>>,
    /// When the run that is being resumed began. Older results may be of an agent that has since changed.
    since: Option<Timestamp>,
    /// When this run began, until that has been stored with its first result.
    began: Cell<Option<Timestamp>>,
    /// Results that are not to be used again.
    pub stale: RefCell<HashSet<Digest>>,
    /// By this process, without what it took from earlier runs.
    pub spend: Cell<Spend>,
    pub repeated: Cell<usize>,
    /// Once this is set, no run starts.
    pub halt: Cell<Option<Halt>>,
}

/// What a run is stored under, and billed to.
pub struct Ticket<'a> {
    pub key: Digest,
    /// If this has changed, stored work is graded again.
    pub grading: Option<Digest>,
    pub role: &'a str,
    pub case_id: &'a str,
    pub errand: Errand,
    /// With none, the run is free.
    pub payer: Option<&'a Payer>,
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
        remote: Option<&'a dyn Remote>,
    ) -> Result<Self> {
        let is_resuming = options.resume || options.rerun_failed;
        let since = is_resuming
            .then(|| store.eval_result(options.signature()))
            .transpose()?
            .map(Option::unwrap_or_default);
        Ok(Self {
            since,
            began: Cell::new((!is_resuming).then(Timestamp::now)),
            stale: RefCell::default(),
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
            remote,
            repeated: Cell::default(),
            halt: Cell::default(),
        })
    }

    pub fn stored(&self, key: Digest) -> Result<Option<Kept>> {
        self.store.eval_result(key)
    }

    /// What a resumed run may use.
    pub fn earlier(&self, key: Digest) -> Result<Kept> {
        let Some(since) = self.since.filter(|_| !self.stale.borrow().contains(&key)) else {
            return Ok(Kept::default());
        };
        Ok(self.stored(key)?.filter(|kept| kept.made >= since).unwrap_or_default())
    }

    /// `events` are what goes on the record.
    pub fn keep(&self, key: Digest, kept: &mut Kept, events: &[Event]) -> Result<()> {
        self.began
            .take()
            .into_iter()
            .try_for_each(|time| self.store.keep_eval_results([(self.options.signature(), time)], None))?;
        kept.made = Timestamp::now();
        self.store.keep_eval_results([(key, &*kept)], events)
    }

    /// `perform` is given what is stored of a run that ended in an error.
    /// `None` if the budget does not allow it.
    pub async fn run(
        &self,
        Ticket { key, grading, role, case_id, errand, payer }: Ticket<'_>,
        perform: impl AsyncFnOnce(Kept) -> Kept,
    ) -> Result<Option<Run>> {
        let mut earlier = self.earlier(key)?;
        payer.into_iter().for_each(|payer| self.purse.settle(payer, 0.0, earlier.run.cost()));
        if earlier.grading != grading {
            earlier.run =
                Run { usage: earlier.run.usage, cost_source: earlier.run.cost_source, ..Run::default() };
            earlier.work.iter_mut().for_each(|work| work.checks = None);
        } else if earlier.run.outcome != Outcome::Errored {
            return Ok(Some(self.announce(Run { reused: true, ..earlier.run })));
        }
        let Some(payer) = payer else {
            let run = perform(Kept::default()).await.run;
            self.unsaved
                .borrow_mut()
                .push((key, Kept { run: run.clone(), grading, made: Timestamp::now(), ..Kept::default() }));
            return Ok(Some(self.announce(run)));
        };
        let _slot = self.slots.acquire().await;
        let Some(reserved) = self.reserve(payer).await else { return Ok(None) };
        let earlier = Kept { grading, ..if earlier.work.is_some() { earlier } else { Kept::default() } };
        let billed = earlier.billed;
        let Performed { kept, repeats } = match self.remote {
            Some(remote) => {
                let guess =
                    Charge { usage: Usage { cost_usd: payer.usual_cost, ..Usage::GUESS }, estimated: true };
                remote.perform(Order { case_id: case_id.to_owned(), guess, errand, earlier }).await?
            }
            None => Performed::timing(async { Ok(perform(earlier).await) }).await?,
        };
        let mut kept = Kept { grading, ..kept };
        if kept.run.cost().is_none() && kept.run.outcome != Outcome::Errored && payer.usual_cost.is_some() {
            kept.run.usage = Some(Usage { cost_usd: payer.usual_cost, ..kept.run.usage.unwrap_or_default() });
            kept.run.cost_source = Some(CostSource::Estimated);
        }
        let (mut spend, mut events) = (self.spend.get(), Vec::new());
        let lost = repeats.iter().map(|charge| (*charge, "repeated".to_owned(), 0.0));
        for (Charge { usage, estimated }, outcome, reserved) in
            lost.chain([(kept.charge_since(billed), kept.run.outcome.to_string(), reserved)])
        {
            events.push(Event::EvalRun(EvalCharge {
                role: role.to_owned(),
                requested: payer.name.clone(),
                case: case_id.to_owned(),
                outcome,
                usage,
                estimated,
            }));
            self.purse.settle(payer, reserved, usage.cost_usd);
            spend.charge(usage, estimated);
        }
        kept.billed = kept.run.usage.unwrap_or_default();
        self.keep(key, &mut kept, &events)?;
        self.spend.set(spend);
        self.repeated.update(|repeated| repeated + repeats.len());
        self.settled.notify_waiters();
        Ok(Some(self.announce(kept.run)))
    }

    pub fn close(&self) -> Result<()> {
        self.store.keep_eval_results(self.unsaved.borrow().iter().map(|(key, kept)| (*key, kept)), None)
    }

    /// A rate limit is waited out, and the attempt made afresh. Any other failure is the run's result.
    pub async fn patiently<T>(
        &self,
        mut attempt: impl AsyncFnMut() -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let mut tries = Retries::default();
        loop {
            match attempt().await {
                Err(failure)
                    if failure.kind == FailureKind::RateLimited && tries.rate_limits < MOST_RATE_LIMITS =>
                {
                    let (cause, now) = (ddc_text::one_line(&failure.to_string(), 200), Timestamp::now());
                    let time = tries.count(Default::default(), failure, now)?;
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
        let request = ModelRequest {
            role: question.role,
            system: question.system,
            prompt: question.prompt,
            workplace: None,
            sandbox: &self.bench.sandbox,
            schema: Some(&question.schema),
            timeout: self.settings.dispatch.panel_timeout_secs.0,
            max_turns: None,
            scope: CallScope { case_id: Some(question.case_id), ..CallScope::default() },
        };
        self.patiently(async || model.ask(request, ddc_agent::Caller::unlimited(listener)).await).await
    }

    async fn reserve(&self, payer: &Payer) -> Option<f64> {
        if self.remote.is_some_and(Remote::is_stopping) {
            self.halt.set(Some(Halt::Stopped));
        }
        while self.halt.get().is_none() {
            match self.purse.reserve(payer) {
                Some(amount) => return Some(amount),
                None if self.purse.is_awaiting() => self.settled.notified().await,
                None => self.halt.set(Some(Halt::BudgetExhausted)),
            }
        }
        None
    }

    fn announce(&self, run: Run) -> Run {
        self.monitor.finished(self.spend.get());
        run
    }
}
