//! Which changes would destroy something that exists nowhere but in the person's tree.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt;
use std::path::{Path, PathBuf};

use ddc_core::Result;

use crate::git::{Git, GitFolders};
use crate::tree::Node;
use crate::{Comparison, FileChange, Workspace};

const DATABASES: [&str; 5] = ["db", "sqlite", "sqlite3", "duckdb", "rdb"];
/// Ignored files with these endings are, as a rule, generated from others.
const CODE: &str = "js mjs cjs ts css html py pyi go rs c cc cpp h java lock";
const LOCAL: [&str; 4] = ["local", "config", "settings", "secret"];
const UNCOMMITTED: &str = "your uncommitted work";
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
    /// For each path that the worker has written, what the person had there and what the worker left.
    worked_on: HashMap<PathBuf, [Option<Node>; 2]>,
    by_products: HashSet<PathBuf>,
    /// As `HEAD` has them, so far as anybody has asked.
    committed: RefCell<HashMap<PathBuf, Option<Node>>>,
}

impl Ownership {
    /// Takes all that the worker has changed so far.
    pub fn note_work(&mut self, work: &Comparison) {
        let changes = work.files.iter().chain(&work.ignored).flat_map(FileChange::unpaired);
        self.worked_on = changes.map(|change| (change.path, [change.old, change.new])).collect();
    }

    /// Takes a result that the next one was made on top of.
    pub fn note_upstream(&mut self, changes: &[FileChange]) {
        for FileChange { path, old, new, .. } in changes {
            self.worked_on.entry(path.clone()).or_insert([old.clone(), None])[1] = new.clone();
        }
    }

    /// Of all that the checks have written, what they can write again: new files, and what is known by its name to be built.
    pub fn note_by_products(&mut self, mut changes: Vec<FileChange>) -> Vec<FileChange> {
        changes.retain(|change| {
            change.old.is_none() || change.is_by_product() || self.is_by_product(&change.path)
        });
        self.by_products.extend(changes.iter().map(|change| change.path.clone()));
        changes
    }

    /// The by-products among what the checks have written, and their edits to files in which a person has no uncommitted work.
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

    /// The changes are meant for `tree`, and have not been made.
    pub async fn losses(&self, tree: &Workspace, changes: &[FileChange]) -> Result<Vec<Loss>> {
        let files = changes.iter().filter(|change| !change.is_folder() && !change.is_by_product());
        let (mut losses, mut suspects) = (Vec::new(), Vec::new());
        for change in
            tree.pair_renames(files.cloned().collect())?.into_iter().filter(|change| change.from.is_none())
        {
            if let Some([_, workers]) = self.worked_on.get(&change.path)
                && let Some(edited) =
                    change.old.as_ref().filter(|_| !change.ignored && change.old != *workers)
                && is_work_lost(tree, workers, edited, &change.new)?
            {
                losses.push(Loss { path: change.path, what: UNCOMMITTED });
                continue;
            }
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
                losses.push(Loss { path: change.path, what: UNCOMMITTED });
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
        self.worked_on
            .get(path)
            .map_or(present, |[theirs, _]| theirs)
            .clone()
            .filter(|_| !self.is_by_product(path))
    }

    /// A file that is in no repository has no committed version to differ from, and stays unknown.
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
            let mut found = match Git::at(&tree.root.join(folder)).resolve("HEAD").await {
                Some(commit) => tree.files_at(folder, &commit, &paths).await?,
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

/// Programs and generated code are ignored too, and a build may rewrite those as it likes.
fn is_data_lost(tree: &Workspace, change: &FileChange, theirs: &Node, now: &Option<Node>) -> Result<bool> {
    let Some(content) = theirs.content() else { return Ok(now.is_none()) };
    let start = tree.objects.first_piece(content)?;
    let (name, is_binary) =
        (change.path.file_name().unwrap_or_default().to_string_lossy().to_lowercase(), start.contains(&0));
    let is_code = CODE.split(' ').any(|it| change.path.extension().is_some_and(|ending| ending == it))
        && !LOCAL.iter().any(|word| name.contains(word));
    Ok(match now {
        _ if is_binary && is_executable(theirs) => false,
        None => true,
        Some(now) if now.content() == Some(content) => false,
        Some(_) if is_binary || is_database(&change.path) => true,
        Some(now) if is_code || tree.text(Some(theirs))?.is_none() => now.size() < content.size / 2,
        Some(now) => !lines(tree, Some(theirs))?.is_subset(&lines(tree, Some(now))?),
    })
}

/// A worker may well edit what a person has begun. It has thrown that away when none of it is left, and it has either
/// gone back to what was there before or replaced more than a fix would.
fn is_work_lost(tree: &Workspace, before: &Option<Node>, theirs: &Node, now: &Option<Node>) -> Result<bool> {
    let their_file = Some(theirs.clone());
    let text = tree.text(Some(theirs))?;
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
    let written = &lines(tree, Some(theirs))? - &lines(tree, before.as_ref())?;
    if written.is_empty() || !written.is_disjoint(&lines(tree, now.as_ref())?) {
        return Ok(false);
    }
    // The two merge cleanly only if the worker's version has the old lines where the person's has new ones.
    let is_reverted = tree.merge_files([before, &their_file, now])?.is_some();
    Ok(is_reverted
        || written.len() >= FEWEST_LINES_OVERWRITTEN
        || now.as_ref().is_some_and(|now| now.size() == 0))
}

fn is_executable(file: &Node) -> bool {
    matches!(file, Node::File { mode, .. } if mode & 0o100 != 0)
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
