//! ddc's home folder: its settings files, the SQLite file of goals and events, and the locks.

mod admission;
mod chain;
mod dispatch;
mod evals;
mod goals;
mod home;
mod lease;
mod notices;
mod postings;
mod pruning;
mod record;
mod transitions;

use std::path::Path;

use ddc_core::{Context, Result};
use rusqlite::Connection;

pub use home::Home;
pub use lease::Lease;
pub use postings::{RemoteAssignment, RemoteRun};
pub use record::{Filter, GoalRow};

const MIGRATIONS: [&str; 1] = [include_str!("migrations/1.sql")];

pub struct Store {
    connection: Connection,
    channels: Vec<&'static str>,
}

impl Store {
    fn open(path: &Path) -> Result<Self> {
        ddc_sqlite::open(path, &MIGRATIONS).map(|connection| Self { connection, channels: vec![] })
    }

    /// Changes whenever another process has written, and costs next to nothing to read.
    pub fn foreign_version(&self) -> Result<i64> {
        self.connection
            .pragma_query_value(None, "data_version", |row| row.get(0))
            .context("cannot read the store")
    }
}
