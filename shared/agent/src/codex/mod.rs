//! OpenAI's Codex CLI, run headlessly.

mod config;
mod login;
mod rollout;
pub mod stream;

use std::path::{Path, PathBuf};
use std::time::Duration;

use async_trait::async_trait;
use ddc_config::ToolAccess;
use ddc_core::evidence::ExitStatus;
use ddc_core::failure::Failure;
use ddc_core::{Error, Result};
use ddc_process::StreamState;
use serde_json::{Value, json};

use crate::call::{CallContext, Meter, WorkspaceAccess};
use crate::channel::{self, ToolChannel};
use crate::cli::launch::Launch;
use crate::cli::run::run_call;
use crate::cli::settings::is_secret;
use crate::cli::usage_log::UsageLog;
use crate::cli::{self, Cli};
use crate::runtime::Runtime;
use config::CodexConfig;
use login::CodexLogin;

const HEADLESS: &[&str] = &["exec", "--json", "--skip-git-repo-check"];
const ALWAYS: &[&str] = &[
    r#"approval_policy="never""#,
    "check_for_update_on_startup=false",
    // Without this setting codex waits for an unreachable server for ever.
    "features.unbounded_connection_retries=false",
    r#"mcp_oauth_credentials_store="file""#,
];
/// With plugins on, codex downloads their catalog at each start.
const NO_PLUGINS: &str = "features.plugins=false";
/// The file that holds the logins of MCP servers.
const SERVER_LOGINS: &str = ".credentials.json";
const OWN_SANDBOX: &[&str] =
    &[r#"sandbox_mode="workspace-write""#, "sandbox_workspace_write.network_access=true"];
/// codex's own sandbox cannot start inside ddc's.
const IN_OUR_SANDBOX: &[&str] = &[r#"sandbox_mode="danger-full-access""#];
const READ_ONLY: &str = r#"sandbox_mode="read-only""#;
const NO_SEARCH: &str = r#"web_search="disabled""#;
const NO_SHELL: &str = "features.shell_tool=false";
/// There is no flag for a plain model call, so each source of tools and instructions is turned off.
const TOOL_FREE: &[&str] = &[
    READ_ONLY,
    NO_PLUGINS,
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

pub struct Codex {
    cli: Cli,
    config: CodexConfig,
}

impl Codex {
    pub fn new(mut cli: Cli) -> Result<Self> {
        let config = CodexConfig::read(&cli)?;
        cli.inherit_keys(
            config
                .keys()
                .into_iter()
                .chain(config.server_variables().into_iter().filter(|name| is_secret(name))),
        );
        config.cloud().into_iter().for_each(|cloud| cli.use_cloud(cloud));
        config.named_files.iter().for_each(|file| cli.let_read(file.clone()));
        cli.let_read(cli.in_users_home(".agents"));
        cli.environment = cli.environment.without("CODEX_SQLITE_HOME");
        Ok(Self { cli, config })
    }
}

#[async_trait(?Send)]
impl Runtime for Codex {
    fn cli(&self) -> Option<&Cli> {
        Some(&self.cli)
    }

    fn names_its_model(&self) -> bool {
        true
    }

    async fn probe(&self, _model: Option<&str>) -> Result<String> {
        let is_unset = |key: &&str| {
            self.cli.environment.get(key).is_none() && !self.cli.users_text(".env").contains(key)
        };
        if let Some(key) = self.config.provider_key().filter(is_unset) {
            return Err(Error::input(format!("codex's provider takes its key from {key}, which is not set"))
                .hint("export that variable"));
        }
        // `login status` knows only of a stored login.
        let local = self.cli.args.iter().any(|arg| arg == "--oss").then_some("oss");
        let other_login =
            match (self.config.other_provider().or(local), self.cli.environment.get("CODEX_API_KEY")) {
                (Some(provider), _) => Some(format!("with the provider {provider}")),
                (None, Some(_)) => Some(cli::billed_to_key("CODEX_API_KEY")),
                (None, None) => None,
            };
        let finished = self
            .cli
            .query(if other_login.is_some() { &["--version"] } else { &["login", "status"] })
            .run()
            .await?;
        match finished.exit {
            ExitStatus::SUCCESS => Ok(other_login.unwrap_or("logged in".into())),
            _ if finished.stderr.contains("Not logged in") => {
                Err(Error::input("codex is not logged in").hint("run `codex login`, or set CODEX_API_KEY"))
            }
            _ => Err(self.cli.broken(&finished)),
        }
    }

    async fn call(&self, call: &CallContext<'_>, meter: &mut Meter) -> Result<String, Failure> {
        let whole_prompt = call.whole_prompt();
        let mut launch = Launch { prompt: call.request.prompt, ..Launch::default() };
        let folder = self.cli.state_folder(call);
        let uses_keyring =
            self.config.text("cli_auth_credentials_store").is_some_and(|store| store != "file");
        let login = CodexLogin::new(&self.cli, folder.join(login::FILE), uses_keyring);
        launch.login = self.config.other_provider().is_none().then_some(&login);
        launch.set("CODEX_REFRESH_TOKEN_URL_OVERRIDE", login::DISABLED_REFRESH_URL);
        launch.usage_log = Some(UsageLog::new(folder.join("sessions"), rollout::reader));
        launch.flags(HEADLESS);
        configure(&mut launch, ALWAYS);
        self.config.add_to(&mut launch, call, &self.cli)?;
        if let Some((workplace, channel)) = call.request.workplace.zip(call.channel) {
            launch.prompt = &whole_prompt;
            configure(&mut launch, (!self.config.has_plugins()).then_some(NO_PLUGINS).as_slice());
            config::add_project_files(&mut launch, call);
            if let Ok(logins) = serde_json::from_str(&self.cli.users_text(SERVER_LOGINS)) {
                launch.file(SERVER_LOGINS, login::without_refresh_tokens(logins));
            }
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
        run_call(&self.cli, call, launch, stream::CodexParser::default(), meter).await
    }
}

impl Codex {
    /// Writes a model catalog without tools. The remaining tools come from the model's entry there, and cost 10 KB a
    /// call. If codex cannot print its catalog they stay, but have nothing to act on.
    async fn tool_free_catalog(&self, call: &CallContext<'_>) -> Result<Option<PathBuf>> {
        let mut printed = String::new();
        let collect = |line: &str| {
            printed += line;
            StreamState::More
        };
        match self.config.text("model_catalog_json") {
            Some(own) => printed = ddc_document::read_regular_file(own.as_ref()).unwrap_or_default(),
            None => _ = self.cli.query(&["debug", "models", "--bundled"]).stream(collect).await?,
        }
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

/// Sets codex's sandbox and tools. codex also reads files through its shell, so the shell stays on in a read-only role.
fn confine(launch: &mut Launch<'_>, workplace: WorkspaceAccess<'_>, is_in_our_sandbox: bool) {
    let is_withheld = |tool| workplace.tool_host.capabilities().gate(tool) == ToolAccess::Withheld;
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
fn mcp_setting(channel: &ToolChannel<'_>, timeout: Duration) -> Result<String> {
    let fields = [
        path_setting("command", Path::new(&ToolChannel::bridge_program()?)),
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
