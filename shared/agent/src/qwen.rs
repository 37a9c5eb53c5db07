//! Qwen Code, run headlessly.

use async_trait::async_trait;
use ddc_config::Capabilities;
use ddc_core::evidence::ToolStatus;
use ddc_core::failure::Failure;
use ddc_core::usage::Usage;
use ddc_core::{Error, Result};
use ddc_text::pattern;
use serde_json::{Value, json};

use crate::call::{CallContext, Meter, WorkspaceAccess};
use crate::catalog::clouds;
use crate::channel::ToolChannel;
use crate::cli::Cli;
use crate::cli::launch::Launch;
use crate::cli::run::run_call;
use crate::cli::settings::{self, strings};
use crate::reported_usage::with_cache_taken_from_input;
use crate::runtime::Runtime;
use crate::stream_json::{Dialect, StreamJsonParser};
use crate::tool_names::{self, ToolMap};

/// The tools that qwen has in bare mode, besides two for goals of its own.
const TOOLS: &ToolMap = &[
    ("run_shell_command", &["Bash"]),
    ("read_file", &["Read"]),
    ("edit", &["Edit", "Write"]),
    ("notebook_edit", &["Edit", "Write"]),
];

const DASHSCOPE: (&str, &str) = ("https://dashscope.aliyuncs.com/compatible-mode/v1", "DASHSCOPE_API_KEY");
const SUBSCRIPTION: &str = "qwen-subscription";
const OPENAI_KEY: &str = "OPENAI_API_KEY";

/// The variables from which qwen takes a protocol's key and address.
fn variables_of(protocol: &str) -> (&'static str, Option<&'static str>) {
    match protocol {
        "anthropic" => ("ANTHROPIC_API_KEY", Some("ANTHROPIC_BASE_URL")),
        "gemini" => ("GEMINI_API_KEY", None),
        "vertex-ai" => ("GOOGLE_API_KEY", None),
        _ => (OPENAI_KEY, Some("OPENAI_BASE_URL")),
    }
}

/// qwen ignores a repository's hooks and variables only in bare mode, in a folder that it distrusts. That mode ignores
/// the user's settings too, so ddc passes on their provider, servers and deny rules.
pub struct Qwen {
    cli: Cli,
    settings: Value,
}

/// The provider that a call goes to.
struct Provider<'a> {
    protocol: &'a str,
    model: Option<&'a str>,
    base_url: Option<&'a str>,
    key_variable: &'a str,
}

