//! Trying again after a failure that may pass.

use std::time::Duration;

use ddc_core::failure::{Failure, Retries, RetryPolicy};
use jiff::Timestamp;

/// A timer stands still while the machine is suspended, so the clock is read again this often.
const CLOCK_INTERVAL: Duration = Duration::from_secs(10);

/// Makes the attempt until it succeeds or the policy gives up. `before_waiting` is told the failure and when the next try is.
pub async fn retry<T>(
    policy: RetryPolicy,
    mut attempt: impl AsyncFnMut() -> Result<T, Failure>,
    before_waiting: impl Fn(&Failure, Timestamp),
) -> Result<T, Failure> {
    let mut retries = Retries::default();
    loop {
        let failure = match attempt().await {
            Ok(value) => return Ok(value),
            Err(failure) => failure,
        };
        let time = retries.count(policy, failure.clone(), Timestamp::now())?;
        tracing::debug!("trying again at {time:.0}, after: {failure}");
        before_waiting(&failure, time);
        sleep_until(time).await;
    }
}

/// Completes when the wall clock has reached this time.
pub async fn sleep_until(time: Timestamp) {
    while let Ok(left) = Duration::try_from(time.duration_since(Timestamp::now())) {
        tokio::time::sleep(left.min(CLOCK_INTERVAL)).await;
    }
}
