//! Finds the work on a branch. Git says which files differ, so sparse checkouts, filters and modes count as they
//! do for git.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use ddc_core::evidence::Digest;
use ddc_core::{Context, Error, Result};
use ddc_document::read_regular_file;
use ddc_process::Scratch;

use crate::change::{ChangeSet, FileChange, Span};
use crate::git::checkout::files_at;
use crate::git::command::{Git, GitFolders, fields, path_list, path_of};
use crate::ignore_rules::IgnoreRules;
use crate::snapshots::nodes;
use crate::snapshots::tree::Node;
use crate::workspace::Workspace;

const SUBMODULE: &str = "160000";

/// How git finds the tree to differ from a commit. Every path starts at the root of the workspace.
#[derive(Default)]
struct GitComparison {
    tracked: HashSet<PathBuf>,
    /// The earlier version of each tracked file that differs.
    former: HashMap<PathBuf, Option<Node>>,
    /// The differing files whose mode git finds unchanged, whatever it is on this disk.
    same_mode: HashSet<PathBuf>,
    /// The present version of the differing files that a sparse checkout leaves out.
    left_out: Vec<FileChange>,
    /// Submodules that have moved, and whose files cannot be compared.
    moved: Vec<FileChange>,
    /// Submodules whose earlier commit is not here, and whose files are taken as they are.
    opaque: Vec<PathBuf>,
}

/// A line of `git diff --raw`.
struct RawDiffLine {
    path: PathBuf,
    modes: [String; 2],
    ids: [String; 2],
}

/// Copies the index, because git refreshes the index that it compares with. The copy keeps its modification time,
/// which tells git which entries are too new to be trusted.
fn copy_index(root: &Path, scratch: &Path) -> Result<PathBuf> {
    let copy = scratch.join("index");
    if let Some(index) =
        GitFolders::of(root).map(|folders| folders.own.join("index")).filter(|index| index.exists())
    {
        let time = index.metadata().and_then(|found| found.modified());
        fs::copy(index, &copy)
            .and_then(|_| fs::File::open(&copy)?.set_modified(time?))
            .context("cannot copy git's index")?;
    }
    Ok(copy)
}

fn parse_raw(output: &[u8]) -> Vec<RawDiffLine> {
    let difference = |[facts, path]: &[&[u8]; 2]| {
        let mut facts = str::from_utf8(facts).ok()?.trim_start_matches(':').split(' ').map(str::to_owned);
        Some(RawDiffLine {
            path: path_of(path),
            modes: [facts.next()?, facts.next()?],
            ids: [facts.next()?, facts.next()?],
        })
    };
    Vec::from_iter(fields(output)).as_chunks().0.iter().filter_map(difference).collect()
}

/// Returns the work from where the branch left `revision` to the files as they are now, committed or not. Neither
/// the tree nor its repository is changed.
pub async fn work_since(workspace: &Workspace, revision: &str) -> Result<(Span, ChangeSet)> {
    let git = Git::at(workspace.root());
    let commit = git.resolve(revision).await.ok_or_else(|| {
        Error::input(format!(
            "`{revision}` is not a commit of a repository at {}",
            workspace.root().display()
        ))
        .hint("fetch it first; a shallow clone may lack it")
    })?;
    let fork = git.line(&["merge-base", &commit, "HEAD"]).await.unwrap_or(commit);
    let mut comparison = GitComparison::default();
    let (compared, rules) = tokio::join!(
        compare_with_git(workspace, Path::new(""), &fork, &mut comparison),
        IgnoreRules::of_repository(workspace.root())
    );
    compared?;

    // The ignore rules are those from before the work, so that the work cannot hide a file by adding a rule.
    let read = |file: &Path| match comparison.former.get(file) {
        Some(former) => nodes::read_text(workspace.snapshots().objects(), former.as_ref()).ok()?,
        None => comparison.tracked.contains(file).then(|| read_regular_file(&workspace.root().join(file)))?,
    };
    let after = workspace
        .snapshots()
        .with_changes(workspace.snapshot_recording_rules(rules, read)?, comparison.left_out)?;
    let (now, mut undo) = (workspace.snapshots().files(after)?, Vec::new());
    now.walk(&mut |path, entry| {
        let is_compared = !entry.ignored && !comparison.opaque.contains(&path);
        if is_compared
            && !entry.node.is_folder()
            && !comparison.tracked.contains(&path)
            && !comparison.former.contains_key(&path)
        {
            undo.push(FileChange::of(path, None, None, false));
        }
        Ok(is_compared)
    })?;
    for (path, mut former) in comparison.former {
        if let (Some(Node::File { mode, .. }), Some(Node::File { mode: present, .. })) =
            (&mut former, now.node(&path)?)
            && comparison.same_mode.contains(&path)
        {
            *mode = present;
        }
        undo.push(FileChange::of(path, None, former, false));
    }
    let span = Span { before: workspace.snapshots().with_changes(after, undo)?, after };
    Ok((
        span,
        ChangeSet {
            files: [workspace.snapshots().compare(span)?.files, comparison.moved].concat(),
            ignored: vec![],
        },
    ))
}

