//! Tracking what one call uses, and recording its cost however it ends.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::time::Instant;

use ddc_config::price::{Price, Prices};
use ddc_core::call::ModelCall;
use ddc_core::evidence::{ToolCall, ToolStatus};
use ddc_core::failure::{Failure, FailureKind};
use ddc_core::goal::Input;
use ddc_core::model::{Effort, ModelRef};
use ddc_core::usage::{Cap, Usage};
use ddc_event::{Event, Observer, Progress, ProgressListener, Recorder};
use tokio::sync::Notify;

use crate::call::{Meter, ModelRequest};
use crate::caller::{Caller, SpendingLimit};

/// The cost in dollars that is assumed for a call with neither token counts nor a price.
const GUESSED_COST: f64 = 0.05;

/// Observes one call. When it is dropped it records the call, and any tool call that was still running.
pub struct CallTracker<'a> {
    observer: &'a dyn Observer,
    limit: &'a dyn SpendingLimit,
    request: ModelRequest<'a>,
    prices: &'a Prices,
    /// What was left under the cap when the call began.
    allowance: Cap,
    started: Instant,
    record: RefCell<ModelCall>,
    has_used_tools: Cell<bool>,
    running_tools: RefCell<BTreeMap<String, ToolCall>>,
    overspent: Notify,
}

impl<'a> CallTracker<'a> {
    /// Records that the call has begun.
    pub fn start(
        model: &ModelRef,
        effort: Option<Effort>,
        prices: &'a Prices,
        request: ModelRequest<'a>,
        Caller { observer, limit, .. }: Caller<'a>,
        share: Cap,
    ) -> Self {
        let record = RefCell::new(ModelCall {
            role: request.role,
            member_id: request.scope.member_id.map(str::to_owned),
            requested: model.clone(),
            answered_by: None,
            effort,
            usage: Usage::default(),
            estimated: false,
            share: share.is_set().then_some(share),
            millis: 0,
            reply: None,
            failure: Some(Failure::new(FailureKind::Stopped, "ddc ended the call")),
        });
        let allowance = limit.remaining();
        let tracker = Self {
            observer,
            limit,
            request,
            prices,
            allowance,
            started: Instant::now(),
            record,
            has_used_tools: Cell::new(false),
            running_tools: RefCell::default(),
            overspent: Notify::new(),
        };
        observer.record(Event::Input(Input::CallStarted(ModelCall {
            failure: None,
            ..tracker.current_record()
        })));
        tracker
    }

    /// The price of the call's model. An alias such as `opus` has no price, but the model that answers for it may.
    pub fn price(&self) -> Option<Price> {
        let record = self.record.borrow();
        record.requested.model.iter().chain(&record.answered_by).find_map(|model| self.prices.of(model))
    }

    /// Completes when the model goes on working past the cap. A final reply is never cut off.
    pub async fn overspent(&self) {
        self.overspent.notified().await;
    }

    /// Takes in how the call ended, and returns its record.
    pub fn finish(&self, meter: Meter, reply: Result<String, Failure>) -> ModelCall {
        let reply = reply.or_else(|failure| self.classify_limit(failure, &meter));
        let mut record = self.record.borrow_mut();
        (record.reply, record.failure) = (reply.clone().ok(), reply.err());
        record.answered_by = meter.answered_by;
        if meter.usage != Usage::default() {
            record.usage = meter.usage;
        }
        record.clone()
    }

    /// Decides what it means that a runtime stopped at a limit. An agent that has used up its turns is judged on what
    /// it did, unless the limit was ddc's cap.
    fn classify_limit(&self, failure: Failure, meter: &Meter) -> Result<String, Failure> {
        match (failure.kind, self.allowance.less(&meter.usage).spent_flag()) {
            (FailureKind::LimitReached, Some(flag)) => {
                Err(Failure::new(FailureKind::OverBudget, format!("it was stopped at the cap of {flag}")))
            }
            (FailureKind::LimitReached, None) if self.request.workplace.is_some() => {
                self.observer.progress(Progress::Notice(&format!("Its turn ends with no reply: {failure}")));
                Ok(String::new())
            }
            _ => Err(failure),
        }
    }

    fn priced(&self, usage: Usage) -> Usage {
        Usage { cost_usd: usage.cost_usd.or(self.price().and_then(|price| price.cost(&usage))), ..usage }
    }

