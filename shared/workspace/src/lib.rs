//! The folder that an agent works in: snapshots of it, the differences between them, and checks run in it.
//!
//! Snapshots are made by reading the files. Nothing in `.git` is written, and nothing in it can hide an edit.

mod checks;
mod commit;
mod compare;
mod copy;
mod edit;
mod git;
mod git_guard;
mod glob;
mod merge;
mod objects;
mod packages;
mod packing;
mod patch;
mod reach;
mod renames;
mod restore;
mod rules;
mod scan;
mod sweep;
mod tree;
mod trial;
mod worktree;

use std::path::{Path, PathBuf};
use std::sync::Mutex;

use ddc_core::evidence::Digest;
use ddc_core::{Error, Result};

pub use checks::CheckRunner;
pub use commit::Onto;
pub use compare::{Comparison, FileChange, Span};
pub use copy::Copy;
pub use edit::View;
pub use git_guard::Undone;
pub use glob::Glob;
pub use patch::Patch;
pub use reach::Reach;
pub use sweep::Sweeper;
pub use trial::{Reversal, Trial};

use crate::objects::Objects;
use crate::rules::Rules;
use crate::scan::Scan;
use crate::tree::Snapshot;

const STORE_FILE: &str = "snapshots.db";

pub struct Workspace {
    root: PathBuf,
    /// ddc's own folder, which snapshots leave out if it lies inside the workspace.
    home: PathBuf,
    objects: Objects,
    seen: Mutex<Option<scan::Seen>>,
    /// A folder that will not be scanned again is not worth remembering.
    is_temporary: bool,
}

/// Where an operator who stands in `dir` means to work.
#[derive(Debug, Clone)]
pub struct Place {
    /// The repository around `dir`, short of the user's home; else `dir` itself.
    pub root: PathBuf,
    pub dir: PathBuf,
}

impl Place {
    pub fn around(dir: &Path) -> Result<Self> {
        let refuse = |cause: &dyn std::fmt::Display| {
            Error::input(format!("cannot work in {}: {cause}", dir.display()))
                .hint("name an existing folder with -C")
        };
        let dir = dir.canonicalize().map_err(|error| refuse(&error))?;
        if !dir.is_dir() || dir.parent().is_none() || dir.to_str().is_none() {
            return Err(refuse(&"it is not a project folder with a UTF-8 path"));
        }
        let user_home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
        let mut candidates = dir.ancestors().take_while(|folder| Some(*folder) != user_home.as_deref());
        let root = candidates.find(|folder| folder.parent().is_some() && folder.join(".git").exists());
        Ok(Self { root: root.unwrap_or(&dir).to_owned(), dir })
    }
}

impl Workspace {
    /// Keeps the snapshots of `root` in the existing folder `home`.
    pub fn open(root: &Path, home: &Path) -> Result<Self> {
        let objects = Objects::open(&home.join(STORE_FILE))?;
        rules::learn_secrets(&root.join(".env"));
        let home = home.canonicalize().unwrap_or_else(|_| home.to_owned());
        Ok(Self { root: root.to_owned(), home, objects, seen: Mutex::default(), is_temporary: false })
    }

    /// The folders in which a process has left, or is now doing, something that `recover` would put right.
    pub fn unsettled(home: &Path) -> Result<Vec<PathBuf>> {
        let file = Some(home.join(STORE_FILE)).filter(|file| file.exists());
        let roots = file.map_or(Ok(vec![]), |file| Objects::open(&file)?.roots_with_duties())?;
        Ok(roots.into_iter().map(PathBuf::from).filter(|root| root.is_dir()).collect())
    }

    /// Puts right what a killed process left, and returns what a person should be told of that.
    /// The caller must hold the folder's lease.
    pub fn recover(&self) -> Result<Vec<String>> {
        let kept = self.end_trial()?.into_iter().map(|path| {
            format!(
                "A test was edited while ddc had it set back. That version is in {}.",
                self.root.join(path).display()
            )
        });
        Ok(kept.chain(self.release_git()?.map(|undone| undone.to_string())).collect())
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The first snapshot of a goal. It fixes the ignore rules for all that follow it.
    pub async fn first_snapshot(&self) -> Result<Digest> {
        self.snapshot_learning(Rules::of_repository(&self.root).await)
    }

    fn snapshot_learning(&self, rules: Rules) -> Result<Digest> {
        let rules = Mutex::new(rules);
        let (root, env_files) = Scan::run(self, &Rules::learner(&rules, &self.root))?;
        let rules = self.objects.put_value(&*objects::lock(&rules))?;
        self.commit(&Snapshot { rules, root, env_files })
    }

    /// The workspace as it is now, under the ignore rules of an earlier snapshot.
    pub fn snapshot(&self, earlier: Digest) -> Result<Digest> {
        let Snapshot { rules, .. } = self.objects.get_value(&earlier.0)?;
        let (root, env_files) = Scan::run(self, &self.objects.get_value::<Rules>(&rules)?.reader())?;
        self.commit(&Snapshot { rules, root, env_files })
    }

    /// Keeps bytes that do not belong in the store, being large or secret.
    pub fn keep_private(&self, bytes: Vec<u8>) -> Result<Digest> {
        let id = self.objects.put(bytes)?;
        self.objects.flush().map(|()| Digest(id))
    }

    pub fn read_private(&self, id: Digest) -> Result<Vec<u8>> {
        self.objects.get(&id.0)
    }

    fn commit(&self, snapshot: &Snapshot) -> Result<Digest> {
        let id = self.objects.put_value(snapshot)?;
        self.objects.flush().map(|()| Digest(id))
    }
}
