//! The ways of real chat servers: reasoning, errors in a 200, cut replies, cut prompts, usage and outages.

use serde_json::{Value, json};

use super::api_agent::{edit, fix, last_message, world_for};
use crate::support::Output;
use crate::support::model_server::{ModelServer, Step, ballot, text};

fn raw(body: Value) -> Step {
    Step::Error(200, body)
}

fn reply(message: Value, finish_reason: &str) -> Value {
    json!({"choices": [{"message": message, "finish_reason": finish_reason}]})
}

fn saying(content: impl ToString) -> Value {
    json!({"content": content.to_string()})
}

fn calling(tool: &str, arguments: Value) -> Value {
    let function = json!({"name": tool, "arguments": arguments.to_string()});
    json!({"content": null, "tool_calls": [{"id": "c", "type": "function", "function": function}]})
}

fn with(mut object: Value, fields: &Value) -> Value {
    object.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    object
}

fn message_bytes(request: &Value) -> usize {
    request["messages"].to_string().len()
}

/// Runs a goal in which the server judges a change of this many lines.
fn judge(server: &ModelServer, lines: usize) -> Output {
    let world = world_for(server, "");
    world.worker(&format!("seq -f 'total += price(%g)' {lines} > more.py"));
    world.run(&["x", "--check", "test -e more.py", "--judge", "local:small", "--max-rounds", "1"])
}

/// A judge that passes whatever it gets. `fields` makes the rest of its reply from the bytes of the prompt.
fn lenient_judge(fields: impl Fn(usize) -> Value + Send + 'static) -> ModelServer {
    ModelServer::answering(move |request| {
        raw(with(reply(saying(ballot(true)), "stop"), &fields(message_bytes(request))))
    })
}

fn counted(prompt_tokens: usize) -> Value {
    json!({"usage": {"prompt_tokens": prompt_tokens, "completion_tokens": 1}})
}

#[test]
fn reasoning_is_handed_back_as_it_came() {
    let signature = json!({"google": {"thought_signature": "c2ln"}});
    let reasoning = json!({
        "role": "assistant", "reasoning_content": "", "reasoning": "hm",
        "reasoning_details": [{"type": "reasoning.encrypted", "data": "eA=="}], "extra_content": signature,
    });
    let mut native = calling("edit", edit());
    native["tool_calls"][0]["extra_content"] = signature;
    let forced = saying(json!({"thought": "next", "action": with(edit(), &json!({"tool": "edit"}))}));
    for (message, settings) in [(native, ""), (forced, "tool_calling = 'schema'")] {
        let message = with(message, &reasoning);
        let sent = with(message.clone(), &json!({"annotations": []}));
        let server = ModelServer::start([raw(reply(sent, "stop")), text("Fixed.")]);
        fix(&world_for(&server, settings), "checks").exits(0);
        assert_eq!(server.request(1)["messages"][2], message);
    }
}

#[test]
fn reasoning_is_left_out_once_the_server_has_refused_it() {
    let thinking = |message| raw(reply(with(message, &json!({"reasoning_content": "hm"})), "tool_calls"));
    let server = ModelServer::start([
        thinking(calling("read", json!({"path": "calc.py"}))),
        Step::Error(
            400,
            json!({"message": "property 'messages.2.assistant.reasoning_content' is unsupported"}),
        ),
        thinking(calling("edit", edit())),
        text("Fixed."),
    ]);
    fix(&world_for(&server, ""), "checks").exits(0);
    let has_reasoning = server.requests().into_iter().map(|request| request.contains("reasoning_content"));
    assert_eq!(Vec::from_iter(has_reasoning), [false, true, false, false]);
}

#[test]
fn an_error_inside_a_200_is_that_error() {
    let passing = saying(ballot(true));
    let in_choice = json!({"choices": [{"message": passing, "error": {"code": 402, "message": "no"}}]});
    for (body, kind) in [
        (json!({"error": {"code": "401", "message": "no"}}), "auth"),
        (json!({"error": {"code": "insufficient_quota"}}), "billing"),
        (json!([{"error": {"code": 404}}]), "unknown_model"),
        (in_choice, "billing"),
    ] {
        let run = judge(&ModelServer::start([raw(body)]), 1).exits(4);
        assert_eq!(run.events("stage_failed")[0]["kind"], kind);
    }
}

