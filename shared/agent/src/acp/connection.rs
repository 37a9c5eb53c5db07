//! An ACP client that is connected to a confined child.

use std::cell::Cell;
use std::io;

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::schema::{
    ErrorCode, InitializeRequest, InitializeResponse, RequestPermissionRequest, RequestPermissionResponse,
    SessionNotification, SessionUpdate,
};
use agent_client_protocol::v1::{ConnectionTo, Responder};
use agent_client_protocol::{Client, JsonRpcRequest, Lines};
use ddc_core::failure::{Failure, FailureKind};
use ddc_process::{Job, StreamState};
use futures_channel::mpsc;
use futures_util::{SinkExt, StreamExt};

use crate::cli::PROBE_TIMEOUT;
use crate::failures;

/// A message that the agent sends on its own initiative.
pub enum AgentMessage {
    Update(Box<SessionUpdate>),
    Permission(Box<RequestPermissionRequest>, Box<Responder<RequestPermissionResponse>>),
}

pub struct AcpConnection(ConnectionTo<agent_client_protocol::Agent>);

impl AcpConnection {
    pub async fn ask<Request: JsonRpcRequest>(&self, request: Request) -> Result<Request::Response, Failure> {
        self.0.send_request(request).block_task().await.map_err(|error| {
            let detail = error.data.map(|data| format!(": {data}")).unwrap_or_default();
            let failure = failures::from_message(&(error.message + &detail));
            let code = i32::from(error.code);
            match (ErrorCode::from(code), u16::try_from(code)) {
                (ErrorCode::AuthRequired, _) => Failure { kind: FailureKind::Auth, ..failure },
                // Some agents pass on their provider's status.
                (_, Ok(status @ 400..600)) => {
                    Failure { kind: failures::kind_of_status(status, &failure.message), ..failure }
                }
                _ => failure,
            }
        })
    }

    /// Opens the connection. ddc offers no files and no terminal, so the agent uses its own, within its confinement.
    pub async fn initialize(&self) -> Result<InitializeResponse, Failure> {
        let response =
            tokio::time::timeout(PROBE_TIMEOUT, self.ask(InitializeRequest::new(ProtocolVersion::V1)));
        let silence =
            |_| Failure::new(FailureKind::System, "it gave no answer to `initialize`; check its `command`");
        response.await.map_err(silence)?
    }
}

/// Runs the agent for as long as `script` does. Returns the script's result, and the agent's stderr if it died first.
pub async fn run_agent<T>(
    job: Job<'_>,
    mut handle: impl FnMut(AgentMessage),
    script: impl AsyncFnOnce(&AcpConnection) -> Result<T, Failure>,
) -> (Result<T, Failure>, String) {
    let (to_agent, for_agent) = mpsc::unbounded();
    let (from_agent, for_client) = mpsc::unbounded();
    let (updates, mut inbox) = mpsc::unbounded();
    let (requests, result) = (updates.clone(), Cell::new(None));
    let child = job.exchange(for_agent, |line| {
        // Agents print warnings among their messages.
        if line.trim_start().starts_with('{') {
            let _ = from_agent.unbounded_send(Ok(line.to_owned()));
        }
        StreamState::More
    });
    let client = Client
        .v1()
        .on_receive_notification(
            async move |notification: SessionNotification, _| {
                let _ = updates.unbounded_send(AgentMessage::Update(notification.update.into()));
                Ok(())
            },
            agent_client_protocol::on_receive_notification!(),
        )
        .on_receive_request(
            async move |request: RequestPermissionRequest, responder, _| {
                let _ = requests.unbounded_send(AgentMessage::Permission(request.into(), responder.into()));
                Ok(())
            },
            agent_client_protocol::on_receive_request!(),
        )
        .connect_with(Lines::new(to_agent.sink_map_err(io::Error::other), for_client), async |connection| {
            result.set(Some(script(&AcpConnection(connection)).await));
            Ok(())
        });
    let (mut child, mut client) = (std::pin::pin!(child), std::pin::pin!(client));
    let (ending, stderr) = loop {
        tokio::select! {
            biased;
            Some(message) = inbox.next() => handle(message),
            ended = &mut client => break (Failure::new(FailureKind::Crashed, format!("{ended:?}")), String::new()),
            finished = &mut child => {
                // The last lines that the agent printed may hold a whole answer.
                let _ = tokio::time::timeout(std::time::Duration::from_millis(100), &mut client).await;
                break match finished {
                    Ok(finished) => (failures::from_stderr(&finished), finished.stderr),
                    Err(error) => (error.into(), String::new()),
                };
            }
        }
    };
    while let Ok(message) = inbox.try_recv() {
        handle(message);
    }
    (result.take().unwrap_or(Err(ending)), stderr)
}
