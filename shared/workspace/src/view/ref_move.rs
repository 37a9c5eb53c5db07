//! One branch or tag that a worker has made, moved or deleted in its view.

use std::collections::BTreeSet;
use std::path::PathBuf;

use ddc_core::evidence::Digest;
use ddc_core::{Error, Result};

use crate::git::command::{Git, GitFolders};
use crate::leaks::UserSecrets;
use crate::losses::Ownership;
use crate::workspace::Workspace;

pub const HEAD: &str = "HEAD";

pub struct RefMove {
    /// The folder of its repository.
    pub folder: PathBuf,
    pub name: String,
    pub from: Option<String>,
    pub to: Option<String>,
    /// This is the ref that the person has checked out.
    pub is_own: bool,
    /// The person's unfinished git operation, such as a merge or a rebase, that this move completes.
    pub finishes: Option<&'static str>,
    /// The worker made this ref, in an earlier turn.
    pub is_made_by_worker: bool,
    pub is_loss: bool,
}

/// What decides whether the original follows a worker's commits.
pub struct RefConditions<'a> {
    pub original: &'a Workspace,
    /// The tree before the turn.
    pub before: Digest,
    pub owners: &'a Ownership,
    /// The worker's changes that the tree has not taken.
    pub left_out: &'a [PathBuf],
    pub allows_losses: bool,
}

impl RefMove {
    /// Sets `is_made_by_worker` and `is_loss`. `made_by_worker` holds the names of the refs, and the ids of the
    /// commits, that the worker made in earlier turns.
    pub async fn classify(&mut self, git: &Git<'_>, made_by_worker: &BTreeSet<String>) -> Result<()> {
        self.is_made_by_worker = made_by_worker.contains(&self.name);
        let Some(from) = &self.from else { return Ok(()) };
        let Some(to) = self.to.as_ref().filter(|_| !self.name.starts_with("refs/tags/")) else {
            self.is_loss =
                !(self.is_made_by_worker && git.resolve(&self.name).await == git.resolve(from).await);
            return Ok(());
        };
        let mut dropped = git.lines(&["rev-list", &format!("{to}..{from}"), "--"]).await?;
        dropped.retain(|commit| !made_by_worker.contains(commit));
        if dropped.is_empty() || !self.is_own || self.finishes.is_some() {
            self.is_loss = !dropped.is_empty() && self.finishes.is_none();
            return Ok(());
        }
        // After a rebase, an amendment or a squash, the branch still changes the files that those commits did.
        let base = git.line(&["merge-base", from, to]).await.unwrap_or(to.clone());
        let changed = async |tip| {
            git.paths(&["diff-tree", "-r", "--name-only", "-z", &base, tip]).await.map(BTreeSet::from_iter)
        };
        let touched = git
            .lines_with_input(
                &["diff-tree", "--stdin", "--no-commit-id", "-r", "--name-only"],
                &(dropped.join("\n") + "\n"),
            )
            .await?;
        let gone = &changed(from).await? - &changed(to).await?;
        self.is_loss = base == *to || touched.iter().any(|path| gone.contains(&PathBuf::from(path)));
        Ok(())
    }

    /// Says why the ref's commits must stay out of the original, if they must. `git` runs in the original, and can
    /// read the view's objects.
    pub async fn refusal(&self, git: &Git<'_>, secrets: &UserSecrets<'_>) -> Option<String> {
        match secrets.leaks_in_commits(git, &[self.to.as_deref()?, "--not", "--all"]).await {
            Ok(leaks) => (!leaks.is_empty()).then(|| ddc_text::some_of(leaks, 5, ", ")),
            Err(error) => Some(error.message),
        }
    }

    pub fn left_uncommitted(&self, cause: &str) -> String {
        let name = self.name.trim_start_matches("refs/heads/");
        format!("What the worker committed on {name} is left uncommitted: {cause}.")
    }

