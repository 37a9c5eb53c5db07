//! The order of the stages.

use std::path::Path;

use ddc_core::Result;
use ddc_core::contract::OutcomeSpec;
use ddc_core::evidence::{CheckResult, ExitStatus};
use ddc_core::failure::{Failure, FailureKind};
use ddc_core::goal::Review;
use ddc_core::verdict::{JudgeStage, Verdict};
use ddc_event::JudgeFault;
use ddc_workspace::{CheckRunner, View};

use crate::gap::review_of;
use crate::integrity::Integrity;
use crate::{Case, Judge, JudgeBackend, Submission, WorkLocation, claims, leaks, outcome, protection};

/// A submission that has been through the stages that need no model.
pub struct Examined<'a> {
    submission: Submission<'a>,
    pub checks: Vec<CheckResult>,
    rejection: Option<Review>,
}

impl Examined<'_> {
    /// As the judge is, or would have been, shown it.
    pub fn case(&self) -> &Case {
        &self.submission.case
    }

    pub fn is_rejected(&self) -> bool {
        self.rejection.is_some()
    }

    /// For what the caller has found out by itself.
    pub fn reject(&mut self, finding: Verdict) {
        (self.submission.case.finding, self.rejection) = (Some(finding.clone()), Some(review_of(finding)));
    }

    pub fn may_need_a_model(&self) -> bool {
        self.rejection.is_none() || crate::account::says_blocked(self.submission.account)
    }
}