#[test]
fn a_limit_inside_a_200_is_waited_out_and_costs_nothing() {
    let limit = raw(json!({"error": {"code": 429, "message": "The tool-calling pool is busy"}}));
    let server = ModelServer::start([limit, Step::Tool("edit", edit()), text("Fixed.")]);
    let run = fix(&world_for(&server, ""), "checks").exits(0);
    assert_eq!(run.events("stage_failed")[0]["kind"], "rate_limited");
    assert_eq!(run.record()["usage"].get("estimated_calls"), None);
}

#[test]
fn an_outage_in_mid_conversation_loses_nothing() {
    let server = ModelServer::start([
        Step::Tool("edit", edit()),
        Step::Error(502, json!("Bad Gateway")),
        raw(reply(saying("Fix"), "error")),
        raw(reply(saying("Fix"), "insufficient_system_resource")),
        text("Fixed."),
    ]);
    fix(&world_for(&server, ""), "checks").exits(0);
    assert_eq!(server.request(4), server.request(1));
}

#[test]
fn a_judge_waits_out_an_outage_within_its_call() {
    let server = ModelServer::start([Step::Error(503, json!("Loading model")), text(ballot(true))]);
    assert!(judge(&server, 1).exits(0).says("Loading model").events("stage_failed").is_empty());
}

#[test]
fn nothing_of_a_cut_reply_is_used() {
    let server = ModelServer::start([
        raw(reply(calling("write", json!({"path": "half.py", "content": "def"})), "length")),
        Step::Tool("edit", edit()),
        raw(reply(saying("All is well, except"), "length")),
        text("Fixed."),
    ]);
    let world = world_for(&server, "");
    fix(&world, "bot").exits(0);
    assert!(!world.has("half.py") && world.prompt("panel", 1).contains("<worker_reply>\nFixed."));
    assert!([1, 3].iter().all(|request| last_message(&server, *request).contains("was cut off")));
}

#[test]
fn a_worker_that_is_always_cut_off_is_judged_on_what_it_did() {
    let cut = raw(reply(saying("All is well, except"), "length"));
    let server = ModelServer::start([vec![Step::Tool("edit", edit())], vec![cut; 9]].concat());
    let world = world_for(&server, "");
    fix(&world, "bot").exits(0).says("raise `max_tokens`");
    assert!(server.requests().len() == 4 && !world.prompt("panel", 1).contains("All is well"));
}

#[test]
fn a_judge_that_is_cut_off_gives_no_pass() {
    for reason in ["length", "content_filter"] {
        let server = ModelServer::start(vec![raw(reply(saying(ballot(true)), reason)); 9]);
        judge(&server, 1).exits(4).prints(&format!("cut off ({reason})"));
    }
}

