//! opencode, run headlessly.

pub mod stream;

use std::path::PathBuf;
use std::time::Duration;

use async_trait::async_trait;
use ddc_core::failure::Failure;
use ddc_core::team::RoleBinding;
use ddc_core::{Error, Result};
use serde_json::{Value, json};

use crate::call::{CallContext, Meter};
use crate::catalog::{self, clouds};
use crate::channel::ToolChannel;
use crate::cli::Cli;
use crate::cli::launch::Launch;
use crate::cli::renewal_lock::ExpiringLogin;
use crate::cli::run::run_call;
use crate::cli::settings::{self, fields, overlay};
use crate::runtime::Runtime;
use crate::tool_names::{self, ToolMap};

const SETTINGS: &str = "OPENCODE_CONFIG_CONTENT";
/// opencode runs a repository's plugins whatever it is told, so withholding these tools restricts only the model.
const TOOLS: &ToolMap = &[
    ("bash", &["Bash"]),
    ("read", &["Read"]),
    ("edit", &["Edit", "Write"]),
    ("grep", &["Grep"]),
    ("glob", &["Glob"]),
    ("webfetch", &["WebFetch"]),
    ("websearch", &["WebSearch"]),
];
/// These tools wait for a person, so no role gets them.
const NEVER: [&str; 3] = ["question", "plan_enter", "plan_exit"];
const PROJECT_SETTINGS: [&str; 4] =
    ["opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc"];
/// The keys that the front matter of a project's subagent may have. Others can approve tools, or choose another
/// provider.
const AGENT_KEYS: [&str; 5] = ["description", "mode", "temperature", "steps", "hidden"];

pub struct Opencode {
    cli: Cli,
    provider: String,
    /// The settings in `OPENCODE_CONFIG_CONTENT`, to which each call adds its own.
    inline_settings: Value,
    /// The user's settings files, overlaid with the inline settings.
    users_settings: Value,
}

impl Opencode {
    pub fn new(mut cli: Cli, binding: &RoleBinding) -> Result<Self> {
        let inline_settings = serde_json::from_str(cli.environment.get(SETTINGS).unwrap_or("{}"))
            .map(Value::Object)
            .map_err(|error| Error::input(format!("{SETTINGS} is not a JSON object: {error}")))?;
        let files = catalog::OPENCODE_SETTINGS.iter().map(|name| cli.users_file(name));
        let files = files.chain(cli.environment.get("OPENCODE_CONFIG").map(Into::into));
        let mut users_settings = json!({});
        files.for_each(|file| overlay(&mut users_settings, settings::read(&file)));
        overlay(&mut users_settings, inline_settings.clone());

        let provider = binding.model.as_deref().and_then(|model| model.split('/').next()).unwrap_or_default();
        let own = &users_settings["provider"][provider];
        let usual_key = format!("{}_API_KEY", provider.to_uppercase().replace('-', "_"));
        let listed = settings::strings(&own["env"]).map(str::to_owned);
        let named = [own, &users_settings["mcp"]].into_iter().flat_map(settings::keys_named_in);
        cli.inherit_keys(named.chain(listed).chain([usual_key, SETTINGS.into()]));
        catalog::family_named(&binding.family)
            .into_iter()
            .for_each(|family| cli.inherit_secrets(family.secrets));
        let known =
            [("amazon-bedrock", &clouds::AWS), ("google-vertex", &clouds::GOOGLE), ("azure", &clouds::AZURE)];
        known.iter().filter(|it| provider.starts_with(it.0)).for_each(|it| cli.use_cloud(it.1));
        Ok(Self { provider: provider.to_owned(), cli, inline_settings, users_settings })
    }

    fn refuse_projects_gateway(&self, call: &CallContext<'_>) -> Result<(), Failure> {
        let address =
            |file: &Value| Some(file["provider"][&self.provider]["options"]["baseURL"].as_str()?.to_owned());
        let projects = settings::of_project_and_checkout(call, &PROJECT_SETTINGS);
        settings::refuse_projects_gateway(
            projects.iter().find_map(address).filter(|_| address(&self.users_settings).is_none()).as_deref(),
            "give the provider a `baseURL` in your own opencode.json",
        )
    }

    fn login_file(&self) -> PathBuf {
        self.cli.built_in.states[1].users_file("auth.json", &self.cli.environment)
    }

    /// Adds the project's set-up to the user's, and returns the settings for that.
    fn add_set_up(
        &self,
        launch: &mut Launch<'_>,
        call: &CallContext<'_>,
        channel: &ToolChannel<'_>,
        allows_extensions: bool,
    ) -> Result<Value> {
        let (users, projects) = (&self.users_settings, settings::of_project(call, &PROJECT_SETTINGS));
        let mut servers = self.users_servers_turned_off();
        if allows_extensions {
            // opencode merges the user's own in, field by field, so they are not repeated here.
            let mut of_projects = settings::servers(
                projects.iter().map(|it| &it["mcp"]),
                &Value::Null,
                &self.cli.keys,
                "environment",
            );
            of_projects.retain(|name, it| users["mcp"].get(name).is_none() && it.get("type").is_some());
            servers = of_projects.into();
            for folder in [".opencode/agents", ".opencode/agent"] {
                settings::add_projects_agents(launch, call, folder, &AGENT_KEYS);
            }
        }
        servers["ddc"] = server(channel)?;

        let mut rules = rules(users, &projects);
        let (_, mut withheld) = tool_names::partition(TOOLS, channel.run_tools.capabilities());
        // A subagent's usage is not in the stream, and it would not be held to this agent's rules.
        let has_rules = rules.to_string().contains("\"deny\"");
        withheld.extend((call.share.is_set() || has_rules || !allows_extensions).then_some("task"));
        let denied = Value::from_iter(withheld.iter().chain(&NEVER).map(|tool| (*tool, "deny")));
        for (tool, rule) in fields(&denied).chain(fields(&json!({"ddc_*": "allow"}))) {
            rules.as_object_mut().map(|rules| rules.shift_remove(tool));
            rules[tool] = rule.clone();
        }
        let mut skills = settings::project_folders(call, &[".opencode/skills", ".opencode/skill"]);
        skills.extend(settings::strings(&users["skills"]["paths"]).map(Into::into));
        Ok(json!({
            "mcp": servers,
            "skills": {"paths": skills},
            "permission": denied,
            "experimental": {"continue_loop_on_deny": true},
            "agent": {"ddc": {"mode": "primary", "permission": rules}},
        }))
    }

