//! The worker's side: coordinates an evaluation, or makes one of its runs.

use std::cell::Cell;
use std::collections::HashMap;

use async_trait::async_trait;
use ddc_core::evidence::Digest;
use ddc_core::usage::Spend;
use ddc_core::{Error, Result};
use ddc_eval::{Monitor, Options, RemoteRunner, RunCharge, RunRequest, RunResponse};
use ddc_store::Filter;
use serde::{Deserialize, Serialize};

use super::cases::{self, FixtureCache, PackedCase};
use super::payload::{EvalOutput, EvalPayload, EvalSettings, RunPayload};
use crate::caller_settings::JobHome;
use crate::status::{self, StatusPublisher};
use crate::worker::{WorkerConfig, WorkerHost};
use crate::workflow::TaskQueue;

/// A coordinator mostly waits, so a worker takes several, whatever its `--jobs`.
const MOST_EVALUATIONS: usize = 8;
const STORE_FILE: &str = "ddc.db";

/// The record of an attempt at a run. It is written before the attempt can cost anything, and again when it is over.
#[derive(Serialize, Deserialize)]
struct RunAttempt {
    charge: RunCharge,
    result: Option<Digest>,
}

pub async fn serve_evals(config: &WorkerConfig<'_>, interrupt: impl Future) -> Result<()> {
    let fixtures = FixtureCache::default();
    let queues = [(TaskQueue::Runs, config.jobs.get()), (TaskQueue::Evals, MOST_EVALUATIONS)];
    let attempt = async |host: &WorkerHost<'_>, queue, workflow: &str, payload| {
        let work = async {
            match queue {
                TaskQueue::Runs => {
                    run(host, &fixtures, workflow, host.server.shared_store.get(payload).await?).await
                }
                _ => {
                    coordinate(host, &fixtures, workflow, host.server.shared_store.get(payload).await?).await
                }
            }
        };
        tokio::select! {
            result = work => result,
            () = host.stopping() => Err(Error::system("the worker was stopped")),
        }
    };
    config.serve(&queues, interrupt, attempt).await
}

async fn load_settings(host: &WorkerHost<'_>, shared_settings: Digest) -> Result<(Options, JobHome)> {
    let EvalSettings { options, settings } = host.server.shared_store.get(shared_settings).await?;
    Ok((
        Options { no_sandbox: host.config.no_sandbox, record: false, ..options },
        host.create_home(&settings)?,
    ))
}

async fn run(
    host: &WorkerHost<'_>,
    fixtures: &FixtureCache,
    workflow: &str,
    RunPayload { shared_settings, case, request }: RunPayload,
) -> Result<Digest> {
    let shared_store = &host.server.shared_store;
    let earlier = shared_store.attempts::<RunAttempt>(workflow).await?;
    if let Some(result) = earlier.iter().find_map(|attempt| attempt.result) {
        tracing::debug!(
            "{workflow} is not run again, since an earlier attempt finished and only its reply was lost"
        );
        return Ok(result);
    }
    let (options, job_home) = load_settings(host, shared_settings).await?;
    let case = case.unpack(shared_store, fixtures, &host.cache, job_home.home.dir()).await?;
    shared_store
        .put_attempt(workflow, earlier.len(), &RunAttempt { charge: request.estimate, result: None })
        .await?;
    let mut response = ddc_eval::perform_request(request, &case, &options, &job_home.home).await?;
    // The records are read again, since an attempt that was taken for dead may have finished meanwhile, and said what it cost.
    let others =
        if earlier.is_empty() { vec![] } else { shared_store.attempts::<RunAttempt>(workflow).await? };
    response.lost_attempts = others.iter().take(earlier.len()).map(|attempt| attempt.charge).collect();
    let result = shared_store.put(&ddc_redact::masked_json(&response)).await?;
    shared_store
        .put_attempt(workflow, earlier.len(), &RunAttempt { charge: response.charge(), result: Some(result) })
        .await?;
    Ok(result)
}

