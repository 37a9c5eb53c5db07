//! Calls that run side by side draw on one cap.

use serde_json::json;

use crate::support::World;

/// A worker that waits until all three workers have started, and then spends its whole share.
const SPEND: &str = r#"touch $LOG/at-work-$CALL; for n in 1 2 3; do await at-work-$n; done
echo $DDC_MAX_USD >>$LOG/told; costs $DDC_MAX_USD; touch file-$CALL"#;

#[test]
fn executors_divide_what_is_left() {
    let world = World::new().with_team("[team]\nexecutor_fanout = 3");
    world.role("planner", "costs 1; for id in a b c; do hand_off $id; done");
    let run =
        world.role("executor", &format!("{SPEND}; hand_off did")).run_team(&["--max-usd", "7"]).exits(3);
    assert_eq!((world.log("told"), run.fields("usage.cost_usd")), ("2\n2\n2\n".into(), json!([7.0])));
}

#[test]
fn so_do_sub_goals() {
    let world = World::new();
    let parts =
        ["a", "b", "c"].map(|goal| json!({"goal": goal, "criteria": ["a", "b", "c"], "depends_on": []}));
    world
        .configure("[goal_loop]\nplanner_enabled = true")
        .put("log/plan", json!({"sub_goals": parts}).to_string());
    world.role("utility", "costs 1; cat $LOG/plan").worker(SPEND).commit_all();
    let run = world.run(&["x", "--max-usd", "7"]).exits(3);
    assert_eq!((world.log("told"), run.fields("usage.cost_usd")), ("2\n2\n2\n".into(), json!([7.0])));
}