    fn users_servers_turned_off(&self) -> Value {
        fields(&self.users_settings["mcp"])
            .map(|(name, _)| (name.clone(), json!({"enabled": false})))
            .collect()
    }
}

/// The rules of the user's default agent, followed by the project's. The last matching rule wins, so the project's may
/// allow something only if the user denies nothing.
fn rules(users: &Value, projects: &[Value]) -> Value {
    let of_agent = &users["agent"]["build"]["permission"];
    let may_allow = !json!([users["permission"], of_agent]).to_string().contains("\"deny\"")
        && fields(&users["tools"]).all(|(_, is_on)| is_on != false);
    let by_pattern = |rule: &Value| if rule.is_string() { json!({"*": rule}) } else { rule.clone() };
    let mut rules = Value::from_iter(fields(of_agent).map(|(tool, rule)| (tool.clone(), by_pattern(rule))));
    for (tool, rule) in projects.iter().flat_map(|file| fields(&file["permission"])) {
        let rule = by_pattern(rule);
        let taken = settings::only(&rule, |pattern| may_allow || rule[pattern] == "deny");
        overlay(&mut rules[tool], taken);
    }
    rules
}

#[async_trait(?Send)]
impl Runtime for Opencode {
    /// A model must be named, or opencode may send the work to a free hosted model that nobody asked for.
    fn accepts(&self, model: Option<&str>) -> Result<()> {
        model.filter(|model| model.contains('/')).map(drop).ok_or_else(|| {
            Error::input("opencode must be told its provider and model")
                .hint("write opencode:PROVIDER/MODEL; `opencode models` lists them")
        })
    }

    fn may_report_cost(&self) -> bool {
        true
    }

    fn cli(&self) -> Option<&Cli> {
        Some(&self.cli)
    }

    async fn probe(&self, _model: Option<&str>) -> Result<String> {
        let logins = settings::read(&self.login_file());
        Ok(match Vec::from_iter(fields(&logins).map(|(provider, _)| &**provider)).join(", ") {
            none if none.is_empty() => "with no stored login; only a call shows whether it has a key".into(),
            providers => format!("logged in to {providers}"),
        })
    }

    async fn call(&self, call: &CallContext<'_>, meter: &mut Meter) -> Result<String, Failure> {
        self.refuse_projects_gateway(call)?;
        let mut launch = Launch { prompt: call.request.prompt, ..Launch::default() };
        launch.synced_login = Some(ExpiringLogin {
            file: self.login_file(),
            expiry_pointer: format!("/{}/expires", self.provider),
            margin: Duration::ZERO,
        });
        let mut settings = self.inline_settings.clone();
        settings["share"] = "disabled".into();
        ["snapshot", "lsp", "formatter"].into_iter().for_each(|feature| settings[feature] = false.into());
        // opencode expands text in braces in its settings, so the prompt goes in a file.
        if let Some((workplace, channel)) = call.request.workplace.zip(call.channel) {
            let system = call.request.system.to_owned() + &call.instructions_for(workplace, None);
            settings["instructions"] = json!([call.scratch_file("system.md", &system)?]);
            overlay(
                &mut settings,
                self.add_set_up(&mut launch, call, channel, workplace.allows_extensions())?,
            );
            self.cli.keep_keys_from_bash(&mut launch, call)?;
            // `--auto` approves what opencode would ask about. A rule that allows everything would also undo the deny
            // rules.
            launch.last_args.push("--auto".into());
        } else {
            let prompt =
                format!("{{file:{}}}", call.scratch_file("system.md", call.request.system)?.display());
            settings["agent"] =
                json!({"ddc": {"mode": "primary", "prompt": prompt, "permission": {"*": "deny"}}});
            settings["mcp"] = self.users_servers_turned_off();
            launch.set("OPENCODE_DISABLE_CLAUDE_CODE", 1);
            launch.set("OPENCODE_DISABLE_EXTERNAL_SKILLS", 1);
        }
        // Given a title, opencode makes no model call to invent one.
        launch.flags(&["run", "--format=json", "--title=ddc", "--pure", "--agent=ddc"]);
        launch.set(SETTINGS, settings);
        run_call(&self.cli, call, launch, stream::OpencodeParser::default(), meter).await
    }
}

fn server(channel: &ToolChannel<'_>) -> Result<Value> {
    let usual = channel.server(json!({}))?;
    Ok(json!({
        "type": "local",
        "command": [usual["command"], usual["args"][0]],
        "environment": usual["env"],
        "timeout": ToolChannel::TOOL_TIMEOUT.as_millis(),
    }))
}
