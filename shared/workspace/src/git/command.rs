//! Runs git, without any of the repository's hooks.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use ddc_core::evidence::ExitStatus;
use ddc_core::{Error, Result};
use ddc_document::read_regular_file;
use ddc_process::{Environment, Job};

/// The file that git keeps in its folder during each unfinished operation, and the operation's name.
const OPERATIONS: [(&str, &str); 6] = [
    ("rebase-merge", "rebase"),
    ("rebase-apply", "rebase"),
    ("MERGE_HEAD", "merge"),
    ("CHERRY_PICK_HEAD", "cherry-pick"),
    ("REVERT_HEAD", "revert"),
    ("BISECT_LOG", "bisect"),
];

/// Where a working tree's repository is. The two folders differ for a linked worktree.
pub struct GitFolders {
    pub own: PathBuf,
    pub common: PathBuf,
}

impl GitFolders {
    pub fn of(root: &Path) -> Option<Self> {
        let named = read_regular_file(&root.join(".git"))
            .and_then(|text| Some(root.join(text.strip_prefix("gitdir:")?.trim())));
        let own = named.unwrap_or(root.join(".git")).canonicalize().ok()?;
        let common = own
            .join(read_regular_file(&own.join("commondir")).unwrap_or_default().trim())
            .canonicalize()
            .ok()?;
        own.join("HEAD").exists().then_some(Self { own, common })
    }

    pub fn operation(&self) -> Option<&'static str> {
        OPERATIONS.iter().find(|(file, _)| self.own.join(file).exists()).map(|(_, name)| *name)
    }
}

pub struct Git<'a> {
    root: &'a Path,
    own_index: Option<PathBuf>,
    other_objects: Option<PathBuf>,
    /// The secret variables that git gets.
    secrets: &'static [&'static str],
}

impl<'a> Git<'a> {
    pub fn at(root: &'a Path) -> Self {
        Self { root, own_index: None, other_objects: None, secrets: &[] }
    }

    pub fn with_index(root: &'a Path, index: PathBuf) -> Self {
        Self { own_index: Some(index), ..Self::at(root) }
    }

    /// Returns a runner that can also read the objects of another repository. That repository's settings are not read.
    pub fn with_objects_of(root: &'a Path, repository: &Path) -> Self {
        Self { other_objects: Some(repository.join("objects")), ..Self::at(root) }
    }

    /// Returns a runner that can reach the agent which holds the user's signing key.
    pub fn for_signing(root: &'a Path) -> Self {
        Self {
            secrets: &["SSH_AUTH_SOCK", "GNUPGHOME", "GPG_*", "DBUS_SESSION_BUS_ADDRESS"],
            ..Self::at(root)
        }
    }

    /// Returns the id of the commit that has this name, if there is one.
    pub async fn resolve(&self, name: &str) -> Option<String> {
        self.line(&["rev-parse", "--verify", "--end-of-options", &format!("{name}^{{commit}}")]).await.ok()
    }

    pub async fn line(&self, args: &[&str]) -> Result<String> {
        self.lines(args).await.map(|lines| lines.concat())
    }

    pub async fn lines(&self, args: &[&str]) -> Result<Vec<String>> {
        self.lines_with_input(args, "").await
    }

    pub async fn lines_with_input(&self, args: &[&str], input: &str) -> Result<Vec<String>> {
        Ok(String::from_utf8_lossy(&self.output(args, input).await?).lines().map(str::to_owned).collect())
    }

    /// Runs a command that is given `-z`, and returns the paths that it prints.
    pub async fn paths(&self, args: &[&str]) -> Result<Vec<PathBuf>> {
        Ok(fields(&self.output(args, "").await?).map(path_of).collect())
    }

    /// Returns the paths whose staged version differs from both of these commits or trees.
    pub async fn staged_apart_from(&self, [one, other]: [&str; 2]) -> Result<BTreeSet<PathBuf>> {
        let staged = async |tree| {
            self.paths(&["diff-index", "--cached", "--name-only", "-z", tree]).await.map(BTreeSet::from_iter)
        };
        Ok(&staged(one).await? & &staged(other).await?)
    }

    /// Moves a ref, unless somebody else has moved it, and updates these paths in the index. The index is updated
    /// first, so that a crash leaves the change staged. Otherwise its reverse would be staged, and would go into a
    /// person's next commit.
    pub async fn move_ref(&self, name: &str, from: Option<&str>, to: &str, paths: &[PathBuf]) -> Result<()> {
        self.reset(to, paths).await?;
        let moved = self.lines(&["update-ref", "-m", "ddc", name, to, from.unwrap_or_default()]).await;
        if moved.is_err() {
            let _ = self.reset("HEAD", paths).await;
        }
        moved.map(drop)
    }

    async fn reset(&self, commit: &str, paths: &[PathBuf]) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        let reset = ["reset", "--quiet", "--pathspec-from-file=-", "--pathspec-file-nul", commit];
        self.lines_with_input(&reset, &path_list(paths)).await.map(drop)
    }

    pub async fn output(&self, args: &[impl AsRef<OsStr>], input: &str) -> Result<Vec<u8>> {
        let job = Job::new("git", self.root, Environment::inherit(self.secrets), Duration::from_mins(10));
        let job = self.own_index.iter().fold(job, |job, index| job.env("GIT_INDEX_FILE", index));
        // A colon would end a path that is not quoted.
        let job = self
            .other_objects
            .iter()
            .fold(job, |job, folder| job.env("GIT_ALTERNATE_OBJECT_DIRECTORIES", format!("{folder:?}")));
        let settings = [
            "core.fsmonitor=false",
            "core.quotePath=false",
            "core.hooksPath=/dev/null",
            "core.splitIndex=false",
            "core.trustCTime=true",
            "core.checkStat=default",
            "lfs.skipDownloadErrors=true",
        ];
        let job = job.args(["--no-replace-objects", "--literal-pathspecs"]);
        let job = settings.into_iter().fold(job, |job, setting| job.args(["-c", setting]));
        let (finished, stdout) = job.args(args).stdin(input).capture().await?;
        match finished.exit {
            ExitStatus::SUCCESS => Ok(stdout),
            exit => Err(Error::system(format!(
                "git {} {exit}: {}",
                args[0].as_ref().display(),
                finished.stderr.trim()
            ))),
        }
    }
}

pub fn fields(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|byte| *byte == 0).filter(|field| !field.is_empty())
}

pub fn path_of(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

/// Joins paths for git's `-z` input, with a NUL after each.
pub fn path_list<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> String {
    paths.into_iter().map(|path| format!("{}\0", path.display())).collect()
}
