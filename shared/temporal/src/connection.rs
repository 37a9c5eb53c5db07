//! A connection to the Temporal server and to the shared store.

use std::cell::Cell;
use std::time::{Duration, Instant};

use ddc_config::TemporalSettings;
use ddc_core::error::with_root_cause;
use ddc_core::evidence::Digest;
use ddc_core::{Error, Result};
use temporalio_client::errors::{WorkflowGetResultError, WorkflowInteractionError, WorkflowStartError};
use temporalio_client::{
    Client, ClientOptions, Connection, ConnectionOptions, WorkflowExecutionStatus, WorkflowHandle,
    WorkflowIdConflictPolicy, WorkflowIdReusePolicy, WorkflowStartOptions,
};
use temporalio_common::envconfig::load_client_config_profile;
use tokio::time::{sleep, timeout};

use crate::shared_store::SharedStore;
use crate::workflow::{JobWorkflow, TaskQueue, WorkflowInput, WorkflowOutput};

/// A server or a worker that is silent for this long is reported.
const RESPONSE_TIMEOUT: Duration = Duration::from_secs(6);
/// How long a server may be down before a wait for it is given up.
const LONGEST_OUTAGE: Duration = Duration::from_mins(10);

pub struct ServerConnection {
    client: Client,
    pub shared_store: SharedStore,
    pub address: String,
    settings: TemporalSettings,
    /// All the jobs that wait share this, so that a hundred goals check on the server no more often than one.
    last_health_check: Cell<Instant>,
    trouble: Cell<Option<&'static str>>,
}

/// TLS, the API key and the namespace come from Temporal's own variables and `temporal.toml`.
pub async fn connect(address: &str) -> Result<Client> {
    let refuse = |error: &dyn std::error::Error| {
        Error::input(format!("Temporal's settings: {}", with_root_cause(error)))
    };
    let mut profile = load_client_config_profile(Default::default(), None).map_err(|error| refuse(&error))?;
    profile.address = Some(address.to_owned());
    let namespace = profile.namespace.clone().unwrap_or("default".into());
    let options = ConnectionOptions::try_from(profile).map_err(|error| refuse(&error))?;
    let connection = timeout(RESPONSE_TIMEOUT, Connection::connect(options))
        .await
        .map_err(|_| unreachable(address, "it does not answer"))?;
    let connection = connection.map_err(|error| unreachable(address, &with_root_cause(&error)))?;
    Client::new(connection, ClientOptions::new(namespace).build()).map_err(|error| refuse(&error))
}

fn unreachable(address: &str, cause: &str) -> Error {
    Error::system(format!("cannot reach Temporal at {address}: {cause}"))
}

pub fn queue_name(settings: &TemporalSettings, queue: TaskQueue) -> String {
    format!("{}-{queue}", settings.queue)
}

/// Makes a workflow id that no other workflow has.
pub fn fresh_id(kind: &str) -> String {
    format!("ddc-{kind}-{:016x}", fastrand::u64(..))
}

impl ServerConnection {
    pub async fn open(address: &str, settings: &TemporalSettings) -> Result<Self> {
        let shared_store = SharedStore::open(settings)?;
        Ok(Self::new(connect(address).await?, shared_store, address, settings))
    }

    pub fn new(
        client: Client,
        shared_store: SharedStore,
        address: &str,
        settings: &TemporalSettings,
    ) -> Self {
        let (address, settings) = (address.to_owned(), settings.clone());
        Self {
            client,
            shared_store,
            address,
            settings,
            last_health_check: Instant::now().into(),
            trouble: Cell::default(),
        }
    }

    /// Fails unless a worker answers an empty workflow. The server's own list of workers can be minutes old.
    pub async fn require_worker(&self, queue: TaskQueue) -> Result<()> {
        let name = queue_name(&self.settings, queue);
        let options =
            WorkflowStartOptions::new(&name, fresh_id("ping")).execution_timeout(RESPONSE_TIMEOUT).build();
        let input = WorkflowInput { payload: None, heartbeat: Duration::ZERO };
        let started =
            timeout(RESPONSE_TIMEOUT, self.client.start_workflow(JobWorkflow::run, input, options)).await;
        let started = started.map_err(|_| unreachable(&self.address, "it does not answer"))?;
        let ping = started.map_err(|error| unreachable(&self.address, &with_root_cause(&error)))?;
        if let Ok(Ok(_)) = timeout(RESPONSE_TIMEOUT, ping.get_result(Default::default())).await {
            return Ok(());
        }
        let command = if queue == TaskQueue::Goals { "ddc-goal" } else { "ddc-eval" };
        Err(Error::system(format!("no worker serves the queue {name} at {}", self.address))
            .hint(format!("start one with `{command} worker --temporal {}`", self.address)))
    }

