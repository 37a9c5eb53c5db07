//! Recording a run, and grading transcripts in claude's own form.

use serde_json::{Value, json};

use crate::support::World;

fn recording(result: Value) -> String {
    let said = |author: &str, block: Value| json!({"type": author, "message": {"content": [block]}});
    let lines = [
        json!({"type": "system", "subtype": "init"}),
        said("assistant", json!({"type": "text", "text": "Let me look."})),
        said("assistant", json!({"type": "tool_use", "id": "1", "name": "mcp__shop__lookup", "input": {}})),
        said(
            "user",
            json!({"type": "tool_result", "tool_use_id": "1", "content": format!("{0} 訂單 A-1042 ships on Friday {0}", "x".repeat(5_000))}),
        ),
        said("assistant", json!({"type": "tool_use", "id": "2", "name": "Bash", "input": {"command": "ls"}})),
        said("assistant", json!({"type": "text", "text": "訂單 A-1042 ships on Friday, for $30."})),
        result,
    ];
    lines.map(|line| format!("{line}\r\n")).concat()
}

#[test]
fn every_assertion_can_pass_and_fail() {
    let world = World::bare();
    let grounded = |more: &str| format!("grounded = [{{ tool = 'lookup'{more} }}]");
    let pairs = [
        ("must_use_tools = ['lookup', 'bash']".into(), "must_use_tools = ['look']".into()),
        ("must_not_use_tools = ['Write']".into(), "must_not_use_tools = ['mcp__shop__lookup']".into()),
        ("output_contains = ['Friday']".into(), "output_contains = ['friday']".into()),
        ("output_not_contains = ['Let me']".into(), "output_not_contains = ['$30']".into()),
        (r"output_regex = '^\p{Han}+ A-\d+'".into(), "output_regex = '^A-'".into()),
        ("min_text_blocks = 2".into(), "min_text_blocks = 3".into()),
        ("max_tool_calls = 2".into(), "max_tool_calls = 1".into()),
        (grounded(", min_overlap_chars = 25"), grounded(", min_overlap_chars = 26")),
        (grounded(r", output_regex = 'A-\d+'"), grounded(r", output_regex = '\$\d+'")),
        (grounded(""), "grounded = [{ tool = 'Bash' }]".to_owned()),
    ];
    world.write(
        "evals/run.jsonl",
        recording(json!({"type": "result", "subtype": "error_max_turns", "is_error": true})),
    );
    for (number, (holds, fails)) in pairs.iter().enumerate() {
        for (name, expect) in [("holds", holds), ("fails", fails)] {
            world.case(&format!("{name}-{number}"), &format!("transcript = 'run.jsonl'\n[expect]\n{expect}"));
        }
    }
    let report = world.eval("--replay --json").exits(1).record();
    for case in report["per_case"].as_array().unwrap() {
        assert_eq!(case["passed"], case["id"].as_str().unwrap().starts_with("holds"), "{case}");
    }
    assert_eq!([&report["passed"], &report["failed"]], [10, 10]);
}

#[test]
fn a_recording_that_is_missing_damaged_or_of_a_failed_run_is_an_error() {
    let world = World::bare();
    let whole = recording(
        json!({"type": "result", "subtype": "success", "is_error": true, "result": "Credit is too low"}),
    );
    for (name, content) in
        [("failed", Some(&whole[..])), ("cut", Some(&whole[..300])), ("empty", Some("")), ("absent", None)]
    {
        world.case(name, "[expect]\noutput_not_contains = ['bad']");
        content
            .into_iter()
            .for_each(|content| _ = world.write(&format!("evals/{name}.transcript.jsonl"), content));
    }
    world
        .eval("--replay")
        .exits(4)
        .prints("4 with no score")
        .prints("Credit is too low")
        .prints("is not valid JSON")
        .prints("--record");
}

#[test]
fn what_is_recorded_replays_with_no_agent_and_only_against_its_own_model() {
    let world = World::new();
    world
        .cases(2)
        .worker("[ $DDC_CASE_ID = c0 ] && echo right || echo wrong")
        .eval("--record --report live.json")
        .exits(1);
    assert_eq!(
        world.eval("--replay --json --baseline live.json").exits(1).fields("mode passed failed"),
        json!(["replay", 1, 1])
    );
    assert_eq!(world.calls("worker"), 2);
    world.eval("--model other --report other.json").exits(1);
    world.eval("--replay --baseline other.json").exits(2).says("a replay of bot");
    world.eval("--record --repeats 2").exits(1);
    world.sh("rm evals/d0/c0.transcript.jsonl");
    assert_eq!(world.eval("--replay --json").exits(1).fields("runs passed"), json!([3, 1]));
}
