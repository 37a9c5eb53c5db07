//! The stages that need no model, in their order: secrets, protected files, the outcome, checks, integrity and claims.

use std::path::Path;

use ddc_config::Settings;
use ddc_core::Result;
use ddc_core::account::WorkerAccount;
use ddc_core::contract::{Contract, OutcomeSpec};
use ddc_core::evidence::{CheckResult, ExitStatus};
use ddc_core::failure::{Failure, FailureKind};
use ddc_core::goal::Review;
use ddc_core::verdict::{JudgeStage, Verdict};
use ddc_event::Observer;
use ddc_workspace::{CheckRunner, FileChange, View};

use crate::case::Case;
use crate::gap::{self, review_of};
use crate::integrity::IntegrityStage;
use crate::work::{ChangeHistory, JudgedWork};
use crate::{account, claims, diff, leaks, outcome, protection};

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
    checks: Vec<CheckResult>,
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
        (self.request.case, self.checks)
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

        let mut results = Vec::from_iter(self.request.case.checks.iter().map(|check| check.result.clone()));
        let view = work.and_then(|work| work.view).filter(|_| contract.all_checks().next().is_some());
        if let Some((view, work)) = view.zip(work) {
            self.run_checks(view, work.opening_checks).await?;
            results.extend_from_slice(&self.checks);
            if let Some(feedback) = protection::undo_changes_by_checks(contract, work)? {
                return reject(JudgeStage::Protected, feedback);
            }
        }
        if let Some(rejection) = failed_checks(&results) {
            return Ok(Some(rejection));
        }
        if let Some((integrity, view)) = integrity.zip(view) {
            let justification = account::test_change_justification(account);
            if let Some(rejection) = integrity.run(&self.runner, view, &self.checks, justification).await? {
                return Ok(Some(rejection));
            }
        }
        self.contradicted_claim().map_or(Ok(None), |feedback| reject(JudgeStage::Claims, feedback))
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
        case.diff = Some(diff::fit(history.workspace, &changes.files, &integrity.changes, case, budget)?);
        if work.dir() != work.root {
            case.notes.push(format!("Paths in the diff start from {}.", paths.path(work.root).display()));
        }
        let ignored = changes.ignored.iter().filter(|file| !file.is_tool_folder());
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
    async fn run_checks(&mut self, view: &View, opening: &[CheckResult]) -> Result<(), Failure> {
        let checks = self.runner.run_all(view).await?;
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
        self.request.case.add_checks(&checks, opening);
        self.checks = checks;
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
