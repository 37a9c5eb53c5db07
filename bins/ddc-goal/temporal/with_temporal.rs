//! Goals on other hosts, in a build that has Temporal.

use std::num::NonZeroUsize;
use std::rc::Rc;

use ddc_core::Result;
use ddc_core::goal::Decision;
use ddc_event::Watcher;
use ddc_goal::{RemoteAccess, WritableHome};
use ddc_store::Home;
use ddc_temporal::{GoalDispatcher, WorkerConfig};
use ddc_term::{Exit, Interrupt};

pub struct TemporalClient {
    dispatcher: Rc<GoalDispatcher>,
    address: Option<String>,
}

impl TemporalClient {
    pub fn new(address: Option<String>) -> Result<Self> {
        Ok(Self { dispatcher: Rc::default(), address })
    }

    pub fn access(&self) -> RemoteAccess {
        RemoteAccess { executor: Some(self.dispatcher.clone()), address: self.address.clone() }
    }

    /// Takes in the goals that have come back. If that fails, the goals that are here can still be read.
    pub async fn catch_up(&self, home: &Home, watcher: &dyn Watcher) -> Result<()> {
        if home.has_store() && !home.open_reader()?.away()?.is_empty() {
            let caught_up = async { self.dispatcher.catch_up(&WritableHome::open(home)?, watcher).await };
            if let Err(error) = caught_up.await {
                ddc_term::note(&error.to_string());
            }
        }
        Ok(())
    }

    /// Returns false if the goal is here.
    pub async fn forward(
        &self,
        home: &WritableHome,
        id: &str,
        decision: &Decision,
        watcher: &dyn Watcher,
    ) -> Result<bool> {
        self.dispatcher.forward(home, id, decision, watcher).await
    }
}

pub async fn serve(home: &Home, address: &str, jobs: NonZeroUsize, no_sandbox: bool) -> Result<Exit> {
    let config = WorkerConfig { home, address, jobs, no_sandbox, notify: ddc_term::note };
    let interrupt = Interrupt::listen()?;
    ddc_temporal::serve_goals(&config, interrupt.wait()).await?;
    Ok(interrupt.exit().unwrap_or(Exit::Yes))
}
