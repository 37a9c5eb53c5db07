//! Claude Code, run headlessly.

use async_trait::async_trait;
use ddc_core::evidence::Exit;
use ddc_core::failure::Failure;
use ddc_core::settings::{Capabilities, Gate};
use ddc_core::{Error, Result};
use serde_json::{Value, json};

use crate::channel::Channel;
use crate::cli::{self, Cli, Launch};
use crate::counter::PERMIT_TOOL;
use crate::messages::{Dialect, Stream};
use crate::runtime::{Call, Meter, Runtime, Workplace};

/// The user's own settings hold their login and their guards. The repository's would let it run hooks,
/// or send the key elsewhere, and a worker could write them for its next round.
const HEADLESS: &[&str] = &[
    "--print",
    "--output-format=stream-json",
    "--verbose",
    "--no-session-persistence",
    "--strict-mcp-config",
    "--setting-sources=user",
];
/// Unlike `--bare`, safe mode still reads a subscription's login.
const TOOL_FREE: &[&str] = &["--tools", "", "--safe-mode", "--disable-slash-commands"];

pub struct Claude(pub Cli);

impl Dialect for Claude {}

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
        Some(&self.0)
    }

    async fn probe(&self, _model: Option<&str>) -> Result<String> {
        let finished = self.0.query(&["auth", "status"]).run().await?;
        let status: Value = serde_json::from_str(&finished.stdout).unwrap_or_default();
        if status["loggedIn"] == false {
            return Err(Error::input("claude is not logged in")
                .hint("run `claude auth login`, or set ANTHROPIC_API_KEY"));
        } else if finished.exit != Exit::SUCCESS {
            return Err(self.0.broken(&finished));
        }
        Ok(match (status["apiKeySource"].as_str(), status["authMethod"].as_str()) {
            (Some(source), _) => cli::billed_to_key(source),
            (None, Some(method)) => format!("logged in with {method}"),
            (None, None) => "installed".to_owned(),
        })
    }

    async fn call(&self, call: &Call<'_>, meter: &mut Meter) -> Result<String, Failure> {
        let mut launch = Launch { prompt: call.request.prompt, ..Launch::default() };
        launch.flags(HEADLESS);
        if let Some((workplace, channel)) = call.request.workplace.zip(call.channel) {
            add_tools(&mut launch, call, channel)?;
            add_instructions(&mut launch, call, workplace)?;
            call.request.max_turns.into_iter().for_each(|turns| launch.option("--max-turns", turns));
            call.sink
                .allowance()
                .max_usd
                .into_iter()
                .for_each(|left| launch.option("--max-budget-usd", left.0));
        } else {
            launch.flags(TOOL_FREE);
            launch.option(
                "--system-prompt-file",
                call.scratch_file("system.md", call.request.system)?.display(),
            );
        }
        call.request.schema.into_iter().for_each(|schema| launch.option("--json-schema", schema));
        self.0.converse(call, launch, Stream::<Self>::default(), meter).await
    }
}

fn add_tools(launch: &mut Launch<'_>, call: &Call<'_>, channel: &Channel<'_>) -> Result<()> {
    let capabilities = channel.counter.capabilities();
    let offered = Vec::from_iter(capabilities.offered());
    let (open, gated): (Vec<&str>, Vec<&str>) =
        offered.iter().partition(|tool| capabilities.gate(tool) == Gate::Open);
    // A bare rule for Write or Edit would approve them outside the workspace too.
    let approved = Vec::from_iter(
        open.into_iter().filter(|tool| *tool == "Bash" || tool.starts_with("Web")).chain(["mcp__ddc"]),
    );
    // `bypassPermissions` is refused for root, and `auto` needs a check on Anthropic's own servers.
    launch.flags(&[
        "--permission-mode=acceptEdits",
        &format!("--tools={}", offered.join(",")),
        &format!("--allowedTools={}", approved.join(",")),
    ]);
    if !gated.is_empty() {
        launch.option("--permission-prompt-tool", format!("mcp__ddc__{PERMIT_TOOL}"));
    }
    let own_sandbox = json!({"enabled": !call.request.sandbox.is_on(), "autoAllowBashIfSandboxed": false});
    launch.option("--settings", json!({"sandbox": own_sandbox, "permissions": {"ask": gated}}));
    let server = channel.server(json!({"alwaysLoad": true}))?;
    launch.option("--mcp-config", json!({"mcpServers": {"ddc": server}}));
    Ok(())
}

/// Has the project's instruction files read although its settings are not. Claude takes a CLAUDE.md from
/// each added folder, but not the AGENTS.md that it would otherwise fall back to.
fn add_instructions(launch: &mut Launch<'_>, call: &Call<'_>, workplace: Workplace<'_>) -> Result<()> {
    let system = call.request.system.to_owned() + &call.instructions_for(workplace, Some("CLAUDE.md"));
    launch.set("CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD", 1);
    workplace.folders().for_each(|folder| launch.option("--add-dir", folder.display()));
    launch.option("--append-system-prompt-file", call.scratch_file("system.md", &system)?.display());
    Ok(())
}
