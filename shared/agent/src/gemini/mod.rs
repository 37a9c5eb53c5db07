//! Google's Gemini CLI, run headlessly.

mod chat_log;
pub mod stream;

use std::time::Duration;

use async_trait::async_trait;
use ddc_config::Capabilities;
use ddc_core::failure::{Failure, FailureKind};
use ddc_core::{Error, Result};
use serde_json::{Value, json};

use crate::call::{CallContext, Meter, WorkspaceAccess};
use crate::catalog::clouds;
use crate::channel::ToolChannel;
use crate::cli::launch::Launch;
use crate::cli::renewal_lock::ExpiringLogin;
use crate::cli::run::run_call;
use crate::cli::settings::{self, overlay};
use crate::cli::usage_log::UsageLog;
use crate::cli::{self, Cli};
use crate::runtime::Runtime;
use crate::tool_names::{self, ToolMap};

const KEY: &str = "GEMINI_API_KEY";
const ADDRESS: &str = "GOOGLE_GEMINI_BASE_URL";
const BY_KEY: &str = "gemini-api-key";
const BY_ACCOUNT: &str = "oauth-personal";
/// The user's settings that a role with a workplace gets.
const SET_UP: [&str; 7] = ["mcp", "tools", "context", "skills", "agents", "experimental", "modelConfigs"];
/// The keys that the front matter of a project's subagent may have. Others can start servers, or send a key to another
/// address.
const AGENT_KEYS: [&str; 7] =
    ["name", "description", "tools", "model", "temperature", "max_turns", "timeout_mins"];
const TOOLS: &ToolMap = &[
    ("run_shell_command", &["Bash"]),
    ("read_file", &["Read"]),
    ("write_file", &["Write"]),
    ("replace", &["Edit"]),
    ("grep_search", &["Grep"]),
    ("glob", &["Glob"]),
    ("list_directory", &["Glob"]),
    ("web_fetch", &["WebFetch"]),
    ("google_web_search", &["WebSearch"]),
];

pub struct Gemini {
    cli: Cli,
    users_settings: Value,
}

impl Gemini {
    pub fn new(cli: Cli) -> Self {
        let in_home = cli.home_variables(&["GEMINI_", "GOOGLE_"]);
        let mut this = Self { users_settings: cli.users_settings(), cli: cli.with_users_variables(in_home) };
        this.cli.inherit_secrets(&[KEY, "GOOGLE_API_KEY"]);
        this.cli.inherit_keys(settings::keys_named_in(&this.users_settings["mcpServers"]));
        if matches!(this.login(), Ok("vertex-ai" | "compute-default-credentials")) {
            this.cli.use_cloud(&clouds::GOOGLE);
        }
        this
    }

    /// The method by which gemini logs in. If it were told to use a key that it does not have, it would try the
    /// machine's cloud credentials.
    fn login(&self) -> Result<&str> {
        let has_variable = |name| self.cli.environment.get(name).is_some();
        let has_key = has_variable(KEY) || self.cli.users_file("gemini-credentials.json").exists();
        match self.users_settings["security"]["auth"]["selectedType"].as_str() {
            Some(chosen) if chosen != BY_KEY => Ok(chosen),
            None if has_variable("GOOGLE_GENAI_USE_VERTEXAI") => Ok("vertex-ai"),
            _ if has_key => Ok(BY_KEY),
            _ => Err(Error::input("gemini is not logged in")
                .hint(format!("run `gemini` and sign in, or set {KEY}"))),
        }
    }

    /// The settings for every role. With `useExternal` and `ignoreLocalEnv`, gemini loads no `.env` of the
    /// repository's.
    fn settings(&self) -> Result<Value> {
        Ok(json!({
            "privacy": {"usageStatisticsEnabled": false},
            "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
            "security": {
                "auth": {"selectedType": self.login()?, "useExternal": true},
                "environmentVariableRedaction": {"enabled": true, "blocked": self.cli.hidden_from_commands()},
            },
            "advanced": {"ignoreLocalEnv": true},
            "hooksConfig": {"enabled": false},
            "context": {"fileName": ["GEMINI.md", "AGENTS.md"]},
        }))
    }

    fn refuse_projects_gateway(&self, call: &CallContext<'_>) -> Result<(), Failure> {
        if self.login()? != BY_KEY || self.cli.environment.get(ADDRESS).is_some() {
            return Ok(());
        }
        let files = settings::of_project_and_checkout(call, &[".gemini/.env", ".env"]);
        let address = files.iter().find_map(|file| file[ADDRESS].as_str());
        settings::refuse_projects_gateway(address, &format!("set {ADDRESS}"))
    }

