//! The two ways to open the store.

use std::path::Path;

use ddc_core::{Context, Result};
use serde::de::DeserializeOwned;

const MIGRATIONS: [&str; 2] = [include_str!("migrations/1.sql"), include_str!("migrations/2.sql")];

/// A connection for reading goals and their record.
pub struct StoreReader {
    pub(crate) connection: rusqlite::Connection,
}

/// A connection that can write too.
pub struct Store {
    reader: StoreReader,
    /// The channels for which events that deserve a notice are queued.
    pub(crate) channels: Vec<&'static str>,
}

impl StoreReader {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        ddc_sqlite::open_read_only(path, &MIGRATIONS).map(|connection| Self { connection })
    }

    /// A number that changes whenever another connection has written. It is cheap enough to poll.
    pub fn foreign_version(&self) -> Result<i64> {
        self.connection
            .pragma_query_value(None, "data_version", |row| row.get(0))
            .context("cannot read the store")
    }

    /// Runs a query that gives one JSON document in each row.
    pub(crate) fn documents<T: DeserializeOwned>(
        &self,
        query: &str,
        parameters: impl rusqlite::Params,
    ) -> Result<Vec<T>> {
        let rows: Vec<String> = self
            .connection
            .prepare_cached(query)
            .and_then(|mut query| query.query_map(parameters, |row| row.get(0))?.collect())
            .context("cannot read the record")?;
        rows.iter().map(|data| serde_json::from_str(data).context("the record is damaged")).collect()
    }
}

impl Store {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        let connection = ddc_sqlite::open(path, &MIGRATIONS)?;
        Ok(Self { reader: StoreReader { connection }, channels: vec![] })
    }

    /// For a write that must not be lost, although another program may keep the store locked for a while.
    pub fn with_more_patience<T>(&self, write: impl FnOnce() -> Result<T>) -> Result<T> {
        ddc_sqlite::with_more_patience(&self.connection, write)
    }
}

impl std::ops::Deref for Store {
    type Target = StoreReader;

    fn deref(&self) -> &StoreReader {
        &self.reader
    }
}
