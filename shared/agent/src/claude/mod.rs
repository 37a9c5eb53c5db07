//! Claude Code, run headlessly.

mod login;
mod project;
mod user;

use std::time::Duration;

use async_trait::async_trait;
use ddc_config::{Capabilities, ToolAccess};
use ddc_core::evidence::ExitStatus;
use ddc_core::failure::Failure;
use ddc_core::{Error, Result};
use jiff::Timestamp;
use serde_json::{Map, Value, json};

use crate::call::{CallContext, Meter, WorkspaceAccess};
use crate::channel::ToolChannel;
use crate::cli::launch::Launch;
use crate::cli::run::run_call;
use crate::cli::{self, Cli, settings};
use crate::run_tools::PERMIT_TOOL;
use crate::runtime::Runtime;
use crate::stream_json::{ClaudeDialect, StreamJsonParser};
use login::ClaudeLogin;
use user::ClaudeSettings;

/// Only the user's own settings are loaded, since they hold the login and the deny rules. The repository's could run
/// hooks or send the key elsewhere, and a worker could write them for its next round.
const HEADLESS: &[&str] = &[
    "--print",
    "--output-format=stream-json",
    "--verbose",
    "--no-session-persistence",
    "--setting-sources=user",
];
/// Unlike `--bare`, safe mode still reads a subscription's login.
const TOOL_FREE: &[&str] = &["--tools", "", "--safe-mode", "--disable-slash-commands", "--strict-mcp-config"];
const COMMAND_TIMEOUT: Duration = Duration::from_mins(10);
/// claude renews a server's token this long before it expires.
const RENEWAL_MARGIN: Duration = Duration::from_mins(5);

pub struct Claude {
    cli: Cli,
    user: ClaudeSettings,
}

impl Claude {
    pub fn new(mut cli: Cli) -> Self {
        let user = ClaudeSettings::read(&cli);
        user.clouds(&cli).into_iter().for_each(|cloud| cli.use_cloud(cloud));
        cli.inherit_keys(user.keys().into_iter().chain(user.server_keys()));
        // claude may put a key from its own store into this variable.
        cli.add_keys(["ANTHROPIC_API_KEY".into()]);
        // The whole folder is opened, since a renewed login is a new file.
        cli.let_read(ClaudeLogin(&cli).store());
        Self { cli, user }
    }
}

#[async_trait(?Send)]
impl Runtime for Claude {
    fn may_report_cost(&self) -> bool {
        true
    }

    fn tools_it_can_withhold(&self) -> &'static [&'static str] {
        &Capabilities::NATIVE_TOOLS
    }

    fn can_gate_tools(&self) -> bool {
        true
    }

    fn cli(&self) -> Option<&Cli> {
        Some(&self.cli)
    }

    async fn probe(&self, _model: Option<&str>) -> Result<String> {
        let finished = self.cli.query(&["auth", "status"]).run().await?;
        let status: Value = serde_json::from_str(&finished.stdout).unwrap_or_default();
        if status["loggedIn"] == false {
            return Err(Error::input("claude is not logged in")
                .hint("run `claude auth login`, or set ANTHROPIC_API_KEY"));
        } else if finished.exit != ExitStatus::SUCCESS {
            return Err(self.cli.broken(&finished));
        }
        Ok(match (status["apiKeySource"].as_str(), status["authMethod"].as_str()) {
            (Some(source), _) => cli::billed_to_key(source),
            (None, Some(method)) => format!("logged in with {method}"),
            (None, None) => "installed".to_owned(),
        })
    }

    async fn call(&self, call: &CallContext<'_>, meter: &mut Meter) -> Result<String, Failure> {
        let projects = settings::of_project_and_checkout(call, &project::SETTINGS_FILES);
        self.user.refuse_projects_gateway(&projects, &self.cli)?;
        let login = ClaudeLogin(&self.cli);
        let mut launch = Launch { prompt: call.request.prompt, login: Some(&login), ..Launch::default() };
        launch.flags(HEADLESS);
        launch.set(login::STORE_VARIABLE, login.store_name());
        if let Some((workplace, channel)) = call.request.workplace.zip(call.channel) {
            self.add_tools(&mut launch, call, workplace, channel)?;
            self.keep_keys_from_commands(&mut launch, call)?;
            add_instructions(&mut launch, call, workplace)?;
            // Otherwise `@path` anywhere in the prompt would be replaced by that file.
            launch.set("CLAUDE_CODE_DISABLE_FILE_MENTIONS", 1);
            call.request.max_turns.into_iter().for_each(|turns| launch.option("--max-turns", turns));
            call.share.max_usd.into_iter().for_each(|share| launch.option("--max-budget-usd", share.0));
            if call.share.is_set() {
                // Only partial messages report a reply's output tokens before the run ends.
                launch.flags(&["--include-partial-messages"]);
            }
        } else {
            launch.flags(TOOL_FREE);
            launch.set("CLAUDE_CODE_DISABLE_ATTACHMENTS", 1);
            launch.option(
                "--system-prompt-file",
                call.scratch_file("system.md", call.request.system)?.display(),
            );
        }
        call.request.schema.into_iter().for_each(|schema| launch.option("--json-schema", schema));
        run_call(&self.cli, call, launch, StreamJsonParser::<ClaudeDialect>::default(), meter).await
    }
}

