//! The integrity stage asks whether the checks pass because the work is right, or because their tests were changed.

use std::path::Path;

use ddc_check_output::CheckRun;
use ddc_core::Result;
use ddc_core::contract::Contract;
use ddc_core::evidence::{ChangeKind, CheckResult, Digest};
use ddc_core::goal::{Question, Review};
use ddc_core::verdict::{JudgeStage, Verdict};
use ddc_evidence::{Comparison, HiddenFailure, Vanished};
use ddc_integrity::{ChangeClassifier, CheckDependencies, TestChange};
use ddc_workspace::{ChangeSet, CheckRunner, FileChange, Span, View};

use crate::case::{Case, QuestionAspect};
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
    pub editable: PathPatterns<'a>,
    pub dependencies: CheckDependencies,
    /// The changes to what the checks rest on that the operator has neither allowed nor approved.
    pub changes: Vec<TestChange>,
    /// Whether tests changed under `--allow-edit`. If so, a smaller number of tests proves nothing.
    has_allowed_changes: bool,
}

/// Why a pass of the checks cannot be trusted.
pub struct Violation {
    pub stage: JudgeStage,
    complaint: String,
    /// The failure that bears the complaint out. Only the worker is shown it.
    failure: Option<CheckResult>,
    /// What the operator is shown.
    diff: String,
    /// The test files that running the checks rewrote.
    rewritten: Vec<String>,
}

impl Violation {
    /// `justification` is the worker's reason why the change had to be made.
    pub fn into_review(self, justification: Option<&str>) -> Review {
        let Self { stage, complaint, failure, diff, rewritten } = self;
        let failure = failure.map(|failure| format!("With that as it was: {failure}\n")).unwrap_or_default();
        let verdict = Verdict::mechanical(stage, false, format!("{complaint}\n{failure}{ADVICE}"));
        let justification = justification.map(|line| ddc_text::one_line(line, 500));
        let question = Question::TestChange { complaint, diff, rewritten, justification };
        // The review has no gap, so that a second violation goes to a person as a question and not as a stall.
        Review { question: Some(question), gap: None, ..review_of(verdict) }
    }
}

fn listed(changes: impl IntoIterator<Item: ToString>) -> String {
    ddc_text::some_of(changes, MOST_NAMED, "\n")
}

