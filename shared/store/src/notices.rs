//! The events that somebody is yet to be told of. Each is queued in the transaction that records it.

use ddc_core::{Context, Result};
use ddc_event::{ChainLink, Entry};
use ddc_sqlite::Durability;
use rusqlite::params;

use crate::connection::Store;

impl Store {
    /// From now on, events that are worth a notice are queued for these channels.
    pub fn set_channels(&mut self, channels: Vec<&'static str>) {
        self.channels = channels;
    }

    pub(crate) fn queue_notice(&self, entry: &Entry) -> Result<()> {
        let queue = |channel| {
            self.connection
                .execute("INSERT INTO unsent_notices VALUES (?, ?)", params![entry.stored.seq, channel])
        };
        self.channels.iter().try_for_each(|channel| queue(channel).map(drop)).context("cannot queue a notice")
    }

    /// The events that this channel has yet to be told of, oldest first.
    pub fn unsent(&self, channel: &str) -> Result<Vec<Entry>> {
        let query = "SELECT events.*, NULL FROM unsent_notices JOIN events USING (seq) WHERE channel = ? ORDER BY seq";
        let links: Vec<ChainLink> = self
            .connection
            .prepare_cached(query)
            .and_then(|mut query| query.query_map([channel], crate::events::link_of_row)?.collect())
            .context("cannot read the notices")?;
        links.into_iter().map(|link| link.into_event().map(Entry::from)).collect()
    }

    pub fn mark_sent(&self, seq: i64, channel: &str) -> Result<()> {
        ddc_sqlite::write(&self.connection, Durability::WithNextCommit, |connection| {
            let deleted = connection
                .execute("DELETE FROM unsent_notices WHERE seq = ? AND channel = ?", params![seq, channel]);
            deleted.map(drop).context("cannot mark a notice as sent")
        })
    }
}