/// Saves a copy of the tree's present snapshot in which every file that git tracks is as the commit has it.
pub async fn as_of_commit(workspace: &Workspace, now: Digest, commit: &str) -> Result<Digest> {
    let (root, scratch) = (workspace.root(), Scratch::create()?);
    let git = Git::with_index(root, copy_index(root, scratch.path())?);
    let diff = [
        "diff",
        "--name-only",
        "-z",
        "--no-renames",
        "--no-relative",
        "--ignore-submodules=all",
        commit,
        "--",
    ];
    let paths = git.paths(&diff).await?;
    let mut committed = files_at(workspace.snapshots().objects(), root, commit, &paths).await?;
    let changes =
        paths.into_iter().map(|path| FileChange::of(path.clone(), None, committed.remove(&path), false));
    workspace.snapshots().with_changes(now, changes.collect())
}

/// Compares the repository in `folder`, and each of its submodules, with the commit or tree `base`.
async fn compare_with_git(
    workspace: &Workspace,
    folder: &Path,
    base: &str,
    comparison: &mut GitComparison,
) -> Result<()> {
    let (root, scratch) = (workspace.root().join(folder), Scratch::create()?);
    let git = Git::with_index(&root, copy_index(&root, scratch.path())?);
    let (mut submodules, mut left_out, mut flagged) = (Vec::new(), HashSet::new(), Vec::new());
    for line in fields(&git.output(&["ls-files", "-z", "-v", "--stage"], "").await?) {
        let (facts, path) = line.split_at(line.iter().position(|byte| *byte == b'\t').unwrap_or_default());
        let (facts, path) =
            (Vec::from_iter(str::from_utf8(facts).unwrap_or_default().split(' ')), path_of(&path[1..]));
        match facts[..] {
            [_, SUBMODULE, id, _] => submodules.push((path.clone(), id.to_owned())),
            ["S" | "s", ..] if root.join(&path).symlink_metadata().is_err() => {
                _ = left_out.insert(path.clone())
            }
            ["S" | "s" | "h", ..] => flagged.push(path.clone()),
            _ => {}
        }
        comparison.tracked.insert(folder.join(path));
    }
    // These flags tell git not to look at a file.
    for flag in ["--no-assume-unchanged", "--no-skip-worktree"].into_iter().filter(|_| !flagged.is_empty()) {
        git.lines_with_input(&["update-index", flag, "-z", "--stdin"], &path_list(&flagged)).await?;
    }
    let diff = [
        "diff",
        "--raw",
        "-z",
        "--no-abbrev",
        "--no-renames",
        "--no-relative",
        "--ignore-submodules=dirty",
        base,
        "--",
    ];
    let differences = parse_raw(&git.output(&diff, "").await?);
    let paths = Vec::from_iter(differences.iter().map(|difference| difference.path.clone()));
    let mut former = files_at(workspace.snapshots().objects(), &root, base, &paths).await?;
    let absent = Vec::from_iter(paths.into_iter().filter(|path| left_out.contains(path)));
    let committed = files_at(workspace.snapshots().objects(), &root, "HEAD", &absent).await?;
    comparison.left_out.extend(
        committed.into_iter().map(|(path, node)| FileChange::of(folder.join(path), None, Some(node), false)),
    );

    let mut moved = HashMap::new();
    for difference in differences {
        let path = folder.join(&difference.path);
        if difference.modes.contains(&SUBMODULE.to_owned()) {
            moved.insert(difference.path.clone(), difference);
            continue;
        }
        comparison.same_mode.extend((difference.modes[0] == difference.modes[1]).then(|| path.clone()));
        comparison.former.insert(path, former.remove(&difference.path));
    }
    for (path, id) in submodules {
        let (inner, base) = (folder.join(&path), moved.get(&path).map_or(&id, |it| &it.ids[0]).clone());
        let repository = workspace.root().join(&inner);
        if GitFolders::of(&repository).is_some() && Git::at(&repository).resolve(&base).await.is_some() {
            moved.remove(&path);
            Box::pin(compare_with_git(workspace, &inner, &base, comparison)).await?;
        } else {
            comparison.opaque.push(inner);
        }
    }
    for RawDiffLine { path, modes, ids } in moved.into_values() {
        let side = |at: usize| {
            (modes[at] == SUBMODULE).then(|| {
                nodes::store_bytes(
                    workspace.snapshots().objects(),
                    format!("Subproject commit {}\n", ids[at]).as_bytes(),
                    0o644,
                )
            })
        };
        comparison.moved.push(FileChange::of(
            folder.join(path),
            side(0).transpose()?,
            side(1).transpose()?,
            false,
        ));
    }
    Ok(())
}
