//! Adding to the record: events that are masked, numbered, and chained by hash.

use std::time::Duration;

use ddc_core::evidence::Digest;
use ddc_core::{Context, Result};
use ddc_event::{ChainLink, Entry, Event, Parents, StoredEvent};
use ddc_sqlite::Durability;
use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, params};
use serde::Serialize;
use serde_json::{Map, Value};

use crate::Store;

/// An event before it has its place in the chain.
pub(crate) struct NewEntry {
    kind: String,
    data: Map<String, Value>,
}

impl From<StoredEvent> for NewEntry {
    fn from(StoredEvent { kind, mut data, .. }: StoredEvent) -> Self {
        Self { kind, data: data.as_object_mut().map(std::mem::take).unwrap_or_default() }
    }
}

impl NewEntry {
    /// From anything that serialises as `{"kind", "data"}`.
    pub(crate) fn of(tagged: &impl Serialize) -> Self {
        let mut tagged = ddc_redact::masked_json(tagged);
        let data = tagged["data"].as_object_mut().map(std::mem::take).unwrap_or_default();
        Self { kind: tagged["kind"].as_str().expect("events are tagged with their kind").to_owned(), data }
    }

    /// Adds a field, unless its value is unknown.
    pub(crate) fn with(self, field: &str, value: impl Serialize) -> Self {
        self.with_masked(field, ddc_redact::masked_json(&value))
    }

    /// For a value that has been masked already, and must stay as it is.
    pub(crate) fn with_masked(mut self, field: &str, value: Value) -> Self {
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
    ) -> Result<Entry> {
        let data = Value::Object(self.data.clone());
        let ChainLink { seq, kind, goal_id, hash, .. } =
            self.link(connection, goal_id, time).context("cannot add to the record")?;
        let entry = Entry::from(StoredEvent { seq, time, kind, goal_id, data, hash });
        debug_assert!(entry.event != Event::Unknown, "this cannot be read back: {:?}", entry.stored);
        Ok(entry)
    }

    fn link(
        self,
        connection: &Connection,
        goal_id: Option<&str>,
        time: Timestamp,
    ) -> rusqlite::Result<ChainLink> {
        let (last_seq, prev) = last_link(connection, None)?;
        let goal_prev = goal_id.map(|id| last_link(connection, Some(id))).transpose()?.unwrap_or_default().1;
        let link = ChainLink::new(
            last_seq + 1,
            time.to_string(),
            self.kind,
            goal_id.map(str::to_owned),
            self.data,
            Parents { prev, goal_prev },
        );
        let row = params![
            link.seq,
            link.time,
            link.kind,
            link.goal_id,
            link.data,
            link.transcript_hash.map(|hash| hash.0),
            link.hash.0
        ];
        connection.prepare_cached("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?)")?.execute(row)?;
        if let Some(text) = &link.transcript {
            connection
                .prepare_cached("INSERT OR REPLACE INTO transcripts VALUES (?, ?)")?
                .execute(params![link.seq, text])?;
        }
        Ok(link)
    }
}

/// The number and hash of the latest event, or of one goal's; zeros if there is none.
pub(crate) fn last_link(connection: &Connection, goal_id: Option<&str>) -> rusqlite::Result<(i64, Digest)> {
    let query = match goal_id {
        Some(_) => "SELECT seq, hash FROM events WHERE goal_id = ? ORDER BY seq DESC LIMIT 1",
        None => "SELECT seq, hash FROM events ORDER BY seq DESC LIMIT 1",
    };
    let last = connection
        .prepare_cached(query)?
        .query_row(rusqlite::params_from_iter(goal_id), |row| Ok((row.get(0)?, Digest(row.get(1)?))));
    last.optional().map(Option::unwrap_or_default)
}

impl Store {
    /// Records something that changes no goal's state.
    pub fn record(
        &self,
        goal_id: Option<&str>,
        round: Option<u32>,
        tagged: &impl Serialize,
    ) -> Result<Entry> {
        ddc_sqlite::write(&self.connection, Durability::WithNextCommit, |connection| {
            let event =
                NewEntry::of(tagged).with("round", round).append(connection, goal_id, Timestamp::now())?;
            if ["worker_quiet", "team_round_started"].contains(&event.stored.kind.as_str()) {
                self.queue_notice(&event)?;
            }
            Ok(event)
        })
    }

    /// For an event that must survive a power cut because of what is done next.
    pub fn record_durably(&self, goal_id: &str, tagged: &impl Serialize) -> Result<Entry> {
        ddc_sqlite::write(&self.connection, Durability::Now, |connection| {
            NewEntry::of(tagged).append(connection, Some(goal_id), Timestamp::now())
        })
    }

    /// Records other programs' events, each the text of an object that has been masked. Returns the last one's number and hash.
    pub fn record_external(&self, goal_id: Option<&str>, objects: &[String]) -> Result<(i64, Digest)> {
        const BATCH: usize = 20_000;
        let mut last = Default::default();
        for (number, batch) in objects.chunks(BATCH).enumerate() {
            // SQLite keeps no queue, so other writers get their turn only in a gap.
            std::thread::sleep(Duration::from_millis(if number > 0 { 40 } else { 0 }));
            ddc_sqlite::write(&self.connection, Durability::Now, |connection| {
                for object in batch {
                    let entry = NewEntry {
                        kind: "external".into(),
                        data: serde_json::from_str(object).context("cannot read an event")?,
                    };
                    let link = entry
                        .link(connection, goal_id, Timestamp::now())
                        .context("cannot add to the record")?;
                    last = (link.seq, link.hash);
                }
                Ok(())
            })?;
        }
        Ok(last)
    }
}
