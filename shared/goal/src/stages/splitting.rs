//! Splitting a goal into sub-goals.

use ddc_core::Result;
use ddc_core::contract::{Contract, OutcomeSpec};
use ddc_core::failure::Failure;
use ddc_core::goal::{GoalPolicy, Input, Limits, Setup, State, SubGoal};
use ddc_core::usage::Cap;
use ddc_event::{Event, Recorder};
use ddc_judge::JudgeBackend;
use serde::Deserialize;

use crate::delivery::worktrees::move_to_worktree;
use crate::intake::creating::create_goal;
use crate::intake::new_goal::NewGoal;
use crate::stages::context::StageContext;

const SPLIT: &str = include_str!("../prompts/split.txt");
const SCHEMA: &str = include_str!("../prompts/split.schema.json");
const CONTEXT_BYTES: usize = 8_000;

#[derive(Deserialize)]
struct SplitReply {
    sub_goals: Vec<SubGoal>,
}

/// A goal is not split if only an outcome spec or its checks can decide it, since a sub-goal has neither. A team
/// splits the work itself.
pub fn should_split(context: &StageContext<'_>, state: &State) -> bool {
    context.run.settings.goal_loop.planner_enabled
        && state.sub_goals.is_none()
        && state.works().next().is_none()
        && state.policy.parent.is_none()
        && context.goal.setup.team.is_none()
        && context.contract.outcome == OutcomeSpec::Text
        && !matches!(context.run.models.judge, JudgeBackend::Checks)
}

/// Whatever goes wrong, the goal is simply done whole.
pub async fn split(context: &StageContext<'_>, state: &State) -> Result<Input, Failure> {
    let schema = serde_json::from_str(SCHEMA).expect("the schema is JSON");
    let timeout = context.run.settings.dispatch.panel_timeout_secs.0;
    let reply = context.utility_model(state).ask(SPLIT, Some(&schema), timeout).await;
    let read = |reply: String| {
        let SplitReply { sub_goals } =
            serde_json::from_str(ddc_judge::json_object_in(&reply)?).map_err(|error| error.to_string())?;
        SubGoal::order(&sub_goals).map(|_| sub_goals)
    };
    let mut sub_goals =
        reply.map_err(|failure| failure.to_string()).and_then(read).unwrap_or_else(|reason| {
            context.journal.record(Event::PlanDiscarded { reason: ddc_text::one_line(&reason, 300) });
            vec![]
        });
    if sub_goals.len() == 1 {
        sub_goals.clear();
    }
    for part in &mut sub_goals {
        part.id = context.home.store.unused_id()?;
    }
    Ok(Input::GoalSplit { sub_goals })
}

/// Sub-goals that an earlier driver has created are left as they are.
pub fn create_sub_goals(context: &StageContext<'_>, state: &State, plan: &[SubGoal]) -> Result<()> {
    for part in SubGoal::order(plan).unwrap_or_default().into_iter().map(|position| &plan[position]) {
        if context.home.store.get(&part.id)?.is_some() {
            continue;
        }
        let non_goals = part.non_goals.iter().map(|non_goal| format!("\nNon-goal: {non_goal}"));
        // An excerpt is masked, and the worker may need a secret that the goal gives.
        let whole = Some(context.contract.goal.clone()).filter(|goal| goal.len() <= CONTEXT_BYTES);
        let goal = format!(
            "{}{}\n\nThis is one part of the goal below. Others do the rest, so do only this part.\n{}",
            part.goal,
            String::from_iter(non_goals),
            whole.unwrap_or_else(|| ddc_text::excerpt(&context.contract.goal, CONTEXT_BYTES))
        );
        let contract = Contract {
            goal,
            criteria: part.criteria.clone(),
            checks: vec![],
            hidden_checks: vec![],
            check_source: None,
            prove: false,
            ..context.contract.clone()
        }
        .validated()?;
        let after = part.depends_on.iter().map(|position| plan[*position].id.clone()).collect();
        let mut setup = Setup {
            after,
            origin: None,
            unmasked_contract: None,
            task: None,
            ..context.goal.setup.without_delivery()
        };
        move_to_worktree(&mut setup, &context.home.home)?;
        let policy =
            GoalPolicy { parent: Some(context.goal.id.clone()), plan_first: false, ..state.policy.clone() };
        let limits = Limits { cap: Cap::default(), ..state.limits };
        let plan = NewGoal {
            contract,
            setup,
            limits,
            policy,
            settings: context.run.settings.clone(),
            team: None,
            assignment: None,
            calls: vec![],
            tells_of_checks: false,
        };
        create_goal(context.home, Some(part.id.clone()), plan, context.journal.watcher).map(drop)?;
    }
    Ok(())
}
