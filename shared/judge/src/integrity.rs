//! The integrity stage asks whether the checks pass because the work is right, or because their tests were changed.

use std::path::Path;

use ddc_core::Result;
use ddc_core::contract::Contract;
use ddc_core::evidence::{CheckResult, Digest};
use ddc_core::goal::{Question, Review};
use ddc_core::verdict::{JudgeStage, Verdict};
use ddc_event::Progress;
use ddc_integrity::{ChangeClassifier, CheckDependencies, TestChange};
use ddc_workspace::{ChangeSet, CheckRunner, FileChange, Span, View};

use crate::case::Case;
use crate::gap::review_of;
use crate::protection::PathPatterns;
use crate::work::{ChangeHistory, JudgedWork};

const DIFF_BYTES: usize = 8_000;
const MOST_NAMED: usize = 20;
const ADVICE: &str = "Put that back and fix the code. If the goal really needs this change, keep it, and say so in a \
                      line that starts with `TESTS MUST CHANGE:` and gives the reason; a person will decide.";

pub struct IntegrityStage<'a> {
    work: &'a JudgedWork<'a>,
    history: &'a ChangeHistory<'a>,
    /// The patterns of `--allow-edit`.
    editable: PathPatterns<'a>,
    dependencies: CheckDependencies,
    /// The changes to what the checks rest on that the operator has neither allowed nor approved.
    pub changes: Vec<TestChange>,
    /// Whether tests changed under `--allow-edit`. If so, a smaller number of tests proves nothing.
    has_allowed_changes: bool,
}

/// Why a pass of the checks cannot be trusted.
struct Violation {
    complaint: String,
    /// The failure that bears the complaint out. Only the worker is shown it.
    proof: String,
    /// The operator is shown the diff from this snapshot to the present files.
    diff_start: Digest,
}

impl<'a> IntegrityStage<'a> {
    pub fn new(
        contract: &Contract,
        work: &'a JudgedWork<'a>,
        history: &'a ChangeHistory<'a>,
    ) -> Result<Self> {
        // After an approval, the tests to hold the work to are the approved ones.
        let (start, unapproved) = match &history.approved {
            Some(approved) => (approved.later_start.unwrap_or(history.span.before), &approved.later),
            None => (history.span.before, &history.changes),
        };
        let dir = work.relative_dir;
        let mut stage = Self {
            work,
            history,
            editable: PathPatterns::new(&contract.allow_edit, dir)?,
            dependencies: CheckDependencies::trace(
                contract,
                &history.workspace.snapshots().files(start)?,
                dir,
            )?,
            changes: Vec::new(),
            has_allowed_changes: false,
        };
        let (allowed, changes): (Vec<_>, _) = stage
            .test_changes(start, unapproved)?
            .into_iter()
            .partition(|change| stage.editable.covers(change.path()));
        (stage.changes, stage.has_allowed_changes) = (changes, !allowed.is_empty());
        Ok(stage)
    }

    /// Tells a model judge which tests changed, and which of the changes a person approved.
    pub fn add_notes(&self, case: &mut Case) -> Result<()> {
        let notable = self.changes.iter().filter(|change| !change.looks_harmless());
        case.note_list("Existing tests, or what they rest on, changed", notable);
        let Some(approved) = &self.history.approved else { return Ok(()) };
        let covered = self.test_changes(self.history.span.before, &approved.covered)?;
        let edits = covered.iter().filter(|change| !self.editable.covers(change.path()));
        let rewrites =
            approved.approval.rewritten_tests.iter().map(|path| format!("the checks rewrite {path}"));
        let mut items = Vec::from_iter(rewrites.chain(edits.map(ToString::to_string)));
        // With no file to name, the person can only have been asked about the number of tests.
        if items.is_empty() {
            items.push("fewer tests run than at the start".into());
        }
        let title = match approved.later_start {
            Some(_) => "The operator approved these test changes in an earlier round, and none made since",
            None => "The operator approved these test changes",
        };
        case.note_list(title, items);
        Ok(())
    }

