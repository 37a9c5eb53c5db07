//! Sending the notices that the store has queued.

use std::cell::RefCell;
use std::collections::HashMap;
use std::time::{Duration, Instant};

use ddc_core::Result;
use ddc_core::failure::{Failure, FailureKind, RetryPolicy};
use ddc_event::Entry;
use ddc_store::Home;
use jiff::Timestamp;
use serde_json::Value;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use crate::notices::channel::NoticeChannel;
use crate::notices::wording::notice_for;
use crate::writable_home::WritableHome;

/// Once its own work is done, a command sends older notices for this long, and after that only the latest.
const BACKLOG_TIME: Duration = Duration::from_secs(4);
/// The longest that sending may delay the command's exit.
const EXIT_TIME: Duration = Duration::from_secs(10);
/// How long a notice that could not be sent waits before it is tried again.
const RETRY_DELAY: Duration = Duration::from_secs(60);
const POLL_INTERVAL: Duration = Duration::from_millis(200);
/// A notice that is older than this is dropped unsent.
const OLDEST_NOTICE: Duration = Duration::from_hours(24);

pub struct Notifier {
    channels: Vec<NoticeChannel>,
    /// The notices that this process has failed to send, by event and channel, and when it failed.
    postponed: RefCell<HashMap<(i64, &'static str), Instant>>,
    warn: fn(&str),
}

impl Notifier {
    /// With mistaken settings it sends nothing. They are refused when a goal is run.
    pub fn new(home: &Home, warn: fn(&str)) -> Self {
        let channels = home.settings(None).and_then(|settings| NoticeChannel::all(&settings.notify));
        Self { channels: channels.unwrap_or_default(), postponed: RefCell::default(), warn }
    }

    /// Sends notices as they come while the work runs, and the last of them after it.
    pub async fn during<T>(&self, home: &WritableHome, work: impl Future<Output = T>) -> T {
        let (finish, finished_at) = watch::channel(None);
        let work = async {
            let result = work.await;
            finish.send_replace(Some(Instant::now()));
            result
        };
        let senders = self.channels.iter().map(|channel| self.serve(home, channel, finished_at.clone()));
        tokio::join!(work, futures_util::future::join_all(senders)).0
    }

    /// Sends what is queued.
    pub async fn flush(&self, home: &WritableHome) {
        self.during(home, async {}).await;
    }

    async fn serve(
        &self,
        home: &WritableHome,
        channel: &NoticeChannel,
        mut finished_at: watch::Receiver<Option<Instant>>,
    ) {
        let mut finish = finished_at.clone();
        let out_of_time = async {
            let _ = finish.wait_for(Option::is_some).await.map(drop);
            sleep(EXIT_TIME).await;
        };
        let keep_sending = async {
            while finished_at.borrow().is_none() {
                let _ = self.send_due(home, channel, &finished_at).await;
                let _ = timeout(POLL_INTERVAL, finished_at.changed()).await;
            }
            let _ = self.send_due(home, channel, &finished_at).await;
        };
        tokio::select! {
            () = keep_sending => {}
            () = out_of_time => {
                home.store.unsent(channel.name()).iter().flatten().for_each(|entry| self.postpone(entry, channel));
                (self.warn)(&format!("The {} under [notify] is slow. What it has missed stays queued.", channel.name()));
            }
        }
    }

    async fn send_due(
        &self,
        home: &WritableHome,
        channel: &NoticeChannel,
        finished_at: &watch::Receiver<Option<Instant>>,
    ) -> Result<()> {
        let is_due = |entry: &Entry| {
            self.postponed
                .borrow()
                .get(&(entry.stored.seq, channel.name()))
                .is_none_or(|since| since.elapsed() > RETRY_DELAY)
        };
        let due = || {
            home.store
                .unsent(channel.name())
                .map(|entries| Vec::from_iter(entries.into_iter().filter(is_due)))
        };
        if due()?.is_empty() {
            return Ok(());
        }
        let Some(_lease) = home.home.lease_channel(channel.name())? else { return Ok(()) };
        while let [entry, later @ ..] = &due()?[..] {
            let must_give_way = || {
                !later.is_empty() && finished_at.borrow().is_some_and(|time| time.elapsed() > BACKLOG_TIME)
            };
            let is_stale = entry.stored.time + OLDEST_NOTICE < Timestamp::now();
            if is_stale || self.send(channel, &notice_for(&home.store, entry)?, must_give_way).await {
                home.store.mark_sent(entry.stored.seq, channel.name())?;
            } else {
                self.postpone(entry, channel);
            }
        }
        Ok(())
    }

    fn postpone(&self, entry: &Entry, channel: &NoticeChannel) {
        self.postponed.borrow_mut().insert((entry.stored.seq, channel.name()), Instant::now());
    }

    /// Returns whether the notice was sent. No further try is made once `must_give_way` says so.
    async fn send(&self, channel: &NoticeChannel, notice: &Value, must_give_way: impl Fn() -> bool) -> bool {
        let attempt = async || {
            if must_give_way() {
                return Ok(false);
            }
            let sent = channel.send(notice).await;
            sent.map(|()| true).map_err(|error| Failure::new(FailureKind::Unavailable, error.to_string()))
        };
        ddc_schedule::retry(RetryPolicy::USUAL, attempt, |_, _| {}).await.unwrap_or_else(|failure| {
            (self.warn)(&format!(
                "A notice to the {} under [notify] failed, and stays queued: {}",
                channel.name(),
                failure.message
            ));
            false
        })
    }
}
