//! How the user and the administrator have set up claude.

use std::path::{Path, PathBuf};

use ddc_core::failure::Failure;
use ddc_text::pattern;
use serde_json::{Map, Value};

use crate::catalog::clouds::{self, Cloud};
use crate::cli::Cli;
use crate::cli::settings::{self, fields, overlay, strings};

/// Each cloud, with the variable that chooses it and the variable that gives it another address.
const CLOUDS: [(&str, &str, &Cloud); 6] = [
    ("CLAUDE_CODE_USE_BEDROCK", "ANTHROPIC_BEDROCK_BASE_URL", &clouds::AWS),
    ("CLAUDE_CODE_USE_MANTLE", "ANTHROPIC_BEDROCK_MANTLE_BASE_URL", &clouds::AWS),
    ("CLAUDE_CODE_USE_ANTHROPIC_AWS", "ANTHROPIC_AWS_BASE_URL", &clouds::AWS),
    ("CLAUDE_CODE_USE_VERTEX", "ANTHROPIC_VERTEX_BASE_URL", &clouds::GOOGLE),
    ("CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD", "ANTHROPIC_GOOGLE_CLOUD_BASE_URL", &clouds::GOOGLE),
    ("CLAUDE_CODE_USE_FOUNDRY", "ANTHROPIC_FOUNDRY_BASE_URL", &clouds::AZURE),
];
const ADDRESS: &str = "ANTHROPIC_BASE_URL";
const VENDORS_ADDRESS: &str = "https://api.anthropic.com";
/// Where an administrator puts settings for every user. claude reads these by itself.
const MANAGED_FOLDER: &str =
    if cfg!(target_os = "macos") { "/Library/Application Support/ClaudeCode" } else { "/etc/claude-code" };

pub struct ClaudeSettings {
    settings: Value,
    /// The content of `.claude.json`, which lists the MCP servers.
    state: Value,
    plugin_servers: Vec<(String, Value)>,
}

fn read_json(file: &Path) -> Value {
    serde_json::from_str(&ddc_document::read_regular_file(file).unwrap_or_default()).unwrap_or_default()
}

/// The administrator's files. A later one overrides an earlier one, and all override the user's.
fn managed_files() -> Vec<PathBuf> {
    let folder = Path::new(MANAGED_FOLDER);
    let entries = folder.join("managed-settings.d").read_dir().into_iter().flatten().flatten();
    let mut files = Vec::from_iter(entries.map(|entry| entry.path()));
    files.retain(|file| file.extension().is_some_and(|extension| extension == "json"));
    files.sort();
    files.insert(0, folder.join("managed-settings.json"));
    files
}

/// The text of a variable's value in a settings file, where it may also be a number or a boolean.
fn variable_text(value: &Value) -> String {
    value.as_str().map_or(value.to_string(), str::to_owned)
}

fn is_on(value: String) -> bool {
    ["1", "true", "yes", "on"].contains(&&*value.to_lowercase())
}

impl ClaudeSettings {
    pub fn read(cli: &Cli) -> Self {
        let state = match cli.environment.get("CLAUDE_CONFIG_DIR") {
            Some(_) => cli.users_file(".claude.json"),
            None => cli.in_users_home(".claude.json"),
        };
        let (mut settings, mut plugin_servers) = (cli.users_settings(), Vec::new());
        managed_files().iter().for_each(|file| overlay(&mut settings, read_json(file)));
        let installed = read_json(&cli.users_file("plugins/installed_plugins.json"));
        for (id, _) in fields(&settings["enabledPlugins"]).filter(|(_, is_on)| **is_on == true) {
            let Some(folder) = installed["plugins"][id][0]["installPath"].as_str().map(Path::new) else {
                continue;
            };
            let [own, manifest] =
                [".mcp.json", ".claude-plugin/plugin.json"].map(|name| read_json(&folder.join(name)));
            let plugin = id.split('@').next().unwrap_or(id);
            let servers =
                fields(own.get("mcpServers").unwrap_or(&own)).chain(fields(&manifest["mcpServers"]));
            plugin_servers
                .extend(servers.map(|(name, server)| (format!("plugin_{plugin}_{name}"), server.clone())));
        }
        Self { settings, state: read_json(&state), plugin_servers }
    }

