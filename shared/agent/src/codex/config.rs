//! The user's `config.toml`, and what each role gets of it and of the project's.

use std::path::{Path, PathBuf};

use ddc_core::{Context, Result};
use ddc_text::pattern;
use serde_json::{Map, Value, json};

use crate::call::CallContext;
use crate::catalog::clouds::{self, Cloud};
use crate::cli::Cli;
use crate::cli::launch::Launch;
use crate::cli::settings::{self, fields};

const MAIN: &str = "config.toml";
/// Where an administrator puts settings for every user. codex reads these by itself.
const SYSTEM_FOLDER: &str = "/etc/codex";
/// The only settings that a judge gets: where calls go, who pays, and which model answers.
const FOR_A_JUDGE: [&str; 17] = [
    "openai_base_url",
    "chatgpt_base_url",
    "model_provider",
    "model_providers",
    "oss_provider",
    "forced_login_method",
    "forced_chatgpt_workspace_id",
    "model",
    "model_catalog_json",
    "model_context_window",
    "model_reasoning_effort",
    "model_reasoning_summary",
    "model_verbosity",
    "service_tier",
    "responses_api_metadata",
    "analytics",
    "otel",
];
/// No role gets these settings. They name the user's own folders or desktop, or would have codex trust the repository.
const FOR_NOBODY: [&str; 6] = [
    "projects",
    "notify",
    "sqlite_home",
    "log_dir",
    "cli_auth_credentials_store",
    "mcp_oauth_credentials_store",
];
const PATH_KEYS: [&str; 4] =
    ["model_instructions_file", "model_catalog_json", "experimental_compact_prompt_file", "config_file"];
/// The keys that a project's subagent may set.
const AGENT_KEYS: [&str; 6] = [
    "name",
    "description",
    "developer_instructions",
    "nickname_candidates",
    "model",
    "model_reasoning_effort",
];

pub struct CodexConfig {
    /// The administrator's settings that the user's may override.
    system_defaults: Value,
    /// The administrator's settings that override all others.
    managed: [Value; 2],
    /// The user's files with their names: the main file, then the chosen profiles.
    files: Vec<(PathBuf, Value)>,
    /// The settings that the runtime's `args` override.
    overrides: Vec<Value>,
    /// The files that the settings refer to, which codex must be able to read.
    pub named_files: Vec<PathBuf>,
}

fn parse(text: &str) -> Result<Value> {
    ddc_document::typed(ddc_document::parse_toml(text)?)
}

/// The variables that a provider's or a server's table takes its secrets from.
fn variables_of(table: &Value) -> Vec<String> {
    let listed = table["env_vars"].as_array().into_iter().flatten();
    let headers = fields(&table["env_http_headers"]).map(|(_, variable)| variable);
    let names = [&table["env_key"], &table["bearer_token_env_var"]].into_iter().chain(listed).chain(headers);
    names.filter_map(|name| Some(name.as_str().or(name["name"].as_str())?.to_owned())).collect()
}

impl CodexConfig {
    pub fn read(cli: &Cli) -> Result<Self> {
        let (folder, mut named_files) = (cli.users_file(""), Vec::new());
        let profiles = cli.built_in.states[0].users_files(&["*.config.toml"], &cli.environment);
        let is_chosen = |name: &PathBuf| {
            let profile = name.to_string_lossy().replace(".config.toml", "");
            cli.args.iter().any(|arg| arg.rsplit('=').next() == Some(&profile))
        };
        let mut files = Vec::new();
        for name in [MAIN.into()].into_iter().chain(profiles.into_iter().map(|it| it.1).filter(is_chosen)) {
            let file = folder.join(&name);
            let text = ddc_document::read_optional(&file)?.unwrap_or_default();
            let mut table = parse(&text).map_err(|error| error.within(file.display()))?;
            resolve_paths(&mut table, &folder, &mut named_files);
            files.push((name, table));
        }
        let system = |name| settings::read(&Path::new(SYSTEM_FOLDER).join(name));
        Ok(Self {
            system_defaults: system(MAIN),
            managed: ["managed_config.toml", "requirements.toml"].map(system),
            files,
            overrides: cli.args.iter().filter_map(|arg| parse(arg).ok()).collect(),
            named_files,
        })
    }

    fn layers(&self) -> impl DoubleEndedIterator<Item = &Value> {
        let users = self.files.iter().map(|(_, table)| table);
        [&self.system_defaults].into_iter().chain(users).chain(&self.overrides).chain(&self.managed)
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        self.layers().rev().find_map(|layer| layer[key].as_str())
    }

    /// The name of the chosen provider, if it does not use codex's own login.
    pub fn other_provider(&self) -> Option<&str> {
        let uses_codexs_login = self.provider().any(|table| table["requires_openai_auth"] == true);
        self.text("model_provider").filter(|name| *name != "openai" && !uses_codexs_login)
    }

    fn provider(&self) -> impl Iterator<Item = &Value> {
        self.layers().filter_map(|layer| layer["model_providers"].get(self.text("model_provider")?))
    }

    pub fn provider_key(&self) -> Option<&str> {
        self.provider().filter_map(|table| table["env_key"].as_str()).last()
    }

    pub fn keys(&self) -> Vec<String> {
        self.provider().flat_map(variables_of).collect()
    }

    pub fn server_variables(&self) -> Vec<String> {
        self.layers()
            .flat_map(|layer| fields(&layer["mcp_servers"]))
            .flat_map(|it| variables_of(it.1))
            .collect()
    }

