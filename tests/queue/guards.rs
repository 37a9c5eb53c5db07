//! The breaker, hop depth and admission.

use serde_json::json;

use crate::support::{Output, World};
use crate::team::each;

#[test]
fn the_breaker_holds_dispatches_back_across_drivers_and_spares_teams() {
    let world = World::new().with_team("[dispatch_guard]\nmax_in_window = 2\ncooldown_secs = 1");
    let trips = |run: Output| each(&run.exits(0), "dispatch_guard_tripped", "bucket");
    assert_eq!(
        [trips(world.run(&["One"])), trips(world.run(&["Two"])), trips(world.run_team(&[]))],
        [json!([]), json!([]), json!([])]
    );
    assert_eq!(trips(world.run(&["Three"]).says("Waiting 1 s")), json!(["goal"]));

    let world = World::new().with_team("[dispatch_guard]\nrole_team_max_in_window = 2\ncooldown_secs = 1");
    assert_eq!(trips(world.run_team(&[])), json!(["role_team"]));
}

#[test]
fn an_agent_that_starts_ddc_in_new_homes_comes_to_an_end() {
    let world = World::new();
    let [outer, inner] = ["home/config.toml", "log/inner.toml"].map(|file| world.path(file));
    std::fs::copy(outer, inner).unwrap();
    world.configure("[dispatch_guard]\nmax_hop_depth = 2");
    world.worker("mkdir $CALL; cd $CALL; ddc-goal run Again --no-sandbox --home $LOG/home$CALL --config $LOG/inner.toml 2>>$LOG/errors; echo Done.");
    world.run(&["Recurse"]).exits(0);
    assert_eq!(world.calls("worker"), 3);
    assert!(world.log("errors").contains("max_hop_depth"));
}

fn crowded(admission: &str) -> World {
    let world = World::new().with_team(&format!(
        "[team]\nexecutor_fanout = 2\n[dispatch]\nephemeral_max_active = 1\n{admission}"
    ));
    world.role("planner", "hand_off a; hand_off b");
    world
}

#[test]
fn members_past_the_capacity_wait_their_turn() {
    let world = crowded("");
    world.role("executor", "id=$(my_tasks); echo $id >>$LOG/turns; sleep 0.2; echo $id >>$LOG/turns; touch $id.txt; hand_off did-$id");
    let run = world.run_team(&[]).exits(0).says("Raise `dispatch.ephemeral_max_active` to 6");
    assert_eq!(
        (world.log("turns").as_str(), each(&run, "admission_queued", "ahead")),
        ("a\na\nb\nb\n", json!([0]))
    );
}

#[test]
fn a_refused_member_pauses_the_goal_at_no_cost_in_rounds_and_frees_its_ticket() {
    for (setting, reason) in [
        ("admission = 'fail'", "at_capacity"),
        ("queue_max_depth = 0", "queue_full"),
        ("queue_item_ttl_secs = 1", "expired"),
    ] {
        let world = crowded(setting);
        world.role(
            "executor",
            "id=$(my_tasks); [ $id = b ] || [ -e $LOG/quick ] || sleep 2; touch $id.txt; hand_off did-$id",
        );
        let run = world.run_team(&[]).exits(4);
        assert_eq!(
            (each(&run, "admission_refused", "reason"), run.fields("rounds")),
            (json!([reason]), json!([0]))
        );
        let world = world.with_team("[dispatch]\nephemeral_max_active = 2");
        world.put("log/quick", "").order("resume", &[]).exits(0);
    }
}

#[test]
fn there_is_always_one_place() {
    let world = World::new().with_team("[dispatch]\nephemeral_max_active = 0");
    world.run_team(&[]).exits(0).says("is taken as 1");
}
