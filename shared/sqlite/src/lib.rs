//! How ddc opens, migrates and writes a SQLite file. The store and the snapshots each have one.

use std::fs::OpenOptions;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::Duration;

use ddc_core::{Context, Error, Result};
use rusqlite::{Connection, OpenFlags, Transaction, TransactionBehavior};
use rusqlite_migration::{M, Migrations};
use rustix::fs::Access;

const BUSY_TIMEOUT: Duration = Duration::from_secs(15);
const LARGEST_STEP: usize = 1 << 14;

/// How soon a commit must be safe from a power cut. Every commit is safe from the death of the process.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Durability {
    Now,
    WithNextCommit,
}

/// Opens a file and applies the migrations that it lacks. A new file can be read only by its owner.
pub fn open(path: &Path, migrations: &[&str]) -> Result<Connection> {
    let failed = || format!("cannot open {}", path.display());
    // Closing any descriptor of a database drops this process's locks on it, so touch only a new one.
    if !path.exists() {
        OpenOptions::new().append(true).create(true).mode(0o600).open(path).with_context(failed)?;
    }
    let mut connection = Connection::open(path).with_context(failed)?;
    let version = known_version(&connection, path, migrations)?;
    if version < migrations.len() {
        // SQLite's busy timeout does not cover a change of journal mode, so concurrent first users wait for this lock.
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

/// Opens an existing file with no right to change it. It is not migrated, so it may be of an earlier version.
pub fn open_read_only(path: &Path, migrations: &[&str]) -> Result<Connection> {
    let failed = || format!("cannot open {}", path.display());
    // A reader has to create the write-ahead log's files. Where it cannot and there is no log, nobody is writing.
    let mut log = path.as_os_str().to_owned();
    log.push("-wal");
    let is_frozen = !Path::new(&log).exists()
        && path.parent().is_some_and(|folder| rustix::fs::access(folder, Access::WRITE_OK).is_err());
    let mut address = url::Url::from_file_path(std::path::absolute(path).with_context(failed)?)
        .expect("an absolute path is a valid address");
    address.set_query(is_frozen.then_some("immutable=1"));
    let flags =
        OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = Connection::open_with_flags(address.as_str(), flags).with_context(failed)?;
    known_version(&connection, path, migrations).map(|_| connection)
}

/// The number of migrations that the file has had. A file of a later ddc is refused.
fn known_version(connection: &Connection, path: &Path, migrations: &[&str]) -> Result<usize> {
    let failed = || format!("cannot open {}", path.display());
    connection.busy_timeout(BUSY_TIMEOUT).with_context(failed)?;
    let version: u32 =
        connection.pragma_query_value(None, "user_version", |row| row.get(0)).with_context(failed)?;
    if version as usize > migrations.len() {
        return Err(Error::system(format!("{} was written by a newer ddc", path.display()))
            .hint("upgrade ddc, or use another --home; the file was not touched"));
    }
    Ok(version as usize)
}

/// Does the work with four times the usual wait for another connection's lock.
pub fn with_more_patience<T>(connection: &Connection, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let wait_for = |timeout| connection.busy_timeout(timeout).context("cannot set the store's timeout");
    wait_for(BUSY_TIMEOUT * 4)?;
    let result = work();
    wait_for(BUSY_TIMEOUT).and(result)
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
/// transaction, and returns how many it did. It is given fewer items whenever the disk has no room for its log.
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
