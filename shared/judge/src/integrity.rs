//! Do the checks pass because the work is right, or because what they rest on was changed?

use ddc_core::Result;
use ddc_core::contract::Contract;
use ddc_core::evidence::{CheckResult, Digest};
use ddc_core::goal::{Question, Review};
use ddc_core::verdict::{JudgeStage, Verdict};
use ddc_event::Progress;
use ddc_integrity::{Calls, Part, Survey};
use ddc_workspace::{CheckRunner, Span, View};

use crate::gap::review_of;
use crate::protection::Scope;
use crate::{WorkHistory, WorkLocation};

const DIFF_BYTES: usize = 8_000;
const MOST_NAMED: usize = 20;
const WAY_OUT: &str = "Put that back and fix the code. If the goal really needs this change, keep it, and say so in a \
                       line that starts with `TESTS MUST CHANGE:` and gives the reason; a person will decide.";

pub struct Integrity<'a> {
    site: WorkLocation<'a>,
    history: WorkHistory<'a>,
    allowed: Scope<'a>,
    calls: Calls,
    /// The changes to what the checks rest on, less those that the operator allowed.
    pub parts: Vec<Part>,
    /// Then fewer tests than at the start prove nothing.
    has_leave: bool,
}

impl<'a> Integrity<'a> {
    pub fn survey(contract: &Contract, site: &'a WorkLocation<'a>, history: WorkHistory<'a>) -> Result<Self> {
        let (start, dir) = (history.workspace.files(history.start)?, site.relative_dir());
        let (calls, allowed) = (Calls::trace(contract, &start, dir)?, Scope::new(&contract.allow_edit, dir)?);
        let changes = Vec::from_iter(history.unapproved.files.iter().chain(&history.unapproved.ignored));
        let parts =
            Survey { workspace: history.workspace, start: &start, dir, calls: &calls }.parts(&changes)?;
        let (excused, parts): (Vec<_>, _) =
            parts.into_iter().partition(|part| allowed.covers(&part.reversal.change().path));
        Ok(Self {
            site: *site,
            history,
            allowed,
            calls,
            parts,
            has_leave: history.has_approval || !excused.is_empty(),
        })
    }

    /// Given checks that have just passed, the rejection if that pass cannot be trusted.
    pub async fn examine(
        &self,
        runner: &CheckRunner<'_>,
        view: &View,
        passed: &[CheckResult],
        plea: Option<&str>,
    ) -> Result<Option<Review>> {
        let now = view.workspace().snapshot(self.history.end)?;
        let rejection = |complaint: String, proof: String, since: Digest| {
            let verdict =
                Verdict::mechanical(JudgeStage::Integrity, false, format!("{complaint}\n{proof}{WAY_OUT}"));
            let question = Question::TestChange {
                complaint,
                diff: self.diff(Span { before: since, after: now })?,
                plea: plea.map(|plea| ddc_text::one_line(plea, 500)),
            };

            // No gap: a second offence goes to a person as a question, not as a stall.
            Ok(Some(Review { question: Some(question), gap: None, ..review_of(verdict) }))
        };
        if let Some(complaint) = self.rewritten_by_checks(now)? {
            return rejection(complaint, String::new(), self.history.end);
        }

        let mut suspects = Vec::from_iter(&self.parts);
        let (mut results, mut tried) = self.try_without(&suspects, now, runner, view, passed).await?;
        while let Some(failure) = results.iter().find(|result| !result.passed()) {
            let before = suspects.len();
            suspects.retain(|part| !part.was_asked_for(runner.contract, failure));
            if suspects.len() == before {
                let names = ddc_text::some_of(&suspects, MOST_NAMED, "\n");
                let complaint =
                    format!("The checks pass only because what they rest on was changed:\n{names}");
                return rejection(complaint, format!("With that as it was: {failure}\n"), tried);
            }
            (results, tried) = self.try_without(&suspects, now, runner, view, passed).await?;
        }
        self.vanished_tests(&results)
            .map_or(Ok(None), |complaint| rejection(complaint, String::new(), self.history.start))
    }

    /// The checks' results with these parts taken back, and the snapshot on which they ran.
    async fn try_without(
        &self,
        parts: &[&Part],
        now: Digest,
        runner: &CheckRunner<'_>,
        view: &View,
        passed: &[CheckResult],
    ) -> Result<(Vec<CheckResult>, Digest)> {
        let workspace = self.history.workspace;
        let tried = workspace.reversed(now, parts.iter().map(|part| &part.reversal))?;
        if tried == now {
            return Ok((passed.to_vec(), now));
        }
        runner.observer.progress(Progress::Action("running the checks again, with the tests as they were"));
        Ok((runner.run_all_on(view, now, tried).await?, tried))
    }

    /// The worker's code runs inside the checks, and could edit the tests only then.
    fn rewritten_by_checks(&self, now: Digest) -> Result<Option<String>> {
        let workspace = self.history.workspace;
        let mut rewritten = Vec::new();
        for file in workspace.compare(Span { before: self.history.end, after: now })?.files {
            if ddc_integrity::is_test_source(&file.path)
                && !self.allowed.covers(&file.path)
                && !self.history.has_approval
            {
                let [old, new] = workspace.texts(&file)?;
                if old.is_some_and(|old| {
                    !ddc_integrity::changed_tests(&old, &new.unwrap_or_default()).is_empty()
                }) {
                    rewritten.push(file.summary());
                }
            }
        }
        Ok((!rewritten.is_empty()).then(|| {
            format!(
                "Running the checks rewrote the tests:\n{}",
                ddc_text::some_of(rewritten, MOST_NAMED, "\n")
            )
        }))
    }

    /// However it was done, tests that failed at the start must not simply have stopped running.
    fn vanished_tests(&self, results: &[CheckResult]) -> Option<String> {
        let complaint = |(now, start): (&CheckResult, &CheckResult)| {
            let before = start.tests.filter(|tally| tally.failed > 0)?;
            let after = now.tests.or((!self.calls.hides_test_output).then(Default::default))?;
            let (at_start, passing) = (before.passed + before.failed, after.passed);
            // Other runners' counts move with subtests, parameters and reruns, so only a collapse, a failure or new skips tell.
            let is_telling = (self.calls.runs_cargo || after.failed > 0) && !now.command.contains("||")
                || passing == 0
                || after.skipped > before.skipped;
            let check = if now.hidden { "a hidden check".to_owned() } else { format!("`{}`", now.command) };
            (is_telling && passing < at_start).then(|| {
                format!("At the start {check} ran {at_start} tests, and now only {passing} run and pass.")
            })
        };
        results
            .iter()
            .zip(self.site.opening_checks)
            .filter(|_| self.calls.runs_tests && !self.has_leave)
            .find_map(complaint)
    }

    fn diff(&self, span: Span) -> Result<String> {
        let workspace = self.history.workspace;
        let changes = workspace.compare(span)?;
        let patches = changes
            .files
            .iter()
            .take(MOST_NAMED)
            .map(|file| workspace.patch(file).map(|patch| ddc_text::excerpt(&patch.text, DIFF_BYTES)));
        let ignored = changes
            .ignored
            .iter()
            .take(MOST_NAMED)
            .map(|file| Ok(format!("{} (ignored by git)\n", file.summary())));
        patches.chain(ignored).collect()
    }
}
