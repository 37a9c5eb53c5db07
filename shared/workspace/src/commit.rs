//! Committing a change and nothing else. It is put together in an index of its own, from snapshots.

use std::collections::BTreeSet;
use std::path::Path;

use ddc_core::{Context, Error, Result, text};
use ddc_process::Scratch;

use crate::git::Git;
use crate::{FileChange, Workspace};

/// Where a commit goes.
#[derive(Debug, Clone, Copy)]
pub enum Onto<'a> {
    /// The branch that is checked out.
    Head,
    /// A new branch from `base`, which also descends from the commits `upstream`. The tree and the index stay as they are.
    NewBranch { name: &'a str, base: Option<&'a str>, upstream: &'a [String] },
}

/// A commit that lacks only its message.
pub struct Prepared<'a> {
    git: Git<'a>,
    onto: Onto<'a>,
    parents: Vec<String>,
    tree: String,
    /// Each with a NUL after it.
    paths: String,
    pub branch: String,
}

impl Workspace {
    pub async fn can_commit(root: &Path) -> Result<()> {
        if !root.join(".git").exists() {
            return Err(Error::input(format!(
                "--commit needs a git repository, and {} is none",
                root.display()
            ))
            .hint("run `git init`, or drop --commit"));
        }
        let unknown = |_| {
            Error::input("git does not know who commits")
                .hint("set user.name and user.email with `git config`")
        };
        Git::at(root).lines(&["var", "GIT_COMMITTER_IDENT"]).await.map_err(unknown)?;
        Git::at(root).lines(&["var", "GIT_AUTHOR_IDENT"]).await.map(drop).map_err(unknown)
    }

    /// The latest commit on this branch whose message has this line.
    pub async fn find_commit(&self, branch: &str, line: &str) -> Option<String> {
        let found = Git::at(&self.root)
            .line(&["rev-list", "-1", "--fixed-strings", "--grep", line, branch, "--"])
            .await;
        found.ok().filter(|id| !id.is_empty())
    }

