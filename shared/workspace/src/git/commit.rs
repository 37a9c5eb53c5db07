//! Commits a change and nothing else. The commit is built from snapshots, in an index of its own.

use std::path::{Path, PathBuf};

use ddc_core::error::ErrorKind;
use ddc_core::evidence::Digest;
use ddc_core::{Context, Error, Result};
use ddc_process::Scratch;

use crate::change::FileChange;
use crate::git::checkout::files_at;
use crate::git::command::{Git, path_list};
use crate::git::repository::Repository;
use crate::snapshots::tree::Node;
use crate::snapshots::{Snapshots, nodes};
use crate::working_tree::write::TreeWriter;

/// Where a commit goes.
#[derive(Debug, Clone, Copy)]
pub enum CommitTarget<'a> {
    /// The branch that is checked out.
    Head,
    /// A branch that is not checked out, and whose latest commit is `tip`.
    Branch { name: &'a str, tip: &'a str },
    /// A new branch from `base`, which also descends from the commits `upstream`.
    NewBranch { name: &'a str, base: Option<&'a str>, upstream: &'a [String] },
}

/// What is to be committed, and what it was made from.
pub struct CommitRequest<'a> {
    pub changes: Vec<FileChange>,
    /// The snapshot from when work began.
    pub start: Digest,
    /// The commit that was checked out when work began.
    pub start_commit: Option<&'a str>,
    /// An edit of ddc's own, which is made to a file as the parent commit has it.
    pub edit: Option<TextEdit<'a>>,
}

/// A file's path from the root, and a function from its text to the new text. `None` leaves the file alone.
pub type TextEdit<'a> = (&'a Path, &'a dyn Fn(&str) -> Option<String>);

/// A commit that lacks only its message.
pub struct PreparedCommit<'a> {
    root: &'a Path,
    snapshots: &'a Snapshots,
    parents: Vec<String>,
    tree: String,
    /// The changes, with each file as it will be committed.
    changes: Vec<FileChange>,
    /// The request's edit, if it could be made.
    edit: Option<FileChange>,
    /// The ref that the commit moves, and the commit that it must still be at.
    moved_ref: (String, Option<String>),
    is_checked_out: bool,
    pub branch: String,
}

impl<'a> PreparedCommit<'a> {
    /// Builds the commit's tree, and changes nothing that git shows. An error says why these changes cannot be
    /// committed by themselves.
    pub async fn new(
        repository: Repository<'a>,
        snapshots: &'a Snapshots,
        work: &CommitRequest<'_>,
        target: CommitTarget<'_>,
    ) -> Result<Self> {
        let changes = Vec::from_iter(work.changes.iter().flat_map(FileChange::unpaired));
        refuse_uncommittable(repository.root(), &changes)?;
        let (git, scratch, is_checked_out) =
            (Git::at(repository.root()), Scratch::create()?, matches!(target, CommitTarget::Head));
        let (parent, branch) = match target {
            CommitTarget::NewBranch { name, base, .. } => (base.map(str::to_owned), Some(name.to_owned())),
            CommitTarget::Branch { name, tip } => (Some(tip.to_owned()), Some(name.to_owned())),
            CommitTarget::Head => {
                repository
                    .operation_in_progress()
                    .map_or(Ok(()), |name| Err(Error::input(format!("a {name} is under way"))))?;
                repository.head().await.map_or((None, None), |head| (head.commit, head.branch))
            }
        };
        let parents = match target {
            CommitTarget::NewBranch { upstream: upstream @ [_, ..], .. } => {
                let tips = upstream.iter().chain(&parent).map(String::as_str);
                git.lines(&Vec::from_iter(["merge-base", "--independent"].into_iter().chain(tips))).await?
            }
            _ => Vec::from_iter(parent.clone()),
        };
        let staging = Git::with_index(repository.root(), scratch.path().join("index"));
        let (rebased, emptied) = (
            rebase_onto(repository.root(), snapshots, changes, parent.as_deref(), work),
            ["read-tree", parent.as_deref().unwrap_or("--empty")],
        );
        let (changes, _) = tokio::try_join!(rebased, staging.lines(&emptied))?;
        let edit = match work.edit.zip(parent.as_deref()) {
            Some((edit, parent)) => edit_in_commit(repository.root(), snapshots, parent, edit).await?,
            None => None,
        };
        let (own_changes, changes) = (changes.clone(), [changes, Vec::from_iter(edit.clone())].concat());
        let base = staging.line(&["write-tree"]).await?;
        let files = write_new_files(snapshots, &scratch.folder("files")?, &changes)?;
        let update =
            ["--work-tree", &files, "update-index", "--add", "--remove", "--replace", "-z", "--stdin"];
        staging.lines_with_input(&update, &path_list(changes.iter().map(|change| &change.path))).await?;
        let tree = staging.line(&["write-tree"]).await?;
        if tree == base {
            return Err(Error::input("there is nothing to commit"));
        } else if is_checked_out {
            let theirs = git.staged_apart_from([&base, &tree]).await?;
            refuse_overlap(changes.iter().map(|change| &change.path).filter(|path| theirs.contains(*path)))?;
        }
        let name = branch.as_ref().map_or("HEAD".to_owned(), |branch| format!("refs/heads/{branch}"));
        let moved_ref = (name, parent.filter(|_| !matches!(target, CommitTarget::NewBranch { .. })));
        Ok(PreparedCommit {
            root: repository.root(),
            snapshots,
            parents,
            tree,
            changes: own_changes,
            edit,
            moved_ref,
            is_checked_out,
            branch: branch.unwrap_or("HEAD".into()),
        })
    }

