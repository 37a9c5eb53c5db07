//! A worker: Temporal's pollers on threads of their own, so that they beat while the engine is busy, and the engine here.

use std::num::NonZeroUsize;
use std::time::Duration;

use ddc_config::TemporalSettings;
use ddc_core::evidence::Digest;
use ddc_core::{Context, Error, Result};
use ddc_process::Scratch;
use ddc_store::Home;
use futures::StreamExt;
use futures::future::try_join_all;
use futures::stream::FuturesUnordered;
use temporalio_client::Client;
use temporalio_sdk::runtime::worker_tuner::{FixedSizeSlotSupplier, TunerHolder};
use temporalio_sdk::{Runtime, Worker, WorkerOptions};
use tokio::sync::{mpsc, oneshot, watch};

use crate::errand::{DdcErrand, Porter, Queue, Task};
use crate::guest::{GUESTS, Guest, Wishes};
use crate::link::{self, Link};
use crate::shelf::Shelf;

/// How long a stopping worker waits to tell the server so.
const FAREWELL: Duration = Duration::from_secs(5);

/// What the operator of a worker chooses.
pub struct Shift<'a> {
    pub home: &'a Home,
    pub address: &'a str,
    pub jobs: NonZeroUsize,
    pub no_sandbox: bool,
    pub tell: fn(&str),
}

/// What an attempt has to work with.
pub struct Host<'a> {
    pub shift: &'a Shift<'a>,
    pub link: Link,
    is_leaving: watch::Sender<bool>,
    /// For what is fetched once and used by many attempts.
    pub cache: Scratch,
}

impl Host<'_> {
    /// Completes once the worker has been asked to stop.
    pub async fn leaving(&self) {
        let _ = self.is_leaving.subscribe().wait_for(|is_leaving| *is_leaving).await;
    }

    pub fn lodge(&self, wishes: &Wishes) -> Result<Guest> {
        wishes.lodge(self.shift.home, self.link.shelf.folder.as_deref())
    }
}

impl Shift<'_> {
    /// Serves these queues, each with so many slots, until `interrupt` completes and the attempts under way have ended.
    pub(crate) async fn serve(
        &self,
        queues: &[(Queue, usize)],
        interrupt: impl Future,
        attempt: impl AsyncFn(&Host<'_>, Queue, &str, Digest) -> Result<Digest>,
    ) -> Result<()> {
        let (settings, guests) = (self.home.settings(None)?.temporal, self.home.folder(GUESTS)?);
        let shelf = Shelf::open(&settings)?;
        shelf.put(&"A worker can write here.").await?;
        Scratch::sweep_in(&guests);
        let (tasks, mut inbox) = mpsc::unbounded_channel();
        let mut pollers = Pollers::start(self.address, &settings, queues, tasks).await?;
        let link = Link::over(pollers.client.clone(), shelf, self.address, &settings);
        let host = Host {
            shift: self,
            link,
            is_leaving: watch::Sender::new(false),
            cache: Scratch::create_in(&guests)?,
        };
        (self.tell)(&format!(
            "Serving {} at {}, {} at a time.",
            link::queue_name(&settings, queues[0].0),
            self.address,
            self.jobs
        ));

        let work = async |Task { queue, workflow, parcel, mut done }| {
            let result = tokio::select! {
                result = attempt(&host, queue, &workflow, parcel) => result,
                () = done.closed() => return,
            };
            if let Err(error) = &result {
                (self.tell)(&format!("{workflow}: {error}"));
            }
            let _ = done.send(result);
        };
        let (mut under_way, mut interrupt) = (FuturesUnordered::new(), std::pin::pin!(interrupt));
        loop {
            tokio::select! {
                Some(task) = inbox.recv() => under_way.push(work(task)),
                Some(()) = under_way.next() => {}
                _ = &mut interrupt => break,
                ended = &mut pollers.ended => return ended.unwrap_or_else(|_| Err(Error::system("the pollers have died"))),
            }
        }
        drop((inbox, pollers.stop));
        host.is_leaving.send_replace(true);
        while under_way.next().await.is_some() {}
        let _ = tokio::time::timeout(FAREWELL, pollers.ended).await;
        Ok(())
    }
}

struct Pollers {
    client: Client,
    /// Dropping it stops them.
    stop: oneshot::Sender<()>,
    ended: oneshot::Receiver<Result<()>>,
}

impl Pollers {
    async fn start(
        address: &str,
        settings: &TemporalSettings,
        queues: &[(Queue, usize)],
        tasks: mpsc::UnboundedSender<Task>,
    ) -> Result<Self> {
        let ((connected, client), (stop, stopped), (end, ended)) =
            (oneshot::channel(), oneshot::channel(), oneshot::channel());
        let (address, settings, queues) = (address.to_owned(), settings.clone(), queues.to_vec());
        let poll = async move || {
            let client = link::connect(&address).await?;
            let runtime = Runtime::from_current_tokio(Default::default()).context("cannot start a worker")?;
            let worker = |&(queue, slots): &(Queue, usize)| {
                let options = options(
                    link::queue_name(&settings, queue),
                    slots,
                    Porter { queue, tasks: tasks.clone() },
                )?;
                Worker::new(&runtime, client.clone(), options).context("cannot start a worker")
            };
            let mut workers = queues.iter().map(worker).collect::<Result<Vec<_>>>()?;
            let switches = Vec::from_iter(workers.iter().map(Worker::shutdown_handle));
            let _ = connected.send(client);
            let switch_off = async {
                let _: Result<(), _> = stopped.await;
                switches.iter().for_each(|switch| switch());
                std::future::pending().await
            };
            tokio::select! {
                ran = try_join_all(workers.iter_mut().map(Worker::run)) => ran.map(drop).context("the worker has failed"),
                never = switch_off => never,
            }
        };
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build()
            .context("cannot start a worker")?;
        std::thread::spawn(move || end.send(runtime.block_on(poll())));
        match client.await {
            Ok(client) => Ok(Self { client, stop, ended }),
            Err(_) => {
                Err(ended.await.ok().and_then(Result::err).unwrap_or(Error::system("cannot start a worker")))
            }
        }
    }
}

fn options(queue: String, slots: usize, porter: Porter) -> Result<WorkerOptions> {
    let tuner = TunerHolder::builder()
        .activity_task_slot_supplier(FixedSizeSlotSupplier::new(slots))
        .workflow_task_slot_supplier(FixedSizeSlotSupplier::new(100))
        .local_activity_task_slot_supplier(FixedSizeSlotSupplier::new(1))
        .nexus_task_slot_supplier(FixedSizeSlotSupplier::new(1))
        .build();
    // A history is a few events long, so no worker keeps one, and a dead worker holds up none.
    let options = WorkerOptions::new(queue)
        .tuner(tuner)
        .max_cached_workflows(0)
        .max_heartbeat_throttle_interval(Duration::from_secs(2));
    Ok(options
        .register_workflow::<DdcErrand>()
        .context("cannot start a worker")?
        .register_activities(porter)
        .build())
}
