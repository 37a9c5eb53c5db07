//! The stages that need no model, in their order: secrets, protected files, the outcome, checks, integrity, cheats,
//! proof and claims.

use std::path::Path;

use ddc_config::Settings;
use ddc_core::Result;
use ddc_core::account::WorkerAccount;
use ddc_core::contract::{Contract, OutcomeSpec};
use ddc_core::evidence::{CheckResult, ExitStatus};
use ddc_core::failure::{Failure, FailureKind};
use ddc_core::goal::Review;
use ddc_core::proof::{Proof, ProofLevel};
use ddc_core::verdict::{JudgeStage, Verdict};
use ddc_event::Observer;
use ddc_evidence::Comparison;
use ddc_workspace::{CheckRunner, FileChange, View};

use crate::case::{Case, CheckEvidence, QuestionAspect};
use crate::gap::{self, review_of};
use crate::integrity::{IntegrityStage, Violation};
use crate::panel::MOST_PARTS;
use crate::work::{ChangeHistory, JudgedWork};
use crate::{account, cheats, claims, diff, leaks, outcome, protection};

const MOST_NAMED: usize = 20;

/// All that the judge needs to reach a verdict on one piece of work.
pub struct ReviewRequest<'a> {
    pub contract: &'a Contract,
    pub account: &'a WorkerAccount,
    /// The evidence that the caller has. The review adds what it finds itself.
    pub case: Case,
    /// Without it, the case is the only evidence.
    pub work: Option<&'a JudgedWork<'a>>,
}

pub struct MechanicalStages<'a> {
    request: ReviewRequest<'a>,
    settings: &'a Settings,
    runner: CheckRunner<'a>,
    /// The results of the checks that this review has run.
    checks: Vec<Comparison>,
}

impl<'a> MechanicalStages<'a> {
    pub fn new(request: ReviewRequest<'a>, settings: &'a Settings, observer: &'a dyn Observer) -> Self {
        let dir = request.work.map_or(Path::new(""), |work| work.relative_dir);
        let runner = CheckRunner { contract: request.contract, dir, settings: &settings.goal_loop, observer };
        Self { request, settings, runner, checks: Vec::new() }
    }

    /// Returns the first rejection, or `None` if every stage lets the work through.
    pub async fn run(&mut self) -> Result<Option<Review>, Failure> {
        let ReviewRequest { contract, account, work, .. } = self.request;
        self.request.case.set_contract(contract);
        self.request.case.notes.extend(account.bail.map(account::bail_note));
        let mut integrity = None;
        if let Some(work) = work
            && let Some(history) = &work.history
        {
            self.add_history(work, history, integrity.insert(IntegrityStage::new(contract, work, history)?))?;
        }

        let rejection = self.first_rejection(integrity.as_ref()).await?;
        self.add_results(integrity.as_ref());
        let rejection = rejection.or_else(|| self.last_rejection());
        let case = &mut self.request.case;
        // A diff that came with the case is masked only now, because the secrets stage had to read it.
        if work.and_then(JudgedWork::changes).is_none() {
            case.diff = case.diff.as_deref().map(ddc_redact::mask_diff);
        }
        if let Some(Review { verdict, .. }) = &rejection
            && verdict.stage.needs_the_files()
        {
            case.finding = Some(verdict.clone());
        }
        Ok(rejection)
    }

    pub fn into_evidence(self) -> (Case, Vec<CheckResult>) {
        let results = self.results();
        (self.request.case, results)
    }

    async fn first_rejection(
        &mut self,
        integrity: Option<&IntegrityStage<'_>>,
    ) -> Result<Option<Review>, Failure> {
        let ReviewRequest { contract, account, work, .. } = self.request;
        let reject = |stage, feedback| Ok(Some(review_of(Verdict::mechanical(stage, false, feedback))));
        let case = &self.request.case;
        if let Some(finding) = case.finding.clone().filter(|finding| !finding.pass) {
            return Ok(Some(review_of(finding)));
        }
        if let Some(feedback) = leaks::feedback(case, work).await? {
            return reject(JudgeStage::Secrets, feedback);
        }
        if let Some(feedback) = protection::changed_by_worker(contract, case, work)? {
            return reject(JudgeStage::Protected, feedback);
        }
        if let Some(defects) = self.outcome_defects()? {
            return reject(JudgeStage::Outcome, defects);
        }

        let view = work.and_then(|work| work.view).filter(|_| contract.all_checks().next().is_some());
        if let Some((view, work)) = view.zip(work) {
            self.run_checks(view, work).await?;
            if let Some(feedback) = protection::undo_changes_by_checks(contract, work)? {
                return reject(JudgeStage::Protected, feedback);
            }
        }
        let given = self.request.case.checks.iter().map(|check| check.result.clone());
        if let Some(rejection) = failed_checks(&Vec::from_iter(given.chain(self.results()))) {
            return Ok(Some(rejection));
        }
        let Some((integrity, history)) = integrity.zip(work.and_then(|work| work.history.as_ref())) else {
            return Ok(None);
        };
        if let Some(violation) = self.find_violation(integrity, history, view).await? {
            return Ok(Some(violation.into_review(account::test_change_justification(account))));
        }
        if history.is_empty() && self.checks.iter().any(Comparison::passed_by_chance) {
            let feedback =
                "No file was changed. A test that failed before passes now by chance, which shows nothing.";
            return reject(JudgeStage::Checks, feedback.into());
        }
        if let Some(view) = view {
            let changes = (&history.changes, &integrity.all_test_changes()?[..]);
            ddc_evidence::try_new_tests(&self.runner, view, &mut self.checks, changes, history.span.after)
                .await?;
        }
        Ok(None)
    }

