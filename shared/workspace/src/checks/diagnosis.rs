//! Explains why a check could not pass whatever a worker did, so that no round is paid for in vain.

use ddc_core::Result;
use ddc_core::evidence::{CheckResult, Digest, ExitStatus};

use crate::checks::runner::{CheckRunner, UNNAMED_DENIAL};
use crate::checks::withheld;
use crate::view::View;

pub struct CheckDiagnosis<'a> {
    runner: &'a CheckRunner<'a>,
    view: &'a View,
}

impl<'a> CheckDiagnosis<'a> {
    /// `view` is the view in which `runner` ran the checks.
    pub fn new(runner: &'a CheckRunner<'a>, view: &'a View) -> Self {
        Self { runner, view }
    }

    /// Says why a check cannot run at all: it is not valid shell, or names a program that is not installed.
    pub fn defect(&self, result: &CheckResult) -> Option<String> {
        let is_missing = |word: &&str| {
            let complaints = [": not found", ": command not found", ": No such file"]
                .map(|tail| format!(": {word}{tail}"));
            let is_outside = if word.starts_with('/') {
                !self.view.sandbox().stored(word.as_ref()).starts_with(self.view.root())
            } else {
                !word.contains('/')
            };
            is_outside
                && !self.runner.contract.goal.contains(word)
                && complaints.iter().any(|said| result.output.contains(said))
        };
        let first_line = result.output.lines().next().unwrap_or_default();
        let cause = match result.exit {
            // The goal cannot be about a command that nobody gave, so whatever it lacks is missing.
            ExitStatus::NOT_FOUND if self.runner.contract.check_source.is_some() => format!(
                "{}. Install what it needs, or start anew with --setup, --check or --no-check",
                ddc_text::both_ends(&result.output, 300)
            ),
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

    /// Returns the first reason why a check cannot pass with the present settings. The results are from before any
    /// work, and `start` is the snapshot from then.
    pub async fn opening_defect(&self, start: Digest, results: &[CheckResult]) -> Result<Option<String>> {
        let defect = |result: &CheckResult| {
            let denial = self
                .view
                .sandbox()
                .denial(&result.output, &self.view.folder(self.runner.dir))
                .filter(|_| !result.passed());
            denial
                .map(|denial| {
                    format!(
                        "{} cannot run: {}",
                        result.name(),
                        if result.hidden { UNNAMED_DENIAL } else { &denial }
                    )
                })
                .or_else(|| self.defect(result))
        };
        match results.iter().find_map(defect) {
            None => self.missing_variables(start, results).await,
            defect => Ok(defect),
        }
    }

    /// Names the withheld variables without which a check cannot pass. If it finds none, it warns the operator of
    /// those that the checks mention. `earlier` is any snapshot of the view.
    pub async fn missing_variables(
        &self,
        earlier: Digest,
        results: &[CheckResult],
    ) -> Result<Option<String>> {
        for (command, result) in self.runner.contract.all_checks().zip(results) {
            let needed = withheld::needed_by(self.runner, self.view, earlier, command, result).await?;
            if let Some(advice) = withheld::advice(needed.iter().map(|variable| &variable.name)) {
                return Ok(Some(format!("{} needs {advice}", result.name())));
            }
        }
        withheld::warn_of_mentioned_variables(self.runner, self.view, earlier).map(|()| None)
    }
}
