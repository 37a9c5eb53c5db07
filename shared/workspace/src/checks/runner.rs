//! Runs the contract's checks. ddc runs them itself, so their results are evidence that no worker wrote.

use std::path::Path;
use std::time::Duration;

use ddc_check_output::{count_tests, fingerprint_output};
use ddc_config::GoalLoop;
use ddc_core::contract::Contract;
use ddc_core::evidence::{CheckResult, Digest, ExitStatus};
use ddc_core::failure::{Failure, FailureKind, RetryPolicy};
use ddc_core::{Context, Result};
use ddc_event::{Event, Observer, Progress};
use ddc_lock::{Lock, LockMode};
use ddc_process::{Access, Environment, Job};

use crate::change::Span;
use crate::view::View;

const OUTPUT_LIMIT: usize = 6_000;
const LOCK_POLL_INTERVAL: Duration = Duration::from_millis(50);
/// Another goal's worker, or another project's checks, may hold a port for a few seconds.
const PORT_RETRIES: RetryPolicy = RetryPolicy { most_tries: 4, most_rate_limits: 0, ..RetryPolicy::USUAL };
const PORT_IS_TAKEN: [&str; 3] = ["Address already in use", "address already in use", "EADDRINUSE"];
/// This stands in for the denied path, which would reveal something of a hidden check's command or output.
pub const UNNAMED_DENIAL: &str = "confinement denied it access to a path, which is named if it is given as a --check; see [container] in config.toml";

#[derive(Clone, Copy)]
pub struct CheckRunner<'a> {
    pub contract: &'a Contract,
    /// The folder in which commands run, relative to the root of the view.
    pub dir: &'a Path,
    pub settings: &'a GoalLoop,
    pub observer: &'a dyn Observer,
}

impl CheckRunner<'_> {
    /// Runs every check, even after one has failed, so that the worker learns all that is wrong at once.
    pub async fn run_all(&self, view: &View) -> Result<Vec<CheckResult>> {
        view.workspace().scanner().remove_bytecode();
        if self.contract.all_checks().next().is_none() {
            return Ok(vec![]);
        }
        let (mut results, _lock) = (Vec::new(), self.lock_checks(view).await?);
        for (position, command) in self.contract.all_checks().enumerate() {
            results.push(self.run_check(view, command, position >= self.contract.checks.len()).await?);
        }
        Ok(results)
    }

    async fn run_check(&self, view: &View, command: &str, hidden: bool) -> Result<CheckResult> {
        let action = if hidden { "a hidden check".into() } else { format!("check: {command}") };
        self.observer.progress(Progress::Action(&action));
        tracing::debug!("running {action}");
        let mut last_outcome = None;
        let attempt = async || {
            let outcome = last_outcome.insert(self.run(view, command, self.dir, Access::Check, hidden).await);
            if outcome.as_ref().is_ok_and(found_its_port_taken) {
                return Err(Failure::new(FailureKind::Unavailable, "a check found its port taken"));
            }
            Ok(())
        };
        // If the port stays taken, the last failure is the check's result.
        let _ = ddc_schedule::retry(PORT_RETRIES, attempt, |_, _| {}).await;
        let result = last_outcome.expect("there is always a first attempt")?;
        if !hidden {
            tracing::debug!("the check `{}` {}", result.command, result.exit);
        }
        Ok(result)
    }

    /// Runs the checks on the files of the snapshot `other`, and leaves the view as it is. `now` is the view's
    /// present snapshot.
    pub async fn run_all_on(&self, view: &View, now: Digest, other: Digest) -> Result<Vec<CheckResult>> {
        let deltas = view.snapshots().deltas(Span { before: now, after: other })?;
        if view.is_worktree()
            || deltas.iter().any(|delta| delta.involves_unstored() || view.is_borrowed(&delta.path))
        {
            return self.run_all(&view.fork(other)?).await;
        }
        view.switch_files(now, other)?;
        let results = self.run_all(view).await;
        view.switch_files(view.workspace().snapshot(now)?, now).and(results)
    }

    /// Waits until no other run of this project's checks is under way, because two runs may bind the same port or
    /// use the same database.
    pub(crate) async fn lock_checks(&self, view: &View) -> Result<Lock> {
        let try_lock = || {
            Lock::try_take(&view.checks_lock(), LockMode::Exclusive)
                .context("cannot take a turn at the checks")
        };
        if let Some(lock) = try_lock()? {
            return Ok(lock);
        }
        self.observer.progress(Progress::Action("waiting for another run of this project's checks"));
        loop {
            tokio::time::sleep(LOCK_POLL_INTERVAL).await;
            if let Some(lock) = try_lock()? {
                return Ok(lock);
            }
        }
    }

    pub(crate) async fn run(
        &self,
        view: &View,
        command: &str,
        dir: &Path,
        access: Access,
        hidden: bool,
    ) -> Result<CheckResult> {
        let run = async || {
            let (result, denial) = self.run_with(view, command, dir, access, self.environment()).await?;
            if let Some(denial) = denial {
                let message =
                    if hidden { format!("a hidden check failed: {UNNAMED_DENIAL}") } else { denial };
                self.observer.record(Event::ConfinementDenied { message });
            }
            Ok(CheckResult { hidden, ..result })
        };
        let result = run().await?;
        if !result.passed() && view.unmount_emptied() {
            tracing::debug!("running the command again, since it may have failed to remove a mount point");
            run().await
        } else {
            Ok(result)
        }
    }

    pub(crate) fn environment(&self) -> Environment {
        // Python treats bytecode as current if its source has the same size and was written in the same second.
        Environment::inherit(&self.settings.check_env).with("PYTHONDONTWRITEBYTECODE", "1")
    }

    /// Runs a command once. If it fails, this also returns what confinement denied it.
    pub(crate) async fn run_with(
        &self,
        view: &View,
        command: &str,
        dir: &Path,
        access: Access,
        environment: Environment,
    ) -> Result<(CheckResult, Option<String>)> {
        let (sandbox, dir) = (view.sandbox(), view.folder(dir));
        // The command goes to stdin, so that it shows in no process's arguments.
        let script = format!("{{ {}\n}} </dev/null 2>&1", sandbox.for_children().text(command));
        let job = Job::new("/bin/sh", &dir, environment, self.settings.check_timeout_secs.0).stdin(&script);
        let finished = job.confined(sandbox, access, &[]).run().await?;
        let output = finished.stdout + &finished.stderr;
        let denial = (finished.exit != ExitStatus::SUCCESS).then(|| sandbox.denial(&output, &dir)).flatten();
        let result = CheckResult {
            command: ddc_redact::mask(command).into_owned(),
            exit: finished.exit,
            output: ddc_text::excerpt(output.trim_end(), OUTPUT_LIMIT),
            fingerprint: fingerprint_output(
                &output,
                &sandbox.for_children().path(view.root()).to_string_lossy(),
            ),
            tests: count_tests(&output),
            hidden: false,
        };
        Ok((result, denial))
    }
}

fn found_its_port_taken(result: &CheckResult) -> bool {
    !result.passed() && PORT_IS_TAKEN.iter().any(|message| result.output.contains(message))
}
