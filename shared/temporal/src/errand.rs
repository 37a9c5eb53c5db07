//! The one workflow, and the activity that hands its work to the engine's thread.
//!
//! Its history holds a few hashes, however large the work is.

use std::sync::Arc;
use std::time::Duration;

use ddc_core::error::ErrorKind;
use ddc_core::evidence::Digest;
use ddc_core::{Error, Result};
use serde::{Deserialize, Serialize};
use temporalio_common::RetryPolicy;
use temporalio_macros::{activities, workflow, workflow_methods};
use temporalio_sdk::activities::{ActivityContext, ActivityError};
use temporalio_sdk::{
    ActivityOptions, SyncWorkflowContext, WorkflowContext, WorkflowContextView, WorkflowResult,
};
use tokio::sync::{mpsc, oneshot};

/// The work has deadlines of its own, and heartbeats tell of a dead host.
const LONGEST_ATTEMPT: Duration = Duration::from_hours(24 * 365);
/// So that work which brings down every host does end.
const MOST_ATTEMPTS: u32 = 15;
const LONGEST_WAIT: Duration = Duration::from_secs(10);

/// Each has a task queue of its own, so that a conductor never waits for the slot that it holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Queue {
    Evals,
    Runs,
    Goals,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Brief {
    /// With none, the workflow only shows that a worker is there.
    pub parcel: Option<Digest>,
    pub heartbeat: Duration,
}

#[derive(Serialize, Deserialize)]
pub struct Receipt {
    pub result: Result<Digest>,
    /// Every order that came, whether or not the activity saw it.
    pub orders: Vec<Digest>,
}

#[workflow]
#[derive(Default)]
pub struct DdcErrand {
    orders: Vec<Digest>,
}

#[workflow_methods]
impl DdcErrand {
    #[run]
    pub async fn run(context: &mut WorkflowContext<Self>, brief: Brief) -> WorkflowResult<Receipt> {
        let Some(parcel) = brief.parcel else {
            return Ok(Receipt { result: Ok(Digest::default()), orders: vec![] });
        };
        let retry =
            RetryPolicy::builder().maximum_attempts(MOST_ATTEMPTS).maximum_interval(LONGEST_WAIT).build();
        let options = ActivityOptions::with_start_to_close_timeout(LONGEST_ATTEMPT)
            .heartbeat_timeout(brief.heartbeat)
            .retry_policy(retry)
            .do_not_eagerly_execute(true)
            .build();
        let result = context.execute_activity(Porter::serve, parcel, options).await;
        let result =
            result.unwrap_or_else(|failure| Err(Error::system(ddc_core::error::with_root_cause(&failure))));
        Ok(Receipt { result, orders: context.state(|errand| errand.orders.clone()) })
    }

    #[signal]
    pub fn order(&mut self, _: &mut SyncWorkflowContext<Self>, order: Digest) {
        self.orders.push(order);
    }

    #[query]
    pub fn orders(&self, _: &WorkflowContextView) -> Vec<Digest> {
        self.orders.clone()
    }
}

/// One attempt at an errand. The work is dropped if nobody waits for `done` any more.
pub struct Task {
    pub queue: Queue,
    pub workflow: String,
    pub parcel: Digest,
    pub done: oneshot::Sender<Result<Digest>>,
}

pub struct Porter {
    pub queue: Queue,
    pub tasks: mpsc::UnboundedSender<Task>,
}

#[activities]
impl Porter {
    /// A failure of this host's is the activity's, and is tried again. Any other is its result.
    #[activity]
    pub async fn serve(
        self: Arc<Self>,
        context: ActivityContext,
        parcel: Digest,
    ) -> Result<Result<Digest>, ActivityError> {
        let (done, mut result) = oneshot::channel();
        let workflow = context.info().workflow_id.clone().unwrap_or_default();
        let _ = self.tasks.send(Task { queue: self.queue, workflow, parcel, done });
        let mut beat = tokio::time::interval(Duration::from_millis(500));
        let result = loop {
            tokio::select! {
                result = &mut result => break result.unwrap_or_else(|_| Err(Error::system("the worker was stopped"))),
                () = context.cancelled() => return Err(Error::system("the attempt was given up").into()),
                _ = beat.tick() => context.record_heartbeat(()).await?,
            }
        };
        match result.map_err(|error| ddc_redact::masked(&error).unwrap_or_else(|damaged| damaged)) {
            Err(error) if error.kind == ErrorKind::System => Err(error.into()),
            result => Ok(result),
        }
    }
}
