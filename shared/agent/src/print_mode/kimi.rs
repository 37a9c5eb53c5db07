//! What kimi gets of the user's set-up and the project's, and where it keeps its usage.

use ddc_core::Result;
use serde_json::{Value, json};

use crate::call::CallContext;
use crate::catalog::clouds;
use crate::cli::Cli;
use crate::cli::launch::Launch;
use crate::cli::settings::{self, fields, items};
use crate::cli::usage_log::{LineReader, LoggedReply, UsageLog};

const CONFIG: &str = "config.toml";
const SERVERS: &str = "mcp.json";

pub fn inherit_keys(cli: &mut Cli) {
    let [config, servers] = [CONFIG, SERVERS].map(|name| settings::read(&cli.users_file(name)));
    cli.inherit_keys([&config["providers"], &servers].into_iter().flat_map(settings::keys_named_in));
    for (_, provider) in fields(&config["providers"]) {
        match provider["type"].as_str() {
            Some("bedrock") => cli.use_cloud(&clouds::AWS),
            Some("vertexai") => cli.use_cloud(&clouds::GOOGLE),
            _ => {}
        }
    }
}

/// kimi reads the project's skills and subagents by itself. Its servers and rules are added here, since kimi would have
/// to trust the repository to read those.
pub fn add_set_up(launch: &mut Launch<'_>, call: &CallContext<'_>, cli: &Cli) -> Result<()> {
    launch.usage_log = Some(UsageLog::new(cli.state_folder(call).join("sessions"), usage_reader));
    let mut config = settings::read_toml(&cli.users_file(CONFIG))?;
    if call.request.workplace.is_some() {
        let locals = settings::of_project(call, &[".kimi-code/local.toml"]);
        let rules = locals.iter().flat_map(|file| items(&file["permission"]["rules"]));
        let denials = Vec::from_iter(rules.filter(|rule| rule["decision"] == "deny"));
        settings::overlay(&mut config, json!({"permission": {"rules": denials}}));
        super::servers::add_servers(launch, call, cli, SERVERS, &[".mcp.json", ".kimi-code/mcp.json"]);
        cli.keep_keys_from_bash(launch, call)?;
    }
    launch.file(CONFIG, settings::to_toml(&config)?);
    Ok(())
}

/// A record of usage names the model by the user's alias for it.
fn usage_reader() -> LineReader {
    let mut model = String::new();
    Box::new(move |line| {
        let line: Value = serde_json::from_str(line).ok()?;
        if line["type"] == "usage.record" {
            model = line["model"].as_str()?.replace("__kimi_env_model__", "kimi");
            let fields = ["inputOther", "output", "inputCacheRead", "inputCacheCreation"];
            return Some(LoggedReply::counted(&model, &line["usage"], fields));
        }
        (line["event"]["type"] == "tool.call").then(|| LoggedReply::calling_tool(&model))
    })
}
