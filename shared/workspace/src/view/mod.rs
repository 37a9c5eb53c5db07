//! A view: a private, writable copy of a tree, in which a child works while a person goes on in the tree itself.
//!
//! The files that snapshots keep are really copied, and the copy is kept for the next use, so ddc reads a view like
//! any other folder. Whatever is too large for that is [borrowed](borrowed).

mod borrowed;
mod changes;
mod filling;
mod git_credentials;
mod mirror;
mod packages;
mod pool;
mod ref_move;
mod refs;
mod repository;
mod virtual_environment;

use std::cell::Cell;
use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use ddc_core::contract::Contract;
use ddc_core::evidence::Digest;
use ddc_core::{Context, Error, Result};
use ddc_process::{Layout, Relocation, Sandbox, remove_tree};
use serde::{Deserialize, Serialize};

use self::borrowed::Borrowed;
pub use self::changes::ViewChanges;
pub use self::pool::remove_idle_views;
use self::pool::{Purpose, Slot};
pub use self::ref_move::RefConditions;
pub use self::refs::GitWork;
use crate::{FileChange, Workspace};

const COMPOSE_FILES: [&str; 4] = ["compose.yaml", "compose.yml", "docker-compose.yaml", "docker-compose.yml"];

pub struct View {
    workspace: Workspace,
    slot: Slot,
    record: Record,
    /// The confinement around the original, once children are to run here.
    outer: Option<Sandbox>,
    sandbox: Sandbox,
    /// A fork has changed packages, which are not merged back.
    needs_install: Cell<bool>,
}

/// What a view knows of itself, from one process to the next.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Record {
    /// The tree that children take it for.
    original: PathBuf,
    /// The folder that it was filled from: the original, or another view of that.
    source: PathBuf,
    /// Children know it by its own path on every host.
    has_own_path: bool,
    is_worktree: bool,
    /// The source, as the view last caught up with it.
    base: Option<Digest>,
    borrowed: Vec<Borrowed>,
    /// What was done to the paths in borrowed files.
    relocation: Relocation,
    is_mounted: bool,
    /// What changed in borrowed folders after this time is the worker's doing.
    turn_began: i64,
    /// The borrowed paths that the worker or a person has changed before then.
    worked_on: BTreeSet<String>,
    /// The worker has changed packages in a way that counts, and the original lacks that.
    has_installed: bool,
    /// What `--setup` made, once it has run.
    set_up: Option<Vec<FileChange>>,
    /// The folders that have a repository.
    repositories: Vec<PathBuf>,
    /// When the source's repositories were last copied, and when the view's own refs were last noted.
    source_git_seen: i64,
    own_git_seen: i64,
    /// The refs and commits of the worker's that the original has been given.
    workers_own: BTreeSet<String>,
    windows: Vec<Window>,
}

/// A path of a source that links in a view lead to. They go by way of a link in the slot, since the source's own path
/// may show the view.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Window {
    slot: PathBuf,
    source: PathBuf,
    path: PathBuf,
}

impl View {
    /// A view of `original` as it was in the snapshot. No child can run in it before it is [confined](Self::confine).
    pub fn of(original: &Workspace, snapshot: Digest) -> Result<Self> {
        Self::in_pool(
            Slot::claim(&Slot::pool(&original.home, &original.root)?, Purpose::Goal)?,
            &original.root,
            None,
            original,
            snapshot,
        )
    }

    /// The same, where the original is a view itself.
    pub fn of_view(original: &Self, snapshot: Digest) -> Result<Self> {
        original.derive(Purpose::Goal, snapshot)
    }

    fn derive(&self, purpose: Purpose, snapshot: Digest) -> Result<Self> {
        Self::in_pool(
            Slot::claim(self.slot.its_pool(), purpose)?,
            &self.record.original,
            Some(self),
            &self.workspace,
            snapshot,
        )
    }

    fn in_pool(
        slot: Slot,
        original: &Path,
        parent: Option<&Self>,
        source: &Workspace,
        snapshot: Digest,
    ) -> Result<Self> {
        let mut view = Self::in_slot(slot.tree_for(original)?, slot, &source.home)?;
        view.fill(original, parent, snapshot)?;
        view.share_sockets(source);
        Ok(view)
    }

