//! Decides which changes would destroy something that exists only in the person's tree.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt;
use std::path::{Path, PathBuf};

use ddc_core::Result;

use crate::change::{ChangeSet, FileChange};
use crate::git::checkout::files_at;
use crate::git::command::{Git, GitFolders};
use crate::snapshots::nodes;
use crate::snapshots::objects::ObjectStore;
use crate::snapshots::renames::pair_renames;
use crate::snapshots::tree::Node;
use crate::workspace::Workspace;

const DATABASES: [&str; 5] = ["db", "sqlite", "sqlite3", "duckdb", "rdb"];
/// Ignored files with these endings are, as a rule, generated from others.
const CODE_EXTENSIONS: &str = "js mjs cjs ts css html py pyi go rs c cc cpp h java lock";
/// A file of code with one of these words in its name is taken for hand-written settings.
const LOCAL_SETTINGS_WORDS: [&str; 4] = ["local", "config", "settings", "secret"];
/// An honest fix may rewrite all of a person's new lines if there are fewer than this.
const FEWEST_LINES_OVERWRITTEN: usize = 3;

/// A file in which a change would destroy something of the person's.
#[derive(Debug, Clone, PartialEq)]
pub struct Loss {
    pub path: PathBuf,
    kind: LossKind,
}

#[derive(Debug, Clone, Copy, PartialEq, strum::Display)]
enum LossKind {
    #[strum(to_string = "your uncommitted work")]
    UncommittedWork,
    #[strum(to_string = "ignored, and deleted")]
    IgnoredFileDeleted,
    #[strum(to_string = "ignored, and overwritten")]
    IgnoredFileOverwritten,
}

impl LossKind {
    fn reason(self) -> &'static str {
        match self {
            Self::UncommittedWork => "it removes or replaces content that no commit has",
            Self::IgnoredFileDeleted => "git has no copy of the file, and it is not a known build product",
            Self::IgnoredFileOverwritten => {
                "part of the file's content would be gone, and git has no copy of it"
            }
        }
    }
}

impl fmt::Display for Loss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.path.display(), self.kind)
    }
}

/// Tells a person's work from that of the worker and the checks.
#[derive(Default)]
pub struct Ownership {
    /// For each path that the worker has written, what the person had there and what the worker left.
    worked_on: HashMap<PathBuf, [Option<Node>; 2]>,
    by_products: HashSet<PathBuf>,
    /// A cache of the files as `HEAD` has them.
    committed: RefCell<HashMap<PathBuf, Option<Node>>>,
}

impl Ownership {
    /// Records all that the worker has changed so far.
    pub fn note_work(&mut self, work: &ChangeSet) {
        let changes = work.files.iter().chain(&work.ignored).flat_map(FileChange::unpaired);
        self.worked_on = changes.map(|change| (change.path, [change.old, change.new])).collect();
    }

    /// Records the result of a goal that the next result was built on.
    pub fn note_upstream(&mut self, changes: &[FileChange]) {
        for FileChange { path, old, new, .. } in changes {
            self.worked_on.entry(path.clone()).or_insert([old.clone(), None])[1] = new.clone();
        }
    }

    /// Takes what the checks have written, and records and returns the part that they can write again: new files,
    /// and files that are named like build products.
    pub fn note_by_products(&mut self, mut changes: Vec<FileChange>) -> Vec<FileChange> {
        changes.retain(|change| {
            change.old.is_none() || change.is_by_product() || self.is_by_product(&change.path)
        });
        self.by_products.extend(changes.iter().map(|change| change.path.clone()));
        changes
    }

    /// Takes what the checks have written, and returns the part that the tree may get: the by-products, and the
    /// edits to files in which a person has no uncommitted work.
    pub async fn harmless(&mut self, tree: &Workspace, written: Vec<FileChange>) -> Result<Vec<FileChange>> {
        let made = self.note_by_products(written.clone());
        let is_edit = |it: &FileChange| {
            !it.ignored && it.new.is_some() && !it.is_folder() && !self.is_by_product(&it.path)
        };
        let edits = Vec::from_iter(written.into_iter().filter(is_edit));
        let theirs = self
            .uncommitted(tree, edits.iter().map(|it| (it.path.clone(), it.old.clone())).collect())
            .await?;
        Ok(made.into_iter().chain(edits.into_iter().filter(|it| !theirs.contains(&it.path))).collect())
    }

