//! The model that every rendering of a goal is made from.

use std::path::Path;

use ddc_core::contract::Criterion;
use ddc_core::evidence::CheckResult;
use ddc_core::goal::{Delivery, Goal, GoalStage, Review, Work};
use ddc_core::proof::Proof;
use ddc_core::verdict::{CriterionVerdict, Verdict};
use ddc_store::GoalHistory;
use serde::Serialize;
use serde_with::skip_serializing_none;

use crate::record::{GoalRecord, LoadedGoal};
use crate::story::next_steps::next_steps;
use crate::story::standing::Standing;

#[derive(Serialize)]
pub struct Story<'a> {
    /// The contract, the status, the spend and the changed files, as `--json` prints them.
    pub record: GoalRecord<'a>,
    pub standing: Standing,
    /// Why the goal stands so, where its standing does not say it all.
    pub reason: Option<String>,
    pub findings: Findings<'a>,
    /// What the last verdict rests on, unless there is later work.
    pub proof: Option<&'a Proof>,
    /// The last is unjudged if work is under way or waits for its verdict.
    pub rounds: Vec<RoundStory<'a>>,
    /// The worker's latest report on each criterion.
    pub self_report: Option<String>,
    /// Where the commands run.
    pub dir: &'a Path,
    /// What has become of the result, one sentence each.
    pub delivery: Vec<String>,
    /// What has kept the result from arriving, one sentence each.
    pub delivery_problems: Vec<String>,
    pub next_steps: Vec<(String, &'static str)>,
    pub is_pruned: bool,
}

/// How each check and criterion came out in the latest round that got as far as being checked.
#[derive(Serialize)]
pub struct Findings<'a> {
    /// 0 before there is one.
    pub round: usize,
    /// `None` if that round has been checked and not judged.
    pub verdict: Option<&'a Verdict>,
    /// Whether there is later work, of which these findings say nothing.
    pub is_outdated: bool,
    pub checks: Vec<CheckFinding<'a>>,
    pub criteria: Vec<CriterionFinding<'a>>,
}

#[derive(Serialize)]
pub struct CheckFinding<'a> {
    /// `None` for a hidden check.
    pub command: Option<&'a str>,
    pub pass: Option<bool>,
}

#[derive(Serialize)]
pub struct CriterionFinding<'a> {
    #[serde(flatten)]
    pub criterion: Criterion,
    pub ruling: Option<&'a CriterionVerdict>,
}

#[skip_serializing_none]
#[derive(Serialize)]
pub struct RoundStory<'a> {
    pub number: u32,
    #[serde(skip)]
    pub review: Option<&'a Review>,
    pub verdict: Option<&'a Verdict>,
    /// Of a hidden check, only the exit is here.
    pub checks: Vec<CheckResult>,
    /// `None` while the worker's turn is under way.
    pub reply: Option<&'a str>,
}

impl<'a> Story<'a> {
    pub fn of(loaded: &'a LoadedGoal) -> Self {
        let LoadedGoal { goal, history } = loaded;
        let (standing, reason) = Standing::of(&goal.state);
        let record = GoalRecord::from(loaded);
        let is_under_way = matches!(goal.state.stage, GoalStage::Working { unfinished: None, .. });
        let works = history.works().map(Some).chain(is_under_way.then_some(None));
        let rounds =
            Vec::from_iter(works.zip(1..).map(|(work, number)| RoundStory::of(history, work, number)));
        let findings = Findings::of(loaded, rounds.len());
        Self {
            proof: findings
                .verdict
                .filter(|_| !findings.is_outdated)
                .and_then(|verdict| verdict.proof.as_deref()),
            standing,
            reason,
            findings,
            rounds,
            self_report: record.criteria_ledger.lines(),
            dir: &goal.setup.dir,
            delivery: delivery(goal, record.worktree.as_deref()),
            delivery_problems: delivery_problems(goal),
            next_steps: next_steps(goal),
            is_pruned: goal.state.is_pruned,
            record,
        }
    }

    /// The goal's first line.
    pub fn title(&self) -> String {
        ddc_text::one_line(self.record.goal.lines().next().unwrap_or_default(), 120)
    }
}

impl<'a> Findings<'a> {
    fn of(
        LoadedGoal { goal: Goal { contract, state, .. }, history }: &'a LoadedGoal,
        rounds_begun: usize,
    ) -> Self {
        let round = state.rounds.len() + usize::from(state.evidence.is_some());
        let verdict = history.last_verdict().filter(|_| state.evidence.is_none());
        let check = |(position, command): (usize, &'a String)| CheckFinding {
            command: (position < contract.checks.len()).then_some(command),
            pass: history.checks_of_round(round).get(position).map(CheckResult::passed),
        };
        let criterion = |criterion: Criterion| CriterionFinding {
            ruling: verdict
                .and_then(|verdict| verdict.criteria.iter().find(|ruling| ruling.id == criterion.id)),
            criterion,
        };
        Self {
            round,
            verdict,
            is_outdated: rounds_begun > round,
            checks: contract.all_checks().enumerate().map(check).collect(),
            criteria: contract.numbered_criteria().into_iter().map(criterion).collect(),
        }
    }

    /// Leaves every check and criterion open if there is later work, so that no reviewer takes them for that work's.
    pub fn forget_if_outdated(&mut self) {
        if self.is_outdated {
            self.checks.iter_mut().for_each(|check| check.pass = None);
            self.criteria.iter_mut().for_each(|criterion| criterion.ruling = None);
        }
    }
}

impl<'a> RoundStory<'a> {
    fn of(history: &'a GoalHistory, work: Option<&'a Work>, number: u32) -> Self {
        let review = history.rounds.get(number as usize - 1).map(|round| &round.review);
        Self {
            number,
            review,
            verdict: review.map(|review| &review.verdict),
            checks: history
                .checks_of_round(number as usize)
                .iter()
                .map(CheckResult::redacted_if_hidden)
                .collect(),
            reply: work.map(|work| work.account.reply.as_str()),
        }
    }
}

fn delivery(Goal { setup, state, .. }: &Goal, worktree: Option<&Path>) -> Vec<String> {
    let Delivery { applied, branch, pull_request, .. } = &state.delivery;
    let sentences = [
        worktree.map(|folder| format!("In the worktree {}", folder.display())),
        applied.then(|| format!("Applied to {}", setup.target_root().display())),
        branch.as_ref().map(|branch| format!("Committed on {branch}")),
        pull_request.as_ref().map(|address| format!("Pull request: {address}")),
    ];
    sentences.into_iter().flatten().collect()
}

fn delivery_problems(Goal { setup, state, .. }: &Goal) -> Vec<String> {
    let is_held_back = setup.origin.is_none() && state.pending_since().is_some();
    let sentences = [
        is_held_back.then(|| "The latest work is not in your tree".to_owned()),
        state.delivery.not_committed.as_ref().map(|reason| format!("Not committed: {reason}")),
    ];
    sentences.into_iter().flatten().collect()
}
