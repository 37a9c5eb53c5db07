//! Splitting a goal into sub-goals.

use ddc_core::Result;
use ddc_core::contract::{Contract, OutcomeSpec};
use ddc_core::failure::Failure;
use ddc_core::goal::{GoalPolicy, Input, Limits, Setup, State, SubGoal};
use ddc_core::usage::Cap;
use ddc_event::{Event, Recorder};
use ddc_judge::JudgeBackend;
use serde::Deserialize;

use super::Stages;
use crate::NewGoal;
use crate::draft::move_to_worktree;

const SPLIT: &str = include_str!("../prompts/split.txt");
const SCHEMA: &str = include_str!("../prompts/split.schema.json");
const CONTEXT_BYTES: usize = 8_000;

#[derive(Deserialize)]
struct Split {
    sub_goals: Vec<SubGoal>,
}

impl Stages<'_> {
    /// A part could meet neither an outcome spec nor the whole's checks, and a team splits the work itself.
    pub(super) fn should_split(&self, state: &State) -> bool {
        self.kit.settings.goal_loop.planner_enabled
            && state.sub_goals.is_none()
            && state.works().next().is_none()
            && state.charter.parent.is_none()
            && self.goal.setup.team.is_none()
            && self.contract.outcome == OutcomeSpec::Text
            && !matches!(self.kit.crew.backend, JudgeBackend::Checks)
    }

    /// Whatever goes wrong, the goal is simply done whole.
    pub(super) async fn split(&self, state: &State) -> Result<Input, Failure> {
        let schema = serde_json::from_str(SCHEMA).expect("the schema is JSON");
        let timeout = self.kit.settings.dispatch.panel_timeout_secs.0;
        let reply = self.kit.consult(SPLIT, Some(&schema), timeout, self.goal, state, self.journal).await;
        let read = |reply: String| {
            let Split { sub_goals } = serde_json::from_str(ddc_judge::json_object_in(&reply)?)
                .map_err(|error| error.to_string())?;
            SubGoal::order(&sub_goals).map(|_| sub_goals)
        };
        let mut sub_goals =
            reply.map_err(|failure| failure.to_string()).and_then(read).unwrap_or_else(|reason| {
                self.journal.record(Event::PlanDiscarded { reason: ddc_text::one_line(&reason, 300) });
                vec![]
            });
        if sub_goals.len() == 1 {
            sub_goals.clear();
        }
        for part in &mut sub_goals {
            part.id = self.goals.store.unused_id()?;
        }
        Ok(Input::GoalSplit { sub_goals })
    }

    /// Those that an earlier driver has created are left as they are.
    pub(super) fn create_sub_goals(&self, state: &State, plan: &[SubGoal]) -> Result<()> {
        for part in SubGoal::order(plan).unwrap_or_default().into_iter().map(|position| &plan[position]) {
            if self.goals.store.get(&part.id)?.is_some() {
                continue;
            }
            let non_goals = part.non_goals.iter().map(|non_goal| format!("\nNon-goal: {non_goal}"));
            // An excerpt is masked, and the worker may need a secret that the goal gives.
            let whole = Some(self.contract.goal.clone()).filter(|goal| goal.len() <= CONTEXT_BYTES);
            let goal = format!(
                "{}{}\n\nThis is one part of the goal below. Others do the rest, so do only this part.\n{}",
                part.goal,
                String::from_iter(non_goals),
                whole.unwrap_or_else(|| ddc_text::excerpt(&self.contract.goal, CONTEXT_BYTES))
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
                GoalPolicy { parent: Some(self.goal.id.clone()), plan_first: false, ..state.charter.clone() };
            let limits = Limits { cap: Cap::default(), ..state.limits };
            let plan = NewGoal {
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
}
