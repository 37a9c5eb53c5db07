//! The events that somebody is yet to be told of. Each is queued in the transaction that records it.

use ddc_core::event::Event;
use ddc_core::evidence::Digest;
use ddc_core::{Context, Result};
use ddc_sqlite::Durability;
use rusqlite::params;

use crate::Store;

type Row = (i64, String, String, Option<String>, String, [u8; 32]);

impl Store {
    /// From now on, events that are worth a notice are queued for these channels.
    pub fn set_channels(&mut self, channels: Vec<&'static str>) {
        self.channels = channels;
    }

    pub(crate) fn queue_notice(&self, event: &Event) -> Result<()> {
        let queue = |channel| {
            self.connection.execute("INSERT INTO unsent_notices VALUES (?, ?)", params![event.seq, channel])
        };
        self.channels.iter().try_for_each(|channel| queue(channel).map(drop)).context("cannot queue a notice")
    }

    /// Oldest first.
    pub fn unsent(&self, channel: &str) -> Result<Vec<Event>> {
        let query = "SELECT seq, time, kind, goal_id, data, hash FROM unsent_notices JOIN events USING (seq) WHERE channel = ? ORDER BY seq";
        let rows: Vec<Row> = self
            .connection
            .prepare_cached(query)
            .and_then(|mut query| query.query_map([channel], |row| row.try_into())?.collect())
            .context("cannot read the notices")?;
        let to_event = |(seq, time, kind, goal_id, data, hash): Row| {
            let (time, data) = (
                time.parse().context("the record is damaged")?,
                serde_json::from_str(&data).context("the record is damaged")?,
            );
            Ok(Event { seq, time, kind, goal_id, data, hash: Digest(hash) })
        };
        rows.into_iter().map(to_event).collect()
    }

    pub fn mark_sent(&self, event: &Event, channel: &str) -> Result<()> {
        ddc_sqlite::write(&self.connection, Durability::WithNextCommit, |connection| {
            let deleted = connection.execute(
                "DELETE FROM unsent_notices WHERE seq = ? AND channel = ?",
                params![event.seq, channel],
            );
            deleted.map(drop).context("cannot mark a notice as sent")
        })
    }
}