    pub fn is_by_product(&self, path: &Path) -> bool {
        self.by_products.contains(path)
    }

    pub fn forget_commits(&self) {
        self.committed.borrow_mut().clear();
    }

    /// Returns what these changes would destroy if they were made in `tree`.
    pub async fn losses(&self, tree: &Workspace, changes: &[FileChange]) -> Result<Vec<Loss>> {
        let files = changes.iter().filter(|change| !change.is_folder() && !change.is_by_product());
        let (objects, mut losses, mut suspects) = (tree.snapshots().objects(), Vec::new(), Vec::new());
        for change in pair_renames(objects, files.cloned().collect())?
            .into_iter()
            .filter(|change| change.from.is_none())
        {
            if let Some([_, workers]) = self.worked_on.get(&change.path)
                && let Some(edited) =
                    change.old.as_ref().filter(|_| !change.ignored && change.old != *workers)
                && is_work_lost(objects, workers, edited, &change.new)?
            {
                losses.push(Loss { path: change.path, kind: LossKind::UncommittedWork });
                continue;
            }
            let Some(theirs) = self.original(&change.path, &change.old) else { continue };
            let is_lost = |now: &Option<Node>| is_data_lost(objects, &change, &theirs, now);
            if change.ignored && is_lost(&change.new)? && !is_lost(&change.old)? {
                let kind = if change.new.is_none() {
                    LossKind::IgnoredFileDeleted
                } else {
                    LossKind::IgnoredFileOverwritten
                };
                losses.push(Loss { path: change.path, kind });
            } else if !change.ignored {
                suspects.push((change, theirs));
            }
        }
        self.load_committed(tree, suspects.iter().map(|(change, _)| &change.path)).await?;
        for (change, theirs) in suspects {
            let Some(committed) = self.committed.borrow().get(&change.path).cloned() else { continue };
            let is_lost = |now: &Option<Node>| is_work_lost(objects, &committed, &theirs, now);
            if is_lost(&change.new)? && !is_lost(&change.old)? {
                losses.push(Loss { path: change.path, kind: LossKind::UncommittedWork });
            }
        }
        losses.iter().for_each(|loss| {
            tracing::debug!("the change to {loss} counts as a loss, because {}", loss.kind.reason())
        });
        Ok(losses)
    }

    /// Returns the paths at which the person had uncommitted work. Each file is given as it was before the turn.
    pub(crate) async fn uncommitted(
        &self,
        tree: &Workspace,
        files: Vec<(PathBuf, Option<Node>)>,
    ) -> Result<Vec<PathBuf>> {
        self.load_committed(tree, files.iter().map(|(path, _)| path)).await?;
        let differs = |(path, node): &(PathBuf, Option<Node>)| {
            let theirs = self.original(path, node).filter(|node| !node.is_folder());
            self.committed
                .borrow()
                .get(path)
                .is_some_and(|committed| theirs.is_some() && !Node::has_same_bytes(committed, &theirs))
        };
        Ok(files.into_iter().filter(differs).map(|(path, _)| path).collect())
    }

    /// Returns the person's own version of a file, from before the worker changed it.
    fn original(&self, path: &Path, present: &Option<Node>) -> Option<Node> {
        self.worked_on
            .get(path)
            .map_or(present, |[theirs, _]| theirs)
            .clone()
            .filter(|_| !self.is_by_product(path))
    }

