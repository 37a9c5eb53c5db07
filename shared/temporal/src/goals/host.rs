//! The worker's side: drives a goal that a caller has sent.

use std::cell::{Cell, RefCell};
use std::io::{BufWriter, Write};
use std::time::{Duration, Instant};

use ddc_audit::{Signer, bundle};
use ddc_core::evidence::Digest;
use ddc_core::goal::{Input, State, Status};
use ddc_core::{Context, Error, Result};
use ddc_event::{Event, Progress, Watcher};
use ddc_goal::{RemoteAccess, ResumeOptions, Runner, Transfer, WritableHome, decide, find_goal};
use ddc_workspace::{ObjectSet, Workspace};
use futures::FutureExt;
use tokio::sync::Notify;

use super::payload::{ForwardedDecision, GoalCheckpoint, GoalPayload, fetch_snapshots, send_snapshots};
use crate::shared_store::temporary_file;
use crate::status::{self, StatusPublisher};
use crate::worker::{WorkerConfig, WorkerHost};
use crate::workflow::TaskQueue;

/// A call's running total changes often and is only an estimate, so it causes a checkpoint at most this often.
const SPEND_INTERVAL: Duration = Duration::from_secs(10);

pub async fn serve_goals(config: &WorkerConfig<'_>, interrupt: impl Future) -> Result<()> {
    let attempt = async |host: &WorkerHost<'_>, _, workflow: &str, payload| {
        let payload = host.server.shared_store.get(payload).await?;
        // Boxed, since each future that awaits this one would otherwise hold a copy of it on the stack.
        Box::pin(drive(host, workflow, payload)).await
    };
    config.serve(&[(TaskQueue::Goals, config.jobs.get())], interrupt, attempt).await
}

async fn drive(
    host: &WorkerHost<'_>,
    workflow: &str,
    GoalPayload { settings, start }: GoalPayload,
) -> Result<Digest> {
    let (shared_store, publisher, job_home) = (
        &host.server.shared_store,
        StatusPublisher::resume(&host.server.shared_store, workflow).await?,
        host.create_home(&settings)?,
    );
    let latest = publisher.status.borrow().checkpoint;
    let resumed_from = if let Some(latest) = latest { shared_store.get(latest).await? } else { start };
    let runner = Runner::open(&job_home.home, RemoteAccess::default(), host.config.notify)?;
    let (transfer, decider) = (Transfer(&runner.home), WritableHome::open(&job_home.home)?);
    let (packed, workspace) = (&resumed_from.packed, transfer.workspace_for(&resumed_from.packed)?);
    fetch_snapshots(&resumed_from.packs, &workspace, shared_store).await?;
    let sent = workspace.snapshots().verify(&packed.snapshots()?, &packed.private_objects()?)?;
    let id = &Box::pin(transfer.take_in(packed, host.config.no_sandbox)).await?.id;

    let watcher =
        GoalWatcher { publisher: &publisher, changed: Notify::new(), last_change: Instant::now().into() };
    let (applied_signals, is_over) = (resumed_from.applied_signals.clone().into(), Cell::new(false));
    let hosted =
        HostedGoal { host, workflow, id, runner: &runner, decider, watcher, applied_signals, is_over };
    hosted.apply_decisions().await?;
    let checkpoints = CheckpointWriter {
        hosted: &hosted,
        workspace,
        sent,
        packs: resumed_from.packs.clone(),
        resumed_from: &resumed_from,
    };
    let (driven, checkpoint) = tokio::select! {
        both = async { tokio::try_join!(Box::pin(hosted.work()).map(Ok), Box::pin(checkpoints.keep_saving())) } => both?,
        never = publisher.keep_publishing() => match never {},
    };
    driven?;
    let is_at_rest = find_goal(&runner.home, id)?.state.effect().is_none();
    if is_at_rest { Ok(checkpoint) } else { Err(Error::system("the worker was stopped")) }
}

/// A goal while this host drives it.
struct HostedGoal<'a> {
    host: &'a WorkerHost<'a>,
    workflow: &'a str,
    id: &'a str,
    runner: &'a Runner,
    /// The driver notices a decision only if that is made through another connection to the store, which this is.
    decider: WritableHome,
    watcher: GoalWatcher<'a>,
    applied_signals: RefCell<Vec<Digest>>,
    is_over: Cell<bool>,
}

