//! A model that is ready to be asked: a runtime, a model id and an effort.

use std::cell::RefCell;
use std::time::Instant;

use ddc_core::event::{ModelCall, Observation, Progress, Sink};
use ddc_core::failure::{Failure, FailureKind};
use ddc_core::model::{Effort, ModelRef};
use ddc_core::usage::Usage;
use ddc_core::{Context, Result};

use crate::runtime::{Call, Meter, Request, Runtime};

pub struct Model {
    pub name: ModelRef,
    /// Models of one family tend to share their blind spots.
    pub family: String,
    pub(crate) effort: Option<Effort>,
    pub(crate) runtime: Box<dyn Runtime>,
}

pub struct Answer {
    pub text: String,
    /// With the model that really answered, where the runtime tells.
    pub by: ModelRef,
}

impl Model {
    /// Finds out whether a call could start, and returns a few words on the runtime.
    pub async fn probe(&self) -> Result<String> {
        self.runtime.accepts(self.name.model.as_deref())?;
        self.probe_runtime().await
    }

    /// The same, but content with a runtime whose model is yet to be named.
    pub async fn probe_runtime(&self) -> Result<String> {
        self.runtime.probe(self.name.model.as_deref()).await
    }

    /// Makes one call and reports it to the sink, even if it fails or this future is dropped.
    pub async fn ask(&self, request: Request<'_>, sink: &dyn Sink) -> Result<Answer, Failure> {
        let scratch =
            tempfile::Builder::new().prefix("ddc-").tempdir().context("cannot create a temporary folder")?;
        let so_far = RefCell::new(ModelCall {
            role: request.role,
            requested: self.name.clone(),
            answered_by: None,
            effort: self.effort,
            usage: Usage::default(),
            millis: 0,
            failure: Some(Failure::new(FailureKind::Stopped, "ddc ended the call")),
        });
        let bill = Bill { sink, started: Instant::now(), so_far };
        let call = Call {
            request,
            model: self.name.model.as_deref(),
            effort: self.effort,
            scratch: scratch.path(),
            sink: &bill,
        };
        let mut meter = Meter::default();
        let reply = self.runtime.call(&call, &mut meter).await;

        let mut record = bill.so_far.borrow_mut();
        (record.usage, record.answered_by, record.failure) =
            (meter.usage, meter.answered_by, reply.as_ref().err().cloned());
        let by =
            ModelRef { model: record.answered_by.clone().or(self.name.model.clone()), ..self.name.clone() };
        reply.map(|text| Answer { text, by }).map_err(|failure| Failure {
            message: format!("{} as {}: {}", self.name, request.role, failure.message),
            ..failure
        })
    }
}

/// Follows what a call uses, and reports the call when it is dropped.
struct Bill<'a> {
    sink: &'a dyn Sink,
    started: Instant,
    so_far: RefCell<ModelCall>,
}

impl Sink for Bill<'_> {
    fn observe(&self, observation: Observation) {
        self.sink.observe(observation);
    }

    fn progress(&self, progress: Progress<'_>) {
        if let Progress::Usage(usage) = progress {
            self.so_far.borrow_mut().usage = usage;
        }
        self.sink.progress(progress);
    }
}

impl Drop for Bill<'_> {
    fn drop(&mut self) {
        let millis = self.started.elapsed().as_millis() as u64;
        self.sink.observe(Observation::ModelCall(ModelCall { millis, ..self.so_far.get_mut().clone() }));
    }
}