async fn coordinate(
    host: &WorkerHost<'_>,
    fixtures: &FixtureCache,
    workflow: &str,
    evaluation: EvalPayload,
) -> Result<Digest> {
    let (shared_store, publisher) =
        (&host.server.shared_store, StatusPublisher::resume(&host.server.shared_store, workflow).await?);
    let (mut options, job_home) = load_settings(host, evaluation.shared_settings).await?;
    let (home, store_file) = (&job_home.home, job_home.home.dir().join(STORE_FILE));
    options.baseline = evaluation.baseline.map(|_| home.dir().join("baseline.json"));
    for (digest, file) in
        [(evaluation.baseline, options.baseline.as_ref()), (evaluation.earlier, Some(&store_file))]
    {
        if let Some((digest, file)) = digest.zip(file) {
            shared_store.copy_to(digest, file).await?;
        }
    }
    let mut cases = Vec::new();
    for case in &evaluation.cases {
        cases.push(case.unpack(shared_store, fixtures, &host.cache, home.dir()).await?);
    }
    let coordinator = Coordinator {
        host,
        workflow,
        evaluation: &evaluation,
        cases: cases.iter().map(|case| case.id.as_str()).zip(&evaluation.cases).collect(),
        runs_finished_before: publisher.status.borrow().finished,
        publisher: &publisher,
        runs_finished: Cell::new(0),
        is_asked_to_stop: Cell::new(false),
    };
    let (after, _) = home.open_store()?.head(None)?;
    let outcome = tokio::select! {
        outcome = ddc_eval::evaluate_cases(&cases, &options, home, &coordinator, Some(&coordinator)) => outcome,
        never = coordinator.watch_for_stop() => match never {},
        never = publisher.keep_publishing() => match never {},
    };
    publisher.publish().await?;
    let mut events = Vec::new();
    home.open_store()?.each_entry(Filter { after, ..Filter::default() }, |entry| events.push(entry.event))?;
    let (report, failure) = outcome.map_or_else(|error| (None, Some(error)), |report| (report, None));
    let eval_output =
        EvalOutput { report, failure, events, results: cases::put_file(&store_file, shared_store).await? };
    shared_store.put(&ddc_redact::masked_json(&eval_output)).await
}

struct Coordinator<'a> {
    host: &'a WorkerHost<'a>,
    workflow: &'a str,
    evaluation: &'a EvalPayload,
    cases: HashMap<&'a str, &'a PackedCase>,
    publisher: &'a StatusPublisher<'a>,
    runs_finished: Cell<usize>,
    /// The runs that a lost coordinator had finished. They are fetched again even after a stop.
    runs_finished_before: usize,
    is_asked_to_stop: Cell<bool>,
}

impl Coordinator<'_> {
    async fn watch_for_stop(&self) -> ! {
        loop {
            tokio::time::sleep(status::POLL_INTERVAL).await;
            if self.host.server.signals(self.workflow).await.is_some_and(|signals| !signals.is_empty()) {
                self.is_asked_to_stop.set(true);
            }
        }
    }
}

#[async_trait(?Send)]
impl RemoteRunner for Coordinator<'_> {
    async fn perform(&self, request: RunRequest) -> Result<RunResponse> {
        let (server, case) = (&self.host.server, self.cases[request.case_id.as_str()].clone());
        let payload = server
            .shared_store
            .put(&RunPayload { shared_settings: self.evaluation.shared_settings, case, request })
            .await?;
        let output =
            server.run_job(TaskQueue::Runs, &format!("{}-{payload}", self.evaluation.name), payload).await?;
        server.shared_store.get(output.result?).await
    }

    fn is_stopping(&self) -> bool {
        self.is_asked_to_stop.get() && self.runs_finished.get() >= self.runs_finished_before
    }
}

impl Monitor for Coordinator<'_> {
    fn notice(&self, text: &str) {
        self.publisher.add_line(text);
    }

    fn expect(&self, runs: usize) {
        self.publisher.status.borrow_mut().expected = runs;
    }

    fn finished(&self, spent: Spend) {
        self.runs_finished.update(|runs_finished| runs_finished + 1);
        let mut status = self.publisher.status.borrow_mut();
        (status.finished, status.spend) = (self.runs_finished.get().max(self.runs_finished_before), spent);
        status.expected = status.expected.saturating_sub(1);
    }
}
