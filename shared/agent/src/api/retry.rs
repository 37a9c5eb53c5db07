//! Waiting out some of a server's failures, within the time that a call has.

use ddc_core::failure::{Failure, RetryPolicy};
use jiff::Timestamp;
use tokio::sync::mpsc;

/// Repeats the attempt for as long as it fails in a way that `is_retried` accepts and the policy allows another try.
/// If the next try would come after the deadline, the failure is returned at once.
pub async fn retry_before<T>(
    deadline: Timestamp,
    policy: RetryPolicy,
    is_retried: impl Fn(&Failure) -> bool,
    mut attempt: impl AsyncFnMut() -> Result<T, Failure>,
    before_waiting: impl Fn(&Failure, Timestamp),
) -> Result<T, Failure> {
    let (too_late, mut late_failures) = mpsc::unbounded_channel();
    // A failure that is not to be retried gets past `retry` inside an `Ok`.
    let attempt = async || match attempt().await {
        Err(failure) if is_retried(&failure) => Err(failure),
        result => Ok(result),
    };
    let before_waiting = |failure: &Failure, time| {
        if time < deadline {
            before_waiting(failure, time);
        } else {
            tracing::debug!(
                "the request is not sent again after all, since the call's time would be up by then"
            );
            _ = too_late.send(failure.clone());
        }
    };
    tokio::select! {
        result = ddc_schedule::retry(policy, attempt, before_waiting) => result.flatten(),
        Some(failure) = late_failures.recv() => Err(failure),
    }
}
