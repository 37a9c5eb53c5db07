//! Counters that all drivers of a store share: the rate limit on starting agents, and the round robin among agents.

use std::num::NonZeroU32;

use ddc_config::DispatchGuard;
use ddc_core::{Context, Result};
use ddc_sqlite::Durability;
use jiff::Timestamp;
use rusqlite::{OptionalExtension, params};

use crate::connection::Store;

impl Store {
    /// Counts the start of an agent. If the bucket is over its rate, gives the time until which none may start instead.
    pub fn count_dispatch(
        &self,
        bucket: &str,
        most: NonZeroU32,
        guard: &DispatchGuard,
    ) -> Result<Option<Timestamp>> {
        let [window, cooldown] =
            [guard.window_secs, guard.cooldown_secs].map(|length| length.0.as_millis().min(1 << 42) as i64);
        let count = || {
            let (now, connection) = (Timestamp::now().as_millisecond(), &self.connection);
            // An open breaker is a row whose time is still to come.
            let open_until =
                "SELECT max(millisecond) FROM dispatches WHERE bucket = ? AND is_trip AND millisecond > ?";
            if let Some(until) =
                connection.query_row(open_until, params![bucket, now], |row| row.get(0)).optional()?.flatten()
            {
                return Ok(Some(until));
            }
            let forget = "DELETE FROM dispatches WHERE bucket = ? AND (is_trip OR millisecond <= ?)";
            connection.execute(forget, params![bucket, now - window])?;
            let recent: u32 = connection.query_row(
                "SELECT count(*) FROM dispatches WHERE bucket = ?",
                [bucket],
                |row| row.get(0),
            )?;
            let until = (recent >= most.get()).then_some(now + cooldown);
            if until.is_some() {
                connection.execute(forget, params![bucket, now])?;
            }
            connection.execute(
                "INSERT INTO dispatches VALUES (?, ?, ?)",
                params![bucket, until.unwrap_or(now), until.is_some()],
            )?;
            Ok::<_, rusqlite::Error>(until)
        };
        let until = ddc_sqlite::write(&self.connection, Durability::WithNextCommit, |_| {
            count().context("cannot count the dispatch")
        })?;
        Ok(until.map(|until| Timestamp::from_millisecond(until).unwrap_or(Timestamp::MAX)))
    }

    /// How often this has been called for the category before.
    pub fn take_turn(&self, category: &str) -> Result<usize> {
        let turn =
            "INSERT INTO rotations VALUES (?, 0) ON CONFLICT DO UPDATE SET turn = turn + 1 RETURNING turn";
        ddc_sqlite::write(&self.connection, Durability::WithNextCommit, |connection| {
            connection
                .query_row(turn, [category], |row| row.get(0).map(|turn: u32| turn as usize))
                .context("cannot rotate the roster")
        })
    }
}
