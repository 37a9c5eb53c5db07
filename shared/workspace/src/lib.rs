//! The folder that an agent works in: snapshots of it, the differences between them, private views of it, and
//! checks run in those.
//!
//! Snapshots are made by reading the files, so nothing in `.git` can hide an edit.

mod branch;
mod checks;
mod commit;
mod compare;
mod edit;
mod env_files;
mod git;
mod glob;
mod leaks;
mod losses;
mod mentions;
mod merge;
mod objects;
mod packing;
mod patch;
mod reach;
mod renames;
mod restore;
mod reversal;
mod rules;
mod scan;
mod seen;
mod sweep;
mod tree;
mod view;
mod withheld;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use ddc_core::evidence::Digest;
use ddc_core::{Error, Result};
use ddc_document::read_if_sound;

use crate::objects::Objects;
use crate::rules::Rules;
use crate::scan::{Grafts, Scan};
use crate::tree::Snapshot;

pub use checks::CheckRunner;
pub use commit::{Contribution, Onto, Prepared};
pub use compare::{Comparison, FileChange, Span};
pub use edit::Files;
pub use env_files::{is_env_file, learn_secrets_in};
pub use glob::Glob;
pub use leaks::{Leak, Project, UserSecrets};
pub use losses::{Loss, Ownership};
pub use merge::Merge;
pub use patch::Patch;
pub use reach::Reach;
pub use reversal::Reversal;
pub use sweep::Sweeper;
pub use view::{GitWork, RefConditions, View, ViewChanges, remove_idle_views};

const STORE_FILE: &str = "snapshots.db";

pub struct Workspace {
    root: PathBuf,
    home: PathBuf,
    /// Where ddc's own folder lies, or would in the tree that this is a view of. Snapshots leave it out.
    left_out: PathBuf,
    objects: Objects,
    memory: Mutex<Option<scan::Memory>>,
    grafts: Grafts,
    /// Those that scans have come upon. No snapshot has them.
    sockets: Mutex<BTreeSet<PathBuf>>,
    /// No person is at work in it.
    is_private: bool,
}

/// Where an operator who stands in `dir` means to work.
#[derive(Debug, Clone)]
pub struct ProjectPath {
    /// The repository around `dir`, short of the user's home; else `dir` itself.
    pub root: PathBuf,
    pub dir: PathBuf,
}

impl ProjectPath {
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
    /// Keeps the snapshots of `root` in the existing folder `home`. `root` may be the link by which a view is held.
    pub fn open(root: &Path, home: &Path) -> Result<Self> {
        let objects = Objects::open(&home.join(STORE_FILE))?;
        env_files::learn(root, ".env".as_ref());
        let home = home.canonicalize().unwrap_or_else(|_| home.to_owned());
        let (root, left_out, grafts) = (root.to_owned(), home.clone(), Grafts::new());
        Ok(Self {
            root,
            home,
            left_out,
            objects,
            memory: Mutex::default(),
            sockets: Mutex::default(),
            grafts,
            is_private: false,
        }
        .following_its_link())
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The first snapshot of a goal. It fixes the ignore rules for all that follow it.
    pub async fn first_snapshot(&self) -> Result<Digest> {
        self.snapshot_learning(Rules::of_repository(&self.root).await, |file| {
            read_if_sound(&self.root.join(file))
        })
    }

    /// `read` gives the text of a `.gitignore`.
    fn snapshot_learning(
        &self,
        rules: Rules,
        read: impl Fn(&Path) -> Option<String> + Sync,
    ) -> Result<Digest> {
        let rules = Mutex::new(rules);
        let (root, env_files) = Scan::run(self, &Rules::learner(&rules, &read), None)?;
        let rules = self.objects.put_value(&*objects::lock(&rules))?;
        self.name_learnt_rules(rules);
        self.commit(&Snapshot { rules, root, env_files })
    }

    /// The workspace as it is now, under the ignore rules of an earlier snapshot.
    pub fn snapshot(&self, earlier: Digest) -> Result<Digest> {
        let Snapshot { rules, .. } = self.objects.get_value(&earlier.0)?;
        let (root, env_files) =
            Scan::run(self, &self.objects.get_value::<Rules>(&rules)?.reader(), Some(rules))?;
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

    /// Keeps what was written to a tree, so that it can be taken back.
    pub fn keep_changes(&self, changes: &[FileChange]) -> Result<Digest> {
        self.keep_private(objects::encode(&changes))
    }

    pub fn read_changes(&self, id: Digest) -> Result<Vec<FileChange>> {
        self.objects.get_value(&id.0)
    }

    fn commit(&self, snapshot: &Snapshot) -> Result<Digest> {
        let id = self.objects.put_value(snapshot)?;
        self.objects.flush().map(|()| Digest(id))
    }
}
