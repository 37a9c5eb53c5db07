//! A lock of ddc's own, which has the calls that share a login renew it one at a time.
//!
//! A refresh token works once. Two calls that started with the same expired login would both spend it, so
//! the second waits until the first has renewed the login and the new tokens have reached the user's file.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde_json::Value;

const POLL_INTERVAL: Duration = Duration::from_millis(50);
/// How long a CLI may take to reach its first request, by when its token may have become due.
const START_UP_TIME: Duration = Duration::from_secs(30);
/// A CLI that has not renewed after this long is not going to, and must not hold up other calls.
const LONGEST_HOLD: Duration = Duration::from_secs(90);
const LONGEST_WAIT: Duration = Duration::from_mins(5);

/// A login that the CLI renews in its own copy, which ddc keeps in sync with the user's file.
pub struct ExpiringLogin {
    pub file: PathBuf,
    /// The JSON Pointer to the expiry, in milliseconds, of the one token that this call uses.
    pub expiry_pointer: String,
    /// How long before the expiry the CLI renews the token.
    pub margin: Duration,
}

impl ExpiringLogin {
    fn is_due(&self) -> bool {
        let text = ddc_document::read_regular_file(&self.file).unwrap_or_default();
        let login: Value = serde_json::from_str(&text).unwrap_or_default();
        let horizon = (Timestamp::now() + self.margin + START_UP_TIME).as_millisecond() as f64;
        // Zero marks a token that never expires.
        login
            .pointer(&self.expiry_pointer)
            .and_then(Value::as_f64)
            .is_some_and(|end| 0.0 < end && end < horizon)
    }
}

pub struct RenewalLock {
    login: ExpiringLogin,
    /// The login's folder is what is locked, since each renewal replaces the file.
    _folder: File,
}

impl RenewalLock {
    /// Waits for any other call that is renewing this login. Returns the lock if the login still needs renewing.
    pub async fn acquire_if_due(login: ExpiringLogin) -> Option<Self> {
        let folder = lock_folder_while(login.file.parent()?, || login.is_due()).await?;
        Some(Self { login, _folder: folder })
    }

    /// Drops the lock once the user's file has new tokens. It never completes, so that it can run beside the call.
    pub async fn release_when_renewed(lock: &mut Option<Self>) -> ! {
        let started = Instant::now();
        while lock.as_ref().is_some_and(|lock| lock.login.is_due()) && started.elapsed() < LONGEST_HOLD {
            tokio::time::sleep(POLL_INTERVAL).await;
        }
        *lock = None;
        std::future::pending().await
    }
}

/// Waits for the lock on a login's folder for as long as the login `is_due` for renewal. Returns `None` if it no longer
/// is, or if the lock cannot be had.
pub async fn lock_folder_while(folder: &Path, is_due: impl Fn() -> bool) -> Option<File> {
    let (folder, started) = (File::open(folder).ok()?, Instant::now());
    while is_due() && started.elapsed() < LONGEST_WAIT {
        match folder.try_lock() {
            Ok(()) => {
                tracing::debug!(
                    "the login needs renewing, so other calls wait until this one has renewed it"
                );
                return Some(folder);
            }
            Err(TryLockError::WouldBlock) => tokio::time::sleep(POLL_INTERVAL).await,
            Err(TryLockError::Error(error)) => {
                tracing::debug!(
                    "the login is renewed without a lock, since its folder cannot be locked: {error}"
                );
                break;
            }
        }
    }
    None
}
