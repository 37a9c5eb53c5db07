//! Running the contract's checks. ddc runs them itself, so their results are evidence that no worker wrote.

use std::path::Path;

use ddc_core::contract::Contract;
use ddc_core::event::{Observation, Progress, Sink};
use ddc_core::evidence::{CheckResult, Exit};
use ddc_core::settings::GoalLoop;
use ddc_core::tally::Tally;
use ddc_core::{Result, gap, secrets, text};
use ddc_process::{Access, Environment, Job, Sandbox};

const OUTPUT_LIMIT: usize = 6_000;

pub struct CheckRunner<'a> {
    pub contract: &'a Contract,
    pub root: &'a Path,
    pub dir: &'a Path,
    pub sandbox: &'a Sandbox,
    pub settings: &'a GoalLoop,
    pub sink: &'a dyn Sink,
}

impl CheckRunner<'_> {
    /// Runs every check, even after one has failed, so that the worker learns all that is wrong at once.
    pub async fn run_all(&self) -> Result<Vec<CheckResult>> {
        let mut results = Vec::new();
        for (position, command) in self.contract.all_checks().enumerate() {
            results.push(self.run(command, position >= self.contract.checks.len()).await?);
        }
        Ok(results)
    }

    /// Why a check could not pass whatever a worker did in the workspace.
    pub fn defect(&self, result: &CheckResult) -> Option<String> {
        let is_missing = |word: &&str| {
            let complaints = [": not found", ": command not found", ": No such file"]
                .map(|tail| format!(": {word}{tail}"));
            let is_outside = if word.starts_with('/') {
                !Path::new(word).starts_with(self.root)
            } else {
                !word.contains('/')
            };
            is_outside
                && !self.contract.goal.contains(word)
                && complaints.iter().any(|said| result.output.contains(said))
        };
        let first_line = result.output.lines().next().unwrap_or_default();
        let cause = match result.exit {
            Exit::NOT_FOUND => {
                format!("`{}` is not installed", result.command.split([' ', ';', '(', ')']).find(is_missing)?)
            }
            Exit::Code(2) if first_line.starts_with("/bin/sh: ") && first_line.contains("yntax error") => {
                first_line.to_owned()
            }
            _ => return None,
        };
        Some(format!("the check `{}` cannot run: {cause}", result.command))
    }

    /// Before any work, a denial is the settings' doing and not the worker's.
    pub fn opening_defect(&self, result: &CheckResult) -> Option<String> {
        let denial = self.sandbox.denial(&result.output, self.dir).filter(|_| !result.passed());
        denial
            .map(|denial| format!("the check `{}` cannot run: {denial}", result.command))
            .or_else(|| self.defect(result))
    }

    async fn run(&self, command: &str, hidden: bool) -> Result<CheckResult> {
        self.sink.progress(Progress::Action(&if hidden {
            "a hidden check".into()
        } else {
            format!("check: {command}")
        }));
        // Python takes bytecode for current if its source has the same size and was written in the same second.
        let environment = Environment::inherit(&self.settings.check_env).with("PYTHONDONTWRITEBYTECODE", "1");
        // On stdin, the command is in no process's arguments.
        let script = format!("{{ {command}\n}} </dev/null 2>&1");
        let job =
            Job::new("/bin/sh", self.dir, environment, self.settings.check_timeout_secs.0).stdin(&script);
        let finished = job.confined(self.sandbox, Access::Check, &[]).run().await?;
        let output = finished.stdout + &finished.stderr;
        if finished.exit != Exit::SUCCESS
            && let Some(message) = self.sandbox.denial(&output, self.dir)
        {
            self.sink.observe(Observation::ConfinementDenied { message });
        }
        Ok(CheckResult {
            command: secrets::mask(command).into_owned(),
            exit: finished.exit,
            output: text::excerpt(output.trim_end(), OUTPUT_LIMIT),
            fingerprint: gap::fingerprint_output(&output, &self.root.to_string_lossy()),
            tests: Tally::of(&output),
            hidden,
        })
    }
}