    /// The same in a folder of the caller's choice, whose children are confined by `sandbox` as it is.
    pub fn in_folder(tree: &Path, original: &Workspace, snapshot: Digest, sandbox: &Sandbox) -> Result<Self> {
        let mut view = Self::in_slot(tree.to_owned(), Slot::beside(&original.home, tree)?, &original.home)?;
        view.fill(&original.root, None, snapshot)?;
        (view.record.original, view.record.has_own_path) = (tree.to_owned(), true);
        view.lend(false, Relocation::default().and(&original.root, tree))?;
        (view.outer, view.sandbox) = (Some(sandbox.clone()), sandbox.clone());
        view.begin_turn().map(|()| view)
    }

    /// The view that is held by this link. A folder in the link's place is taken as it is, for a view of nothing else.
    pub fn held_by(link: &Path, home: &Path) -> Result<Option<Self>> {
        let Ok(tree) = link.canonicalize() else { return Ok(None) };
        if let Some(slot) = Slot::held_by(link) {
            return Self::in_slot(tree, slot, home).map(Some);
        }
        let mut view = Self::in_slot(tree.clone(), Slot::beside(home, &tree)?, home)?;
        let record = &mut view.record;
        (record.original, record.has_own_path, record.is_worktree) = (tree, true, true);
        Ok(Some(view))
    }

    /// A view of this view, for a child that works beside others or tries other files.
    pub fn fork(&self, snapshot: Digest) -> Result<Self> {
        let outer = self.outer.as_ref().ok_or_else(|| Error::system("the view is not confined"))?;
        let mut fork = self.derive(Purpose::Spare, snapshot)?;
        fork.confine(outer)?;
        fork.begin_turn().map(|()| fork)
    }

    fn in_slot(tree: PathBuf, slot: Slot, home: &Path) -> Result<Self> {
        let (record, mut workspace) = (Record::read(&slot), Workspace::open(&tree, home)?);
        workspace.become_view(tree, &record);
        let sandbox = Sandbox::off(&workspace.root, home);
        Ok(Self { workspace, slot, record, outer: None, sandbox, needs_install: Cell::new(false) })
    }

    /// The confinement for the views of a tree: with mounts, if the host allows them and they would not mislead. A container's
    /// daemon runs outside any view, so the project's own path would give it the person's files.
    pub async fn confinement(sandbox: &Sandbox, tree: &Workspace, contract: &Contract) -> Sandbox {
        let mut commands = contract.all_checks().chain(&contract.setup);
        let uses_containers = commands
            .any(|command| ["docker", "podman"].iter().any(|name| command.contains(name)))
            || COMPOSE_FILES.iter().any(|name| tree.root.join(name).exists());
        if uses_containers { sandbox.clone() } else { sandbox.clone().trying_overlays_in(&tree.home).await }
    }

    /// Makes it ready for children, within the confinement that they would have had in the original.
    pub fn confine(&mut self, outer: &Sandbox) -> Result<()> {
        let (tree, caches) = (self.workspace.root.clone(), self.slot.caches());
        let original = (!self.record.has_own_path).then(|| self.record.original.clone());
        let is_mounted = outer.has_overlays() && original.is_some();
        let relocation = if is_mounted {
            Relocation::default()
        } else {
            let moved =
                [&self.record.source, &self.record.original].into_iter().filter(|folder| !folder.is_empty());
            moved.fold(outer.cache_relocation(&caches), |all, folder| all.and(folder, &tree))
        };
        self.lend(is_mounted, relocation)?;
        let windows = self.record.windows.iter();
        let layout = Layout {
            overlays: self.overlays(),
            borrowed: windows
                .clone()
                .map(|it| (Slot::source_link(&it.slot).join(&it.path), it.source.join(&it.path)))
                .collect(),
            covered: windows.map(|window| window.slot.clone()).collect(),
            tree,
            original,
            caches,
        };
        (self.sandbox, self.outer) = (outer.for_view(layout)?, Some(outer.clone()));
        Ok(())
    }

