//! The subcommands that look back at goals.

use ddc_core::goal::{Goal, Status};
use ddc_core::{Result, text};
use ddc_goal::{Point, Record};
use ddc_term::Exit;
use serde_json::json;

use crate::{App, summary};

pub fn list(app: &App, statuses: &[Status], tag: Option<&String>) -> Result<Exit> {
    let mut goals = app.goals()?.list(statuses)?;
    goals.retain(|goal| tag.is_none_or(|tag| goal.setup.tags.contains(tag)));
    if app.common.json {
        goals.iter().for_each(|goal| ddc_term::print_json(&Record::from(goal)));
    } else if goals.is_empty() {
        ddc_term::note("No goals. Start one with `ddc-goal run GOAL`.");
    } else {
        ddc_term::print_table(["ID", "STATUS", "ROUNDS", "SPENT", "GOAL"], goals.iter().map(row));
    }
    Ok(Exit::Yes)
}

fn row(Goal { id, contract, state, .. }: &Goal) -> [String; 5] {
    let status = state
        .pause
        .as_ref()
        .map_or(state.status().to_string(), |pause| format!("{} ({})", state.status(), pause.reason));
    let rounds = format!("{}/{}", state.rounds.len(), state.round_cap);
    [
        id.clone(),
        status,
        rounds,
        state.spend.to_string(),
        text::one_line(contract.goal.lines().next().unwrap_or_default(), 60),
    ]
}

pub fn show(app: &App, id: &str) -> Result<Exit> {
    let goals = app.goals()?;
    let goal = goals.find(id)?;
    let (notes, precedent) = (goals.notes(&goal)?, goals.precedent(&goal)?);
    if app.common.json {
        ddc_term::print_json(&Record { notes, precedent, ..Record::from(&goal) });
    } else {
        summary::story(&goal, &notes, &goals.sub_goals(&goal.state)?, precedent, &app.common).print();
    }
    Ok(Exit::Yes)
}

pub fn diff(app: &App, id: &str, from: Option<Point>, to: Option<Point>) -> Result<Exit> {
    let goals = app.goals()?;
    goals.diff(&goals.find(id)?, from, to, |change, patch| {
        if app.common.json {
            let mut file = json!(change);
            file["patch"] = patch.into();
            ddc_term::print_json(&file);
        } else {
            ddc_term::print_patch(&patch);
            if patch.contains("***") {
                ddc_term::note(&format!(
                    "Where *** stands for a secret in {}, the patch will not apply.",
                    change.path
                ));
            }
        }
    })?;
    Ok(Exit::Yes)
}

pub fn case(app: &App, id: &str, round: Option<Point>) -> Result<Exit> {
    let goals = app.goals()?;
    ddc_term::print_json(&goals.case(&goals.find(id)?, round)?);
    Ok(Exit::Yes)
}

pub fn restore(app: &App, id: &str, point: Point) -> Result<Exit> {
    let goals = app.goals()?;
    let goal = goals.find(id)?;
    let restored = goals.restore(&goal, point)?;
    if app.common.json {
        ddc_term::print_json(&restored);
        return Ok(Exit::Yes);
    }
    restored.changes.iter().for_each(|change| ddc_term::print(&change.to_string()));
    for path in &restored.not_restored {
        ddc_term::print(&format!("too large to keep, so left as it is: {path}"));
    }
    let undo = app.common.suggest(&format!("ddc-goal restore {} --undo {}", goal.id, restored.undo));
    ddc_term::print(&format!(
        "Restored {}. To undo this: {undo}",
        text::count(restored.changes.len(), "file")
    ));
    Ok(Exit::Yes)
}
