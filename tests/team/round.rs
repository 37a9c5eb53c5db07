//! The stages of a round, their record, and carrying on after one is cut short.

use rustix::process::Signal;
use serde_json::json;

use super::each;
use crate::support::{Output, World, signal};

#[test]
fn each_role_has_its_own_model_and_contract_and_the_judge_still_decides() {
    let world = World::new().with_team("");
    world
        .put("home/agents/a/SOUL.md", "I am the maintainer.")
        .put("home/agents/a/agent.toml", "team.roles.executor.effort = 'high'");
    world
        .role("verifier", "costs 0.25; opine PASS fine")
        .panel("[ $CALL = 1 ] && reject 'needs more' || accept");
    let run = world
        .run_team(&["--agent", "a"])
        .exits(0)
        .says("planner-1.1 starts on bot:claude-p")
        .says("verifier-2.3 completed, PASS");
    assert_eq!(run.fields("mode rounds usage.cost_usd"), json!(["team", 2, 0.5]));
    assert!(world.prompt("planner", 2).contains("needs more"));
    for role in ["planner", "executor", "verifier"] {
        let systems = [1, 2]
            .map(|call| world.prompt(role, call).split_once("I am the maintainer.").unwrap().0.to_owned());
        assert!(
            systems[0] == systems[1] && systems[0].contains(role) && !systems[0].contains("Write the files")
        );
    }

    let turns = world.team(&["roles", "--json", &world.latest_id()], "").exits(0).documents();
    let told = |turn: &serde_json::Value| {
        json!([
            turn["round"],
            turn["role"],
            turn["request_model"],
            turn["effort"],
            turn["usage"]["cost_usd"],
            turn["usage_legs"]
        ])
    };
    let first = json!([
        [1, "planner", "claude-p", null, null, null],
        [1, "executor", "gpt-e", "high", null, null],
        [1, "verifier", "claude-v", null, 0.25, 1]
    ]);
    assert_eq!((turns.len(), json!(Vec::from_iter(turns[..3].iter().map(told)))), (6, first));
    assert_eq!(
        turns[1]["config_fingerprint_hard"],
        ddc_core::evidence::Digest::of("bot|gpt-e").to_string()[..8]
    );
    world.team(&["roles", &world.latest_id()], "").prints("unknown").prints("did-a");
}

