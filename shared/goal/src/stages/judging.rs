//! Having a round judged.

use ddc_agent::CallScope;
use ddc_config::LedgerMode;
use ddc_core::Result;
use ddc_core::evidence::CheckResult;
use ddc_core::failure::Failure;
use ddc_core::goal::{Evidence, Input, Review, Round, State, Work};
use ddc_judge::{Case, Judge, JudgeBackend, JudgedWork, ReviewRequest, TestApproval};
use ddc_store::{CriteriaLedger, GoalEvents, GoalHistory};

use crate::forecasts::save_round_sample;
use crate::measuring::turns;
use crate::paths::listed;
use crate::stages::commit_rules::commit_finding;
use crate::stages::context::StageContext;
use crate::stages::goal_view::{GoalView, Landing};
use crate::stages::team_round::{archive_artifacts, record_role_outcomes};

const FEEDBACK_BYTES: usize = 1_500;
/// A person who never stops typing must not keep a goal from ending.
const MOST_RECHECKS: u8 = 3;

/// `rechecks` counts how often this work has passed on a tree that the operator had changed by then.
pub async fn judge_round(
    context: &StageContext<'_>,
    files: &mut GoalView<'_>,
    state: &State,
    rechecks: &mut u8,
) -> Result<Input, Failure> {
    let history = &context.history(state)?;
    let work = history.unjudged_work.as_ref().expect("a goal in review has work");
    match files.land(state, work.clone()).await? {
        Landing::Held(_, hold) => return Ok(*hold),
        Landing::Done(landed) if landed != *work => return Ok(Input::WorkAmended(landed)),
        Landing::Done(_) => {}
    }
    files.view.note_work()?;
    let review = review(context, files, state, history, work).await;
    files.view.begin_turn()?;
    files.view.restore_overlays()?;
    let is_in_the_tree =
        files.tree.is_some() && work.pending_since.is_none() && !files.has_left_the_branch(state).await;
    if is_in_the_tree {
        files.settled = Some(files.land_by_products(work.after).await?);
    }
    let mut review = match review? {
        Judgement::Given(review) => *review,
        Judgement::Deferred(evidence) => return Ok(Input::VerdictDeferred(evidence)),
    };
    let earlier_rechecks = std::mem::take(rechecks);
    if review.verdict.pass
        && earlier_rechecks < MOST_RECHECKS
        && let Some(now) = files.settled
    {
        let edits = files.edits_since(work, now)?;
        if !edits.is_empty() {
            context.journal.watcher.notice(&format!(
                "You have changed {} meanwhile, so the work is checked again.",
                listed(&edits)
            ));
            let now = files.catch_up(state, now).await?;
            *rechecks = earlier_rechecks + 1;
            return Ok(Input::WorkAmended(files.rebased(state, work.clone(), now)?));
        }
    } else if !review.verdict.pass && earlier_rechecks > 0 {
        let why = "The work passed by itself, and fails with what you have changed meanwhile. Resume when your tree is ready.";
        return Ok(Input::WorkHeld { detail: format!("{why}\n{}", review.gist(300)), is_loss: false });
    }
    if review.verdict.pass {
        archive_artifacts(context, &files.view, state)?;
    } else {
        work.remarks.iter().for_each(|remark| review.verdict.feedback += &format!("\n\n{remark}"));
    }
    if context.goal.setup.team.is_some() {
        record_role_outcomes(context, state.round(), review.verdict.pass)?;
    }
    let round = Round { work: work.clone(), review };
    save_round_sample(&context.home.store, context.goal, state.round(), &round, context.journal)?;
    Ok(Input::Verdict(round.review))
}

enum Judgement {
    Given(Box<Review>),
    /// The verdict is left to somebody else, who is shown this evidence.
    Deferred(Evidence),
}

async fn review(
    context: &StageContext<'_>,
    files: &GoalView<'_>,
    state: &State,
    history: &GoalHistory,
    work: &Work,
) -> Result<Judgement, Failure> {
    let (id, setup, workspace) = (context.goal.id.as_str(), &context.goal.setup, files.view.workspace());
    let turns = Vec::from_iter(turns(state));
    let approval = TestApproval { turns: state.approved_rounds, rewritten_tests: &state.approved_rewrites };
    let mut calls = Vec::new();
    for id in state.sub_goals.iter().flatten().map(|part| part.id.as_str()).chain([id]) {
        calls.extend(GoalEvents::of(&context.home.store, id).tool_calls(1)?);
    }
    let has_ledger = context.run.settings.goal_loop.criteria_ledger != LedgerMode::Off;
    let case = Case {
        previous_feedback: last_panel_feedback(history)
            .map(|feedback| ddc_text::excerpt(feedback, FEEDBACK_BYTES)),
        self_report: CriteriaLedger::of(context.goal, history).lines().filter(|_| has_ledger),
        notes: work.remarks.clone(),
        artifact_receipts: work.receipts.clone(),
        ..Case::of_reply(&work.account.reply, &calls)
    };
    // What must be delivered is looked for where it is delivered to.
    let root = files
        .tree
        .as_ref()
        .filter(|_| work.pending_since.is_none())
        .map_or(files.view.root(), |tree| tree.root());
    let judged = JudgedWork::of_turns(&files.view, &turns, files.project(), approval)?
        .located_at(root, setup.relative_dir())
        .with_opening_checks(&history.opening_checks);
    let judge = Judge {
        backend: &context.run.models.judge,
        settings: &context.run.settings,
        sandbox: &context.run.sandbox,
        caller: context.calls.caller(),
        home: context.home.dir(),
        scope: CallScope::of_round(id, state.round()),
    };
    let request =
        ReviewRequest { contract: &context.contract, account: &work.account, case, work: Some(&judged) };
    let mut examined = judge.gather_evidence(request).await?;
    if setup.commit
        && !examined.is_rejected()
        && let Some(changes) = judged.changes()
        && let Some(finding) = commit_finding(context, files, changes, history, state).await?
    {
        examined.reject(finding);
    }
    let case = workspace
        .snapshots()
        .save_private(ddc_redact::masked_json(examined.case()).to_string().into_bytes())?;
    let evidence =
        Evidence { case, checks: examined.checks.iter().map(CheckResult::redacted_if_hidden).collect() };
    if context.run.defers_verdict {
        return Ok(Judgement::Deferred(evidence));
    } else if examined.may_need_a_model() && !matches!(judge.backend, JudgeBackend::Checks) {
        // The judge may never answer, and another can then be asked.
        context.journal.apply(Input::EvidenceGathered(evidence))?;
    }
    if matches!(judge.backend, JudgeBackend::External(..)) && root == files.view.root() {
        files.view.show_overlays_as_links();
    }
    Ok(Judgement::Given(Box::new(Review { case: Some(case), ..judge.conclude(examined).await? })))
}

/// What the panel last asked for. It is shown that again, so that it does not raise the bar.
fn last_panel_feedback(history: &GoalHistory) -> Option<&str> {
    let mut verdicts = history.rounds.iter().map(|round| &round.review.verdict);
    verdicts.rfind(|verdict| verdict.stage.is_final()).map(|verdict| verdict.feedback.as_str())
}
