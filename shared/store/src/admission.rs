//! The places for short-lived agents, and the line for them. Both are file locks, so neither outlasts its holder.

use std::fs;
use std::path::PathBuf;

use ddc_core::{Context, Result};
use ddc_lock::{Lock, Mode};

use crate::{Home, Lease};

const FAILED: &str = "cannot use the admission queue";

/// A place in the line, which is given up when it is dropped.
pub struct Ticket {
    number: u64,
    _lock: Lock,
    /// How many were waiting when it was drawn.
    pub ahead: usize,
}

/// The live tickets, which nobody else can change while this is held.
struct Line {
    folder: PathBuf,
    numbers: Vec<u64>,
    _lock: Lock,
}

impl Home {
    pub fn draw_ticket(&self) -> Result<Ticket> {
        let line = self.line()?;
        let number = line.numbers.iter().max().map_or(0, |last| last + 1);
        let lock = Lock::take(&line.folder.join(number.to_string()), Mode::Exclusive).context(FAILED)?;
        Ok(Ticket { number, _lock: lock, ahead: line.numbers.len() })
    }

    /// One of so many places, if it is free and none of those ahead in the line would go without for it.
    pub fn admit(&self, ticket: &Ticket, places: u32) -> Result<Option<Lease>> {
        let line = self.line()?;
        let ahead = line.numbers.iter().filter(|number| **number < ticket.number).count();
        let mut free = (0..places).filter_map(|place| self.lease(&format!("place-{place}")).transpose());
        free.nth(ahead).transpose()
    }

    fn line(&self) -> Result<Line> {
        let folder = self.folder("locks/admission")?;
        let lock = Lock::take(&folder.join("line"), Mode::Exclusive).context(FAILED)?;
        let mut numbers = Vec::new();
        for entry in fs::read_dir(&folder).context(FAILED)?.flatten() {
            let Ok(number) = entry.file_name().to_string_lossy().parse() else { continue };
            if Lock::try_take(&entry.path(), Mode::Exclusive).context(FAILED)?.is_some() {
                fs::remove_file(entry.path()).context(FAILED)?;
            } else {
                numbers.push(number);
            }
        }
        Ok(Line { folder, numbers, _lock: lock })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn places_go_in_order_and_a_dropped_ticket_holds_nobody_up() {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::locate(Some(folder.path()), None).unwrap();
        let [first, second, third] = [(); 3].map(|()| home.draw_ticket().unwrap());
        assert_eq!(third.ahead, 2);
        assert!(home.admit(&second, 1).unwrap().is_none());
        let place = home.admit(&first, 1).unwrap().unwrap();
        drop((first, second));
        assert!(home.admit(&third, 1).unwrap().is_none());
        drop(place);
        assert!(home.admit(&third, 1).unwrap().is_some());
    }
}
