//! The caller's side: starts an evaluation or attaches to one, and imports its result.

use std::cell::Cell;

use ddc_core::error::ErrorKind;
use ddc_core::evidence::Digest;
use ddc_core::model::Role;
use ddc_core::{Error, Result};
use ddc_eval::report::EvalReport;
use ddc_eval::{CacheKey, Monitor, Options};
use ddc_store::{Home, Store};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::cases;
use super::payload::{EvalOutput, EvalPayload, EvalSettings};
use crate::caller_settings::CallerSettings;
use crate::connection::{self, ServerConnection};
use crate::status::{self, JobStatus};
use crate::workflow::TaskQueue;

/// What the caller's store remembers of one command.
#[derive(Default, Serialize, Deserialize)]
struct RemoteEvalState {
    under_way: Option<StartedEvaluation>,
    results: Option<Digest>,
}

#[derive(Clone, Serialize, Deserialize)]
struct StartedEvaluation {
    workflow: String,
    #[serde(rename = "parcel")]
    payload: Digest,
    /// The hash of its cases, settings and flags.
    contents: Digest,
}

/// Returns `None` after a dry run. The evaluation goes on if this future is dropped, and the same options attach to it again.
pub async fn evaluate(
    address: &str,
    options: &Options,
    home: &Home,
    monitor: &dyn Monitor,
) -> Result<Option<EvalReport>> {
    let cases = ddc_eval::select_cases(options, home, monitor)?;
    let server = ServerConnection::open(address, &home.settings(None)?.temporal).await?;
    let (store, cache_key) = (home.open_store()?, CacheKey::of_remote_evaluation(options));
    let key = cache_key.digest();
    let _sole_caller = home.lease(&key.to_string())?.ok_or_else(|| {
        Error::input("another process is waiting for this evaluation")
            .hint("end that one first; the evaluation goes on")
    })?;
    let state: RemoteEvalState = cache_key.read(&store)?.unwrap_or_default();
    let with_recordings = options.replay || options.matrix.roles.contains(&Role::Verifier);
    let (cases, settings) = (
        cases::pack(&cases, with_recordings, &server.shared_store, monitor).await?,
        CallerSettings::of(home)?,
    );
    let baseline = match &options.baseline {
        Some(file) => Some(cases::put_file(file, &server.shared_store).await?),
        None => None,
    };
    let flags = Options { resume: false, stop: false, no_sandbox: false, ..options.clone() };
    let contents = Digest::of(json!([cases, settings, baseline, flags]).to_string());
    if options.no_sandbox {
        monitor.notice("--no-sandbox does not travel: each worker has its own.");
    }

    let started = match state.under_way {
        Some(started) if started.contents == contents || options.resume || options.stop => {
            monitor.notice(&format!("Attached to {}.", started.workflow));
            started
        }
        Some(started) => {
            return Err(Error::input(format!(
                "{} is an evaluation of this suite with other cases, settings or flags",
                started.workflow
            ))
            .hint("add --resume to wait for it as it was, or --stop to end it"));
        }
        None if options.stop => {
            return Err(Error::input("no such evaluation is under way")
                .hint("give the same paths and models that started it"));
        }
        None => {
            server.require_worker(TaskQueue::Evals).await?;
            let shared_settings =
                server.shared_store.put(&EvalSettings { options: options.clone(), settings }).await?;
            let earlier = state.results.filter(|_| options.is_resuming());
            let name = connection::fresh_id("eval");
            let payload = server
                .shared_store
                .put(&EvalPayload { name: name.clone(), shared_settings, cases, baseline, earlier })
                .await?;
            let started = StartedEvaluation { workflow: name, payload, contents };
            store.keep_eval_results(
                [(key, RemoteEvalState { under_way: Some(started.clone()), ..state })],
                None,
            )?;
            monitor.notice(&format!("Started {} at {address}.", started.workflow));
            started
        }
    };
    if options.stop {
        server.start(TaskQueue::Evals, &started.workflow, started.payload).await.map_err(Error::system)?;
        server.send_signal(&started.workflow, Digest::of("stop")).await?;
    }
    collect(&server, &started, &store, (key, state.results), options.stop, monitor).await
}

/// Waits for the evaluation. Its cost is recorded in the transaction that marks it as ended, and so only once.
async fn collect(
    server: &ServerConnection,
    started: &StartedEvaluation,
    store: &Store,
    (key, earlier): (Digest, Option<Digest>),
    is_stopping: bool,
    monitor: &dyn Monitor,
) -> Result<Option<EvalReport>> {
    let shown = Cell::new(0);
    let show = |status: &JobStatus| {
        (shown.get()..status.finished).for_each(|_| monitor.finished(status.spend));
        shown.set(shown.get().max(status.finished));
        monitor.expect(status.expected);
    };
    let output = status::follow(
        server,
        TaskQueue::Evals,
        &started.workflow,
        started.payload,
        |line| monitor.notice(line),
        show,
    )
    .await?;
    let eval_output = match output.result {
        Ok(eval_output) => server.shared_store.get::<EvalOutput>(eval_output).await?,
        Err(error) => {
            // A new workflow with the same payload is given the finished runs again, and reports their cost.
            let goes_on = error.kind == ErrorKind::System && !is_stopping;
            let under_way = goes_on
                .then(|| StartedEvaluation { workflow: connection::fresh_id("eval"), ..started.clone() });
            store.keep_eval_results([(key, RemoteEvalState { under_way, results: earlier })], None)?;
            return Err(if goes_on {
                error.hint("the same command goes on, and pays for no run twice")
            } else {
                error
            });
        }
    };
    store.keep_eval_results(
        [(key, RemoteEvalState { under_way: None, results: Some(eval_output.results) })],
        &eval_output.events,
    )?;
    eval_output.failure.map_or(Ok(eval_output.report), Err)
}
