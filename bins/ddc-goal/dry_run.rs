//! `--dry-run`: the goals as they were understood.

use ddc_core::Result;
use ddc_goal::{GoalDraft, NewGoal, PlanDraft, Request};
use ddc_term::{Exit, Page, Tone};
use serde_json::{Value, json};

use crate::session::Session;

pub async fn print(session: &Session, request: Request) -> Result<Exit> {
    let source = match request {
        Request::Plan(source) => source,
        Request::Goal(flags) => {
            let goal = GoalDraft::of_one_goal(*flags).await?.with_settings(&session.home)?;
            print_goal(session, &goal, "Goal", json!({"after": goal.setup.after}));
            return Ok(Exit::Yes);
        }
    };
    let draft = PlanDraft::of(&source, &session.home)?;
    for task in &draft.tasks {
        let facts = json!({"task": task.number, "label": task.source.label, "after": task.after, "needs_person": task.source.needs_person});
        let after = ddc_text::some_of(&task.after, 10, ", ");
        let remark = match () {
            () if task.source.needs_person => ", left for a person".to_owned(),
            () if after.is_empty() => String::new(),
            () => format!(", after {after}"),
        };
        print_goal(session, &task.goal, &format!("Task {}{remark}", task.number), facts);
    }
    let finished = source.plan.tasks.len() - draft.tasks.len();
    ddc_term::note(&format!(
        "{} open, and {finished} finished. Nothing was stored.",
        ddc_text::count(draft.tasks.len(), "task")
    ));
    Ok(Exit::Yes)
}

fn print_goal(session: &Session, NewGoal { contract, .. }: &NewGoal, heading: &str, mut facts: Value) {
    if session.common.json {
        (facts["goal"], facts["criteria"], facts["checks"]) =
            (json!(contract.goal), json!(contract.criteria), json!(contract.checks));
        facts.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
        return ddc_term::print_json(&facts);
    }
    let mut page = Page::default();
    page.line(Tone::Heading, &format!("{heading}:"), contract.goal.lines().next().unwrap_or_default());
    contract.criteria.iter().for_each(|criterion| page.marked(None, criterion));
    contract.checks.iter().for_each(|check| page.marked(None, &format!("check: {check}")));
    page.print();
}
