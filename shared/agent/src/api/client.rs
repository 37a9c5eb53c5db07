//! The HTTP client for a server that has the chat completions API.

use std::cell::OnceCell;
use std::time::Duration;

use ddc_core::error::with_root_cause;
use ddc_core::failure::{Failure, FailureKind, RetryPolicy};
use jiff::Timestamp;
use reqwest::{Client, Method, Response};
use serde_json::{Map, Value, json};

/// The tries during an outage before a conversation has begun. They span 31 seconds.
pub const OUTAGE_TRIES: u32 = 6;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
const PROBE_TIMEOUT: Duration = Duration::from_mins(2);
const LARGEST_REPLY: usize = 8 << 20;

pub struct ChatClient {
    pub base_url: String,
    key: Option<String>,
    pub extra_fields: Map<String, Value>,
    /// The client is made on first use, because loading the system's certificates takes time.
    client: OnceCell<reqwest::Result<Client>>,
}

impl ChatClient {
    pub fn new(base_url: &str, key: Option<String>, extra_fields: Map<String, Value>) -> Self {
        Self {
            base_url: base_url.trim_end_matches('/').to_owned(),
            key,
            extra_fields,
            client: OnceCell::new(),
        }
    }

    /// Checks that the server answers and has the model. A model that is not listed may be an alias, so it is asked for
    /// one token.
    pub async fn probe(&self, model: Option<&str>) -> Result<(), Failure> {
        let probe = async {
            let listing = self.listing().await?;
            let Some(model) = model else { return Ok(()) };
            let is_model =
                |listed: &Value| listed["id"] == model || listed["id"] == format!("{model}:latest");
            if listing.get("data").is_none() || listing["data"].as_array().into_iter().flatten().any(is_model)
            {
                return Ok(());
            }
            let body =
                json!({"model": model, "messages": [{"role": "user", "content": "Hi"}], "max_tokens": 1});
            match self.complete(&body).await {
                Err(failure) if failure.kind == FailureKind::UnknownModel => Err(failure),
                _ => Ok(()),
            }
        };
        let silent =
            |_| Err(Failure::new(FailureKind::TimedOut, format!("{} does not answer", self.base_url)));
        tokio::time::timeout(PROBE_TIMEOUT, probe).await.unwrap_or_else(silent)
    }

    pub async fn complete(&self, request: &Value) -> Result<Value, Failure> {
        read(self.send(Method::POST, "chat/completions", Some(request)).await?).await
    }

    /// Lists the server's models. A server that is loading its model is waited for, but one that cannot be reached was
    /// most likely never started.
    async fn listing(&self) -> Result<Value, Failure> {
        // A failure inside the `Ok` is not retried.
        let attempt = async || {
            let response = match self.send(Method::GET, "models", None).await {
                Ok(response) => response,
                Err(unreachable) => return Ok(Err(unreachable)),
            };
            let is_error = !response.status().is_success();
            match read(response).await {
                Err(failure)
                    if is_error && matches!(failure.kind, FailureKind::Auth | FailureKind::Unavailable) =>
                {
                    Err(failure)
                }
                listing => Ok(Ok(listing.unwrap_or_default())),
            }
        };
        let policy = RetryPolicy { most_tries: OUTAGE_TRIES, ..RetryPolicy::USUAL };
        ddc_schedule::retry(policy, attempt, |_, _| {}).await.flatten()
    }

    async fn send(&self, method: Method, path: &str, body: Option<&Value>) -> Result<Response, Failure> {
        let client = self.client.get_or_init(|| http_client(&self.base_url)).as_ref().map_err(unreachable)?;
        let request = client.request(method, format!("{}/{path}", self.base_url));
        let request = self.key.iter().fold(request, |request, key| request.bearer_auth(key));
        let request = body.into_iter().fold(request, |request, body| request.json(body));
        request.send().await.map_err(|error| unreachable(&error))
    }
}

async fn read(mut response: Response) -> Result<Value, Failure> {
    let mut bytes = Vec::new();
    while bytes.len() < LARGEST_REPLY
        && let Some(chunk) = response.chunk().await.map_err(|error| unreachable(&error))?
    {
        bytes.extend(chunk);
    }
    let (status, text) = (response.status(), String::from_utf8_lossy(&bytes));
    if !status.is_success() {
        let wait = response.headers().get("retry-after").and_then(|value| value.to_str().ok()?.parse().ok());
        let resets_at =
            wait.and_then(|seconds| Timestamp::now().checked_add(Duration::from_secs(seconds)).ok());
        let kind = crate::failures::kind_of_status(status.as_u16(), &text);
        return Err(Failure { resets_at, ..Failure::new(kind, format!("{status}: {text}")) });
    }
    serde_json::from_str(&text).map_err(|error| {
        // A busy server sends blank lines to keep the connection, and may close it with nothing more.
        let has_ended_early = error.is_eof() && bytes.len() < LARGEST_REPLY;
        let kind = if has_ended_early { FailureKind::Unavailable } else { FailureKind::Crashed };
        Failure::new(kind, format!("the reply is not JSON: {text}"))
    })
}

fn unreachable(error: &reqwest::Error) -> Failure {
    Failure::new(FailureKind::Unavailable, with_root_cause(error))
}

pub fn http_client(url: &str) -> reqwest::Result<Client> {
    let builder = Client::builder().connect_timeout(CONNECT_TIMEOUT);
    // A plain address needs no certificates, which a small container may not have.
    if url.starts_with("http://") { builder.tls_certs_only([]) } else { builder }.build()
}
