//! xAI's Grok CLI, run headlessly.

use async_trait::async_trait;
use ddc_core::evidence::{ToolCall, ToolStatus};
use ddc_core::failure::Failure;
use ddc_core::settings::Capabilities;
use ddc_core::usage::Usage;
use ddc_core::{Context, Error, Result, document};
use serde_json::{Value, json};

use crate::channel::Channel;
use crate::cli::{self, Cli, Launch};
use crate::messages::{Dialect, Stream};
use crate::runtime::{Call, Meter, Runtime};
use crate::tool_names::{self, Toolbox};

const KEY: &str = "XAI_API_KEY";
/// An empty list would leave every tool on.
const TOOL_FREE: &[&str] = &["--tools=read_file", "--disallowed-tools=read_file,search_tool,use_tool"];
const TOOLS: &Toolbox = &[
    ("run_terminal_cmd", &["Bash"]),
    ("read_file", &["Read"]),
    ("write", &["Write"]),
    // It does not start with this one unless it has `read_file`.
    ("search_replace", &["Edit", "Read"]),
    ("grep", &["Grep"]),
    ("list_dir", &["Glob"]),
    ("web_fetch", &["WebFetch"]),
    ("web_search", &["WebSearch"]),
];

pub struct Grok(pub Cli);

#[async_trait(?Send)]
impl Runtime for Grok {
    fn tools_it_can_withhold(&self) -> &'static [&'static str] {
        &Capabilities::NATIVE_TOOLS
    }

    fn cli(&self) -> Option<&Cli> {
        Some(&self.0)
    }

    async fn probe(&self, _model: Option<&str>) -> Result<String> {
        match (self.0.users_file("auth.json").exists(), self.0.environment.get(KEY)) {
            (true, _) => Ok("logged in".into()),
            (false, Some(_)) => Ok(cli::billed_to_key(KEY)),
            _ if self.0.users_text("config.toml").contains("[model.") => {
                Ok("with the models of its config.toml".into())
            }
            _ => Err(Error::input("grok is not logged in").hint(format!("run `grok login`, or set {KEY}"))),
        }
    }

    async fn call(&self, call: &Call<'_>, meter: &mut Meter) -> Result<String, Failure> {
        let (mut launch, mut prompt) = (Launch::default(), call.request.prompt.to_owned());
        launch.flags(&["--output-format=streaming-messages-json", "--verbatim", "--no-subagents"]);
        // It would take in the hooks, servers and instructions that the user wrote for these.
        for other in ["CLAUDE", "CURSOR", "CODEX"] {
            for kind in ["AGENTS", "HOOKS", "MCPS", "RULES", "SKILLS"] {
                launch.set(&format!("GROK_{other}_{kind}_ENABLED"), 0);
            }
        }
        launch.set("GROK_CONFIG", json!({"shell_environment_policy": {"exclude": [KEY]}}));
        launch.file("config.toml", self.settings(call.channel)?);
        if let Some((workplace, channel)) = call.request.workplace.zip(call.channel) {
            add_tools(&mut launch, channel);
            call.request.max_turns.into_iter().for_each(|turns| launch.option("--max-turns", turns));
            launch.flags(&[&format!("--rules={}", tool_guide(channel))]);
            // It reads AGENTS.md only where it also runs the repository's hooks.
            prompt = format!("{}{}\n\n{prompt}", call.request.system, call.instructions_for(workplace, None));
        } else {
            launch.flags(TOOL_FREE);
            launch.flags(&[
                "--disable-web-search",
                &format!("--system-prompt-override={}", call.request.system),
            ]);
        }
        call.request.schema.into_iter().for_each(|schema| launch.option("--json-schema", schema));
        launch.option("--prompt-file", call.scratch_file("prompt.md", &call.inert(&prompt))?.display());
        self.0.converse(call, launch, Stream::<Self>::default(), meter).await
    }
}

impl Grok {
    /// The user's own, with ddc's server in place of theirs. It has no flag for one.
    fn settings(&self, channel: Option<&Channel<'_>>) -> Result<String> {
        let own = document::parse_toml(&self.0.users_text("config.toml"));
        let mut settings = own.map_err(|error| error.within(self.0.users_file("config.toml").display()))?;
        settings.remove("mcp_servers");
        if let Some(channel) = channel {
            let servers =
                json!({"ddc": channel.server(json!({"tool_timeout_sec": Channel::PATIENCE.as_secs()}))?});
            settings.insert("mcp_servers".into(), document::typed(servers)?);
        }
        toml::to_string(&settings).context("cannot write grok's settings")
    }
}

fn add_tools(launch: &mut Launch<'_>, channel: &Channel<'_>) {
    let (offered, _) = tool_names::sort(TOOLS, channel.counter.capabilities());
    // In any other mode the first write cancels the run.
    launch.flags(&["--always-approve"]);
    match offered.join(",") {
        none if none.is_empty() => launch.flags(&["--tools=read_file", "--disallowed-tools=read_file"]),
        tools => launch.option("--tools", tools),
    }
    launch.set("GROK_WEB_FETCH", u8::from(offered.contains(&"web_fetch")));
}

/// The model is not shown a server's tools, and would spend a turn on finding them.
fn tool_guide(channel: &Channel<'_>) -> String {
    let describe = |tool: crate::schema::Tool| {
        format!("\n- ddc__{}: {} {}", tool.name, tool.description, tool.parameters)
    };
    format!(
        "Call these with use_tool, without searching first:{}",
        String::from_iter(channel.counter.tools().into_iter().map(describe))
    )
}

impl Dialect for Grok {
    fn tool_call(name: &str, input: &Value) -> ToolCall {
        match input["tool_name"].as_str().filter(|_| name == "use_tool") {
            Some(name) => tool_names::call(name, &input["tool_input"]),
            None => tool_names::call(name, input),
        }
    }

    /// A result is JSON inside a string, and a command that fails is no error to it.
    fn tool_result(text: String, status: ToolStatus) -> (String, ToolStatus) {
        let result: Value = serde_json::from_str(&text).unwrap_or_default();
        let places = [
            "/output_for_prompt",
            "/EditsApplied/tool_output_for_prompt",
            "/output/OkayOutput",
            "/output/Error",
            "/0/content/text",
        ];
        let output =
            places.iter().find_map(|place| result.pointer(place)?.as_str()).map_or(text, str::to_owned);
        let is_refusal =
            ["Denied by permission policy", "User cancelled"].iter().any(|words| output.contains(words));
        let status = match status {
            ToolStatus::Failed if is_refusal => ToolStatus::Denied,
            _ if result.get("exit_code").is_some_and(|code| code != 0) => ToolStatus::Failed,
            status => status,
        };
        (output, status)
    }

    /// A provider's error comes as a JSON string, and ends with a list of grok's own settings.
    fn complaint(text: String) -> String {
        let quoted =
            text.strip_prefix("Internal error: ").and_then(|rest| serde_json::from_str::<String>(rest).ok());
        quoted.and_then(|said| said.split("\n\n").next().map(str::to_owned)).unwrap_or(text)
    }

    /// It says zero when it knows no price.
    fn usage(reported: Usage) -> Usage {
        Usage { cost_usd: reported.cost_usd.filter(|cost| *cost > 0.0), ..reported }
    }
}
