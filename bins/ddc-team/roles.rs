//! Who would fill each role, and who did.

use std::time::Duration;

use ddc_core::Result;
use ddc_core::team::{RoleBinding, TeamSpec};
use ddc_core::usage::Spend;
use ddc_goal::TeamResolution;
use ddc_store::{GoalEvents, Home, RoundTurn, StoreReader};
use ddc_term::{Common, Exit};
use serde_json::json;

use crate::packets;

pub fn validate(home: &Home, agent: Option<&str>, common: &Common) -> Result<Exit> {
    let settings = &home.settings(agent)?;
    let TeamResolution { team, remarks } = ddc_goal::resolve_team(home, settings, None, None)?;
    let spec = match team {
        Ok(spec) => spec,
        Err(refusal) => return packets::refuse(refusal, common),
    };
    let enabled = settings.team.enabled != Some(false);
    if common.wants_json() {
        let mut roles = json!(spec);
        let [fanout, gate] = ["executor_fanout", "gate"]
            .map(|key| roles.as_object_mut().and_then(|roles| roles.shift_remove(key)));
        ddc_term::print_json(&json!({
            "valid": true,
            "enabled": enabled,
            "roles": roles,
            "executor_fanout": fanout,
            "gate": gate,
            "remarks": remarks,
        }));
    } else {
        print_roles(&spec);
        let state = if enabled { "Valid" } else { "Valid, but `team.enabled` is false" };
        ddc_term::print(&format!(
            "{state}. Up to {} at a time.",
            ddc_text::count(spec.executor_fanout, "executor")
        ));
        remarks.iter().for_each(|remark| ddc_term::note(remark));
    }
    Ok(Exit::Yes)
}

fn print_roles(spec: &TeamSpec) {
    let executors = spec.executors().map(|binding| ("executor", binding));
    let others = [("verifier", &spec.verifier)]
        .into_iter()
        .chain(spec.utility.iter().map(|binding| ("utility", binding)));
    let row = |(role, binding): (&str, &RoleBinding)| {
        let effort = binding.effort.map(|effort| effort.to_string()).unwrap_or_default();
        let source = binding.chosen_by.map_or("", |_| " (from the matrix)");
        [role.to_owned(), format!("{}{source}", binding.name()), binding.family.clone(), effort]
    };
    ddc_term::print_table(
        ["ROLE", "MODEL", "FAMILY", "EFFORT"],
        [("planner", &spec.planner)].into_iter().chain(executors).chain(others).map(row),
    );
}

pub fn list(store: &StoreReader, id: &str, common: &Common) -> Result<Exit> {
    let goal = store.find(id)?;
    let turns = GoalEvents::of(store, &goal.id).member_turns()?;
    if common.json {
        turns.iter().for_each(ddc_term::print_json);
    } else if turns.is_empty() {
        ddc_term::note(&format!("No member of a team has had a turn in goal {}.", goal.id));
    } else {
        ddc_term::print_table(
            ["MEMBER", "MODEL", "OUTCOME", "TIME", "SPENT", "PACKETS"],
            turns.iter().map(row),
        );
    }
    Ok(Exit::Yes)
}

fn row(RoundTurn { turn, .. }: &RoundTurn) -> [String; 6] {
    let answered = turn.response_model.as_ref().filter(|model| Some(*model) != turn.request_model.as_ref());
    let asked =
        turn.request_model.iter().fold(turn.runtime.clone(), |runtime, model| format!("{runtime}:{model}"));
    let mut spend = Spend::default();
    spend.charge(turn.usage.unwrap_or_default(), turn.estimated);
    [
        turn.member_id.clone(),
        answered.into_iter().fold(asked, |asked, answered| format!("{asked} ({answered})")),
        turn.summary(),
        ddc_term::clock(Duration::from_millis(turn.millis)),
        turn.usage.map_or("unknown".into(), |_| spend.to_string()),
        ddc_text::some_of(turn.packets.iter().map(|packet| &packet.packet_id), 6, ", "),
    ]
}
