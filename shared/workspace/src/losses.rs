//! Which changes would destroy something that exists nowhere but in the person's tree.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt;
use std::path::{Path, PathBuf};

use ddc_core::Result;

use crate::git::{Git, GitFolders};
use crate::tree::Node;
use crate::{Comparison, FileChange, Workspace, rules};

const DATABASES: [&str; 5] = ["db", "sqlite", "sqlite3", "duckdb", "rdb"];
/// Fewer lines than this may all be rewritten by an honest fix.
const FEWEST_LINES_OVERWRITTEN: usize = 3;

#[derive(Debug, Clone, PartialEq)]
pub struct Loss {
    pub path: PathBuf,
    what: &'static str,
}

impl fmt::Display for Loss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.path.display(), self.what)
    }
}

/// Tells a person's work from that of the worker and the checks.
#[derive(Default)]
pub struct Ownership {
    /// For each path that the worker has written, what the person had there.
    originals: HashMap<PathBuf, Option<Node>>,
    by_products: HashSet<PathBuf>,
    /// As `HEAD` has them, so far as anybody has asked.
    committed: RefCell<HashMap<PathBuf, Option<Node>>>,
}

impl Ownership {
    /// Takes all that the worker has changed so far.
    pub fn note_work(&mut self, work: &Comparison) {
        let changes = work.files.iter().chain(&work.ignored).flat_map(FileChange::unpaired);
        self.originals = changes.map(|change| (change.path, change.old)).collect();
    }

    /// Takes a result that the next one was made on top of.
    pub fn note_upstream(&mut self, changes: &[FileChange]) {
        changes
            .iter()
            .for_each(|change| _ = self.originals.entry(change.path.clone()).or_insert(change.old.clone()));
    }

    /// Of all that the checks have written, what they can write again: new files, and what is known by its name to be built.
    pub fn note_by_products(&mut self, mut changes: Vec<FileChange>) -> Vec<FileChange> {
        changes.retain(|change| {
            change.old.is_none() || change.is_by_product() || self.is_by_product(&change.path)
        });
        self.by_products.extend(changes.iter().map(|change| change.path.clone()));
        changes
    }

    pub fn is_by_product(&self, path: &Path) -> bool {
        self.by_products.contains(path)
    }

    pub fn forget_commits(&self) {
        self.committed.borrow_mut().clear();
    }

    /// The changes are meant for `tree`, and have not been made.
    pub async fn losses(&self, tree: &Workspace, changes: &[FileChange]) -> Result<Vec<Loss>> {
        let files = changes.iter().filter(|change| !change.is_folder() && !change.is_by_product());
        let (mut losses, mut suspects) = (Vec::new(), Vec::new());
        for change in
            tree.pair_renames(files.cloned().collect())?.into_iter().filter(|change| change.from.is_none())
        {
            let Some(theirs) = self.original(&change.path, &change.old) else { continue };
            let is_lost = |now: &Option<Node>| is_data_lost(tree, &change, &theirs, now);
            if change.ignored && is_lost(&change.new)? && !is_lost(&change.old)? {
                let what =
                    if change.new.is_none() { "ignored, and deleted" } else { "ignored, and overwritten" };
                losses.push(Loss { path: change.path, what });
            } else if !change.ignored {
                suspects.push((change, theirs));
            }
        }
        self.ask_git(tree, suspects.iter().map(|(change, _)| &change.path)).await?;
        for (change, theirs) in suspects {
            let Some(committed) = self.committed.borrow().get(&change.path).cloned() else { continue };
            let is_lost = |now: &Option<Node>| is_work_lost(tree, &committed, &theirs, now);
            if is_lost(&change.new)? && !is_lost(&change.old)? {
                losses.push(Loss { path: change.path, what: "your uncommitted work" });
            }
        }
        Ok(losses)
    }

    /// Those of these files in which the person had uncommitted work, as the tree was before a turn.
    pub(crate) async fn uncommitted(
        &self,
        tree: &Workspace,
        files: Vec<(PathBuf, Option<Node>)>,
    ) -> Result<Vec<PathBuf>> {
        self.ask_git(tree, files.iter().map(|(path, _)| path)).await?;
        let differs = |(path, node): &(PathBuf, Option<Node>)| {
            let theirs = self.original(path, node).filter(|node| !node.is_folder());
            self.committed
                .borrow()
                .get(path)
                .is_some_and(|committed| theirs.is_some() && !Node::has_same_bytes(committed, &theirs))
        };
        Ok(files.into_iter().filter(differs).map(|(path, _)| path).collect())
    }

    fn original(&self, path: &Path, present: &Option<Node>) -> Option<Node> {
        self.originals.get(path).unwrap_or(present).clone().filter(|_| !self.is_by_product(path))
    }

    /// A file that is in no repository with a commit has no committed version to differ from, and stays unknown.
    async fn ask_git(&self, tree: &Workspace, paths: impl Iterator<Item = &PathBuf>) -> Result<()> {
        let mut by_repository = BTreeMap::<&Path, Vec<PathBuf>>::new();
        for path in paths.filter(|path| !self.committed.borrow().contains_key(*path)) {
            let repository =
                path.ancestors().skip(1).find(|folder| GitFolders::of(&tree.root.join(folder)).is_some());
            if let Some((folder, inside)) =
                repository.and_then(|folder| Some((folder, path.strip_prefix(folder).ok()?)))
            {
                by_repository.entry(folder).or_default().push(inside.to_owned());
            }
        }
        for (folder, paths) in by_repository {
            let Some(commit) = Git::at(&tree.root.join(folder)).resolve("HEAD").await else { continue };
            let mut found = tree.files_at(folder, &commit, &paths).await?;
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

/// Generated files are ignored too, so most count as lost only when little is left of them.
fn is_data_lost(tree: &Workspace, change: &FileChange, theirs: &Node, now: &Option<Node>) -> Result<bool> {
    let Some(now) = now else { return Ok(!matches!(theirs, Node::File { mode, .. } if mode & 0o100 != 0)) };
    let Some(content) = theirs.content().filter(|content| Some(*content) != now.content()) else {
        return Ok(false);
    };
    Ok(if rules::is_env_file(&change.path, true) {
        !lines(tree, Some(theirs))?.is_subset(&lines(tree, Some(now))?)
    } else {
        is_database(&change.path)
            || now.size() < content.size / 2
            || tree.objects.first_piece(content)?.starts_with(b"SQLite format 3")
    })
}

/// A worker may well edit what a person has begun. It has thrown that away when none of it is left.
fn is_work_lost(
    tree: &Workspace,
    committed: &Option<Node>,
    theirs: &Node,
    now: &Option<Node>,
) -> Result<bool> {
    if theirs.is_folder() || Node::has_same_bytes(committed, &Some(theirs.clone())) {
        return Ok(false);
    } else if now.is_none() || Node::has_same_bytes(committed, now) {
        return Ok(true);
    }
    let written = &lines(tree, Some(theirs))? - &lines(tree, committed.as_ref())?;
    let is_emptied = now.as_ref().is_some_and(|now| now.size() == 0) && theirs.size() > 0;
    Ok(is_emptied
        || written.len() >= FEWEST_LINES_OVERWRITTEN && written.is_disjoint(&lines(tree, now.as_ref())?))
}

/// Without their spaces, which a formatter may change.
fn lines(tree: &Workspace, file: Option<&Node>) -> Result<HashSet<String>> {
    let text = tree.text(file)?.unwrap_or_default();
    Ok(text
        .lines()
        .map(|line| line.split_whitespace().collect::<String>())
        .filter(|line| !line.is_empty())
        .collect())
}
