//! A login that the confined CLI can use but not renew.
//!
//! A refresh token works once, and a confined CLI could not save the next. So the CLI is also run outside the
//! confinement, just to renew the user's own login under its own locks, and is left to finish whatever becomes of ddc.

use std::cell::Cell;
use std::convert::Infallible;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use ddc_core::Result;
use ddc_core::failure::{Failure, FailureKind};
use jiff::Timestamp;

use super::renewal_lock::lock_folder_while;

/// How long before its expiry a login is renewed. The CLIs renew within five minutes of it, and not earlier.
const MARGIN: Duration = Duration::from_secs(290);
const POLL_INTERVAL: Duration = Duration::from_millis(250);
const RETRY_INTERVAL: Duration = Duration::from_secs(20);
/// How often a login is renewed if its expiry cannot be read, as in a keychain.
const UNKNOWN_EXPIRY_INTERVAL: Duration = Duration::from_secs(100);

#[derive(PartialEq)]
pub enum Expiry {
    /// There is nothing to renew.
    Never,
    At(Timestamp),
    Unknown,
}

#[async_trait(?Send)]
pub trait Login {
    fn expiry(&self) -> Expiry;

    /// Has the CLI renew the user's login. Unless it is forced to, it renews only a login that is about to expire.
    async fn renew(&self, is_forced: bool) -> Result<()>;

    /// Brings the call's copy up to date, if it has one.
    fn update_copy(&self) -> Result<()> {
        Ok(())
    }
}

/// Keeps a login valid for the length of one call.
pub struct Renewals<'a> {
    login: &'a dyn Login,
    /// The user's own state folder, which is locked during a renewal. codex's own lock does not keep two of its
    /// processes from spending one token.
    folder: PathBuf,
    last: Cell<Option<Instant>>,
    /// The expiry of the token that the call began with.
    first_expiry: Expiry,
}

impl<'a> Renewals<'a> {
    pub async fn begin(login: &'a dyn Login, folder: PathBuf) -> Result<Self> {
        let renewals = Self { login, folder, last: Cell::new(None), first_expiry: Expiry::Unknown };
        renewals.renew_if_due().await?;
        Ok(Self { first_expiry: login.expiry(), ..renewals })
    }

    pub async fn renew_during_call(&self) -> Result<Infallible> {
        loop {
            tokio::time::sleep(POLL_INTERVAL).await;
            self.renew_if_due().await?;
        }
    }

    async fn renew_if_due(&self) -> Result<()> {
        let is_older_than = |interval| self.last.get().is_none_or(|last| last.elapsed() > interval);
        let is_due = || match self.login.expiry() {
            Expiry::Never => false,
            Expiry::At(end) => end < Timestamp::now() + MARGIN && is_older_than(RETRY_INTERVAL),
            Expiry::Unknown => is_older_than(UNKNOWN_EXPIRY_INTERVAL),
        };
        let lock = if is_due() { lock_folder_while(&self.folder, is_due).await } else { None };
        if is_due() {
            tracing::debug!("the login may be about to expire, so the CLI is run unconfined to renew it");
            self.login.renew(false).await?;
            self.last.set(Some(Instant::now()));
        }
        drop(lock);
        self.login.update_copy()
    }

    /// Handles a token that was refused before its expiry. If the login is then renewed, here or by another process,
    /// the failure becomes a transient one, so that the call is made again.
    pub async fn after_refusal(&self, failure: Failure) -> Failure {
        let _lock = lock_folder_while(&self.folder, || self.login.expiry() == self.first_expiry).await;
        let expiry = self.login.expiry();
        let is_renewed = expiry != Expiry::Never
            && (expiry != self.first_expiry || self.login.renew(true).await.is_ok())
            && match self.login.expiry() {
                Expiry::Never => false,
                Expiry::At(end) => end > Timestamp::now(),
                Expiry::Unknown => true,
            };
        if is_renewed {
            tracing::debug!(
                "the login was refused and has been renewed since, so the call can be made again"
            );
            Failure::new(
                FailureKind::Unavailable,
                format!("its login had to be renewed. {}", failure.message),
            )
        } else {
            failure
        }
    }
}
