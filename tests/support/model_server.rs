//! A model server on loopback that answers from a script, in the dialect that each request's path asks for.

use std::sync::{Arc, Mutex, OnceLock};
use std::thread;

use serde_json::{Value, json};
use tiny_http::{Header, Method, Response, Server};

/// Grok asks for a title on the side, which takes no step.
const TITLE_REQUEST: &str = "session_title";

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
    logins: Arc<Mutex<Vec<String>>>,
    refused: Arc<OnceLock<&'static str>>,
}

impl ModelServer {
    /// Each model request takes the next step. Past the last, it is refused.
    pub fn start(steps: impl Into<Vec<Step>>) -> Self {
        let mut steps = steps.into().into_iter();
        Self::answering(move |_| steps.next().unwrap_or(Step::Error(400, json!("the script has ended"))))
    }

    /// Each model request takes the step that is made for its body.
    pub fn answering(mut step_for: impl FnMut(&Value) -> Step + Send + 'static) -> Self {
        let server = Arc::new(Server::http("127.0.0.1:0").unwrap());
        let this = Self {
            url: format!("http://{}", server.server_addr()),
            server: server.clone(),
            requests: Arc::default(),
            logins: Arc::default(),
            refused: Arc::default(),
        };
        let (logins, refused) = (this.logins.clone(), this.refused.clone());
        let requests = this.requests.clone();
        thread::spawn(move || {
            for mut request in server.incoming_requests() {
                let body = match request.method() {
                    // Reading a WebSocket's opening request would wait until the client hangs up.
                    Method::Get => String::new(),
                    // With a subscription codex compresses the body, which is then no text.
                    _ => std::io::read_to_string(request.as_reader()).unwrap_or("{}".into()),
                };
                let route =
                    request.url().split('?').next().unwrap().rsplit(['/', ':']).next().unwrap().to_owned();
                let login = request.headers().iter().find(|header| header.field.equiv("authorization"));
                let login = login.map(|header| header.value.to_string()).unwrap_or_default();
                let (status, reply) = match route.as_str() {
                    _ if refused.get().is_some_and(|token| login.ends_with(token)) => {
                        let error =
                            json!({"type": "authentication_error", "message": "The token has been revoked."});
                        (401, json!({"type": "error", "error": error}).to_string())
                    }
                    "models" if request.url().starts_with("/v1") => {
                        (200, json!({"data": [{"id": "small:latest"}]}).to_string())
                    }
                    _ if body.contains(TITLE_REQUEST) => answer(&route, text("A title"), 0, true),
                    // codex would rather have a WebSocket.
                    "responses" if body.is_empty() => (426, "{}".to_owned()),
                    "messages" | "responses" | "completions" | "streamGenerateContent" => {
                        let fields: Value = serde_json::from_str(&body).unwrap();
                        let mut requests = requests.lock().unwrap();
                        requests.push(body);
                        logins.lock().unwrap().push(login);
                        answer(&route, step_for(&fields), requests.len(), fields["stream"] == true)
                    }
                    _ => (404, "{}".to_owned()),
                };
                let kind = if reply.starts_with("event:") || reply.starts_with("data:") {
                    "text/event-stream"
                } else {
                    "application/json"
                };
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

    /// From now on, refuses a token that ends like this.
    pub fn refuse(&self, token: &'static str) {
        self.refused.set(token).unwrap();
    }

    /// The `Authorization` header of each model request.
    pub fn logins(&self) -> Vec<String> {
        self.logins.lock().unwrap().clone()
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
fn answer(route: &str, step: Step, number: usize, is_streamed: bool) -> (u16, String) {
    let id = format!("id_{number}");
    let events = match (route, step) {
        (_, Step::Error(status, body)) => return (status, body.to_string()),
        ("completions", step) if is_streamed => {
            return (200, format!("data: {}\n\ndata: [DONE]\n\n", chat_completion(step, &id, "delta")));
        }
        ("completions", step) => return (200, chat_completion(step, &id, "message").to_string()),
        ("streamGenerateContent", step) => return (200, format!("data: {}\n\n", gemini_content(step))),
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

fn chat_completion(step: Step, id: &str, field: &str) -> Value {
    let (message, stop) = match step {
        Step::Tool(name, input) => {
            let function =
                json!({"name": name, "arguments": input.as_str().map_or(input.to_string(), str::to_owned)});
            let call = json!({"index": 0, "id": id, "type": "function", "function": function});
            (json!({"role": "assistant", "content": null, "tool_calls": [call]}), "tool_calls")
        }
        Step::Text(text) => (json!({"role": "assistant", "content": text}), "stop"),
        Step::Error(..) => unreachable!(),
    };
    let usage = json!({"prompt_tokens": 140, "completion_tokens": 20, "total_tokens": 160, "prompt_tokens_details": {"cached_tokens": 40}});
    json!({"id": id, "model": "small-v2", "choices": [{"index": 0, field: message, "finish_reason": stop}], "usage": usage})
}

fn gemini_content(step: Step) -> Value {
    let part = match step {
        Step::Tool(name, input) => json!({"functionCall": {"name": name, "args": input}}),
        Step::Text(text) => json!({"text": text}),
        Step::Error(..) => unreachable!(),
    };
    let usage = json!({"promptTokenCount": 140, "cachedContentTokenCount": 40, "candidatesTokenCount": 20, "totalTokenCount": 160});
    json!({"candidates": [{"finishReason": "STOP", "content": {"role": "model", "parts": [part]}}], "usageMetadata": usage})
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
    let item = match &step {
        Step::Tool(name, input @ Value::String(_)) => {
            json!({"type": "custom_tool_call", "call_id": id, "namespace": "functions", "name": name, "input": input})
        }
        Step::Tool(name, input) => {
            json!({"type": "function_call", "id": id, "call_id": id, "name": name, "arguments": input.to_string()})
        }
        Step::Text(text) => {
            let content = json!([{"type": "output_text", "text": text, "annotations": []}]);
            json!({"type": "message", "id": id, "role": "assistant", "status": "completed", "content": content})
        }
        Step::Error(..) => unreachable!(),
    };
    let usage = json!({
        "input_tokens": 140, "input_tokens_details": {"cached_tokens": 40},
        "output_tokens": 20, "output_tokens_details": {"reasoning_tokens": 0}, "total_tokens": 160,
    });
    let response = json!({"id": id, "object": "response", "created_at": 0, "model": "grok-4.6", "status": "completed", "output": [item], "usage": usage});
    let mut events = vec![
        json!({"type": "response.created", "response": response}),
        json!({"type": "response.output_item.added", "output_index": 0, "item": item}),
    ];
    if let Step::Text(text) = step {
        events.push(json!({"type": "response.output_text.delta", "output_index": 0, "content_index": 0, "item_id": id, "delta": text}));
    }
    events.push(json!({"type": "response.output_item.done", "output_index": 0, "item": item}));
    events.push(json!({"type": "response.completed", "response": response}));
    events.iter_mut().zip(0..).for_each(|(event, number)| event["sequence_number"] = number.into());
    events
}
