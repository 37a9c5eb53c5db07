//! ddc's own small agent, for any server with an OpenAI-compatible chat API.

mod action;
mod agent;
mod client;
mod conversation;
mod reply;
mod retry;
mod tools;
mod truncation;

use async_trait::async_trait;
use ddc_config::{Capabilities, RuntimeDefinition};
use ddc_core::failure::{Failure, FailureKind};
use ddc_core::{Error, Result};
use ddc_process::Environment;

use crate::call::{CallContext, Meter};
use crate::runtime::Runtime;
use agent::{AgentLoop, AgentSettings};
use client::ChatClient;
use conversation::{Conversation, ReplyFormat};

pub use client::http_client;

const DEFAULT_TURNS: u32 = 50;

pub struct ChatRuntime {
    name: String,
    client: ChatClient,
    agent: AgentSettings,
}

impl ChatRuntime {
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
            client: ChatClient::new(base_url, key, definition.body.clone().unwrap_or_default()),
            agent: AgentSettings {
                tool_calling: definition.tool_calling.unwrap_or_default(),
                max_turns: definition.max_turns.map_or(DEFAULT_TURNS, u32::from),
                environment: definition
                    .api_key_env
                    .iter()
                    .fold(environment, |environment, key| environment.without(key)),
            },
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
impl Runtime for ChatRuntime {
    fn tools_it_can_withhold(&self) -> &'static [&'static str] {
        // This agent lacks the last four tools. They are accepted so that a list which is shared with claude may name
        // them.
        &Capabilities::NATIVE_TOOLS
    }

    fn accepts(&self, model: Option<&str>) -> Result<()> {
        self.model(model).map(drop)
    }

    /// Only OpenRouter is assumed to report costs. With any other server, a whole turn would be paid for before ddc
    /// found out.
    fn may_report_cost(&self) -> bool {
        let url = reqwest::Url::parse(&self.client.base_url);
        url.is_ok_and(|url| url.domain().is_some_and(|domain| domain.ends_with("openrouter.ai")))
    }

    fn can_gate_tools(&self) -> bool {
        true
    }

    async fn probe(&self, model: Option<&str>) -> Result<String> {
        self.client.probe(model).await.map_err(|failure| {
            let error = Error::input(format!("{}: {failure}", self.name));
            match failure.kind {
                FailureKind::Auth => error.hint("check the key that `api_key_env` names"),
                FailureKind::UnknownModel => error.hint("check the model's name, and that the server has it"),
                _ => Error::system(error.message).hint("start the server, or correct `base_url`"),
            }
        })?;
        Ok(format!("served by {}", self.client.base_url))
    }

    async fn call(&self, call: &CallContext<'_>, meter: &mut Meter) -> Result<String, Failure> {
        let mut conversation = Conversation::new(&self.client, self.model(call.model)?, call, meter);
        let talk = async {
            let Some(workplace) = call.request.workplace else {
                conversation.open(call.request.system, call.request.prompt);
                let message = conversation.next_reply(ReplyFormat::Text(call.request.schema)).await?;
                return Ok(message.content.unwrap_or_default());
            };
            AgentLoop::new(&self.agent, call, workplace, conversation).run().await
        };
        let timed_out = |_| Err(Failure::new(FailureKind::TimedOut, "the call took too long"));
        tokio::time::timeout(call.request.timeout, talk).await.unwrap_or_else(timed_out)
    }
}
