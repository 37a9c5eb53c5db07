//! What the worker is told. What stays the same comes first, so that providers can cache it.

use ddc_config::{LedgerMode, Settings};
use ddc_core::contract::{Contract, OutcomeSpec};
use ddc_core::goal::{Goal, PlanState, Round, State};
use ddc_core::verdict::JudgeStage;
use ddc_store::{CriteriaLedger, GoalHistory};
use ddc_template::prompt;
use serde_json::json;

const MOST_ITEMS: usize = 6;
const ITEM_CHARACTERS: usize = 120;

pub struct Briefing<'a> {
    pub goal: &'a Goal,
    /// The goal's contract, with its secrets.
    pub contract: &'a Contract,
    pub settings: &'a Settings,
    pub state: &'a State,
    pub history: &'a GoalHistory,
    pub soul: Option<&'a str>,
    /// The operator's directions, with their secrets.
    pub directions: &'a [String],
    /// Advice from the round's forecast.
    pub advice: &'a [String],
    /// What the earlier tasks of the goal's plan did.
    pub earlier_work: Option<&'a str>,
}

impl Briefing<'_> {
    pub fn system(&self) -> String {
        let variables = json!({"risk_boundary": self.settings.dispatch.risk_boundary, "soul": self.soul});
        prompt::render(include_str!("../prompts/system.jinja"), variables)
    }

    /// `team_plan` is what a planner drew up before the gate left the round to one worker.
    pub fn for_one_worker(&self, team_plan: Option<&str>) -> String {
        self.task(true, team_plan)
    }

    /// No member answers for the whole goal, so none is asked to report on it.
    pub fn for_a_team(&self) -> String {
        self.task(false, None)
    }

    fn task(&self, is_alone: bool, team_plan: Option<&str>) -> String {
        let Self { contract, state, history, .. } = self;
        let (schema, files) = match &contract.outcome {
            OutcomeSpec::Text => (None, None),
            OutcomeSpec::Json(schema) => (Some(schema.to_string()), None),
            OutcomeSpec::Files(globs) => (None, Some(globs)),
        };
        let has_ledger = is_alone && self.settings.goal_loop.criteria_ledger != LedgerMode::Off;
        let hypotheses = history.rounds.iter().rev().find_map(|round| round.work.account.hypotheses.clone());
        let earlier = &state.rounds[state.rounds.len().saturating_sub(MOST_ITEMS)..];
        let excluded = earlier.iter().map(|round| round.review.gist.clone());
        let last = history.rounds.last();
        let variables = json!({
            "goal": contract.goal,
            "short_goal": ddc_text::one_line(&contract.goal, ITEM_CHARACTERS),
            "has_criteria": !contract.criteria.is_empty(),
            "criteria": contract.numbered_criteria(),
            "checks": contract.checks,
            "has_hidden_checks": !contract.hidden_checks.is_empty(),
            "known_failures": contract.known_failures,
            "prove": contract.prove,
            "protect": contract.protect,
            "allow_edit": contract.allow_edit,
            "schema": schema,
            "files": files,
            "has_ledger": has_ledger,
            "ledger": CriteriaLedger::of(self.goal, history).lines().filter(|_| has_ledger),
            "plan": if let PlanState::Drafted(plan) = &state.plan { Some(plan) } else { None },
            "directions": self.directions,
            "task": self.goal.setup.task,
            "earlier_work": self.earlier_work,
            "earlier_attempt": state.worktree_base.as_ref().and_then(|base| base.earlier_attempt.as_ref()).map(|(_, note)| note),
            "advice": self.advice,
            "is_alone": is_alone,
            "team_plan": team_plan,
            "round": state.round(),
            "round_cap": state.round_cap,
            "facts": list('-', last.into_iter().flat_map(|round| self.facts(round)).take(MOST_ITEMS)),
            "hypotheses": list('-', hypotheses.unwrap_or_default()),
            "excluded": list('-', excluded) + &list('!', last.into_iter().flat_map(|round| self.hints(round))),
            "feedback": history.last_verdict().map(|verdict| &verdict.feedback),
            "failing": Vec::from_iter(history.opening_checks.iter().filter(|check| !check.passed()).map(ToString::to_string)),
        });
        prompt::render(include_str!("../prompts/task.jinja"), variables)
    }

    /// What ddc itself saw to be right, so that the worker leaves it alone.
    fn facts(&self, round: &Round) -> Vec<String> {
        let verdict = &round.review.verdict;
        let has_outcome =
            self.contract.outcome != OutcomeSpec::Text && verdict.stage.runs_after(JudgeStage::Outcome);
        let outcome = (has_outcome && round.review.question.is_none())
            .then(|| "The required outcome is met.".to_owned());
        let passing = round
            .review
            .checks
            .iter()
            .filter(|check| check.passed() && !check.hidden && !verdict.stage.finds_forbidden_changes());
        let checks =
            passing.map(|check| format!("`{}` passes.", ddc_text::one_line(&check.command, ITEM_CHARACTERS)));
        let criteria = verdict
            .criteria
            .iter()
            .filter(|ruling| ruling.pass)
            .map(|ruling| format!("{} is met.", ruling.id));
        outcome.into_iter().chain(checks).chain(criteria).collect()
    }

    /// Advice only: none of it ever rejects a round.
    fn hints(&self, round: &Round) -> Vec<String> {
        let account = &round.work.account;
        let streak = account.streak.as_ref().filter(|_| self.settings.goal_loop.tool_streak_advisory);
        let hints = [
            self.state.is_oscillating().then(|| {
                "You have done the same thing before, with the same result. Try another way.".to_owned()
            }),
            account.bail.map(ddc_judge::account::bail_note),
            streak.map(ddc_judge::account::streak_advice),
            account
                .invalid_report
                .as_ref()
                .map(|invalid| format!("Your status report was discarded: {}", invalid.violation)),
        ];
        hints.into_iter().flatten().collect()
    }
}

fn list(mark: char, items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().map(|item| format!("\n{mark} {item}")).collect()
}
