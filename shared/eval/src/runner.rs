//! What every run goes through: it is looked up in the cache, paid for from the budget, made, and stored.

use std::cell::Cell;

use ddc_core::Result;
use ddc_core::usage::{Spend, Usage};
use ddc_event::{ChargedOutcome, EvalCharge, Event};
use ddc_schedule::Reservation;
use tracing::debug;

use crate::budget::{RunBudget, RunPrice};
use crate::cache::key::CacheKey;
use crate::context::RunContext;
use crate::remote::{RemoteRunner, RunKind, RunRequest, RunResponse};
use crate::report::codes::StopReason;
use crate::run::{CostSource, RunCharge, RunOutcome, RunResult, StoredRun};

pub struct EvalRunner<'a> {
    pub context: &'a RunContext<'a>,
    remote: Option<&'a dyn RemoteRunner>,
    budget: RunBudget,
    spend: Cell<Spend>,
    lost_attempts: Cell<usize>,
    stop_reason: Cell<Option<StopReason>>,
}

/// Says which run is wanted, where it is stored, and what it may cost.
pub struct RunSpec<'a> {
    pub case_id: &'a str,
    pub kind: RunKind,
    pub key: CacheKey,
    /// A stored run that was graded under another key is graded again.
    pub grading_key: Option<CacheKey>,
    /// It is `None` for a run that calls no model.
    pub price: Option<&'a RunPrice>,
}

impl<'a> EvalRunner<'a> {
    pub fn new(context: &'a RunContext<'a>, remote: Option<&'a dyn RemoteRunner>) -> Self {
        Self {
            context,
            remote,
            budget: RunBudget::new(context.options.matrix.budget_usd),
            spend: Cell::default(),
            lost_attempts: Cell::default(),
            stop_reason: Cell::default(),
        }
    }

    /// What this evaluation has spent, without the runs that it took from the cache.
    pub fn spend(&self) -> Spend {
        self.spend.get()
    }

    /// How many attempts were lost with their host, and made again.
    pub fn lost_attempts(&self) -> usize {
        self.lost_attempts.get()
    }

    /// Once there is a reason, no run that costs money starts.
    pub fn stop_reason(&self) -> Option<StopReason> {
        self.stop_reason.get()
    }

    /// Returns the run's result, or `None` if the evaluation has stopped. `perform` makes the run on this host, and is
    /// given the stored output of an earlier attempt if that only needs grading.
    pub async fn run(
        &self,
        spec: RunSpec<'_>,
        perform: impl AsyncFnOnce(StoredRun) -> StoredRun,
    ) -> Result<Option<RunResult>> {
        let cache = &self.context.cache;
        let mut earlier = cache.resumable(spec.key)?.unwrap_or_default();
        if let Some(price) = spec.price {
            self.budget.charge(price, earlier.run.cost());
        }
        let is_graded_alike = match (spec.grading_key, earlier.grading) {
            (Some(key), Some(stored)) => key.matches(stored),
            (key, stored) => key.is_none() && stored.is_none(),
        };
        if !is_graded_alike {
            earlier.forget_grades();
        } else if earlier.run.outcome != RunOutcome::Errored {
            debug!(
                "case {} takes a stored result, since nothing that it depends on has changed",
                spec.case_id
            );
            return Ok(Some(self.announce(RunResult { reused: true, ..earlier.run })));
        }
        let grading = spec.grading_key.map(CacheKey::digest);
        let Some(price) = spec.price else {
            let run = perform(StoredRun::default()).await.run;
            cache.save_later(spec.key, StoredRun { run: run.clone(), grading, ..StoredRun::default() });
            return Ok(Some(self.announce(run)));
        };
        let Some(reservation) = self.reserve(price).await else { return Ok(None) };
        let earlier = if earlier.output.is_some() {
            debug!(
                "case {} is only graded again, since the output of {} is stored",
                spec.case_id, price.name
            );
            StoredRun { grading, ..earlier }
        } else {
            debug!("case {} is run by {}, since no stored result may be used", spec.case_id, price.name);
            StoredRun { grading, ..StoredRun::default() }
        };
        let billed = earlier.billed;
        let response = match self.remote {
            Some(remote) => {
                let (case_id, kind) = (spec.case_id.to_owned(), spec.kind.clone());
                remote.perform(RunRequest { case_id, estimate: price.estimate(), kind, earlier }).await
            }
            None => RunResponse::timed(async { Ok(perform(earlier).await) }).await,
        };
        self.budget.release(reservation);
        let mut response = response?;
        (response.stored.grading, response.stored.billed) = (grading, billed);
        self.settle(&spec, price, response).map(|run| Some(self.announce(run)))
    }

    async fn reserve(&self, price: &RunPrice) -> Option<Reservation> {
        if self.remote.is_some_and(RemoteRunner::is_stopping) {
            self.stop_reason.set(Some(StopReason::Stopped));
        }
        while self.stop_reason().is_none() {
            if let Some(reservation) = self.budget.reserve(price) {
                return Some(reservation);
            } else if self.budget.has_reservations() {
                debug!("a run by {} waits, since the budget depends on runs that are under way", price.name);
                self.budget.released().await;
            } else {
                debug!("no more runs start, since the budget does not cover one by {}", price.name);
                self.stop_reason.set(Some(StopReason::BudgetExhausted));
            }
        }
        None
    }

    /// Charges a run and its lost attempts, and stores the result in one transaction with the record of those charges.
    fn settle(&self, spec: &RunSpec<'_>, price: &RunPrice, response: RunResponse) -> Result<RunResult> {
        let RunResponse { mut stored, lost_attempts } = response;
        let run = &mut stored.run;
        if run.cost().is_none() && run.outcome != RunOutcome::Errored && price.typical_cost.is_some() {
            debug!("the cost of case {} is estimated, since {} reported none", spec.case_id, price.name);
            run.usage = Some(Usage { cost_usd: price.typical_cost, ..run.usage.unwrap_or_default() });
            run.cost_source = Some(CostSource::Estimated);
        }
        let lost = lost_attempts.iter().map(|charge| (*charge, ChargedOutcome::Repeated));
        let (mut spend, mut events) = (self.spend(), Vec::new());
        for (RunCharge { usage, estimated }, outcome) in
            lost.chain([(stored.unbilled(), stored.run.outcome.into())])
        {
            events.push(Event::EvalRun(EvalCharge {
                role: spec.kind.role_name(),
                requested: price.name.clone(),
                case: spec.case_id.to_owned(),
                outcome,
                usage,
                estimated,
            }));
            self.budget.charge(price, usage.cost_usd);
            spend.charge(usage, estimated);
        }
        stored.billed = stored.run.usage.unwrap_or_default();
        self.context.cache.save(spec.key, &mut stored, &events)?;
        self.spend.set(spend);
        self.lost_attempts.update(|count| count + lost_attempts.len());
        Ok(stored.run)
    }

    fn announce(&self, run: RunResult) -> RunResult {
        self.context.monitor.finished(self.spend());
        run
    }
}
