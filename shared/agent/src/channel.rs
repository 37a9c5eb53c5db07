//! An MCP server on a socket that lasts for one call, which is a worker's only way to reach ddc. The socket tells ddc
//! who is calling, and the worker never opens the store.

use std::path::{Path, PathBuf};
use std::time::Duration;

use ddc_core::{Context, Error, Result};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, JsonObject, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;

use crate::run_tools::RunTools;
use crate::tool_host::ToolHost;

pub const VARIABLE: &str = "DDC_CHANNEL";

pub struct ToolChannel<'a> {
    pub run_tools: RunTools<'a>,
    pub socket: PathBuf,
    listener: UnixListener,
}

struct PendingToolCall {
    call: CallToolRequestParams,
    answer: oneshot::Sender<Result<String, String>>,
}

/// Serves one connection in a task of its own, and forwards each tool call to the task that owns the tools.
struct McpHandler {
    tools: Vec<Tool>,
    requests: mpsc::Sender<PendingToolCall>,
}

impl<'a> ToolChannel<'a> {
    /// The timeout that agents are given for ddc's tools. It is long because a tool may wait for a person, and the
    /// model call's own deadline still applies.
    pub const TOOL_TIMEOUT: Duration = Duration::from_hours(24);

    pub fn open(tool_host: &'a dyn ToolHost, scratch: &Path) -> Result<Self> {
        let socket = scratch.join("mcp");
        let listener = UnixListener::bind(&socket).context("cannot open the run's channel")?;
        Ok(Self { run_tools: RunTools::new(tool_host), socket, listener })
    }

    /// The program that an agent starts to reach the channel, with the argument `mcp`.
    pub fn bridge_program() -> Result<String> {
        Ok(std::env::current_exe().context("cannot find ddc's own executable")?.display().to_string())
    }

    /// Adds to `fields` the command, arguments and variables with which an agent starts the bridge as an MCP server.
    pub fn server(&self, mut fields: Value) -> Result<Value> {
        fields["command"] = Self::bridge_program()?.into();
        fields["args"] = json!(["mcp"]);
        fields["env"] = json!({VARIABLE: self.socket});
        Ok(fields)
    }

    /// Serves one call at a time, for as long as it is polled.
    pub async fn serve(channel: Option<&Self>) -> ! {
        let Some(Self { run_tools, listener, .. }) = channel else { std::future::pending().await };
        let (requests, mut inbox) = mpsc::channel(1);
        let accept = async {
            let mut connections = JoinSet::new();
            while let Ok((stream, _)) = listener.accept().await {
                let to_mcp = |tool: crate::schema::ToolDefinition| {
                    Tool::new(
                        tool.name,
                        tool.description,
                        tool.parameters.as_object().cloned().unwrap_or_default(),
                    )
                };
                let server = McpHandler {
                    tools: run_tools.tools().into_iter().map(to_mcp).collect(),
                    requests: requests.clone(),
                };
                connections.spawn(async { server.serve(stream).await.ok()?.waiting().await.ok() });
            }
            std::future::pending().await
        };
        let answer = async {
            while let Some(PendingToolCall { call, answer }) = inbox.recv().await {
                let _ = answer.send(
                    run_tools.serve(&call.name, Value::Object(call.arguments.unwrap_or_default())).await,
                );
            }
        };
        tokio::join!(accept, answer).0
    }
}

impl ServerHandler for McpHandler {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.tools.clone()))
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let (answer, answered) = oneshot::channel();
        let _ = self.requests.send(PendingToolCall { call, answer }).await;
        Ok(match answered.await.unwrap_or(Err("The run has ended.".into())) {
            Ok(text) => CallToolResult::success(vec![ContentBlock::text(text)]),
            Err(text) => CallToolResult::error(vec![ContentBlock::text(text)]),
        }
        .into())
    }
}

/// Joins stdin and stdout to the channel of the run that started this process.
pub async fn bridge() -> Result<()> {
    let (mut from_driver, mut to_driver) = connect().await?.into_split();
    tokio::spawn(async move {
        tokio::io::copy(&mut tokio::io::stdin(), &mut to_driver).await?;
        to_driver.shutdown().await
    });
    tokio::io::copy(&mut from_driver, &mut tokio::io::stdout()).await.map(drop).context("the run has ended")
}

/// Calls one tool of the run that started this process. The inner result holds the tool's answer or its error message.
pub async fn call_run_tool(name: &'static str, arguments: JsonObject) -> Result<Result<String, String>> {
    let client = ().serve(connect().await?).await.context("the run has ended")?;
    let call = CallToolRequestParams::new(name).with_arguments(arguments);
    let result = client.call_tool(call).await.context("the run has ended")?;
    let text = result.content.iter().filter_map(|block| Some(block.as_text()?.text.as_str())).collect();
    Ok(if result.is_error == Some(true) { Err(text) } else { Ok(text) })
}

async fn connect() -> Result<UnixStream> {
    let socket = std::env::var_os(VARIABLE)
        .ok_or_else(|| Error::input("this is for an agent's use, inside its run"))?;
    UnixStream::connect(socket).await.context("the run has ended")
}