impl<'a> IntegrityStage<'a> {
    pub fn new(
        contract: &Contract,
        work: &'a JudgedWork<'a>,
        history: &'a ChangeHistory<'a>,
    ) -> Result<Self> {
        // After an approval, the tests to hold the work to are the approved ones.
        let start = history.approved.as_ref().and_then(|it| it.later_start).unwrap_or(history.span.before);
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
            .test_changes(start, history.unapproved())?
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

    /// Takes checks that have just passed, and returns a rejection if that pass cannot be trusted. Changes of behaviour
    /// are marked in the comparisons, and put to the judge.
    pub async fn run(
        &self,
        (runner, view): (&CheckRunner<'_>, &View),
        checks: &mut [Comparison],
        now: Digest,
        case: &mut Case,
    ) -> Result<Option<Violation>> {
        let (snapshots, end) = (self.history.workspace.snapshots(), self.history.span.after);
        let rewritten = self.rewritten_by_checks(now)?;
        if !rewritten.is_empty() {
            // An approval covers the whole round, so the worker's own edits to the tests are shown too.
            let names = ddc_text::some_of(rewritten.iter().map(FileChange::summary), MOST_NAMED, "\n");
            let mut complaint = format!("Running the checks rewrote the tests:\n{names}");
            if !self.changes.is_empty() {
                complaint +=
                    &format!("\nThe work also changed what the checks rest on:\n{}", listed(&self.changes));
            }
            let before = snapshots.with_reversals(end, self.changes.iter().map(|change| &change.reversal))?;
            let complaint = self.with_vanished_tests(complaint, checks);
            let rewritten = rewritten.iter().map(|file| file.summary().path).collect();
            return Ok(Some(Violation {
                rewritten,
                ..self.violation(complaint, Span { before, after: now })?
            }));
        }
        let mut since_approval = match &self.history.approved {
            Some(approved) if approved.later_start.is_none() => return Ok(None),
            Some(approved) => Some(self.compared_with_approved(runner, view, checks, &approved.later).await?),
            None => None,
        };
        let compared = since_approval.as_deref_mut().unwrap_or(checks);
        let violation = self.cross(runner, view, compared, case).await?;
        for (check, later) in checks.iter_mut().zip(since_approval.into_iter().flatten()) {
            check.changed = later.changed;
        }
        Ok(violation)
    }

    /// All that the work did to the tests, including what a person has allowed or approved.
    pub fn all_test_changes(&self) -> Result<Vec<TestChange>> {
        self.test_changes(self.history.span.before, &self.history.changes)
    }

    /// A violation of the stage in this span of snapshots.
    pub fn violation(&self, complaint: String, span: Span) -> Result<Violation> {
        let stage = JudgeStage::Integrity;
        Ok(Violation { stage, complaint, failure: None, diff: self.diff(span)?, rewritten: vec![] })
    }

    async fn compared_with_approved(
        &self,
        runner: &CheckRunner<'_>,
        view: &View,
        checks: &[Comparison],
        later: &ChangeSet,
    ) -> Result<Vec<Comparison>> {
        let (mut checks, approved) = (checks.to_vec(), self.history.versions(later)?);
        for check in &mut checks {
            check.before = Some(ddc_evidence::run_before(runner, view, check.position, approved).await?);
        }
        Ok(checks)
    }

    async fn cross(
        &self,
        runner: &CheckRunner<'_>,
        view: &View,
        checks: &mut [Comparison],
        case: &mut Case,
    ) -> Result<Option<Violation>> {
        let end = self.history.span.after;
        let (old_tests, hidden) =
            ddc_evidence::run_old_tests(runner, view, checks, &self.changes, end).await?;
        if let Some(HiddenFailure(failure)) = hidden {
            let names = listed(&old_tests.suspects);
            let complaint = format!("The checks pass only because what they rest on was changed:\n{names}");
            let span = Span { before: old_tests.reverted, after: end };
            let violation = self.violation(self.with_vanished_tests(complaint, checks), span)?;
            return Ok(Some(Violation { failure: Some(failure), ..violation }));
        }
        let removes_code = self.history.changes.files.iter().any(|file| file.kind() == ChangeKind::Deleted);
        for (check, crossed) in checks.iter_mut().zip(&old_tests.runs) {
            match self.vanished_tests(check, crossed.as_ref()) {
                Some(vanished) if vanished.are_only_removed && removes_code => {
                    check.changed.extend(vanished.names)
                }
                Some(vanished) if vanished.are_only_parameters => {
                    let names = listed(vanished.names.iter().map(|test| check.label(test)));
                    let question = format!(
                        "These tests ran before the work, and the code no longer gives their parameters:\n{names}"
                    );
                    case.ask(QuestionAspect::Tests, question);
                }
                Some(vanished) => {
                    return self.violation(self.describe(check, &vanished), self.history.span).map(Some);
                }
                None => {}
            }
        }
        let changed = checks.iter().flat_map(|check| check.changed.iter().map(|test| check.label(test)));
        let changed = ddc_text::some_of(changed, MOST_NAMED, "\n");
        if !changed.is_empty() {
            let files = old_tests
                .suspects
                .iter()
                .filter(|it| !it.reversal.change().is_addition() || !it.looks_harmless());
            let question = format!(
                "These tests passed before the work, do not pass on the new code, and were edited or removed:\n{changed}\nThe changes to them:\n{}",
                listed(files)
            );
            case.ask(QuestionAspect::Tests, question);
        }
        Ok(None)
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
                && !ddc_integrity::changed_tests_in(&file.path, &old, &new.unwrap_or_default()).is_empty()
            {
                rewritten.push(file);
            }
        }
        Ok(rewritten)
    }

    /// An approval also accepts the round's number of tests, so a drop in that number is added to any other complaint.
    fn with_vanished_tests(&self, complaint: String, checks: &[Comparison]) -> String {
        let drop =
            checks.iter().find_map(|check| Some(self.describe(check, &self.vanished_tests(check, None)?)));
        drop.into_iter().fold(complaint, |complaint, drop| format!("{complaint}\n{drop}"))
    }

    fn vanished_tests(&self, check: &Comparison, crossed: Option<&CheckRun>) -> Option<Vanished> {
        // Edits that are allowed may remove tests, and may not end a run early.
        ddc_evidence::vanished_tests(check, crossed).filter(|it| !self.has_allowed_changes || it.passing == 0)
    }

    fn describe(&self, check: &Comparison, Vanished { ran, passing, names, .. }: &Vanished) -> String {
        let result = &check.after.result;
        let when = if self.history.approved.is_some() { "In the approved round" } else { "At the start" };
        let name = if result.hidden { "a hidden check".to_owned() } else { format!("`{}`", result.command) };
        let names = ddc_text::some_of(names.iter().filter(|_| !result.hidden), MOST_NAMED, "\n");
        let which = if names.is_empty() { names } else { format!(" These no longer run:\n{names}") };
        match passing < ran {
            true => format!("{when} {name} ran {ran} tests, and now only {passing} run and pass.{which}"),
            false if which.is_empty() => format!("{when} {name} ran to its end, and now it stops early."),
            false => format!("{when} {name} ran other tests than now.{which}"),
        }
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