#[test]
fn a_fail_earns_one_repair_that_is_scoped_to_the_gap() {
    let world = World::new().with_team("");
    world
        .role("planner", r#"hand_off a '"constraints":[{"id":"k","text":"keep the header"}]'"#)
        .role("verifier", "opine FAIL 'a.txt is missing'");
    let run = world.role("executor", "[ $CALL = 2 ] && touch a.txt; hand_off did").run_team(&[]).exits(0);
    assert_eq!(each(&run, "role_turn", "repair"), json!([null, null, null, true]));
    let repair = world.prompt("executor", 2);
    assert!(
        repair.contains("a.txt is missing")
            && repair.contains("keep the header")
            && !repair.contains("objective of a")
    );
}

#[test]
fn the_planner_and_the_verifier_can_read_the_workspace_and_not_write_it() {
    let world = World::new().with_team("");
    world
        .write("notes", "hello\n")
        .role("planner", "cat notes >$LOG/planned; touch by-planner; rm notes; hand_off a");
    world.role("verifier", "cat a.txt >$LOG/verified; echo forged >>a.txt; opine PASS fine");
    assert_eq!(
        world.run_team(&[]).exits(0).record()["changes"],
        json!([{"path": "a.txt", "change": "added"}])
    );
    assert_eq!([world.log("planned"), world.log("verified"), world.read("a.txt")], ["hello\n", "a\n", "a\n"]);
}

#[test]
fn a_silent_planner_pauses_the_goal_and_costs_no_round() {
    let world = World::new().with_team("");
    let run =
        world.role("planner", "echo '1. Write a.txt'").run_team(&[]).exits(3).prints("planner_no_packets");
    assert_eq!(
        (run.fields("pause_reason rounds"), world.calls("executor")),
        (json!(["blocked_needs_decision", 0]), 0)
    );
    assert_eq!(run.events("role_turn")[0]["failure_edge"], "planner_executor");
    world.role("planner", "hand_off a").order("resume", &[]).exits(0);
}

#[test]
fn an_unreadable_verifier_is_no_pass_and_only_it_is_run_again() {
    let world = World::new().with_team("");
    let run = world.role("verifier", "costs 1; echo 'Looks good to me'").run_team(&[]).exits(4);
    let turn = run.events("role_turn").pop().unwrap();
    assert_eq!(
        json!([turn["outcome"], turn["failure_edge"], turn["usage_legs"], turn["usage"]["cost_usd"]]),
        json!(["failed", "verifier_gate", 2, 2.0])
    );
    world.role("verifier", "echo PASS").order("resume", &[]).exits(0);
    assert_eq!(["planner", "executor", "verifier", "panel"].map(|role| world.calls(role)), [1, 1, 3, 1]);
}

#[test]
fn a_rate_limit_is_the_environments_fault_and_repeats_no_finished_turn() {
    let world = World::new().with_team("");
    world
        .role("planner", "hand_off a; hand_off b")
        .role("executor", "hand_off did; [ $CALL = 2 ] && exit 75; touch a.txt");
    let run = world.run_team(&[]).exits(0);
    assert_eq!(each(&run, "role_turn", "tasks"), json!([null, ["a"], ["b"], ["b"], null]));
    assert_eq!(each(&run, "role_turn", "fault_side"), json!([null, null, "environment", null, null]));
}

#[test]
fn however_a_round_ends_nothing_is_left_and_no_finished_turn_is_repeated() {
    for how in [Signal::INT, Signal::KILL] {
        let world = World::new().with_team("[team]\nexecutor_fanout = 3");
        world.put("tmp/.keep", "").role("planner", "for id in a b c; do hand_off $id; done");
        world.role("executor", r#"id=$(my_tasks); touch $id.txt; hand_off did; [ $id = a ] || [ -e $LOG/go ] || { echo $$ >$LOG/pid-$id; sleep 60; }"#);
        let mut command = world.goal_command(&["run", "Write", "--team", "--check", "test -f c.txt"]);
        let driver = command
            .env("TMPDIR", world.path("tmp"))
            .stderr(std::process::Stdio::piped())
            .stdout(std::process::Stdio::piped())
            .spawn()
            .unwrap();
        ["pid-b", "pid-c"].iter().for_each(|name| world.wait_for_log(name));
        crate::support::wait_until("a is recorded", || {
            world.team(&["roles", &world.latest_id()], "").stdout.contains("executor")
        });
        signal(&driver, how);
        Output::wait_for(driver);
        crate::support::wait_until("the executors are gone", || {
            !world.is_running("pid-b") && !world.is_running("pid-c")
        });

        let listed = Output::of(world.goal_command(&["list", "--json"]).env("TMPDIR", world.path("tmp")));
        assert_eq!(listed.fields("pause_reason usage.estimated_calls"), json!(["restart", 2]));
        // After a kill the finished turn waits in the view, since a command that reads writes no file.
        assert_eq!(world.sh("ls ../tmp; ls"), if how == Signal::INT { "a.txt\n" } else { "" });
        world.order("diff", &[]).prints("a.txt");
        assert_eq!(
            world.team(&["roles", &world.latest_id()], "").stdout.matches("failed, stopped").count(),
            2
        );
        world.put("log/go", "").order("resume", &[]).exits(0);
        assert_eq!((world.calls("planner"), world.calls("executor")), (1, 5));
    }
}

#[test]
fn a_stop_lets_the_turn_finish_and_starts_no_other() {
    let world = World::new().with_team("");
    world.role("planner", "echo >$LOG/planning; await go; hand_off a");
    let driver = world.start(&["run", "Write", "--team"]);
    world.wait_for_log("planning");
    world.order("stop", &[]).exits(0);
    world.put("log/go", "");
    Output::wait_for(driver).exits(1).prints("Stopped");
    assert_eq!((world.log("handoffs").lines().count(), world.calls("executor")), (1, 0));
}

#[test]
fn one_round_pipes_into_the_judge() {
    let world = World::new().with_team("");
    let case = world.team(&["run", "Write a", "--check", "test -f a.txt"], "").exits(0);
    assert_eq!(
        (case.record()["artifact_receipts"][0]["status"].as_str(), world.calls("panel")),
        (Some("exists"), 0)
    );
    Output::with_stdin(world.judge_command(&["run", "--json"]), case.stdout)
        .exits(0)
        .prints(r#""pass":true"#);
    assert!(world.prompt("panel", 1).contains("+a") && world.prompt("panel", 1).contains("a.txt 2B sha256="));
    world.order("resume", &[]).exits(0);
    assert_eq!(world.calls("executor"), 1);
    world.role("planner", "true").team(&["run", "Write b"], "").exits(3).says("planner_no_packets");
}

#[test]
fn a_json_outcome_is_read_from_the_executors_reply() {
    let world = World::new().with_team("");
    world.role("executor", r#"touch a.txt; hand_off did; echo '{"total": 3}'"#);
    world.run_team(&["--outcome", r#"json:{"required": ["total"]}"#]).exits(0);
}

#[test]
fn a_restore_undoes_the_rounds_finished_turns() {
    let world = World::new().with_team("");
    world.role("verifier", "echo dunno").run_team(&[]).exits(4);
    world.order("restore", &["--round", "start"]).exits(0);
    world.role("verifier", "echo PASS").order("resume", &[]).exits(0);
    assert_eq!((world.calls("executor"), &world.latest()["rounds"]), (2, &json!(1)));
}

#[test]
fn a_direction_waits_for_a_member_who_is_told_it() {
    let world = World::new().with_team("");
    world.role("verifier", "echo dunno").run_team(&[]).exits(4);
    world.order("steer", &["ZEBRA"]).exits(0);
    world
        .role("verifier", "echo PASS")
        .panel("[ $CALL = 1 ] && reject no || accept")
        .order("resume", &[])
        .exits(0);
    assert!(world.prompt("planner", 2).contains("ZEBRA"));
}

#[test]
fn a_read_only_sub_task_does_not_tie_the_repairs_hands() {
    let world = World::new().with_team("");
    world
        .role("planner", r#"hand_off look '"tool_scope":{"denied":["Bash","Write","Edit"]}'; hand_off a"#)
        .role("verifier", "echo FAIL");
    world
        .role("executor", "[ $CALL = 3 ] && touch a.txt; hand_off did")
        .run_team(&["--max-rounds", "1"])
        .exits(0);
}
