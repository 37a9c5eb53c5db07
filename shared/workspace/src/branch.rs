//! The work on a branch. Git says which files differ, so sparse checkouts, filters and modes count as they do for git.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use ddc_core::{Context, Error, Result};
use ddc_document::read_if_sound;
use ddc_process::Scratch;

use crate::git::{Git, GitFolders, fields, path_list, path_of};
use crate::rules::Rules;
use crate::tree::Node;
use crate::{Comparison, FileChange, Span, Workspace};

const SUBMODULE: &str = "160000";

/// Paths are from the root of the workspace.
#[derive(Default)]
struct Survey {
    tracked: HashSet<PathBuf>,
    /// The earlier version of each tracked file that differs.
    former: HashMap<PathBuf, Option<Node>>,
    /// Those of them whose mode git finds unchanged, whatever it is on this disk.
    same_mode: HashSet<PathBuf>,
    /// The present version of those that a sparse checkout leaves out.
    left_out: Vec<FileChange>,
    /// Submodules that have moved, and whose files cannot be compared.
    moved: Vec<FileChange>,
    /// Submodules whose earlier commit is not here, and whose files are taken as they are.
    opaque: Vec<PathBuf>,
}

/// A line of `git diff --raw`.
struct Difference {
    path: PathBuf,
    modes: [String; 2],
    ids: [String; 2],
}

impl Workspace {
    /// From where the branch left `revision`, to the files as they are now, committed or not. Nothing is written.
    pub async fn work_since(&self, revision: &str) -> Result<(Span, Comparison)> {
        let git = Git::at(&self.root);
        let commit = git.resolve(revision).await.ok_or_else(|| {
            Error::input(format!("`{revision}` is not a commit of a repository at {}", self.root.display()))
                .hint("fetch it first; a shallow clone may lack it")
        })?;
        let fork = git.line(&["merge-base", &commit, "HEAD"]).await.unwrap_or(commit);
        let mut survey = Survey::default();
        let (surveyed, rules) =
            tokio::join!(self.survey(Path::new(""), &fork, &mut survey), Rules::of_repository(&self.root));
        surveyed?;

        // The rules are those from before the work, so that it cannot hide a file with a new one.
        let read = |file: &Path| match survey.former.get(file) {
            Some(former) => self.text(former.as_ref()).ok()?,
            None => survey.tracked.contains(file).then(|| read_if_sound(&self.root.join(file)))?,
        };
        let after = self.edited(self.snapshot_learning(rules, read)?, survey.left_out)?;
        let (now, mut way_back) = (self.files(after)?, Vec::new());
        self.walk(after, &mut |path, entry| {
            let is_compared = !entry.ignored && !survey.opaque.contains(&path);
            if is_compared
                && !entry.node.is_folder()
                && !survey.tracked.contains(&path)
                && !survey.former.contains_key(&path)
            {
                way_back.push(FileChange::of(path, None, None, false));
            }
            Ok(is_compared)
        })?;
        for (path, mut former) in survey.former {
            if let (Some(Node::File { mode, .. }), Some(Node::File { mode: present, .. })) =
                (&mut former, now.node(&path)?)
                && survey.same_mode.contains(&path)
            {
                *mode = present;
            }
            way_back.push(FileChange::of(path, None, former, false));
        }
        let span = Span { before: self.edited(after, way_back)?, after };
        Ok((span, Comparison { files: [self.compare(span)?.files, survey.moved].concat(), ignored: vec![] }))
    }

    /// Compares the repository in `folder` with a commit or a tree, and so its submodules.
    async fn survey(&self, folder: &Path, base: &str, survey: &mut Survey) -> Result<()> {
        let (root, scratch) = (self.root.join(folder), Scratch::create()?);
        let git = Git::with_index(&root, copy_index(&root, scratch.path())?);
        let (mut submodules, mut left_out, mut concealed) = (Vec::new(), HashSet::new(), Vec::new());
        for line in fields(&git.output(&["ls-files", "-z", "-v", "--stage"], "").await?) {
            let (facts, path) =
                line.split_at(line.iter().position(|byte| *byte == b'\t').unwrap_or_default());
            let (facts, path) =
                (Vec::from_iter(str::from_utf8(facts).unwrap_or_default().split(' ')), path_of(&path[1..]));
            match facts[..] {
                [_, SUBMODULE, id, _] => submodules.push((path.clone(), id.to_owned())),
                ["S" | "s", ..] if root.join(&path).symlink_metadata().is_err() => {
                    _ = left_out.insert(path.clone())
                }
                ["S" | "s" | "h", ..] => concealed.push(path.clone()),
                _ => {}
            }
            survey.tracked.insert(folder.join(path));
        }
        // These flags tell git not to look at a file.
        for flag in
            ["--no-assume-unchanged", "--no-skip-worktree"].into_iter().filter(|_| !concealed.is_empty())
        {
            git.fed(&["update-index", flag, "-z", "--stdin"], &path_list(&concealed)).await?;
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
        let mut former = self.files_at(folder, base, &paths).await?;
        let absent = Vec::from_iter(paths.into_iter().filter(|path| left_out.contains(path)));
        let committed = self.files_at(folder, "HEAD", &absent).await?;
        survey.left_out.extend(
            committed
                .into_iter()
                .map(|(path, node)| FileChange::of(folder.join(path), None, Some(node), false)),
        );

        let mut moved = HashMap::new();
        for difference in differences {
            let path = folder.join(&difference.path);
            if difference.modes.contains(&SUBMODULE.to_owned()) {
                moved.insert(difference.path.clone(), difference);
                continue;
            }
            survey.same_mode.extend((difference.modes[0] == difference.modes[1]).then(|| path.clone()));
            survey.former.insert(path, former.remove(&difference.path));
        }
        for (path, id) in submodules {
            let (inner, base) = (folder.join(&path), moved.get(&path).map_or(&id, |it| &it.ids[0]).clone());
            let repository = self.root.join(&inner);
            if GitFolders::of(&repository).is_some() && Git::at(&repository).resolve(&base).await.is_some() {
                moved.remove(&path);
                Box::pin(self.survey(&inner, &base, survey)).await?;
            } else {
                survey.opaque.push(inner);
            }
        }
        for Difference { path, modes, ids } in moved.into_values() {
            let side = |at: usize| {
                (modes[at] == SUBMODULE)
                    .then(|| self.file_of(format!("Subproject commit {}\n", ids[at]).as_bytes(), 0o644))
            };
            survey.moved.push(FileChange::of(
                folder.join(path),
                side(0).transpose()?,
                side(1).transpose()?,
                false,
            ));
        }
        Ok(())
    }
}

/// Git refreshes the index that it compares with. Its time tells git which entries are too new to be trusted.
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

fn parse_raw(output: &[u8]) -> Vec<Difference> {
    let difference = |[facts, path]: &[&[u8]; 2]| {
        let mut facts = str::from_utf8(facts).ok()?.trim_start_matches(':').split(' ').map(str::to_owned);
        Some(Difference {
            path: path_of(path),
            modes: [facts.next()?, facts.next()?],
            ids: [facts.next()?, facts.next()?],
        })
    };
    Vec::from_iter(fields(output)).as_chunks().0.iter().filter_map(difference).collect()
}
