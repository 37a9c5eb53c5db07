//! Keeping the files that an accepted team declared, apart from a workspace that will go on changing.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use ddc_core::team::{ArtifactReceipt, ReceiptStatus};
use ddc_core::{Context, Result};
use ddc_process::Sandbox;

use crate::receipts::{is_readable_artifact, locate};

/// These belong to the agent's own set-up, so they are not archived even if a packet declares them.
const AGENT_FILES: [&str; 8] =
    ["SOUL.md", "CLAUDE.md", "AGENTS.md", "agent.toml", ".mcp.json", ".claude", ".codex", ".git"];
/// The same holds for these folders at the top of the workspace.
const AGENT_FOLDERS: [&str; 3] = ["state", "logs", "memory"];

/// Copies the declared files into `folder`, and returns their paths. Each file is inspected again, because the
/// checks have run since its receipt was made.
pub fn archive<'a>(
    receipts: impl Iterator<Item = &'a ArtifactReceipt>,
    root: &Path,
    sandbox: &Sandbox,
    folder: &Path,
) -> Result<Vec<String>> {
    let is_deliverable = |path: &std::path::PathBuf| {
        !path.iter().any(|name| {
            AGENT_FILES.iter().any(|own| name == *own) || name.as_encoded_bytes().starts_with(b".env")
        }) && !AGENT_FOLDERS.iter().any(|name| path.starts_with(name))
            && !ddc_workspace::is_env_file(path, false)
            && root.join(path).metadata().is_ok_and(|metadata| is_readable_artifact(&metadata))
    };
    let confirmed = receipts.filter(|receipt| receipt.declared && receipt.status == ReceiptStatus::Exists);
    let paths = BTreeSet::from_iter(
        confirmed
            .filter_map(|receipt| locate(&root.join(&receipt.path), root, sandbox))
            .filter(is_deliverable),
    );
    for path in &paths {
        let copy = folder.join(path);
        let _ = fs::remove_file(&copy);
        let copied = fs::create_dir_all(copy.parent().unwrap_or(folder))
            .and_then(|()| fs::copy(root.join(path), &copy));
        copied.with_context(|| format!("cannot archive {}", path.display()))?;
    }
    Ok(paths.iter().map(|path| path.display().to_string()).collect())
}
