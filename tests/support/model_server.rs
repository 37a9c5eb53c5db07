//! A model server on loopback that answers from a script, in the dialect that each request's path asks for.

use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::{Value, json};
use tiny_http::{Header, Response, Server};

#[derive(Clone)]
pub enum Step {
    Text(String),
    Tool(&'static str, Value),
    Error(u16, Value),
}

pub fn text(text: impl ToString) -> Step {
    Step::Text(text.to_string())
}

/// A panel's reply for a simple goal with one criterion.
pub fn ballot(pass: bool) -> Value {
    let vote = json!({"pass": pass, "reason": "see `hello.txt`"});
    json!({"criteria": [{"id": "C1", "pass": pass, "reason": "checked"}], "correctness": vote, "safety": vote})
}

pub struct ModelServer {
    pub url: String,
    server: Arc<Server>,
    requests: Arc<Mutex<Vec<String>>>,
}

impl ModelServer {
    /// Each model request takes the next step. Past the last, it is refused.
    pub fn start(steps: impl Into<Vec<Step>>) -> Self {
        let server = Arc::new(Server::http("127.0.0.1:0").unwrap());
        let this = Self {
            url: format!("http://{}", server.server_addr()),
            server: server.clone(),
            requests: Arc::default(),
        };
        let (requests, mut steps) = (this.requests.clone(), steps.into().into_iter());
        thread::spawn(move || {
            for mut request in server.incoming_requests() {
                let body = std::io::read_to_string(request.as_reader()).unwrap();
                let route = request.url().split('?').next().unwrap().rsplit('/').next().unwrap().to_owned();
                let (status, reply) = match route.as_str() {
                    "models" => (200, json!({"data": [{"id": "small:latest"}]}).to_string()),
                    "messages" | "responses" | "completions" => {
                        let mut requests = requests.lock().unwrap();
                        requests.push(body);
                        answer(
                            &route,
                            steps.next().unwrap_or(Step::Error(400, json!("the script has ended"))),
                            requests.len(),
                        )
                    }
                    _ => (404, "{}".to_owned()),
                };
                let kind = if reply.starts_with("event:") { "text/event-stream" } else { "application/json" };
                let header = Header::from_bytes("content-type", kind).unwrap();
                let _ = request
                    .respond(Response::from_string(reply).with_status_code(status).with_header(header));
            }
        });
        this
    }

    /// The bodies of the model requests so far.
    pub fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }

    pub fn request(&self, index: usize) -> Value {
        serde_json::from_str(&self.requests()[index]).unwrap()
    }
}

impl Drop for ModelServer {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

/// Every reply is billed 100 fresh, 40 cached and 20 output tokens.
fn answer(route: &str, step: Step, number: usize) -> (u16, String) {
    let id = format!("id_{number}");
    let events = match (route, step) {
        (_, Step::Error(status, body)) => return (status, body.to_string()),
        ("completions", step) => return (200, chat_completion(step, &id).to_string()),
        ("messages", step) => anthropic_events(step, &id),
        (_, step) => responses_events(step, &id),
    };
    (
        200,
        events
            .iter()
            .map(|event| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap()))
            .collect(),
    )
}

fn chat_completion(step: Step, id: &str) -> Value {
    let message = match step {
        Step::Tool(name, input) => {
            let arguments = input.as_str().map_or(input.to_string(), str::to_owned);
            json!({"content": null, "tool_calls": [{"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}]})
        }
        Step::Text(text) => json!({"content": text}),
        Step::Error(..) => unreachable!(),
    };
    let usage = json!({"prompt_tokens": 140, "completion_tokens": 20, "prompt_tokens_details": {"cached_tokens": 40}});
    json!({"model": "small-v2", "choices": [{"message": message}], "usage": usage})
}

fn anthropic_events(step: Step, id: &str) -> Vec<Value> {
    let (block, delta, stop) = match step {
        Step::Tool(name, input) => (
            json!({"type": "tool_use", "id": id, "name": name, "input": {}}),
            json!({"type": "input_json_delta", "partial_json": input.to_string()}),
            "tool_use",
        ),
        Step::Text(text) => {
            (json!({"type": "text", "text": ""}), json!({"type": "text_delta", "text": text}), "end_turn")
        }
        Step::Error(..) => unreachable!(),
    };
    let usage = json!({"input_tokens": 100, "cache_read_input_tokens": 40, "output_tokens": 1});
    let message = json!({"id": id, "type": "message", "role": "assistant", "model": "claude-sonnet-5-6", "content": [], "usage": usage});
    vec![
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 20}}),
        json!({"type": "message_stop"}),
    ]
}

fn responses_events(step: Step, id: &str) -> Vec<Value> {
    let item = match step {
        Step::Tool(name, input) => {
            json!({"type": "custom_tool_call", "call_id": id, "namespace": "functions", "name": name, "input": input})
        }
        Step::Text(text) => {
            json!({"type": "message", "id": id, "role": "assistant", "content": [{"type": "output_text", "text": text}]})
        }
        Step::Error(..) => unreachable!(),
    };
    let usage = json!({"input_tokens": 140, "input_tokens_details": {"cached_tokens": 40}, "output_tokens": 20, "total_tokens": 160});
    vec![
        json!({"type": "response.created", "response": {"id": id}}),
        json!({"type": "response.output_item.done", "output_index": 0, "item": item}),
        json!({"type": "response.completed", "response": {"id": id, "usage": usage}}),
    ]
}
