//! Qwen Code, run headlessly.

use async_trait::async_trait;
use ddc_core::evidence::ToolStatus;
use ddc_core::failure::Failure;
use ddc_core::settings::Capabilities;
use ddc_core::usage::Usage;
use ddc_core::{Error, Result};
use serde_json::{Value, json};

use crate::channel::Channel;
use crate::cli::{Cli, Launch};
use crate::messages::{Dialect, Stream};
use crate::runtime::{Call, Meter, Runtime};
use crate::tool_names::{self, Toolbox};

/// All that it has in bare mode, besides two tools for goals of its own.
const TOOLS: &Toolbox = &[
    ("run_shell_command", &["Bash"]),
    ("read_file", &["Read"]),
    ("edit", &["Edit", "Write"]),
    ("notebook_edit", &["Edit", "Write"]),
];

const DASHSCOPE: (&str, &str) = ("https://dashscope.aliyuncs.com/compatible-mode/v1", "DASHSCOPE_API_KEY");
const OPENAI_KEY: &str = "OPENAI_API_KEY";

/// The variables from which it takes a protocol's key and address.
fn variables_of(protocol: &str) -> (&'static str, Option<&'static str>) {
    match protocol {
        "anthropic" => ("ANTHROPIC_API_KEY", Some("ANTHROPIC_BASE_URL")),
        "gemini" => ("GEMINI_API_KEY", None),
        "vertex-ai" => ("GOOGLE_API_KEY", None),
        _ => (OPENAI_KEY, Some("OPENAI_BASE_URL")),
    }
}

/// Only in bare mode, in a folder that it distrusts, does it ignore a repository's hooks and variables.
/// That mode ignores the user's settings too, so their provider is handed over here.
pub struct Qwen {
    cli: Cli,
    settings: Value,
}

/// Where a call goes.
struct Provider<'a> {
    protocol: &'a str,
    model: Option<&'a str>,
    base_url: Option<&'a str>,
    key_variable: &'a str,
}

impl Provider<'_> {
    /// With its variable. An address that cannot be handed over is refused, or the key would go to Google's.
    fn address(&self) -> Result<Option<(&'static str, &str)>> {
        match (variables_of(self.protocol).1, self.base_url) {
            (None, Some(url)) if !url.contains(".googleapis.com") => Err(Error::input(format!(
                "qwen cannot be pointed at {url} for the protocol {}",
                self.protocol
            ))
            .hint("run `qwen --acp` as a runtime of the kind `acp`")),
            (variable, url) => Ok(variable.zip(url)),
        }
    }
}

impl Qwen {
    pub fn new(cli: Cli) -> Self {
        let settings = cli.users_settings();
        let variables = settings["env"].as_object().into_iter().flatten();
        let variables =
            variables.filter_map(|(name, value)| Some((name.clone(), value.as_str()?.to_owned())));
        Self { cli: cli.with_users_variables(variables), settings }
    }

    fn provider<'a>(&'a self, model: Option<&'a str>) -> Provider<'a> {
        let protocol = self.settings["security"]["auth"]["selectedType"].as_str().unwrap_or("openai");
        let model = model.or(self.settings["model"]["name"].as_str());
        let mut entries = self.settings["modelProviders"][protocol].as_array().into_iter().flatten();
        let entry = entries.find(|entry| entry["id"].as_str() == model).unwrap_or(&Value::Null);
        let has = |variable| self.cli.environment.get(variable).is_some();
        let (usual_key, url_variable) = variables_of(protocol);
        let has_url = url_variable.is_some_and(has);
        let (base_url, key_variable) = match (entry["baseUrl"].as_str(), entry["envKey"].as_str()) {
            (None, None) if protocol == "openai" && !has_url && has(DASHSCOPE.1) => {
                (Some(DASHSCOPE.0), DASHSCOPE.1)
            }
            // The key that goes with the environment's address must not follow the call to another.
            (Some(_), None) if has_url => (None, usual_key),
            (url, variable) => (url, variable.unwrap_or(usual_key)),
        };
        Provider { protocol, model, base_url, key_variable }
    }

