//! Committing a change and nothing else. It is put together in an index of its own, from snapshots.

use std::path::{Path, PathBuf};

use ddc_core::evidence::Digest;
use ddc_core::{Context, Error, Result};
use ddc_process::Scratch;

use crate::git::{Git, path_list};
use crate::tree::Node;
use crate::{FileChange, Workspace};

/// Where a commit goes.
#[derive(Debug, Clone, Copy)]
pub enum Onto<'a> {
    /// The branch that is checked out.
    Head,
    /// A branch that is not, at this commit.
    Branch { name: &'a str, tip: &'a str },
    /// A new branch from `base`, which also descends from the commits `upstream`.
    NewBranch { name: &'a str, base: Option<&'a str>, upstream: &'a [String] },
}

/// What is to be committed, and what it was made from.
pub struct Contribution<'a> {
    pub changes: Vec<FileChange>,
    /// The tree when work began, and the commit that was checked out then.
    pub start: Digest,
    pub start_commit: Option<&'a str>,
}

/// A commit that lacks only its message.
pub struct Prepared<'a> {
    workspace: &'a Workspace,
    parents: Vec<String>,
    tree: String,
    /// With each file as it is committed.
    changes: Vec<FileChange>,
    /// The ref that moves, and from where.
    target: (String, Option<String>),
    is_checked_out: bool,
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

    /// Where a branch is, unless some working tree has it checked out or is rebasing it.
    pub async fn tip_of_idle_branch(&self, name: &str) -> Option<String> {
        let (git, full) = (Git::at(&self.root), format!("refs/heads/{name}"));
        let checked_out_in = git.line(&["for-each-ref", "--format=%(worktreepath)", &full]).await.ok()?;
        git.resolve(&full).await.filter(|_| checked_out_in.is_empty() && self.git_operation().is_none())
    }

    /// Changes nothing that git shows. The error says why these changes cannot be committed by themselves.
    pub async fn prepare_commit(&self, work: &Contribution<'_>, onto: Onto<'_>) -> Result<Prepared<'_>> {
        let changes = Vec::from_iter(work.changes.iter().flat_map(FileChange::unpaired));
        self.refuse_what_git_cannot_take(&changes)?;
        let (git, scratch, is_checked_out) =
            (Git::at(&self.root), Scratch::create()?, matches!(onto, Onto::Head));
        let (parent, branch) = match onto {
            Onto::NewBranch { name, base, .. } => (base.map(str::to_owned), Some(name.to_owned())),
            Onto::Branch { name, tip } => (Some(tip.to_owned()), Some(name.to_owned())),
            Onto::Head => {
                self.git_operation()
                    .map_or(Ok(()), |name| Err(Error::input(format!("a {name} is under way"))))?;
                self.head().await.map_or((None, None), |head| (head.commit, head.branch))
            }
        };
        let parents = match onto {
            Onto::NewBranch { upstream: upstream @ [_, ..], .. } => {
                let tips = upstream.iter().chain(&parent).map(String::as_str);
                git.lines(&Vec::from_iter(["merge-base", "--independent"].into_iter().chain(tips))).await?
            }
            _ => Vec::from_iter(parent.clone()),
        };
        let staging = Git::with_index(&self.root, scratch.path().join("index"));
        let (rebased, emptied) = (
            self.rebase_onto(changes, parent.as_deref(), work),
            ["read-tree", parent.as_deref().unwrap_or("--empty")],
        );
        let (changes, _) = tokio::try_join!(rebased, staging.lines(&emptied))?;
        let base = staging.line(&["write-tree"]).await?;
        let files = self.lay_out(&scratch.folder("files")?, &changes)?;
        let update =
            ["--work-tree", &files, "update-index", "--add", "--remove", "--replace", "-z", "--stdin"];
        staging.fed(&update, &path_list(changes.iter().map(|change| &change.path))).await?;
        let tree = staging.line(&["write-tree"]).await?;
        if tree == base {
            return Err(Error::input("there is nothing to commit"));
        } else if is_checked_out {
            let theirs = git.staged_apart_from([&base, &tree]).await?;
            refuse_overlap(changes.iter().map(|change| &change.path).filter(|path| theirs.contains(*path)))?;
        }
        let name = branch.as_ref().map_or("HEAD".to_owned(), |branch| format!("refs/heads/{branch}"));
        let target = (name, parent.filter(|_| !matches!(onto, Onto::NewBranch { .. })));
        Ok(Prepared {
            workspace: self,
            parents,
            tree,
            changes,
            target,
            is_checked_out,
            branch: branch.unwrap_or("HEAD".into()),
        })
    }

    /// The same changes, made to the files of the parent. So they take in what has been committed since work began,
    /// and leave out what a person has only edited since.
    async fn rebase_onto(
        &self,
        changes: Vec<FileChange>,
        parent: Option<&str>,
        work: &Contribution<'_>,
    ) -> Result<Vec<FileChange>> {
        let paths = Vec::from_iter(changes.iter().map(|change| change.path.clone()));
        let files_at = async |commit| match commit {
            Some(commit) => self.files_at(Path::new(""), commit, &paths).await,
            None => Ok(Default::default()),
        };
        let (in_parent, start) = (files_at(parent).await?, self.files(work.start)?);
        let at_start =
            if work.start_commit == parent { in_parent.clone() } else { files_at(work.start_commit).await? };
        let (mut rebased, mut overlap) = (Vec::new(), Vec::new());
        for change in changes {
            let committed = in_parent.get(&change.path).cloned();
            let first = start.node(&change.path)?.filter(|node| !node.is_folder());
            if [&change.old, &change.new].iter().any(|side| Node::has_same_bytes(&committed, side)) {
                rebased.push(change);
            } else if Node::has_same_bytes(&first, &at_start.get(&change.path).cloned())
                && let new @ Some(_) = self.merge_files([&change.old, &committed, &change.new])?
            {
                rebased.push(FileChange { new, ..change });
            } else {
                overlap.push(change.path);
            }
        }
        refuse_overlap(&overlap).map(|()| rebased)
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

    /// Writes the new side of each change into an empty folder, and returns that.
    fn lay_out(&self, folder: &Path, changes: &[FileChange]) -> Result<String> {
        let files = changes.iter().filter(|change| change.new.is_some());
        let files = Vec::from_iter(files.map(|change| FileChange { old: None, ..change.clone() }));
        let mut parents = files.iter().filter_map(|file| file.path.parent());
        parents
            .try_for_each(|parent| std::fs::create_dir_all(folder.join(parent)))
            .context("cannot create a temporary folder")?;
        Self::open(folder, &self.home)?.write(&files).map(|_| folder.display().to_string())
    }
}

