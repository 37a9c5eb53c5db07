//! OpenAI's Codex CLI, run headlessly.

pub mod stream;

use std::path::{Path, PathBuf};
use std::time::Duration;

use async_trait::async_trait;
use ddc_core::evidence::Exit;
use ddc_core::failure::Failure;
use ddc_core::settings::Gate;
use ddc_core::{Error, Result};
use ddc_process::Reading;
use serde_json::{Value, json};

use crate::channel::{self, Channel};
use crate::cli::{self, Cli, Launch};
use crate::runtime::{Call, Meter, Runtime, Workplace};

const HEADLESS: &[&str] = &["exec", "--json", "--skip-git-repo-check", "--ephemeral", "--ignore-user-config"];
const ALWAYS: &[&str] = &[
    r#"approval_policy="never""#,
    "check_for_update_on_startup=false",
    // Without this it waits for an unreachable server for ever.
    "features.unbounded_connection_retries=false",
    "features.plugins=false",
];
/// Keeps the API key from the model's shell commands.
const WORKER: &[&str] = &["shell_environment_policy.ignore_default_excludes=false"];
const OWN_SANDBOX: &[&str] =
    &[r#"sandbox_mode="workspace-write""#, "sandbox_workspace_write.network_access=true"];
/// Its own sandbox cannot start inside ddc's.
const IN_OUR_SANDBOX: &[&str] = &[r#"sandbox_mode="danger-full-access""#];
const READ_ONLY: &str = r#"sandbox_mode="read-only""#;
const NO_SEARCH: &str = r#"web_search="disabled""#;
const NO_SHELL: &str = "features.shell_tool=false";
/// There is no flag for a plain model call, so each source of tools and instructions is turned off.
const TOOL_FREE: &[&str] = &[
    READ_ONLY,
    NO_SEARCH,
    NO_SHELL,
    "project_doc_max_bytes=0",
    "include_permissions_instructions=false",
    "include_environment_context=false",
    "include_collaboration_mode_instructions=false",
    "skills.include_instructions=false",
    "agents.enabled=false",
    "tools.experimental_request_user_input.enabled=false",
    "features.view_image=false",
    "features.image_generation=false",
    "features.goals=false",
    "features.apps=false",
    "features.sleep_tool=false",
    "features.hooks=false",
];

pub struct Codex(pub Cli);

#[async_trait(?Send)]
impl Runtime for Codex {
    fn cli(&self) -> Option<&Cli> {
        Some(&self.0)
    }

    async fn probe(&self, _model: Option<&str>) -> Result<String> {
        // `login status` knows only of a stored login.
        let has_provider = self.0.args.iter().any(|arg| arg.contains("model_provider") || arg == "--oss");
        let other_login = match self.0.environment.get("CODEX_API_KEY") {
            _ if has_provider => Some("with the provider that its `args` name".into()),
            Some(_) => Some(cli::billed_to_key("CODEX_API_KEY")),
            None => None,
        };
        let finished = self
            .0
            .query(if other_login.is_some() { &["--version"] } else { &["login", "status"] })
            .run()
            .await?;
        match finished.exit {
            Exit::SUCCESS => Ok(other_login.unwrap_or("logged in".into())),
            _ if finished.stderr.contains("Not logged in") => {
                Err(Error::input("codex is not logged in").hint("run `codex login`, or set CODEX_API_KEY"))
            }
            _ => Err(self.0.broken(&finished)),
        }
    }

    async fn call(&self, call: &Call<'_>, meter: &mut Meter) -> Result<String, Failure> {
        let whole_prompt = call.whole_prompt();
        let mut launch = Launch { prompt: call.request.prompt, ..Launch::default() };
        launch.flags(HEADLESS);
        configure(&mut launch, ALWAYS);
        if let Some((workplace, channel)) = call.request.workplace.zip(call.channel) {
            launch.prompt = &whole_prompt;
            configure(&mut launch, WORKER);
            confine(&mut launch, workplace, call.request.sandbox.is_on());
            launch.option("-c", mcp_setting(channel, call.request.timeout)?);
        } else {
            configure(&mut launch, TOOL_FREE);
            launch.option(
                "-c",
                path_setting(
                    "model_instructions_file",
                    &call.scratch_file("system.md", call.request.system)?,
                ),
            );
            if let Some(catalog) = self.tool_free_catalog(call).await? {
                launch.option("-c", path_setting("model_catalog_json", &catalog));
            }
        }
        if let Some(schema) = call.request.schema {
            launch
                .option("--output-schema", call.scratch_file("schema.json", &schema.to_string())?.display());
        }
        launch.flags(&["-"]);
        self.0.converse(call, launch, stream::Stream::default(), meter).await
    }
}

impl Codex {
    /// The last tools come from the model's entry in the catalog, and cost 10 KB a call. With a codex that
    /// cannot print its catalog they stay, but have nothing to act on.
    async fn tool_free_catalog(&self, call: &Call<'_>) -> Result<Option<PathBuf>> {
        let mut printed = String::new();
        let collect = |line: &str| {
            printed += line;
            Reading::More
        };
        self.0.query(&["debug", "models", "--bundled"]).stream(collect).await?;
        let mut catalog: Value = serde_json::from_str(&printed).unwrap_or_default();
        let Some(models) = catalog.get_mut("models").and_then(Value::as_array_mut) else { return Ok(None) };
        for model in models.iter_mut().filter(|model| model.is_object()) {
            for field in ["tool_mode", "multi_agent_version", "apply_patch_tool_type"] {
                model[field] = Value::Null;
            }
            model["experimental_supported_tools"] = json!([]);
            model["supports_search_tool"] = json!(false);
        }
        call.scratch_file("catalog.json", &catalog.to_string()).map(Some)
    }
}

/// Its shell is also how it reads, so that stays wherever it could change nothing.
fn confine(launch: &mut Launch<'_>, workplace: Workplace<'_>, is_in_our_sandbox: bool) {
    let is_withheld = |tool| workplace.desk.capabilities().gate(tool) == Gate::Withheld;
    match (is_in_our_sandbox, workplace.is_writable()) {
        (true, _) => configure(launch, IN_OUR_SANDBOX),
        (false, true) => configure(launch, OWN_SANDBOX),
        (false, false) => configure(launch, &[READ_ONLY]),
    }
    if workplace.is_writable() {
        launch.option("--add-dir", workplace.root.display());
        configure(launch, is_withheld("Bash").then_some(NO_SHELL).as_slice());
    }
    configure(launch, is_withheld("WebSearch").then_some(NO_SEARCH).as_slice());
}

fn configure(launch: &mut Launch<'_>, settings: &[&str]) {
    settings.iter().for_each(|setting| launch.option("-c", setting));
}

/// Left to its defaults, codex skips a slow server in silence, hides its tools, and refuses to call them.
fn mcp_setting(channel: &Channel<'_>, timeout: Duration) -> Result<String> {
    let fields = [
        path_setting("command", Path::new(&Channel::bridge_program()?)),
        format!("env={{{}}}", path_setting(channel::VARIABLE, &channel.socket)),
        format!("tool_timeout_sec={}", timeout.as_secs()),
        r#"args=["mcp"],required=true,default_tools_approval_mode="approve",omit_tools_from=["deferred"]"#
            .to_owned(),
    ];
    Ok(format!("mcp_servers.ddc={{{}}}", fields.join(",")))
}

/// A JSON string is a TOML string too.
fn path_setting(key: &str, path: &Path) -> String {
    format!("{key}={}", json!(path.to_string_lossy()))
}
