//! xAI's Grok CLI, run headlessly.

mod login;

use async_trait::async_trait;
use ddc_config::Capabilities;
use ddc_core::evidence::{ToolCall, ToolStatus};
use ddc_core::failure::Failure;
use ddc_core::usage::Usage;
use ddc_core::{Error, Result};
use serde_json::{Value, json};

use crate::call::{CallContext, Meter, WorkspaceAccess};
use crate::channel::ToolChannel;
use crate::cli::launch::Launch;
use crate::cli::run::run_call;
use crate::cli::settings::{self, items, overlay, strings};
use crate::cli::{self, Cli};
use crate::runtime::Runtime;
use crate::stream_json::{Dialect, StreamJsonParser};
use crate::tool_names::{self, ToolMap};
use login::GrokLogin;

const KEY: &str = "XAI_API_KEY";
/// An empty list would leave every tool on, so one tool is named and then disallowed.
const TOOL_FREE: &[&str] = &["--tools=read_file", "--disallowed-tools=read_file,search_tool,use_tool"];
const TOOLS: &ToolMap = &[
    ("run_terminal_cmd", &["Bash"]),
    ("get_task_output", &["Bash"]),
    ("kill_task", &["Bash"]),
    ("read_file", &["Read"]),
    ("write", &["Write"]),
    // grok does not start with this tool unless it also has `read_file`.
    ("search_replace", &["Edit", "Read"]),
    ("grep", &["Grep"]),
    ("list_dir", &["Glob"]),
    ("web_fetch", &["WebFetch"]),
    ("web_search", &["WebSearch"]),
];
/// The user's settings that a role without extensions does not get.
const SET_UP: [&str; 3] = ["mcp_servers", "skills", "plugins"];
/// The keys that the front matter of a project's subagent may have. Others can start servers or run hooks.
const AGENT_KEYS: [&str; 5] = ["name", "description", "tools", "disallowedTools", "model"];

pub struct Grok {
    cli: Cli,
    users_settings: Value,
}

#[async_trait(?Send)]
impl Runtime for Grok {
    fn tools_it_can_withhold(&self) -> &'static [&'static str] {
        &Capabilities::NATIVE_TOOLS
    }

    fn cli(&self) -> Option<&Cli> {
        Some(&self.cli)
    }

    async fn probe(&self, _model: Option<&str>) -> Result<String> {
        match (login::users_file(&self.cli).exists(), self.cli.environment.get(KEY)) {
            (true, _) => Ok("logged in".into()),
            (false, Some(_)) => Ok(cli::billed_to_key(KEY)),
            _ if self.users_settings.get("model").is_some() => {
                Ok("with the models of its config.toml".into())
            }
            _ => Err(Error::input("grok is not logged in").hint(format!("run `grok login`, or set {KEY}"))),
        }
    }

    async fn call(&self, call: &CallContext<'_>, meter: &mut Meter) -> Result<String, Failure> {
        let login = GrokLogin::new(&self.cli, call);
        let (mut launch, mut prompt) = (Launch::default(), call.request.prompt.to_owned());
        login.add_to(&mut launch);
        launch.flags(&["--output-format=streaming-messages-json", "--verbatim"]);
        let allows_extensions = call.request.workplace.is_some_and(|it| it.allows_extensions());
        // A subagent's usage is reported only at the end, which is too late for a cap.
        let has_subagents = allows_extensions && !call.share.is_set();
        launch.args.extend((!has_subagents).then(|| "--no-subagents".into()));
        // grok also loads what the user has set up for claude, cursor and codex.
        let unwanted: &[_] =
            if allows_extensions { &["HOOKS"] } else { &["AGENTS", "HOOKS", "MCPS", "RULES", "SKILLS"] };
        for other in ["CLAUDE", "CURSOR", "CODEX"] {
            unwanted.iter().for_each(|kind| launch.set(&format!("GROK_{other}_{kind}_ENABLED"), 0));
        }
        let mut config =
            settings::only(&self.users_settings, |key| allows_extensions || !SET_UP.contains(&key));
        overlay(
            &mut config,
            json!({"shell_environment_policy": {"exclude": self.cli.hidden_from_commands()}}),
        );
        if let Some((workplace, channel)) = call.request.workplace.zip(call.channel) {
            add_tools(&mut launch, channel, has_subagents);
            self.add_set_up(&mut config, &mut launch, call, workplace);
            let server = channel.server(json!({"tool_timeout_sec": ToolChannel::TOOL_TIMEOUT.as_secs()}))?;
            overlay(&mut config, json!({"mcp_servers": {"ddc": server}}));
            call.request.max_turns.into_iter().for_each(|turns| launch.option("--max-turns", turns));
            launch.flags(&[&format!("--rules={}", tool_guide(channel))]);
            // grok reads AGENTS.md only where it also runs the repository's hooks.
            prompt = format!("{}{}\n\n{prompt}", call.request.system, call.instructions_for(workplace, None));
        } else {
            launch.flags(TOOL_FREE);
            launch.flags(&[
                "--disable-web-search",
                &format!("--system-prompt-override={}", call.request.system),
            ]);
        }
        launch.file("config.toml", settings::to_toml(&config)?);
        call.request.schema.into_iter().for_each(|schema| launch.option("--json-schema", schema));
        launch
            .option("--prompt-file", call.scratch_file("prompt.md", &call.escape_prompt(&prompt))?.display());
        run_call(&self.cli, call, launch, StreamJsonParser::<Self>::default(), meter).await
    }
}

