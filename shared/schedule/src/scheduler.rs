//! The loop that starts jobs while there is room, and hands back their results.

use std::convert::Infallible;
use std::num::NonZeroUsize;

use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt, TryFutureExt};

/// Decides which job starts next. The scheduler only runs what it is given.
pub trait Backlog {
    type Job: Future;

    /// Returns a job that may start now, given how many are running. It is called again until it returns `None`.
    fn next_job(&mut self, running: usize) -> Option<Self::Job>;

    fn finished(&mut self, output: <Self::Job as Future>::Output);

    /// Whether a job may yet become ready although none is running.
    fn expects_more(&self) -> bool {
        false
    }

    /// Whether to give up at once, and drop the jobs that are running.
    fn is_aborted(&self) -> bool {
        false
    }

    /// Completes when `next_job` is worth asking again although no job has finished.
    fn changed(&mut self) -> impl Future<Output = ()> {
        std::future::pending()
    }
}

/// Returns when no job is running and no more are expected. Dropping the future drops the jobs that are running.
pub async fn run(backlog: &mut impl Backlog) {
    let mut running = FuturesUnordered::new();
    while !backlog.is_aborted() {
        while let Some(job) = backlog.next_job(running.len()) {
            running.push(job);
        }
        if running.is_empty() && !backlog.expects_more() {
            return;
        }
        tokio::select! {
            Some(output) = running.next() => backlog.finished(output),
            () = backlog.changed() => {}
        }
    }
}

/// Runs independent jobs, at most `most` at a time, and returns their outputs in the order of the jobs.
pub async fn run_all<Job: Future>(
    jobs: impl IntoIterator<Item = Job>,
    most: NonZeroUsize,
) -> Vec<Job::Output> {
    let Ok(outputs) = try_run_all(jobs.into_iter().map(|job| job.map(Ok::<_, Infallible>)), most).await;
    outputs
}

/// Like `run_all`, except that the first error is returned at once, and the other jobs are dropped.
pub async fn try_run_all<T, E>(
    jobs: impl IntoIterator<Item: Future<Output = Result<T, E>>>,
    most: NonZeroUsize,
) -> Result<Vec<T>, E> {
    let numbered =
        jobs.into_iter().enumerate().map(|(position, job)| job.map_ok(move |output| (position, output)));
    let mut list = JobList { jobs: numbered, most, outputs: Vec::new(), error: None };
    run(&mut list).await;
    list.error.map_or(Ok(()), Err)?;
    list.outputs.sort_unstable_by_key(|(position, _)| *position);
    Ok(list.outputs.into_iter().map(|(_, output)| output).collect())
}

struct JobList<Jobs, T, E> {
    jobs: Jobs,
    most: NonZeroUsize,
    outputs: Vec<T>,
    error: Option<E>,
}

impl<Jobs: Iterator<Item: Future<Output = Result<T, E>>>, T, E> Backlog for JobList<Jobs, T, E> {
    type Job = Jobs::Item;

    fn next_job(&mut self, running: usize) -> Option<Self::Job> {
        if running < self.most.get() { self.jobs.next() } else { None }
    }

    fn finished(&mut self, output: Result<T, E>) {
        match output {
            Ok(output) => self.outputs.push(output),
            Err(error) => self.error = Some(error),
        }
    }

    fn is_aborted(&self) -> bool {
        self.error.is_some()
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use tokio::task::yield_now;

    use super::*;

    const TWO: NonZeroUsize = NonZeroUsize::new(2).unwrap();

    #[tokio::test]
    async fn outputs_keep_the_order_of_the_jobs_and_the_limit_holds() {
        let (running, most_running) = (&Cell::new(0), &Cell::new(0));
        let jobs = [9, 1, 5, 0].map(async |turns| {
            running.update(|running| running + 1);
            most_running.update(|most| running.get().max(most));
            for _ in 0..turns {
                yield_now().await;
            }
            running.update(|running| running - 1);
            turns
        });
        assert_eq!(run_all(jobs, TWO).await, [9, 1, 5, 0]);
        assert_eq!(most_running.get(), 2);
    }

    #[tokio::test]
    async fn the_first_error_drops_the_running_jobs_and_starts_no_more() {
        let started = &Cell::new(0);
        let jobs = (0..4).map(async |number| {
            started.update(|started| started + 1);
            if number == 1 { Err::<(), _>(number) } else { std::future::pending().await }
        });
        assert_eq!(try_run_all(jobs, TWO).await, Err(1));
        assert_eq!(started.get(), 2);
    }
}
