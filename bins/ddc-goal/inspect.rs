//! The subcommands that look back at goals.

use std::collections::HashMap;

use ddc_core::Result;
use ddc_core::goal::{Goal, Status};
use ddc_goal::{GoalRecord, HistoryPoint};
use ddc_term::Exit;
use serde_json::json;

use crate::{App, summary};

/// Git refuses a patch with an empty hunk, and so never writes a mask into a file or passes one over.
const NOT_FOR_APPLYING: &str = "@@ -0,0 +0,0 @@ masked or shortened above: to apply this, use --exact\n";

pub fn list(app: &App, statuses: &[Status], tag: Option<&String>) -> Result<Exit> {
    let all = app.goals()?;
    let away: HashMap<_, _> = all
        .store()
        .away()?
        .into_iter()
        .filter_map(|posting| Some((posting.goal_id, posting.trip?.workflow)))
        .collect();
    let mut goals = all.list(statuses)?;
    goals.retain(|goal| tag.is_none_or(|tag| goal.setup.tags.contains(tag)));
    if app.common.json {
        goals.iter().for_each(|goal| {
            ddc_term::print_json(&GoalRecord { away: away.get(&goal.id).cloned(), ..GoalRecord::from(goal) })
        });
    } else if goals.is_empty() {
        ddc_term::note("No goals. Start one with `ddc-goal run GOAL`.");
    } else {
        ddc_term::print_table(
            ["ID", "STATUS", "ROUNDS", "SPENT", "GOAL"],
            goals.iter().map(|goal| row(goal, away.contains_key(&goal.id))),
        );
    }
    Ok(Exit::Yes)
}

fn row(Goal { id, contract, state, .. }: &Goal, is_away: bool) -> [String; 5] {
    let remark =
        state.pause.as_ref().map(|pause| pause.reason.to_string()).or(is_away.then(|| "away".into()));
    let status = remark.map_or(state.status().to_string(), |remark| format!("{} ({remark})", state.status()));
    let rounds = format!("{}/{}", state.rounds.len(), state.round_cap);
    [
        id.clone(),
        status,
        rounds,
        state.spend.to_string(),
        ddc_text::one_line(contract.goal.lines().next().unwrap_or_default(), 60),
    ]
}

pub fn show(app: &App, id: &str) -> Result<Exit> {
    let goals = app.goals()?;
    let goal = goals.find(id)?;
    let record = GoalRecord {
        precedent: goals.precedent(&goal)?,
        away: goals.whereabouts(&goal.id)?,
        ..goals.record(&goal)?
    };
    if app.common.json {
        ddc_term::print_json(&record);
    } else {
        record.away.iter().for_each(|workflow| {
            ddc_term::print(&format!("It is away, as {workflow}. This is how it left."))
        });
        summary::story(&goal, &record, &goals.sub_goals(&goal.state)?, &app.common).print();
    }
    Ok(Exit::Yes)
}

pub fn diff(app: &App, id: &str, from: Option<HistoryPoint>, to: Option<HistoryPoint>) -> Result<Exit> {
    let goals = app.goals()?;
    goals.diff(&goals.find(id)?, from, to, |change, patch| {
        if app.common.json {
            let mut file = json!(change);
            file["patch"] = patch.text.into();
            ddc_term::print_json(&file);
        } else {
            ddc_term::print_patch(&patch.text);
            if !patch.is_faithful {
                ddc_term::print_patch(NOT_FOR_APPLYING);
            }
        }
    })?;
    Ok(Exit::Yes)
}

pub fn exact_diff(app: &App, id: &str, from: Option<HistoryPoint>, to: Option<HistoryPoint>) -> Result<Exit> {
    let goals = app.goals()?;
    ddc_term::print_bytes(&goals.exact_diff(&goals.find(id)?, from, to)?)?;
    Ok(Exit::Yes)
}

pub fn case(app: &App, id: &str, round: Option<HistoryPoint>) -> Result<Exit> {
    let goals = app.goals()?;
    let goal = goals.find(id)?;
    let case = goals.case(&goal, round)?;
    if let Some(number) =
        case.round.filter(|number| round.is_none() && goal.state.works().count() > *number as usize)
    {
        ddc_term::note(&format!(
            "This is round {number}. The work since is not in it, and has not been checked."
        ));
    }
    ddc_term::print_json(&case);
    Ok(Exit::Yes)
}

pub fn restore(app: &App, id: &str, point: HistoryPoint) -> Result<Exit> {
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
        ddc_text::count(restored.changes.len(), "file")
    ));
    Ok(Exit::Yes)
}
