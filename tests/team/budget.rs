//! The budget of spawns, and what is given up to stay within it.

use serde_json::json;

use super::each;
use crate::support::World;

#[test]
fn the_chain_is_followed_in_order_and_only_as_far_as_needed() {
    let chain = ["utility", "verifier_second_pass", "executor_replica"];
    for (budget, steps, spawns) in [
        ("6", &chain[..0], 6),
        ("5", &chain[..2], 5),
        ("4", &chain, 3),
        ("-1", &chain, 3),
        ("4, degrade_order = ['executor_replica']", &chain[2..], 4),
        ("9, max_turns_per_role = 1", &[], 5),
    ] {
        let world = World::new().with_team(&format!(
            "dispatch.team_budget = {{ max_spawns_per_task = {budget} }}\n[team]\nexecutor_fanout = 2"
        ));
        world.role("planner", "for id in a b c; do hand_off $id; done").role("verifier", "opine FAIL no");
        let run = world.run_team(&[]).exits(0);
        assert_eq!(
            (each(&run, "team_degraded", "step"), run.events("role_turn").len()),
            (json!(steps), spawns),
            "{budget}"
        );
        assert_eq!(world.sh("ls"), "a.txt\nb.txt\nc.txt\n");
    }
}

#[test]
fn twelve_spawns_pay_for_four_whole_rounds_and_a_retry_renews_them() {
    let world = World::new().with_team("");
    world
        .role("executor", "echo $CALL >a.txt; hand_off did")
        .panel("[ $CALL = 5 ] && accept || reject \"see a.txt:$CALL\"");
    let run = world.run_team(&["--max-rounds", "9"]).exits(3).prints("max_spawns_per_task");
    assert_eq!(
        (run.fields("pause_reason rounds best_round"), run.events("role_turn").len()),
        (json!(["budget_exhausted", 4, 4]), 12)
    );
    world.order("resume", &[]).exits(0);
}

#[test]
fn a_first_round_that_cannot_be_paid_for_goes_to_one_worker() {
    let world = World::new()
        .with_team("dispatch.team_budget = { max_spawns_per_task = 3, degrade_order = ['utility'] }");
    world.worker("touch a.txt").run_team(&[]).exits(0).says("no team (team_budget_too_small)");
}

#[test]
fn the_cap_on_money_covers_every_member() {
    let world = World::new().with_team("");
    world.role("planner", "costs 1; hand_off a").role("executor", "costs 1; touch a.txt; hand_off did");
    let run = world.run_team(&["--max-usd", "2"]).exits(3);
    assert_eq!(
        (each(&run, "role_turn", "outcome"), world.calls("verifier")),
        (json!(["completed", "completed", "skipped"]), 0)
    );
}