    /// Changes nothing that git shows. The error says why these changes cannot be committed by themselves.
    pub async fn prepare_commit<'a>(
        &'a self,
        changes: &[FileChange],
        onto: Onto<'a>,
    ) -> Result<Prepared<'a>> {
        let changes = Vec::from_iter(changes.iter().flat_map(FileChange::unpaired));
        self.refuse_what_git_cannot_take(&changes)?;
        let (git, scratch) = (Git::at(&self.root), Scratch::create()?);
        let (parent, branch) = match onto {
            Onto::NewBranch { name, base, .. } => (base.map(str::to_owned), name.to_owned()),
            Onto::Head if git.resolve("MERGE_HEAD").await.is_some() => {
                return Err(Error::input("a merge is under way"));
            }
            Onto::Head => (
                git.resolve("HEAD").await,
                git.line(&["symbolic-ref", "--short", "HEAD"]).await.unwrap_or("HEAD".into()),
            ),
        };
        let parents = match onto {
            Onto::NewBranch { upstream: upstream @ [_, ..], .. } => {
                let tips = upstream.iter().chain(&parent).map(String::as_str);
                git.lines(&Vec::from_iter(["merge-base", "--independent"].into_iter().chain(tips))).await?
            }
            _ => Vec::from_iter(parent.clone()),
        };
        let staging = Git::with_index(&self.root, scratch.path().join("index"));
        let paths = String::from_iter(changes.iter().map(|change| format!("{}\0", change.path.display())));
        let tree_with = async |folder: &str, changes: Vec<FileChange>| {
            let files = self.lay_out(&scratch.path().join(folder), changes)?;
            let update =
                ["--work-tree", &files, "update-index", "--add", "--remove", "--replace", "-z", "--stdin"];
            staging.fed(&update, &paths).await?;
            staging.line(&["write-tree"]).await
        };
        staging.lines(&["read-tree", parent.as_deref().unwrap_or("--empty")]).await?;
        let base = staging.line(&["write-tree"]).await?;
        let undone = changes.iter().map(|change| FileChange { new: change.old.clone(), ..change.clone() });
        let before = tree_with("before", undone.collect()).await?;
        staging.lines(&["read-tree", &base]).await?;
        let tree = tree_with("after", changes.clone()).await?;

        let differing = async |args: &[&str]| {
            git.lines(&[args, &["-r", "--name-only"]].concat()).await.map(BTreeSet::from_iter)
        };
        let mut theirs = differing(&["diff-tree", &base, &before]).await?;
        if matches!(onto, Onto::Head) {
            theirs.extend(
                &differing(&["diff-index", "--cached", &base]).await?
                    & &differing(&["diff-index", "--cached", &tree]).await?,
            );
        }
        let overlap = &theirs & &differing(&["diff-tree", &base, &tree]).await?;
        if !overlap.is_empty() {
            Err(Error::input(format!(
                "it overlaps uncommitted edits in {}",
                text::some_of(&overlap, 10, ", ")
            )))
        } else if tree == base {
            Err(Error::input("there is nothing to commit"))
        } else {
            Ok(Prepared { git, onto, parents, tree, paths, branch })
        }
    }

    fn refuse_what_git_cannot_take(&self, changes: &[FileChange]) -> Result<()> {
        if let Some(change) =
            changes.iter().find(|change| change.involves_unkept() || change.path.to_str().is_none())
        {
            return Err(Error::input(format!(
                "{} is too large, or is not named in UTF-8",
                change.path.display()
            )));
        }
        let in_a_submodule = |change: &&FileChange| {
            change
                .path
                .ancestors()
                .any(|folder| !folder.is_empty() && self.root.join(folder).join(".git").exists())
        };
        if let Some(change) = changes.iter().find(in_a_submodule) {
            return Err(Error::input(format!("{} belongs to another repository", change.path.display())));
        }
        Ok(())
    }

    /// Writes the new side of each change into a new folder, and returns that.
    fn lay_out(&self, folder: &Path, changes: Vec<FileChange>) -> Result<String> {
        let files = Vec::from_iter(
            changes
                .into_iter()
                .filter(|change| change.new.is_some())
                .map(|change| FileChange { old: None, ..change }),
        );
        let parents = files.iter().filter_map(|file| file.path.parent()).chain([Path::new("")]);
        parents
            .into_iter()
            .try_for_each(|parent| std::fs::create_dir_all(folder.join(parent)))
            .context("cannot create a temporary folder")?;
        Self::open(folder, &self.home)?.apply(&files).map(|()| folder.display().to_string())
    }
}

impl Prepared<'_> {
    /// Returns the commit's id. It fails if the branch has moved meanwhile.
    pub async fn commit(&self, message: &str) -> Result<String> {
        let parents = self.parents.iter().flat_map(|parent| ["-p", parent]);
        let id = self
            .git
            .fed(&Vec::from_iter(["commit-tree", &self.tree].into_iter().chain(parents)), message)
            .await?
            .concat();
        let (name, former) = match self.onto {
            Onto::Head => ("HEAD".to_owned(), self.parents.first().map(String::as_str)),
            Onto::NewBranch { name, .. } => (format!("refs/heads/{name}"), None),
        };
        self.git.lines(&["update-ref", "-m", "ddc: commit", &name, &id, former.unwrap_or_default()]).await?;
        if matches!(self.onto, Onto::Head) {
            let reset = [
                "--literal-pathspecs",
                "reset",
                "--quiet",
                "--pathspec-from-file=-",
                "--pathspec-file-nul",
                &id,
            ];
            self.git
                .fed(&reset, &self.paths)
                .await
                .map_err(|error| error.within(format!("commit {id} is made, but the index is behind it")))?;
        }
        Ok(id)
    }
}