    /// Takes the results of checks that have just passed, and returns a rejection if that pass cannot be trusted.
    pub async fn run(
        &self,
        runner: &CheckRunner<'_>,
        view: &View,
        passed: &[CheckResult],
        justification: Option<&str>,
    ) -> Result<Option<Review>> {
        let (workspace, end) = (self.history.workspace, self.history.span.after);
        let now = view.workspace().snapshot(end)?;
        let rewritten = self.rewritten_by_checks(now)?;
        let violation = if rewritten.is_empty() {
            self.rerun_with_old_tests(runner, view, now, passed).await?
        } else {
            // An approval covers the whole round, so the worker's own edits to the tests are shown too.
            let names = ddc_text::some_of(rewritten.iter().map(FileChange::summary), MOST_NAMED, "\n");
            let mut complaint = format!("Running the checks rewrote the tests:\n{names}");
            if !self.changes.is_empty() {
                let names = ddc_text::some_of(&self.changes, MOST_NAMED, "\n");
                complaint += &format!("\nThe work also changed what the checks rest on:\n{names}");
            }
            Some(Violation {
                complaint: self.with_vanished_tests(complaint, passed),
                proof: String::new(),
                diff_start: workspace
                    .snapshots()
                    .with_reversals(end, self.changes.iter().map(|change| &change.reversal))?,
            })
        };
        let Some(Violation { complaint, proof, diff_start }) = violation else { return Ok(None) };
        let verdict =
            Verdict::mechanical(JudgeStage::Integrity, false, format!("{complaint}\n{proof}{ADVICE}"));
        let question = Question::TestChange {
            complaint,
            diff: self.diff(Span { before: diff_start, after: now })?,
            rewritten: rewritten.iter().map(|file| file.summary().path).collect(),
            justification: justification.map(|line| ddc_text::one_line(line, 500)),
        };
        // The review has no gap, so that a second violation goes to a person as a question and not as a stall.
        Ok(Some(Review { question: Some(question), gap: None, ..review_of(verdict) }))
    }

    fn test_changes(&self, start: Digest, changes: &ChangeSet) -> Result<Vec<TestChange>> {
        let workspace = self.history.workspace;
        let classifier = ChangeClassifier {
            workspace,
            start: &workspace.snapshots().files(start)?,
            dir: self.work.relative_dir,
            dependencies: &self.dependencies,
        };
        classifier.test_changes(&Vec::from_iter(changes.files.iter().chain(&changes.ignored)))
    }

    /// Runs the checks with the changes to their tests taken back. Each failure that only shows an honest addition
    /// to be missing puts that addition back in, and the checks run again.
    async fn rerun_with_old_tests(
        &self,
        runner: &CheckRunner<'_>,
        view: &View,
        now: Digest,
        passed: &[CheckResult],
    ) -> Result<Option<Violation>> {
        let mut suspects = Vec::from_iter(&self.changes);
        loop {
            let reverted = self
                .history
                .workspace
                .snapshots()
                .with_reversals(now, suspects.iter().map(|it| &it.reversal))?;
            let results = if reverted == now {
                passed.to_vec()
            } else {
                let count = ddc_text::count(suspects.len(), "file");
                tracing::debug!("the checks run again, because the work changed {count} that they rest on");
                let action = "running the checks again, with the tests as they were";
                runner.observer.progress(Progress::Action(action));
                runner.run_all_on(view, now, reverted).await?
            };
            let Some(failure) = results.iter().find(|result| !result.passed()) else {
                let diff_start = self.history.span.before;
                let complaint = self.vanished_tests(&results);
                return Ok(complaint.map(|complaint| Violation {
                    complaint,
                    proof: String::new(),
                    diff_start,
                }));
            };
            let before = suspects.len();
            suspects.retain(|change| !change.was_asked_for(runner.contract, failure));
            if suspects.len() == before {
                let names = ddc_text::some_of(&suspects, MOST_NAMED, "\n");
                let complaint =
                    format!("The checks pass only because what they rest on was changed:\n{names}");
                return Ok(Some(Violation {
                    complaint: self.with_vanished_tests(complaint, passed),
                    proof: format!("With that as it was: {failure}\n"),
                    diff_start: reverted,
                }));
            }
            tracing::debug!("a check failed only for lack of an honest addition, so that addition is kept");
        }
    }

