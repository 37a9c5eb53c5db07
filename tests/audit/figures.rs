//! Cost, calibration and metrics.

use serde_json::json;

use crate::support::{Output, World, signal};

#[test]
fn measured_estimated_and_unknown_are_kept_apart_and_add_up_to_the_goals() {
    let world = World::new();
    world.accepted("a");
    world
        .put("home/agents/night/SOUL.md", "")
        .worker("[ $CALL = 2 ] && { echo >$LOG/working; sleep 60; }; costs 0.2; touch b");
    let driver = world.start(&["run", "Write b", "--check", "test -f b", "--agent", "night"]);
    world.wait_for_log("working");
    signal(&driver, rustix::process::Signal::KILL);
    Output::wait_for(driver);

    let rows = |args: &str, fields: &str| {
        let documents = world.audit(&format!("cost --json {args}")).exits(0).documents();
        json!(Vec::from_iter(
            documents.iter().map(|row| Vec::from_iter(fields.split(' ').map(|field| &row[field])))
        ))
    };
    let fields = "role calls measured_usd estimated_usd unknown_calls input_tokens";
    assert_eq!(
        rows("--by role", fields),
        json!([["panel", 1, null, null, 1, null], ["worker", 2, 0.1, 0.05, 0, 90]])
    );
    assert_eq!(world.order("resume", &[]).exits(0).record()["usage"]["cost_usd"], 0.25);
    assert_eq!(
        rows("--by agent", "agent measured_usd estimated_usd"),
        json!([[null, 0.1, null], ["night", 0.2, 0.05]])
    );
    assert_eq!(
        rows(&format!("--by model,day --goal {}", world.latest_id()), "model calls"),
        json!([["bot", 3]])
    );
    world.audit("cost").prints("total").prints("$0.3000").prints("2 calls");
}

#[test]
fn evals_and_second_opinions_are_counted_too() {
    let world = World::new();
    world.cases(2).worker("costs 1; echo right").panel("costs 0.5; accept").eval("").exits(0);
    world.eval("--resume").exits(0);
    Output::with_stdin(world.judge_command(&["run"]), r#"{"task": "t", "result": "r"}"#).exits(0);
    assert_eq!(world.audit("cost --json").fields("goal measured_usd"), json!([null, 2.5]));
    assert_eq!(world.audit("log --json --kind verdict").record()["data"]["verdict"]["pass"], true);
}

#[test]
fn calibration_scores_the_gate_and_counts_what_people_overruled() {
    let world = World::new().with_team("");
    assert_eq!(
        world.audit("calibration --json").exits(0).fields("gate.n gate.brier gate.label overruled.rate"),
        json!([0, null, "experimental", null])
    );
    world.panel("echo 'Here it is:'; reject no");
    for decision in ["done", "cancel"] {
        world.run_team(&["--max-rounds", "1"]).exits(3);
        world.order(decision, &[]).exits(0);
    }
    world.panel("accept").run_team(&[]).exits(0);
    let found = world.audit("calibration --json").record();
    // The guesses were 1/2, 1/3 and 1/4, and the outcomes 0, 0 and 1.
    assert!((found["gate"]["brier"].as_f64().unwrap() - (0.25 + 1.0 / 9.0 + 0.5625) / 3.0).abs() < 1e-9);
    assert_eq!(
        json!([found["gate"]["label"], found["overruled"]["count"], found["overruled"]["of"]]),
        json!(["experimental", 1, 2])
    );
    world.audit("calibration").prints("panel: not ready; it would reject 2 of 3");
}

#[test]
fn fifty_clean_replies_are_enough_to_enforce() {
    let world = World::new();
    world.configure("dispatch.two_stage_judge = false");
    for (cases, is_ready) in [(49, false), (1, true)] {
        Output::with_stdin(
            world.judge_command(&["run"]),
            "{\"task\": \"t\", \"result\": \"r\"}\n".repeat(cases),
        )
        .exits(0);
        assert_eq!(
            world.audit("calibration --json").record()["strict_parsing"][0]["ready_to_enforce"],
            is_ready
        );
    }
}

#[test]
fn metrics_have_the_counters_and_escape_their_labels() {
    let world = World::new();
    world
        .worker("costs 0.5; echo I give up.")
        .run(&["x", "--check", "true", "--worker", "bot:a\"b\\c"])
        .exits(0);
    let metrics = world.audit("metrics").exits(0).stdout;
    for line in [
        "# TYPE judge_parse_shadow_total counter\njudge_parse_shadow_total{parser=\"panel\",outcome=\"agree\"} 1\n",
        "goal_loop_bail_pattern_total{pattern=\"giving_up\"} 1\n",
        "ddc_goals{status=\"done\"} 1\n",
        r#"ddc_cost_usd_total{role="worker",model="bot:a\"b\\c",cost="measured"} 0.5"#,
    ] {
        assert!(metrics.contains(line), "{line} is not in {metrics}");
    }
}
