//! Reviewing work in a workspace, stage by stage.

use std::path::Path;

use ddc_core::contract::{Contract, Outcome};
use ddc_core::evidence::{CheckResult, Exit, ToolCall};
use ddc_core::failure::{Failure, FailureKind};
use ddc_core::gap::Gap;
use ddc_core::goal::Review;
use ddc_core::verdict::{Stage, Verdict};
use ddc_core::{Result, text};
use ddc_workspace::{CheckRunner, Comparison, Workspace};

use crate::case::CheckEvidence;
use crate::{Arbiter, Case, Judge, activity, diff, outcome};

const REPLY_BYTES: usize = 32_000;
const FEEDBACK_BYTES: usize = 1_500;

/// Finished work, and what ddc saw while it was done.
pub struct Submission<'a> {
    pub contract: &'a Contract,
    pub workspace: &'a Workspace,
    pub dir: &'a Path,
    pub changes: &'a Comparison,
    pub reply: &'a str,
    pub tool_calls: &'a [ToolCall],
    /// The same checks, as they ran before any work.
    pub opening_checks: &'a [CheckResult],
    pub previous_feedback: Option<&'a str>,
}

impl Judge<'_> {
    pub async fn review(&self, submission: &Submission<'_>) -> Result<Review, Failure> {
        let Submission { contract, workspace, dir, .. } = *submission;
        if let Some(defects) = outcome::defects(&contract.outcome, submission.reply, dir)? {
            return Ok(reviewed(Verdict::mechanical(Stage::Outcome, false, defects), vec![]));
        }

        let runner =
            CheckRunner { root: workspace.root(), dir, settings: &self.settings.goal_loop, sink: self.sink };
        let checks = runner.run_all(&contract.checks).await?;
        if let Some(feedback) = failing_checks(&checks, submission.opening_checks)? {
            let gap = Gap::of_checks(&checks);
            return Ok(Review {
                gap,
                ..reviewed(Verdict::mechanical(Stage::Checks, false, feedback), checks)
            });
        }

        let verdict = match self.arbiter {
            Arbiter::Checks => by_checks_alone(submission),
            Arbiter::Panel(model) => self.ask_panel(model, &self.case(submission, &checks)?).await?,
        };
        Ok(reviewed(verdict, checks))
    }

    fn case(&self, submission: &Submission<'_>, checks: &[CheckResult]) -> Result<Case> {
        let Submission { contract, workspace, changes, .. } = *submission;
        let evidence = |(position, result): (usize, &CheckResult)| CheckEvidence {
            result: result.clone(),
            passed_at_start: submission.opening_checks.get(position).map(CheckResult::passed),
        };
        Ok(Case {
            task: contract.goal.clone(),
            acceptance_criteria: if contract.criteria.is_empty() {
                contract.goal.clone()
            } else {
                contract.criteria.join("\n")
            },
            result: text::excerpt(submission.reply, REPLY_BYTES),
            tool_activity: activity::digest(submission.tool_calls),
            working_directory: Some(submission.dir.display().to_string()),
            changes: changes.summary(),
            diff: Some(diff::fit(workspace, &changes.files, self.settings.dispatch.max_diff_bytes)?),
            checks: checks.iter().enumerate().map(evidence).collect(),
            previous_feedback: submission
                .previous_feedback
                .map(|feedback| text::excerpt(feedback, FEEDBACK_BYTES)),
            notes: notes(submission),
        })
    }
}

fn reviewed(verdict: Verdict, checks: Vec<CheckResult>) -> Review {
    Review { gap: (!verdict.pass).then(|| Gap::of_feedback(&verdict.feedback)), verdict, checks }
}

/// The feedback for the checks that fail. One that hung before the work as well says nothing about the work.
fn failing_checks(checks: &[CheckResult], opening: &[CheckResult]) -> Result<Option<String>, Failure> {
    if let Some((check, _)) =
        checks.iter().zip(opening).find(|(now, before)| [now.exit, before.exit] == [Exit::TimedOut; 2])
    {
        let message = format!(
            "the check `{}` timed out before the work and after it; see `goal_loop.check_timeout_secs`",
            check.command
        );
        return Err(Failure::new(FailureKind::System, message));
    }
    let failures = Vec::from_iter(
        checks.iter().filter(|check| !check.passed()).map(|check| format!("The check {check}")),
    );
    Ok((!failures.is_empty()).then(|| failures.join("\n\n")))
}

fn by_checks_alone(submission: &Submission<'_>) -> Verdict {
    if submission.changes.files.is_empty() && submission.opening_checks.iter().all(CheckResult::passed) {
        let feedback =
            "No file was changed and the checks passed already, so nothing shows that the goal was met.";
        return Verdict::mechanical(Stage::Checks, false, feedback);
    }
    Verdict { judge: "checks".into(), ..Verdict::mechanical(Stage::Checks, true, "Every check passes.") }
}

fn notes(submission: &Submission<'_>) -> Vec<String> {
    let (root, changes) = (submission.workspace.root(), submission.changes);
    let mut notes = Vec::new();
    if submission.dir != root {
        notes.push(format!("Paths in the diff start from {}.", root.display()));
    }
    if submission.contract.outcome != Outcome::Text {
        notes.push(format!(
            "The required outcome was verified: {}",
            text::one_line(&submission.contract.outcome.to_string(), 300)
        ));
    }
    let ignored = Vec::from_iter(
        changes.ignored.iter().filter(|file| !file.is_tool_folder()).map(|file| file.summary()),
    );
    if !ignored.is_empty() {
        notes.push(format!(
            "Ignored files changed too, and are not shown: {}",
            text::some_of(ignored, 10, "; ")
        ));
    }
    notes
}
