//! A goal's own copy of the workspace, which lasts until its result has been brought home.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use ddc_core::{Context, Result};

use crate::Workspace;
use crate::git::Git;

impl Workspace {
    /// Replaces whatever is at `root`. The copy has a repository of its own that borrows the original's objects,
    /// so that no git command in it reaches the original's index or branches.
    pub async fn plant_worktree(&self, root: &Path) -> Result<()> {
        Self::remove_worktree(root)?;
        fs::create_dir_all(root).with_context(|| format!("cannot create {}", root.display()))?;
        if self.root.join(".git").exists() {
            let (git, original) = (Git::at(root), self.root.display().to_string());
            git.lines(&[
                "clone",
                "--quiet",
                "--shared",
                "--no-checkout",
                "--template=",
                "--origin=origin",
                "--",
                &original,
                ".",
            ])
            .await?;
            git.lines(&["config", "--remove-section", "remote.origin"]).await?;
            git.lines(&["reset", "--quiet"]).await?;
            let excludes =
                self.root.join(Git::at(&self.root).line(&["rev-parse", "--git-path", "info/exclude"]).await?);
            if excludes.exists() {
                let info = root.join(".git/info");
                fs::create_dir_all(&info)
                    .and_then(|()| fs::copy(excludes, info.join("exclude")))
                    .context("cannot copy git's excludes")?;
            }
        }
        let now = self.first_snapshot().await?;
        self.copy_at(root, now)?.catch_up_with(self, now)
    }

    pub fn remove_worktree(root: &Path) -> Result<()> {
        match fs::remove_dir_all(root) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            removed => removed.with_context(|| format!("cannot remove {}", root.display())),
        }
    }
}
