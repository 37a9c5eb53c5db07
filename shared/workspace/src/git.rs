//! Running git, with none of the repository's hooks.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use ddc_core::evidence::ExitStatus;
use ddc_core::goal::GitHead;
use ddc_core::{Error, Result};
use ddc_document::read_if_sound;
use ddc_process::{Environment, Job, Scratch};

use crate::Workspace;
use crate::tree::Node;

/// What git leaves in its folder while a person is in the middle of something.
const OPERATIONS: [(&str, &str); 6] = [
    ("rebase-merge", "rebase"),
    ("rebase-apply", "rebase"),
    ("MERGE_HEAD", "merge"),
    ("CHERRY_PICK_HEAD", "cherry-pick"),
    ("REVERT_HEAD", "revert"),
    ("BISECT_LOG", "bisect"),
];
/// Keeps a command line well below any system's limit.
const PATHS_AT_ONCE: usize = 500;

/// Where a working tree's repository is. The two folders differ for a linked worktree.
pub struct GitFolders {
    pub own: PathBuf,
    pub common: PathBuf,
}

impl GitFolders {
    pub fn of(root: &Path) -> Option<Self> {
        let named = read_if_sound(&root.join(".git"))
            .and_then(|text| Some(root.join(text.strip_prefix("gitdir:")?.trim())));
        let own = named.unwrap_or(root.join(".git")).canonicalize().ok()?;
        let common =
            own.join(read_if_sound(&own.join("commondir")).unwrap_or_default().trim()).canonicalize().ok()?;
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
}

impl<'a> Git<'a> {
    pub fn at(root: &'a Path) -> Self {
        Self { root, own_index: None, other_objects: None }
    }

    pub fn with_index(root: &'a Path, index: PathBuf) -> Self {
        Self { own_index: Some(index), ..Self::at(root) }
    }

    /// It also reads the objects of another repository, and nothing else of that.
    pub fn with_objects_of(root: &'a Path, repository: &Path) -> Self {
        Self { other_objects: Some(repository.join("objects")), ..Self::at(root) }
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
        Ok(String::from_utf8_lossy(&self.output(args, input).await?).lines().map(str::to_owned).collect())
    }

    /// For a command that is given `-z`.
    pub async fn paths(&self, args: &[&str]) -> Result<Vec<PathBuf>> {
        Ok(fields(&self.output(args, "").await?).map(path_of).collect())
    }

    /// The paths that are staged, as neither of these commits or trees has them.
    pub async fn staged_apart_from(&self, [one, other]: [&str; 2]) -> Result<BTreeSet<PathBuf>> {
        let staged = async |tree| {
            self.paths(&["diff-index", "--cached", "--name-only", "-z", tree]).await.map(BTreeSet::from_iter)
        };
        Ok(&staged(one).await? & &staged(other).await?)
    }

    /// Moves a ref, unless somebody else has, and has the index follow for these paths. The index goes first: after a
    /// crash the change is then staged, where otherwise its reverse would be, for a person's next commit to take.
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
        self.fed(&reset, &path_list(paths)).await.map(drop)
    }

    pub async fn output(&self, args: &[impl AsRef<OsStr>], input: &str) -> Result<Vec<u8>> {
        let job = Job::new("git", self.root, Environment::inherit(&[""; 0]), Duration::from_mins(10));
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

/// Each with a NUL after it.
pub fn path_list<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> String {
    paths.into_iter().map(|path| format!("{}\0", path.display())).collect()
}

impl Workspace {
    pub async fn has_commits(root: &Path) -> bool {
        root.join(".git").exists() && Git::at(root).resolve("HEAD").await.is_some()
    }

    pub async fn has_uncommitted_work(root: &Path) -> bool {
        let status = Git::at(root).lines(&["--no-optional-locks", "status", "--porcelain"]).await;
        status.is_ok_and(|lines| !lines.is_empty())
    }

    /// `None` outside a repository.
    pub async fn head(&self) -> Option<GitHead> {
        GitFolders::of(&self.root)?;
        let git = Git::at(&self.root);
        let (branch, commit) =
            tokio::join!(git.line(&["symbolic-ref", "--quiet", "HEAD"]), git.resolve("HEAD"));
        Some(GitHead {
            branch: branch.ok().and_then(|name| Some(name.strip_prefix("refs/heads/")?.to_owned())),
            commit,
            is_busy: self.git_operation().is_some(),
        })
    }

    /// What a person has begun with git here and not finished, such as a rebase.
    pub fn git_operation(&self) -> Option<&'static str> {
        GitFolders::of(&self.root)?.operation()
    }

    /// These files of the repository in `folder`, as a checkout of the commit would write them. Those that it lacks are absent.
    pub(crate) async fn files_at(
        &self,
        folder: &Path,
        commit: &str,
        paths: &[PathBuf],
    ) -> Result<HashMap<PathBuf, Node>> {
        let (repository, scratch, mut listing) = (self.root.join(folder), Scratch::create()?, String::new());
        let git = Git::with_index(&repository, scratch.path().join("index"));
        for paths in paths.chunks(PATHS_AT_ONCE) {
            let list = ["-c", "core.quotePath=true", "ls-tree", "-r", commit, "--"].map(OsStr::new);
            let args = Vec::from_iter(list.into_iter().chain(paths.iter().map(|path| path.as_os_str())));
            listing += &String::from_utf8_lossy(&git.output(&args, "").await?);
        }
        let (files, mut nodes) = (scratch.folder("files")?, HashMap::new());
        if !listing.is_empty() {
            git.fed(&["update-index", "--index-info"], &listing).await?;
            git.lines(&["checkout-index", "--all", &format!("--prefix={}/", files.display())]).await?;
        }
        let is_in_a_folder =
            |path: &&PathBuf| path.ancestors().skip(1).all(|folder| !files.join(folder).is_symlink());
        for path in paths.iter().filter(is_in_a_folder) {
            nodes.extend(
                self.read_node(&files.join(path))?
                    .filter(|node| !node.is_folder())
                    .map(|node| (path.clone(), node)),
            );
        }
        self.objects.flush_lazily().map(|()| nodes)
    }
}
