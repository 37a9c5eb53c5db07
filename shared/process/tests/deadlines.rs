//! Deadlines hold while the thread that started a child is blocked.
//!
//! A supervisor is this same executable started again, so this test needs a `main` of its own.

use std::path::Path;
use std::time::{Duration, Instant, SystemTime};
use std::{fs, thread};

use ddc_core::evidence::ExitStatus;
use ddc_process::{Environment, Job, until_deadline};

const LIMIT: Duration = Duration::from_secs(2);
const LONG: Duration = Duration::from_secs(60);
/// It exits with success when it is asked to end, which must not pass for an ordinary exit.
const CHILD: &str = "trap 'touch ended; exit 0' TERM; touch started; sleep 60 & wait";

fn main() {
    ddc_process::supervise_if_asked();
    let cases: [fn(&Path); 4] = [
        a_timeout_ends_the_child,
        a_deadline_ends_the_child_and_its_scope,
        a_deadline_spares_an_uninterruptible_child,
        a_dropped_runtime_leaves_no_supervisor,
    ];
    thread::scope(|scope| {
        for case in cases {
            scope.spawn(move || case(tempfile::tempdir().unwrap().path()));
        }
    });
}

fn block_on<T>(work: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(work)
}

fn job(script: &str, dir: &Path, timeout: Duration) -> Job<'static> {
    Job::shell(script, dir, Environment::inherit(&[""; 0]), timeout)
}

/// Lets the child start, and then blocks the runtime's only thread until the child has been ended.
async fn block_until_ended(dir: &Path) {
    while !dir.join("started").exists() {
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
    let blocked_at = Instant::now();
    while !dir.join("ended").exists() {
        assert!(blocked_at.elapsed() < LONG / 2, "the child was not ended");
        thread::sleep(Duration::from_millis(5));
    }
}

fn a_timeout_ends_the_child(dir: &Path) {
    let (finished, ()) =
        block_on(async { tokio::join!(job(CHILD, dir, LIMIT).run(), block_until_ended(dir)) });
    assert_eq!(finished.unwrap().exit, ExitStatus::TimedOut);
}

fn a_deadline_ends_the_child_and_its_scope(dir: &Path) {
    let inner = until_deadline(SystemTime::now() + LONG, job(CHILD, dir, LONG).run());
    let outer = until_deadline(SystemTime::now() + LIMIT, inner);
    assert!(block_on(async { tokio::join!(outer, block_until_ended(dir)) }).0.is_none());
}

fn a_deadline_spares_an_uninterruptible_child(dir: &Path) {
    let job = job("sleep 3; touch finished", dir, LONG).uninterruptible();
    assert!(block_on(until_deadline(SystemTime::now() + LIMIT, job.run())).is_none());
    assert!(dir.join("finished").exists());
}

fn a_dropped_runtime_leaves_no_supervisor(dir: &Path) {
    block_on(job("echo $PPID >supervisor", dir, LONG).run()).unwrap();
    let pid = fs::read_to_string(dir.join("supervisor")).unwrap().trim().parse().unwrap();
    // A process that has exited can be signalled until it is reaped.
    assert!(rustix::process::test_kill_process(rustix::process::Pid::from_raw(pid).unwrap()).is_err());
}
