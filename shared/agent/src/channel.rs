//! A worker's only way to reach ddc: MCP on a socket that lasts as long as its turn. The driver knows who
//! is calling from the socket, and the worker never opens the store.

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

use crate::counter::{Counter, ToolHost};

pub const VARIABLE: &str = "DDC_CHANNEL";

pub struct Channel<'a> {
    pub counter: Counter<'a>,
    pub socket: PathBuf,
    listener: UnixListener,
}

struct Errand {
    call: CallToolRequestParams,
    answer: oneshot::Sender<Result<String, String>>,
}

/// Runs in a task of its own, and hands each call to the driver's thread of work.
struct Server {
    tools: Vec<Tool>,
    errands: mpsc::Sender<Errand>,
}

impl<'a> Channel<'a> {
    /// A tool may wait for a person, and the call's own deadline comes first.
    pub const PATIENCE: Duration = Duration::from_hours(24);

    pub fn open(tool_host: &'a dyn ToolHost, scratch: &Path) -> Result<Self> {
        let socket = scratch.join("mcp");
        let listener = UnixListener::bind(&socket).context("cannot open the run's channel")?;
        Ok(Self { counter: Counter::new(tool_host), socket, listener })
    }

    /// The program that an agent starts to reach the channel, with the argument `mcp`.
    pub fn bridge_program() -> Result<String> {
        Ok(std::env::current_exe().context("cannot find ddc's own executable")?.display().to_string())
    }

    /// The usual description of an MCP server, added to these fields.
    pub fn server(&self, mut fields: Value) -> Result<Value> {
        fields["command"] = Self::bridge_program()?.into();
        fields["args"] = json!(["mcp"]);
        fields["env"] = json!({VARIABLE: self.socket});
        Ok(fields)
    }

    /// Serves one call at a time, for as long as it is polled.
    pub async fn serve(channel: Option<&Self>) -> ! {
        let Some(Self { counter, listener, .. }) = channel else { std::future::pending().await };
        let (errands, mut inbox) = mpsc::channel(1);
        let accept = async {
            let mut connections = JoinSet::new();
            while let Ok((stream, _)) = listener.accept().await {
                let to_mcp = |tool: crate::schema::Tool| {
                    Tool::new(
                        tool.name,
                        tool.description,
                        tool.parameters.as_object().cloned().unwrap_or_default(),
                    )
                };
                let server = Server {
                    tools: counter.tools().into_iter().map(to_mcp).collect(),
                    errands: errands.clone(),
                };
                connections.spawn(async { server.serve(stream).await.ok()?.waiting().await.ok() });
            }
            std::future::pending().await
        };
        let answer = async {
            while let Some(Errand { call, answer }) = inbox.recv().await {
                let _ = answer
                    .send(counter.serve(&call.name, Value::Object(call.arguments.unwrap_or_default())).await);
            }
        };
        tokio::join!(accept, answer).0
    }
}

impl ServerHandler for Server {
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
        let _ = self.errands.send(Errand { call, answer }).await;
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

/// Calls one tool of the run that started this process. Either way the inner text is the tool's answer.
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