fn refuse_overlap<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> Result<()> {
    match ddc_text::some_of(paths.into_iter().map(|path| path.display()), 10, ", ") {
        names if names.is_empty() => Ok(()),
        names => Err(Error::input(format!("it overlaps uncommitted edits in {names}"))),
    }
}

impl Prepared<'_> {
    /// The snapshot with the files as they are committed, if any of them differs from what the checks saw in it.
    pub fn unchecked(&self, checked: Digest) -> Result<Option<Digest>> {
        let (files, mut differing) = (self.workspace.files(checked)?, Vec::new());
        for change in &self.changes {
            let seen = files.node(&change.path)?.filter(|node| !node.is_folder());
            differing.extend((!Node::has_same_bytes(&seen, &change.new)).then(|| change.clone()));
        }
        (!differing.is_empty()).then(|| self.workspace.edited(checked, differing)).transpose()
    }

    /// Returns the commit's id. It fails if the branch has moved meanwhile.
    pub async fn commit(&self, message: &str) -> Result<String> {
        let git = Git::at(&self.workspace.root);
        let parents = self.parents.iter().flat_map(|parent| ["-p", parent]);
        let id = git
            .fed(&Vec::from_iter(["commit-tree", &self.tree].into_iter().chain(parents)), message)
            .await?
            .concat();
        let (name, former) = &self.target;
        let paths = Vec::from_iter(
            self.changes.iter().filter(|_| self.is_checked_out).map(|change| change.path.clone()),
        );
        git.move_ref(name, former.as_deref(), &id, &paths).await.map(|()| id)
    }
}
