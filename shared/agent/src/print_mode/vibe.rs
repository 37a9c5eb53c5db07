//! What vibe gets of the user's set-up and the project's.

use ddc_core::Result;
use serde_json::{Value, json};

use crate::call::CallContext;
use crate::cli::Cli;
use crate::cli::launch::Launch;
use crate::cli::settings::{self, fields, items};

const CONFIG: &str = "config.toml";
/// vibe's default denylist, which older releases wrote to the user's file. These commands wait for a person.
const INTERACTIVE: &str = "gdb,pdb,passwd,nano,vim,vi,emacs,bash -i,sh -i,zsh -i,fish -i,dash -i,screen,tmux";

pub fn inherit_keys(cli: &mut Cli) {
    let files = cli.built_in.states[0].users_files(&[CONFIG, "config.d/*.toml"], &cli.environment);
    cli.inherit_keys(files.iter().flat_map(|(file, _)| settings::keys_named_in(&settings::read(file))));
    // vibe may load this key from its own `.env`.
    cli.add_keys(["MISTRAL_API_KEY".into()]);
}

/// Adds the project's set-up, since vibe would read it only if it trusted the repository's hooks too.
pub fn add_set_up(launch: &mut Launch<'_>, call: &CallContext<'_>, cli: &Cli) -> Result<()> {
    let mut config = settings::read_toml(&cli.users_file(CONFIG))?;
    if let Some(workplace) = call.request.workplace {
        launch.file("AGENTS.md", cli.users_text("AGENTS.md") + &call.instructions_for(workplace, None));
        let projects = settings::of_project(call, &[".vibe/config.toml"]);
        let by_name = |file: &Value| -> Value {
            items(&file["mcp_servers"]).filter_map(|it| Some((it["name"].as_str()?, it.clone()))).collect()
        };
        let of_projects = Vec::from_iter(projects.iter().map(by_name));
        let servers = settings::servers(&of_projects, &by_name(&config), &cli.keys, "env");
        config["mcp_servers"] = servers.into_values().collect();
        let skills = settings::project_folders(call, &[".vibe/skills", ".agents/skills"]);
        settings::overlay(&mut config, json!({"skill_paths": skills}));
        add_deny_rules(launch, &mut config, &projects);
        cli.keep_keys_from_bash(launch, call)?;
    } else {
        config["mcp_servers"] = json!([]);
    }
    launch.file(CONFIG, settings::to_toml(&config)?);
    Ok(())
}

/// With `--yolo` vibe heeds no rule. Without that flag it refuses whatever it would ask about, such as a redirection,
/// so the flag is left out only if there are deny rules.
fn add_deny_rules(launch: &mut Launch<'_>, config: &mut Value, projects: &[Value]) {
    for file in projects {
        let disabled = Vec::from_iter(settings::strings(&file["disabled_tools"]));
        settings::overlay(config, json!({"disabled_tools": disabled}));
        for (name, tool) in fields(&file["tools"]) {
            let is_denial = |key: &str| key == "denylist" || key == "permission" && tool[key] == "never";
            settings::overlay(config, json!({"tools": {name: settings::only(tool, is_denial)}}));
        }
    }
    let tools = config["tools"].clone();
    let never = fields(&tools).filter(|(_, tool)| tool["permission"] == "never").map(|(name, _)| name);
    settings::overlay(config, json!({"disabled_tools": Vec::from_iter(never)}));
    let mut denied = fields(&tools).flat_map(|(_, tool)| settings::strings(&tool["denylist"]));
    if denied.all(|rule| INTERACTIVE.split(',').any(|usual| usual == rule)) {
        launch.flags(&["--yolo"]);
    } else {
        launch.flags(&["--agent=accept-edits"]);
        settings::overlay(config, json!({"tools": {"bash": {"permission": "always"}}}));
    }
}
