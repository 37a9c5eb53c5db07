//! The order of the stages: first those that need no model, then the evaluator, then the panel or an external judge.

use std::path::{Path, PathBuf};

use ddc_agent::{CallScope, Caller};
use ddc_config::Settings;
use ddc_core::contract::Contract;
use ddc_core::evidence::CheckResult;
use ddc_core::failure::Failure;
use ddc_core::goal::{Question, Review};
use ddc_core::proof::Proof;
use ddc_core::verdict::{JudgeStage, Verdict};
use ddc_core::{Error, Result};
use ddc_event::JudgeFault;
use ddc_process::Sandbox;

use crate::backend::JudgeBackend;
use crate::case::{Case, QuestionAspect};
use crate::client::JudgeClient;
use crate::contract_args::ContractArgs;
use crate::gap::review_of;
use crate::mechanical::{MechanicalStages, ReviewRequest};
use crate::work::JudgedWork;
use crate::{account, evaluator, panel};

const QUESTION_DIFF_BYTES: usize = 16_000;

pub struct Judge<'a> {
    pub backend: &'a JudgeBackend,
    pub settings: &'a Settings,
    pub sandbox: &'a Sandbox,
    pub caller: Caller<'a>,
    /// ddc's home is passed to an external judge, which may be ddc too.
    pub home: &'a Path,
    pub scope: CallScope<'a>,
}

/// Work that has been through the stages that need no model.
pub struct Examined {
    case: Case,
    pub checks: Vec<CheckResult>,
    rejection: Option<Review>,
    worker_is_blocked: bool,
    /// An external judge runs in this folder.
    dir: Option<PathBuf>,
}

impl Examined {
    /// The case that a model is shown, or would have been shown without the rejection.
    pub fn case(&self) -> &Case {
        &self.case
    }

    pub fn is_rejected(&self) -> bool {
        self.rejection.is_some()
    }

    /// Rejects the work for something that the caller has found out itself.
    pub fn reject(&mut self, finding: Verdict) {
        (self.case.finding, self.rejection) = (Some(finding.clone()), Some(review_of(finding)));
    }

    pub fn may_need_a_model(&self) -> bool {
        self.rejection.is_none() || self.worker_is_blocked
    }
}

