//! Google's Gemini CLI, run headlessly.

pub mod stream;

use async_trait::async_trait;
use ddc_core::failure::{Failure, FailureKind};
use ddc_core::settings::Capabilities;
use ddc_core::{Error, Result};
use serde_json::{Value, json};

use crate::channel::Channel;
use crate::cli::{self, Cli, Launch};
use crate::runtime::{Call, Meter, Runtime};
use crate::tool_names::{self, Toolbox};

const KEY: &str = "GEMINI_API_KEY";
const BY_KEY: &str = "gemini-api-key";
const TOOLS: &Toolbox = &[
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
        Self { users_settings: cli.users_settings(), cli: cli.with_users_variables([]) }
    }

    /// How it logs in. Told to use a key that it does not have, it would try the machine's cloud credentials.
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

    /// With `useExternal` and `ignoreLocalEnv` it loads no `.env` of the repository's.
    fn settings(&self) -> Result<Value> {
        Ok(json!({
            "privacy": {"usageStatisticsEnabled": false},
            "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
            "security": {
                "auth": {"selectedType": self.login()?, "useExternal": true},
                "environmentVariableRedaction": {"enabled": true},
            },
            "advanced": {"ignoreLocalEnv": true},
            "hooksConfig": {"enabled": false},
            "context": {"fileName": ["GEMINI.md", "AGENTS.md"]},
        }))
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

    async fn call(&self, call: &Call<'_>, meter: &mut Meter) -> Result<String, Failure> {
        let mut settings =
            self.settings().map_err(|error| Failure::new(FailureKind::Auth, error.to_string()))?;
        let mut launch = Launch::default();
        // This flag acts only once the settings are loaded, so the repository's are not.
        launch.flags(&["--output-format=stream-json", "--skip-trust", "--extensions=none"]);
        let (prompt, withheld) = if let Some(channel) = call.channel {
            let server = channel.server(json!({"timeout": Channel::PATIENCE.as_millis(), "trust": true}))?;
            settings["mcpServers"]["ddc"] = server;
            settings["model"]["maxSessionTurns"] = call.request.max_turns.map_or(-1, i64::from).into();
            launch.flags(&["--approval-mode=yolo", "--allowed-mcp-server-names=ddc"]);
            let (_, mut withheld) = tool_names::sort(TOOLS, channel.counter.capabilities());
            withheld.push("enter_plan_mode");
            (call.whole_prompt(), json!(withheld))
        } else {
            settings["context"]["includeDirectoryTree"] = false.into();
            launch.set("GEMINI_SYSTEM_MD", call.scratch_file("system.md", call.request.system)?.display());
            (call.request.prompt.to_owned(), json!("*"))
        };
        let policy = format!("[[rule]]\ntoolName = {withheld}\ndecision = \"deny\"\npriority = 999\n");
        launch.flags(&[&format!("--policy={}", call.scratch_file("policy.toml", &policy)?.display())]);
        launch.file("settings.json", settings);
        let prompt = call.inert(&prompt);
        let call = Call { model: call.model.or(self.users_settings["model"]["name"].as_str()), ..*call };
        self.cli.converse(&call, Launch { prompt: &prompt, ..launch }, stream::Stream::default(), meter).await
    }
}
