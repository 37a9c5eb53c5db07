//! A connection to the server and to the shared store, and what is asked of them.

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

use crate::errand::{Brief, DdcErrand, Queue, Receipt};
use crate::shelf::Shelf;

/// How soon silence is reported.
const PROMPT: Duration = Duration::from_secs(6);
/// How long a server may be down before a wait for it is given up.
const OUTAGE: Duration = Duration::from_mins(10);

pub struct Link {
    client: Client,
    pub shelf: Shelf,
    pub address: String,
    settings: TemporalSettings,
    /// Shared by all who wait, so that a hundred goals ask no more often than one.
    last_checkup: Cell<Instant>,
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
    let connection = timeout(PROMPT, Connection::connect(options))
        .await
        .map_err(|_| unreachable(address, "it does not answer"))?;
    let connection = connection.map_err(|error| unreachable(address, &with_root_cause(&error)))?;
    Client::new(connection, ClientOptions::new(namespace).build()).map_err(|error| refuse(&error))
}

fn unreachable(address: &str, cause: &str) -> Error {
    Error::system(format!("cannot reach Temporal at {address}: {cause}"))
}

pub fn queue_name(settings: &TemporalSettings, queue: Queue) -> String {
    format!("{}-{queue}", settings.queue)
}

/// A name that no other workflow has.
pub fn fresh_id(kind: &str) -> String {
    format!("ddc-{kind}-{:016x}", fastrand::u64(..))
}

impl Link {
    pub async fn open(address: &str, settings: &TemporalSettings) -> Result<Self> {
        let shelf = Shelf::open(settings)?;
        Ok(Self::over(connect(address).await?, shelf, address, settings))
    }

    pub fn over(client: Client, shelf: Shelf, address: &str, settings: &TemporalSettings) -> Self {
        let (address, settings) = (address.to_owned(), settings.clone());
        Self {
            client,
            shelf,
            address,
            settings,
            last_checkup: Instant::now().into(),
            trouble: Cell::default(),
        }
    }

    /// The server's list of workers is minutes old, so one is asked to answer.
    pub async fn require_worker(&self, queue: Queue) -> Result<()> {
        let name = queue_name(&self.settings, queue);
        let options = WorkflowStartOptions::new(&name, fresh_id("ping")).execution_timeout(PROMPT).build();
        let brief = Brief { parcel: None, heartbeat: Duration::ZERO };
        let started = timeout(PROMPT, self.client.start_workflow(DdcErrand::run, brief, options)).await;
        let started = started.map_err(|_| unreachable(&self.address, "it does not answer"))?;
        let ping = started.map_err(|error| unreachable(&self.address, &with_root_cause(&error)))?;
        if let Ok(Ok(_)) = timeout(PROMPT, ping.get_result(Default::default())).await {
            return Ok(());
        }
        let command = if queue == Queue::Goals { "ddc-goal" } else { "ddc-eval" };
        Err(Error::system(format!("no worker serves the queue {name} at {}", self.address))
            .hint(format!("start one with `{command} worker --temporal {}`", self.address)))
    }

    /// Starts the errand unless it has been started before, and waits for it, through any short outage.
    pub async fn see_through(&self, queue: Queue, workflow: &str, parcel: Digest) -> Result<Receipt> {
        let (mut is_started, mut down_since) = (false, None::<Instant>);
        loop {
            let asked = Instant::now();
            let cause = match is_started {
                false => self.start(queue, workflow, parcel).await.inspect(|()| is_started = true).err(),
                true => match self.handle(workflow).get_result(Default::default()).await {
                    Ok(receipt) => return Ok(receipt),
                    Err(WorkflowGetResultError::Rpc(status)) => Some(with_root_cause(&status)),
                    // The server has forgotten it. What it had done is in the store.
                    Err(WorkflowGetResultError::NotFound(_)) => {
                        std::mem::take(&mut is_started).then(|| "it has lost the workflow".into())
                    }
                    Err(ending) => return Ok(Receipt { result: Err(Error::system(ending)), orders: vec![] }),
                },
            };
            // A wait that lasted was one on a server that was up.
            down_since = down_since.filter(|_| cause.is_some() && asked.elapsed() < OUTAGE / 10);
            if let Some(cause) = cause {
                if down_since.get_or_insert_with(Instant::now).elapsed() > OUTAGE {
                    return Err(unreachable(&self.address, &cause));
                }
                sleep(Duration::from_millis(500)).await;
            }
        }
    }

    pub async fn start(&self, queue: Queue, workflow: &str, parcel: Digest) -> Result<(), String> {
        let options = WorkflowStartOptions::new(queue_name(&self.settings, queue), workflow)
            .id_reuse_policy(WorkflowIdReusePolicy::RejectDuplicate)
            .id_conflict_policy(WorkflowIdConflictPolicy::UseExisting)
            .build();
        let brief = Brief { parcel: Some(parcel), heartbeat: self.settings.heartbeat_secs.0 };
        match self.client.start_workflow(DdcErrand::run, brief, options).await {
            Ok(_) | Err(WorkflowStartError::AlreadyStarted { .. }) => Ok(()),
            Err(error) => Err(with_root_cause(&error)),
        }
    }

    pub async fn has_finished(&self, workflow: &str) -> Result<bool> {
        match timeout(PROMPT, self.handle(workflow).describe(Default::default())).await {
            Ok(Ok(found)) => Ok(found.status() != WorkflowExecutionStatus::Running),
            Ok(Err(WorkflowInteractionError::NotFound(_))) => Ok(false),
            Ok(Err(error)) => Err(unreachable(&self.address, &with_root_cause(&error))),
            Err(_) => Err(unreachable(&self.address, "it does not answer")),
        }
    }

    /// False if the errand is over.
    pub async fn send_order(&self, workflow: &str, order: Digest) -> Result<bool> {
        match self.handle(workflow).signal(DdcErrand::order, order, Default::default()).await {
            Ok(()) => Ok(true),
            Err(WorkflowInteractionError::NotFound(_)) => Ok(false),
            Err(error) => Err(unreachable(&self.address, &with_root_cause(&error))),
        }
    }

    /// `None` if no worker answers for the workflow.
    pub async fn orders(&self, workflow: &str) -> Option<Vec<Digest>> {
        timeout(PROMPT, self.handle(workflow).query(DdcErrand::orders, (), Default::default()))
            .await
            .ok()?
            .ok()
    }

    /// Tells when the server or the workers go away, and when they are back.
    pub async fn keep_watch(&self, workflow: &str, tell: impl Fn(&str)) -> ! {
        loop {
            sleep(PROMPT / 2).await;
            if self.last_checkup.get().elapsed() < PROMPT / 2 {
                continue;
            }
            self.last_checkup.set(Instant::now());
            let trouble = match self.has_finished(workflow).await {
                Err(_) => Some("does not answer"),
                Ok(false) if self.orders(workflow).await.is_none() => Some("has no worker for this"),
                Ok(_) => None,
            };
            if self.trouble.replace(trouble) != trouble {
                let news = trouble.map_or("is serving again.".into(), |trouble| {
                    format!("{trouble}. Nothing is lost; waiting.")
                });
                tell(&format!("Temporal at {} {news}", self.address));
            }
        }
    }

    fn handle(&self, workflow: &str) -> WorkflowHandle<Client, DdcErrand> {
        self.client.get_workflow_handle(workflow)
    }
}