    pub fn describe(&self) -> String {
        let name = self.name.replacen("refs/heads/", "the branch ", 1).replacen("refs/tags/", "the tag ", 1);
        let what = if self.to.is_none() { "deleted" } else { "moved off its commits" };
        format!("{name} ({what}; it was at {:.12})", self.from.as_deref().unwrap_or_default())
    }

    /// Moves the ref in the original. Returns the ids of the commits that are new there, and the ref's name if
    /// that is new.
    pub async fn apply(&self, conditions: &RefConditions<'_>) -> Result<Vec<String>> {
        let root = conditions.original.root().join(&self.folder);
        let (git, from) = (Git::at(&root), self.from.as_deref());
        if let Some((operation, to)) = self.finishes.zip(self.to.as_deref()) {
            return self.finish(&git, operation, to).await.map(|()| vec![]);
        }
        let is_checked_out =
            git.line(&["symbolic-ref", "--quiet", HEAD]).await.unwrap_or(HEAD.into()) == self.name;
        if let Some(operation) = GitFolders::of(&root).and_then(|folders| folders.operation()) {
            return Err(Error::input(format!("a {operation} is under way")));
        } else if self.is_own != is_checked_out
            || !(self.is_own || from.is_none() || self.is_made_by_worker || self.is_loss)
        {
            return Err(Error::input("that is not the branch of this goal and of your tree"));
        }
        let Some(to) = &self.to else {
            return git.lines(&["update-ref", "-d", &self.name, from.unwrap_or_default()]).await;
        };
        let present = git.resolve(HEAD).await;
        if is_checked_out && present != self.from {
            return Err(Error::input("you have committed there too"));
        }
        let paths = match &present {
            Some(present) => {
                git.paths(&["diff-tree", "-r", "--name-only", "-z", present, &format!("{to}^{{commit}}")])
                    .await?
            }
            None => git.paths(&["ls-tree", "-r", "--name-only", "-z", to]).await?,
        };
        let mut theirs = self.uncommitted_work_in(&paths, conditions).await?;
        if let Some(present) = present.as_deref().filter(|_| is_checked_out) {
            theirs.extend(
                git.staged_apart_from([present, to]).await?.into_iter().filter(|path| paths.contains(path)),
            );
        }
        if !theirs.is_empty() {
            let names = ddc_text::some_of(theirs.iter().map(|path| path.display()), 5, ", ");
            return Err(Error::input(format!("it touches your uncommitted work in {names}")));
        }
        let made = git.lines(&["rev-list", to, "--not", "--all"]).await?;
        git.move_ref(&self.name, from, to, if is_checked_out { &paths } else { &[] }).await?;
        Ok(made.into_iter().chain(from.is_none().then(|| self.name.clone())).collect())
    }

    async fn uncommitted_work_in(
        &self,
        paths: &[PathBuf],
        conditions: &RefConditions<'_>,
    ) -> Result<BTreeSet<PathBuf>> {
        let (files, paths) = (
            conditions.original.snapshots().files(conditions.before)?,
            paths.iter().map(|path| self.folder.join(path)),
        );
        let versions =
            paths.clone().map(|path| files.node(&path).map(|node| (path, node))).collect::<Result<_>>()?;
        let uncommitted = conditions.owners.uncommitted(conditions.original, versions).await?;
        Ok(uncommitted.into_iter().chain(paths.filter(|path| conditions.left_out.contains(path))).collect())
    }

    /// Completes the person's merge or rebase in the original, whose tree has the resulting files already.
    async fn finish(&self, git: &Git<'_>, operation: &str, to: &str) -> Result<()> {
        git.move_ref(&self.name, self.from.as_deref(), to, &[]).await?;
        git.lines(&[operation, "--quit"]).await?;
        if self.name != HEAD {
            git.lines(&["symbolic-ref", HEAD, &self.name]).await?;
        }
        git.lines(&["reset", "--quiet"]).await.map(drop)
    }
}
