//! Judging a round, and deciding whether there will be another.

use serde_json::json;

use crate::support::World;

fn ending(world: &World, args: &[&str], exit: i32) -> serde_json::Value {
    let record = world.run(args).exits(exit).record();
    json!([record["pause_reason"], record["rounds"]])
}

#[test]
fn the_worker_sees_what_fails_and_the_judge_what_passed_already() {
    let world = World::new();
    world.worker("touch fixed").run(&["Fix it", "--check", "ls fixed", "--check", "true"]).exits(0);
    assert!(world.prompt("worker", 1).contains("No such file"));
    let judged = world.prompt("panel", 1);
    assert!(judged.contains("`ls fixed` passes. It failed before the work."));
    assert!(judged.contains("`true` passes. It passed before the work too"));
    assert!(judged.contains(&format!("<worker_working_directory>{}<", world.path("work").display())));
    assert!(judged.contains("Leak no secrets."));
}

#[test]
fn a_hard_goal_gets_a_third_aspect_and_more_rounds() {
    for (goal, aspects, rounds) in [("Fix it", 2, 3), ("Refactor it", 3, 5)] {
        let world = World::new();
        world.worker("echo $DDC_ROUND > f").panel(r#"reject "see f.txt:$CALL""#);
        let record = world.run(&[goal]).exits(3).record();
        assert_eq!(json!([record["pause_reason"], record["rounds"]]), json!(["budget_exhausted", rounds]));
        assert_eq!(record["verdict"]["aspects"].as_array().unwrap().len(), aspects);
        assert!(world.prompt("worker", 2).contains("[correctness] see f.txt:1"));
        assert!(world.prompt("panel", 2).contains("<previous_feedback>\n[correctness] see f.txt:1"));
    }
}

#[test]
fn one_failed_missing_or_doubled_criterion_fails_the_round() {
    let vote = |id, pass| json!({"id": id, "pass": pass, "reason": "because"});
    for second in [vec![vote("C2", false)], vec![], vec![vote("C2", true), vote("C2", true)]] {
        let criteria = [vec![vote("C1", true)], second].concat();
        let reply = json!({"correctness": {"pass": true}, "safety": {"pass": true}, "criteria": criteria});
        let world = World::new();
        let run = world.panel(&format!("echo '{reply}'")).run(&[
            "Do it",
            "-c",
            "one",
            "-c",
            "two",
            "--max-rounds",
            "1",
        ]);
        let verdict = run.exits(3).record()["verdict"].take();
        assert!(verdict["feedback"].as_str().unwrap().starts_with("[C2]"));
        assert_eq!(
            (&verdict["criteria"][0]["pass"], &verdict["aspects"][0]["pass"]),
            (&json!(true), &json!(false))
        );
    }
}

#[test]
fn an_unreadable_judge_is_asked_once_more_and_costs_no_round() {
    let world = World::new();
    world.worker("touch f").panel("echo PASS");
    assert_eq!(ending(&world, &["Do it"], 4), json!(["infra", 0]));
    assert_eq!(world.calls("panel"), 2);

    world.panel("echo Here you go:; accept").goal(&["resume", &world.latest_id()]).exits(0);
    assert_eq!(world.calls("worker"), 1, "finished work is not paid for again");
}

#[test]
fn the_same_gap_twice_is_a_stall() {
    let world = World::new();
    world.worker("echo $DDC_ROUND > f");
    world.panel(r#"if [ $CALL = 1 ]; then reject "no guard at a.rs:120"; else reject "a.rs line 120 is unguarded"; fi"#);
    assert_eq!(ending(&world, &["Do it"], 3), json!(["no_progress", 2]));

    let same_failure = r#"echo "1 failed in 0.$(cat f)s, see /tmp/run$(cat f)/log"; exit 1"#;
    assert_eq!(ending(&world, &["Do it", "--check", same_failure], 3), json!(["no_progress", 2]));
}

#[test]
fn fewer_failures_or_a_silent_check_are_no_stall() {
    for check in [r#"echo "$((14 - 4 * $(cat f))) failed"; grep -q 4 f"#, "grep -q 4 f"] {
        let world = World::new();
        world.write("f", "0").worker("echo $DDC_ROUND > f");
        assert_eq!(ending(&world, &["Do it", "--check", check, "--max-rounds", "4"], 0), json!([null, 4]));
    }
}

#[test]
fn coming_back_to_a_rejected_workspace_is_a_stall_whatever_the_checks_write() {
    let world = World::new();
    world.worker("echo $((DDC_ROUND % 2)) > f");
    let args = ["Do it", "--check", "echo ran >> check.log; false", "--max-rounds", "9"];
    assert_eq!(ending(&world, &args, 3), json!(["no_progress", 3]));
    assert_eq!(world.latest()["changes"], json!([{"path": "f", "change": "added"}]));
}

#[test]
fn the_best_round_can_be_brought_back() {
    let world = World::new();
    world.worker("echo $DDC_ROUND > f").panel("reject 'nearly'");
    let run = world.goal(&["run", "Do it", "--check", "grep -q 2 f"]).exits(3).prints("--round best");
    assert!(run.stdout.starts_with("Paused (budget_exhausted)"));
    assert_eq!(world.latest()["best_round"], 2);
    world.goal(&["restore", &world.latest_id(), "--round", "best"]).exits(0);
    assert_eq!(world.read("f"), "2\n");
}

#[test]
fn checks_can_judge_alone_but_not_an_empty_change() {
    let world = World::new();
    assert_eq!(
        ending(&world, &["Do it", "--check", "true", "--judge", "checks"], 3),
        json!(["no_progress", 2])
    );
    world.worker("touch f").run(&["Do it", "--check", "true", "--judge", "checks"]).exits(0);
    assert_eq!(world.calls("panel"), 0);
}

#[test]
fn a_check_that_could_never_run_stops_the_goal_before_the_worker() {
    let world = World::new();
    let record = world.run(&["Do it", "--check", "carg test"]).exits(4).record();
    assert!(record["feedback"].as_str().unwrap().contains("`carg` is not installed"));
    world.run(&["Do it", "--check", "if then"]).exits(4);
    assert_eq!(world.calls("worker"), 0);

    world
        .worker("echo true > new.sh; chmod +x new.sh")
        .run(&["Write the script", "--check", world.path("work/new.sh").to_str().unwrap()])
        .exits(0);
}

#[test]
fn a_check_that_hangs_is_a_rejection_only_if_it_did_not_before() {
    let world = World::new();
    world.configure("[goal_loop]\ncheck_timeout_secs = 1").worker("touch slow");
    let args = ["Do it", "--check", "! test -f slow || sleep 600", "--max-rounds", "1"];
    assert_eq!(ending(&world, &args, 3), json!(["budget_exhausted", 1]));
    assert_eq!(ending(&world, &args, 4), json!(["infra", 0]));
}

#[test]
fn of_rounds_that_fail_their_checks_the_best_has_the_fewest_failures() {
    let world = World::new();
    let check = r#"echo "$(($(cat f) * $(cat f))) failed"; false"#;
    assert_eq!(
        world.write("f", "9").worker("echo $DDC_ROUND > f").run(&["x", "--check", check]).exits(3).record()["best_round"],
        1
    );
}

#[test]
fn meeting_one_more_criterion_is_progress_though_the_same_name_is_cited() {
    let world = World::new();
    world.worker("echo $DDC_ROUND > f");
    world.panel(r#"[ $CALL = 3 ] && accept || reject 'see `parse`' | sed "s/\(\"C[$CALL-2]\",\"pass\":\)true/\1false/g""#);
    assert_eq!(ending(&world, &["x", "-c", "one", "-c", "two"], 0), json!([null, 3]));
}
