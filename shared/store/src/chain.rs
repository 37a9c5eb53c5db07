//! Adding to the record: events that are masked, numbered, and chained by hash.

use std::time::Duration;

use ddc_core::contract::Contract;
use ddc_core::evidence::Digest;
use ddc_core::{Context, Result};
use ddc_event::{ChainLink, Entry, Event, EventKind, Parents, StateAfter, StoredEvent};
use ddc_sqlite::Durability;
use jiff::Timestamp;
use rusqlite::{Connection, params};
use serde_json::{Map, Value, json};

use crate::connection::Store;
use crate::events::last_link;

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
    /// Masks the event's secrets.
    pub(crate) fn of(event: &Event, round: Option<u32>) -> Self {
        let mut tagged = ddc_redact::masked_json(event);
        let kind = tagged["kind"].as_str().expect("an event is tagged with its kind").to_owned();
        let mut data = tagged["data"].as_object_mut().map(std::mem::take).unwrap_or_default();
        data.extend(round.map(|round| ("round".to_owned(), round.into())));
        Self { kind, data }
    }

    /// Adds the fields that say how the event left its goal.
    pub(crate) fn with_state(mut self, state: &StateAfter) -> Self {
        if let Value::Object(fields) = ddc_redact::masked_json(state) {
            self.data.extend(fields);
        }
        self
    }

    /// The contract is already masked, and `verify` compares it with the goal's row, so it must not be masked again.
    pub(crate) fn with_contract(mut self, contract: &Contract) -> Self {
        self.data.insert("contract".to_owned(), json!(contract));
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

impl Store {
    /// Records an event that changes no goal's state.
    pub fn record(&self, goal_id: Option<&str>, round: Option<u32>, event: &Event) -> Result<Entry> {
        ddc_sqlite::write(&self.connection, Durability::WithNextCommit, |connection| {
            let entry = NewEntry::of(event, round).append(connection, goal_id, Timestamp::now())?;
            if matches!(
                event,
                Event::WorkerQuiet { .. } | Event::TeamRoundStarted { .. } | Event::RunEnded { .. }
            ) {
                self.queue_notice(&entry)?;
            }
            Ok(entry)
        })
    }

    /// Records an event that must survive a power cut, because files are changed on the strength of it.
    pub fn record_durably(&self, goal_id: &str, event: &Event) -> Result<Entry> {
        ddc_sqlite::write(&self.connection, Durability::Now, |connection| {
            NewEntry::of(event, None).append(connection, Some(goal_id), Timestamp::now())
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
                        kind: EventKind::External.into_str().into(),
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
