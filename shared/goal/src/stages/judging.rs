//! Bringing a round before the judge.

use ddc_agent::CallScope;
use ddc_config::LedgerMode;
use ddc_core::Result;
use ddc_core::evidence::CheckResult;
use ddc_core::failure::Failure;
use ddc_core::goal::{Baseline, Evidence, Input, Review, Round, State, Work};
use ddc_core::ledger::CriteriaLedger;
use ddc_core::verdict::{JudgeStage, Verdict};
use ddc_judge::{Case, Judge, JudgeBackend, Submission, WorkHistory, WorkLocation};
use ddc_workspace::{Comparison, FileChange};

use super::landing::Landing;
use super::{Stages, runner};
use crate::delivery::listed;
use crate::history::turns;

const FEEDBACK_BYTES: usize = 1_500;
/// A person who never stops typing must not keep a goal from ending.
const MOST_RECHECKS: u8 = 3;

impl Stages<'_> {
    pub(super) async fn judge(
        &mut self,
        state: &State,
        baseline: &Baseline,
        work: &Work,
    ) -> Result<Input, Failure> {
        match self.land(state, work.clone()).await? {
            Landing::Held(_, hold) => return Ok(*hold),
            Landing::Done(landed) if landed != *work => return Ok(Input::WorkAmended(landed)),
            Landing::Done(_) => {}
        }
        self.view.note_work()?;
        let review = self.review(state, baseline, work).await;
        self.view.begin_turn()?;
        self.view.confine_after_others()?;
        let is_in_the_tree =
            self.tree.is_some() && work.pending_since.is_none() && !self.has_left_the_branch(state).await;
        if is_in_the_tree {
            self.settled = Some(self.land_by_products(work.after).await?);
        }
        let mut review = match review? {
            Ok(review) => review,
            Err(evidence) => return Ok(Input::VerdictDeferred(evidence)),
        };
        let overtaken = std::mem::take(&mut self.passes_overtaken);
        if review.verdict.pass
            && overtaken < MOST_RECHECKS
            && let Some(now) = self.settled
        {
            let edits = self.edits_since(work, now)?;
            if !edits.is_empty() {
                self.journal.watcher.notice(&format!(
                    "You have changed {} meanwhile, so the work is checked again.",
                    listed(&edits)
                ));
                let now = self.catch_up(state, now).await?;
                self.passes_overtaken = overtaken + 1;
                return Ok(Input::WorkAmended(self.rebased(state, work.clone(), now)?));
            }
        } else if !review.verdict.pass && overtaken > 0 {
            let why = "The work passed by itself, and fails with what you have changed meanwhile. Resume when your tree is ready.";
            return Ok(Input::WorkHeld { detail: format!("{why}\n{}", review.gist(300)), is_loss: false });
        }
        if review.verdict.pass {
            self.archive_artifacts(state)?;
        } else {
            work.remarks.iter().for_each(|remark| review.verdict.feedback += &format!("\n\n{remark}"));
        }
        if self.goal.setup.team.is_some() {
            self.record_role_outcomes(state.round(), review.verdict.pass)?;
        }
        let round = Round { work: work.clone(), review };
        self.goals.learn(self.goal, state.round(), &round, self.journal)?;
        Ok(Input::Verdict(round.review))
    }

    /// Gives the evidence alone if the verdict is left to somebody else.
    async fn review(
        &self,
        state: &State,
        baseline: &Baseline,
        work: &Work,
    ) -> Result<Result<Review, Evidence>, Failure> {
        let (id, setup, workspace) = (self.goal.id.as_str(), &self.goal.setup, self.view.workspace());
        let turns = Vec::from_iter(turns(state));
        let (changes, has_approval) = (&workspace.compare_work(&turns)?, state.approved_rounds > 0);
        let unapproved =
            if has_approval { &workspace.compare_work(&turns[state.approved_rounds..])? } else { changes };
        let secrets = &self.user_secrets(&turns)?;
        let history = WorkHistory {
            workspace,
            start: turns[0].before,
            end: work.after,
            changes,
            unapproved,
            has_approval,
            secrets,
        };

        let mut calls = Vec::new();
        for id in state.sub_goals.iter().flatten().map(|part| part.id.as_str()).chain([id]) {
            calls.extend(self.goals.tool_calls(id, 1)?);
        }
        let has_ledger = self.kit.settings.goal_loop.criteria_ledger != LedgerMode::Off;
        let case = Case {
            previous_feedback: state
                .last_panel_feedback()
                .map(|feedback| ddc_text::excerpt(feedback, FEEDBACK_BYTES)),
            self_report: CriteriaLedger::of(id, self.contract.numbered_criteria(), state)
                .lines()
                .filter(|_| has_ledger),
            notes: work.remarks.clone(),
            artifact_receipts: work.receipts.clone(),
            ..Case::of_reply(&work.account.reply, &calls)
        };
        // What must be delivered is looked for where it is delivered to.
        let root = self
            .tree
            .as_ref()
            .filter(|_| work.pending_since.is_none())
            .map_or(self.view.root(), |tree| tree.root());
        let dir = &std::path::PathBuf::from_iter(root.iter().chain(setup.relative_dir()));
        let site = WorkLocation {
            root,
            dir,
            view: Some(&self.view),
            opening_checks: &baseline.checks,
            history: Some(history),
        };
        let judge = Judge {
            backend: &self.kit.crew.backend,
            settings: &self.kit.settings,
            sandbox: &self.kit.sandbox,
            caller: self.journal.caller(),
            home: self.goals.home.dir(),
            scope: CallScope::of_round(id, state.round()),
        };
        let mut examined = judge
            .examine(Submission { contract: &self.contract, account: &work.account, case, site: Some(site) })
            .await?;
        if setup.commit
            && !examined.is_rejected()
            && let Some(finding) = self.needs_ignored_files(changes, work).await?
        {
            examined.reject(finding);
        }
        let case =
            workspace.keep_private(ddc_redact::masked_json(examined.case()).to_string().into_bytes())?;
        let evidence = Evidence { case, checks: examined.checks.iter().map(CheckResult::discreet).collect() };
        if self.kit.defers_verdict {
            return Ok(Err(evidence));
        } else if examined.may_need_a_model() && !matches!(judge.backend, JudgeBackend::Checks) {
            // The judge may never answer, and another can then be asked.
            self.journal.apply(Input::EvidenceGathered(evidence))?;
        }
        if matches!(judge.backend, JudgeBackend::External(..)) && root == self.view.root() {
            self.view.show_overlays_as_links();
        }
        Ok(Ok(Review { case: Some(case), ..judge.conclude(examined).await? }))
    }

    /// The rejection, if the checks pass only with files of the worker's that the commit would lack.
    async fn needs_ignored_files(&self, changes: &Comparison, work: &Work) -> Result<Option<Verdict>> {
        let workspace = self.view.workspace();
        let (_, left_out) = workspace.ignored_work(changes, work.after)?;
        if left_out.is_empty() || self.contract.all_checks().next().is_none() {
            return Ok(None);
        }
        let now = workspace.snapshot(work.after)?;
        let without = workspace.edited(now, left_out.iter().map(FileChange::reversed).collect())?;
        // Whoever gets the commit runs the setup, which may well build those files.
        let mut contract = self.contract.clone();
        contract.checks.splice(..0, contract.setup.clone());
        let runner = runner(&contract, self.goal.setup.relative_dir(), &self.kit.settings, self.journal);
        let failure =
            runner.run_all_on(&self.view, now, without).await?.into_iter().find(|check| !check.passed());
        let names = listed(&Vec::from_iter(left_out.into_iter().map(|change| change.path)));
        Ok(failure.map(|failure| {
            let advice = "If they are sources, move them or take them out of .gitignore. If they are built, have the tests build them.";
            let feedback = format!("The checks need files that git ignores, which the commit would lack: {names}\n{advice}\nWithout them: {failure}");
            Verdict::mechanical(JudgeStage::Integrity, false, feedback)
        }))
    }
}
