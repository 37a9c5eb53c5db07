//! Claude Code, run headlessly.

pub mod stream;

use std::ffi::OsString;

use async_trait::async_trait;
use ddc_core::evidence::Exit;
use ddc_core::failure::Failure;
use ddc_core::{Error, Result, document};
use serde_json::Value;

use crate::cli::{self, Cli};
use crate::runtime::{Call, Meter, Runtime, Workplace};

/// The user's own settings hold their login and their guards. The repository's would let it run hooks,
/// or send the key elsewhere, and a worker could write them for its next round.
const HEADLESS: &[&str] = &[
    "--print",
    "--output-format=stream-json",
    "--verbose",
    "--no-session-persistence",
    "--strict-mcp-config",
    "--setting-sources=user",
];
/// `bypassPermissions` is refused for root, and `auto` needs a check on Anthropic's own servers.
const WORKER: &[&str] = &[
    "--permission-mode=acceptEdits",
    "--tools=Bash,Read,Write,Edit,Grep,Glob",
    "--allowedTools=Bash",
    r#"--settings={"sandbox":{"enabled":true}}"#,
];
/// Unlike `--bare`, safe mode still reads a subscription's login.
const TOOL_FREE: &[&str] = &["--tools", "", "--safe-mode", "--disable-slash-commands"];

pub struct Claude(pub Cli);

#[async_trait(?Send)]
impl Runtime for Claude {
    async fn probe(&self, _model: Option<&str>) -> Result<String> {
        let finished = self.0.query(&["auth", "status"]).run().await?;
        let status: Value = serde_json::from_str(&finished.stdout).unwrap_or_default();
        if status["loggedIn"] == false {
            return Err(Error::input("claude is not logged in")
                .hint("run `claude auth login`, or set ANTHROPIC_API_KEY"));
        } else if finished.exit != Exit::SUCCESS {
            return Err(self.0.broken(&finished));
        }
        Ok(match (status["apiKeySource"].as_str(), status["authMethod"].as_str()) {
            (Some(source), _) => format!("billed to the API key from {source}"),
            (None, Some(method)) => format!("logged in with {method}"),
            (None, None) => "installed".to_owned(),
        })
    }

    async fn call(&self, call: &Call<'_>, meter: &mut Meter) -> Result<String, Failure> {
        // Otherwise `@path` anywhere in the prompt would be replaced by that file.
        let job = self
            .0
            .job(call, HEADLESS)
            .env("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1")
            .env("DISABLE_AUTOUPDATER", "1");
        let job = match call.request.workplace {
            Some(workplace) => job
                .env("CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD", "1")
                .args(WORKER)
                .args(worker_args(call, workplace)?),
            None => job
                .args(TOOL_FREE)
                .option("--system-prompt-file", call.scratch_file("system.md", call.request.system)?),
        };
        let job = job
            .args(call.request.schema.iter().flat_map(|schema| ["--json-schema".into(), schema.to_string()]));
        cli::converse::<stream::Stream>(job.stdin(call.request.prompt), call.sink, meter).await
    }
}

/// Has the project's instruction files read although its settings are not. Claude takes a CLAUDE.md from
/// each added folder, but not the AGENTS.md that it would otherwise fall back to.
fn worker_args(call: &Call<'_>, workplace: Workplace<'_>) -> Result<Vec<OsString>> {
    let (mut args, mut system) = (Vec::new(), call.request.system.to_owned());
    for folder in workplace.dir.ancestors().take_while(|folder| folder.starts_with(workplace.root)) {
        args.extend(["--add-dir".into(), folder.into()]);
        let fallback = folder.join("AGENTS.md");
        if !folder.join("CLAUDE.md").exists()
            && fallback.canonicalize().is_ok_and(|file| file.starts_with(workplace.root) && file.is_file())
            && let Ok(bytes) = std::fs::read(&fallback)
        {
            system += &format!(
                "\n\nThe project's instructions, from {}:\n\n{}",
                fallback.display(),
                document::decode(&bytes)
            );
        }
    }
    args.extend(["--append-system-prompt-file".into(), call.scratch_file("system.md", &system)?.into()]);
    Ok(args)
}
