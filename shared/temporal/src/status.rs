//! The progress of a long job. Its host publishes this in the shared store, for the caller and for any host that takes over.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::time::Duration;

use ddc_core::Result;
use ddc_core::evidence::Digest;
use ddc_core::usage::Spend;
use serde::{Deserialize, Serialize};

use crate::connection::ServerConnection;
use crate::shared_store::SharedStore;
use crate::workflow::{TaskQueue, WorkflowOutput};

const MOST_LINES: usize = 200;
pub const POLL_INTERVAL: Duration = Duration::from_millis(400);

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct JobStatus {
    /// How many lines there have been in all.
    #[serde(rename = "told")]
    line_count: usize,
    /// The latest lines.
    lines: VecDeque<String>,
    pub finished: usize,
    pub expected: usize,
    pub spend: Spend,
    /// The checkpoint from which another host can go on.
    pub checkpoint: Option<Digest>,
}

/// Publishes one attempt's status, which starts as the previous attempt's ended.
pub struct StatusPublisher<'a> {
    shared_store: &'a SharedStore,
    workflow: &'a str,
    number: usize,
    pub status: RefCell<JobStatus>,
    /// The status that is in the store. It is locked during a write, so that an older status never replaces a newer one.
    published: tokio::sync::Mutex<Option<JobStatus>>,
}

impl<'a> StatusPublisher<'a> {
    pub async fn resume(shared_store: &'a SharedStore, workflow: &'a str) -> Result<Self> {
        let mut earlier = shared_store.attempts::<JobStatus>(workflow).await?;
        let (number, status) = (earlier.len(), earlier.pop().unwrap_or_default().into());
        let publisher = Self { shared_store, workflow, number, status, published: Default::default() };
        if number > 0 {
            publisher.add_line("Its host was lost, and another goes on.");
        }
        publisher.publish().await.map(|()| publisher)
    }

    pub fn add_line(&self, line: &str) {
        let mut status = self.status.borrow_mut();
        status.line_count += 1;
        status.lines.push_back(line.to_owned());
        if status.lines.len() > MOST_LINES {
            status.lines.pop_front();
        }
    }

    pub async fn publish(&self) -> Result<()> {
        let mut published = self.published.lock().await;
        let status = Some(self.status.borrow().clone());
        if *published != status {
            self.shared_store.put_attempt(self.workflow, self.number, &status).await?;
            *published = status;
        }
        Ok(())
    }

    pub async fn keep_publishing(&self) -> ! {
        loop {
            tokio::time::sleep(POLL_INTERVAL).await;
            let _ = self.publish().await;
        }
    }
}

/// Reads the status that the latest attempt at a job has published.
pub async fn latest(shared_store: &SharedStore, workflow: &str) -> Result<JobStatus> {
    Ok(shared_store.attempts(workflow).await?.pop().unwrap_or_default())
}

/// Runs a job to its end. Meanwhile it passes each new line to `on_line`, and each status to `on_status`.
pub async fn follow(
    server: &ServerConnection,
    queue: TaskQueue,
    workflow: &str,
    payload: Digest,
    on_line: impl Fn(&str),
    on_status: impl Fn(&JobStatus),
) -> Result<WorkflowOutput> {
    let lines_seen = Cell::new(0);
    let read = async || {
        let Ok(status) = latest(&server.shared_store, workflow).await else { return };
        let unseen = status.line_count.saturating_sub(lines_seen.replace(status.line_count));
        status.lines.iter().skip(status.lines.len().saturating_sub(unseen)).for_each(|line| on_line(line));
        on_status(&status);
    };
    let keep_reading = async {
        loop {
            tokio::time::sleep(POLL_INTERVAL).await;
            read().await;
        }
    };
    let output = tokio::select! {
        output = server.run_job(queue, workflow, payload) => output,
        never = server.watch_health(workflow, &on_line) => match never {},
        never = keep_reading => never,
    };
    read().await;
    output
}
