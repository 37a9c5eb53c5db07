//! The record: events that are masked, numbered, and chained by hash.

use ddc_core::event::Event;
use ddc_core::evidence::Digest;
use ddc_core::{Context, Result, secrets};
use ddc_sqlite::Durability;
use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, params};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::Store;

/// An event before it has its place in the chain.
pub(crate) struct Entry {
    kind: String,
    data: serde_json::Map<String, Value>,
}

impl Entry {
    /// From anything that serialises as `{"kind", "data"}`.
    pub(crate) fn of(tagged: &impl Serialize) -> Self {
        let mut tagged = secrets::masked_json(tagged);
        let data = tagged["data"].as_object_mut().map(std::mem::take).unwrap_or_default();
        Self { kind: tagged["kind"].as_str().expect("events are tagged with their kind").to_owned(), data }
    }

    /// Adds a field, unless its value is unknown.
    pub(crate) fn with(mut self, field: &str, value: impl Serialize) -> Self {
        let value = secrets::masked_json(&value);
        if !value.is_null() {
            self.data.insert(field.to_owned(), value);
        }
        self
    }

    /// Must run inside a write transaction, which is what keeps the chain single under many writers.
    pub(crate) fn append(
        self,
        connection: &Connection,
        goal_id: Option<&str>,
        time: Timestamp,
    ) -> Result<Event> {
        let (last_seq, previous): (i64, [u8; 32]) = connection
            .prepare_cached("SELECT seq, hash FROM events ORDER BY seq DESC LIMIT 1")
            .and_then(|mut query| query.query_row([], |row| row.try_into()).optional())
            .context("cannot read the record")?
            .unwrap_or_default();
        let (seq, kind, data) = (last_seq + 1, self.kind, Value::Object(self.data));
        let (previous, stored_data) = (Digest(previous), data.to_string());
        let hash = Digest::of(format!(
            "{previous}\n{seq}\n{time}\n{kind}\n{}\n{stored_data}",
            goal_id.unwrap_or_default()
        ));
        connection
            .prepare_cached("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?)")
            .and_then(|mut insert| {
                insert.execute(params![seq, time.to_string(), kind, goal_id, stored_data, hash.0])
            })
            .context("cannot add to the record")?;
        Ok(Event { seq, time, kind, goal_id: goal_id.map(str::to_owned), data, hash })
    }
}

impl Store {
    /// Records something that does not change the goal's state.
    pub fn record(&self, goal_id: &str, round: Option<u32>, tagged: &impl Serialize) -> Result<Event> {
        ddc_sqlite::write(&self.connection, Durability::WithNextCommit, |connection| {
            let event =
                Entry::of(tagged).with("round", round).append(connection, Some(goal_id), Timestamp::now())?;
            if ["worker_quiet", "team_round_started"].contains(&event.kind.as_str()) {
                self.queue_notice(&event)?;
            }
            Ok(event)
        })
    }

    /// For an event that must survive a power cut because of what is done next.
    pub fn record_durably(&self, goal_id: &str, tagged: &impl Serialize) -> Result<Event> {
        ddc_sqlite::write(&self.connection, Durability::Now, |connection| {
            Entry::of(tagged).append(connection, Some(goal_id), Timestamp::now())
        })
    }

    /// The data of a goal's latest events of one kind, oldest first.
    pub fn recorded<T: DeserializeOwned>(&self, goal_id: &str, kind: &str, limit: u32) -> Result<Vec<T>> {
        let latest = "SELECT data FROM (SELECT seq, data FROM events WHERE goal_id = ? AND kind = ? ORDER BY seq DESC LIMIT ?) ORDER BY seq";
        self.documents(latest, params![goal_id, kind, limit])
    }

    pub fn record_outside_goals(&self, tagged: &impl Serialize) -> Result<Event> {
        ddc_sqlite::write(&self.connection, Durability::WithNextCommit, |connection| {
            Entry::of(tagged).append(connection, None, Timestamp::now())
        })
    }

    /// The rows of a query that gives one JSON document in each.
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
