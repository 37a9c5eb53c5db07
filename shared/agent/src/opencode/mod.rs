//! opencode, run headlessly.

pub mod stream;

use async_trait::async_trait;
use ddc_core::failure::Failure;
use ddc_core::{Error, Result};
use serde_json::{Map, Value, json};

use crate::channel::Channel;
use crate::cli::{Cli, Launch};
use crate::runtime::{Call, Meter, Runtime};
use crate::tool_names::{self, Toolbox};

const SETTINGS: &str = "OPENCODE_CONFIG_CONTENT";
/// A repository's plugins run whatever it is told, so withholding these binds only the model.
const TOOLS: &Toolbox = &[
    ("bash", &["Bash"]),
    ("read", &["Read"]),
    ("edit", &["Edit", "Write"]),
    ("grep", &["Grep"]),
    ("glob", &["Glob"]),
    ("webfetch", &["WebFetch"]),
    ("websearch", &["WebSearch"]),
];
/// They wait for a person, or start an agent whose usage is not in the stream.
const NEVER: [&str; 4] = ["question", "plan_enter", "plan_exit", "task"];

pub struct Opencode(pub Cli);

#[async_trait(?Send)]
impl Runtime for Opencode {
    /// Left to choose, it may send the work to a free hosted model that nobody asked for.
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
        Some(&self.0)
    }

    async fn probe(&self, _model: Option<&str>) -> Result<String> {
        let logins: Map<String, Value> =
            serde_json::from_str(&self.0.users_text("auth.json")).unwrap_or_default();
        Ok(match Vec::from_iter(logins.keys().map(String::as_str)).join(", ") {
            none if none.is_empty() => "with no stored login; only a call shows whether it has a key".into(),
            providers => format!("logged in to {providers}"),
        })
    }

    async fn call(&self, call: &Call<'_>, meter: &mut Meter) -> Result<String, Failure> {
        let own = self.0.environment.get(SETTINGS).unwrap_or("{}");
        let own = serde_json::from_str(own)
            .map_err(|error| Error::input(format!("{SETTINGS} is not a JSON object: {error}")));
        let mut settings = Value::Object(own?);
        settings["share"] = "disabled".into();
        ["snapshot", "lsp", "formatter"].into_iter().for_each(|feature| settings[feature] = false.into());
        // It expands what stands in braces in its settings, so prose goes in a file.
        if let Some((workplace, channel)) = call.request.workplace.zip(call.channel) {
            let system = call.request.system.to_owned() + &call.instructions_for(workplace, None);
            settings["instructions"] = json!([call.scratch_file("system.md", &system)?]);
            settings["experimental"] = json!({"continue_loop_on_deny": true});
            settings["mcp"] = json!({"ddc": server(channel)?});
            let mut permission = json!({"*": "allow"});
            let (_, withheld) = tool_names::sort(TOOLS, channel.counter.capabilities());
            withheld.iter().chain(&NEVER).for_each(|tool| permission[tool] = "deny".into());
            settings["agent"] = json!({"ddc": {"mode": "primary", "permission": permission}});
        } else {
            let prompt =
                format!("{{file:{}}}", call.scratch_file("system.md", call.request.system)?.display());
            settings["agent"] =
                json!({"ddc": {"mode": "primary", "prompt": prompt, "permission": {"*": "deny"}}});
        }
        let mut launch = Launch { prompt: call.request.prompt, ..Launch::default() };
        // With a title it makes no call for one.
        launch.flags(&["run", "--format=json", "--title=ddc", "--pure", "--agent=ddc"]);
        launch.set(SETTINGS, settings);
        self.0.converse(call, launch, stream::Stream::default(), meter).await
    }
}

fn server(channel: &Channel<'_>) -> Result<Value> {
    let usual = channel.server(json!({}))?;
    Ok(json!({
        "type": "local",
        "command": [usual["command"], usual["args"][0]],
        "environment": usual["env"],
        "timeout": Channel::PATIENCE.as_millis(),
    }))
}
