//! The queue, a person's decisions, and what a person reads.

use serde_json::json;

use crate::support::{Output, World};

#[test]
fn run_without_a_goal_drives_the_queue_and_exits_with_the_worst() {
    let world = World::new();
    for check in ["false", "true"] {
        world.goal(&["add", "x", "--check", check, "--tag", check]).exits(0).prints("Waiting");
    }
    let records = world.goal(&["run", "--json"]).exits(3).documents();
    assert_eq!(Vec::from_iter(records.iter().map(|record| &record["status"])), ["needs_human", "done"]);
    assert_eq!(world.goal(&["list", "--json", "--status", "done"]).documents(), records[1..]);
    assert_eq!(world.goal(&["list", "--json", "--tag", "false"]).documents(), records[..1]);
    world.goal(&["list"]).exits(0).prints("needs_human (no_progress)");
    world.goal(&["run"]).exits(0).says("No goal is waiting");
}

#[test]
fn resuming_keeps_what_was_spent_and_renews_the_allowance() {
    let world = World::new();
    world.worker("echo $DDC_ROUND > f").run(&["x", "--check", "grep -q 4 f", "--max-rounds", "2"]).exits(3);
    let record = world.goal(&["resume", "--json", &world.latest_id()[..3].to_uppercase()]).exits(0).record();
    assert_eq!(
        json!([record["rounds"], record["usage"]["calls"], record.get("pause_reason")]),
        json!([4, 5, null])
    );
}

#[test]
fn a_verdict_is_about_the_files_that_are_there() {
    let world = World::new();
    world.worker("echo first > f").panel("echo nonsense").run(&["x"]).exits(4);
    world.write("f", "second\n").panel("accept").goal(&["resume", &world.latest_id()]).exits(0);
    assert!(world.prompt("panel", 3).contains("+second"));
}

#[test]
fn decisions_can_be_repeated_but_not_reversed() {
    for (decision, status, contrary) in
        [("done", "done", "cancel"), ("cancel", "cancelled", "retry"), ("retry", "pending", "done")]
    {
        let world = World::new();
        world.run(&["x", "--check", "false"]).exits(3);
        let id = world.latest_id();
        for _ in 0..2 {
            assert_eq!(world.goal(&[decision, &id, "--json"]).exits(0).record()["status"], status);
        }
        world.goal(&[contrary, &id]).exits(2).says(&format!("is {status}"));
    }
}

#[test]
fn a_running_goal_keeps_others_out_of_its_folder() {
    let world = World::new();
    world.write("sub/f", "").worker(r#"echo up > "$LOG/up"; until [ -f "$LOG/go" ]; do sleep 0.02; done"#);
    let first = world.start(&["run", "x"]);
    world.wait_for_log("up");
    let id = world.latest_id();
    assert_eq!(world.latest()["status"], "in_progress");
    world.goal(&["run", "y", "-C", "sub"]).exits(2).says("another goal is at work");
    world.goal(&["restore", &id, "--round", "start"]).exits(2).says("another goal is at work");
    world.goal(&["resume", &id]).exits(2).says("another process");
    world.goal(&["done", &id]).exits(2);
    world.put("log/go", "");
    Output::wait_for(first).exits(0);
}

#[test]
fn a_person_sees_progress_the_verdict_and_what_to_type_next() {
    let world = World::new();
    world.worker(r#"touch f; printf '\033]0;title\007\033[2Jdone'; echo '{"output_tokens": 1500}' > "$DDC_USAGE_FILE""#);
    let run =
        world.goal(&["run", "x", "-c", "f exists", "--check", "test -f f", "--home", "../home"]).exits(0);
    let id = world.latest_id();
    let run = run
        .says("Worker: bot")
        .says("Judge: bot")
        .says("Round 1/3: working")
        .says("Round 1/3: judging (1.5k tokens)");
    let run = run
        .prints("pass C1: f exists")
        .prints("added    f")
        .prints(&format!("ddc-goal diff {id} --home ../home"));
    let shown = world.goal(&["show", &id]).exits(0).prints("done");
    assert!(!(run.stdout + &run.stderr + &shown.stdout).contains(['\x1b', '\r', '\x07']));
}

#[test]
fn a_closed_pipe_does_not_abandon_the_goal() {
    let world = World::new();
    let mut run = world.start(&["run", "x", "--events"]);
    drop((run.stdout.take(), run.stderr.take()));
    assert!(run.wait().unwrap().success());
    assert_eq!(world.latest()["status"], "done");
}

#[test]
fn a_queued_goal_waits_for_its_folder() {
    let world = World::new();
    let first = world.worker(r#"echo y > "$LOG/working"; await go"#).start(&["run", "x"]);
    world.wait_for_log("working");
    world.goal(&["add", "y"]).exits(0);
    let mut second = world.start(&["run"]);
    let mut said = std::io::BufRead::lines(std::io::BufReader::new(second.stderr.take().unwrap()));
    assert!(said.next().unwrap().unwrap().contains("waits for the goal that is at work"));
    world.put("log/go", "");
    [first, second]
        .into_iter()
        .for_each(|run| _ = crate::support::Output::wait_for(run).exits(0).prints("Accepted"));
}
