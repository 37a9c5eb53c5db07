//! The loop that starts jobs while there is room, and hands back their results.

use std::num::NonZeroUsize;

use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};

/// Decides which job starts next. The scheduler only runs what it is given.
pub trait Backlog {
    type Job: Future;

    /// A job that may start now, beside so many that are running. It is asked again until it gives `None`.
    fn next_job(&mut self, running: usize) -> Option<Self::Job>;

    fn finished(&mut self, output: <Self::Job as Future>::Output);

    /// Whether a job may yet become ready although none is running.
    fn expects_more(&self) -> bool {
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
    loop {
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

/// Runs jobs that do not depend on each other, so many at a time, and gives their results in the order of the jobs.
pub async fn run_all<Job: Future>(
    jobs: impl IntoIterator<Item = Job>,
    most: NonZeroUsize,
) -> Vec<Job::Output> {
    let numbered =
        jobs.into_iter().enumerate().map(|(position, job)| job.map(move |output| (position, output)));
    let mut list = JobList { jobs: numbered, most, outputs: Vec::new() };
    run(&mut list).await;
    list.outputs.sort_unstable_by_key(|(position, _)| *position);
    list.outputs.into_iter().map(|(_, output)| output).collect()
}

struct JobList<Jobs, Output> {
    jobs: Jobs,
    most: NonZeroUsize,
    outputs: Vec<Output>,
}

impl<Jobs: Iterator<Item: Future<Output = Output>>, Output> Backlog for JobList<Jobs, Output> {
    type Job = Jobs::Item;

    fn next_job(&mut self, running: usize) -> Option<Self::Job> {
        if running < self.most.get() { self.jobs.next() } else { None }
    }

    fn finished(&mut self, output: Output) {
        self.outputs.push(output);
    }
}