impl Judge<'_> {
    /// Runs every stage. A caller that must store the evidence first calls `gather_evidence` and then `conclude`.
    pub async fn judge(&self, request: ReviewRequest<'_>) -> Result<Review, Failure> {
        self.conclude(self.gather_evidence(request).await?).await
    }

    /// Judges a case that came from outside a goal. Its contract is its own goal and criteria, with those terms added.
    pub async fn judge_case(
        &self,
        mut case: Case,
        terms: &Contract,
        work: Option<&JudgedWork<'_>>,
    ) -> Result<Review> {
        let Contract { goal, criteria, .. } = case.contract();
        let contract =
            Contract { goal, criteria: [criteria, terms.criteria.clone()].concat(), ..terms.clone() }
                .validated()?;
        if case.checks.is_empty() {
            ContractArgs::require_checks(&contract, matches!(self.backend, JudgeBackend::Checks))?;
        }
        let has_changes =
            work.and_then(JudgedWork::changes).is_some() || case.diff.is_some() || !case.changes.is_empty();
        if !contract.protect.is_empty() && !has_changes {
            return Err(Error::input("--protect has no changes to look at")
                .hint("pass --base, or give the case a `diff` or `changes`"));
        }
        let account = account::read(&case.result, Some(&contract.numbered_criteria()), &[]);
        case.result.clone_from(&account.reply);
        let review = self.judge(ReviewRequest { contract: &contract, account: &account, case, work }).await;
        review.map_err(|failure| Error::system(format!("no verdict: {failure}")))
    }

    /// Runs the stages that need no model, and completes the case with what they find.
    pub async fn gather_evidence(&self, request: ReviewRequest<'_>) -> Result<Examined, Failure> {
        let worker_is_blocked = account::says_blocked(request.account);
        let dir = request.work.map(JudgedWork::dir);
        let mut stages = MechanicalStages::new(request, self.settings, self.caller.observer);
        let rejection = stages.run().await?;
        match &rejection {
            Some(review) => tracing::debug!("the {} stage rejects the work", review.verdict.stage),
            None => tracing::debug!("no stage that works without a model rejects the work"),
        }
        let (case, checks) = stages.into_evidence();
        Ok(Examined { case, checks, rejection, worker_is_blocked, dir })
    }

    /// Asks a model or an external judge, unless the work has been rejected already.
    pub async fn conclude(&self, mut examined: Examined) -> Result<Review, Failure> {
        let mut review = match examined.rejection.take() {
            // A blocked worker's reasons are weighed so that a person can be called. They cannot get the work accepted.
            Some(rejection)
                if examined.worker_is_blocked
                    && matches!(rejection.verdict.stage, JudgeStage::Outcome | JudgeStage::Checks) =>
            {
                tracing::debug!("the worker says that it is blocked, so the evaluator may weigh that");
                let review = self.evaluate(&examined.case).await;
                review.filter(|review| review.question.is_some()).unwrap_or(rejection)
            }
            Some(rejection) => rejection,
            None => self.decide(&examined).await?,
        };
        review.verdict.proof = Some(proof_of(&examined.case, &review.verdict).into());
        Ok(Review { checks: examined.checks, ..review })
    }

    async fn decide(&self, examined: &Examined) -> Result<Review, Failure> {
        let (case, client) = (&examined.case, self.client());
        if !case.checks.is_empty() && !examined.worker_is_blocked {
            tracing::debug!("the evaluator is skipped, because the checks pass");
        } else if let Some(rejection) = self.evaluate(case).await {
            return Ok(rejection);
        }
        let verdict = match self.backend {
            // An external judge's reply has no place for a ruling on a question.
            JudgeBackend::Checks | JudgeBackend::External(..) if !case.questions.is_empty() => {
                return Ok(undecided(case));
            }
            JudgeBackend::Checks => by_checks_alone(case),
            JudgeBackend::Panel(models) => panel::ask(client, models, case).await?,
            JudgeBackend::External(external, fallback) => {
                match external.ask(client, case, examined.dir.as_deref(), self.home).await {
                    Ok(verdict) => verdict,
                    Err(failure) => {
                        let name = fallback.as_ref().map(|models| &models.model.name);
                        client.report_fault(JudgeFault::ExternalFailed, "external", &failure, name);
                        panel::ask(client, fallback.as_ref().ok_or(failure)?, case).await?
                    }
                }
            }
        };
        Ok(review_of(verdict))
    }

    async fn evaluate(&self, case: &Case) -> Option<Review> {
        let models = self.backend.panel_models().filter(|_| self.settings.dispatch.two_stage_judge)?;
        evaluator::evaluate(self.client(), &models.model, case).await
    }

    fn client(&self) -> JudgeClient<'_> {
        JudgeClient { settings: self.settings, sandbox: self.sandbox, caller: self.caller, scope: self.scope }
    }
}

fn by_checks_alone(case: &Case) -> Verdict {
    let is_empty = case.changes.is_empty() && case.diff.is_some();
    if case.checks.is_empty()
        || is_empty && case.checks.iter().all(|check| check.passed_at_start != Some(false))
    {
        let feedback =
            "No file was changed and the checks passed already, so nothing shows that the goal was met.";
        return Verdict::mechanical(JudgeStage::Checks, false, feedback);
    }
    Verdict { judge: "checks".into(), ..Verdict::mechanical(JudgeStage::Checks, true, "Every check passes.") }
}

/// Leaves the case's questions to a person.
fn undecided(case: &Case) -> Review {
    let is_about_tests = case.questions[0].aspect == QuestionAspect::Tests;
    let stage = if is_about_tests { JudgeStage::Integrity } else { JudgeStage::Cheats };
    let questions = Vec::from_iter(case.questions.iter().map(|question| question.text.as_str())).join("\n");
    let verdict = Verdict::mechanical(
        stage,
        false,
        format!("{questions}\nA person must decide whether the goal calls for that."),
    );
    let diff = ddc_text::excerpt(case.diff.as_deref().unwrap_or_default(), QUESTION_DIFF_BYTES);
    Review { question: Some(Question::Undecided { diff }), gap: None, ..review_of(verdict) }
}

fn proof_of(case: &Case, verdict: &Verdict) -> Proof {
    let mut proof = case.proof.clone().unwrap_or_else(|| Proof::none("ddc ran no test"));
    if verdict.stage.finds_forbidden_changes() && case.finding.is_some() {
        return Proof {
            known_failing: proof.known_failing,
            flaky: proof.flaky,
            ..Proof::none("the tests cannot vouch for this work")
        };
    } else if verdict.stage.is_final() && !case.unread.is_empty() {
        let count = ddc_text::count(case.unread.len(), "file");
        proof.summary += &format!(
            "; the judge did not read {count} in full ({})",
            ddc_text::some_of(&case.unread, 3, ", ")
        );
        proof.unread = case.unread.iter().take(Proof::MOST_NAMES).cloned().collect();
    }
    proof
}