impl HostedGoal<'_> {
    async fn work(&self) -> Result<()> {
        let driven = async {
            if find_goal(&self.runner.home, self.id)?.state.status() == Status::Pending {
                Box::pin(self.runner.resume(
                    self.id,
                    ResumeOptions::default(),
                    &self.watcher,
                    self.host.stopping(),
                ))
                .await?;
            }
            Ok(())
        };
        let keep_applying = async {
            loop {
                tokio::time::sleep(status::POLL_INTERVAL).await;
                let _ = self.apply_decisions().await;
            }
        };
        let driven = tokio::select! {
            driven = driven => driven,
            never = keep_applying => never,
        };
        self.is_over.set(true);
        self.watcher.changed.notify_one();
        driven
    }

    async fn apply_decisions(&self) -> Result<()> {
        let server = &self.host.server;
        let mut signals = server.signals(self.workflow).await.unwrap_or_default();
        signals.retain(|signal| !self.applied_signals.borrow().contains(signal));
        for signal in signals {
            if let Err(refusal) = decide(
                &self.decider,
                self.id,
                server.shared_store.get::<ForwardedDecision>(signal).await?.decision,
            ) {
                self.watcher.publisher.add_line(&refusal.to_string());
            }
            self.applied_signals.borrow_mut().push(signal);
            self.watcher.changed.notify_one();
        }
        Ok(())
    }
}

/// Saves a checkpoint to the shared store whenever the goal has changed.
struct CheckpointWriter<'a> {
    hosted: &'a HostedGoal<'a>,
    resumed_from: &'a GoalCheckpoint,
    workspace: Workspace,
    sent: ObjectSet,
    packs: Vec<Digest>,
}

impl CheckpointWriter<'_> {
    /// Runs until the driver has ended, and returns the last checkpoint.
    async fn keep_saving(mut self) -> Result<Digest> {
        let (HostedGoal { host, id, runner, watcher, is_over, .. }, mut announced_round) =
            (self.hosted, None);
        loop {
            watcher.changed.notified().await;
            let (is_last, state) = (is_over.get(), runner.home.store.state(id)?);
            let checkpoint = self.save().await?;
            watcher.publisher.status.borrow_mut().checkpoint = Some(checkpoint);
            watcher.publisher.publish().await?;
            if state.worker_is_running() && announced_round.replace(state.round()) != Some(state.round()) {
                (host.config.notify)(&format!("Goal {id}: round {} is under way.", state.round()));
            }
            if is_last {
                return Ok(checkpoint);
            }
        }
    }

    /// The state, the files and the record are read with no await in between, so the driver cannot change one and not the others.
    async fn save(&mut self) -> Result<Digest> {
        let HostedGoal { host, id, runner, applied_signals, .. } = self.hosted;
        let (shared_store, record, applied_signals) =
            (&host.server.shared_store, temporary_file()?, applied_signals.borrow().clone());
        let packed = Transfer(&runner.home).checkpoint(id, &self.resumed_from.packed)?;
        let (mut writer, mut written) = (BufWriter::new(&record), Ok(()));
        bundle::export(&runner.home.store, Some(id), &Signer::of(host.config.home)?, |line| {
            written = writer.write_all(line.as_bytes());
            written.is_ok()
        })?;
        written.and_then(|()| writer.flush()).context("cannot write a temporary file")?;
        drop(writer);
        send_snapshots(&packed, &self.workspace, &mut self.sent, shared_store, &mut self.packs).await?;
        let bundles = [&self.resumed_from.bundles[..], &[shared_store.put_file(record).await?]].concat();
        shared_store
            .put(&GoalCheckpoint { packed, packs: self.packs.clone(), bundles, applied_signals })
            .await
    }
}

/// Publishes the goal's events for the caller, and wakes the checkpoint writer when the state changes.
struct GoalWatcher<'a> {
    publisher: &'a StatusPublisher<'a>,
    changed: Notify,
    last_change: Cell<Instant>,
}

impl Watcher for GoalWatcher<'_> {
    fn recorded(&self, entry: &ddc_event::Entry, state: Option<&State>) {
        let event = &entry.stored;
        if !ddc_report::BOOKKEEPING.contains(&event.kind.as_str()) {
            self.publisher.add_line(&format!(
                "{}: {}",
                event.kind.replace('_', " "),
                ddc_report::gist(entry)
            ));
        }
        let is_estimate = matches!(entry.event, Event::Input(Input::CallProgressed(_)));
        if state.is_some() && (!is_estimate || self.last_change.get().elapsed() > SPEND_INTERVAL) {
            self.last_change.set(Instant::now());
            self.changed.notify_one();
        }
    }
}

impl ddc_event::ProgressListener for GoalWatcher<'_> {
    fn progress(&self, progress: Progress<'_>) {
        if let Progress::Notice(text) = progress {
            self.publisher.add_line(text);
        }
    }
}
