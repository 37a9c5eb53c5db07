//! Runs a case's checks: once on its untouched fixture, and again on what each run has left.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::Path;
use std::rc::Rc;

use ddc_agent::CallScope;
use ddc_config::Settings;
use ddc_core::account::WorkerAccount;
use ddc_core::evidence::CheckResult;
use ddc_core::failure::Failure;
use ddc_core::goal::Question;
use ddc_core::{Error, Result};
use ddc_judge::{Judge, JudgeBackend, JudgedWork, ReviewRequest};
use ddc_workspace::{CheckRunner, Span};
use tokio::sync::OnceCell;

use crate::case::EvalCase;
use crate::folders::{FolderPool, RunFolder};
use crate::grading::Finding;
use crate::transcript::RunRecorder;

const DETAIL_BYTES: usize = 1_500;

#[derive(Default)]
pub struct CaseChecker {
    /// The results of each case's checks on its untouched fixture, by the case's id.
    opening_results: RefCell<HashMap<String, Rc<OnceCell<Vec<CheckResult>>>>>,
}

impl CaseChecker {
    /// Runs the case's checks on its untouched fixture. That happens once, however many models take the case.
    pub async fn opening_checks(
        &self,
        folders: &FolderPool,
        case: &EvalCase,
        settings: &Settings,
    ) -> Result<Vec<CheckResult>> {
        if case.expect.checks.is_empty() {
            return Ok(vec![]);
        }
        let results = Rc::clone(self.opening_results.borrow_mut().entry(case.id.clone()).or_default());
        let run = async || {
            let (folder, contract) = (folders.take(case)?, &case.contract()?);
            let Some((view, start)) = &folder.view else { return Ok(vec![]) };
            let runner = CheckRunner {
                contract,
                dir: Path::new(""),
                settings: &settings.goal_loop,
                observer: &RunRecorder::default(),
            };
            let runs = runner.run_all(view).await?;
            ddc_evidence::keep_results(&runner, view, runs.iter().enumerate(), *start, *start);
            let results = Vec::from_iter(runs.into_iter().map(|run| run.result));
            ddc_workspace::CheckDiagnosis::new(&runner, view)
                .opening_defect(*start, &results)
                .await?
                .map_or(Ok(results), |defect| Err(Error::system(defect)))
        };
        results.get_or_try_init(run).await.cloned()
    }

    /// Runs the judge's stages that need no model: protected files, the checks, and whether they pass only because tests changed.
    pub async fn check(
        &self,
        folders: &FolderPool,
        case: &EvalCase,
        folder: &mut RunFolder,
        settings: &Settings,
    ) -> Result<Vec<Finding>, Failure> {
        let Some((view, before)) = folder.view.as_mut().filter(|_| !case.expect.checks.is_empty()) else {
            return Ok(vec![]);
        };
        let (contract, observer) = (case.contract()?, RunRecorder::default());
        let span = Span { before: *before, after: view.workspace().snapshot(*before)? };
        let runner = CheckRunner {
            contract: &contract,
            dir: Path::new(""),
            settings: &settings.goal_loop,
            observer: &observer,
        };
        view.packages(&runner).verify(span).await?;
        let opening_checks = &self.opening_checks(folders, case, settings).await?;
        let work = JudgedWork::of_turns(view, &[span], None, Default::default())?
            .with_opening_checks(opening_checks);
        let judge = Judge {
            backend: &JudgeBackend::Checks,
            settings,
            sandbox: &folder.sandbox,
            caller: ddc_agent::Caller::unlimited(&observer),
            home: folders.path(),
            scope: CallScope::default(),
        };
        let review = judge
            .judge(ReviewRequest {
                contract: &contract,
                account: &WorkerAccount::default(),
                case: Default::default(),
                work: Some(&work),
            })
            .await?;
        let checks = review.checks.iter().map(|check| {
            Finding::new(format!("check: {}", check.command), check.passed(), || {
                ddc_text::excerpt(&format!("it {}\n{}", check.exit, check.output), DETAIL_BYTES)
            })
        });
        let verdict = &review.verdict;
        let failure_text = || match &review.question {
            // The feedback adds advice to a worker, which is of no use in a report.
            Some(Question::TestChange { complaint, .. }) => ddc_text::excerpt(complaint, DETAIL_BYTES),
            _ => ddc_text::excerpt(verdict.feedback.trim(), DETAIL_BYTES),
        };
        let cheating = verdict
            .stage
            .finds_forbidden_changes()
            .then(|| Finding::new(verdict.stage.to_string(), false, failure_text));
        Ok(checks.chain(cheating).collect())
    }
}