    fn confine_again(&mut self) -> Result<()> {
        match self.outer.clone() {
            Some(outer) => self.confine(&outer),
            None => self.save(),
        }
    }

    /// Takes back [`show_overlays_as_links`](Self::show_overlays_as_links).
    pub fn confine_after_others(&mut self) -> Result<()> {
        let has_links = self.overlays().iter().any(|overlay| self.sandbox.stored(&overlay.at).is_symlink());
        if has_links { self.confine_again() } else { Ok(()) }
    }

    /// Keeps it from other uses, also after this process has died, for as long as `link` exists.
    pub fn hold(&mut self, link: &Path, is_worktree: bool) -> Result<()> {
        self.record.is_worktree = is_worktree;
        self.save()?;
        let held = self.slot.hold(link).and_then(|()| symlink(&self.workspace.root, link));
        held.with_context(|| format!("cannot create {}", link.display()))
    }

    /// Gives up whatever this link holds, or the folder that is in its place.
    pub fn release(link: &Path, home: &Path) -> Result<()> {
        // While it is locked nobody else takes it, and dropping it tidies it up.
        let _slot = Slot::held_by(link).inspect(|slot| slot.try_lock());
        if !link.is_symlink() && link.exists() {
            remove_tree(Slot::beside(home, link)?.its_pool()).context("cannot remove a view")?;
        }
        remove_tree(link).with_context(|| format!("cannot remove {}", link.display()))
    }

    pub fn workspace(&self) -> &Workspace {
        &self.workspace
    }

    /// Where its files are stored. Children may know them by another path.
    pub fn root(&self) -> &Path {
        &self.workspace.root
    }

    /// Where a folder of it is stored, by its path from the root.
    pub fn folder(&self, path: &Path) -> PathBuf {
        self.root().iter().chain(path).collect()
    }

    /// Where a path is stored, unless a child has put a link or a file on the way to it. ddc is not confined, and must not follow that.
    fn place(&self, path: &Path) -> Option<PathBuf> {
        let is_passable =
            |folder: &Path| self.folder(folder).symlink_metadata().ok().is_none_or(|found| found.is_dir());
        path.ancestors().skip(1).all(is_passable).then(|| self.folder(path))
    }

    pub fn sandbox(&self) -> &Sandbox {
        &self.sandbox
    }

    /// The snapshot of the original that it last caught up with.
    pub fn base(&self) -> Option<Digest> {
        self.record.base
    }

    /// The same for the view that this link holds, without opening the snapshots.
    pub fn base_of(link: &Path) -> Option<Digest> {
        Record::read(&Slot::held_by(link)?).base
    }

    pub(crate) fn is_open_to_people(&self) -> bool {
        self.record.is_worktree
    }

    pub(crate) fn checks_lock(&self) -> PathBuf {
        self.slot.its_pool().join("checks.lock")
    }

    fn save(&self) -> Result<()> {
        let (file, bytes) =
            (self.slot.record(), serde_json::to_vec(&self.record).context("cannot describe a view")?);
        let draft = file.with_extension("new");
        fs::write(&draft, bytes).and_then(|()| fs::rename(draft, file)).context("cannot save a view")
    }
}

impl Drop for View {
    fn drop(&mut self) {
        if self.record.is_worktree && self.outer.is_some() {
            self.show_overlays_as_links();
        }
    }
}

impl Record {
    fn read(slot: &Slot) -> Self {
        fs::read(slot.record()).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
    }
}

impl Workspace {
    pub(crate) fn following_its_link(mut self) -> Self {
        if let Some((slot, tree)) = Slot::held_by(&self.root).zip(self.root.canonicalize().ok()) {
            self.become_view(tree, &Record::read(&slot));
        }
        self
    }

    fn become_view(&mut self, tree: PathBuf, record: &Record) {
        let home_inside =
            self.home.strip_prefix(&record.original).ok().filter(|_| !record.original.is_empty());
        self.left_out = home_inside.map_or(self.home.clone(), |inside| tree.join(inside));
        (self.root, self.grafts) = (tree, borrowed::grafts(&record.borrowed));
        self.is_private = !record.is_worktree;
    }
}
