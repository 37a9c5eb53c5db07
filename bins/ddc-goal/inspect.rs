//! The subcommands that look back at goals.

use std::collections::HashMap;

use ddc_core::Result;
use ddc_core::goal::{Goal, Status};
use ddc_report::story::Story;
use ddc_report::{GoalChanges, GoalRecord, LoadedGoal, Precedent};
use ddc_store::HistoryPoint;
use ddc_term::Exit;
use serde_json::json;

use crate::session::Session;

/// Git refuses a patch with an empty hunk, and so never writes a mask into a file or passes one over.
const NOT_FOR_APPLYING: &str = "@@ -0,0 +0,0 @@ masked or shortened above: to apply this, use --exact\n";

pub fn list(session: &Session, statuses: &[Status], tag: Option<&String>) -> Result<Exit> {
    let store = ddc_goal::open_for_reading(&session.home, None)?;
    let away: HashMap<_, _> =
        store.away()?.into_iter().filter_map(|it| Some((it.goal_id, it.run?.workflow))).collect();
    let mut goals = store.list(statuses)?;
    goals.retain(|goal| tag.is_none_or(|tag| goal.setup.tags.contains(tag)));
    if session.common.json {
        for goal in goals {
            let away = away.get(&goal.id).cloned();
            ddc_term::print_json(&GoalRecord { away, ..GoalRecord::from(&LoadedGoal::load(&store, goal)?) });
        }
    } else if goals.is_empty() {
        ddc_term::note("No goals. Start one with `ddc-goal run GOAL`.");
    } else {
        goals.sort_by_key(|goal| {
            goal.state.awaits_upstream
                || goal.state.pause.is_none() && goal.state.permissions.waiting().is_none()
        });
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

pub fn show(session: &Session, id: &str) -> Result<Exit> {
    let store = ddc_goal::open_for_reading(&session.home, Some(id))?;
    let loaded = LoadedGoal::load(&store, store.find(id)?)?;
    let (goal, mut story) = (&loaded.goal, Story::of(&loaded));
    story.record = GoalRecord {
        precedent: Precedent::of(&store, goal)?,
        away: store.remote_workflow(&goal.id)?,
        ..story.record.with_remarks(&store)?
    };
    if session.common.json {
        ddc_term::print_json(&story.record);
        return Ok(Exit::Yes);
    }
    if let Some(workflow) = &story.record.away {
        ddc_term::print(&format!("It is away, as {workflow}. This is how it left."));
    }
    ddc_term::story::in_full(&story, &ddc_goal::sub_goals(&store, &goal.state)?, &session.common).print();
    Ok(Exit::Yes)
}

fn find(session: &Session, id: &str) -> Result<Goal> {
    ddc_goal::open_for_reading(&session.home, Some(id))?.find(id)
}

pub fn diff(
    session: &Session,
    id: &str,
    from: Option<HistoryPoint>,
    to: Option<HistoryPoint>,
) -> Result<Exit> {
    GoalChanges::open(&session.home, &find(session, id)?)?.diff(from, to, |change, patch| {
        if session.common.json {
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

pub fn exact_diff(
    session: &Session,
    id: &str,
    from: Option<HistoryPoint>,
    to: Option<HistoryPoint>,
) -> Result<Exit> {
    ddc_term::print_bytes(&GoalChanges::open(&session.home, &find(session, id)?)?.exact_diff(from, to)?)?;
    Ok(Exit::Yes)
}

pub fn case(session: &Session, id: &str, round: Option<HistoryPoint>) -> Result<Exit> {
    let goal = find(session, id)?;
    let case = GoalChanges::open(&session.home, &goal)?.case(round)?;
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
