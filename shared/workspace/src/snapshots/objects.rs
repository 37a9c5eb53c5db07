//! Stores bytes under their hash, in one SQLite file. A file for each object would make the first snapshot of a
//! large tree several times slower.

use std::collections::HashMap;
use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::{Mutex, MutexGuard};

use ddc_core::evidence::Digest;
use ddc_core::{Context, Error, Result};
use ddc_lock::{Lock, LockMode};
use ddc_sqlite::Durability;
use rusqlite::{Connection, OptionalExtension, params};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::snapshots::tree::{FileContent, ObjectId};

const MIGRATIONS: [&str; 1] = ["
    CREATE TABLE objects (id BLOB PRIMARY KEY, bytes BLOB NOT NULL) STRICT;
    CREATE TABLE seen (root BLOB, folder BLOB, files BLOB NOT NULL, PRIMARY KEY (root, folder)) STRICT;
    CREATE TABLE duties (root TEXT, kind TEXT, state BLOB NOT NULL, PRIMARY KEY (root, kind)) STRICT;
"];

/// A larger file is stored as a list of chunks of this size, so that memory stays bounded.
const CHUNK_SIZE: u64 = 1 << 20;
const BATCH_BYTES: usize = 8 << 20;
const STORE_FILE: &str = "snapshots.db";
const LOCK_FILE: &str = "snapshots.lock";
const CANNOT_LOCK: &str = "cannot lock the snapshots";

/// A row of the scan cache, which is the table `seen`: the tree's root, a folder, and what a scan found in it.
pub type CacheRow = [Vec<u8>; 3];

pub struct ObjectStore {
    connection: Mutex<Connection>,
    batch: Mutex<Batch>,
    access: StoreAccess,
}

enum StoreAccess {
    /// Every writer shares the lock, so that no object is pruned while it is in use.
    ReadWrite { _lock: Lock },
    /// A comparison may have to merge versions of a file. A reader keeps the results in memory.
    ReadOnly { unsaved: Mutex<HashMap<ObjectId, Vec<u8>>> },
}

#[derive(Default)]
struct Batch {
    objects: Vec<(ObjectId, Vec<u8>)>,
    cache_rows: Vec<CacheRow>,
    bytes: usize,
}

impl ObjectStore {
    pub fn open(home: &Path) -> Result<Self> {
        Self::open_locked(Lock::take(&home.join(LOCK_FILE), LockMode::Shared).context(CANNOT_LOCK)?, home)
    }

    /// Returns `None` while any other writer has the store open.
    pub fn open_exclusive(home: &Path) -> Result<Option<Self>> {
        let lock = Lock::try_take(&home.join(LOCK_FILE), LockMode::Exclusive).context(CANNOT_LOCK)?;
        lock.map(|lock| Self::open_locked(lock, home)).transpose()
    }

    fn open_locked(lock: Lock, home: &Path) -> Result<Self> {
        let connection = ddc_sqlite::open(&home.join(STORE_FILE), &MIGRATIONS)?.into();
        Ok(Self { connection, batch: Mutex::default(), access: StoreAccess::ReadWrite { _lock: lock } })
    }

    /// Takes no lock, because taking one needs the right to write.
    pub fn open_read_only(home: &Path) -> Result<Self> {
        let connection = ddc_sqlite::open_read_only(&home.join(STORE_FILE), &MIGRATIONS)?.into();
        Ok(Self {
            connection,
            batch: Mutex::default(),
            access: StoreAccess::ReadOnly { unsaved: Mutex::default() },
        })
    }

    /// Deletes every object that is not to be kept, and returns their size in bytes.
    pub fn retain(&self, is_kept: impl Fn(&ObjectId) -> bool, is_dry_run: bool) -> Result<u64> {
        let (connection, failed) = (lock(&self.connection), "cannot prune the snapshots");
        let all = connection
            .prepare("SELECT id, length(bytes) FROM objects")
            .and_then(|mut query| query.query_map([], |row| row.try_into())?.collect());
        let mut unwanted: Vec<(ObjectId, u32)> = all.context(failed)?;
        unwanted.retain(|(id, _)| !is_kept(id));
        if !is_dry_run && !unwanted.is_empty() {
            // The scan cache may name objects that are about to be deleted.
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

    /// Queues an object for writing. It can be read only after the next flush.
    pub fn put(&self, bytes: Vec<u8>) -> Result<ObjectId> {
        let id = Digest::of(&bytes).0;
        let mut batch = lock(&self.batch);
        batch.bytes += bytes.len() + size_of::<(ObjectId, Vec<u8>)>();
        batch.objects.push((id, bytes));
        if batch.bytes > BATCH_BYTES {
            let full = std::mem::take(&mut *batch);
            drop(batch);
            self.write(full, Durability::WithNextCommit)?;
        }
        Ok(id)
    }

    pub fn put_value(&self, value: &impl Serialize) -> Result<ObjectId> {
        self.put(encode(value))
    }

    /// Stores what `file` yields. The inner error comes from reading the file, and the outer one from the store.
    pub fn put_file(&self, mut file: impl Read, expected_size: u64) -> Result<io::Result<FileContent>> {
        let (mut chunks, mut size) = (Vec::new(), 0);
        loop {
            let mut chunk = Vec::with_capacity(expected_size.min(CHUNK_SIZE) as usize + 1);
            let length = match file.by_ref().take(CHUNK_SIZE).read_to_end(&mut chunk) {
                Ok(length) => length as u64,
                Err(error) => return Ok(Err(error)),
            };
            size += length;
            chunks.push(self.put(chunk)?);
            if length < CHUNK_SIZE {
                let id = if size < CHUNK_SIZE { chunks[0] } else { self.put_value(&chunks)? };
                return Ok(Ok(FileContent { id, size }));
            }
        }
    }

    /// Call this only after the objects that the rows name have been put.
    pub fn put_cache_rows(&self, rows: impl Iterator<Item = CacheRow>) {
        lock(&self.batch).cache_rows.extend(rows);
    }

    pub fn flush(&self) -> Result<()> {
        let batch = std::mem::take(&mut *lock(&self.batch));
        self.write(batch, Durability::Now)
    }

    /// Makes the queued objects readable. They are safe from a power cut only after the next `flush`.
    pub fn flush_lazily(&self) -> Result<()> {
        let batch = std::mem::take(&mut *lock(&self.batch));
        self.write(batch, Durability::WithNextCommit)
    }

    fn write(&self, batch: Batch, durability: Durability) -> Result<()> {
        if let StoreAccess::ReadOnly { unsaved } = &self.access {
            if durability == Durability::Now {
                return Err(Error::system("the snapshots are open only for reading"));
            }
            lock(unsaved).extend(batch.objects);
            return Ok(());
        }
        ddc_sqlite::write(&lock(&self.connection), durability, |connection| {
            let insert_all = || -> rusqlite::Result<()> {
                let mut insert = connection.prepare_cached("INSERT OR IGNORE INTO objects VALUES (?, ?)")?;
                batch
                    .objects
                    .iter()
                    .try_for_each(|(id, bytes)| insert.execute(params![id, bytes]).map(drop))?;
                let mut insert = connection.prepare_cached("INSERT OR REPLACE INTO seen VALUES (?, ?, ?)")?;
                batch
                    .cache_rows
                    .iter()
                    .try_for_each(|[root, folder, files]| insert.execute([root, folder, files]).map(drop))
            };
            insert_all().context("cannot save a snapshot")
        })
    }

    pub fn get(&self, id: &ObjectId) -> Result<Vec<u8>> {
        if let StoreAccess::ReadOnly { unsaved } = &self.access
            && let Some(bytes) = lock(unsaved).get(id)
        {
            return Ok(bytes.clone());
        }
        let bytes: Vec<u8> = lock(&self.connection)
            .prepare_cached("SELECT bytes FROM objects WHERE id = ?")
            .and_then(|mut query| query.query_row([id], |row| row.get(0)))
            .context("cannot read a snapshot")?;
        if Digest::of(&bytes).0 == *id { Ok(bytes) } else { Err(Error::system("a snapshot is damaged")) }
    }

    pub fn get_value<T: DeserializeOwned>(&self, id: &ObjectId) -> Result<T> {
        postcard::from_bytes(&self.get(id)?).context("a snapshot is damaged")
    }

    pub fn copy_file(&self, content: FileContent, to: &mut impl Write) -> Result<()> {
        self.chunks(content)?
            .iter()
            .try_for_each(|chunk| to.write_all(&self.get(chunk)?).context("cannot write a file"))
    }

    pub fn first_chunk(&self, content: FileContent) -> Result<Vec<u8>> {
        self.get(&self.chunks(content)?[0])
    }

    pub fn chunks(&self, content: FileContent) -> Result<Vec<ObjectId>> {
        if content.size < CHUNK_SIZE { Ok(vec![content.id]) } else { self.get_value(&content.id) }
    }

    pub fn get_file(&self, content: FileContent) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.copy_file(content, &mut bytes).map(|()| bytes)
    }

    /// ddc 0.1 ran old tests in the tree itself. If it was killed meanwhile, this returns the tree's own snapshot
    /// and the one with the old tests.
    pub fn interrupted_rerun(&self, root: &Path) -> Result<Option<(ObjectId, ObjectId)>> {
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

    pub fn cache_rows(&self, root: &[u8]) -> Result<Vec<(Vec<u8>, Vec<u8>)>> {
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
