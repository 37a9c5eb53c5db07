//! Running the contract's checks. ddc runs them itself, so their results are evidence that no worker wrote.

use std::path::Path;

use ddc_core::event::{Progress, Sink};
use ddc_core::evidence::{CheckResult, Exit};
use ddc_core::settings::GoalLoop;
use ddc_core::{Result, gap, secrets, text};
use ddc_process::{Environment, Job};

const OUTPUT_LIMIT: usize = 6_000;

pub struct CheckRunner<'a> {
    pub root: &'a Path,
    pub dir: &'a Path,
    pub settings: &'a GoalLoop,
    pub sink: &'a dyn Sink,
}

impl CheckRunner<'_> {
    /// Runs every check, even after one has failed, so that the worker learns all that is wrong at once.
    pub async fn run_all(&self, commands: &[String]) -> Result<Vec<CheckResult>> {
        let mut results = Vec::new();
        for command in commands {
            results.push(self.run(command).await?);
        }
        Ok(results)
    }

    /// The program that a check names and that is not on this machine. No change to the workspace would supply it.
    pub fn missing_program(result: &CheckResult) -> Option<&str> {
        let is_missing = |word: &&str| {
            let complaints = [": not found", ": command not found", ": No such file"]
                .map(|tail| format!(": {word}{tail}"));
            (word.starts_with('/') || !word.contains('/'))
                && complaints.iter().any(|said| result.output.contains(said))
        };
        result.command.split([' ', ';', '(', ')']).find(is_missing).filter(|_| result.exit == Exit::NOT_FOUND)
    }

    async fn run(&self, command: &str) -> Result<CheckResult> {
        self.sink.progress(Progress::Action(&format!("check: {command}")));
        // Python takes bytecode for current if its source has the same size and was written in the same second.
        let environment = Environment::inherit(&self.settings.check_env).with("PYTHONDONTWRITEBYTECODE", "1");
        let finished =
            Job::shell(command, self.dir, environment, self.settings.check_timeout_secs.0).run().await?;
        let output = finished.stdout + &finished.stderr;
        Ok(CheckResult {
            command: secrets::mask(command).into_owned(),
            exit: finished.exit,
            output: text::excerpt(output.trim_end(), OUTPUT_LIMIT),
            fingerprint: gap::fingerprint_output(&output, &self.root.to_string_lossy()),
        })
    }
}
