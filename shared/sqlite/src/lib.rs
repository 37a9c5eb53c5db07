//! How ddc opens, migrates and writes a SQLite file. The store and the snapshots each have one.

use std::fs::OpenOptions;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::Duration;

use ddc_core::{Context, Error, Result};
use rusqlite::{Connection, Transaction, TransactionBehavior};
use rusqlite_migration::{M, Migrations};

const BUSY_TIMEOUT: Duration = Duration::from_secs(15);
const LARGEST_STEP: usize = 1 << 14;

/// When a commit must be safe from a power cut. Either way it is safe from the death of the process.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Durability {
    Now,
    WithNextCommit,
}

/// Opens or creates a file that only its owner can read, at the version that the migrations lead to.
pub fn open(path: &Path, migrations: &[&str]) -> Result<Connection> {
    let failed = || format!("cannot open {}", path.display());
    // Closing any descriptor of a database drops this process's locks on it, so touch only a new one.
    if !path.exists() {
        OpenOptions::new().append(true).create(true).mode(0o600).open(path).with_context(failed)?;
    }
    let mut connection = Connection::open(path).with_context(failed)?;
    connection.busy_timeout(BUSY_TIMEOUT).with_context(failed)?;
    let version: u32 =
        connection.pragma_query_value(None, "user_version", |row| row.get(0)).with_context(failed)?;
    if version as usize > migrations.len() {
        return Err(Error::system(format!("{} was written by a newer ddc", path.display()))
            .hint("upgrade ddc, or use another --home; the file was not touched"));
    }
    if (version as usize) < migrations.len() {
        // SQLite does not wait its turn to change the journal mode, so first users queue here.
        let turn = std::fs::File::open(path.parent().unwrap_or(path)).with_context(failed)?;
        turn.lock().with_context(failed)?;
        connection.pragma_update(None, "auto_vacuum", "INCREMENTAL").with_context(failed)?;
        connection.pragma_update(None, "journal_mode", "WAL").with_context(failed)?;
        Migrations::from_iter(migrations.iter().map(|sql| M::up(sql)))
            .to_latest(&mut connection)
            .with_context(failed)?;
    }
    Ok(connection)
}

/// Runs `change` in a transaction that holds the write lock from its start.
pub fn write<T>(
    connection: &Connection,
    durability: Durability,
    change: impl FnOnce(&Connection) -> Result<T>,
) -> Result<T> {
    let failed = || format!("cannot write to {}", connection.path().unwrap_or_default());
    let synchronous = if durability == Durability::Now { "FULL" } else { "NORMAL" };
    connection.pragma_update(None, "synchronous", synchronous).with_context(failed)?;
    let transaction =
        Transaction::new_unchecked(connection, TransactionBehavior::Immediate).with_context(failed).map_err(
            |error| error.hint("if another program has it open, close that; nothing that was saved is lost"),
        )?;
    let result = change(&transaction)?;
    transaction.commit().with_context(failed)?;
    Ok(result)
}

/// Does work that frees space, also on a disk that has next to none. `step` does up to so many items in one
/// transaction, and returns how many it did. It is given fewer whenever the log of that would not fit.
pub fn in_steps(
    connection: &Connection,
    mut step: impl FnMut(usize) -> rusqlite::Result<usize>,
) -> rusqlite::Result<()> {
    let mut most = LARGEST_STEP;
    loop {
        let done = step(most);
        connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")?;
        match done {
            Err(error) if is_disk_full(&error) && most > 1 => most /= 4,
            Ok(done) if done == most => {}
            done => return done.map(drop),
        }
    }
}

/// Gives the space of deleted rows back, and leaves no copy of them in the file or its log.
pub fn shrink(connection: &Connection) -> rusqlite::Result<()> {
    in_steps(connection, |pages| {
        connection
            .prepare(&format!("PRAGMA incremental_vacuum({pages})"))?
            .query_map([], |_| Ok(()))?
            .try_fold(0, |done, row| row.map(|()| done + 1))
    })?;
    // This needs room for a copy of what is left. Without that, a file of ddc 0.1 keeps its size and fills its gaps first.
    let rewritten = connection.execute_batch("PRAGMA auto_vacuum = INCREMENTAL; VACUUM");
    connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")?;
    rewritten.or_else(|error| if is_disk_full(&error) { Ok(()) } else { Err(error) })
}

fn is_disk_full(error: &rusqlite::Error) -> bool {
    error.sqlite_error_code() == Some(rusqlite::ErrorCode::DiskFull)
}
