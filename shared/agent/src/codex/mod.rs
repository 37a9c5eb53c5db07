//! OpenAI's Codex CLI, run headlessly.

pub mod stream;

use std::path::{Path, PathBuf};

use async_trait::async_trait;
use ddc_core::evidence::Exit;
use ddc_core::failure::Failure;
use ddc_core::{Error, Result};
use ddc_process::{Job, Reading};
use serde_json::{Value, json};

use crate::cli::{self, Cli};
use crate::runtime::{Call, Meter, Runtime};

const HEADLESS: &[&str] = &["exec", "--json", "--skip-git-repo-check", "--ephemeral", "--ignore-user-config"];
const ALWAYS: &[&str] = &[
    r#"approval_policy="never""#,
    "check_for_update_on_startup=false",
    // Without this it waits for an unreachable server for ever.
    "features.unbounded_connection_retries=false",
    "features.plugins=false",
];
const WORKER: &[&str] = &[
    r#"sandbox_mode="workspace-write""#,
    "sandbox_workspace_write.network_access=true",
    // Keeps the API key from the model's shell commands.
    "shell_environment_policy.ignore_default_excludes=false",
];
/// There is no flag for a plain model call, so each source of tools and instructions is turned off.
const TOOL_FREE: &[&str] = &[
    r#"sandbox_mode="read-only""#,
    r#"web_search="disabled""#,
    "project_doc_max_bytes=0",
    "include_permissions_instructions=false",
    "include_environment_context=false",
    "include_collaboration_mode_instructions=false",
    "skills.include_instructions=false",
    "agents.enabled=false",
    "tools.experimental_request_user_input.enabled=false",
    "features.shell_tool=false",
    "features.view_image=false",
    "features.image_generation=false",
    "features.goals=false",
    "features.apps=false",
    "features.sleep_tool=false",
    "features.hooks=false",
];

pub struct Codex(pub Cli);

#[async_trait(?Send)]
impl Runtime for Codex {
    async fn probe(&self, _model: Option<&str>) -> Result<String> {
        // `login status` knows only of a stored login.
        let has_provider = self.0.args.iter().any(|arg| arg.contains("model_provider") || arg == "--oss");
        let other_login = match self.0.environment.get("CODEX_API_KEY") {
            _ if has_provider => Some("with the provider that its `args` name"),
            Some(_) => Some("billed to the API key from CODEX_API_KEY"),
            None => None,
        };
        let finished = self
            .0
            .query(if other_login.is_some() { &["--version"] } else { &["login", "status"] })
            .run()
            .await?;
        match finished.exit {
            Exit::SUCCESS => Ok(other_login.unwrap_or("logged in").to_owned()),
            _ if finished.stderr.contains("Not logged in") => {
                Err(Error::input("codex is not logged in").hint("run `codex login`, or set CODEX_API_KEY"))
            }
            _ => Err(self.0.broken(&finished)),
        }
    }

    async fn call(&self, call: &Call<'_>, meter: &mut Meter) -> Result<String, Failure> {
        let mut job = configure(self.0.job(call, HEADLESS), ALWAYS);
        let prompt = if let Some(workplace) = call.request.workplace {
            job = configure(job, WORKER).option("--add-dir", workplace.root);
            call.whole_prompt()
        } else {
            let instructions = call.scratch_file("system.md", call.request.system)?;
            job = configure(job, TOOL_FREE)
                .option("-c", path_setting("model_instructions_file", &instructions));
            if let Some(catalog) = self.tool_free_catalog(call).await? {
                job = job.option("-c", path_setting("model_catalog_json", &catalog));
            }
            call.request.prompt.to_owned()
        };
        if let Some(schema) = call.request.schema {
            job = job.option("--output-schema", call.scratch_file("schema.json", &schema.to_string())?);
        }
        cli::converse::<stream::Stream>(job.args(["-"]).stdin(&prompt), call.sink, meter).await
    }
}

impl Codex {
    /// The last tools come from the model's entry in the catalog, and cost 10 KB a call. With a codex that
    /// cannot print its catalog they stay, but have nothing to act on.
    async fn tool_free_catalog(&self, call: &Call<'_>) -> Result<Option<PathBuf>> {
        let mut printed = String::new();
        let collect = |line: &str| {
            printed += line;
            Reading::More
        };
        self.0.query(&["debug", "models", "--bundled"]).stream(collect).await?;
        let mut catalog: Value = serde_json::from_str(&printed).unwrap_or_default();
        let Some(models) = catalog.get_mut("models").and_then(Value::as_array_mut) else { return Ok(None) };
        for model in models.iter_mut().filter(|model| model.is_object()) {
            for field in ["tool_mode", "multi_agent_version", "apply_patch_tool_type"] {
                model[field] = Value::Null;
            }
            model["experimental_supported_tools"] = json!([]);
            model["supports_search_tool"] = json!(false);
        }
        call.scratch_file("catalog.json", &catalog.to_string()).map(Some)
    }
}

fn configure<'a>(job: Job<'a>, settings: &[&str]) -> Job<'a> {
    settings.iter().fold(job, |job, setting| job.option("-c", setting))
}

/// A JSON string is a TOML string too.
fn path_setting(key: &str, path: &Path) -> String {
    format!("{key}={}", json!(path.to_string_lossy()))
}
