//! ddc's own small agent, for any server with an OpenAI-compatible chat API.

mod action;
mod agent;
mod conversation;
mod reply;
mod server;
mod tools;
mod truncation;

use async_trait::async_trait;
use ddc_config::{Capabilities, RuntimeDefinition, ToolCalling};
use ddc_core::failure::{Failure, FailureKind};
use ddc_core::{Error, Result};
use ddc_process::Environment;

use crate::runtime::{Call, Meter, Runtime};
use agent::Agent;
use conversation::Conversation;
use server::Server;

pub use server::http_client;

const DEFAULT_TURNS: u32 = 50;

pub struct Api {
    name: String,
    server: Server,
    tool_calling: ToolCalling,
    max_turns: u32,
    /// For the agent's shell commands. The API key is not in it.
    environment: Environment,
}

impl Api {
    pub fn new(name: &str, definition: &RuntimeDefinition, environment: Environment) -> Result<Self> {
        let base_url = definition
            .base_url
            .as_deref()
            .filter(|url| url.starts_with("http://") || url.starts_with("https://"));
        let base_url = base_url.ok_or_else(|| {
            Error::input(format!("`runtimes.{name}.base_url` is not an http or https address"))
                .hint(r#"for Ollama, write base_url = "http://127.0.0.1:11434/v1""#)
        })?;
        let read_key = |variable: &String| {
            let key = definition
                .env
                .get(variable)
                .cloned()
                .or(std::env::var(variable).ok())
                .filter(|key| !key.is_empty());
            key.inspect(|key| ddc_redact::register(key)).ok_or_else(|| {
                Error::input(format!("the runtime `{name}` takes its key from {variable}, which is not set"))
                    .hint("export that variable, or remove `api_key_env` if the server needs no key")
            })
        };
        let key = definition.api_key_env.as_ref().map(read_key).transpose()?;
        Ok(Self {
            name: name.to_owned(),
            server: Server::new(base_url, key, definition.body.clone().unwrap_or_default()),
            tool_calling: definition.tool_calling.unwrap_or_default(),
            max_turns: definition.max_turns.map_or(DEFAULT_TURNS, u32::from),
            environment: definition
                .api_key_env
                .iter()
                .fold(environment, |environment, key| environment.without(key)),
        })
    }

    fn model<'a>(&self, model: Option<&'a str>) -> Result<&'a str> {
        model.ok_or_else(|| {
            Error::input(format!("the runtime `{}` needs a model", self.name))
                .hint(format!("write {0}:MODEL, or set `model` under [runtimes.{0}]", self.name))
        })
    }
}

#[async_trait(?Send)]
impl Runtime for Api {
    fn tools_it_can_withhold(&self) -> &'static [&'static str] {
        // It has none of the last four, so a list that is shared with claude may name them.
        &Capabilities::NATIVE_TOOLS
    }

    fn accepts(&self, model: Option<&str>) -> Result<()> {
        self.model(model).map(drop)
    }

    /// Any other server is taken not to, since a whole turn would be paid for before that showed.
    fn may_report_cost(&self) -> bool {
        let url = reqwest::Url::parse(&self.server.base_url);
        url.is_ok_and(|url| url.domain().is_some_and(|domain| domain.ends_with("openrouter.ai")))
    }

    fn can_gate_tools(&self) -> bool {
        true
    }

    async fn probe(&self, model: Option<&str>) -> Result<String> {
        self.server.probe(model).await.map_err(|failure| {
            let error = Error::input(format!("{}: {failure}", self.name));
            match failure.kind {
                FailureKind::Auth => error.hint("check the key that `api_key_env` names"),
                FailureKind::UnknownModel => error.hint("check the model's name, and that the server has it"),
                _ => Error::system(error.message).hint("start the server, or correct `base_url`"),
            }
        })?;
        Ok(format!("served by {}", self.server.base_url))
    }

    async fn call(&self, call: &Call<'_>, meter: &mut Meter) -> Result<String, Failure> {
        let mut conversation = Conversation::new(&self.server, self.model(call.model)?, call, meter);
        let talk = async {
            let Some(workplace) = call.request.workplace else {
                conversation.open(call.request.system, call.request.prompt);
                loop {
                    match conversation.answer(call.request.schema).await {
                        Ok(message) => return Ok(message.content.unwrap_or_default()),
                        Err(failure) => conversation.recover(failure).await?,
                    }
                }
            };
            Agent::new(self, call, workplace, conversation).run().await
        };
        let timed_out = |_| Err(Failure::new(FailureKind::TimedOut, "the call took too long"));
        tokio::time::timeout(call.request.timeout, talk).await.unwrap_or_else(timed_out)
    }
}