    /// The value of a variable as claude sees it. Its settings override its environment.
    pub fn variable<'a>(&'a self, name: &str, cli: &'a Cli) -> Option<String> {
        let set = [&self.settings, &self.state].into_iter().find_map(|file| file["env"].get(name));
        set.map(variable_text).or(cli.environment.get(name).map(str::to_owned))
    }

    fn chosen_clouds(&self, cli: &Cli) -> impl Iterator<Item = (&'static str, &'static str, &'static Cloud)> {
        CLOUDS.into_iter().filter(|(switch, ..)| self.variable(switch, cli).is_some_and(is_on))
    }

    pub fn clouds(&self, cli: &Cli) -> Vec<&'static Cloud> {
        self.chosen_clouds(cli).map(|(.., cloud)| cloud).collect()
    }

    /// Refuses a call whose gateway or cloud only the project's settings choose.
    pub fn refuse_projects_gateway(&self, projects: &[Value], cli: &Cli) -> Result<(), Failure> {
        let address_variable = self.chosen_clouds(cli).next().map_or(ADDRESS, |(_, variable, _)| variable);
        if self.variable(address_variable, cli).is_some() {
            return Ok(());
        }
        let of_project =
            |name: &str| projects.iter().rev().find_map(|file| file["env"].get(name)).map(variable_text);
        let remedy = |variable: &str| format!("set {variable} in your environment or your own settings.json");
        let address = of_project(address_variable)
            .filter(|url| !["", VENDORS_ADDRESS].contains(&url.trim_end_matches('/')));
        settings::refuse_projects_gateway(address.as_deref(), &remedy(address_variable))?;
        let is_only_the_projects =
            |switch: &&str| of_project(switch).is_some_and(is_on) && self.variable(switch, cli).is_none();
        match CLOUDS.iter().map(|(switch, ..)| *switch).find(is_only_the_projects) {
            Some(switch) if address_variable == ADDRESS => {
                settings::refuse_projects_gateway(Some(&format!("the cloud of {switch}")), &remedy(switch))
            }
            _ => Ok(()),
        }
    }

    /// The keys that its settings hold, and the variables from which its helpers take one.
    pub fn keys(&self) -> Vec<String> {
        let set = fields(&self.settings["env"]).chain(fields(&self.state["env"]));
        let own = set.filter(|(name, value)| {
            ["ANTHROPIC_", "CLAUDE_CODE_", "AWS_"].iter().any(|prefix| name.starts_with(prefix))
                && ddc_redact::is_secret_variable(name, value.as_str().unwrap_or_default())
        });
        let helpers = ["apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh"];
        let named = helpers.into_iter().flat_map(|helper| secrets_named_in(&self.settings[helper]));
        own.map(|(name, _)| name.clone()).chain(named).collect()
    }

    /// The variables from which the user's servers take their tokens.
    pub fn server_keys(&self) -> Vec<String> {
        let local = fields(&self.state["projects"]).map(|(_, project)| &project["mcpServers"]);
        let of_plugins = self.plugin_servers.iter().map(|(_, server)| server);
        local.chain([&self.state["mcpServers"]]).chain(of_plugins).flat_map(secrets_named_in).collect()
    }

    /// The names of the servers that claude starts by itself.
    pub fn server_names(&self) -> impl Iterator<Item = &String> {
        fields(&self.state["mcpServers"])
            .map(|(name, _)| name)
            .chain(self.plugin_servers.iter().map(|it| &it.0))
    }

    /// The servers that the user has added for one project.
    pub fn local_servers(&self, project: &Path) -> Map<String, Value> {
        let mut servers = self.of_project(project)["mcpServers"].as_object().cloned().unwrap_or_default();
        servers.retain(|name, _| !self.turned_off(project).contains(&&**name));
        servers
    }

    pub fn turned_off(&self, project: &Path) -> Vec<&str> {
        let lists = [self.of_project(project), &self.settings]
            .map(|file| [&file["disabledMcpjsonServers"], &file["disabledMcpServers"]]);
        lists.into_iter().flatten().flat_map(strings).collect()
    }

    fn of_project(&self, project: &Path) -> &Value {
        &self.state["projects"][&*project.to_string_lossy()]
    }
}

fn secrets_named_in(setting: &Value) -> Vec<String> {
    let text = setting.to_string();
    let names = pattern!(r"\$\{?([A-Za-z_]\w*)").captures_iter(&text).map(|found| found[1].to_owned());
    names.filter(|name| settings::is_secret(name)).collect()
}
