//! Finds what a worker did with git in its view, and does the same in the original.
//!
//! The worker controls the view's git settings, so ddc reads that repository only as a remote, which git considers
//! safe.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use ddc_core::Result;
use ddc_document::read_regular_file;

use crate::git::command::{Git, GitFolders};
use crate::leaks::UserSecrets;
use crate::view::git_copy::{self, REFS, SETTINGS, changed_after, files_below};
use crate::view::ref_move::{HEAD, RefConditions, RefMove};
use crate::view::storage::ViewStorage;
use crate::workspace::Workspace;

/// What a worker did with git in one turn.
#[derive(Default)]
pub struct GitWork {
    moves: Vec<RefMove>,
    /// Describes what the worker destroyed in the view. The original still has all of it.
    pub losses: Vec<String>,
    /// The files of settings and hooks that changed. They stay in the view, since git would later run them unconfined.
    pub settings: Vec<String>,
    /// Says why commits that hold a secret are not taken.
    pub refusals: Vec<String>,
    has_changed_refs: bool,
}

/// A repository's branches and tags, and the name of the one that is checked out.
struct RefList {
    ids: BTreeMap<String, String>,
    head: Option<String>,
}

impl RefList {
    async fn read(git: &Git<'_>, repository: &Path) -> Option<Self> {
        let lines = git
            .lines(&["-c", "protocol.file.allow=always", "ls-remote", "--symref", "--", repository.to_str()?])
            .await
            .ok()?;
        // Git does not list a branch that has no commit yet.
        let unborn = checked_out_by_file(repository);
        let (mut ids, mut head) = (BTreeMap::new(), unborn);
        for (value, name) in lines.iter().filter_map(|line| line.split_once('\t')) {
            match value.strip_prefix("ref: ") {
                Some(target) if name == HEAD => head = Some(target.to_owned()),
                None if name == HEAD
                    || ["refs/heads/", "refs/tags/"].iter().any(|kind| name.starts_with(kind))
                        && !name.ends_with("^{}") =>
                {
                    ids.insert(name.to_owned(), value.to_owned());
                }
                _ => {}
            }
        }
        Some(Self { ids, head })
    }

    fn moves_to(&self, after: &Self, folder: &Path, finishes: Option<&'static str>) -> Vec<RefMove> {
        // In the middle of a rebase no branch is checked out.
        let own = if finishes.is_some() { &after.head } else { &self.head }.as_deref().unwrap_or(HEAD);
        let stays_detached = self.head.is_none() && after.head.is_none();
        let names = BTreeSet::from_iter(
            self.ids.keys().chain(after.ids.keys()).filter(|name| *name != HEAD || stays_detached),
        );
        let change = |name: &String| RefMove {
            folder: folder.to_owned(),
            name: name.clone(),
            from: self.ids.get(name).cloned(),
            to: after.ids.get(name).cloned(),
            is_own: name == own,
            finishes: finishes.filter(|_| name == own),
            is_made_by_worker: false,
            is_loss: false,
        };
        names.into_iter().map(change).filter(|change| change.from != change.to).collect()
    }
}

fn checked_out_by_file(repository: &Path) -> Option<String> {
    Some(read_regular_file(&repository.join(HEAD))?.strip_prefix("ref: ")?.trim().to_owned())
}

/// Git keeps all but the latest stash only in that ref's log.
fn stashes(repository: &Path) -> BTreeSet<String> {
    let log = read_regular_file(&repository.join("logs/refs/stash")).unwrap_or_default();
    log.lines().filter_map(|line| line.split(' ').nth(1)).map(str::to_owned).collect()
}

/// The git repositories of a view.
pub struct ViewRepositories<'a> {
    pub(super) storage: &'a ViewStorage,
}

