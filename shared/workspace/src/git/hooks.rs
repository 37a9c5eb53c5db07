//! The repository's hooks for commits. They run in a view, confined, on a commit that is then thrown away.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use ddc_core::evidence::Digest;
use ddc_core::{Context, Result};
use ddc_event::Progress;
use ddc_process::{Access, remove_tree};

use crate::change::{FileChange, Span};
use crate::checks::runner::{CheckRunner, CommandCall};
use crate::git::command::{Git, GitFolders, path_list};
use crate::view::View;
use crate::view::git_copy::plain_copy;

const HOOKS: [&str; 3] = ["pre-commit", "prepare-commit-msg", "commit-msg"];
const DIFF_BYTES: usize = 4_000;

/// The hooks as the operator's repository has them, whatever a worker has done to its own copy.
pub struct CommitHooks {
    own_folder: PathBuf,
    /// The setting `core.hooksPath`.
    named_folder: Option<String>,
}

pub struct TrialCommit<'a> {
    /// The snapshot whose files are committed.
    pub files: Digest,
    /// The snapshot from before the work, which has the hooks that lie in the project as they were.
    pub start: Digest,
    pub paths: &'a [PathBuf],
    pub parent: Option<&'a str>,
    pub branch: &'a str,
    pub message: &'a str,
}

pub enum HooksOutcome {
    /// With the message as the hooks left it.
    Passed(String),
    /// With what the worker is told.
    Objected(String),
}

impl CommitHooks {
    /// Returns `None` if a commit in this repository would run no hook.
    pub async fn of(root: &Path) -> Option<Self> {
        let own_folder = GitFolders::of(root)?.common.join("hooks");
        // The last value is ddc's own, which switches hooks off.
        let values =
            Git::at(root).lines(&["config", "--type=path", "--get-all", "core.hooksPath"]).await.ok()?;
        let named_folder = values.into_iter().rev().nth(1);
        let folder = named_folder.as_ref().map_or(own_folder.clone(), |named| root.join(named));
        let is_active =
            |name: &&str| folder.join(name).metadata().is_ok_and(|it| it.permissions().mode() & 0o111 != 0);
        HOOKS.iter().any(is_active).then_some(Self { own_folder, named_folder })
    }

    /// `view` has the packages that hooks may need. They run in a fork of it.
    pub async fn run(
        &self,
        runner: &CheckRunner<'_>,
        view: &View,
        commit: &TrialCommit<'_>,
    ) -> Result<HooksOutcome> {
        runner.observer.progress(Progress::Action("running the repository's commit hooks"));
        let files = view.with_own_folders(
            self.with_hooks_as_they_were(view, commit)?,
            view.workspace().snapshot(commit.files)?,
        )?;
        let fork = view.fork(files)?;
        let git_folder = fork.root().join(".git");
        let prepare = || {
            for name in ["hooks", "ddc-paths", "ddc-message"] {
                remove_tree(&git_folder.join(name))?;
            }
            plain_copy(&self.own_folder, &git_folder.join("hooks"), &|_| false)?;
            fs::write(git_folder.join("ddc-paths"), path_list(commit.paths))?;
            fs::write(git_folder.join("ddc-message"), commit.message)
        };
        if !git_folder.symlink_metadata().is_ok_and(|found| found.is_dir()) {
            return Ok(HooksOutcome::Objected(
                "The repository's `.git` is gone, so its hooks cannot run.".into(),
            ));
        }
        prepare().context("cannot prepare the commit hooks")?;
        let before = fork.workspace().snapshot(files)?;
        let call = CommandCall {
            command: &self.script(commit),
            dir: Path::new(""),
            access: Access::Check,
            selection: None,
        };
        let result = runner.run(&fork, call, false).await?.result;
        let span = Span { before, after: fork.workspace().snapshot(before)? };
        let rewritten = fork
            .snapshots()
            .compare(span)?
            .files
            .into_iter()
            .filter(|file| !file.is_addition() || commit.paths.contains(&file.path));
        let diff: String =
            rewritten.map(|file| fork.snapshots().patch(&file).map(|it| it.text)).collect::<Result<_>>()?;
        Ok(if !diff.is_empty() {
            let diff = ddc_text::excerpt(&diff, DIFF_BYTES);
            HooksOutcome::Objected(format!(
                "The repository's commit hooks rewrite the files. Make these changes yourself:\n{diff}"
            ))
        } else if !result.passed() {
            HooksOutcome::Objected(format!(
                "The repository's commit hooks refuse the commit:\n{}\nIf that is for its subject, `{}`, give a better one in a line of your reply that starts with `COMMIT SUBJECT:`.",
                result.output,
                commit.message.lines().next().unwrap_or_default()
            ))
        } else {
            let message = ddc_document::read_regular_file(&git_folder.join("ddc-message"));
            HooksOutcome::Passed(message.unwrap_or_else(|| commit.message.to_owned()))
        })
    }

    /// Husky names a folder `_` inside the one that has the scripts.
    fn with_hooks_as_they_were(&self, view: &View, commit: &TrialCommit<'_>) -> Result<Digest> {
        let Some(named) = self.named_folder.as_deref().map(Path::new) else { return Ok(commit.files) };
        let folder = named.parent().filter(|_| named.ends_with("_")).unwrap_or(named);
        let folder =
            folder.strip_prefix(".").or(folder.strip_prefix(view.sandbox().project())).unwrap_or(folder);
        let mut undone = view.snapshots().deltas(Span { before: commit.files, after: commit.start })?;
        undone.retain(|undo: &FileChange| !folder.is_empty() && undo.path.starts_with(folder));
        view.snapshots().with_changes(commit.files, undone)
    }

    fn script(&self, commit: &TrialCommit<'_>) -> String {
        let quoted = |word: &str| shlex::try_quote(word).unwrap_or_default().into_owned();
        let plain_git = "git -c core.hooksPath=/dev/null";
        let reset = commit
            .parent
            .map(|parent| format!("{plain_git} update-ref HEAD {parent} && {plain_git} reset --quiet && "));
        format!(
            "{plain_git} symbolic-ref HEAD {} && {}{plain_git} update-index --add --remove -z --stdin <.git/ddc-paths && \
             git -c core.hooksPath={} commit --quiet --no-gpg-sign --allow-empty --cleanup=whitespace --file=.git/ddc-message && \
             git log -1 --no-show-signature --format=%B >.git/ddc-message",
            quoted(&format!("refs/heads/{}", commit.branch)),
            reset.unwrap_or_default(),
            quoted(self.named_folder.as_deref().unwrap_or(".git/hooks")),
        )
    }
}
