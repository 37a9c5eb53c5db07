//! The workflow of every job, and its activity, which hands the job to the worker's main thread.
//!
//! Its history holds only a few hashes, however large the job is. Temporal has stored the names in the attributes
//! below, so they do not change.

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

/// This is in effect no limit, since a job has deadlines of its own and missing heartbeats reveal a dead host.
const LONGEST_ATTEMPT: Duration = Duration::from_hours(24 * 365);
/// Without a limit, a job that crashes every host would be tried for ever.
const MOST_ATTEMPTS: u32 = 15;
const LONGEST_WAIT: Duration = Duration::from_secs(10);

/// Each kind of job has its own queue, so that evaluations cannot take all the slots that their runs need.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum TaskQueue {
    Evals,
    Runs,
    Goals,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct WorkflowInput {
    /// Without a payload the workflow ends at once, which shows that a worker is there.
    #[serde(rename = "parcel")]
    pub payload: Option<Digest>,
    pub heartbeat: Duration,
}

#[derive(Serialize, Deserialize)]
pub struct WorkflowOutput {
    pub result: Result<Digest>,
    /// Every signal that came, whether or not the activity saw it.
    #[serde(rename = "orders")]
    pub signals: Vec<Digest>,
}

#[workflow]
#[derive(Default)]
pub struct JobWorkflow {
    signals: Vec<Digest>,
}

#[workflow_methods]
impl JobWorkflow {
    // Servers hold workflows of this name, so it cannot change.
    #[run(name = "DdcErrand")]
    pub async fn run(
        context: &mut WorkflowContext<Self>,
        input: WorkflowInput,
    ) -> WorkflowResult<WorkflowOutput> {
        let Some(payload) = input.payload else {
            return Ok(WorkflowOutput { result: Ok(Digest::default()), signals: vec![] });
        };
        let retry =
            RetryPolicy::builder().maximum_attempts(MOST_ATTEMPTS).maximum_interval(LONGEST_WAIT).build();
        let options = ActivityOptions::with_start_to_close_timeout(LONGEST_ATTEMPT)
            .heartbeat_timeout(input.heartbeat)
            .retry_policy(retry)
            .do_not_eagerly_execute(true)
            .build();
        let result = context.execute_activity(JobActivity::serve, payload, options).await;
        let result =
            result.unwrap_or_else(|failure| Err(Error::system(ddc_core::error::with_root_cause(&failure))));
        Ok(WorkflowOutput { result, signals: context.state(|workflow| workflow.signals.clone()) })
    }

    #[signal(name = "order")]
    pub fn add_signal(&mut self, _: &mut SyncWorkflowContext<Self>, signal: Digest) {
        self.signals.push(signal);
    }

    #[query(name = "orders")]
    pub fn signals(&self, _: &WorkflowContextView) -> Vec<Digest> {
        self.signals.clone()
    }
}

/// One attempt at a job. It is cancelled once nobody waits for `done`.
pub struct JobAttempt {
    pub queue: TaskQueue,
    pub workflow: String,
    pub payload: Digest,
    pub done: oneshot::Sender<Result<Digest>>,
}

pub struct JobActivity {
    pub queue: TaskQueue,
    pub attempts: mpsc::UnboundedSender<JobAttempt>,
}

#[activities]
impl JobActivity {
    /// A system error fails the activity, so that Temporal tries it again. Any other error is the job's result.
    #[activity(name = "Porter::serve")]
    pub async fn serve(
        self: Arc<Self>,
        context: ActivityContext,
        payload: Digest,
    ) -> Result<Result<Digest>, ActivityError> {
        let (done, mut result) = oneshot::channel();
        let workflow = context.info().workflow_id.clone().unwrap_or_default();
        let _ = self.attempts.send(JobAttempt { queue: self.queue, workflow, payload, done });
        let mut beat = tokio::time::interval(Duration::from_millis(500));
        let result = loop {
            tokio::select! {
                result = &mut result => break result.unwrap_or_else(|_| Err(Error::system("the worker was stopped"))),
                () = context.cancelled() => return Err(Error::system("the attempt was given up").into()),
                _ = beat.tick() => context.record_heartbeat(()).await?,
            }
        };
        let masked =
            |error| ddc_redact::masked(&error).unwrap_or_else(|_| Error::system("cannot mask a secret"));
        match result.map_err(masked) {
            Err(error) if error.kind == ErrorKind::System => Err(error.into()),
            result => Ok(result),
        }
    }
}
