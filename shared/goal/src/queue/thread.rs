//! A thread for each goal, so that one goal's scans and waits for the store do not hold up the others.

use std::thread::{self, JoinHandle};

use ddc_core::{Context, Result};
use tokio::sync::oneshot;

/// The same as the main thread's, on which a single goal is driven.
const STACK_BYTES: usize = 8 << 20;

/// Runs the work on a new thread. Dropping the future drops the work, and waits until its children have ended.
pub async fn on_own_thread<T: Send + 'static>(
    work: impl AsyncFnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let ((cancel, cancelled), (report, result)) = (oneshot::channel::<()>(), oneshot::channel());
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .context("cannot start a goal's thread")?;
    let body = move || {
        runtime.block_on(async {
            tokio::select! {
                biased;
                _ = cancelled => {}
                result = work() => drop(report.send(result)),
            }
        });
        runtime.shutdown_background();
    };
    let handle =
        thread::Builder::new().stack_size(STACK_BYTES).spawn(body).context("cannot start a goal's thread")?;
    let _thread = JoinedOnDrop(Some((cancel, handle)));
    result.await.context("the thread that drove the goal has crashed")?
}

struct JoinedOnDrop(Option<(oneshot::Sender<()>, JoinHandle<()>)>);

impl Drop for JoinedOnDrop {
    fn drop(&mut self) {
        if let Some((cancel, handle)) = self.0.take() {
            drop(cancel);
            let _ = handle.join();
        }
    }
}