    pub fn cloud(&self) -> Option<&'static Cloud> {
        let has = |key| self.provider().any(|table| table.get(key).is_some());
        let runs = |program| {
            self.provider()
                .any(|table| table["auth"].to_string().split(['"', '/', ' ']).any(|word| word == program))
        };
        match self.text("model_provider")? {
            name if name.starts_with("amazon-bedrock") || has("aws") || runs("aws") => Some(&clouds::AWS),
            name if name == "gcp" || has("gcp") || runs("gcloud") => Some(&clouds::GOOGLE),
            _ => runs("az").then_some(&clouds::AZURE),
        }
    }

    pub fn has_plugins(&self) -> bool {
        self.layers().any(|layer| fields(&layer["plugins"]).next().is_some())
    }

    pub fn add_to(&self, launch: &mut Launch<'_>, call: &CallContext<'_>, cli: &Cli) -> Result<()> {
        for (name, users) in &self.files {
            let is_given = |key: &str| match call.request.workplace {
                Some(workplace) => {
                    !FOR_NOBODY.contains(&key) && (key != "mcp_servers" || workplace.allows_extensions())
                }
                None => FOR_A_JUDGE.contains(&key),
            };
            let given = fields(users).filter(|(key, _)| is_given(key));
            let mut table = Value::Object(given.map(|(key, value)| (key.clone(), value.clone())).collect());
            if let Some(workplace) = call.request.workplace {
                keep_from_commands(&mut table, &cli.hidden_from_commands());
                move_hook_approvals(&mut table, &cli.users_file(""), &cli.state_folder(call));
                let mut servers = Map::new();
                if name == MAIN && workplace.allows_extensions() {
                    servers = project_servers(call, &cli.keys);
                }
                servers.extend(table["mcp_servers"].as_object().cloned().unwrap_or_default());
                servers.remove("ddc");
                table["mcp_servers"] = servers.into();
            }
            launch.file(name, toml::to_string(&table).context("cannot write codex's settings")?);
        }
        Ok(())
    }
}

/// Makes the paths in the settings absolute, since codex would look for them in the call's own state folder.
fn resolve_paths(table: &mut Value, folder: &Path, named: &mut Vec<PathBuf>) {
    for (key, value) in table.as_object_mut().into_iter().flatten() {
        match value.as_str().filter(|path| PATH_KEYS.contains(&&**key) && !path.starts_with('~')) {
            Some(path) => *value = json!(named.push_mut(folder.join(path))),
            None => resolve_paths(value, folder, named),
        }
    }
}

/// Keeps these variables from codex's commands. A file may have either `filters` or `exclude`, never both.
fn keep_from_commands(table: &mut Value, keys: &[&str]) {
    let Some(policy) = table
        .as_object_mut()
        .and_then(|table| table.entry("shell_environment_policy").or_insert(json!({})).as_object_mut())
    else {
        return;
    };
    if let Some(Value::Object(filters)) = policy.get_mut("filters") {
        filters.extend(keys.iter().map(|key| ((*key).to_owned(), "exclude".into())));
    } else if let Value::Array(excluded) = policy.entry("exclude").or_insert(json!([])) {
        excluded.extend(keys.iter().map(|key| json!(key)));
    }
}

/// Moves the user's approvals of hooks to the call's state folder, since codex identifies a hook by the path of its
/// file.
fn move_hook_approvals(table: &mut Value, from: &Path, to: &Path) {
    if let Some(Value::Object(approvals)) = table.pointer_mut("/hooks/state") {
        let moved = |key: String| {
            Path::new(&key).strip_prefix(from).map_or(key.clone(), |rest| to.join(rest).display().to_string())
        };
        *approvals =
            std::mem::take(approvals).into_iter().map(|(key, approval)| (moved(key), approval)).collect();
    }
}

/// The project's MCP servers, except those that ask for one of codex's `keys` or would stop it from starting.
fn project_servers(call: &CallContext<'_>, keys: &[String]) -> Map<String, Value> {
    let files =
        call.project_texts(".codex/config.toml").into_iter().rev().filter_map(|text| parse(&text).ok());
    let mut servers =
        Map::from_iter(files.filter_map(|file| file["mcp_servers"].as_object().cloned()).flatten());
    servers.retain(|name, server| {
        let names_a_key = keys.iter().any(|key| server.to_string().contains(&format!("\"{key}\"")));
        if names_a_key {
            tracing::debug!("the project's MCP server {name} is left out, since it asks for the CLI's key");
        }
        server["command"].is_string() != server["url"].is_string() && !names_a_key
    });
    servers
}

/// Copies the project's rules and subagents. codex would load them itself only if it trusted the repository's other
/// settings too.
pub fn add_project_files(launch: &mut Launch<'_>, call: &CallContext<'_>) {
    let files = |folder: &str, ending: &'static str| {
        let entries =
            call.project_paths(folder).into_iter().flat_map(|folder| folder.read_dir()).flatten().flatten();
        let named = entries.filter_map(|entry| Some((entry.file_name().into_string().ok()?, entry.path())));
        named
            .filter(move |(name, _)| name.ends_with(ending))
            .filter_map(|(name, file)| Some((name, call.project_text(&file)?)))
    };
    for (name, rules) in files(".codex/rules", ".rules") {
        // A rule that allows a command takes it out of codex's own sandbox.
        let narrowing = pattern!(r#"decision\s*=\s*["'](forbidden|prompt)"#).find_iter(&rules).count();
        if call.request.sandbox.is_on() || narrowing >= rules.matches("prefix_rule").count() {
            launch.file(format!("rules/project-{name}"), rules);
        } else {
            tracing::debug!(
                "the project's {name} is left out, since a rule in it may let a command out of codex's sandbox"
            );
        }
    }
    for (name, text) in files(".codex/agents", ".toml") {
        let mut agent = ddc_document::parse_toml(&text).unwrap_or_default();
        agent.retain(|key, _| AGENT_KEYS.contains(&key));
        launch.file(format!("agents/{name}"), agent);
    }
}
