//! Driving a goal that has come from a caller.

use std::cell::{Cell, RefCell};
use std::io::{BufWriter, Write};
use std::time::{Duration, Instant};

use ddc_audit::{Signer, bundle};
use ddc_core::evidence::Digest;
use ddc_core::goal::{Input, State, Status};
use ddc_core::{Context, Error, Result};
use ddc_event::{Event, Progress, StoredEvent, Watcher};
use ddc_goal::{Goals, ResumeOptions};
use ddc_workspace::{Reach, Workspace};
use futures::FutureExt;
use tokio::sync::Notify;

use super::{Checkpoint, Order, Parcel, fetch_snapshots, send_snapshots};
use crate::bulletin::{self, Board};
use crate::errand::Queue;
use crate::shelf::temporary_file;
use crate::worker::{Host, Shift};

/// A call's running total changes often, and is only an estimate.
const SPEND_INTERVAL: Duration = Duration::from_secs(10);

pub async fn serve_goals(shift: &Shift<'_>, interrupt: impl Future) -> Result<()> {
    let attempt = async |host: &Host<'_>, _, workflow: &str, parcel| {
        drive(host, workflow, host.link.shelf.get(parcel).await?).await
    };
    shift.serve(&[(Queue::Goals, shift.jobs.get())], interrupt, attempt).await
}

async fn drive(host: &Host<'_>, workflow: &str, Parcel { wishes, start }: Parcel) -> Result<Digest> {
    let (shelf, board, guest) =
        (&host.link.shelf, Board::take_over(&host.link, workflow).await?, host.lodge(&wishes)?);
    let latest = board.bulletin.borrow().checkpoint;
    let arrived = if let Some(latest) = latest { shelf.get(latest).await? } else { start };
    let (goals, desk) =
        (Goals::open(&guest.home, host.shift.tell)?, Goals::open(&guest.home, host.shift.tell)?);
    let (traveller, workspace) = (&arrived.traveller, goals.lodging(&arrived.traveller)?);
    fetch_snapshots(&arrived.packs, &workspace, shelf).await?;
    let sent = workspace.inspect(&traveller.snapshots(), &traveller.private_objects())?;
    let id = &goals.take_in(traveller, host.shift.no_sandbox).await?.id;

    let herald = Herald { board: &board, has_moved: Notify::new(), last_move: Instant::now().into() };
    let (obeyed, is_over) = (arrived.obeyed.clone().into(), Cell::new(false));
    let stay = Stay { host, workflow, id, goals: &goals, desk, herald, obeyed, is_over };
    stay.obey().await?;
    let scribe = Scribe { stay: &stay, workspace, sent, packs: arrived.packs.clone(), arrived: &arrived };
    let (driven, checkpoint) = tokio::select! {
        both = async { tokio::try_join!(stay.work().map(Ok), scribe.keep_saving()) } => both?,
        never = board.keep_posting() => match never {},
    };
    driven?;
    let is_at_rest = goals.find(id)?.state.effect().is_none();
    if is_at_rest { Ok(checkpoint) } else { Err(Error::system("the worker was stopped")) }
}

/// A goal's time on this host.
struct Stay<'a> {
    host: &'a Host<'a>,
    workflow: &'a str,
    id: &'a str,
    goals: &'a Goals,
    /// The driver hears of a decision only if that is made through another connection.
    desk: Goals,
    herald: Herald<'a>,
    obeyed: RefCell<Vec<Digest>>,
    is_over: Cell<bool>,
}