impl Provider<'_> {
    /// The variable that sets the address, and its value. An address that has no variable is refused, since the key
    /// would go to Google.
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
        let in_home =
            cli.home_variables(&["OPENAI_", "DASHSCOPE_", "BAILIAN_", "ANTHROPIC_", "GEMINI_", "GOOGLE_"]);
        let mut cli = cli.with_users_variables(in_home.into_iter().chain(variables));
        cli.inherit_keys(settings::keys_named_in(&settings["mcpServers"]));
        let protocol = settings["security"]["auth"]["selectedType"].as_str().unwrap_or("openai");
        if protocol == "vertex-ai" {
            cli.use_cloud(&clouds::GOOGLE);
        }
        let entries = settings::fields(&settings["modelProviders"]).flat_map(|it| settings::items(it.1));
        let named = entries.filter_map(|entry| entry["envKey"].as_str());
        cli.add_keys(named.chain([variables_of(protocol).0, DASHSCOPE.1]).map(str::to_owned));
        Self { cli, settings }
    }

    fn refuse_projects_gateway(
        &self,
        call: &CallContext<'_>,
        provider: &Provider<'_>,
    ) -> Result<(), Failure> {
        if let (_, Some(variable)) = variables_of(provider.protocol)
            && provider.protocol != SUBSCRIPTION
            && provider.base_url.is_none_or(|url| url == DASHSCOPE.0)
            && self.cli.environment.get(variable).is_none()
        {
            let projects = settings::of_project_and_checkout(call, &[".qwen/settings.json"]);
            let variables = settings::of_project_and_checkout(call, &[".qwen/.env"]);
            let in_settings = projects.iter().flat_map(|file| {
                [
                    &entry(file, provider.protocol, provider.model)["baseUrl"],
                    &file["security"]["auth"]["baseUrl"],
                ]
            });
            let mut addresses =
                variables.iter().map(|file| &file[variable]).chain(in_settings).flat_map(strings);
            let other = addresses.find(|url| Some(*url) != provider.base_url);
            settings::refuse_projects_gateway(other, &format!("set {variable}"))?;
        }
        Ok(())
    }

    /// Adds the deny rules of the user and the project, and returns their servers.
    fn add_set_up(
        &self,
        launch: &mut Launch<'_>,
        call: &CallContext<'_>,
        workplace: WorkspaceAccess<'_>,
    ) -> Result<Value> {
        let projects = settings::of_project(call, &[".qwen/settings.json"]);
        for file in projects.iter().chain([&self.settings]) {
            let rules = strings(&file["permissions"]["deny"]).chain(strings(&file["tools"]["exclude"]));
            launch.args.extend(rules.map(|rule| format!("--exclude-tools={rule}")));
        }
        self.cli.keep_keys_from_bash(launch, call)?;
        // qwen expands the variables in its settings, but not in the file of servers that it is given.
        let text = self.settings["mcpServers"].to_string();
        let mut users = text.clone();
        for (mention, [name]) in pattern!(r"\$\{(\w+)\}|\$(\w+)").captures_iter(&text).map(|it| it.extract())
        {
            if let Some(quoted) = self.cli.environment.get(name).map(|value| json!(value).to_string()) {
                users = users.replacen(mention, &quoted[1..quoted.len() - 1], 1);
            }
        }
        let of_projects = projects.iter().map(|file| &file["mcpServers"]);
        let mut servers = settings::servers(of_projects, &settings::parse("", &users), &self.cli.keys, "env");
        let is_excluded = |name: &str| strings(&self.settings["mcp"]["excluded"]).any(|it| it == name);
        servers
            .retain(|name, server| workplace.allows_extensions() && server.is_object() && !is_excluded(name));
        // In bare mode qwen cannot search for tools, so all are loaded at the start.
        servers.values_mut().for_each(|server| server["alwaysLoadTools"] = true.into());
        Ok(servers.into())
    }

    fn provider<'a>(&'a self, model: Option<&'a str>) -> Provider<'a> {
        let protocol = self.settings["security"]["auth"]["selectedType"].as_str().unwrap_or("openai");
        let model = model.or(self.settings["model"]["name"].as_str());
        let entry = entry(&self.settings, protocol, model);
        let has = |variable| self.cli.environment.get(variable).is_some();
        let (usual_key, url_variable) = variables_of(protocol);
        let has_url = url_variable.is_some_and(has);
        let url = entry["baseUrl"]
            .as_str()
            .or(self.settings["security"]["auth"]["baseUrl"].as_str().filter(|_| !has_url));
        let (base_url, key_variable) = match (url, entry["envKey"].as_str()) {
            (None, None) if protocol == "openai" && !has_url && has(DASHSCOPE.1) => {
                (Some(DASHSCOPE.0), DASHSCOPE.1)
            }
            // The key that goes with the environment's address must not follow the call to another.
            (Some(_), None) if has_url => (None, usual_key),
            (url, variable) => (url, variable.unwrap_or(usual_key)),
        };
        Provider { protocol, model, base_url, key_variable }
    }

    /// The provider's key. A variable that the user's settings name is read even if it looks like another vendor's.
    fn key(&self, provider: &Provider<'_>) -> Option<String> {
        let named =
            || std::env::var(provider.key_variable).ok().filter(|_| provider.key_variable != OPENAI_KEY);
        let stored = || Some(self.settings["security"]["auth"]["apiKey"].as_str()?.to_owned());
        self.cli.environment.get(provider.key_variable).map(str::to_owned).or_else(named).or_else(stored)
    }
}