    /// Returns `checked` with the files as they would be committed, or `None` if the checks saw exactly those files.
    pub fn unchecked(&self, checked: Digest) -> Result<Option<Digest>> {
        let (files, mut differing) = (self.snapshots.files(checked)?, Vec::new());
        for change in &self.changes {
            let seen = files.node(&change.path)?.filter(|node| !node.is_folder());
            differing.extend((!Node::has_same_bytes(&seen, &change.new)).then(|| change.clone()));
        }
        (!differing.is_empty()).then(|| self.snapshots.with_changes(checked, differing)).transpose()
    }

    pub fn has_edit(&self) -> bool {
        self.edit.is_some()
    }

    /// The paths that the work changes.
    pub fn paths(&self) -> Vec<PathBuf> {
        self.changes.iter().map(|change| change.path.clone()).collect()
    }

    pub fn parent(&self) -> Option<&str> {
        self.parents.first().map(String::as_str)
    }

    /// Makes the commit and returns its id. It fails if the branch has moved meanwhile.
    pub async fn commit(&self, message: &str) -> Result<String> {
        let git = Git::at(self.root);
        let id = write_commit(self.root, &self.tree, &self.parents, message).await?;
        let (name, former) = &self.moved_ref;
        let paths = Vec::from_iter(
            self.changes
                .iter()
                .chain(&self.edit)
                .filter(|_| self.is_checked_out)
                .map(|change| change.path.clone()),
        );
        git.move_ref(name, former.as_deref(), &id, &paths).await.map(|()| id)
    }
}

/// Signs the commit if git is set to. Returns its id.
pub(crate) async fn write_commit(
    root: &Path,
    tree: &str,
    parents: &[String],
    message: &str,
) -> Result<String> {
    let parents = parents.iter().flat_map(|parent| ["-p", parent]);
    // Unlike `git commit`, this command does not read the setting itself.
    let signs =
        Git::at(root).line(&["config", "--type=bool", "commit.gpgSign"]).await.is_ok_and(|it| it == "true");
    let command = ["commit-tree", tree].into_iter().chain(signs.then_some("-S")).chain(parents);
    Ok(Git::for_signing(root).lines_with_input(&Vec::from_iter(command), message).await?.concat())
}

