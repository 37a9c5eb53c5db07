//! The dispatch policies.

use serde_json::json;

use crate::support::World;

fn with_roster(policy: &str) -> World {
    let world = World::new();
    world.configure(&format!("[dispatch]\npolicy = '{policy}'"));
    world.put("home/agents/.git/HEAD", "");
    world.put("home/agents/docs/SOUL.md", "Writes manuals.").put("home/agents/rust/SOUL.md", "Writes Rust.");
    world
}

#[test]
fn round_robin_rotates_by_first_tag_and_keeps_a_named_agent() {
    let world = with_roster("round_robin");
    for more in [&[][..], &["--tag", "x"], &["--agent", "docs"], &[], &[], &["--tag", "x"]] {
        world.add(&[&["Work"], more].concat());
    }
    assert_eq!(world.all("agent"), json!(["docs", "docs", "docs", "rust", "docs", "rust"]));
}

#[test]
fn llm_select_takes_a_name_on_the_roster_and_charges_the_goal() {
    let world = with_roster("llm_select");
    let run = world.role("utility", r#"costs 0.5; echo '{"agent": "rust"}'"#).run(&["Fix it"]).exits(0);
    assert_eq!(run.fields("agent usage.cost_usd"), json!(["rust", 0.5]));
    assert!(
        world.prompt("utility", 1).contains("docs: Writes manuals.")
            && world.prompt("worker", 1).contains("Writes Rust.")
    );
}

#[test]
fn llm_select_fails_closed() {
    let world = with_roster("llm_select");
    for reply in [r#"echo '{"agent": "../rust"}'"#, "echo rust or docs", "exit 1", "true"] {
        let run = world.role("utility", reply).run(&["Fix it"]).exits(0).says("No agent was chosen");
        assert_eq!(run.fields("agent"), json!([null]));
    }
}

#[test]
fn the_other_policies_and_an_empty_roster_assign_nobody() {
    for world in [with_roster("fixed_hierarchy"), with_roster("role_team")] {
        assert_eq!(world.run(&["Work"]).exits(0).fields("agent"), json!([null]));
    }
    let world = World::new();
    world
        .configure("[dispatch]\npolicy = 'round_robin'")
        .run(&["Work"])
        .exits(0)
        .says("no agent under agents/");
    world.configure("[dispatch]\npolicy = 'random'").run(&["Work"]).exits(2).says("policy");
}