    /// The user's own settings name the variable, so it is this runtime's although it looks like another's.
    fn key(&self, provider: &Provider<'_>) -> Option<String> {
        let named =
            || std::env::var(provider.key_variable).ok().filter(|_| provider.key_variable != OPENAI_KEY);
        self.cli.environment.get(provider.key_variable).map(str::to_owned).or_else(named)
    }
}

#[async_trait(?Send)]
impl Runtime for Qwen {
    fn tools_it_can_withhold(&self) -> &'static [&'static str] {
        &Capabilities::NATIVE_TOOLS
    }

    fn cli(&self) -> Option<&Cli> {
        Some(&self.cli)
    }

    async fn probe(&self, model: Option<&str>) -> Result<String> {
        let provider @ Provider { protocol, key_variable, .. } = self.provider(model);
        provider.address()?;
        match self.key(&provider) {
            None if protocol != "openai" => {
                Ok(format!("through {protocol}; only a call shows whether it has a key"))
            }
            Some(_) => Ok(format!("billed to the API key from {key_variable}")),
            None => Err(Error::input(format!("qwen has no key in {key_variable}")).hint(
                "run `qwen` and /auth, or set DASHSCOPE_API_KEY, or OPENAI_BASE_URL and OPENAI_API_KEY",
            )),
        }
    }

    async fn call(&self, call: &Call<'_>, meter: &mut Meter) -> Result<String, Failure> {
        let (provider, prompt) = (self.provider(call.model), call.inert(call.request.prompt));
        let mut launch = Launch { prompt: &prompt, ..Launch::default() };
        launch.flags(&["--output-format=stream-json", "--bare", "--auth-type", provider.protocol]);
        provider.address()?.into_iter().for_each(|(variable, url)| launch.set(variable, url));
        launch.set(variables_of(provider.protocol).0, self.key(&provider).unwrap_or_default());
        let settings =
            json!({"security": {"folderTrust": {"enabled": true}}, "general": {"enableAutoUpdate": false}});
        let folder = call.request.workplace.map_or(call.room(), |workplace| workplace.dir.to_owned());
        let distrust = json!({folder.to_string_lossy(): "DO_NOT_TRUST"});
        launch.file("settings.json", settings);
        launch.file("trustedFolders.json", distrust);
        launch.set("QWEN_USAGE_STATISTICS_ENABLED", false);

        let mut withheld = Vec::from_iter(TOOLS.iter().map(|(tool, _)| *tool));
        if let Some((workplace, channel)) = call.request.workplace.zip(call.channel) {
            (_, withheld) = tool_names::sort(TOOLS, channel.counter.capabilities());
            let patience = Channel::PATIENCE.as_millis();
            let server =
                channel.server(json!({"timeout": patience, "trust": true, "alwaysLoadTools": true}))?;
            launch.option("--mcp-config", json!({"mcpServers": {"ddc": server}}));
            launch.set("QWEN_CODE_MCP_TOOL_IDLE_TIMEOUT_MS", patience);
            launch
                .flags(&["--approval-mode=yolo", &format!("--append-system-prompt={}", call.request.system)]);
            // Only then does it read the project's instructions.
            launch.option("--include-directories", workplace.root.display());
            call.request.max_turns.into_iter().for_each(|turns| launch.option("--max-session-turns", turns));
        } else {
            launch.flags(&["--max-tool-calls=0"]);
            launch.set("QWEN_SYSTEM_MD", call.scratch_file("system.md", call.request.system)?.display());
        }
        withheld.extend(["get_goal", "update_goal"]);
        launch.flags(&[&format!("--exclude-tools={}", withheld.join(","))]);
        call.request.schema.into_iter().for_each(|schema| launch.option("--json-schema", schema));
        let call = Call { model: provider.model, ..*call };
        self.cli.converse(&call, launch, Stream::<Self>::default(), meter).await
    }
}

impl Dialect for Qwen {
    fn tool_result(text: String, status: ToolStatus) -> (String, ToolStatus) {
        let is_refusal = status == ToolStatus::Failed && text.starts_with("Qwen Code requires permission");
        (text, if is_refusal { ToolStatus::Denied } else { status })
    }

    fn usage(reported: Usage) -> Usage {
        reported.with_cache_taken_from_input()
    }
}