    /// Adds these paths to the cache of committed files. A file that is in no repository has no committed version,
    /// and gets no entry.
    async fn load_committed(&self, tree: &Workspace, paths: impl Iterator<Item = &PathBuf>) -> Result<()> {
        let mut by_repository = BTreeMap::<&Path, Vec<PathBuf>>::new();
        for path in paths.filter(|path| !self.committed.borrow().contains_key(*path)) {
            let repository =
                path.ancestors().skip(1).find(|folder| GitFolders::of(&tree.root().join(folder)).is_some());
            if let Some((folder, inside)) =
                repository.and_then(|folder| Some((folder, path.strip_prefix(folder).ok()?)))
            {
                by_repository.entry(folder).or_default().push(inside.to_owned());
            }
        }
        for (folder, paths) in by_repository {
            let mut found = match Git::at(&tree.root().join(folder)).resolve("HEAD").await {
                Some(commit) => {
                    files_at(tree.snapshots().objects(), &tree.root().join(folder), &commit, &paths).await?
                }
                None => HashMap::new(),
            };
            self.committed
                .borrow_mut()
                .extend(paths.iter().map(|path| (folder.join(path), found.remove(path))));
        }
        Ok(())
    }
}

fn is_database(path: &Path) -> bool {
    path.extension().is_some_and(|ending| DATABASES.iter().any(|known| ending.eq_ignore_ascii_case(known)))
}

/// Whether replacing the person's ignored file with `now` destroys data. Programs and generated code are ignored
/// too, but a build may rewrite those freely.
fn is_data_lost(
    objects: &ObjectStore,
    change: &FileChange,
    theirs: &Node,
    now: &Option<Node>,
) -> Result<bool> {
    let Some(content) = theirs.content() else { return Ok(now.is_none()) };
    let start = objects.first_chunk(content)?;
    let (name, is_binary) =
        (change.path.file_name().unwrap_or_default().to_string_lossy().to_lowercase(), start.contains(&0));
    let is_code =
        CODE_EXTENSIONS.split(' ').any(|it| change.path.extension().is_some_and(|ending| ending == it))
            && !LOCAL_SETTINGS_WORDS.iter().any(|word| name.contains(word));
    Ok(match now {
        _ if is_binary && is_executable(theirs) => false,
        None => true,
        Some(now) if now.content() == Some(content) => false,
        Some(_) if is_binary || is_database(&change.path) => true,
        Some(now) if is_code || nodes::read_text(objects, Some(theirs))?.is_none() => {
            now.size() < content.size / 2
        }
        Some(now) => !lines(objects, Some(theirs))?.is_subset(&lines(objects, Some(now))?),
    })
}

/// Whether `now` discards what the person changed between `before` and `theirs`. A worker may edit what a person
/// has begun. The work is lost only if none of it is left, and the worker has either restored the earlier text or
/// replaced more than a fix would.
fn is_work_lost(
    objects: &ObjectStore,
    before: &Option<Node>,
    theirs: &Node,
    now: &Option<Node>,
) -> Result<bool> {
    let their_file = Some(theirs.clone());
    let text = nodes::read_text(objects, Some(theirs))?;
    let has_conflict =
        text.as_ref().is_some_and(|text| text.lines().any(|line| line.starts_with("<<<<<<< ")));
    if theirs.is_folder()
        || has_conflict
        || Node::has_same_bytes(before, &their_file)
        || Node::has_same_bytes(now, &their_file)
    {
        return Ok(false);
    } else if now.is_none() || Node::has_same_bytes(before, now) {
        return Ok(true);
    } else if text.is_none() {
        return Ok(theirs.content().is_some() && !is_executable(theirs));
    }
    let written = &lines(objects, Some(theirs))? - &lines(objects, before.as_ref())?;
    if written.is_empty() || !written.is_disjoint(&lines(objects, now.as_ref())?) {
        return Ok(false);
    }
    // The two merge cleanly only if the worker's version has the old lines where the person's has new ones.
    let is_reverted = nodes::merge_files(objects, [before, &their_file, now])?.is_some();
    Ok(is_reverted
        || written.len() >= FEWEST_LINES_OVERWRITTEN
        || now.as_ref().is_some_and(|now| now.size() == 0))
}

fn is_executable(file: &Node) -> bool {
    matches!(file, Node::File { mode, .. } if mode & 0o100 != 0)
}

/// Returns a file's lines without their white space, which a formatter may change.
fn lines(objects: &ObjectStore, file: Option<&Node>) -> Result<HashSet<String>> {
    let text = nodes::read_text(objects, file)?.unwrap_or_default();
    Ok(text
        .lines()
        .map(|line| line.split_whitespace().collect::<String>())
        .filter(|line| !line.is_empty())
        .collect())
}
