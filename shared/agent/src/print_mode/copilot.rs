//! What copilot gets of the user's set-up and the project's, and where it keeps its usage.

use std::path::PathBuf;

use ddc_core::Result;
use serde_json::Value;

use crate::call::CallContext;
use crate::cli::launch::Launch;
use crate::cli::usage_log::{LineReader, LoggedReply, UsageLog};
use crate::cli::{Cli, settings};
use crate::reported_usage::with_cache_taken_from_input;

const SERVERS: &str = "mcp-config.json";
const GITHUB_TOKENS: [&str; 2] = ["GH_TOKEN", "GITHUB_TOKEN"];

/// Passes copilot its keys. It gets a token for all of GitHub only if it has no other way to its models.
pub fn inherit_keys(cli: &mut Cli) {
    let [config, providers, servers] =
        ["config.json", "providers.json", SERVERS].map(|name| settings::read(&cli.users_file(name)));
    cli.inherit_keys([&providers, &servers].into_iter().flat_map(settings::keys_named_in));
    let has_any = |cli: &Cli, names: [&str; 2]| names.iter().any(|name| cli.environment.get(name).is_some());
    if config["loggedInUsers"].get(0).is_none()
        && !has_any(cli, ["COPILOT_GITHUB_TOKEN", "COPILOT_PROVIDER_BASE_URL"])
    {
        cli.inherit_secrets(&GITHUB_TOKENS);
        if !has_any(cli, GITHUB_TOKENS) {
            let folder = |variable| cli.environment.get(variable).map(PathBuf::from);
            let usual = folder("XDG_CONFIG_HOME").unwrap_or(cli.in_users_home(".config")).join("gh");
            cli.let_read(folder("GH_CONFIG_DIR").unwrap_or(usual).join("hosts.yml"));
        }
    }
}

pub fn add_set_up(launch: &mut Launch<'_>, call: &CallContext<'_>, cli: &Cli) -> Result<()> {
    launch.usage_log = Some(UsageLog::new(cli.state_folder(call).join("session-state"), usage_reader));
    for name in ["config.json", "settings.json"] {
        // In a folder that the user trusts, copilot would run the repository's hooks.
        let is_kept = |key: &str| !["trustedFolders", "trusted_folders"].contains(&key);
        launch.file(name, settings::only(&settings::read(&cli.users_file(name)), is_kept));
    }
    if call.request.workplace.is_some() {
        super::servers::add_servers(launch, call, cli, SERVERS, &[".mcp.json", ".github/mcp.json"]);
        launch.args.extend(cli.hidden_from_commands().iter().map(|key| format!("--secret-env-vars={key}")));
        let projects = settings::of_project(call, &[".github/copilot/settings.json"]);
        let denied = projects.iter().flat_map(|file| settings::strings(&file["deniedUrls"]));
        launch.args.extend(denied.map(|url| format!("--deny-url={url}")));
        // copilot looks for these skills only beside its default state folder.
        if cli.environment.get("COPILOT_SKILLS_DIRS").is_none() {
            launch.set("COPILOT_SKILLS_DIRS", cli.in_users_home(".agents/skills").display());
        }
    }
    Ok(())
}

fn usage_reader() -> LineReader {
    Box::new(|line| {
        let line: Value = serde_json::from_str(line).ok()?;
        let (data, tokens) = (&line["data"], &line["data"]["usage"]);
        match line["type"].as_str()? {
            "session.usage_record" => {
                let fields = ["inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens"];
                let reply = LoggedReply::counted(tokens["model"].as_str()?, tokens, fields);
                Some(LoggedReply { usage: with_cache_taken_from_input(reply.usage), ..reply })
            }
            "assistant.message" => {
                data["toolRequests"].get(0).and(data["model"].as_str()).map(LoggedReply::calling_tool)
            }
            _ => None,
        }
    })
}