    /// The usage to hold against the cap. An unknown price is taken to be high, so that such a model is still stopped.
    fn used_at_least(&self) -> Usage {
        let usage = self.record.borrow().usage;
        let usage = self
            .priced(Usage { output_tokens: usage.output_tokens.or(usage.input_tokens.map(|_| 0)), ..usage });
        Usage { cost_usd: usage.cost_usd.or(Price::HIGH.cost(&usage)), ..usage }
    }

    /// The call's record as it stands. The usage is estimated if the call died without reporting it, or if a cap needs
    /// a figure that the runtime did not report.
    fn current_record(&self) -> ModelCall {
        let record = self.record.borrow().clone();
        let usage = self.priced(record.usage);
        let estimated = match &record.failure {
            Some(failure) => {
                let has_died = matches!(
                    failure.kind,
                    FailureKind::Crashed
                        | FailureKind::TimedOut
                        | FailureKind::Stopped
                        | FailureKind::OverBudget
                );
                (has_died || self.has_used_tools.get())
                    && (usage.output_tokens.is_none() || self.allowance.max_usd.is_some())
                    && usage.cost_usd.is_none()
            }
            None => {
                self.allowance.max_usd.is_some() && usage.cost_usd.is_none()
                    || self.allowance.max_tokens.is_some() && usage.total_tokens().is_none()
            }
        };
        let guess = || {
            let tokens = Usage {
                input_tokens: usage.input_tokens.or(Usage::GUESS.input_tokens),
                output_tokens: usage.output_tokens.or(Usage::GUESS.output_tokens),
                ..usage
            };
            let at_a_high_price = Price::HIGH.cost(&tokens).filter(|_| usage.input_tokens.is_some());
            Usage {
                cost_usd: self.priced(tokens).cost_usd.or(at_a_high_price).or(Some(GUESSED_COST)),
                ..tokens
            }
        };
        ModelCall {
            usage: if estimated { guess() } else { usage },
            estimated,
            millis: self.started.elapsed().as_millis() as u64,
            ..record
        }
    }
}

impl Recorder for CallTracker<'_> {
    fn record(&self, event: Event) {
        let mut denial = None;
        if let (Event::ToolCall(call), Some(workplace)) = (&event, self.request.workplace) {
            self.has_used_tools.set(true);
            denial = self.request.sandbox.denial(&call.output, workplace.dir);
        }
        self.observer.record(event);
        denial.into_iter().for_each(|message| self.observer.record(Event::ConfinementDenied { message }));
    }
}

impl ProgressListener for CallTracker<'_> {
    fn progress(&self, progress: Progress<'_>) {
        match progress {
            Progress::Usage { so_far, model } => {
                let mut record = self.record.borrow_mut();
                (record.usage, record.answered_by) = (so_far, model.map(str::to_owned));
                drop(record);
                self.observer.record(Event::Input(Input::CallProgressed(ModelCall {
                    failure: None,
                    ..self.current_record()
                })));
                return self.observer.progress(Progress::Usage { so_far: self.priced(so_far), model });
            }
            Progress::ToolStarted { id, call } => {
                self.running_tools.borrow_mut().insert(id.to_owned(), call.clone());
                return self.progress(Progress::Action(&format!("{}: {}", call.tool, call.input)));
            }
            Progress::ToolEnded { id } => _ = self.running_tools.borrow_mut().remove(id),
            Progress::Action(_) if self.remaining().spent_flag().is_some() => self.overspent.notify_one(),
            _ => {}
        }
        self.observer.progress(progress);
    }
}

impl SpendingLimit for CallTracker<'_> {
    fn remaining(&self) -> Cap {
        self.limit.remaining().less(&self.used_at_least())
    }

    fn share(&self, side_by_side: usize) -> Option<Cap> {
        self.limit.share(side_by_side)
    }
}

impl Drop for CallTracker<'_> {
    fn drop(&mut self) {
        for call in self.running_tools.take().into_values() {
            self.record(Event::ToolCall(call.ended("", ToolStatus::Unfinished)));
        }
        let record = self.current_record();
        if record.estimated {
            tracing::debug!(
                "the cost of the call to {} is an estimate, since it did not report all of its usage",
                record.requested
            );
        }
        self.observer.record(Event::Input(Input::ModelCall(ModelCall { share: None, ..record })));
    }
}
