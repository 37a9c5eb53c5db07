//! `ddc-audit log`.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::json;

use crate::support::{Output, World};

#[test]
fn the_log_is_what_was_streamed_and_can_be_filtered() {
    let world = World::new();
    let streamed = world.goal(&["run", "Say done", "--events"]).exits(0).stdout;
    let (first, second) = (world.latest_id(), world.accepted("b"));
    assert_eq!(world.audit(&format!("log --json --goal {first}")).stdout, streamed);
    let count = |filter: &str| world.audit(&format!("log --json {filter}")).exits(0).documents().len();
    assert_eq!(
        ["--kind verdict", "--kind Verdict,goal_created", &format!("--kind verdict --goal {second}"), "-n 3"]
            .map(count),
        [2, 4, 1, 3]
    );
    let last_time = world.audit("log --json").record()["time"].as_str().unwrap().to_owned();
    let since = ["1h", "yesterday", "2020/01/31", "2999-01-01", &last_time]
        .map(|time| count(&format!("--kind verdict --since {time}")));
    assert_eq!(since, [2, 2, 2, 0, 1]);
    world.audit("log --since 01/02/2027").exits(2).says("is not a time");
    world.audit("log --kind verdit").exits(0).says("did you mean `verdict`");
}

#[test]
fn the_plain_view_tells_of_every_hand_and_drives_no_terminal() {
    let world = World::new().with_team("");
    world.panel(r"reject 'not \u001b[2Jyet'").run_team(&["--max-rounds", "1"]).exits(3);
    world.order("done", &[]).exits(0);
    let shown = world.audit("log").exits(0).stdout;
    for line in [
        "team (team_requested)",
        "planner-1.1 completed",
        "executor-1.2 to verifier: did-a",
        "rejected by bot (panel)",
        "[paused: budget_exhausted]",
        "operator_decision done",
    ] {
        assert!(shown.contains(line), "{line} is not in {shown}");
    }
    assert!(!shown.contains('\u{1b}') && !shown.contains("call_started"));
}

#[test]
fn following_shows_each_new_event_once_and_ends_with_its_reader() {
    let world = World::bare();
    world.audit_with("append", "{\"n\": 0}{\"n\": 1}").exits(0);
    let mut follower = world
        .audit_command("log --json --follow -n 1")
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(follower.stdout.take().unwrap()).lines();
    for number in 1..4 {
        assert!(lines.next().unwrap().unwrap().contains(&json!({"n": number}).to_string()));
        world.audit_with("append", json!({"n": number + 1}).to_string()).exits(0);
    }
    drop(lines);
    world.audit_with("append", "{}").exits(0);
    Output::wait_for(follower).exits(0);
}
