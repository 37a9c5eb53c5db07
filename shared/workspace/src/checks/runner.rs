//! Runs the contract's checks. ddc runs them itself, so their results are evidence that no worker wrote.

use std::path::Path;
use std::time::Duration;

use ddc_check_output::CheckRun;
use ddc_config::GoalLoop;
use ddc_core::contract::Contract;
use ddc_core::evidence::{CheckResult, ExitStatus};
use ddc_core::failure::{Failure, FailureKind, RetryPolicy};
use ddc_core::{Context, Result};
use ddc_event::{Event, Observer, Progress};
use ddc_lock::{Lock, LockMode};
use ddc_process::{Access, Environment, Job};
use ddc_runners::{ReportRequest, Reporting, Selection};

use crate::view::View;

/// A runner that has no report of its own prints a line for each test, so this much of each end of the output is read.
const OUTPUT_END_BYTES: usize = 3 << 20;
/// The name under which a sandbox keeps the folders in which runners report.
const REPORTS_FOLDER: &str = "checks";
const BASH: &str = "/bin/bash";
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

#[derive(Clone, Copy)]
pub(crate) struct CommandCall<'a> {
    pub command: &'a str,
    /// Relative to the root of the view.
    pub dir: &'a Path,
    pub access: Access,
    /// The tests to run and to report on. It is `None` for a command that is no check.
    pub selection: Option<&'a Selection>,
}

impl CheckRunner<'_> {
    /// Runs every check, even after one has failed, so that the worker learns all that is wrong at once.
    pub async fn run_all(&self, view: &View) -> Result<Vec<CheckRun>> {
        let mut runs = Vec::new();
        for position in 0..self.contract.all_checks().count() {
            runs.push(self.run_check(view, position, &Selection::All).await?);
        }
        Ok(runs)
    }

    /// Runs the check at this position of the contract. A runner that cannot be narrowed runs all its tests.
    pub async fn run_check(&self, view: &View, position: usize, selection: &Selection) -> Result<CheckRun> {
        let command = self.contract.all_checks().nth(position).expect("the contract has that check");
        let hidden = position >= self.contract.checks.len();
        view.workspace().scanner().remove_bytecode();
        let _lock = self.lock_checks(view).await?;
        let action = if hidden { "a hidden check".into() } else { format!("check: {command}") };
        self.observer.progress(Progress::Action(&action));
        tracing::debug!("running {action}");
        let call = CommandCall { command, dir: self.dir, access: Access::Check, selection: Some(selection) };
        let mut last_outcome = None;
        let attempt = async || {
            let outcome = last_outcome.insert(self.run(view, call, hidden).await);
            if outcome.as_ref().is_ok_and(|run| found_its_port_taken(&run.result)) {
                return Err(Failure::new(FailureKind::Unavailable, "a check found its port taken"));
            }
            Ok(())
        };
        // If the port stays taken, the last failure is the check's result.
        let _ = ddc_schedule::retry(PORT_RETRIES, attempt, |_, _| {}).await;
        let run = last_outcome.expect("there is always a first attempt")?;
        if !hidden {
            tracing::debug!("the check `{}` {}", run.result.command, run.result.exit);
        }
        Ok(run)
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

    pub(crate) async fn run(&self, view: &View, call: CommandCall<'_>, hidden: bool) -> Result<CheckRun> {
        let run = async |call| {
            let (mut run, denial) = self.run_with(view, call, self.environment()).await?;
            if let Some(denial) = denial {
                let message =
                    if hidden { format!("a hidden check failed: {UNNAMED_DENIAL}") } else { denial };
                self.observer.record(Event::ConfinementDenied { message });
            }
            run.result.hidden = hidden;
            Ok(run)
        };
        let first = run(call).await?;
        let is_hook_denied =
            || ["ERR_ACCESS_DENIED", "ddc-run-"].iter().all(|it| first.result.output.contains(it));
        if !first.result.passed() && is_hook_denied() {
            tracing::debug!(
                "running the command again without hooks, since `node --permission` may not read them"
            );
            run(CommandCall { selection: None, ..call }).await
        } else if !first.result.passed() && view.unmount_emptied() {
            tracing::debug!("running the command again, since it may have failed to remove a mount point");
            run(call).await
        } else {
            Ok(first)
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
        call: CommandCall<'_>,
        mut environment: Environment,
    ) -> Result<(CheckRun, Option<String>)> {
        let (sandbox, dir) = (view.sandbox(), view.folder(call.dir));
        let (paths, scratch) = (sandbox.for_children(), sandbox.call_folder(REPORTS_FOLDER)?);
        let command = paths.text(call.command);
        let prepare = |selection| {
            Reporting::prepare(&ReportRequest {
                command: &command,
                dir: &dir,
                child_dir: &paths.path(&dir),
                scratch: scratch.path(),
                inherited: &|name| environment.get(name).map(str::to_owned),
                selection,
            })
        };
        let reporting =
            call.selection.map(prepare).transpose().context("cannot prepare the tests' report")?;
        for (name, value) in reporting.iter().flat_map(|reporting| &reporting.variables) {
            environment = environment.with(name, value);
        }
        // The command goes to stdin, so that it shows in no process's arguments.
        let script =
            format!("{{ {}\n}} </dev/null 2>&1", reporting.as_ref().map_or(&*command, |it| &it.command));
        let timeout = self.settings.check_timeout_secs.0;
        // Debian's sh lacks `pipefail`.
        let job = match only_pipes_to_show(call.command) && Path::new(BASH).exists() {
            true => Job::new(BASH, &dir, environment, timeout).args(["--posix", "-o", "pipefail"]),
            false => Job::new("/bin/sh", &dir, environment, timeout),
        };
        let job = job.stdin(&script);
        let job = job.confined(sandbox, call.access, &[scratch.path().to_owned()]);
        let finished = job.run_keeping(OUTPUT_END_BYTES).await?;
        let output = finished.stdout + &finished.stderr;
        let denial = (finished.exit != ExitStatus::SUCCESS).then(|| sandbox.denial(&output, &dir)).flatten();
        let tests = reporting.and_then(|reporting| reporting.read(&output));
        let root = paths.path(view.root());
        Ok((CheckRun::new(call.command, finished.exit, &output, tests, &root.to_string_lossy()), denial))
    }
}

/// Whether the command has pipes, and each leads to a program that just shows the output and would swallow a failure.
fn only_pipes_to_show(command: &str) -> bool {
    let command = command.replace("||", ";");
    let shows = |rest: &str| matches!(rest.split_whitespace().next(), Some("tee" | "tail" | "cat"));
    command.contains('|') && command.split('|').skip(1).all(shows)
}

fn found_its_port_taken(result: &CheckResult) -> bool {
    !result.passed() && PORT_IS_TAKEN.iter().any(|message| result.output.contains(message))
}