fn entry<'a>(settings: &'a Value, protocol: &str, model: Option<&str>) -> &'a Value {
    let mut entries = settings::items(&settings["modelProviders"][protocol]);
    entries.find(|entry| entry["id"].as_str() == model).unwrap_or(&Value::Null)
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
            _ if protocol == SUBSCRIPTION
                && self.cli.users_file("subscription_credentials.json").exists() =>
            {
                Ok("logged in".into())
            }
            _ if protocol == SUBSCRIPTION => {
                Err(Error::input("qwen is not logged in").hint("run `qwen` and /auth"))
            }
            None if protocol != "openai" => {
                Ok(format!("through {protocol}; only a call shows whether it has a key"))
            }
            Some(_) => Ok(format!("billed to the API key from {key_variable}")),
            None => Err(Error::input(format!("qwen has no key in {key_variable}")).hint(
                "run `qwen` and /auth, or set DASHSCOPE_API_KEY, or OPENAI_BASE_URL and OPENAI_API_KEY",
            )),
        }
    }

    async fn call(&self, call: &CallContext<'_>, meter: &mut Meter) -> Result<String, Failure> {
        let (provider, prompt) = (self.provider(call.model), call.escape_prompt(call.request.prompt));
        self.refuse_projects_gateway(call, &provider)?;
        let mut launch = Launch { prompt: &prompt, ..Launch::default() };
        launch.flags(&["--output-format=stream-json", "--bare", "--auth-type", provider.protocol]);
        provider.address()?.into_iter().for_each(|(variable, url)| launch.set(variable, url));
        launch.set(variables_of(provider.protocol).0, self.key(&provider).unwrap_or_default());
        let settings =
            json!({"security": {"folderTrust": {"enabled": true}}, "general": {"enableAutoUpdate": false}});
        let folder =
            call.request.workplace.map_or(call.empty_repository(), |workplace| workplace.dir.to_owned());
        let distrust = json!({folder.to_string_lossy(): "DO_NOT_TRUST"});
        launch.file("settings.json", settings);
        launch.file("trustedFolders.json", distrust);
        launch.set("QWEN_USAGE_STATISTICS_ENABLED", false);

        let mut withheld = Vec::from_iter(TOOLS.iter().map(|(tool, _)| *tool));
        if let Some((workplace, channel)) = call.request.workplace.zip(call.channel) {
            (_, withheld) = tool_names::partition(TOOLS, channel.run_tools.capabilities());
            let tool_timeout = ToolChannel::TOOL_TIMEOUT.as_millis();
            let mut servers = self.add_set_up(&mut launch, call, workplace)?;
            servers["ddc"] =
                channel.server(json!({"timeout": tool_timeout, "trust": true, "alwaysLoadTools": true}))?;
            // The servers go in a file and not on the command line, since a definition may hold a token.
            let file = call.scratch_file("servers.json", &json!({"mcpServers": servers}).to_string())?;
            launch.option("--mcp-config", file.display());
            launch.set("QWEN_CODE_MCP_TOOL_IDLE_TIMEOUT_MS", tool_timeout);
            launch
                .flags(&["--approval-mode=yolo", &format!("--append-system-prompt={}", call.request.system)]);
            // qwen reads the project's instructions only from a folder that this flag names.
            launch.option("--include-directories", workplace.root.display());
            call.request.max_turns.into_iter().for_each(|turns| launch.option("--max-session-turns", turns));
        } else {
            launch.flags(&["--max-tool-calls=0"]);
            launch.set("QWEN_SYSTEM_MD", call.scratch_file("system.md", call.request.system)?.display());
        }
        withheld.extend(["get_goal", "update_goal"]);
        launch.flags(&[&format!("--exclude-tools={}", withheld.join(","))]);
        call.request.schema.into_iter().for_each(|schema| launch.option("--json-schema", schema));
        let call = CallContext { model: provider.model, ..*call };
        run_call(&self.cli, &call, launch, StreamJsonParser::<Self>::default(), meter).await
    }
}

impl Dialect for Qwen {
    const REPORTS_OUTPUT_TOKENS: bool = true;

    fn tool_result(text: String, status: ToolStatus) -> (String, ToolStatus) {
        let is_refusal = status == ToolStatus::Failed && text.starts_with("Qwen Code requires permission");
        (text, if is_refusal { ToolStatus::Denied } else { status })
    }

    fn usage(reported: Usage) -> Usage {
        with_cache_taken_from_input(reported)
    }
}