impl Stay<'_> {
    async fn work(&self) -> Result<()> {
        let driven = async {
            if self.goals.find(self.id)?.state.status() == Status::Pending {
                self.goals
                    .resume(self.id, ResumeOptions::default(), &self.herald, self.host.leaving())
                    .await?;
            }
            Ok(())
        };
        let keep_obeying = async {
            loop {
                tokio::time::sleep(bulletin::INTERVAL).await;
                let _ = self.obey().await;
            }
        };
        let driven = tokio::select! {
            driven = driven => driven,
            never = keep_obeying => never,
        };
        self.is_over.set(true);
        self.herald.has_moved.notify_one();
        driven
    }

    async fn obey(&self) -> Result<()> {
        let link = &self.host.link;
        let mut orders = link.orders(self.workflow).await.unwrap_or_default();
        orders.retain(|order| !self.obeyed.borrow().contains(order));
        for order in orders {
            if let Err(refusal) = self.desk.decide(self.id, link.shelf.get::<Order>(order).await?.decision) {
                self.herald.board.tell(&refusal.to_string());
            }
            self.obeyed.borrow_mut().push(order);
            self.herald.has_moved.notify_one();
        }
        Ok(())
    }
}

/// Saves checkpoints.
struct Scribe<'a> {
    stay: &'a Stay<'a>,
    arrived: &'a Checkpoint,
    workspace: Workspace,
    sent: Reach,
    packs: Vec<Digest>,
}

impl Scribe<'_> {
    /// Returns the last checkpoint.
    async fn keep_saving(mut self) -> Result<Digest> {
        let (Stay { host, id, goals, herald, is_over, .. }, mut round_told) = (self.stay, None);
        loop {
            herald.has_moved.notified().await;
            let (is_last, state) = (is_over.get(), goals.store().state(id)?);
            let checkpoint = self.save().await?;
            herald.board.bulletin.borrow_mut().checkpoint = Some(checkpoint);
            herald.board.post().await?;
            if state.worker_is_running() && round_told.replace(state.round()) != Some(state.round()) {
                (host.shift.tell)(&format!("Goal {id}: round {} is under way.", state.round()));
            }
            if is_last {
                return Ok(checkpoint);
            }
        }
    }

    /// The state, the files and the record are read with no wait in between, so the driver cannot move them apart.
    async fn save(&mut self) -> Result<Digest> {
        let Stay { host, id, goals, obeyed, .. } = self.stay;
        let (shelf, record, obeyed) = (&host.link.shelf, temporary_file()?, obeyed.borrow().clone());
        let traveller = goals.checkpoint(id, &self.arrived.traveller)?;
        let (mut writer, mut written) = (BufWriter::new(&record), Ok(()));
        bundle::export(goals.store(), Some(id), &Signer::of(host.shift.home)?, |line| {
            written = writer.write_all(line.as_bytes());
            written.is_ok()
        })?;
        written.and_then(|()| writer.flush()).context("cannot write a temporary file")?;
        drop(writer);
        send_snapshots(&traveller, &self.workspace, &mut self.sent, shelf, &mut self.packs).await?;
        let bundles = [&self.arrived.bundles[..], &[shelf.put_file(record).await?]].concat();
        shelf.put(&Checkpoint { traveller, packs: self.packs.clone(), bundles, obeyed }).await
    }
}

/// Tells the caller what happens, and the scribe when.
struct Herald<'a> {
    board: &'a Board<'a>,
    has_moved: Notify,
    last_move: Cell<Instant>,
}

impl Watcher for Herald<'_> {
    fn recorded(&self, entry: &ddc_event::Entry, state: Option<&State>) {
        let event = &entry.stored;
        if !ddc_audit::BOOKKEEPING.contains(&event.kind.as_str()) {
            self.board.tell(&format!("{}: {}", event.kind.replace('_', " "), ddc_audit::gist(event)));
        }
        let is_estimate = matches!(entry.event, Event::Input(Input::CallProgressed(_)));
        if state.is_some() && (!is_estimate || self.last_move.get().elapsed() > SPEND_INTERVAL) {
            self.last_move.set(Instant::now());
            self.has_moved.notify_one();
        }
    }
}

impl ddc_event::ProgressListener for Herald<'_> {
    fn progress(&self, progress: Progress<'_>) {
        if let Progress::Notice(text) = progress {
            self.board.tell(text);
        }
    }
}
