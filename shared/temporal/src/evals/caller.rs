//! Sending an evaluation off, attaching to it, and taking in its findings.

use std::cell::Cell;

use ddc_core::error::ErrorKind;
use ddc_core::evidence::Digest;
use ddc_core::model::Role;
use ddc_core::{Error, Result};
use ddc_eval::report::Report;
use ddc_eval::{Monitor, Options};
use ddc_store::{Home, Store};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Evaluation, Findings, Terms, suite};
use crate::bulletin::Bulletin;
use crate::errand::Queue;
use crate::guest::Wishes;
use crate::link::{self, Link};

/// What the caller's store remembers of one command.
#[derive(Default, Serialize, Deserialize)]
struct Ledger {
    under_way: Option<Sent>,
    results: Option<Digest>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Sent {
    workflow: String,
    parcel: Digest,
    /// Stands for its cases and settings.
    contents: Digest,
}

/// `None` after a dry run. The evaluation goes on if this future is dropped, and the same options attach to it again.
pub async fn evaluate(
    address: &str,
    options: &Options,
    home: &Home,
    monitor: &dyn Monitor,
) -> Result<Option<Report>> {
    let cases = ddc_eval::select(options, home, monitor)?;
    let link = Link::open(address, &home.settings(None)?.temporal).await?;
    let (store, key) =
        (home.open_store()?, Digest::of(format!("temporal {} {}", options.signature(), options.dry_run)));
    let _sole_caller = home.lease(&key.to_string())?.ok_or_else(|| {
        Error::input("another process is waiting for this evaluation")
            .hint("end that one first; the evaluation goes on")
    })?;
    let ledger: Ledger = store.eval_result(key)?.unwrap_or_default();
    let with_recordings = options.replay || options.matrix.roles.contains(&Role::Verifier);
    let (cases, wishes) =
        (suite::pack(&cases, with_recordings, &link.shelf, monitor).await?, Wishes::of(home)?);
    let baseline = match &options.baseline {
        Some(file) => Some(suite::put_file(file, &link.shelf).await?),
        None => None,
    };
    let flags = Options { resume: false, stop: false, no_sandbox: false, ..options.clone() };
    let contents = Digest::of(json!([cases, wishes, baseline, flags]).to_string());
    if options.no_sandbox {
        monitor.notice("--no-sandbox does not travel: each worker has its own.");
    }

    let sent = match ledger.under_way {
        Some(sent) if sent.contents == contents || options.resume || options.stop => {
            monitor.notice(&format!("Attached to {}.", sent.workflow));
            sent
        }
        Some(sent) => {
            return Err(Error::input(format!(
                "{} is an evaluation of this suite with other cases, settings or flags",
                sent.workflow
            ))
            .hint("add --resume to wait for it as it was, or --stop to end it"));
        }
        None if options.stop => {
            return Err(Error::input("no such evaluation is under way")
                .hint("give the same paths and models that started it"));
        }
        None => {
            link.require_worker(Queue::Evals).await?;
            let terms = link.shelf.put(&Terms { options: options.clone(), wishes }).await?;
            let earlier = ledger.results.filter(|_| options.resume || options.rerun_failed);
            let name = link::fresh_id("eval");
            let parcel =
                link.shelf.put(&Evaluation { name: name.clone(), terms, cases, baseline, earlier }).await?;
            let sent = Sent { workflow: name, parcel, contents };
            store.keep_eval_results([(key, Ledger { under_way: Some(sent.clone()), ..ledger })], None)?;
            monitor.notice(&format!("Started {} at {address}.", sent.workflow));
            sent
        }
    };
    if options.stop {
        link.start(Queue::Evals, &sent.workflow, sent.parcel).await.map_err(Error::system)?;
        link.send_order(&sent.workflow, Digest::of("stop")).await?;
    }
    collect(&link, &sent, &store, (key, ledger.results), options.stop, monitor).await
}

/// Its cost goes on the record in the transaction that forgets it, and so only once.
async fn collect(
    link: &Link,
    sent: &Sent,
    store: &Store,
    (key, earlier): (Digest, Option<Digest>),
    is_stopping: bool,
    monitor: &dyn Monitor,
) -> Result<Option<Report>> {
    let shown = Cell::new(0);
    let show = |bulletin: &Bulletin| {
        (shown.get()..bulletin.finished).for_each(|_| monitor.finished(bulletin.spend));
        shown.set(shown.get().max(bulletin.finished));
        monitor.expect(bulletin.expected);
    };
    let receipt =
        link.follow(Queue::Evals, &sent.workflow, sent.parcel, |line| monitor.notice(line), show).await?;
    let findings = match receipt.result {
        Ok(findings) => link.shelf.get::<Findings>(findings).await?,
        Err(error) => {
            // Another workflow with the same parcel is handed the finished runs again, and reports their cost.
            let goes_on = error.kind == ErrorKind::System && !is_stopping;
            let under_way = goes_on.then(|| Sent { workflow: link::fresh_id("eval"), ..sent.clone() });
            store.keep_eval_results([(key, Ledger { under_way, results: earlier })], None)?;
            return Err(if goes_on {
                error.hint("the same command goes on, and pays for no run twice")
            } else {
                error
            });
        }
    };
    store.keep_eval_results(
        [(key, Ledger { under_way: None, results: Some(findings.results) })],
        &findings.events,
    )?;
    findings.failure.map_or(Ok(findings.report), Err)
}
