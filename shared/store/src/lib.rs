//! ddc's home folder: its settings files, the SQLite file of goals and events, and the locks.

mod chain;
mod goals;
mod home;
mod lease;

use std::path::Path;

use ddc_core::Result;
use rusqlite::Connection;

pub use home::Home;
pub use lease::Lease;

const MIGRATIONS: [&str; 1] = [include_str!("migrations/1.sql")];

pub struct Store {
    connection: Connection,
}

impl Store {
    fn open(path: &Path) -> Result<Self> {
        ddc_sqlite::open(path, &MIGRATIONS).map(|connection| Self { connection })
    }
}
