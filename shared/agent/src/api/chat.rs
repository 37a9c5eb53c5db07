//! The chat completions API: requests, replies, usage and errors.

use std::cell::OnceCell;
use std::time::Duration;

use ddc_core::error::with_root_cause;
use ddc_core::failure::{Failure, FailureKind};
use ddc_core::usage::Usage;
use jiff::Timestamp;
use reqwest::{Client, Method, StatusCode};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::runtime::{Call, Meter};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
const PROBE_TIMEOUT: Duration = Duration::from_mins(2);
const LARGEST_REPLY: usize = 8 << 20;

pub struct Server {
    pub base_url: String,
    key: Option<String>,
    extra_fields: Map<String, Value>,
    /// Made on first use, because loading the system's certificates takes time.
    client: OnceCell<reqwest::Result<Client>>,
}

#[derive(Default, Deserialize)]
pub struct Message {
    pub content: Option<String>,
    pub tool_calls: Option<Vec<Value>>,
}

impl Server {
    pub fn new(base_url: &str, key: Option<String>, extra_fields: Map<String, Value>) -> Self {
        Self {
            base_url: base_url.trim_end_matches('/').to_owned(),
            key,
            extra_fields,
            client: OnceCell::new(),
        }
    }

    /// A model that the server does not list may still be served, as an alias; then one token settles it.
    pub async fn probe(&self, model: Option<&str>) -> Result<(), Failure> {
        let probe = async {
            let listing = match self.send(Method::GET, "models", None).await {
                Err(failure) if matches!(failure.kind, FailureKind::Auth | FailureKind::Unavailable) => {
                    return Err(failure);
                }
                listing => listing.unwrap_or_default(),
            };
            let Some(model) = model else { return Ok(()) };
            let is_model =
                |listed: &Value| listed["id"] == model || listed["id"] == format!("{model}:latest");
            if listing.get("data").is_none() || listing["data"].as_array().into_iter().flatten().any(is_model)
            {
                return Ok(());
            }
            let body =
                json!({"model": model, "messages": [{"role": "user", "content": "Hi"}], "max_tokens": 1});
            match self.send(Method::POST, "chat/completions", Some(&body)).await {
                Err(failure) if failure.kind == FailureKind::UnknownModel => Err(failure),
                _ => Ok(()),
            }
        };
        let silent =
            |_| Err(Failure::new(FailureKind::TimedOut, format!("{} does not answer", self.base_url)));
        tokio::time::timeout(PROBE_TIMEOUT, probe).await.unwrap_or_else(silent)
    }

    async fn send(&self, method: Method, path: &str, body: Option<&Value>) -> Result<Value, Failure> {
        let unreachable =
            |error: &reqwest::Error| Failure::new(FailureKind::Unavailable, with_root_cause(error));
        let client = self.client.get_or_init(|| http_client(&self.base_url)).as_ref().map_err(unreachable)?;
        let request = client.request(method, format!("{}/{path}", self.base_url));
        let request = self.key.iter().fold(request, |request, key| request.bearer_auth(key));
        let request = body.into_iter().fold(request, |request, body| request.json(body));
        let mut response = request.send().await.map_err(|error| unreachable(&error))?;
        let mut bytes = Vec::new();
        while bytes.len() < LARGEST_REPLY
            && let Some(chunk) = response.chunk().await.map_err(|error| unreachable(&error))?
        {
            bytes.extend(chunk);
        }
        let text = String::from_utf8_lossy(&bytes);
        if !response.status().is_success() {
            let wait =
                response.headers().get("retry-after").and_then(|value| value.to_str().ok()?.parse().ok());
            let resets_at =
                wait.and_then(|seconds| Timestamp::now().checked_add(Duration::from_secs(seconds)).ok());
            return Err(Failure { resets_at, ..classify(response.status(), &text) });
        }
        serde_json::from_str(&text)
            .map_err(|_| Failure::new(FailureKind::Crashed, format!("the reply is not JSON: {text}")))
    }
}

pub fn http_client(url: &str) -> reqwest::Result<Client> {
    let builder = Client::builder().connect_timeout(CONNECT_TIMEOUT);
    // A plain address needs no certificates, which a small container may not have.
    if url.starts_with("http://") { builder.tls_certs_only([]) } else { builder }.build()
}

fn classify(status: StatusCode, body: &str) -> Failure {
    Failure::new(crate::trouble::by_status(status.as_u16(), body), format!("{status}: {body}"))
}

/// The messages of one call, and the count of what they cost.
pub struct Conversation<'a> {
    server: &'a Server,
    model: &'a str,
    call: &'a Call<'a>,
    meter: &'a mut Meter,
    pub messages: Vec<Value>,
}

impl<'a> Conversation<'a> {
    pub fn new(server: &'a Server, model: &'a str, call: &'a Call<'a>, meter: &'a mut Meter) -> Self {
        Self { server, model, call, meter, messages: vec![] }
    }

    pub fn push(&mut self, message: Value) {
        self.messages.push(message);
    }

    /// A reply in text, in the schema's shape if the server can enforce one.
    pub async fn answer(&mut self, schema: Option<&Value>) -> Result<String, Failure> {
        let format = schema.map(|schema| {
            ("response_format", json!({"type": "json_schema", "json_schema": {"name": "reply", "strict": true, "schema": schema}}))
        });
        let message = match self.complete(format).await {
            Err(failure) if schema.is_some() && failure.message.contains("response_format") => {
                self.complete(None).await
            }
            message => message,
        };
        Ok(message?.content.unwrap_or_default())
    }

    pub async fn complete(&mut self, field: Option<(&str, Value)>) -> Result<Message, Failure> {
        let mut body = Value::Object(self.server.extra_fields.clone());
        let effort = self.call.effort.map(|effort| ("reasoning_effort", json!(effort)));
        for (name, value) in [("model", json!(self.model)), ("messages", json!(self.messages))]
            .into_iter()
            .chain(effort)
            .chain(field)
        {
            body[name] = value;
        }
        let reply = self.server.send(Method::POST, "chat/completions", Some(&body)).await?;
        let usage = Usage {
            input_tokens: reply["usage"]["prompt_tokens"].as_u64(),
            output_tokens: reply["usage"]["completion_tokens"].as_u64(),
            cache_read_tokens: reply["usage"]["prompt_tokens_details"]["cached_tokens"].as_u64(),
            ..Usage::default()
        };
        self.meter.usage = self.meter.usage + usage.with_cache_taken_from_input();
        self.meter.answered_by = reply["model"].as_str().map(str::to_owned);
        self.call.sink.progress(self.meter.progress());
        Message::deserialize(&reply["choices"][0]["message"])
            .map_err(|_| Failure::new(FailureKind::Crashed, format!("the reply holds no message: {reply}")))
    }
}
