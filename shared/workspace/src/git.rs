//! Running git, with none of the repository's hooks.

use std::path::{Path, PathBuf};
use std::time::Duration;

use ddc_core::evidence::Exit;
use ddc_core::{Context, Error, Result};
use ddc_process::{Environment, Job, Reading};

use crate::rules::Rules;
use crate::{Comparison, Span, Workspace};

pub struct Git<'a> {
    root: &'a Path,
    own_index: Option<PathBuf>,
}

impl<'a> Git<'a> {
    pub fn at(root: &'a Path) -> Self {
        Self { root, own_index: None }
    }

    pub fn with_index(root: &'a Path, index: PathBuf) -> Self {
        Self { root, own_index: Some(index) }
    }

    /// The commit of this name, if there is one.
    pub async fn resolve(&self, name: &str) -> Option<String> {
        self.line(&["rev-parse", "--verify", "--end-of-options", &format!("{name}^{{commit}}")]).await.ok()
    }

    pub async fn line(&self, args: &[&str]) -> Result<String> {
        self.lines(args).await.map(|lines| lines.concat())
    }

    pub async fn lines(&self, args: &[&str]) -> Result<Vec<String>> {
        self.fed(args, "").await
    }

    pub async fn fed(&self, args: &[&str], input: &str) -> Result<Vec<String>> {
        let job = Job::new("git", self.root, Environment::inherit(&[""; 0]), Duration::from_mins(10));
        let job = self.own_index.iter().fold(job, |job, index| job.env("GIT_INDEX_FILE", index));
        let settings = [
            "core.fsmonitor=false",
            "core.quotePath=false",
            "core.hooksPath=/dev/null",
            "core.splitIndex=false",
            "checkout.workers=0",
        ];
        let job = settings
            .into_iter()
            .fold(job.args(["--no-replace-objects"]), |job, setting| job.args(["-c", setting]));
        let mut lines = Vec::new();
        let collect = |line: &str| {
            lines.push(line.to_owned());
            Reading::More
        };
        let finished = job.args(args).stdin(input).stream(collect).await?;
        match finished.exit {
            Exit::SUCCESS => Ok(lines),
            exit => Err(Error::system(format!("git {} {exit}: {}", args[0], finished.stderr.trim()))),
        }
    }
}

impl Workspace {
    pub async fn has_commits(root: &Path) -> bool {
        root.join(".git").exists() && Git::at(root).resolve("HEAD").await.is_some()
    }

    /// The work on a branch: from where it left `revision`, to the files as they are now, committed or not.
    pub async fn work_since(&self, revision: &str) -> Result<(Span, Comparison)> {
        let scratch = tempfile::tempdir().context("cannot create a temporary folder")?;
        let git = Git::with_index(&self.root, scratch.path().join("index"));
        let commit = git.resolve(revision).await.ok_or_else(|| {
            Error::input(format!("`{revision}` is not a commit of a repository at {}", self.root.display()))
                .hint("fetch it first; a shallow clone may lack it")
        })?;
        let fork = git.line(&["merge-base", &commit, "HEAD"]).await.unwrap_or(commit);

        let files = scratch.path().join("files");
        std::fs::create_dir(&files).context("cannot create a temporary folder")?;
        git.lines(&["read-tree", &fork]).await?;
        git.lines(&["checkout-index", "--all", &format!("--prefix={}/", files.display())]).await?;
        let mut rules = Rules::of_repository(&self.root).await;
        // A submodule's files are not in the commit, and would all look new.
        let staged = git.lines(&["ls-files", "--stage"]).await?;
        staged
            .iter()
            .filter_map(|line| line.strip_prefix("160000 ")?.split_once('\t'))
            .for_each(|(_, path)| rules.exclude(path));

        let before =
            Self { is_temporary: true, ..Self::open(&files, &self.home)? }.snapshot_learning(rules)?;
        let span = Span { before, after: self.snapshot(before)? };
        let mut files = self.compare(span)?.files;
        files.retain(|change| !change.is_below_gits_notice());
        Ok((span, Comparison { files, ignored: vec![] }))
    }
}
