//! Limiting how many short-lived agents run at once. Slots and places in the queue are file locks, so neither outlasts its holder.

use std::fs;
use std::path::PathBuf;

use ddc_core::{Context, Result};
use ddc_lock::{Lock, LockMode};

use crate::home::Home;
use crate::lease::Lease;

const FAILED: &str = "cannot use the admission queue";

/// A place in the queue, which is given up when it is dropped.
pub struct AdmissionTicket {
    number: u64,
    _lock: Lock,
    /// How many others were waiting when it joined.
    pub ahead: usize,
}

/// The tickets whose holders are alive. Nobody else can join the queue while this is held.
struct WaitingList {
    folder: PathBuf,
    numbers: Vec<u64>,
    _lock: Lock,
}

impl Home {
    pub fn join_admission_queue(&self) -> Result<AdmissionTicket> {
        let waiting = self.waiting()?;
        let number = waiting.numbers.iter().max().map_or(0, |last| last + 1);
        let lock =
            Lock::take(&waiting.folder.join(number.to_string()), LockMode::Exclusive).context(FAILED)?;
        Ok(AdmissionTicket { number, _lock: lock, ahead: waiting.numbers.len() })
    }

    /// Takes one of so many slots, if one is still free after everyone ahead in the queue has had one.
    pub fn admit(&self, ticket: &AdmissionTicket, slots: u32) -> Result<Option<Lease>> {
        let waiting = self.waiting()?;
        let ahead = waiting.numbers.iter().filter(|number| **number < ticket.number).count();
        let mut free = (0..slots).filter_map(|place| self.lease(&format!("place-{place}")).transpose());
        free.nth(ahead).transpose()
    }

    fn waiting(&self) -> Result<WaitingList> {
        let folder = self.folder("locks/admission")?;
        let lock = Lock::take(&folder.join("line"), LockMode::Exclusive).context(FAILED)?;
        let mut numbers = Vec::new();
        for entry in fs::read_dir(&folder).context(FAILED)?.flatten() {
            let Ok(number) = entry.file_name().to_string_lossy().parse() else { continue };
            if Lock::try_take(&entry.path(), LockMode::Exclusive).context(FAILED)?.is_some() {
                fs::remove_file(entry.path()).context(FAILED)?;
            } else {
                numbers.push(number);
            }
        }
        Ok(WaitingList { folder, numbers, _lock: lock })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn places_go_in_order_and_a_dropped_ticket_holds_nobody_up() {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::locate(Some(folder.path()), None).unwrap();
        let [first, second, third] = [(); 3].map(|()| home.join_admission_queue().unwrap());
        assert_eq!(third.ahead, 2);
        assert!(home.admit(&second, 1).unwrap().is_none());
        let place = home.admit(&first, 1).unwrap().unwrap();
        drop((first, second));
        assert!(home.admit(&third, 1).unwrap().is_none());
        drop(place);
        assert!(home.admit(&third, 1).unwrap().is_some());
    }
}
