//! Pushes one branch, never by force.

use std::path::Path;

use ddc_core::evidence::ExitStatus;
use ddc_core::{Error, Result};

use crate::commands::{OperatorCommands, output_of};

/// What `git ls-remote --exit-code` gives when the remote answered and has no such ref.
const NO_SUCH_REF: ExitStatus = ExitStatus::Code(2);

/// Makes only local checks.
pub async fn ensure_pushable(commands: &OperatorCommands, remote: &str) -> Result<()> {
    let url = commands.git_line(&["remote", "get-url", "--push", remote]).await?.unwrap_or_default();
    // A repository at a local path runs its own hooks, on this machine.
    if commands.editable.contains(url.strip_prefix("file://").unwrap_or(&url)) {
        return Err(Error::input(format!(
            "the remote {remote} is inside the project, where a worker could have edited its hooks"
        )));
    }
    if has_lfs_objects(commands).await? {
        commands.find("git-lfs").map_err(|error| error.within("the repository uses Git LFS"))?;
    }
    Ok(())
}

pub async fn push(commands: &OperatorCommands, remote: &str, branch: &str) -> Result<()> {
    let name = format!("refs/heads/{branch}");
    if commands.git_line(&["show-ref", "--verify", &name]).await?.is_none() {
        return Err(Error::input(format!("there is no branch {branch} to push")));
    }
    // Git LFS would upload from the `pre-push` hook, which does not run.
    if has_lfs_objects(commands).await? {
        output_of("git lfs push", commands.git(&["lfs", "push", remote, &name]).await?)?;
    }
    let options = ["push", "--porcelain", "--no-verify", "--no-follow-tags", "--recurse-submodules=no"];
    let pushed = commands.git(&[&options[..], &[remote, &format!("{name}:{name}")]].concat()).await?;
    // A refusal by the server's rules reads `[remote rejected]`.
    if pushed.stdout.lines().any(|line| line.starts_with('!') && line.contains("\t[rejected]")) {
        return Err(Error::input(format!(
            "somebody else has commits on {branch} at {remote}, and ddc never pushes by force"
        ))
        .hint(format!("merge them into the local {branch}, then try again")));
    }
    output_of("git push", pushed).map(drop)
}

pub async fn remote_has_branch(commands: &OperatorCommands, remote: &str, branch: &str) -> Result<bool> {
    let listed = commands.git(&["ls-remote", "--exit-code", remote, &format!("refs/heads/{branch}")]).await?;
    if listed.exit == NO_SUCH_REF { Ok(false) } else { output_of("git ls-remote", listed).map(|_| true) }
}

/// Git LFS can upload only what it stores here, whichever file of attributes turned it on.
async fn has_lfs_objects(commands: &OperatorCommands) -> Result<bool> {
    let git_folder = commands.git_line(&["rev-parse", "--path-format=absolute", "--git-common-dir"]).await?;
    let storage = commands.settings.get("lfs.storage").unwrap_or("lfs");
    let objects =
        git_folder.and_then(|folder| Path::new(&folder).join(storage).join("objects").read_dir().ok());
    Ok(objects.is_some_and(|mut entries| entries.next().is_some()))
}