impl Claude {
    fn add_tools(
        &self,
        launch: &mut Launch<'_>,
        call: &CallContext<'_>,
        workplace: WorkspaceAccess<'_>,
        channel: &ToolChannel<'_>,
    ) -> Result<()> {
        let capabilities = channel.run_tools.capabilities();
        let mut offered = Vec::from_iter(capabilities.offered());
        let (open, gated): (Vec<&str>, Vec<&str>) =
            offered.iter().partition(|tool| capabilities.gate(tool) == ToolAccess::Open);
        // A bare rule for Write or Edit would approve them outside the workspace too.
        let unbounded = open.into_iter().filter(|tool| *tool == "Bash" || tool.starts_with("Web"));
        let mut approved = Vec::from_iter(unbounded.chain(["mcp__ddc"]).map(str::to_owned));
        // claude must be able to read its login, so only a rule of its own can keep its tools from it.
        let logins = [ClaudeLogin(&self.cli).file(), self.cli.state_folder(call).join(".claude.json")];
        let mut denied = project::deny_rules(call);
        denied.extend(logins.map(|file| format!("Read(/{})", file.display())));
        let mut settings = json!({
            "sandbox": {"enabled": !call.request.sandbox.is_on(), "autoAllowBashIfSandboxed": false},
            "permissions": {"ask": gated, "deny": denied},
            "env": self.command_variables(call),
        });
        let mut servers = Map::new();
        if workplace.allows_extensions() {
            project::add_skills_and_agents(launch, call, &self.cli.users_file(""));
            let root = call.request.sandbox.project();
            servers = project::servers(call, &self.cli.keys, &self.user.turned_off(root));
            servers.extend(self.user.local_servers(root));
            let names = Vec::from_iter(servers.keys().chain(self.user.server_names()));
            offered.extend(["Skill", "Agent"].into_iter().chain((!names.is_empty()).then_some("ToolSearch")));
            let rule = |name: &&String| {
                format!("mcp__{}", name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_"))
            };
            approved.extend(names.iter().map(rule).chain(["Skill".into()]));
            settings["deniedMcpServers"] = self.servers_left_out(call).into();
        } else {
            tracing::debug!(
                "claude gets no MCP servers, skills or subagents, since this role's tools are restricted"
            );
            launch.flags(&["--strict-mcp-config"]);
            // With tool search on, claude offers a placeholder tool even when it has nothing to search.
            launch.set("ENABLE_TOOL_SEARCH", false);
        }
        servers.insert("ddc".into(), channel.server(json!({"alwaysLoad": true}))?);
        // `bypassPermissions` is refused for root, and `auto` needs a check on Anthropic's own servers.
        launch.flags(&[
            "--permission-mode=acceptEdits",
            &format!("--tools={}", offered.join(",")),
            &format!("--allowedTools={}", approved.join(",")),
        ]);
        if !gated.is_empty() {
            launch.option("--permission-prompt-tool", format!("mcp__ddc__{PERMIT_TOOL}"));
        }
        launch.option("--settings", settings);
        // The servers go in a file and not on the command line, since a definition may hold a token.
        launch.option(
            "--mcp-config",
            call.scratch_file("servers.json", &json!({"mcpServers": servers}).to_string())?.display(),
        );
        Ok(())
    }

    /// claude reports its result while a command is still in the background, and a forgotten server would hold the
    /// run for hours. So every command is waited for, and is given time for that.
    fn command_variables(&self, call: &CallContext<'_>) -> Value {
        let millis = |name, time: Duration| {
            self.user.variable(name, &self.cli).unwrap_or(time.as_millis().to_string())
        };
        json!({
            "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
            "BASH_DEFAULT_TIMEOUT_MS": millis("BASH_DEFAULT_TIMEOUT_MS", COMMAND_TIMEOUT),
            "BASH_MAX_TIMEOUT_MS": millis("BASH_MAX_TIMEOUT_MS", call.request.timeout.max(COMMAND_TIMEOUT)),
            // ddc cannot learn the names of the account's connectors, so their tools could not be approved.
            "ENABLE_CLAUDEAI_MCP_SERVERS": "false",
        })
    }

    fn servers_left_out(&self, call: &CallContext<'_>) -> Vec<Value> {
        let deadline =
            Timestamp::now().checked_add(call.request.timeout + RENEWAL_MARGIN).unwrap_or(Timestamp::MAX);
        let mut names = ClaudeLogin(&self.cli).servers_due_before(deadline);
        names.retain(|_| call.request.sandbox.is_on());
        for name in &names {
            tracing::debug!(
                "the MCP server {name} is left out, since its login would expire during the call"
            );
        }
        names.extend(self.user.turned_off(call.request.sandbox.project()).into_iter().map(str::to_owned));
        names.into_iter().map(|name| json!({"serverName": name})).collect()
    }

    /// Unsets the keys in the file that claude's shell reads before each command.
    fn keep_keys_from_commands(&self, launch: &mut Launch<'_>, call: &CallContext<'_>) -> Result<()> {
        const VARIABLE: &str = "CLAUDE_ENV_FILE";
        let users = self
            .cli
            .environment
            .get(VARIABLE)
            .and_then(|file| ddc_document::read_regular_file(file.as_ref()));
        let script = format!("{}\n{}\n", users.unwrap_or_default(), self.cli.unset_command());
        launch.set(VARIABLE, call.scratch_file("environment.sh", &script)?.display());
        Ok(())
    }
}

/// Has the project's instruction files read although its settings are not. Claude takes a CLAUDE.md from
/// each added folder, but not the AGENTS.md that it would otherwise fall back to.
fn add_instructions(
    launch: &mut Launch<'_>,
    call: &CallContext<'_>,
    workplace: WorkspaceAccess<'_>,
) -> Result<()> {
    let system = call.request.system.to_owned() + &call.instructions_for(workplace, Some("CLAUDE.md"));
    launch.set("CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD", 1);
    workplace.folders().for_each(|folder| launch.option("--add-dir", folder.display()));
    launch.option("--append-system-prompt-file", call.scratch_file("system.md", &system)?.display());
    Ok(())
}