impl Grok {
    pub fn new(mut cli: Cli) -> Result<Self> {
        let users_settings = settings::read_toml(&cli.users_file("config.toml"))?;
        let managed = settings::read(&cli.users_file("managed_config.toml"));
        cli.inherit_keys([&users_settings, &managed].into_iter().flat_map(settings::keys_named_in));
        Ok(Self { cli, users_settings })
    }

    /// Adds the project's rules, servers, skills and subagents. grok would read them itself only if it trusted the
    /// repository's hooks too.
    fn add_set_up(
        &self,
        config: &mut Value,
        launch: &mut Launch<'_>,
        call: &CallContext<'_>,
        workplace: WorkspaceAccess<'_>,
    ) {
        let projects = settings::of_project(call, &[".mcp.json", ".grok/config.toml"]);
        // grok honours claude's rules too, but the user's file of them is hidden from it.
        let mut claudes =
            settings::of_project(call, &[".claude/settings.json", ".claude/settings.local.json"]);
        claudes.push(settings::read(&self.cli.in_users_home(".claude/settings.json")));
        let own = || projects.iter().map(|file| &file["permission"]);
        let lists = own().chain(claudes.iter().map(|file| &file["permissions"]));
        let denied = Vec::from_iter(lists.flat_map(|list| strings(&list["deny"])));
        let rules =
            Vec::from_iter(own().flat_map(|it| items(&it["rules"])).filter(|it| it["action"] == "deny"));
        overlay(config, json!({"permission": {"deny": denied, "rules": rules}}));
        if workplace.allows_extensions() {
            let of_projects = projects.iter().flat_map(|file| [&file["mcpServers"], &file["mcp_servers"]]);
            let servers = settings::servers(of_projects, &Value::Null, &self.cli.keys, "env");
            // grok drops a server whose name is in the repository's files, so each is renamed. One that a rule
            // restricts is left out, since the rule would not match its new name.
            let restrictions = json!([config["permission"], config["disabled_mcp_servers"]]).to_string();
            let unrestricted = servers.into_iter().filter(|(name, _)| !restrictions.contains(name));
            let renamed =
                Value::from_iter(unrestricted.map(|(name, server)| (format!("project-{name}"), server)));
            overlay(config, json!({"mcp_servers": renamed}));
            let skills =
                settings::project_folders(call, &[".grok/skills", ".agents/skills", ".claude/skills"]);
            overlay(config, json!({"skills": {"paths": skills}}));
            settings::add_projects_agents(launch, call, ".grok/agents", &AGENT_KEYS);
        }
    }
}

fn add_tools(launch: &mut Launch<'_>, channel: &ToolChannel<'_>, has_subagents: bool) {
    let (mut offered, _) = tool_names::partition(TOOLS, channel.run_tools.capabilities());
    offered.extend(has_subagents.then_some("task"));
    launch.args.extend(
        (!offered.iter().any(|tool| tool.starts_with("web_"))).then(|| "--disable-web-search".into()),
    );
    // In any other mode the first write cancels the run.
    launch.flags(&["--always-approve"]);
    match offered.join(",") {
        none if none.is_empty() => launch.flags(&["--tools=read_file", "--disallowed-tools=read_file"]),
        tools => launch.option("--tools", tools),
    }
    launch.set("GROK_WEB_FETCH", u8::from(offered.contains(&"web_fetch")));
}

/// Describes ddc's tools in the prompt. grok does not show a server's tools to the model, which would spend a turn on
/// finding them.
fn tool_guide(channel: &ToolChannel<'_>) -> String {
    let describe = |tool: crate::schema::ToolDefinition| {
        format!("\n- ddc__{}: {} {}", tool.name, tool.description, tool.parameters)
    };
    format!(
        "Call these with use_tool, without searching first:{}",
        String::from_iter(channel.run_tools.tools().into_iter().map(describe))
    )
}

impl Dialect for Grok {
    const REPORTS_OUTPUT_TOKENS: bool = true;

    fn tool_call(name: &str, input: &Value) -> ToolCall {
        match input["tool_name"].as_str().filter(|_| name == "use_tool") {
            Some(name) => tool_names::call(name, &input["tool_input"]),
            None => tool_names::call(name, input),
        }
    }

    /// A tool's result is JSON inside a string, and grok does not mark a failed command as an error.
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
    fn error_message(text: String) -> String {
        let quoted =
            text.strip_prefix("Internal error: ").and_then(|rest| serde_json::from_str::<String>(rest).ok());
        quoted.and_then(|said| said.split("\n\n").next().map(str::to_owned)).unwrap_or(text)
    }

    /// grok reports a cost of zero when it knows no price.
    fn usage(reported: Usage) -> Usage {
        Usage { cost_usd: reported.cost_usd.filter(|cost| *cost > 0.0), ..reported }
    }
}