    /// Adds the user's set-up and the project's, and returns the settings for that.
    fn add_set_up(
        &self,
        launch: &mut Launch<'_>,
        call: &CallContext<'_>,
        workplace: WorkspaceAccess<'_>,
    ) -> Value {
        let (users, projects) =
            (&self.users_settings, settings::of_project(call, &[".gemini/settings.json"]));
        let mut own = settings::only(users, |key| SET_UP.contains(&key));
        let excluded =
            Vec::from_iter(projects.iter().flat_map(|it| settings::strings(&it["tools"]["exclude"])));
        let names = Vec::from_iter(settings::strings(&users["context"]["fileName"]));
        // gemini's own sandbox is a container, which a confined child cannot start.
        overlay(&mut own, json!({"tools": {"sandbox": false, "exclude": excluded}, "context": {}}));
        own["context"]["fileName"] = json!(names);
        if workplace.allows_extensions() {
            let of_projects = projects.iter().map(|file| &file["mcpServers"]);
            own["mcpServers"] =
                settings::servers(of_projects, &users["mcpServers"], &self.cli.keys, "env").into();
            if let Some(Value::Array(allowed)) = own.pointer_mut("/mcp/allowed") {
                allowed.extend((!allowed.is_empty()).then(|| "ddc".into()));
            }
            settings::add_projects_agents(launch, call, ".gemini/agents", &AGENT_KEYS);
            // gemini skips a subagent's file that is a link, so the user's are copied.
            for (file, name) in
                self.cli.built_in.states[0].users_files(&["agents/*.md"], &self.cli.environment)
            {
                launch.file(name, ddc_document::read_regular_file(&file).unwrap_or_default());
            }
        } else {
            launch.flags(&["--extensions=none", "--allowed-mcp-server-names=ddc"]);
        }
        // The `--policy` flag for ddc's own policy would replace the user's policies, so they are passed too.
        let mut policies = Vec::from_iter(settings::strings(&users["policyPaths"]).map(str::to_owned));
        if policies.is_empty() {
            policies.push(self.cli.state_folder(call).join("policies").display().to_string());
        }
        launch.args.extend(policies.iter().map(|path| format!("--policy={path}")));
        own
    }
}

#[async_trait(?Send)]
impl Runtime for Gemini {
    fn tools_it_can_withhold(&self) -> &'static [&'static str] {
        &Capabilities::NATIVE_TOOLS
    }

    fn cli(&self) -> Option<&Cli> {
        Some(&self.cli)
    }

    async fn probe(&self, _model: Option<&str>) -> Result<String> {
        self.login().map(|login| {
            if login == BY_KEY { cli::billed_to_key(KEY) } else { format!("logged in with {login}") }
        })
    }

    async fn call(&self, call: &CallContext<'_>, meter: &mut Meter) -> Result<String, Failure> {
        let mut settings =
            self.settings().map_err(|error| Failure::new(FailureKind::Auth, error.to_string()))?;
        self.refuse_projects_gateway(call)?;
        let usage_log = UsageLog::new(self.cli.state_folder(call).join("tmp"), chat_log::reader);
        let mut launch = Launch { usage_log: Some(usage_log), ..Launch::default() };
        launch.synced_login = (self.login()? == BY_ACCOUNT).then(|| ExpiringLogin {
            file: self.cli.users_file("oauth_creds.json"),
            expiry_pointer: "/expiry_date".into(),
            margin: Duration::from_mins(5),
        });
        // `--skip-trust` takes effect only after the settings are loaded, so the repository's settings stay unread.
        launch.flags(&["--output-format=stream-json", "--skip-trust"]);
        let (prompt, withheld) = if let Some((workplace, channel)) = call.request.workplace.zip(call.channel)
        {
            overlay(&mut settings, self.add_set_up(&mut launch, call, workplace));
            let server =
                channel.server(json!({"timeout": ToolChannel::TOOL_TIMEOUT.as_millis(), "trust": true}))?;
            settings["mcpServers"]["ddc"] = server;
            settings["model"]["maxSessionTurns"] = call.request.max_turns.map_or(-1, i64::from).into();
            launch.flags(&["--approval-mode=yolo"]);
            let (_, mut withheld) = tool_names::partition(TOOLS, channel.run_tools.capabilities());
            withheld.push("enter_plan_mode");
            (call.whole_prompt(), json!(withheld))
        } else {
            launch.flags(&["--extensions=none"]);
            settings["context"]["includeDirectoryTree"] = false.into();
            launch.set("GEMINI_SYSTEM_MD", call.scratch_file("system.md", call.request.system)?.display());
            (call.request.prompt.to_owned(), json!("*"))
        };
        let policy = format!("[[rule]]\ntoolName = {withheld}\ndecision = \"deny\"\npriority = 999\n");
        launch.flags(&[&format!("--policy={}", call.scratch_file("policy.toml", &policy)?.display())]);
        launch.file("settings.json", settings);
        let prompt = call.escape_prompt(&prompt);
        let call =
            CallContext { model: call.model.or(self.users_settings["model"]["name"].as_str()), ..*call };
        run_call(
            &self.cli,
            &call,
            Launch { prompt: &prompt, ..launch },
            stream::GeminiParser::default(),
            meter,
        )
        .await
    }
}
