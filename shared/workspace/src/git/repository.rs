//! The branches and commits of a working tree's repository.

use std::path::Path;

use ddc_core::goal::GitHead;
use ddc_core::{Error, Result};

use crate::git::command::{Git, GitFolders};

/// The command names its own author, because a remote host may have no identity for git.
const FIRST_COMMIT: &[&str] = &[
    "-c",
    "user.name=ddc",
    "-c",
    "user.email=ddc@invalid",
    "-c",
    "commit.gpgSign=false",
    "commit",
    "--quiet",
    "--allow-empty",
    "--message=The start",
];

/// The git repository at the root of a working tree. There need not be one.
#[derive(Clone, Copy)]
pub struct Repository<'a> {
    root: &'a Path,
}

impl<'a> Repository<'a> {
    pub fn at(root: &'a Path) -> Self {
        Self { root }
    }

    pub(crate) fn root(self) -> &'a Path {
        self.root
    }

    /// Creates a repository whose only commit is the tree as it is now, for agents and checks that use git.
    pub async fn init(self) -> Result<()> {
        for command in [&["init", "--quiet", "--template="][..], &["add", "--all", "--force"], FIRST_COMMIT] {
            Git::at(self.root).lines(command).await?;
        }
        Ok(())
    }

    pub async fn has_commits(self) -> bool {
        self.root.join(".git").exists() && Git::at(self.root).resolve("HEAD").await.is_some()
    }

    pub async fn has_uncommitted_work(self) -> bool {
        let status = Git::at(self.root).lines(&["--no-optional-locks", "status", "--porcelain"]).await;
        status.is_ok_and(|lines| !lines.is_empty())
    }

    /// Returns what is checked out, or `None` if there is no repository.
    pub async fn head(self) -> Option<GitHead> {
        GitFolders::of(self.root)?;
        let git = Git::at(self.root);
        let (branch, commit) =
            tokio::join!(git.line(&["symbolic-ref", "--quiet", "HEAD"]), git.resolve("HEAD"));
        Some(GitHead {
            branch: branch.ok().and_then(|name| Some(name.strip_prefix("refs/heads/")?.to_owned())),
            commit,
            is_busy: self.operation_in_progress().is_some(),
        })
    }

    /// Names the operation that a person has begun and not finished, such as a rebase.
    pub fn operation_in_progress(self) -> Option<&'static str> {
        GitFolders::of(self.root)?.operation()
    }

    /// Fails, with a hint for the operator, if there is no repository or git has no identity to commit with.
    pub async fn ensure_can_commit(self) -> Result<()> {
        if !self.root.join(".git").exists() {
            return Err(Error::input(format!(
                "--commit needs a git repository, and {} is none",
                self.root.display()
            ))
            .hint("run `git init`, or drop --commit"));
        }
        let unknown = |_| {
            Error::input("git does not know who commits")
                .hint("set user.name and user.email with `git config`")
        };
        Git::at(self.root).lines(&["var", "GIT_COMMITTER_IDENT"]).await.map_err(unknown)?;
        Git::at(self.root).lines(&["var", "GIT_AUTHOR_IDENT"]).await.map(drop).map_err(unknown)
    }

    /// Returns the latest commit on this branch whose message has this line.
    pub async fn find_commit(self, branch: &str, line: &str) -> Option<String> {
        let found = Git::at(self.root)
            .line(&["rev-list", "-1", "--fixed-strings", "--grep", line, branch, "--"])
            .await;
        found.ok().filter(|id| !id.is_empty())
    }

    pub async fn tip_of(self, branch: &str) -> Option<String> {
        Git::at(self.root).resolve(&format!("refs/heads/{branch}")).await
    }

    /// Whether what is checked out has all of this branch's commits.
    pub async fn has_merged(self, branch: &str) -> bool {
        let name = format!("refs/heads/{branch}");
        Git::at(self.root).lines(&["merge-base", "--is-ancestor", &name, "HEAD"]).await.is_ok()
    }

    /// The subjects of the latest commits, without merges.
    pub async fn recent_subjects(self) -> Vec<String> {
        let log = ["log", "--no-merges", "--no-show-signature", "--max-count=30", "--format=%s"];
        Git::at(self.root).lines(&log).await.unwrap_or_default()
    }

    /// Returns a branch's commit, unless some working tree has the branch checked out or is rebasing it.
    pub async fn tip_of_idle_branch(self, name: &str) -> Option<String> {
        let (git, full) = (Git::at(self.root), format!("refs/heads/{name}"));
        let checked_out_in = git.line(&["for-each-ref", "--format=%(worktreepath)", &full]).await.ok()?;
        git.resolve(&full)
            .await
            .filter(|_| checked_out_in.is_empty() && self.operation_in_progress().is_none())
    }
}
