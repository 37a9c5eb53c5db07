//! Autonomy levels, and a person's decisions about a goal.

use serde_json::json;

use super::record::verified_kinds;
use crate::support::{Output, World, wait_until};

const STUCK: [&str; 5] = ["x", "--check", "test -f never", "--max-rounds", "1"];

fn at_level(level: &str) -> World {
    let world = World::new();
    world.configure(&format!("[capabilities]\nautonomy_level = '{level}'"));
    world
}

fn decisions(world: &World) -> usize {
    verified_kinds(world).iter().filter(|kind| *kind == "operator_decision").count()
}

#[test]
fn each_decision_counts_once_and_an_ended_goal_takes_no_other() {
    for (decision, status) in [
        ("retry", "pending"),
        ("done", "done"),
        ("cancel", "cancelled"),
        ("stop", "cancelled"),
        ("takeover", "needs_human"),
    ] {
        let world = World::new();
        world.run(&STUCK).exits(3);
        for _ in 0..2 {
            assert_eq!(world.order(decision, &[]).exits(0).fields("status"), json!([status]));
        }
        assert_eq!(decisions(&world), 1, "{decision}");
        if status != "needs_human" {
            world.order("takeover", &[]).exits(2).says(&format!("it is {status}"));
        }
    }
}

#[test]
fn a_running_goal_cannot_be_marked_done_or_cancelled() {
    let world = World::new();
    let run = world.worker(r#"echo y > "$LOG/working"; await go"#).start(&["run", "x"]);
    world.wait_for_log("working");
    for decision in ["done", "cancel", "retry", "takeover", "approve"] {
        world.order(decision, &[]).exits(2).says("it is in_progress");
    }
    world.put("log/go", "");
    Output::wait_for(run).exits(0);
}

#[test]
fn a_kickoff_starts_only_on_approval() {
    for (level, answer, exit, calls) in [("collaborator", "approve", 0, 1), ("consultant", "deny", 1, 0)] {
        let world = at_level(level);
        world.run(&["x"]).exits(3);
        world.order("resume", &[]).exits(3);
        world.order("retry", &[]).exits(2).says("`approve` or `deny`");
        assert_eq!(world.calls("worker"), 0);
        world.order(answer, &[]).exits(0);
        world.order(answer, &[]).exits(0);
        world.order("resume", &[]).exits(exit);
        assert_eq!((world.calls("worker"), decisions(&world)), (calls, 1));
    }
}

#[test]
fn a_kickoff_that_expires_is_a_denial() {
    let world = World::new();
    world.configure("[capabilities]\nautonomy_level = 'collaborator'\napproval_ttl_secs = 1");
    world.goal(&["add", "x"]).exits(0);
    wait_until("it expires", || world.latest()["status"] == "cancelled");
    world.order("approve", &[]).exits(2);
}

#[test]
fn an_operator_starts_each_round_and_an_observer_is_never_asked() {
    let world = at_level("operator");
    world.worker("touch f$CALL").run(&["x", "--check", "ls f2"]).exits(3);
    assert_eq!(world.calls("worker"), 0);
    assert_eq!(world.order("resume", &[]).exits(3).fields("rounds"), json!([1]));
    world.order("resume", &[]).exits(0);

    let stuck = at_level("observer").run(&STUCK).exits(1);
    assert_eq!(stuck.fields("status pause_reason"), json!(["failed", "budget_exhausted"]));
}

#[test]
fn a_plan_comes_first_and_the_worker_gets_it_once() {
    let world = World::new();
    world.role("utility", "echo 1. Measure twice.").worker("touch f$CALL");
    world.run(&["x", "--plan-first", "--check", "ls f2"]).exits(3).prints("Measure twice");
    assert_eq!(world.calls("worker"), 0);
    assert_eq!(world.order("preview", &[]).exits(0).fields("preview"), json!(["1. Measure twice."]));
    world.order("approve", &[]).exits(0);
    world.order("resume", &[]).exits(0);
    assert_eq!([1, 2].map(|call| world.prompt("worker", call).contains("Measure twice")), [true, false]);
    assert!(!world.prompt("panel", 1).contains("Measure twice"));
}

#[test]
fn a_direction_reaches_one_finished_turn_and_a_note_no_model() {
    let world = World::new();
    world.worker(r#"[ $CALL != 1 ] || exit 75; touch f$CALL; [ $CALL != 2 ] || { echo y > "$LOG/working"; await go; }"#);
    world.goal(&["add", "x", "--check", "ls f3"]).exits(0);
    world.order("steer", &["Use tabs."]).exits(0);
    world.order("note", &["Ask legal."]).exits(0);
    let run = world.start(&["run"]);
    world.wait_for_log("working");
    world.order("steer", &["Be brief."]).exits(0);
    world.put("log/go", "");
    Output::wait_for(run).exits(0);

    let shown = |role, call| {
        ["Use tabs.", "Be brief.", "Ask legal."].map(|text| world.prompt(role, call).contains(text))
    };
    assert_eq!(
        [1, 2, 3].map(|call| shown("worker", call)),
        [[true, false, false], [true, false, false], [false, true, false]]
    );
    assert_eq!(shown("panel", 1), [false; 3]);
    assert_eq!(world.order("show", &[]).fields("notes"), json!([["Ask legal."]]));
    world.order("note", &[" "]).exits(2);
}

#[test]
fn a_stop_is_pending_until_the_turn_is_over_and_nothing_is_judged() {
    for at_once in [false, true] {
        let world = World::new();
        world.worker(r#"touch early; echo y > "$LOG/working"; await go; touch late"#);
        let run = world.start(&["run", "x", "--json"]);
        world.wait_for_log("working");
        assert_eq!(
            world.order("stop", &[]).exits(0).fields("status stop"),
            json!(["in_progress", "cancel_pending"])
        );
        if at_once {
            _ = world.order("stop", &["--now"]).exits(0)
        } else {
            _ = world.put("log/go", "")
        }
        let ended = Output::wait_for(run).exits(1);
        assert_eq!(ended.fields("status stop"), json!(["cancelled", "stopped"]));
        assert_eq!((world.has("late"), world.calls("panel")), (!at_once, 0));
        assert_eq!(ended.record()["changes"][0]["path"], "early");
    }
}

#[test]
fn a_blank_plan_or_preview_is_a_failure_and_a_retry_goes_without() {
    let world = World::new();
    world.role("utility", "true").run(&["x", "--plan-first"]).exits(4).prints("a retry starts without one");
    world.order("preview", &[]).exits(4).says("there is no preview");
    world.order("resume", &[]).exits(0);
}

#[test]
fn a_takeover_is_named_and_a_direction_is_bounded() {
    let world = World::new();
    world.run(&STUCK).exits(3);
    assert_eq!(world.order("takeover", &[]).exits(0).fields("claimed_by"), json!(["an operator"]));
    world.order("steer", &[&"字".repeat(4_000)]).exits(0);
    world.order("steer", &[&"字".repeat(4_001)]).exits(2).says("4001 characters");
}

#[test]
#[ignore = "needs util-linux's script"]
fn at_a_terminal_a_pause_is_a_menu() {
    for (keys, status) in [("\n", "needs_human"), ("k\n", "cancelled"), ("j\n", "done")] {
        let world = World::new();
        let mut terminal = world.command(which::which("script").unwrap());
        let run = format!("{} run x --max-rounds 1 --check 'ls f2'", env!("CARGO_BIN_EXE_ddc-goal"));
        terminal.env("TERM", "xterm").args(["--quiet", "--command", &run, "/dev/null"]);
        world.worker("touch f$CALL");
        crate::support::Output::with_stdin(terminal, keys).prints("Leave it paused");
        assert_eq!(world.latest()["status"], status);
    }
}
