//! A worker. Jobs run on the calling thread, and Temporal's pollers on others, so that a busy job delays no heartbeat.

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

use crate::caller_settings::{CallerSettings, JOB_HOMES, JobHome};
use crate::connection::{self, ServerConnection};
use crate::shared_store::SharedStore;
use crate::workflow::{JobActivity, JobAttempt, JobWorkflow, TaskQueue};

/// How long a stopping worker waits for its pollers to sign off with the server.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(5);

/// The options of a worker, from its operator's command line.
pub struct WorkerConfig<'a> {
    pub home: &'a Home,
    pub address: &'a str,
    pub jobs: NonZeroUsize,
    pub no_sandbox: bool,
    /// Shows a line to the worker's operator.
    pub notify: fn(&str),
}

/// What every attempt on this worker shares.
pub struct WorkerHost<'a> {
    pub config: &'a WorkerConfig<'a>,
    pub server: ServerConnection,
    is_stopping: watch::Sender<bool>,
    /// A folder for what is fetched once and used by many attempts.
    pub cache: Scratch,
}

impl WorkerHost<'_> {
    /// Completes once the worker has been asked to stop.
    pub async fn stopping(&self) {
        let _ = self.is_stopping.subscribe().wait_for(|is_stopping| *is_stopping).await;
    }

    pub fn create_home(&self, settings: &CallerSettings) -> Result<JobHome> {
        settings.create_home(self.config.home, self.server.shared_store.folder.as_deref())
    }
}

impl WorkerConfig<'_> {
    /// Serves these queues, each with its number of slots, until `interrupt` completes and the attempts under way have ended.
    pub(crate) async fn serve(
        &self,
        queues: &[(TaskQueue, usize)],
        interrupt: impl Future,
        attempt: impl AsyncFn(&WorkerHost<'_>, TaskQueue, &str, Digest) -> Result<Digest>,
    ) -> Result<()> {
        let (settings, job_homes) = (self.home.settings(None)?.temporal, self.home.folder(JOB_HOMES)?);
        let shared_store = SharedStore::open(&settings)?;
        shared_store.put(&"A worker can write here.").await?;
        Scratch::sweep_in(&job_homes);
        let (attempts, mut inbox) = mpsc::unbounded_channel();
        let mut pollers = Pollers::start(self.address, &settings, queues, attempts).await?;
        let server = ServerConnection::new(pollers.client.clone(), shared_store, self.address, &settings);
        let host = WorkerHost {
            config: self,
            server,
            is_stopping: watch::Sender::new(false),
            cache: Scratch::create_in(&job_homes)?,
        };
        (self.notify)(&format!(
            "Serving {} at {}, {} at a time.",
            connection::queue_name(&settings, queues[0].0),
            self.address,
            self.jobs
        ));

        let work = async |JobAttempt { queue, workflow, payload, mut done }| {
            tracing::debug!("this worker takes {workflow} from the queue for {queue}");
            let result = tokio::select! {
                result = attempt(&host, queue, &workflow, payload) => result,
                () = done.closed() => return tracing::debug!("{workflow} is dropped, since the server has given this attempt up"),
            };
            if let Err(error) = &result {
                (self.notify)(&format!("{workflow}: {error}"));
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
        host.is_stopping.send_replace(true);
        while under_way.next().await.is_some() {}
        let _ = tokio::time::timeout(SHUTDOWN_TIMEOUT, pollers.ended).await;
        Ok(())
    }
}

struct Pollers {
    client: Client,
    /// Dropping this sender stops the pollers.
    stop: oneshot::Sender<()>,
    ended: oneshot::Receiver<Result<()>>,
}

impl Pollers {
    async fn start(
        address: &str,
        settings: &TemporalSettings,
        queues: &[(TaskQueue, usize)],
        attempts: mpsc::UnboundedSender<JobAttempt>,
    ) -> Result<Self> {
        let ((connected, client), (stop, stopped), (end, ended)) =
            (oneshot::channel(), oneshot::channel(), oneshot::channel());
        let (address, settings, queues) = (address.to_owned(), settings.clone(), queues.to_vec());
        let poll = async move || {
            let client = connection::connect(&address).await?;
            let runtime = Runtime::from_current_tokio(Default::default()).context("cannot start a worker")?;
            let worker = |&(queue, slots): &(TaskQueue, usize)| {
                let options = options(
                    connection::queue_name(&settings, queue),
                    slots,
                    JobActivity { queue, attempts: attempts.clone() },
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

fn options(queue: String, slots: usize, activity: JobActivity) -> Result<WorkerOptions> {
    let tuner = TunerHolder::builder()
        .activity_task_slot_supplier(FixedSizeSlotSupplier::new(slots))
        .workflow_task_slot_supplier(FixedSizeSlotSupplier::new(100))
        .local_activity_task_slot_supplier(FixedSizeSlotSupplier::new(1))
        .nexus_task_slot_supplier(FixedSizeSlotSupplier::new(1))
        .build();
    // Histories are short, so none is cached. No workflow then has to wait for a dead worker that had cached it.
    let options = WorkerOptions::new(queue)
        .tuner(tuner)
        .max_cached_workflows(0)
        .max_heartbeat_throttle_interval(Duration::from_secs(2));
    Ok(options
        .register_workflow::<JobWorkflow>()
        .context("cannot start a worker")?
        .register_activities(activity)
        .build())
}
