//! Bringing a round before the judge.

use ddc_agent::Occasion;
use ddc_core::account::Ledger;
use ddc_core::evidence::CheckResult;
use ddc_core::failure::Failure;
use ddc_core::goal::{Baseline, Evidence, Input, Review, Round, State, Work};
use ddc_core::settings::LedgerMode;
use ddc_core::{secrets, text};
use ddc_judge::{Arbiter, Case, History, Judge, Site, Submission};

use super::Stages;
use crate::history::turns;

const FEEDBACK_BYTES: usize = 1_500;

impl Stages<'_> {
    pub(super) async fn judge(
        &self,
        state: &State,
        baseline: &Baseline,
        work: &Work,
    ) -> Result<Input, Failure> {
        let (id, setup, workspace) = (self.goal.id.as_str(), &self.goal.setup, &self.workspace);
        let turns = Vec::from_iter(turns(state));
        let (changes, has_approval) = (&workspace.compare_work(&turns)?, state.approved_rounds > 0);
        let unapproved =
            if has_approval { &workspace.compare_work(&turns[state.approved_rounds..])? } else { changes };
        let history =
            History { workspace, start: turns[0].before, end: work.after, changes, unapproved, has_approval };

        let mut calls = Vec::new();
        for id in state.sub_goals.iter().flatten().map(|part| part.id.as_str()).chain([id]) {
            calls.extend(self.goals.tool_calls(id, 1)?);
        }
        let has_ledger = self.kit.settings.goal_loop.criteria_ledger != LedgerMode::Off;
        let case = Case {
            previous_feedback: state
                .last_panel_feedback()
                .map(|feedback| text::excerpt(feedback, FEEDBACK_BYTES)),
            self_report: Ledger::of(id, self.contract.numbered_criteria(), state)
                .lines()
                .filter(|_| has_ledger),
            artifact_receipts: work.receipts.clone(),
            ..Case::of_reply(&work.account.reply, &calls)
        };
        let site = Site {
            root: &setup.root,
            dir: &setup.dir,
            opening_checks: &baseline.checks,
            history: Some(history),
        };
        let judge = Judge {
            arbiter: &self.kit.crew.arbiter,
            settings: &self.kit.settings,
            sandbox: &self.kit.sandbox,
            sink: self.journal,
            home: self.goals.home.dir(),
            occasion: Occasion::of_round(id, state.round()),
        };
        let examined = judge
            .examine(Submission { contract: &self.contract, account: &work.account, case, site: Some(site) })
            .await?;
        let case = workspace.keep_private(secrets::masked_json(examined.case()).to_string().into_bytes())?;
        let evidence = Evidence { case, checks: examined.checks.iter().map(CheckResult::discreet).collect() };
        if self.kit.defers_verdict {
            return Ok(Input::VerdictDeferred(evidence));
        } else if examined.may_need_a_model() && !matches!(judge.arbiter, Arbiter::Checks) {
            // The judge may never answer, and another can then be asked.
            self.journal.apply(Input::EvidenceGathered(evidence))?;
        }
        let review = judge.conclude(examined).await?;
        if review.verdict.pass {
            self.archive_artifacts(state)?;
        }
        if setup.team.is_some() {
            self.record_role_outcomes(state.round(), review.verdict.pass)?;
        }
        let round = Round { work: work.clone(), review: Review { case: Some(case), ..review } };
        self.goals.learn(self.goal, state.round(), &round, self.journal)?;
        Ok(Input::Verdict(round.review))
    }
}
