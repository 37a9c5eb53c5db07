//! Any agent that speaks the Agent Client Protocol on stdin and stdout.

mod connection;
mod turn;

use std::path::{Path, PathBuf};

use agent_client_protocol::v1::schema::{
    AuthMethod, ContentBlock, EnvVariable, McpServer, McpServerStdio, NewSessionRequest, NewSessionResponse,
    PromptRequest, SessionConfigKind, SessionConfigOptionCategory, SetSessionConfigOptionRequest,
    TextContent,
};
use async_trait::async_trait;
use ddc_config::RuntimeDefinition;
use ddc_core::failure::{Failure, FailureKind};
use ddc_core::{Error, Result};
use ddc_process::{Environment, Job};

use crate::call::{CallContext, Meter};
use crate::channel::{self, ToolChannel};
use crate::cli::PROBE_TIMEOUT;
use crate::command::CommandRuntime;
use crate::runtime::Runtime;
use connection::{AcpConnection, run_agent};
use turn::AcpTurn;

/// If this placeholder is in the command or a variable, the agent gets its model there and not through the protocol.
const MODEL: &str = "{model}";

pub struct Acp {
    command: CommandRuntime,
    model_variables: Vec<(String, String)>,
}

impl Acp {
    pub fn new(name: &str, definition: &RuntimeDefinition, environment: Environment) -> Result<Self> {
        let model_variables =
            definition.env.clone().into_iter().filter(|(_, value)| value.contains(MODEL)).collect();
        Ok(Self { command: CommandRuntime::new(name, definition, environment)?, model_variables })
    }

    fn starts_with_model(&self) -> bool {
        !self.model_variables.is_empty() || self.command.args.iter().any(|arg| arg.contains(MODEL))
    }

    fn with_model<'a>(&self, job: Job<'a>, model: Option<&str>) -> Job<'a> {
        let filled = |text: &String| text.replace(MODEL, model.unwrap_or_default());
        let job = job.args(self.command.args.iter().map(filled));
        self.model_variables.iter().fold(job, |job, (name, value)| job.env(name, filled(value)))
    }

    async fn open_session(
        &self,
        agent: &AcpConnection,
        call: &CallContext<'_>,
    ) -> Result<NewSessionResponse, Failure> {
        let folder = call.request.workplace.map_or(call.empty_repository(), |workplace| {
            call.request.sandbox.for_children().path(workplace.dir)
        });
        let servers = call.channel.map(server).transpose()?;
        let session = agent.ask(NewSessionRequest::new(folder).mcp_servers(Vec::from_iter(servers))).await?;
        let Some(model) = call.model.filter(|_| !self.starts_with_model()) else { return Ok(session) };
        let mut options = session.config_options.iter().flatten();
        let option = options.find(|option| {
            option.category == Some(SessionConfigOptionCategory::Model)
                && matches!(option.kind, SessionConfigKind::Select(_))
        });
        let unknown = |cause: String| Failure::new(FailureKind::UnknownModel, format!("{model}: {cause}"));
        let option = option.ok_or_else(|| {
            unknown(format!("the agent offers no choice of model; put {MODEL} in its command"))
        })?;
        let choice = SetSessionConfigOptionRequest::new(session.session_id.clone(), option.id.clone(), model);
        agent.ask(choice).await.map_err(|failure| {
            if failure.kind == FailureKind::Crashed { unknown(failure.message) } else { failure }
        })?;
        Ok(session)
    }
}

#[async_trait(?Send)]
impl Runtime for Acp {
    fn accepts(&self, model: Option<&str>) -> Result<()> {
        if model.is_none() && self.starts_with_model() {
            return Err(Error::input(format!("no model is named for {MODEL}"))
                .hint("write RUNTIME:MODEL, or set the runtime's `model`"));
        }
        Ok(())
    }

    fn may_report_cost(&self) -> bool {
        true
    }

    async fn version(&self, model: Option<&str>) -> Option<Result<String>> {
        let job =
            Job::new(&self.command.program, Path::new("/"), self.command.environment.clone(), PROBE_TIMEOUT);
        let initialized =
            run_agent(self.with_model(job, model), |_| {}, async |agent| agent.initialize().await).await.0;
        let version = |response: agent_client_protocol::v1::schema::InitializeResponse| {
            response.agent_info.map_or("unknown".into(), |agent| format!("{} {}", agent.name, agent.version))
        };
        Some(
            initialized
                .map(version)
                .map_err(|failure| Error::input(format!("it does not speak ACP: {}", failure.message))),
        )
    }

    async fn probe(&self, _model: Option<&str>) -> Result<String> {
        Ok(format!("runs {}; only a call shows whether it is logged in", self.command.program.display()))
    }

    async fn call(&self, call: &CallContext<'_>, meter: &mut Meter) -> Result<String, Failure> {
        let CommandRuntime { program, environment, writable, .. } = &self.command;
        let job = self.with_model(call.agent_job(program, environment.clone(), writable)?, call.model);
        let mut turn = AcpTurn::new(call);
        let prompt = vec![ContentBlock::Text(TextContent::new(call.escape_prompt(&call.whole_prompt())))];
        let (mut logins, mut was_prompted) = (Vec::new(), false);
        let (ending, stderr) = run_agent(
            job,
            |message| turn.handle(message),
            async |agent| {
                logins = agent.initialize().await?.auth_methods;
                let session = self.open_session(agent, call).await?;
                was_prompted = true;
                agent.ask(PromptRequest::new(session.session_id, prompt)).await
            },
        )
        .await;
        let ending = ending.map_err(|failure| match failure.kind {
            FailureKind::Auth => with_ways_to_log_in(failure, &logins),
            // A crash would be charged an estimate, but no model can have been asked yet.
            FailureKind::Crashed if !was_prompted => Failure { kind: FailureKind::Unavailable, ..failure },
            _ => failure,
        });
        call.explain_denial(&stderr, turn.finish(ending, meter))
    }
}

fn with_ways_to_log_in(failure: Failure, logins: &[AuthMethod]) -> Failure {
    let ways =
        logins.iter().map(|login| format!("\nTo log in: {}", login.description().unwrap_or(login.name())));
    Failure::new(failure.kind, failure.message + &String::from_iter(ways))
}

fn server(channel: &ToolChannel<'_>) -> Result<McpServer> {
    let socket = EnvVariable::new(channel::VARIABLE, channel.socket.to_string_lossy());
    let server = McpServerStdio::new("ddc", PathBuf::from(ToolChannel::bridge_program()?));
    Ok(McpServer::Stdio(server.args(vec!["mcp".into()]).env(vec![socket])))
}
