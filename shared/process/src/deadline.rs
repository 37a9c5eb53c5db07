//! A deadline on the wall clock for a piece of work and for every child that it starts.

use std::future::{pending, poll_fn};
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::{Duration, SystemTime};

use tokio::sync::Notify;

/// A timer stands still while the machine sleeps, so the wall clock is read at least this often.
const CLOCK_INTERVAL: Duration = Duration::from_secs(1);

tokio::task_local! {
    static DEADLINE: ScopeDeadline;
}

/// The deadline of an [`until_deadline`] scope.
#[derive(Clone)]
pub struct ScopeDeadline {
    pub time: SystemTime,
    expired: Arc<Notify>,
}

impl ScopeDeadline {
    /// Returns the earliest deadline among the scopes that the calling future runs in.
    pub fn current() -> Option<Self> {
        DEADLINE.try_with(Self::clone).ok()
    }

    pub fn has_passed(&self) -> bool {
        SystemTime::now() >= self.time
    }

    /// Makes the scope return `None`. This never completes, so the caller is dropped with the rest of the work.
    pub async fn expire<T>(&self) -> T {
        self.expired.notify_one();
        pending().await
    }

    async fn reached(&self) {
        let clock = async {
            while let Ok(remaining) = self.time.duration_since(SystemTime::now()) {
                tokio::time::sleep(remaining.min(CLOCK_INTERVAL)).await;
            }
        };
        tokio::select! {
            () = clock => {}
            () = self.expired.notified() => {}
        }
    }
}

/// Runs the work until the wall clock passes the deadline, and then drops it and returns `None`.
///
/// Each [`Job`](crate::Job) that the work runs is ended at the deadline by its supervisor, even if this thread is
/// blocked, and then never returns to its caller. An uninterruptible job is not ended. When scopes are nested, the
/// earliest deadline holds, and the scope that set it returns `None`. A task that the work spawns is outside the scope.
pub async fn until_deadline<T>(deadline: SystemTime, work: impl Future<Output = T>) -> Option<T> {
    let own = ScopeDeadline { time: deadline, expired: Arc::default() };
    let earliest =
        ScopeDeadline::current().filter(|outer| outer.time <= deadline).unwrap_or_else(|| own.clone());
    let mut work = pin!(DEADLINE.scope(earliest, work));
    // After the thread was blocked, the work may be woken before the timer has fired.
    let work =
        poll_fn(
            |context| {
                if own.has_passed() { Poll::Ready(None) } else { work.as_mut().poll(context).map(Some) }
            },
        );
    tokio::select! {
        biased;
        output = work => output,
        () = own.reached() => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn the_earliest_deadline_holds_and_ends_the_scope_that_set_it() {
        let after = |milliseconds| SystemTime::now() + Duration::from_millis(milliseconds);
        let (soon, late) = (after(20), after(60_000));
        let seen = until_deadline(
            late,
            until_deadline(after(90_000), async { ScopeDeadline::current().unwrap().time }),
        );
        assert_eq!(seen.await, Some(Some(late)));
        assert_eq!(until_deadline(soon, until_deadline(late, pending::<()>())).await, None);
        assert_eq!(until_deadline(late, until_deadline(soon, async {})).await, Some(None));
    }
}