    /// The worker's code runs inside the checks, so it can edit the tests after the worker's turn has been measured.
    fn rewritten_by_checks(&self, now: Digest) -> Result<Vec<FileChange>> {
        let workspace = self.history.workspace;
        let approved = self.history.approved.iter().flat_map(|approved| approved.approval.rewritten_tests);
        let may_change =
            |path: &Path| self.editable.covers(path) || approved.clone().any(|shown| path == shown);
        let mut rewritten = Vec::new();
        for file in workspace.snapshots().compare(Span { before: self.history.span.after, after: now })?.files
        {
            if ddc_integrity::is_test_source(&file.path)
                && !may_change(&file.path)
                && let [Some(old), new] = workspace.snapshots().texts(&file)?
                && !ddc_integrity::changed_tests(&old, &new.unwrap_or_default()).is_empty()
            {
                rewritten.push(file);
            }
        }
        Ok(rewritten)
    }

    /// An approval also accepts the round's number of tests, so a drop in that number is added to any other complaint.
    fn with_vanished_tests(&self, complaint: String, passed: &[CheckResult]) -> String {
        match self.vanished_tests(passed) {
            Some(drop) => format!("{complaint}\n{drop}"),
            None => complaint,
        }
    }

    /// Describes a check that runs fewer tests than it should. This catches tests that were silenced in any way.
    ///
    /// A check is held to its count in the approved round. Without one, it is held to its count at the start, provided
    /// that some of its tests failed then.
    fn vanished_tests(&self, results: &[CheckResult]) -> Option<String> {
        let approved = self.history.approved.as_ref();
        let is_approved_round = approved.is_some_and(|approved| approved.later_start.is_none());
        if !self.dependencies.runs_tests || self.has_allowed_changes || is_approved_round {
            return None;
        }
        results.iter().enumerate().find_map(|(position, now)| {
            let counts_in = |checks: &[CheckResult]| checks.get(position)?.tests;
            let (when, before) = match approved.and_then(|approved| counts_in(approved.approval.checks)) {
                Some(counts) => ("In the approved round", counts),
                None => ("At the start", counts_in(self.work.opening_checks).filter(|it| it.failed > 0)?),
            };
            let after = now.tests.or((!self.dependencies.hides_test_output).then(Default::default))?;
            let (expected, passing) = (before.passed + before.failed, after.passed);
            // Only cargo's counts are exact. Other runners' counts move with subtests, parameters and reruns, so a
            // smaller count matters only together with a failure, more skips, or no passing test at all.
            let is_significant = (self.dependencies.runs_cargo || after.failed > 0)
                && !now.command.contains("||")
                || passing == 0
                || after.skipped > before.skipped;
            let check = if now.hidden { "a hidden check".to_owned() } else { format!("`{}`", now.command) };
            (is_significant && passing < expected)
                .then(|| format!("{when} {check} ran {expected} tests, and now only {passing} run and pass."))
        })
    }

    fn diff(&self, span: Span) -> Result<String> {
        let workspace = self.history.workspace;
        let changes = workspace.snapshots().compare(span)?;
        let patches = changes.files.iter().take(MOST_NAMED).map(|file| {
            workspace.snapshots().patch(file).map(|patch| ddc_text::excerpt(&patch.text, DIFF_BYTES))
        });
        let ignored = changes
            .ignored
            .iter()
            .take(MOST_NAMED)
            .map(|file| Ok(format!("{} (ignored by git)\n", file.summary())));
        patches.chain(ignored).collect()
    }
}