async fn edit_in_commit(
    root: &Path,
    snapshots: &Snapshots,
    commit: &str,
    (path, edit): TextEdit<'_>,
) -> Result<Option<FileChange>> {
    let old = files_at(snapshots.objects(), root, commit, &[path.to_owned()]).await?.remove(path);
    nodes::edit_text(snapshots.objects(), path, old, edit)
}

/// Applies the changes to the files of the parent commit. The result includes what has been committed since work
/// began, and excludes what a person has edited but not committed.
async fn rebase_onto(
    root: &Path,
    snapshots: &Snapshots,
    changes: Vec<FileChange>,
    parent: Option<&str>,
    work: &CommitRequest<'_>,
) -> Result<Vec<FileChange>> {
    let paths = Vec::from_iter(changes.iter().map(|change| change.path.clone()));
    let files_of = async |commit| match commit {
        Some(commit) => files_at(snapshots.objects(), root, commit, &paths).await,
        None => Ok(Default::default()),
    };
    let (in_parent, start) = (files_of(parent).await?, snapshots.files(work.start)?);
    let at_start =
        if work.start_commit == parent { in_parent.clone() } else { files_of(work.start_commit).await? };
    let (mut rebased, mut overlap) = (Vec::new(), Vec::new());
    for change in changes {
        let committed = in_parent.get(&change.path).cloned();
        let first = start.node(&change.path)?.filter(|node| !node.is_folder());
        if [&change.old, &change.new].iter().any(|side| Node::has_same_bytes(&committed, side)) {
            rebased.push(change);
        } else if Node::has_same_bytes(&first, &at_start.get(&change.path).cloned())
            && let new @ Some(_) =
                nodes::merge_files(snapshots.objects(), [&change.old, &committed, &change.new])?
        {
            rebased.push(FileChange { new, ..change });
        } else {
            overlap.push(change.path);
        }
    }
    let is_dirty = |path: &&PathBuf| {
        let first = start.node(path).ok().flatten().filter(|node| !node.is_folder());
        !Node::has_same_bytes(&first, &at_start.get(*path).cloned())
    };
    refuse_overlap(overlap.iter().filter(is_dirty))?;
    match ddc_text::some_of(overlap.iter().map(|path| path.display()), 10, ", ") {
        names if names.is_empty() => Ok(rebased),
        names => Err(Error {
            kind: ErrorKind::Invalid,
            ..Error::input(format!("it conflicts with later commits in {names}"))
        }),
    }
}

fn refuse_uncommittable(root: &Path, changes: &[FileChange]) -> Result<()> {
    if let Some(change) =
        changes.iter().find(|change| change.involves_unstored() || change.path.to_str().is_none())
    {
        return Err(Error::input(format!(
            "{} is too large, or is not named in UTF-8",
            change.path.display()
        )));
    }
    let in_a_submodule = |change: &&FileChange| {
        change.path.ancestors().any(|folder| !folder.is_empty() && root.join(folder).join(".git").exists())
    };
    if let Some(change) = changes.iter().find(in_a_submodule) {
        return Err(Error::input(format!("{} belongs to another repository", change.path.display())));
    }
    Ok(())
}

/// Writes the new side of each change into an empty folder, and returns that folder's path.
fn write_new_files(snapshots: &Snapshots, folder: &Path, changes: &[FileChange]) -> Result<String> {
    let files = changes.iter().filter(|change| change.new.is_some());
    let files = Vec::from_iter(files.map(|change| FileChange { old: None, ..change.clone() }));
    let mut parents = files.iter().filter_map(|file| file.path.parent());
    parents
        .try_for_each(|parent| std::fs::create_dir_all(folder.join(parent)))
        .context("cannot create a temporary folder")?;
    TreeWriter { root: folder, objects: snapshots.objects(), is_private: false }
        .write(&files)
        .map(|_| folder.display().to_string())
}

fn refuse_overlap<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> Result<()> {
    match ddc_text::some_of(paths.into_iter().map(|path| path.display()), 10, ", ") {
        names if names.is_empty() => Ok(()),
        names => Err(Error::input(format!("it overlaps uncommitted edits in {names}"))),
    }
}
