//! How children are run: their environment, their failures, and their end.

use rustix::process::Signal;
use serde_json::json;

use crate::support::{Output, World, repository, signal, wait_until};

/// Leaves a process in a session of its own, whose parent is gone, and which ignores a polite request.
const DAEMON: &str = r#"(setsid sh -c 'trap "" TERM; echo $$ > "$LOG/daemon"; exec sleep 600' &); until [ -s "$LOG/daemon" ]; do sleep 0.01; done"#;

#[test]
#[cfg(target_os = "linux")]
fn nothing_outlives_the_call_that_started_it() {
    let world = World::new();
    world.worker(&format!(r#"{DAEMON}; sleep 600 & echo $! > "$LOG/background""#));
    world.run(&["x", "--check", r#"! test -f ../log/daemon || ! kill -0 "$(cat ../log/daemon)""#]).exits(0);
    assert!(!world.is_running("daemon") && !world.is_running("background"));
}

#[test]
#[cfg(target_os = "linux")]
fn the_time_cap_ends_the_worker_and_keeps_its_files() {
    let world = World::new();
    world.worker(&format!("echo half > f; {DAEMON}; sleep 600"));
    let record = world.run(&["x", "--timeout", "3s"]).exits(3).record();
    assert_eq!(json!([record["pause_reason"], record["rounds"]]), json!(["budget_exhausted", 0]));
    assert!(!world.is_running("daemon"));
    world.goal(&["diff", &world.latest_id()]).exits(0).prints("+half");

    let resumed = world.worker("true").goal(&["resume", "--json", &world.latest_id()]).exits(0).record();
    assert_eq!(resumed["changes"], json!([{"path": "f", "change": "added"}]));
}

#[test]
#[cfg(target_os = "linux")]
fn a_signal_ends_the_whole_tree_and_the_goal_can_be_resumed() {
    for (sent, exit) in
        [(Signal::INT, Some(130)), (Signal::TERM, Some(143)), (Signal::HUP, Some(129)), (Signal::KILL, None)]
    {
        let world = World::new();
        let run = world.worker(&format!("{DAEMON}; sleep 600")).start(&["run", "x"]);
        world.wait_for_log("daemon");
        signal(&run, sent);
        let ended = Output::wait_for(run);
        match exit {
            Some(code) => _ = ended.exits(code).prints("ddc-goal resume"),
            None => wait_until("the supervisor has cleared up", || !world.is_running("daemon")),
        }
        assert!(!world.is_running("daemon"));
        assert_eq!(world.latest()["pause_reason"], "restart");
        world.worker("true").goal(&["resume", &world.latest_id()]).exits(0);
    }
}

#[test]
fn a_failing_runtime_is_tried_three_times_and_costs_no_round() {
    let world = World::new();
    let record = world.worker("echo 'segfault in libfoo' >&2; exit 9").run(&["x"]).exits(4).record();
    assert_eq!(
        json!([record["pause_reason"], record["rounds"], world.calls("worker")]),
        json!(["infra", 0, 3])
    );
    assert!(record["feedback"].as_str().unwrap().contains("exited with 9\nsegfault in libfoo"));
}

#[test]
fn a_rate_limit_is_waited_out() {
    let world = World::new();
    let run = world
        .worker("[ $CALL -gt 1 ] || exit 75")
        .run(&["x", "--max-rounds", "1"])
        .exits(0)
        .says("Waiting until");
    assert_eq!(run.events("stage_failed")[0]["kind"], "rate_limited");
}

#[test]
fn a_cli_that_never_exits_after_its_result_is_not_waited_for() {
    let world = World::new();
    let recording = repository().join("shared/agent/recordings/claude/tools.jsonl");
    world.install("claude", &format!(r#"[ "$1" = auth ] && exit; cat '{}'; sleep 600"#, recording.display()));
    let run = world.run(&["x", "--worker", "claude", "--judge", "bot"]).exits(0).says("Bash: ls missing.txt");
    assert_eq!(run.events("tool_call").len(), 7);
    assert!(world.prompt("panel", 1).contains("[failed] Bash: ls missing.txt => ls: cannot access"));
}

#[test]
fn a_command_runtime_gets_its_variables_and_reports_its_usage() {
    let world = World::new();
    world.worker(r#"env > "$LOG/env"; command -v ddc-goal >> "$LOG/env"; echo '{"input_tokens": 52, "cost_usd": 0.04}' > "$DDC_USAGE_FILE""#);
    world.panel(r#"pwd > "$LOG/judge-dir"; accept"#);
    let record = world.run(&["x", "--worker", "bot:m1"]).exits(0).record();

    assert_eq!(
        record["usage"],
        json!({"input_tokens": 52, "cost_usd": 0.04, "calls": 3, "unpriced_calls": 2})
    );
    let seen = world.sh("cat ../log/env");
    for line in [
        "DDC_ROLE=worker",
        "DDC_MODEL=m1",
        "DDC_ROUND=1",
        &format!("DDC_GOAL_ID={}", world.latest_id()),
        "/ddc-goal\n",
    ] {
        assert!(seen.contains(line), "{line}");
    }
    assert!(!seen.contains("DDC_OUTPUT_SCHEMA"));
    assert!(!world.sh("cat ../log/judge-dir").contains(world.path("work").to_str().unwrap()));
}

#[test]
fn each_child_gets_only_its_own_secrets() {
    let world = World::new();
    world.configure("[goal_loop]\ncheck_env = ['TEST_DB_PASSWORD']").worker(r#"env > "$LOG/worker-env""#);
    let mut run =
        world.goal_command(&["run", "x", "--worker", "bot:claude-x", "--check", "env > ../log/check-env"]);
    let names = ["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "TEST_DB_PASSWORD", "CLAUDECODE", "PLAIN"];
    Output::of(run.envs(names.map(|name| (name, "1")))).exits(0);

    let passed = |file: &str| {
        let environment = world.sh(&format!("cat ../log/{file}"));
        Vec::from_iter(names.into_iter().filter(|name| environment.contains(&format!("{name}=1"))))
    };
    assert_eq!(passed("worker-env"), ["ANTHROPIC_API_KEY", "PLAIN"]);
    assert_eq!(passed("check-env"), ["TEST_DB_PASSWORD", "CLAUDECODE", "PLAIN"]);
}

#[test]
fn a_judges_limit_is_waited_out_and_the_worker_is_not_paid_again() {
    let world = World::new();
    world
        .panel("[ $CALL -gt 1 ] || exit 75; accept")
        .run(&["x", "--max-rounds", "1"])
        .exits(0)
        .says("Waiting until");
    assert_eq!(["worker", "evaluator", "panel"].map(|role| world.calls(role)), [1, 1, 2]);
}

#[test]
fn talk_of_a_rate_limit_is_not_one() {
    let run = World::new().worker("echo 'Error 429: usage limit reached' | grep . >&2").run(&["x"]).exits(0);
    assert!(run.events("stage_failed").is_empty());
}

#[test]
fn work_goes_to_a_fallback_only_when_one_is_named() {
    let world = World::new();
    world
        .configure("[runtime]\nprovider = 'bot'\nfallback = 'bot:spare'")
        .worker(r#"[ "$DDC_MODEL" = spare ] || exit 75"#);
    assert_eq!(world.run(&["x"]).exits(0).events("worker_failover")[0]["to"], "bot:spare");
}

fn replaying_claude(recording: &str) -> World {
    let (world, recording) =
        (World::new(), repository().join("shared/agent/recordings/claude").join(recording));
    world.install("claude", &format!(r#"[ "$1" = auth ] || cat {recording:?}"#));
    world
}

#[test]
fn a_denied_tool_call_is_named_and_the_round_is_judged() {
    let run = replaying_claude("denied-default.jsonl").run(&["x", "--worker", "claude", "--judge", "bot"]);
    assert!(run.exits(0).record()["denied"][0].as_str().is_some_and(|call| !call.is_empty()));
}