    /// Starts the job unless it has been started before, and waits for its end, even through a short outage.
    pub async fn run_job(&self, queue: TaskQueue, workflow: &str, payload: Digest) -> Result<WorkflowOutput> {
        let (mut is_started, mut down_since) = (false, None::<Instant>);
        loop {
            let asked = Instant::now();
            let cause = match is_started {
                false => self.start(queue, workflow, payload).await.inspect(|()| is_started = true).err(),
                true => match self.handle(workflow).get_result(Default::default()).await {
                    Ok(output) => return Ok(output),
                    Err(WorkflowGetResultError::Rpc(status)) => Some(with_root_cause(&status)),
                    // The server has lost the workflow, so it is started again. Its progress is in the shared store.
                    Err(WorkflowGetResultError::NotFound(_)) => {
                        std::mem::take(&mut is_started).then(|| "it has lost the workflow".into())
                    }
                    Err(ending) => {
                        return Ok(WorkflowOutput { result: Err(Error::system(ending)), signals: vec![] });
                    }
                },
            };
            // A request that lasted long before it failed shows that the server was up, so the outage starts anew.
            down_since = down_since.filter(|_| cause.is_some() && asked.elapsed() < LONGEST_OUTAGE / 10);
            if let Some(cause) = cause {
                if down_since.get_or_insert_with(Instant::now).elapsed() > LONGEST_OUTAGE {
                    return Err(unreachable(&self.address, &cause));
                }
                tracing::debug!("asking for {workflow} again, since the server failed: {cause}");
                sleep(Duration::from_millis(500)).await;
            }
        }
    }

    pub async fn start(&self, queue: TaskQueue, workflow: &str, payload: Digest) -> Result<(), String> {
        let options = WorkflowStartOptions::new(queue_name(&self.settings, queue), workflow)
            .id_reuse_policy(WorkflowIdReusePolicy::RejectDuplicate)
            .id_conflict_policy(WorkflowIdConflictPolicy::UseExisting)
            .build();
        let input = WorkflowInput { payload: Some(payload), heartbeat: self.settings.heartbeat_secs.0 };
        match self.client.start_workflow(JobWorkflow::run, input, options).await {
            Ok(_) | Err(WorkflowStartError::AlreadyStarted { .. }) => Ok(()),
            Err(error) => Err(with_root_cause(&error)),
        }
    }

    pub async fn has_finished(&self, workflow: &str) -> Result<bool> {
        match timeout(RESPONSE_TIMEOUT, self.handle(workflow).describe(Default::default())).await {
            Ok(Ok(found)) => Ok(found.status() != WorkflowExecutionStatus::Running),
            Ok(Err(WorkflowInteractionError::NotFound(_))) => Ok(false),
            Ok(Err(error)) => Err(unreachable(&self.address, &with_root_cause(&error))),
            Err(_) => Err(unreachable(&self.address, "it does not answer")),
        }
    }

    /// Returns false if the job has ended.
    pub async fn send_signal(&self, workflow: &str, signal: Digest) -> Result<bool> {
        match self.handle(workflow).signal(JobWorkflow::add_signal, signal, Default::default()).await {
            Ok(()) => Ok(true),
            Err(WorkflowInteractionError::NotFound(_)) => Ok(false),
            Err(error) => Err(unreachable(&self.address, &with_root_cause(&error))),
        }
    }

    /// Returns the signals that a workflow has received, or `None` if no worker answers for it.
    pub async fn signals(&self, workflow: &str) -> Option<Vec<Digest>> {
        timeout(RESPONSE_TIMEOUT, self.handle(workflow).query(JobWorkflow::signals, (), Default::default()))
            .await
            .ok()?
            .ok()
    }

    /// Reports when the server or the workers go away, and when they are back.
    pub async fn watch_health(&self, workflow: &str, notify: impl Fn(&str)) -> ! {
        loop {
            sleep(RESPONSE_TIMEOUT / 2).await;
            if self.last_health_check.get().elapsed() < RESPONSE_TIMEOUT / 2 {
                continue;
            }
            self.last_health_check.set(Instant::now());
            let trouble = match self.has_finished(workflow).await {
                Err(_) => Some("does not answer"),
                Ok(false) if self.signals(workflow).await.is_none() => Some("has no worker for this"),
                Ok(_) => None,
            };
            if self.trouble.replace(trouble) != trouble {
                let news = trouble.map_or("is serving again.".into(), |trouble| {
                    format!("{trouble}. Nothing is lost; waiting.")
                });
                notify(&format!("Temporal at {} {news}", self.address));
            }
        }
    }

    fn handle(&self, workflow: &str) -> WorkflowHandle<Client, JobWorkflow> {
        self.client.get_workflow_handle(workflow)
    }
}
