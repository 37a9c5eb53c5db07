//! ddc's own agent, against a scripted OpenAI-compatible server.

use serde_json::{Value, json};

use crate::support::model_server::{ModelServer, Step, ballot, text};
use crate::support::{Output, World};

pub fn world_for(server: &ModelServer, more: &str) -> World {
    let world = World::new();
    world.configure(&format!(
        "[runtimes.local]\nkind = 'openai_compat'\nbase_url = '{}/v1/'\n{more}",
        server.url
    ));
    world.write("calc.py", "def add(a, b):\r\n    return a - b\r\n");
    world
}

pub fn fix(world: &World, judge: &str) -> Output {
    world.run(&[
        "Fix calc.py.",
        "--check",
        "grep -q 'a + b' calc.py",
        "--worker",
        "local:small",
        "--judge",
        judge,
        "--max-rounds",
        "1",
    ])
}

pub fn edit() -> Value {
    json!({"path": "calc.py", "old": ":\n    return a - b", "new": ":\n    return a + b"})
}

fn forced(tool: &str, mut arguments: Value) -> Step {
    arguments["tool"] = tool.into();
    text(json!({"thought": "next", "action": arguments}))
}

pub fn last_message(server: &ModelServer, request: usize) -> String {
    server.request(request)["messages"].as_array().unwrap().last().unwrap()["content"]
        .as_str()
        .unwrap()
        .to_owned()
}

#[test]
fn it_works_with_tool_calls_and_judges_with_a_schema() {
    let server = ModelServer::start([
        Step::Tool("read", json!({"path": "calc.py"})),
        Step::Tool("edit", edit()),
        Step::Tool("write", json!({"path": "docs/note.md", "content": "hi"})),
        Step::Tool("shell", json!({"command": "echo key=$SERVER_LOGIN.; exit 3"})),
        text("Fixed."),
        text(ballot(true)),
    ]);
    let world = world_for(
        &server,
        "api_key_env = 'SERVER_LOGIN'\nenv = { SERVER_LOGIN = 'dummy' }\nbody = { temperature = 0 }",
    );
    world.write("AGENTS.md", "House rule.").write(".env", "A=PRIVATE");
    let run = fix(&world, "local:small").exits(0);

    assert_eq!(world.read("calc.py"), "def add(a, b):\r\n    return a + b\r\n");
    let opening = last_message(&server, 0);
    assert!(
        opening.contains("House rule.") && opening.contains("return a - b") && !opening.contains("PRIVATE")
    );
    assert_eq!(last_message(&server, 4), "The command exited with 3.\nkey=.\n");
    assert_eq!(server.request(0)["tools"].as_array().unwrap().len(), 4);
    let judged = server.request(5);
    assert_eq!(
        (&judged["response_format"]["type"], &judged["temperature"], judged.get("tools")),
        (&json!("json_schema"), &json!(0), None)
    );
    assert_eq!(
        run.record()["usage"],
        json!({"input_tokens": 600, "output_tokens": 120, "cache_read_tokens": 240, "calls": 2, "unpriced_calls": 2})
    );
    assert_eq!(run.record()["verdict"]["judge"], "local:small-v2");
}

#[test]
fn a_model_that_cannot_or_does_not_call_tools_is_held_to_a_schema() {
    let refusal = Step::Error(400, json!({"error": {"message": "small:latest does not support tools"}}));
    for opening in [refusal, text("You should change the minus to a plus.")] {
        let server = ModelServer::start([
            opening,
            forced("edit", edit()),
            forced("finish", json!({"reply": "Fixed it."})),
        ]);
        let world = world_for(&server, "");
        fix(&world, "bot").exits(0);
        assert!(
            server.request(1).get("tools").is_none() && server.request(1).get("response_format").is_some()
        );
        assert!(world.prompt("panel", 1).contains("<worker_reply>\nFixed it."));
    }
}

#[test]
fn a_small_models_mistakes_are_told_to_it() {
    let server = ModelServer::start([
        Step::Tool("edit", json!(r#"{"path": "calc.py", "old": "ret"#)),
        Step::Tool("shell", json!({"command": "vim calc.py"})),
        Step::Tool("write", json!({"path": "/home/someone/calc.py", "content": ""})),
        Step::Tool("write", json!({"path": "new/../../escaped", "content": ""})),
        Step::Tool("write", json!({"path": "out/escaped", "content": ""})),
        Step::Tool("edit", json!({"path": "calc.py", "old": "a * b", "new": "x"})),
        Step::Tool("edit", json!({"arguments": edit()})),
        text("Fixed."),
    ]);
    let world = world_for(&server, "");
    world.sh("ln -s .. out");
    fix(&world, "bot").exits(0);
    let told = [
        "could not be read",
        "no terminal",
        "outside the workspace",
        "outside the workspace",
        "outside the workspace",
        "is not in",
        "Edited",
    ];
    for (expected, request) in told.into_iter().zip(1..) {
        assert!(last_message(&server, request).contains(expected), "{}", last_message(&server, request));
    }
    assert!(!world.path("escaped").exists());
}

#[test]
fn a_model_that_repeats_itself_is_stopped_and_its_work_judged() {
    let server = ModelServer::start(vec![forced("edit", edit()); 9]);
    fix(&world_for(&server, "tool_calling = 'schema'"), "bot").exits(0);
    assert_eq!(server.requests().len(), 3);
}

#[test]
fn a_full_context_is_shortened_and_tried_again() {
    let overflow = Step::Error(400, json!({"error": {"code": "context_length_exceeded"}}));
    let server = ModelServer::start([
        Step::Tool("shell", json!({"command": "seq 1000"})),
        overflow,
        Step::Tool("edit", edit()),
        text("Fixed."),
    ]);
    fix(&world_for(&server, ""), "bot").exits(0);
    assert!(last_message(&server, 2).len() < 400 && last_message(&server, 1).len() > 3_000);
}

#[test]
fn a_judge_without_a_server_a_model_or_a_key_is_found_out_first() {
    let server =
        ModelServer::start([Step::Error(404, json!({"error": {"message": "model 'large' not found"}}))]);
    let world = world_for(&server, "");
    world.run(&["x", "--judge", "local:large"]).exits(2).says("model 'large' not found");
    world.run(&["x", "--judge", "local"]).exits(2).says("needs a model");
    world_for(&server, "api_key_env = 'NO_KEY'")
        .run(&["x", "--judge", "local:small"])
        .exits(2)
        .says("NO_KEY, which is not set");

    let vacated = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    world.configure(&format!("[runtimes.local]\nkind = 'openai_compat'\nbase_url = 'http://{vacated}'"));
    world.run(&["x", "--judge", "local:small"]).exits(4).says("start the server");
    assert_eq!(world.calls("worker"), 0);
}

#[test]
fn a_rate_limit_in_mid_conversation_loses_nothing() {
    let server = ModelServer::start([
        Step::Tool("edit", edit()),
        Step::Error(429, json!("slow down")),
        text("Fixed."),
    ]);
    fix(&world_for(&server, ""), "checks").exits(0).says("Waiting until");
    assert_eq!(server.request(2), server.request(1));
}
