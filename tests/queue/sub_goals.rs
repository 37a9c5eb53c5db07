//! `planner_enabled`.

use serde_json::{Value, json};

use super::obedient;
use crate::support::{Output, World, wait_until};

fn part(goal: &str, depends_on: &[usize]) -> Value {
    json!({"goal": goal, "criteria": ["a", "b", "c"], "depends_on": depends_on})
}

fn planned(parts: &[Value]) -> World {
    let world = obedient();
    world
        .configure("[goal_loop]\nplanner_enabled = true")
        .put("log/plan", json!({"sub_goals": parts}).to_string());
    world.role("utility", "cat $LOG/plan");
    world
}

#[test]
fn free_parts_run_at_once_and_the_parent_is_judged_on_its_own_contract() {
    let meet = |name: &str| format!("echo {name} >{name}; touch $LOG/{name}; await a; await b; await c");
    let world = planned(&[
        part("cat a b >ab", &[1, 2]),
        part(&meet("a"), &[]),
        part(&meet("b"), &[]),
        part(&meet("c"), &[]),
    ]);
    let run = world.commit_all().run(&["touch mended", "--check", "test -f mended"]).exits(0);
    assert_eq!(world.sh("cat ab c"), "a\nb\nc\n");
    assert_eq!(world.all("rounds"), json!([2, 1, 1, 1, 1]));
    assert_eq!(
        run.fields("usage.calls"),
        json!([world.calls("worker") + world.calls("panel") + world.calls("evaluator") + 1])
    );
    assert_eq!((world.calls("utility"), world.worktrees()), (1, 0));
    world.goal(&["show", run.record()["id"].as_str().unwrap()]).prints("done: cat a b >ab");
    world.audit("verify").exits(0);
}

#[test]
fn one_place_is_enough_also_for_a_parent_in_a_worktree() {
    let alone = |name: &str| {
        part(&format!("echo {name} >>$LOG/turns; sleep 0.1; echo {name} >>$LOG/turns; touch {name}"), &[])
    };
    let world = planned(&[alone("a"), alone("b")]);
    world.configure("[goal_loop]\nplanner_enabled = true\nmax_concurrent = 1").commit_all();
    let id = world.add(&["false", "--worktree"]);
    world.goal(&["run"]).exits(0);
    world.goal(&["apply", &id]).exits(0);
    assert_eq!((world.sh("ls"), world.log("turns")), ("a\nb\n".into(), "a\na\nb\nb\n".into()));
}

#[test]
fn a_plan_that_is_of_no_use_leaves_one_goal() {
    let plans = [
        json!({"sub_goals": [part("true", &[1]), part("true", &[0])]}).to_string(),
        json!({"sub_goals": [part("true", &[]), part("true", &[7])]}).to_string(),
        json!({"sub_goals": [part("true", &[]), {"goal": "true", "criteria": ["one"]}]}).to_string(),
        "I would split it in two.".into(),
    ];
    for plan in plans {
        let world = planned(&[]);
        let run = world.put("log/plan", plan).run(&["touch whole"]).exits(0);
        assert_eq!(
            (run.events("plan_discarded").len(), world.all("rounds"), world.has("whole")),
            (1, json!([1]), true)
        );
    }
    let world = planned(&[part("true", &[]), part("true", &[])]);
    world.run(&["touch whole", "--outcome", "files:whole"]).exits(0);
    assert_eq!(world.calls("utility"), 0);
}

#[test]
fn a_stuck_part_pauses_its_branch_and_the_parent_until_it_is_settled() {
    let world = planned(&[part("touch hard", &[]), part("touch after", &[0]), part("touch free", &[])]);
    world.panel("if grep -q '^touch hard' $PROMPT && ! [ -e $LOG/lenient ]; then reject no; else accept; fi");
    let run = world.run(&["false"]).exits(3);
    assert_eq!(
        world.all("pause_reason"),
        json!(["blocked_needs_decision", "no_progress", "blocked_needs_decision", null])
    );
    world.put("log/lenient", "").goal(&["retry", run.record()["sub_goals"][0].as_str().unwrap()]).exits(0);
    world.goal(&["run"]).exits(0);
    assert_eq!(world.sh("ls"), "after\nfree\nhard\n");
}

#[test]
fn a_part_that_conflicts_goes_to_the_parents_own_worker() {
    let world = planned(&[part("echo left >file", &[]), part("echo right >file", &[])]);
    world.run(&["echo mended >>file"]).exits(0);
    assert_eq!(world.read("file"), "left\nmended\n");
    assert!(world.prompt("worker", 3).contains("- echo right"));
}

#[test]
fn stop_and_the_time_cap_cover_the_whole_tree() {
    let parts = [part("echo $$ >$LOG/a; await never", &[]), part("true", &[0])];
    let world = planned(&parts);
    let driver = world.start(&["run", "false"]);
    world.wait_for_log("a");
    world.goal(&["stop", "--now", world.all("id")[0].as_str().unwrap()]).exits(0);
    Output::wait_for(driver).exits(1);
    assert_eq!(
        (world.all("stop"), world.is_running("a"), world.worktrees()),
        (json!(vec!["stopped"; 3]), false, 0)
    );

    let world = planned(&parts);
    assert_eq!(
        world.run(&["false", "--timeout", "3s"]).exits(3).record()["pause_reason"],
        "budget_exhausted"
    );
    world.goal(&["run"]).exits(0).says("No goal is waiting");
    assert!(world.log("a").is_empty() || !world.is_running("a"));
}

#[test]
fn the_cap_on_money_covers_the_whole_tree() {
    let world = planned(&[part("costs 2; touch a", &[]), part("costs 2; touch b", &[0])]);
    let run = world.run(&["false", "--max-usd", "1"]).exits(3);
    assert_eq!((run.fields("pause_reason"), world.calls("worker")), (json!(["budget_exhausted"]), 1));
    world.goal(&["resume", run.record()["id"].as_str().unwrap(), "--max-usd", "50"]).exits(0);
    assert_eq!(world.calls("worker"), 2);
}

#[test]
fn a_killed_driver_loses_no_finished_part() {
    let world = planned(&[part("touch a", &[]), part("touch b; await go", &[0])]);
    let mut driver = world.start(&["run", "false"]);
    wait_until("the second part starts", || world.calls("worker") == 2);
    let id = world.latest_id();
    driver.kill().and_then(|()| driver.wait()).unwrap();
    world.put("log/go", "").goal(&["resume", &id]).exits(0);
    assert_eq!((world.sh("ls").as_str(), world.calls("worker"), world.calls("utility")), ("a\nb\n", 3, 1));
}
