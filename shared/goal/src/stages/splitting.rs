//! A first round that is done by sub-goals: planning them, driving them, and gathering their results.

use std::cell::RefCell;

use ddc_core::contract::{Contract, Outcome};
use ddc_core::event::{Observation, Sink};
use ddc_core::failure::{Failure, FailureKind};
use ddc_core::goal::{Charter, Decision, Goal, Input, Limits, Setup, State, Status, SubGoal};
use ddc_core::usage::Cap;
use ddc_core::{Result, text};
use ddc_judge::Arbiter;
use serde::Deserialize;
use serde_json::json;

use super::Stages;
use crate::draft::move_to_worktree;
use crate::{Leeway, Plan, Shift};

const CONTEXT_BYTES: usize = 8_000;
const REPLY_BYTES: usize = 1_500;

#[derive(Deserialize)]
struct Split {
    sub_goals: Vec<SubGoal>,
}

/// What the sub-goals have come to.
pub(super) enum Gathered {
    /// Their accounts.
    All(String),
    /// What is left for the goal's own worker, since it was given up or could not be merged.
    AllBut(String),
}

impl Stages<'_> {
    /// A part could meet neither an outcome spec nor the whole's checks, and a team splits the work itself.
    pub(super) fn should_split(&self, state: &State) -> bool {
        self.kit.settings.goal_loop.planner_enabled
            && state.sub_goals.is_none()
            && state.works().next().is_none()
            && state.charter.parent.is_none()
            && self.goal.setup.team.is_none()
            && self.contract.outcome == Outcome::Text
            && !matches!(self.kit.crew.arbiter, Arbiter::Checks)
    }

    /// Whatever goes wrong, the goal is simply done whole.
    pub(super) async fn split(&self, state: &State) -> Result<Input, Failure> {
        let list = |items: serde_json::Value| json!({"type": "array", "items": items});
        let object = |fields: serde_json::Value| {
            let names =
                Vec::from_iter(fields.as_object().into_iter().flat_map(|fields| fields.keys().cloned()));
            json!({"type": "object", "properties": fields, "required": names, "additionalProperties": false})
        };
        let string = json!({"type": "string"});
        let part = json!({"goal": string, "criteria": list(string.clone()), "non_goals": list(string.clone()), "depends_on": list(json!({"type": "integer"}))});
        let (schema, timeout) = (
            object(json!({"sub_goals": list(object(part))})),
            self.kit.settings.dispatch.panel_timeout_secs.0,
        );
        let reply = self
            .kit
            .consult(
                include_str!("../prompts/split.txt"),
                Some(&schema),
                timeout,
                self.goal,
                state,
                self.journal,
            )
            .await;
        let read = |reply: String| {
            let Split { sub_goals } = serde_json::from_str(ddc_judge::json_object_in(&reply)?)
                .map_err(|error| error.to_string())?;
            SubGoal::order(&sub_goals).map(|_| sub_goals)
        };
        let mut sub_goals =
            reply.map_err(|failure| failure.to_string()).and_then(read).unwrap_or_else(|reason| {
                self.journal.observe(Observation::PlanDiscarded { reason: text::one_line(&reason, 300) });
                vec![]
            });
        sub_goals.truncate(if sub_goals.len() == 1 { 0 } else { usize::MAX });
        for part in &mut sub_goals {
            part.id = self.goals.store.unused_id()?;
        }
        Ok(Input::GoalSplit { sub_goals })
    }

    /// Returns once every sub-goal has ended. While one is stuck, so is the goal.
    pub(super) async fn gather(&self, state: &State, plan: &[SubGoal]) -> Result<Gathered, Failure> {
        self.create_sub_goals(state, plan)?;
        let given_up = self.set_going(state)?;
        // A stop may have come before there was anything to stop.
        self.goals.end_sub_goals(&self.journal.stored()?)?;
        let (ids, trouble) = (Vec::from_iter(plan.iter().map(|part| part.id.clone())), RefCell::new(None));
        let concluded = |_: &str, result: Result<Goal>| {
            _ = trouble.replace_with(|earlier| earlier.take().or(result.err()))
        };
        let leeway = Leeway { no_sandbox: self.goal.setup.no_sandbox, ..Leeway::default() };
        let shift = Shift {
            only: Some(&ids),
            leeway,
            stays: false,
            watcher: self.journal.watcher,
            concluded: &concluded,
        };
        let lent = self.goals.occupy(-1);
        self.goals.work_shift(&shift, std::future::pending::<()>()).await?;
        drop(lent);
        trouble.take().map_or(Ok(()), Err)?;

        let parts = self.goals.sub_goals(state)?;
        let stuck = Vec::from_iter(
            parts.iter().filter(|part| part.state.status() != Status::Done && !given_up.contains(&part.id)),
        );
        if stuck.is_empty() {
            return Ok(self.merge(&parts)?);
        }
        let lines = stuck.iter().map(|part| {
            let detail = part
                .state
                .pause
                .as_ref()
                .map_or(String::new(), |pause| format!(": {}", text::one_line(&pause.detail, 200)));
            format!("{} is {}{detail}", part.id, part.state.status())
        });
        let is_broken = |part: &&Goal| {
            part.state.pause.as_ref().is_some_and(|pause| pause.reason == ddc_core::goal::PauseReason::Infra)
        };
        let kind = match self.journal.stored()?.spent_flag() {
            Some(_) => FailureKind::OverBudget,
            None if stuck.iter().any(is_broken) => FailureKind::System,
            None => FailureKind::Blocked,
        };
        Err(Failure::new(kind, format!("Not every sub-goal is done.\n{}", Vec::from_iter(lines).join("\n"))))
    }

    fn create_sub_goals(&self, state: &State, plan: &[SubGoal]) -> Result<()> {
        for part in SubGoal::order(plan).unwrap_or_default().into_iter().map(|position| &plan[position]) {
            if self.goals.store.get(&part.id)?.is_some() {
                continue;
            }
            let non_goals = part.non_goals.iter().map(|non_goal| format!("\nNon-goal: {non_goal}"));
            let goal = format!(
                "{}{}\n\nThis is one part of the goal below. Others do the rest, so do only this part.\n{}",
                part.goal,
                String::from_iter(non_goals),
                text::excerpt(&self.contract.goal, CONTEXT_BYTES)
            );
            let contract = Contract {
                goal,
                criteria: part.criteria.clone(),
                checks: vec![],
                hidden_checks: vec![],
                ..self.contract.clone()
            }
            .validated()?;
            let after = part.depends_on.iter().map(|position| plan[*position].id.clone()).collect();
            let mut setup =
                Setup { after, commit: false, unmasked_contract: None, ..self.goal.setup.clone() };
            move_to_worktree(&mut setup, &self.goals.home)?;
            let charter =
                Charter { parent: Some(self.goal.id.clone()), plan_first: false, ..state.charter.clone() };
            let limits = Limits { cap: Cap::default(), ..state.limits };
            let plan = Plan {
                contract,
                setup,
                limits,
                charter,
                settings: self.kit.settings.clone(),
                team: None,
                assignment: None,
            };
            self.goals.create(Some(part.id.clone()), plan, self.journal.watcher).map(drop)?;
        }
        Ok(())
    }

    /// Carrying on with the goal carries on with its paused parts. Returns those that have been given up.
    fn set_going(&self, state: &State) -> Result<Vec<String>> {
        self.goals.notice_deaths()?;
        let mut given_up = Vec::new();
        for Goal { id, setup, state: part, .. } in self.goals.sub_goals(state)? {
            let is_lost = matches!(part.status(), Status::Failed | Status::Cancelled)
                || setup.after.iter().any(|upstream| given_up.contains(upstream));
            let decision = if is_lost { Decision::Cancel } else { Decision::Retry { cap: Cap::default() } };
            let _ = self.goals.store.apply(&id, Input::OperatorDecision(decision))?;
            given_up.extend(is_lost.then_some(id));
        }
        Ok(given_up)
    }

    fn merge(&self, parts: &[Goal]) -> Result<Gathered> {
        let (mut accounts, mut left) = (Vec::new(), Vec::<&Goal>::new());
        for part in parts {
            let is_usable = part.state.status() == Status::Done
                && !left.iter().any(|left| part.setup.after.contains(&left.id));
            if !part.state.delivery.applied {
                if !is_usable || !self.goals.bring(&self.workspace, std::slice::from_ref(part))?.is_empty() {
                    left.push(part);
                    continue;
                }
                self.goals.mark_applied(part)?;
            }
            let reply = part.state.works().last().map_or("", |work| &work.account.reply);
            accounts.push(format!("Sub-goal: {}\n{}", title(part), text::excerpt(reply, REPLY_BYTES)));
        }
        let describe = |part: &&Goal| format!("- {} ({})\n", title(part), part.contract.criteria.join("; "));
        Ok(if left.is_empty() {
            Gathered::All(accounts.join("\n\n"))
        } else {
            Gathered::AllBut(left.iter().map(describe).collect())
        })
    }
}

fn title(part: &Goal) -> &str {
    part.contract.goal.lines().next().unwrap_or_default()
}