#[test]
fn usage_has_hidden_reasoning_the_cache_and_the_reported_cost() {
    let gemini = json!({"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 5120});
    let deepseek = json!({"prompt_tokens": 100, "completion_tokens": 20, "prompt_cache_hit_tokens": 60});
    let openrouter = json!({
        "prompt_tokens": 100, "completion_tokens": 20, "prompt_tokens_details": {"cache_write_tokens": 30},
        "cost": 0.25, "cost_details": {"upstream_inference_cost": 2},
    });
    let own_key = with(openrouter.clone(), &json!({"is_byok": true}));
    for (usage, expected) in [
        (gemini, json!([100, 5020, null, null, null])),
        (deepseek, json!([40, 20, 60, null, null])),
        (openrouter, json!([70, 20, null, 30, 0.25])),
        (own_key, json!([70, 20, null, 30, 2.25])),
    ] {
        let body = with(reply(calling("edit", edit()), "tool_calls"), &json!({"usage": usage}));
        let server = ModelServer::start([raw(body)]);
        let record = fix(&world_for(&server, "max_turns = 1"), "checks").exits(0).record();
        let names = ["input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens", "cost_usd"];
        assert_eq!(json!(names.map(|name| &record["usage"][name])), expected);
    }
}

#[test]
fn a_judge_whose_prompt_was_cut_gives_no_pass() {
    // The prompt takes a little over 4,096 tokens, so the last two cuts hardly change its ratio to the bytes.
    for (kept, fingerprint) in [(1500, "any"), (4096, "any"), (3700, "fp_ollama")] {
        let server = lenient_judge(move |bytes| {
            with(counted(kept.min(bytes / 4)), &json!({"system_fingerprint": fingerprint}))
        });
        judge(&server, 700).exits(4).prints(&format!("cut the prompt to {kept} tokens"));
    }
}

#[test]
fn a_cut_is_found_on_a_server_that_does_not_say_it_is_ollama() {
    // Uncut, the prompt takes over 5,000 tokens. The first count is only round, and the second only a little low.
    for kept in [4500, 3700] {
        let server = lenient_judge(move |bytes| counted(kept.min(bytes / 3)));
        judge(&server, 700).exits(4).prints(&format!("cut the prompt to {kept} tokens"));
    }
}

#[test]
fn a_round_count_that_is_high_for_its_prompt_costs_no_second_request() {
    let server = lenient_judge(|_| counted(2000));
    judge(&server, 1).exits(0);
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn a_dense_tokenizer_a_cache_or_a_nearly_full_context_is_no_cut() {
    let cached = |bytes| json!({"usage": {"prompt_tokens": 300, "prompt_tokens_details": {"cached_tokens": bytes / 4}}});
    judge(&lenient_judge(|bytes| counted(bytes / 12)), 700).exits(0);
    judge(&lenient_judge(cached), 700).exits(0);

    let passing = |tokens| raw(with(reply(saying(ballot(true)), "stop"), &counted(tokens)));
    let too_long = Step::Error(400, json!({"error": {"code": "context_length_exceeded"}}));
    let no_limit = Step::Error(400, json!({"error": {"message": "Unsupported parameter: 'max_tokens'"}}));
    for later in [vec![too_long], vec![passing(2050)], vec![no_limit, passing(4218)]] {
        let steps = [vec![passing(4090)], later].concat();
        let server = ModelServer::start(steps.clone());
        judge(&server, 700).exits(0);
        assert_eq!((server.requests().len(), &server.request(1)["max_tokens"]), (steps.len(), &json!(1)));
    }
}

#[test]
fn a_worker_never_acts_on_a_conversation_that_has_lost_its_task() {
    let mut commands = (1..=4).map(|number| format!("seq {number}000 {number}999"));
    let server = ModelServer::answering(move |request| {
        // As Ollama does, it drops the earliest messages but for the system's until the rest fit.
        let mut messages = request["messages"].as_array().unwrap().clone();
        let (sent, tokens) = (messages.len(), |messages: &[Value]| json!(messages).to_string().len() / 4);
        while tokens(&messages) > 4096 {
            messages.remove(1);
        }
        let message = if messages.len() < sent || request["max_tokens"] == 1 {
            saying("What was the task?")
        } else if let Some(command) = commands.next() {
            calling("shell", json!({"command": command}))
        } else {
            calling("edit", edit())
        };
        raw(with(reply(message, "stop"), &counted(tokens(&messages))))
    });
    fix(&world_for(&server, "max_turns = 5"), "checks").exits(0);
}

#[test]
fn turns_that_cannot_be_shortened_are_dropped_whole() {
    let server = ModelServer::start([
        Step::Tool("write", json!({"path": "long.txt", "content": "x".repeat(5_000)})),
        Step::Tool("edit", edit()),
        Step::Error(400, json!({"error": {"message": "request exceeds the available context size"}})),
        text("Fixed."),
    ]);
    fix(&world_for(&server, ""), "checks").exits(0);
    let mut expected = server.request(2);
    expected["messages"].as_array_mut().unwrap().drain(2..4);
    assert_eq!(server.request(3), expected);
}