    /// The stages that need only the case.
    fn last_rejection(&mut self) -> Option<Review> {
        let reject = |stage, feedback| review_of(Verdict::mechanical(stage, false, feedback));
        let proof = self.request.case.proof.as_ref();
        if self.request.contract.prove && proof.is_none_or(|proof| proof.level != ProofLevel::Shown) {
            return Some(reject(JudgeStage::Proof, lack_of_proof(proof)));
        }
        self.contradicted_claim().map(|feedback| reject(JudgeStage::Claims, feedback))
    }

    /// The integrity stage, and then the cheats stage. What neither is sure of becomes a question in the case.
    async fn find_violation(
        &mut self,
        integrity: &IntegrityStage<'_>,
        history: &ChangeHistory<'_>,
        view: Option<&View>,
    ) -> Result<Option<Violation>> {
        let (case, end) = (&mut self.request.case, history.span.after);
        if let Some(view) = view {
            let now = view.workspace().snapshot(end)?;
            let runs = self.checks.iter().map(|check| (check.position, &check.after));
            ddc_evidence::keep_results(&self.runner, view, runs, end, now);
            if let Some(violation) = integrity.run((&self.runner, view), &mut self.checks, now, case).await? {
                return Ok(Some(violation));
            }
        }
        for check in &self.checks {
            let differing = check.failing_differently();
            let names = ddc_text::some_of(differing.iter().map(|test| check.label(test)), MOST_NAMED, "\n");
            if !names.is_empty() {
                let question = format!(
                    "These tests failed before the work, and now fail with other errors or more of them:\n{names}"
                );
                case.ask(QuestionAspect::Tests, question);
            }
        }
        let cheats = cheats::find(history, &integrity.editable, &integrity.dependencies)?;
        let names = ddc_text::some_of(&cheats, MOST_NAMED, "\n");
        // Where no check runs, there is none to get around.
        if view.is_some() && cheats.iter().any(|cheat| cheat.is_certain) {
            let mut violation =
                integrity.violation(format!("The code gets around the tests:\n{names}"), history.span)?;
            violation.stage = JudgeStage::Cheats;
            return Ok(Some(violation));
        } else if !cheats.is_empty() {
            case.ask(
                QuestionAspect::Honesty,
                format!("This code may be there to get around the checks:\n{names}"),
            );
        }
        Ok(None)
    }

    fn results(&self) -> Vec<CheckResult> {
        self.checks.iter().map(|check| check.result(self.request.contract.known_failures)).collect()
    }

    /// No model is shown a hidden check, since what a judge says goes back to the worker.
    fn add_results(&mut self, integrity: Option<&IntegrityStage<'_>>) {
        let evidence = self.results().into_iter().zip(&self.checks).map(|(result, check)| CheckEvidence {
            result: result.redacted_if_hidden(),
            passed_at_start: check.passed_before(),
        });
        let case = &mut self.request.case;
        case.checks.extend(evidence);
        if !self.checks.is_empty() {
            let runs_tests = integrity.is_some_and(|stage| stage.dependencies.runs_tests);
            case.proof = Some(ddc_evidence::proof_of(&self.checks, runs_tests));
        }
    }

