//! Running the contract's checks. ddc runs them itself, so their results are evidence that no worker wrote.

use std::path::Path;
use std::time::Duration;

use ddc_check_output::{count_tests, fingerprint_output};
use ddc_config::GoalLoop;
use ddc_core::contract::Contract;
use ddc_core::evidence::{CheckResult, Digest, ExitStatus};
use ddc_core::{Context, Result};
use ddc_event::{Event, Observer, Progress};
use ddc_lock::{Lock, Mode};
use ddc_process::{Access, Environment, Job};

use crate::{Span, View};

const OUTPUT_LIMIT: usize = 6_000;
const TURN_POLL_INTERVAL: Duration = Duration::from_millis(50);
/// A port may be held for a while by another goal's worker, or by another project's checks.
const PORT_WAITS: [Duration; 2] = [Duration::from_secs(2), Duration::from_secs(8)];
const PORT_IS_TAKEN: [&str; 3] = ["Address already in use", "address already in use", "EADDRINUSE"];
/// The path would tell of a hidden check's command or output.
const UNNAMED_DENIAL: &str = "confinement denied it access to a path, which is named if it is given as a --check; see [container] in config.toml";

#[derive(Clone, Copy)]
pub struct CheckRunner<'a> {
    pub contract: &'a Contract,
    /// Where commands run, from the root of the view.
    pub dir: &'a Path,
    pub settings: &'a GoalLoop,
    pub observer: &'a dyn Observer,
}

impl CheckRunner<'_> {
    /// Runs every check, even after one has failed, so that the worker learns all that is wrong at once.
    pub async fn run_all(&self, view: &View) -> Result<Vec<CheckResult>> {
        let (mut results, mut turn) = (Vec::new(), None);
        view.workspace().remove_bytecode();
        for (position, command) in self.contract.all_checks().enumerate() {
            if turn.is_none() {
                turn = Some(self.wait_for_turn(view).await?);
            }
            let hidden = position >= self.contract.checks.len();
            self.observer.progress(Progress::Action(&if hidden {
                "a hidden check".into()
            } else {
                format!("check: {command}")
            }));
            let (mut result, mut waits) =
                (self.run(view, command, self.dir, Access::Check, hidden).await?, PORT_WAITS.into_iter());
            while !result.passed()
                && PORT_IS_TAKEN.iter().any(|complaint| result.output.contains(complaint))
                && let Some(wait) = waits.next()
            {
                tokio::time::sleep(wait).await;
                result = self.run(view, command, self.dir, Access::Check, hidden).await?;
            }
            results.push(result);
        }
        Ok(results)
    }

    /// Runs the checks on other files than the view has, and leaves it as it is. `now` is its snapshot.
    pub async fn run_all_on(&self, view: &View, now: Digest, other: Digest) -> Result<Vec<CheckResult>> {
        let deltas = view.workspace().deltas(Span { before: now, after: other })?;
        if view.is_open_to_people()
            || deltas.iter().any(|delta| delta.involves_unkept() || view.is_borrowed(&delta.path))
        {
            return self.run_all(&view.fork(other)?).await;
        }
        view.bring(now, other)?;
        let results = self.run_all(view).await;
        view.bring(view.workspace().snapshot(now)?, now).and(results)
    }

    /// Two runs of one project's tests may bind the same port, or use the same database, so they take turns.
    pub(crate) async fn wait_for_turn(&self, view: &View) -> Result<Lock> {
        let try_take = || {
            Lock::try_take(&view.checks_lock(), Mode::Exclusive).context("cannot take a turn at the checks")
        };
        if let Some(lock) = try_take()? {
            return Ok(lock);
        }
        self.observer.progress(Progress::Action("waiting for another run of this project's checks"));
        loop {
            tokio::time::sleep(TURN_POLL_INTERVAL).await;
            if let Some(lock) = try_take()? {
                return Ok(lock);
            }
        }
    }

    /// Why a check could not pass whatever a worker did in the workspace.
    pub fn defect(&self, view: &View, result: &CheckResult) -> Option<String> {
        let is_missing = |word: &&str| {
            let complaints = [": not found", ": command not found", ": No such file"]
                .map(|tail| format!(": {word}{tail}"));
            let is_outside = if word.starts_with('/') {
                !view.sandbox().stored(word.as_ref()).starts_with(view.root())
            } else {
                !word.contains('/')
            };
            is_outside
                && !self.contract.goal.contains(word)
                && complaints.iter().any(|said| result.output.contains(said))
        };
        let first_line = result.output.lines().next().unwrap_or_default();
        let cause = match result.exit {
            ExitStatus::NOT_FOUND => {
                let program = result.command.split([' ', ';', '(', ')']).find(is_missing)?;
                if result.hidden {
                    "a program that it names is not installed".into()
                } else {
                    format!("`{program}` is not installed")
                }
            }
            ExitStatus::Code(2)
                if first_line.starts_with("/bin/sh: ") && first_line.contains("yntax error") =>
            {
                if result.hidden { "it is not valid shell" } else { first_line }.to_owned()
            }
            _ => return None,
        };
        Some(format!("{} cannot run: {cause}", result.name()))
    }

    /// The first reason why one of these results is the settings' doing, given that there has been no work since `start`.
    pub async fn opening_defect(
        &self,
        view: &View,
        start: Digest,
        results: &[CheckResult],
    ) -> Result<Option<String>> {
        let defect = |result: &CheckResult| {
            let denial =
                view.sandbox().denial(&result.output, &view.folder(self.dir)).filter(|_| !result.passed());
            denial
                .map(|denial| {
                    format!(
                        "{} cannot run: {}",
                        result.name(),
                        if result.hidden { UNNAMED_DENIAL } else { &denial }
                    )
                })
                .or_else(|| self.defect(view, result))
        };
        match results.iter().find_map(defect) {
            None => self.unmet_need(view, start, results).await,
            defect => Ok(defect),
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
        if !result.passed() && view.unmount_emptied() { run().await } else { Ok(result) }
    }

    pub(crate) fn environment(&self) -> Environment {
        // Python takes bytecode for current if its source has the same size and was written in the same second.
        Environment::inherit(&self.settings.check_env).with("PYTHONDONTWRITEBYTECODE", "1")
    }

    /// Also says what confinement denied it, if it failed.
    pub(crate) async fn run_with(
        &self,
        view: &View,
        command: &str,
        dir: &Path,
        access: Access,
        environment: Environment,
    ) -> Result<(CheckResult, Option<String>)> {
        let (sandbox, dir) = (view.sandbox(), view.folder(dir));
        // On stdin, the command is in no process's arguments.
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
