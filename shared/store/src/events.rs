//! Reading the record, a link at a time.

use ddc_core::evidence::Digest;
use ddc_core::{Context, Result};
use ddc_event::{ChainLink, Entry};
use rusqlite::{Connection, OptionalExtension, Row, ToSql};

use crate::connection::StoreReader;

const UNREADABLE: &str = "cannot read the record";

#[derive(Debug, Clone, Copy, Default)]
pub struct Filter<'a> {
    pub goal_id: Option<&'a str>,
    /// If this is empty, every kind is taken.
    pub kinds: &'a [&'a str],
    pub other_than: &'a [&'a str],
    /// Only events with a higher number than this.
    pub after: i64,
    /// Only the latest so many.
    pub last: Option<u32>,
}

/// A goal's row, as it is stored, for comparing with its events.
pub struct GoalRow {
    pub id: String,
    pub contract: String,
    pub setup: String,
    pub status: String,
    pub state: String,
}

impl StoreReader {
    /// Runs `read` in one transaction, so that it sees nothing of what others write meanwhile.
    pub fn in_read_transaction<T>(&self, read: impl FnOnce() -> Result<T>) -> Result<T> {
        let outermost = self.connection.is_autocommit().then(|| self.connection.unchecked_transaction());
        let _transaction = outermost.transpose().context(UNREADABLE)?;
        read()
    }

    /// Calls `each` for the events that match, oldest first, until it returns false.
    pub fn each_link(
        &self,
        filter: Filter<'_>,
        mut each: impl FnMut(ChainLink) -> Result<bool>,
    ) -> Result<()> {
        let (mut conditions, mut values) = ("seq > ?".to_owned(), vec![&filter.after as &dyn ToSql]);
        if let Some(id) = &filter.goal_id {
            conditions += " AND goal_id = ?";
            values.push(id);
        }
        // The plus stops SQLite from using the index of kinds, since the index of goals selects far fewer rows.
        let among = if filter.goal_id.is_some() { "+kind IN" } else { "kind IN" };
        for (test, kinds) in [(among, filter.kinds), ("kind NOT IN", filter.other_than)] {
            if !kinds.is_empty() {
                conditions += &format!(" AND {test} ({})", vec!["?"; kinds.len()].join(", "));
                values.extend(kinds.iter().map(|kind| kind as &dyn ToSql));
            }
        }
        if let Some(last) = filter.last {
            conditions =
                format!("seq IN (SELECT seq FROM events WHERE {conditions} ORDER BY seq DESC LIMIT {last})");
        }
        let query = format!(
            "SELECT events.*, text FROM events LEFT JOIN transcripts USING (seq) WHERE {conditions} ORDER BY seq"
        );
        let mut query = self.connection.prepare_cached(&query).context(UNREADABLE)?;
        let mut rows = query.query(&values[..]).context(UNREADABLE)?;
        while let Some(row) = rows.next().context(UNREADABLE)?
            && each(link_of_row(row).context(UNREADABLE)?)?
        {}
        Ok(())
    }

    pub fn each_entry(&self, filter: Filter<'_>, mut each: impl FnMut(Entry)) -> Result<()> {
        self.each_link(filter, |link| link.into_event().map(|event| each(event.into())).map(|()| true))
    }

    /// The number and hash of the latest event, or of one goal's; zeros if there is none.
    pub fn head(&self, goal_id: Option<&str>) -> Result<(i64, Digest)> {
        last_link(&self.connection, goal_id).context(UNREADABLE)
    }

    pub fn hash_of(&self, seq: i64) -> Result<Digest> {
        let mut hash = Digest::default();
        self.each_link(Filter { after: seq - 1, ..Filter::default() }, |link| {
            hash = if link.seq == seq { link.hash } else { hash };
            Ok(false)
        })?;
        Ok(hash)
    }

    pub fn count_kinds(&self) -> Result<Vec<(String, u64)>> {
        self.documents("SELECT json_array(kind, count(*)) FROM events GROUP BY kind", [])
    }

    pub fn each_goal_row(&self, mut each: impl FnMut(GoalRow)) -> Result<()> {
        let mut query = self
            .connection
            .prepare("SELECT id, contract, status, state, setup FROM goals ORDER BY rowid")
            .context(UNREADABLE)?;
        let rows = query.query_map([], |row| {
            Ok(GoalRow {
                id: row.get(0)?,
                contract: row.get(1)?,
                status: row.get(2)?,
                state: row.get(3)?,
                setup: row.get(4)?,
            })
        });
        rows.and_then(|mut rows| rows.try_for_each(|row| row.map(&mut each))).context(UNREADABLE)
    }
}

/// A damaged value is read as far as it goes, so that a verifier can name its event.
pub(crate) fn link_of_row(row: &Row<'_>) -> rusqlite::Result<ChainLink> {
    let bytes = |column| row.get_ref(column).map(|value| value.as_bytes().ok());
    let text =
        |column| bytes(column).map(|bytes| bytes.map(|bytes| String::from_utf8_lossy(bytes).into_owned()));
    let hash =
        |column| bytes(column).map(|bytes| bytes.map(|bytes| Digest(bytes.try_into().unwrap_or_default())));
    Ok(ChainLink {
        seq: row.get(0)?,
        time: text(1)?.unwrap_or_default(),
        kind: text(2)?.unwrap_or_default(),
        goal_id: text(3)?,
        data: text(4)?.unwrap_or_default(),
        transcript_hash: hash(5)?,
        hash: hash(6)?.unwrap_or_default(),
        transcript: text(7)?,
    })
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
