//! Bytes stored under their hash, in one SQLite file. One file for each object would cost several
//! times as much on the first snapshot of a large tree.

use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::{Mutex, MutexGuard};

use ddc_core::evidence::Digest;
use ddc_core::{Context, Error, Result};
use ddc_lock::{Lock, Mode};
use ddc_sqlite::Durability;
use rusqlite::{Connection, OptionalExtension, params};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::tree::{Content, Id};

const MIGRATIONS: [&str; 1] = ["
    CREATE TABLE objects (id BLOB PRIMARY KEY, bytes BLOB NOT NULL) STRICT;
    CREATE TABLE seen (root BLOB, folder BLOB, files BLOB NOT NULL, PRIMARY KEY (root, folder)) STRICT;
    CREATE TABLE duties (root TEXT, kind TEXT, state BLOB NOT NULL, PRIMARY KEY (root, kind)) STRICT;
"];

/// A larger file is stored as a list of pieces of this size, so that memory stays bounded.
const PIECE: u64 = 1 << 20;
const BATCH_BYTES: usize = 8 << 20;
const CANNOT_LOCK: &str = "cannot lock the snapshots";

/// A row of the `seen` table: root, folder, and what was found there.
pub type SeenRow = [Vec<u8>; 3];

pub struct Objects {
    connection: Mutex<Connection>,
    batch: Mutex<Batch>,
    /// Shared by all who read or add, so that nothing is swept from under them.
    _lock: Lock,
}

#[derive(Default)]
struct Batch {
    objects: Vec<(Id, Vec<u8>)>,
    seen: Vec<SeenRow>,
    bytes: usize,
}

impl Objects {
    pub fn open(path: &Path) -> Result<Self> {
        Self::under(Lock::take(&path.with_extension("lock"), Mode::Shared).context(CANNOT_LOCK)?, path)
    }

    /// `None` while anybody else has it open.
    pub fn open_alone(path: &Path) -> Result<Option<Self>> {
        let lock = Lock::try_take(&path.with_extension("lock"), Mode::Exclusive).context(CANNOT_LOCK)?;
        lock.map(|lock| Self::under(lock, path)).transpose()
    }

    fn under(lock: Lock, path: &Path) -> Result<Self> {
        Ok(Self {
            connection: ddc_sqlite::open(path, &MIGRATIONS)?.into(),
            batch: Mutex::default(),
            _lock: lock,
        })
    }

    /// Returns the bytes of the objects that are not kept.
    pub fn retain(&self, is_kept: impl Fn(&Id) -> bool, is_dry_run: bool) -> Result<u64> {
        let (connection, failed) = (lock(&self.connection), "cannot prune the snapshots");
        let all = connection
            .prepare("SELECT id, length(bytes) FROM objects")
            .and_then(|mut query| query.query_map([], |row| row.try_into())?.collect());
        let mut unwanted: Vec<(Id, u32)> = all.context(failed)?;
        unwanted.retain(|(id, _)| !is_kept(id));
        if !is_dry_run && !unwanted.is_empty() {
            // What earlier scans saw may name objects that are about to go.
            connection.execute("DELETE FROM seen", []).context(failed)?;
            let mut left = &unwanted[..];
            let delete = |most: usize| {
                let (some, rest) = left.split_at(most.min(left.len()));
                let transaction = connection.unchecked_transaction()?;
                for (id, _) in some {
                    transaction.prepare_cached("DELETE FROM objects WHERE id = ?")?.execute([id])?;
                }
                transaction.commit()?;
                left = rest;
                Ok(some.len())
            };
            ddc_sqlite::in_steps(&connection, delete).context(failed)?;
            ddc_sqlite::shrink(&connection).context(failed)?;
        }
        Ok(unwanted.iter().map(|(_, bytes)| u64::from(*bytes)).sum())
    }

    /// The object can be read only after the next `flush`.
    pub fn put(&self, bytes: Vec<u8>) -> Result<Id> {
        let id = Digest::of(&bytes).0;
        let mut batch = lock(&self.batch);
        batch.bytes += bytes.len() + size_of::<(Id, Vec<u8>)>();
        batch.objects.push((id, bytes));
        if batch.bytes > BATCH_BYTES {
            let full = std::mem::take(&mut *batch);
            drop(batch);
            self.write(full, Durability::WithNextCommit)?;
        }
        Ok(id)
    }

    pub fn put_value(&self, value: &impl Serialize) -> Result<Id> {
        self.put(encode(value))
    }

    /// The inner error is the file's, and the outer one the store's.
    pub fn put_file(&self, mut file: impl Read, expected_size: u64) -> Result<io::Result<Content>> {
        let (mut pieces, mut size) = (Vec::new(), 0);
        loop {
            let mut piece = Vec::with_capacity(expected_size.min(PIECE) as usize + 1);
            let length = match file.by_ref().take(PIECE).read_to_end(&mut piece) {
                Ok(length) => length as u64,
                Err(error) => return Ok(Err(error)),
            };
            size += length;
            pieces.push(self.put(piece)?);
            if length < PIECE {
                let id = if size < PIECE { pieces[0] } else { self.put_value(&pieces)? };
                return Ok(Ok(Content { id, size }));
            }
        }
    }

    /// Call this only once the objects that the rows name have been put.
    pub fn put_seen(&self, rows: impl Iterator<Item = SeenRow>) {
        lock(&self.batch).seen.extend(rows);
    }

    pub fn flush(&self) -> Result<()> {
        let batch = std::mem::take(&mut *lock(&self.batch));
        self.write(batch, Durability::Now)
    }

    /// Safe from a power cut only after the next `flush`.
    pub fn flush_lazily(&self) -> Result<()> {
        let batch = std::mem::take(&mut *lock(&self.batch));
        self.write(batch, Durability::WithNextCommit)
    }

    fn write(&self, batch: Batch, durability: Durability) -> Result<()> {
        ddc_sqlite::write(&lock(&self.connection), durability, |connection| {
            let insert_all = || -> rusqlite::Result<()> {
                let mut insert = connection.prepare_cached("INSERT OR IGNORE INTO objects VALUES (?, ?)")?;
                batch
                    .objects
                    .iter()
                    .try_for_each(|(id, bytes)| insert.execute(params![id, bytes]).map(drop))?;
                let mut insert = connection.prepare_cached("INSERT OR REPLACE INTO seen VALUES (?, ?, ?)")?;
                batch
                    .seen
                    .iter()
                    .try_for_each(|[root, folder, files]| insert.execute([root, folder, files]).map(drop))
            };
            insert_all().context("cannot save a snapshot")
        })
    }

    pub fn get(&self, id: &Id) -> Result<Vec<u8>> {
        let bytes: Vec<u8> = lock(&self.connection)
            .prepare_cached("SELECT bytes FROM objects WHERE id = ?")
            .and_then(|mut query| query.query_row([id], |row| row.get(0)))
            .context("cannot read a snapshot")?;
        if Digest::of(&bytes).0 == *id { Ok(bytes) } else { Err(Error::system("a snapshot is damaged")) }
    }

    pub fn get_value<T: DeserializeOwned>(&self, id: &Id) -> Result<T> {
        postcard::from_bytes(&self.get(id)?).context("a snapshot is damaged")
    }

    pub fn copy_file(&self, content: Content, to: &mut impl Write) -> Result<()> {
        self.pieces(content)?
            .iter()
            .try_for_each(|piece| to.write_all(&self.get(piece)?).context("cannot write a file"))
    }

    pub fn first_piece(&self, content: Content) -> Result<Vec<u8>> {
        self.get(&self.pieces(content)?[0])
    }

    pub fn pieces(&self, content: Content) -> Result<Vec<Id>> {
        if content.size < PIECE { Ok(vec![content.id]) } else { self.get_value(&content.id) }
    }

    pub fn get_file(&self, content: Content) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.copy_file(content, &mut bytes).map(|()| bytes)
    }

    /// The two snapshots between which a killed ddc 0.1 left this folder: its own, and the one with old tests.
    pub fn interrupted_rerun(&self, root: &Path) -> Result<Option<(Id, Id)>> {
        let state: Option<Vec<u8>> = lock(&self.connection)
            .query_row(
                "SELECT state FROM duties WHERE root = ? AND kind = 'trial'",
                [root.to_string_lossy()],
                |row| row.get(0),
            )
            .optional()
            .context("cannot read the snapshots")?;
        state.map(|bytes| postcard::from_bytes(&bytes).context("a snapshot is damaged")).transpose()
    }

    pub fn forget_rerun(&self, root: &Path) -> Result<()> {
        ddc_sqlite::write(&lock(&self.connection), Durability::Now, |connection| {
            let deleted = connection.execute("DELETE FROM duties WHERE root = ?", [root.to_string_lossy()]);
            deleted.map(drop).context("cannot save a snapshot")
        })
    }

    pub fn get_seen(&self, root: &[u8]) -> Result<Vec<(Vec<u8>, Vec<u8>)>> {
        lock(&self.connection)
            .prepare("SELECT folder, files FROM seen WHERE root = ?")
            .and_then(|mut query| query.query_map([root], |row| row.try_into())?.collect())
            .context("cannot read the snapshots")
    }
}

pub fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect("snapshot types have a known length")
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("no thread panics while it holds a lock")
}
