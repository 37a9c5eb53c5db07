//! Caps on money and tokens, and what each call is charged.

use rustix::process::Signal;
use serde_json::json;

use super::record::verified_kinds;
use crate::support::{Output, World, repository, signal, wait_until};

const NEVER_DONE: [&str; 5] = ["x", "--check", "echo round $(ls | wc -l); false", "--max-rounds", "9"];

#[test]
fn a_cap_outlasts_a_kill_and_rises_only_when_told_to() {
    let world = World::new();
    world.worker("costs 1; touch f$CALL");
    let held =
        r#"if test -f f2 && ! test -s ../log/held; then echo y > ../log/held; sleep 600; fi; ls; false"#;
    let run = world.start(&["run", "x", "--check", held, "--max-usd", "3"]);
    world.wait_for_log("held");
    signal(&run, Signal::KILL);
    Output::wait_for(run);

    for _ in 0..2 {
        let resumed = world.order("resume", &[]).exits(3);
        assert_eq!(resumed.fields("pause_reason usage.cost_usd"), json!(["budget_exhausted", 3.0]));
        assert_eq!(world.calls("worker"), 3);
    }
    world.order("resume", &["--max-usd", "4"]).exits(3);
    assert_eq!(world.calls("worker"), 4);
}

#[test]
fn judges_count_toward_the_cap_and_each_call_is_told_what_is_left() {
    for (flag, cap, left) in [("--max-usd", "2", "2 \n1 \n"), ("--max-tokens", "200", " 200\n 100\n")] {
        let world = World::new();
        let pay = r#"costs 1; echo "$DDC_MAX_USD $DDC_MAX_TOKENS" >> "$LOG/left""#;
        world.worker(pay).role("evaluator", &format!("{pay}; decide candidate_complete"));
        let run = world.run(&["x", flag, cap]).exits(3);
        assert!(run.record()["pause_detail"].as_str().unwrap().contains(flag));
        assert_eq!((world.log("left").as_str(), world.calls("panel")), (left, 0));

        world.order("resume", &[flag, "900"]).exits(0);
        assert_eq!(["worker", "evaluator", "panel"].map(|role| world.calls(role)), [1, 1, 1]);
    }
}

#[test]
fn tokens_are_priced_from_the_table_under_the_operators_own() {
    let world = World::new();
    world.worker(
        r#"touch f$CALL; echo '{"input_tokens":1000000,"output_tokens":100000}' > "$DDC_USAGE_FILE""#,
    );
    let cost = || {
        let run = world.run(&["x", "--worker", "bot:gpt-5.5", "--judge", "checks", "--check", "true"]);
        run.exits(0).fields("usage.cost_usd")
    };
    assert_eq!(cost(), json!([8.0]));
    world.put("home/models.toml", "[[models]]\nid = 'GPT-5.5'\ninput_usd = 1");
    assert_eq!(cost(), json!([4.0]));
}

#[test]
fn a_cap_that_cannot_be_measured_is_refused_with_the_lines_to_add() {
    let world = World::new();
    world.install("codex", r#"echo started >> ../log/codex"#);
    world
        .run(&["x", "--worker", "codex:gpt-unheard-of", "--max-usd", "1"])
        .exits(2)
        .says("[[models]]")
        .says("output_usd");
    assert_eq!((world.log("codex"), world.goal(&["list", "--json"]).stdout), Default::default());

    world.worker(r#"echo '{"input_tokens":5,"output_tokens":5}' > "$DDC_USAGE_FILE""#);
    world.run(&["x", "--worker", "bot:m", "--max-usd", "1"]).exits(4).prints("[[models]]");
    assert_eq!(world.calls("worker"), 1);
}

#[test]
fn a_call_that_does_not_report_is_charged_a_labelled_estimate() {
    let world = World::new();
    let run = world.worker("touch f$CALL").run(&[&NEVER_DONE[..], &["--max-usd", "0.1"]].concat()).exits(3);
    assert_eq!(run.fields("usage.cost_usd usage.estimated_calls"), json!([0.1, 2]));

    let run = world.worker(r#"echo y > "$LOG/started"; sleep 600"#).start(&["run", "y"]);
    world.wait_for_log("started");
    signal(&run, Signal::KILL);
    Output::wait_for(run);
    assert_eq!(world.order("show", &[]).fields("usage.cost_usd usage.estimated_calls"), json!([0.05, 1]));
}

#[test]
fn claude_is_handed_the_remainder() {
    let world = World::new();
    let recording = repository().join("shared/agent/recordings/claude/text.jsonl");
    world.install("claude", &format!(r#"echo "$@" > ../log/args; [ "$1" = auth ] || cat {recording:?}"#));
    world.run(&["x", "--worker", "claude", "--judge", "bot", "--max-usd", "2.5"]).exits(0);
    assert!(world.log("args").contains("--max-budget-usd 2.5"), "{}", world.log("args"));
}

#[test]
fn a_server_error_on_paid_overage_is_no_usage_limit() {
    let world = World::new();
    let limit = json!({"status": "rejected", "resetsAt": 4_000_000_000u64, "overageStatus": "allowed", "isUsingOverage": true});
    let lines = [
        json!({"type": "rate_limit_event", "rate_limit_info": limit}),
        json!({"type": "assistant", "message": {}, "error": "server_error"}),
        json!({"type": "result", "subtype": "success", "is_error": true, "result": "API Error: 500"}),
    ];
    world.put("log/trouble", lines.map(|line| format!("{line}\n")).concat());
    let recording = repository().join("shared/agent/recordings/claude/text.jsonl");
    let script =
        format!(r#"[ "$1" = auth ] && exit; cat ../log/trouble && rm ../log/trouble || cat {recording:?}"#);
    world.install("claude", &script);
    world
        .run(&["x", "--worker", "claude", "--judge", "bot", "--timeout", "1m"])
        .exits(0)
        .says("API Error: 500");
}

#[test]
fn a_call_that_is_cut_short_is_charged_what_it_had_reported() {
    let usage = json!({"input_tokens": 2_000_000, "output_tokens": 1});
    let message = json!({"id": "m", "model": "claude-opus-5-6", "content": [], "usage": usage});
    let line = json!({"type": "assistant", "message": message});
    for (worker, sent, cost) in
        [("claude:opus", Signal::TERM, 8.08), ("claude", Signal::KILL, 8.08), ("bot", Signal::TERM, 5.0)]
    {
        let world = World::new();
        world.install("claude", &format!(r#"[ "$1" = auth ] && exit; echo '{line}'; sleep 600"#));
        world.worker(r#"costs 5; echo y > "$LOG/reported"; sleep 600"#);
        let run = world.start(&["run", "x", "--worker", worker, "--judge", "bot", "--max-usd", "3"]);
        let has_progressed = || {
            !world.goal(&["list", "--json"]).stdout.is_empty()
                && verified_kinds(&world).contains(&"call_progressed".into())
        };
        wait_until("it has reported", || !world.log("reported").is_empty() || has_progressed());
        signal(&run, sent);
        Output::wait_for(run);
        assert_eq!(
            world.order("resume", &[]).exits(3).fields("usage.cost_usd usage.calls"),
            json!([cost, 1])
        );
    }
}