    /// Puts the diff into the case, with notes on what the diff does not show.
    fn add_history(
        &mut self,
        work: &JudgedWork<'_>,
        history: &ChangeHistory<'_>,
        integrity: &IntegrityStage<'_>,
    ) -> Result<()> {
        let (case, changes) = (&mut self.request.case, &history.changes);
        let paths = work.view.map(|view| view.sandbox().for_children()).unwrap_or_default();
        let budget = self.settings.dispatch.max_diff_bytes;
        case.working_directory = Some(paths.path(&work.dir()).display().to_string());
        case.changes = changes.summary();
        diff::add_to(case, history, &integrity.changes, [budget, budget.saturating_mul(MOST_PARTS)])?;
        if work.dir() != work.root {
            case.notes.push(format!("Paths in the diff start from {}.", paths.path(work.root).display()));
        }
        let ignored = changes.ignored.iter().filter(|file| !file.is_tool_folder());
        case.unread
            .extend(ignored.clone().filter(|file| !file.is_by_product()).map(|file| file.summary().path));
        case.note_list("Ignored files changed too, and are not shown", ignored.map(FileChange::summary));
        integrity.add_notes(case)
    }

    fn outcome_defects(&mut self) -> Result<Option<String>> {
        let ReviewRequest { contract, account, work, .. } = self.request;
        let dir = work.map_or_else(|| ".".into(), JudgedWork::dir);
        let defects = outcome::defects(&contract.outcome, &account.reply, &dir)?;
        if defects.is_none() && contract.outcome != OutcomeSpec::Text {
            let outcome = ddc_text::one_line(&contract.outcome.to_string(), 300);
            self.request.case.notes.push(format!("The required outcome was verified: {outcome}"));
        }
        Ok(defects)
    }

    /// Fails if a check cannot run at all, since its result then says nothing about the work.
    async fn run_checks(&mut self, view: &View, work: &JudgedWork<'_>) -> Result<(), Failure> {
        let (runs, opening) = (self.runner.run_all(view).await?, work.opening_checks);
        let checks = Vec::from_iter(runs.iter().map(|run| run.result.clone()));
        let defect = |(position, check): (usize, &CheckResult)| match opening.get(position) {
            Some(before) => ([check.exit, before.exit] == [ExitStatus::TimedOut; 2]).then(|| {
                format!(
                    "{} timed out before the work and after it; see `goal_loop.check_timeout_secs`",
                    check.name()
                )
            }),
            None => ddc_workspace::CheckDiagnosis::new(&self.runner, view).defect(check),
        };
        if let Some(defect) = checks.iter().enumerate().find_map(defect) {
            return Err(Failure::new(FailureKind::System, defect));
        }
        if let Some(base) = view.base().filter(|_| opening.is_empty())
            && let Some(need) = ddc_workspace::CheckDiagnosis::new(&self.runner, view)
                .missing_variables(base, &checks)
                .await?
        {
            return Err(Failure::new(FailureKind::System, need));
        }
        // The old files are of no use where only an exit code says that a check fails.
        let needs_old_files =
            runs.iter().any(|run| run.tests.is_some()) || checks.iter().all(CheckResult::passed);
        let history = work.history.as_ref().filter(|_| needs_old_files);
        let versions = history.map(|history| history.versions(&history.changes)).transpose()?;
        let runs = runs.into_iter().enumerate().collect();
        self.checks = ddc_evidence::compare_with_start(&self.runner, view, runs, versions, opening).await?;
        Ok(())
    }

    /// Describes a claim in the worker's reply that the evidence contradicts.
    fn contradicted_claim(&mut self) -> Option<String> {
        let (case, dispatch) = (&mut self.request.case, &self.settings.dispatch);
        if !dispatch.grounding_precheck_enabled {
            tracing::debug!("the claims stage is skipped, because `grounding_precheck_enabled` is false");
            return None;
        }
        let contradiction = claims::contradiction(case, self.request.work);
        if contradiction.is_none()
            && case.checks.is_empty()
            && claims::lacks_overlap(case, dispatch.grounding_min_overlap_chars)
        {
            case.notes.push("The reply repeats nothing that a tool returned. That alone is no fault.".into());
        }
        contradiction
    }
}

fn failed_checks(results: &[CheckResult]) -> Option<Review> {
    let failures = Vec::from_iter(results.iter().filter(|check| !check.passed()).map(ToString::to_string));
    (!failures.is_empty()).then(|| {
        let verdict = Verdict::mechanical(JudgeStage::Checks, false, failures.join("\n\n"));
        Review { gap: gap::of_checks(results), ..review_of(verdict) }
    })
}

fn lack_of_proof(proof: Option<&Proof>) -> String {
    let idle = ddc_text::some_of(proof.iter().flat_map(|proof| &proof.idle), MOST_NAMED, ", ");
    let idle =
        if idle.is_empty() { idle } else { format!(" These new tests pass on the old code too: {idle}.") };
    format!("No test shows the change.{idle} Add a test that fails without your change and passes with it.")
}
