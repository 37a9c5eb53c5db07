//! How a long errand is getting on. Its host keeps this in the shared store, for the caller and for its own successor.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::time::Duration;

use ddc_core::Result;
use ddc_core::evidence::Digest;
use ddc_core::usage::Spend;
use serde::{Deserialize, Serialize};

use crate::errand::{Queue, Receipt};
use crate::link::Link;

const MOST_LINES: usize = 200;
pub const INTERVAL: Duration = Duration::from_millis(400);

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Bulletin {
    /// How many lines there have been, and the latest of them.
    told: usize,
    lines: VecDeque<String>,
    pub finished: usize,
    pub expected: usize,
    pub spend: Spend,
    /// From where another host can go on.
    pub checkpoint: Option<Digest>,
}

/// One attempt's bulletin, which begins as the last one's ended.
pub struct Board<'a> {
    link: &'a Link,
    workflow: &'a str,
    number: usize,
    pub bulletin: RefCell<Bulletin>,
    /// What is in the store. Held while that is written, so that an older one never lands after a newer.
    posted: tokio::sync::Mutex<Option<Bulletin>>,
}

impl<'a> Board<'a> {
    pub async fn take_over(link: &'a Link, workflow: &'a str) -> Result<Self> {
        let mut earlier = link.shelf.notes::<Bulletin>(workflow).await?;
        let (number, bulletin) = (earlier.len(), earlier.pop().unwrap_or_default().into());
        let board = Self { link, workflow, number, bulletin, posted: Default::default() };
        if number > 0 {
            board.tell("Its host was lost, and another goes on.");
        }
        board.post().await.map(|()| board)
    }

    pub fn tell(&self, line: &str) {
        let mut bulletin = self.bulletin.borrow_mut();
        bulletin.told += 1;
        bulletin.lines.push_back(line.to_owned());
        if bulletin.lines.len() > MOST_LINES {
            bulletin.lines.pop_front();
        }
    }

    pub async fn post(&self) -> Result<()> {
        let mut posted = self.posted.lock().await;
        let bulletin = Some(self.bulletin.borrow().clone());
        if *posted != bulletin {
            self.link.shelf.put_note(self.workflow, self.number, &bulletin).await?;
            *posted = bulletin;
        }
        Ok(())
    }

    pub async fn keep_posting(&self) -> ! {
        loop {
            tokio::time::sleep(INTERVAL).await;
            let _ = self.post().await;
        }
    }
}

impl Link {
    pub async fn bulletin(&self, workflow: &str) -> Result<Bulletin> {
        Ok(self.shelf.notes(workflow).await?.pop().unwrap_or_default())
    }

    /// Sees an errand through, and passes on each of its lines once, and each bulletin.
    pub async fn follow(
        &self,
        queue: Queue,
        workflow: &str,
        parcel: Digest,
        tell: impl Fn(&str),
        show: impl Fn(&Bulletin),
    ) -> Result<Receipt> {
        let heard = Cell::new(0);
        let read = async || {
            let Ok(bulletin) = self.bulletin(workflow).await else { return };
            let news = bulletin.told.saturating_sub(heard.replace(bulletin.told));
            bulletin.lines.iter().skip(bulletin.lines.len().saturating_sub(news)).for_each(|line| tell(line));
            show(&bulletin);
        };
        let keep_reading = async {
            loop {
                tokio::time::sleep(INTERVAL).await;
                read().await;
            }
        };
        let receipt = tokio::select! {
            receipt = self.see_through(queue, workflow, parcel) => receipt,
            never = self.keep_watch(workflow, &tell) => match never {},
            never = keep_reading => never,
        };
        read().await;
        receipt
    }
}