impl ViewRepositories<'_> {
    /// Whether a person has committed, switched branch or changed git's settings since the repositories were copied.
    pub fn is_behind_source(&self) -> bool {
        git_copy::is_behind_source(self.storage)
    }

    /// Finds what the worker did with git, and fetches its commits into the original unless they hold a secret. No
    /// ref of the original is changed.
    pub async fn fetch_work(&self, original: &Workspace, secrets: &UserSecrets<'_>) -> Result<GitWork> {
        let (mut work, since) = (GitWork::default(), self.storage.record.refs_saved_at);
        for (number, folder) in self.storage.record.repositories.iter().enumerate() {
            let deleted = format!("{} (deleted)", folder.join(".git").display());
            let Some((copy, former)) = git_copy::copy_and_saved_refs(self.storage, number, folder) else {
                work.losses.push(deleted);
                continue;
            };
            let root = original.root().join(folder);
            let settings = SETTINGS.iter().filter(|name| changed_after(&copy.join(name), since));
            work.settings.extend(settings.map(|name| folder.join(".git").join(name).display().to_string()));
            let is_gone = |name: &&str| former.join(name).exists() && !copy.join(name).exists();
            if !former.join(HEAD).exists()
                || !REFS.iter().any(|name| is_gone(name) || changed_after(&copy.join(name), since))
            {
                continue;
            }
            work.has_changed_refs = true;
            let git = Git::at(&root);
            let Some(before) = RefList::read(&git, &former).await else { continue };
            let after =
                RefList::read(&git, &copy).await.filter(|_| copy.join("objects/info/alternates").exists());
            let Some(after) = after else {
                work.losses.push(deleted);
                continue;
            };
            let folders = GitFolders::of(&root);
            let in_original = folders.as_ref().map(|it| stashes(&it.common)).unwrap_or_default();
            let dropped = (&stashes(&former) & &in_original).difference(&stashes(&copy)).count();
            work.losses.extend((dropped > 0).then(|| {
                format!(
                    "{} of yours (dropped)",
                    if dropped == 1 { "a stash".into() } else { format!("{dropped} stashes") }
                )
            }));
            let is_done_here =
                GitFolders::of(&self.storage.path(folder)).is_some_and(|it| it.operation().is_none());
            let finished =
                folders.and_then(|it| it.operation()).filter(|_| is_done_here && !self.is_behind_source());
            let (reader, mut moves) = (Git::with_objects_of(&root, &copy), Vec::new());
            for change in before.moves_to(&after, folder, finished) {
                match change.refusal(&reader, secrets).await {
                    Some(cause) => work.refusals.push(change.left_uncommitted(&cause)),
                    None => moves.push(change),
                }
            }
            let source = copy.display().to_string();
            let fetch = [
                "fetch",
                "--quiet",
                "--no-tags",
                "--no-write-fetch-head",
                "--no-auto-maintenance",
                "--no-recurse-submodules",
                "--",
                &source,
            ];
            let wanted = Vec::from_iter(moves.iter().filter(|it| it.to.is_some()).map(|it| it.name.as_str()));
            if !wanted.is_empty()
                && git
                    .lines(&[&["-c", "protocol.file.allow=always"], &fetch[..], &wanted].concat())
                    .await
                    .is_err()
            {
                continue;
            }
            for mut change in moves {
                change.classify(&git, &self.storage.record.made_by_worker).await?;
                work.losses.extend(change.is_loss.then(|| change.describe()));
                work.moves.push(change);
            }
        }
        work.losses
            .iter()
            .for_each(|loss| tracing::debug!("the worker's use of git counts as a loss: {loss}"));
        Ok(work)
    }

    /// Whether the view has a new stash, or a new branch or tag besides the one that is checked out. Its files
    /// would not show those.
    pub fn has_new_refs(&self) -> bool {
        let has_some = |(git, former): (PathBuf, PathBuf)| {
            let own = checked_out_by_file(&git).map(|name| git.join(name));
            let kinds = ["refs/heads", "refs/tags"].map(|kind| git.join(kind));
            let mut others = kinds
                .iter()
                .flat_map(|kind| files_below(kind).map(|file| kind.join(file)))
                .filter(|file| Some(file) != own.as_ref());
            let is_new = |file: PathBuf| {
                let id = read_regular_file(&file).unwrap_or_default();
                let head = own.as_ref().and_then(|own| read_regular_file(own));
                changed_after(&file, self.storage.record.refs_saved_at) && Some(id) != head
            };
            !stashes(&git).is_subset(&stashes(&former)) || others.any(is_new)
        };
        self.storage
            .record
            .repositories
            .iter()
            .enumerate()
            .filter_map(|(number, folder)| git_copy::copy_and_saved_refs(self.storage, number, folder))
            .any(has_some)
    }
}

pub async fn move_refs(
    storage: &mut ViewStorage,
    work: GitWork,
    conditions: &RefConditions<'_>,
) -> Result<Vec<String>> {
    let (was_behind, mut remarks) = (git_copy::is_behind_source(storage), Vec::new());
    for change in work.moves.iter().filter(|change| conditions.allows_losses || !change.is_loss) {
        let outcome = match git_copy::copy_large_files_back(storage, &change.folder) {
            Ok(()) => change.apply(conditions).await,
            Err(error) => Err(error),
        };
        match outcome {
            Ok(made) => storage.record.made_by_worker.extend(made),
            Err(error) => remarks.push(change.left_uncommitted(&error.message)),
        }
    }
    if [&work.losses, &work.settings, &work.refusals, &remarks].iter().any(|list| !list.is_empty()) {
        git_copy::copy_repositories(storage)?;
    } else if work.has_changed_refs {
        git_copy::save_refs(storage)?;
        storage.record.source_git_copied_at = if was_behind { 0 } else { storage.record.refs_saved_at };
    }
    Ok(remarks)
}
