//! A goal's own copy of the workspace, which lasts until its result has been brought home.

use std::fs::{self, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use ddc_core::goal::Ground;
use ddc_core::{Context, Result};

use crate::Workspace;
use crate::git::Git;
use crate::tree::Snapshot;

impl Workspace {
    /// Replaces whatever is at `root`.
    pub async fn plant_worktree(&self, root: &Path) -> Result<Ground> {
        Self::remove_worktree(root)?;
        let (snapshot, mut repositories) = (self.first_snapshot().await?, Vec::new());
        self.walk(
            Path::new(""),
            self.objects.get_value::<Snapshot>(&snapshot.0)?.root,
            &mut |path, entry| {
                repositories
                    .extend(entry.node.is_unkept().then_some(path).filter(|path| path.ends_with(".git")));
                Ok(true)
            },
        )?;
        repositories.sort_by_key(|path| path.iter().count());
        let nested = repositories.iter().filter_map(|path| path.parent());
        if self.root.join(".git").exists() {
            borrow_repository(&self.root, root).await?;
        }
        for folder in nested.filter(|folder| !folder.is_empty()) {
            // One that git cannot read is linked, like anything else that is not kept.
            let _ = borrow_repository(&self.root.join(folder), &root.join(folder)).await;
        }
        self.copy_at(root, snapshot)?.fill(self, snapshot)?;
        let commit = if root.join(".git").exists() { Git::at(root).resolve("HEAD").await } else { None };
        Ok(Ground { snapshot, commit })
    }

    pub async fn has_uncommitted_work(root: &Path) -> bool {
        Git::at(root)
            .lines(&["--no-optional-locks", "status", "--porcelain"])
            .await
            .is_ok_and(|lines| !lines.is_empty())
    }

    pub fn remove_worktree(root: &Path) -> Result<()> {
        match fs::remove_dir_all(root).or_else(|_| open_up(root).and_then(|()| fs::remove_dir_all(root))) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            removed => removed.with_context(|| format!("cannot remove {}", root.display())),
        }
    }
}

/// A repository that reads the original's objects, so that no git command in it reaches the original's index or branches.
async fn borrow_repository(original: &Path, copy: &Path) -> Result<()> {
    fs::create_dir_all(copy).with_context(|| format!("cannot create {}", copy.display()))?;
    let (git, source) = (Git::at(copy), original.display().to_string());
    git.lines(&[
        "clone",
        "--quiet",
        "--shared",
        "--no-checkout",
        "--template=",
        "--origin=origin",
        "--",
        &source,
        ".",
    ])
    .await?;
    git.lines(&["config", "--remove-section", "remote.origin"]).await?;
    git.lines(&["reset", "--quiet"]).await?;
    let (info, excludes) = (
        copy.join(".git/info"),
        original.join(Git::at(original).line(&["rev-parse", "--git-path", "info/exclude"]).await?),
    );
    if excludes.exists() {
        fs::create_dir_all(&info)
            .and_then(|()| fs::copy(excludes, info.join("exclude")))
            .context("cannot copy git's excludes")?;
    }
    Ok(())
}

fn open_up(folder: &Path) -> io::Result<()> {
    fs::set_permissions(folder, Permissions::from_mode(0o700))?;
    let mut inner =
        fs::read_dir(folder)?.flatten().filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
    inner.try_for_each(|entry| open_up(&entry.path()))
}