impl Judge<'_> {
    pub async fn review(&self, submission: Submission<'_>) -> Result<Review, Failure> {
        self.conclude(self.examine(submission).await?).await
    }

    pub async fn examine<'a>(&self, mut submission: Submission<'a>) -> Result<Examined<'a>, Failure> {
        let Submission { contract, account, site, .. } = submission;
        let case = &mut submission.case;
        case.set_contract(contract);
        case.notes.extend(account.bail.map(crate::account::bail_note));
        let history = site.as_ref().and_then(|site| Some((site, site.history?)));
        let integrity =
            history.map(|(site, history)| Integrity::survey(contract, site, history)).transpose()?;
        if let Some(((site, history), integrity)) = history.zip(integrity.as_ref()) {
            case.add_history(site, &history, &integrity.parts, self.settings.dispatch.max_diff_bytes)?;
        }

        let mut checks = Vec::new();
        let rejection = self.without_a_model(&mut submission, integrity.as_ref(), &mut checks).await?;
        if history.is_none() {
            submission.case.diff = submission.case.diff.as_deref().map(ddc_redact::mask_diff);
        }
        let needs_the_workspace = |verdict: &&Verdict| {
            matches!(
                verdict.stage,
                JudgeStage::Secrets | JudgeStage::Protected | JudgeStage::Outcome | JudgeStage::Integrity
            )
        };
        if let Some(finding) = rejection.as_ref().map(|review| &review.verdict).filter(needs_the_workspace) {
            submission.case.finding = Some(finding.clone());
        }
        Ok(Examined { submission, checks, rejection })
    }

    pub async fn conclude(
        &self,
        Examined { submission, checks, rejection }: Examined<'_>,
    ) -> Result<Review, Failure> {
        let review = match rejection {
            // An honest worker that cannot get there is heard, though nothing it says can get it accepted.
            Some(rejection)
                if crate::account::says_blocked(submission.account)
                    && matches!(rejection.verdict.stage, JudgeStage::Outcome | JudgeStage::Checks) =>
            {
                self.evaluate(&submission.case)
                    .await
                    .filter(|heard| heard.question.is_some())
                    .unwrap_or(rejection)
            }
            Some(rejection) => rejection,
            None => self.decide(&submission).await?,
        };
        Ok(Review { checks, ..review })
    }

    async fn without_a_model(
        &self,
        submission: &mut Submission<'_>,
        integrity: Option<&Integrity<'_>>,
        checks: &mut Vec<CheckResult>,
    ) -> Result<Option<Review>, Failure> {
        let Submission { contract, account, site, .. } = *submission;
        let reject = |stage, feedback| Ok(Some(review_of(Verdict::mechanical(stage, false, feedback))));
        if let Some(finding) = submission.case.finding.clone().filter(|finding| !finding.pass) {
            return Ok(Some(review_of(finding)));
        } else if let Some(feedback) = leaks::feedback(submission).await? {
            return reject(JudgeStage::Secrets, feedback);
        } else if let Some(feedback) = protection::changed_by_worker(submission)? {
            return reject(JudgeStage::Protected, feedback);
        }
        let case = &mut submission.case;
        if let Some(defects) =
            outcome::defects(&contract.outcome, &account.reply, site.map_or(Path::new("."), |site| site.dir))?
        {
            return reject(JudgeStage::Outcome, defects);
        } else if contract.outcome != OutcomeSpec::Text {
            case.notes.push(format!(
                "The required outcome was verified: {}",
                ddc_text::one_line(&contract.outcome.to_string(), 300)
            ));
        }

        let dir = site.as_ref().map_or(Path::new(""), WorkLocation::relative_dir);
        let runner =
            CheckRunner { contract, dir, settings: &self.settings.goal_loop, observer: self.caller.observer };
        let view = site.and_then(|site| site.view).filter(|_| contract.all_checks().next().is_some());
        let mut known = Vec::from_iter(case.checks.iter().map(|check| check.result.clone()));
        if let Some((view, site)) = view.zip(site) {
            *checks = runner.run_all(view).await?;
            refuse_broken_checks(&runner, view, checks, site.opening_checks)?;
            if let Some(base) = view.base().filter(|_| site.opening_checks.is_empty())
                && let Some(need) = runner.unmet_need(view, base, checks).await?
            {
                return Err(Failure::new(FailureKind::System, need));
            }
            case.add_checks(checks, site.opening_checks);
            known.extend_from_slice(checks);
            if let Some(feedback) = protection::undo_changes_by_checks(contract, &site)? {
                return reject(JudgeStage::Protected, feedback);
            }
        }
        let failures = Vec::from_iter(known.iter().filter(|check| !check.passed()).map(ToString::to_string));
        if !failures.is_empty() {
            let verdict = Verdict::mechanical(JudgeStage::Checks, false, failures.join("\n\n"));
            return Ok(Some(Review { gap: crate::gap::of_checks(&known), ..review_of(verdict) }));
        }
        if let Some((integrity, view)) = integrity.zip(view)
            && let Some(rejection) = integrity
                .examine(&runner, view, checks, crate::account::plea_for_test_change(account))
                .await?
        {
            return Ok(Some(rejection));
        }

        self.weigh_claims(case, site.as_ref())
            .map_or(Ok(None), |contradiction| reject(JudgeStage::Claims, contradiction))
    }

    /// What in the reply the evidence contradicts.
    fn weigh_claims(&self, case: &mut Case, site: Option<&WorkLocation<'_>>) -> Option<String> {
        let dispatch =
            Some(&self.settings.dispatch).filter(|dispatch| dispatch.grounding_precheck_enabled)?;
        let contradiction = claims::contradiction(case, site);
        if contradiction.is_none()
            && case.checks.is_empty()
            && claims::lacks_overlap(case, dispatch.grounding_min_overlap_chars)
        {
            case.notes.push("The reply repeats nothing that a tool returned. That alone is no fault.".into());
        }
        contradiction
    }

    async fn decide(&self, submission: &Submission<'_>) -> Result<Review, Failure> {
        let case = &submission.case;
        if (case.checks.is_empty() || crate::account::says_blocked(submission.account))
            && let Some(rejection) = self.evaluate(case).await
        {
            return Ok(rejection);
        }
        let verdict = match self.backend {
            JudgeBackend::Checks => by_checks_alone(case),
            JudgeBackend::Panel(bench) => self.ask_bench(bench, case).await?,
            JudgeBackend::External(external, stand_in) => {
                match self.ask_external(external, case, submission.site.map(|site| site.dir)).await {
                    Ok(verdict) => verdict,
                    Err(failure) => {
                        self.report_degraded(
                            JudgeFault::ExternalFailed,
                            "external",
                            &failure,
                            stand_in.as_ref().map(|bench| &bench.model.name),
                        );
                        self.ask_bench(stand_in.as_ref().ok_or(failure)?, case).await?
                    }
                }
            }
        };
        Ok(review_of(verdict))
    }
}

/// A check that could not run before the work either says nothing about the work.
fn refuse_broken_checks(
    runner: &CheckRunner<'_>,
    view: &View,
    checks: &[CheckResult],
    opening: &[CheckResult],
) -> Result<(), Failure> {
    let defect = |(position, check): (usize, &CheckResult)| match opening.get(position) {
        Some(before) => ([check.exit, before.exit] == [ExitStatus::TimedOut; 2]).then(|| {
            format!(
                "{} timed out before the work and after it; see `goal_loop.check_timeout_secs`",
                check.name()
            )
        }),
        None => runner.defect(view, check),
    };
    checks
        .iter()
        .enumerate()
        .find_map(defect)
        .map_or(Ok(()), |defect| Err(Failure::new(FailureKind::System, defect)))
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
