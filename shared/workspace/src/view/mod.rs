//! A view is a private, writable copy of a tree, in which a child works while a person goes on in the tree itself.
//!
//! The files that snapshots store are really copied, and the copy is kept for the next use, so ddc reads a view
//! like any other folder. Whatever is too large for that is [borrowed](borrowing).

mod borrowed_changes;
mod borrowing;
pub mod export;
mod fill;
mod folder_sync;
pub mod git_copy;
mod git_credentials;
pub mod git_work;
pub mod packages;
pub mod pool;
pub mod record;
pub mod ref_move;
mod storage;
mod tool_folders;
mod virtual_environment;

use std::cell::Cell;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use ddc_core::contract::Contract;
use ddc_core::evidence::Digest;
use ddc_core::{Context, Error, Result};
use ddc_process::{Relocation, Sandbox, ViewLayout, remove_tree};

use crate::change::{FileChange, Span};
use crate::snapshots::Snapshots;
use crate::view::borrowed_changes::{changes_in_turn, changes_since};
use crate::view::export::{ViewChanges, ViewExport};
use crate::view::git_work::{GitWork, ViewRepositories};
use crate::view::pool::{Slot, SlotPurpose};
use crate::view::record::{BorrowKind, BorrowedPath, ViewRecord};
use crate::view::ref_move::RefConditions;
use crate::view::storage::ViewStorage;
use crate::workspace::Workspace;

const COMPOSE_FILES: [&str; 4] = ["compose.yaml", "compose.yml", "docker-compose.yaml", "docker-compose.yml"];

pub struct View {
    workspace: Workspace,
    storage: ViewStorage,
    /// The confinement that children would have in the original. It is `None` until the view is confined.
    outer: Option<Sandbox>,
    sandbox: Sandbox,
    /// Work has arrived without its packages, so they must be installed here.
    needs_install: Cell<bool>,
}

/// Opening, holding and releasing.
impl View {
    /// Makes a view of `original` as the snapshot has it. No child can run in it until it is [confined](Self::confine).
    pub fn of(original: &Workspace, snapshot: Digest) -> Result<Self> {
        Self::in_pool(
            Slot::claim(&Slot::pool(original.home(), original.root())?, SlotPurpose::Goal)?,
            original.root(),
            None,
            original,
            snapshot,
        )
    }

    /// Makes a view of another view, as the snapshot has it. No child can run in it until it is
    /// [confined](Self::confine).
    pub fn of_view(original: &Self, snapshot: Digest) -> Result<Self> {
        original.derive(SlotPurpose::Goal, snapshot)
    }

    /// Makes a confined view of this view, for a child that works beside others or tries other files.
    pub fn fork(&self, snapshot: Digest) -> Result<Self> {
        let outer = self.outer.as_ref().ok_or_else(|| Error::system("the view is not confined"))?;
        let mut fork = self.derive(SlotPurpose::Spare, snapshot)?;
        fork.confine(outer)?;
        fork.begin_turn().map(|()| fork)
    }

    /// Makes a view in a folder of the caller's choice. Its children are confined by `sandbox`, unchanged.
    pub fn in_folder(tree: &Path, original: &Workspace, snapshot: Digest, sandbox: &Sandbox) -> Result<Self> {
        let mut view =
            Self::in_slot(tree.to_owned(), Slot::for_external_tree(original.home(), tree)?, original.home())?;
        fill::fill(&mut view.storage, &mut view.workspace, original.root(), None, snapshot)?;
        (view.storage.record.original, view.storage.record.has_own_path) = (tree.to_owned(), true);
        view.provide_borrowed(false, Relocation::default().and(original.root(), tree))?;
        (view.outer, view.sandbox) = (Some(sandbox.clone()), sandbox.clone());
        view.begin_turn().map(|()| view)
    }

    /// Opens the view that this link holds. A folder in the link's place is opened as a view that has no other
    /// original.
    pub fn held_by(link: &Path, home: &Path) -> Result<Option<Self>> {
        let Ok(tree) = link.canonicalize() else { return Ok(None) };
        if let Some(slot) = Slot::held_by(link) {
            return Self::in_slot(tree, slot, home).map(Some);
        }
        let mut view = Self::in_slot(tree.clone(), Slot::for_external_tree(home, &tree)?, home)?;
        let record = &mut view.storage.record;
        (record.original, record.has_own_path, record.is_worktree) = (tree, true, true);
        Ok(Some(view))
    }

    /// Returns the [base](Self::base) of the view that this link holds, without opening the snapshots.
    pub fn base_of(link: &Path) -> Option<Digest> {
        ViewRecord::read(&Slot::held_by(link)?).base
    }

    fn derive(&self, purpose: SlotPurpose, snapshot: Digest) -> Result<Self> {
        Self::in_pool(
            Slot::claim(self.storage.slot.pool_folder(), purpose)?,
            &self.storage.record.original,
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
        let mut view = Self::in_slot(slot.tree_for(original)?, slot, source.home())?;
        let parent = parent.map(|parent| &parent.storage);
        fill::fill(&mut view.storage, &mut view.workspace, original, parent, snapshot)?;
        fill::share_sockets(&view.storage, source);
        Ok(view)
    }

    fn in_slot(root: PathBuf, slot: Slot, home: &Path) -> Result<Self> {
        let (record, mut workspace) = (ViewRecord::read(&slot), Workspace::open(&root, home)?);
        workspace.configure_as_view(&record);
        let (sandbox, storage) = (Sandbox::off(&root, home), ViewStorage { root, slot, record });
        Ok(Self { workspace, storage, outer: None, sandbox, needs_install: Cell::new(false) })
    }

    /// Reserves the view for as long as `link` exists, even after this process has ended.
    pub fn hold(&mut self, link: &Path, is_worktree: bool) -> Result<()> {
        self.storage.record.is_worktree = is_worktree;
        self.storage.save()?;
        let held = self.storage.slot.hold(link).and_then(|()| symlink(self.root(), link));
        held.with_context(|| format!("cannot create {}", link.display()))
    }

    /// Releases the view that this link holds, or removes the folder that is in the link's place.
    pub fn release(link: &Path, home: &Path) -> Result<()> {
        // The lock keeps others from claiming the slot, and dropping the slot clears it.
        let _slot = Slot::held_by(link).inspect(|slot| slot.try_lock());
        if !link.is_symlink() && link.exists() {
            remove_tree(Slot::for_external_tree(home, link)?.pool_folder())
                .context("cannot remove a view")?;
        }
        remove_tree(link).with_context(|| format!("cannot remove {}", link.display()))
    }
}

/// Its parts.
impl View {
    pub fn workspace(&self) -> &Workspace {
        &self.workspace
    }

    pub fn snapshots(&self) -> &Snapshots {
        self.workspace.snapshots()
    }

    pub fn export(&self) -> ViewExport<'_> {
        ViewExport { storage: &self.storage, snapshots: self.snapshots() }
    }

    pub fn repositories(&self) -> ViewRepositories<'_> {
        ViewRepositories { storage: &self.storage }
    }

    pub fn sandbox(&self) -> &Sandbox {
        &self.sandbox
    }

    /// Where the view's files are stored. Children may know them by another path.
    pub fn root(&self) -> &Path {
        &self.storage.root
    }

    /// Returns where a folder of the view is stored, given its path from the root.
    pub fn folder(&self, path: &Path) -> PathBuf {
        self.storage.path(path)
    }

    /// The snapshot of the original that the view last caught up with.
    pub fn base(&self) -> Option<Digest> {
        self.storage.record.base
    }

    /// Whether this path is borrowed, or lies in a folder that is.
    pub fn is_borrowed(&self, path: &Path) -> bool {
        self.storage.record.is_borrowed(path)
    }

    pub(crate) fn is_worktree(&self) -> bool {
        self.storage.record.is_worktree
    }

    pub(crate) fn checks_lock(&self) -> PathBuf {
        self.storage.slot.pool_folder().join("checks.lock")
    }
}

/// Confinement.
impl View {
    /// Returns the confinement for views of this tree, with mounts if the host allows them. A project that uses
    /// containers gets none: their daemon runs outside the view, so the project's own path would give it the
    /// person's files.
    pub async fn confinement(sandbox: &Sandbox, tree: &Workspace, contract: &Contract) -> Sandbox {
        let mut commands = contract.all_checks().chain(&contract.setup);
        if commands.any(|command| ["docker", "podman"].iter().any(|name| command.contains(name)))
            || COMPOSE_FILES.iter().any(|name| tree.root().join(name).exists())
        {
            tracing::debug!(
                "views use no mounts, since the project uses containers, whose daemon would not see them"
            );
            return sandbox.clone();
        }
        let sandbox = sandbox.clone().trying_overlays_in(tree.home()).await;
        if !sandbox.has_overlays() {
            tracing::debug!(
                "views use no mounts, since confinement is off or this host allows no overlay mounts"
            );
        }
        sandbox
    }

    /// Makes the view ready for children. `outer` is the confinement that they would have had in the original.
    pub fn confine(&mut self, outer: &Sandbox) -> Result<()> {
        let (tree, caches) = (self.root().to_owned(), self.storage.slot.caches());
        let original = (!self.storage.record.has_own_path).then(|| self.storage.record.original.clone());
        let is_mounted = outer.has_overlays() && original.is_some();
        if self.outer.is_none() {
            let kind = match (is_mounted, &original) {
                (true, _) => "is mounted at the project's own path",
                (false, Some(_)) => "is a copy at its own path, since no mounts are used",
                (false, None) => "stays at its own path, since it stands for no other tree",
            };
            tracing::debug!("the view in {} {kind}", tree.display());
        }
        let relocation = if is_mounted {
            Relocation::default()
        } else {
            let moved = [&self.storage.record.source, &self.storage.record.original]
                .into_iter()
                .filter(|folder| !folder.is_empty());
            moved.fold(outer.cache_relocation(&caches), |all, folder| all.and(folder, &tree))
        };
        self.provide_borrowed(is_mounted, relocation)?;
        let source_links = self.storage.record.source_links.iter();
        let layout = ViewLayout {
            overlays: self.storage.overlays(),
            borrowed: source_links
                .clone()
                .map(|it| (Slot::source_link(&it.slot).join(&it.path), it.source.join(&it.path)))
                .collect(),
            covered: source_links.map(|link| link.slot.clone()).collect(),
            tree,
            original,
            caches,
        };
        (self.sandbox, self.outer) = (outer.for_view(layout)?, Some(outer.clone()));
        Ok(())
    }

    fn provide_borrowed(&mut self, is_mounted: bool, relocation: Relocation) -> Result<()> {
        // Gaining or losing mounts resets the borrowed packages, and so discards what was installed in them.
        if is_mounted != self.storage.record.is_mounted {
            self.needs_install.set(self.storage.record.has_installed);
        }
        borrowing::provide_all(&mut self.storage, is_mounted, relocation)
    }

    /// Saves the record, and brings the confinement and the borrowed paths into line with it.
    fn reconfine(&mut self) -> Result<()> {
        match self.outer.clone() {
            Some(outer) => self.confine(&outer),
            None => self.storage.save(),
        }
    }

    /// Replaces the empty mount points with links to the source, for a person who opens the view and has no mounts.
    pub fn show_overlays_as_links(&self) {
        borrowing::show_overlays_as_links(&self.storage);
    }

    /// Undoes [`show_overlays_as_links`](Self::show_overlays_as_links).
    pub fn restore_overlays(&mut self) -> Result<()> {
        let has_links =
            self.storage.overlays().iter().any(|overlay| self.sandbox.stored(&overlay.at).is_symlink());
        if has_links { self.reconfine() } else { Ok(()) }
    }

    pub(crate) fn unmount_emptied(&self) -> bool {
        borrowing::unmount_emptied(&self.storage)
    }
}

/// Turns, and exchanging work with other trees.
impl View {
    /// Sets the [base](Self::base) of a view that has no other original, so that packages installed after `start`
    /// count as new.
    pub fn starts_from(&mut self, start: Digest) {
        self.storage.record.base.get_or_insert(start);
    }

    /// Counts what changes in borrowed folders from now on as work. What has changed since the last
    /// [`note_work`](Self::note_work) does not count.
    pub fn begin_turn(&mut self) -> Result<()> {
        self.storage.record.turn_started_at = self.storage.slot.mark_time()?;
        self.storage.save()
    }

    /// Records what the worker or a person has done to borrowed data. Call this before a check or an installer runs.
    pub fn note_work(&mut self) -> Result<()> {
        let data = self.storage.record.borrowed.iter().filter(|it| it.kind == BorrowKind::Data);
        let touched = data.flat_map(|it| changes_in_turn(&self.storage, it));
        let paths = Vec::from_iter(touched.map(|change| change.path.to_string_lossy().into_owned()));
        if paths.is_empty() {
            return Ok(());
        }
        self.storage.record.worked_on.extend(paths);
        self.storage.save()
    }

    /// Updates the view to a newer snapshot of the original, and keeps what `--setup` made. `now` is the view's
    /// present snapshot. Returns the view's snapshot afterwards.
    pub fn catch_up(&mut self, snapshot: Digest, mut now: Digest) -> Result<Digest> {
        let moved = self
            .snapshots()
            .deltas(Span { before: self.storage.record.base.unwrap_or(now), after: snapshot })?;
        self.storage.record.base = Some(snapshot);
        let may_borrow = |delta: &FileChange| delta.ignored || delta.involves_unstored();
        if moved.iter().any(may_borrow) && self.update_borrowed(snapshot)? {
            self.reconfine()?;
            now = self.workspace.snapshot(now)?;
        }
        let mut deltas = self.snapshots().deltas(Span { before: now, after: snapshot })?;
        deltas.retain(|delta| !delta.is_tool_folder() && !self.undoes_setup(delta));
        let written = fill::write_differences(&self.storage, &self.workspace, deltas, snapshot)?;
        let is_git_behind = self.repositories().is_behind_source();
        if is_git_behind {
            tracing::debug!(
                "copying the repositories into the view again, since git was used in the original"
            );
            git_copy::copy_repositories(&mut self.storage)?;
        }
        if is_git_behind || self.storage.record.borrowed.iter().any(|borrowed| borrowed.method.is_none()) {
            self.reconfine()?;
        }
        if written.is_empty() {
            return Ok(now);
        }
        fill::copy_times(
            &self.storage,
            written.into_iter().map(|change| (change.path, change.ignored)).collect(),
            true,
        );
        self.workspace.snapshot(now)
    }

    fn update_borrowed(&mut self, snapshot: Digest) -> Result<bool> {
        let has_changed =
            borrowing::update_list(&mut self.storage, &self.workspace.snapshots().files(snapshot)?, None)?;
        self.workspace.pin_entries(self.storage.record.pinned_entries());
        Ok(has_changed)
    }

    /// Whether this change from the view to its original would only undo what `--setup` made.
    pub fn undoes_setup(&self, delta: &FileChange) -> bool {
        let mut made = self.storage.record.setup_changes.iter().flatten();
        made.any(|made| made.path == delta.path && (made.old == delta.new || made.is_folder()))
    }

    /// Takes the view's files from `now`, which is their present snapshot, to another. Borrowed paths stay as they are.
    pub fn switch_files(&self, now: Digest, other: Digest) -> Result<()> {
        let mut deltas = self.snapshots().deltas(Span { before: now, after: other })?;
        deltas.retain(|delta| !delta.involves_unstored() && !self.is_borrowed(&delta.path));
        self.workspace.write(&deltas).map(drop)
    }

    /// Does the work in a view that has the files of the snapshot `other`, and leaves this view as it is.
    /// `checked` is the snapshot on which the checks have run here.
    pub async fn with_files<T>(
        &self,
        checked: Digest,
        other: Digest,
        work: impl AsyncFnOnce(&Self) -> Result<T>,
    ) -> Result<T> {
        let now = self.workspace.snapshot(other)?;
        let other = self.with_own_folders(other, now)?;
        let deltas = self.snapshots().deltas(Span { before: now, after: other })?;
        let built = self.snapshots().deltas(Span { before: checked, after: now })?;
        let work = async |view: &Self| {
            view.mark_outdated(&built);
            work(view).await
        };
        if self.is_worktree() || deltas.iter().any(|it| it.involves_unstored() || self.is_borrowed(&it.path))
        {
            return work(&self.fork(other)?).await;
        }
        self.switch_files(now, other)?;
        let result = work(self).await;
        self.switch_files(self.workspace.snapshot(now)?, now).and(result)
    }

    /// An earlier build that has just been put back is newer than its sources, so `make` would take it as current.
    fn mark_outdated(&self, built: &[FileChange]) {
        // The earliest time that a zip archive can hold.
        let long_ago = std::time::UNIX_EPOCH + std::time::Duration::from_hours(24 * 3654);
        for file in
            built.iter().filter(|it| it.old.is_some() && !it.is_folder() && !self.is_borrowed(&it.path))
        {
            let path = self.root().join(&file.path);
            if path.canonicalize().is_ok_and(|real| real == path && real.is_file()) {
                let _ = std::fs::File::open(path).and_then(|file| file.set_modified(long_ago));
            }
        }
    }

    /// Saves a copy of the snapshot that also has the packages and build caches which were made in this view.
    /// `now` is the view's present snapshot.
    pub fn with_own_folders(&self, snapshot: Digest, now: Digest) -> Result<Digest> {
        let deltas = self.snapshots().deltas(Span { before: snapshot, after: now })?;
        self.snapshots().with_changes(
            snapshot,
            deltas.into_iter().filter(|delta| delta.is_tool_folder() && delta.old.is_none()).collect(),
        )
    }

    /// Merges the work of another view of the same original. If it returns any conflicts, nothing was merged.
    /// Packages are not merged: this view later installs them from the merged manifest.
    pub fn merge_from(&self, other: &Self, span: Span) -> Result<Vec<PathBuf>> {
        let ViewChanges { files, mut conflicts, .. } = other.export().changes(span, &self.workspace)?;
        let merge = self.workspace.merge(&files)?;
        let is_out_of_reach = |path: &&PathBuf| self.sandbox.is_mounted_over(&self.root().join(path));
        conflicts.extend(
            merge
                .conflicts
                .iter()
                .chain(files.iter().map(|file| &file.path).filter(is_out_of_reach))
                .cloned(),
        );
        if conflicts.is_empty() {
            self.workspace.write(&merge.changes())?;
            self.needs_install.set(other.has_new_packages(span.after)? || self.needs_install.get());
        }
        Ok(conflicts)
    }

    fn has_new_packages(&self, now: Digest) -> Result<bool> {
        let has_additions = |folder: &BorrowedPath| {
            folder.kind == BorrowKind::Packages
                && changes_since(&self.storage, folder, folder.provided_at)
                    .iter()
                    .any(|change| change.stored.is_some())
        };
        Ok(self.storage.record.borrowed.iter().any(has_additions)
            || !tool_folders::new_packages(&self.storage, self.snapshots(), now)?.is_empty())
    }

    /// Call this once the source has been given the changes, except those that were `left_out`. The view then
    /// borrows the source's data afresh.
    pub fn forget_borrowed_changes(&mut self, changes: &ViewChanges, left_out: &[PathBuf]) -> Result<()> {
        self.storage.record.worked_on.clear();
        let had_installed = std::mem::take(&mut self.storage.record.has_installed);
        if had_installed || changes.has_borrowed_data || !left_out.is_empty() {
            let paths = Vec::from_iter(
                changes.files.iter().chain(&changes.packages).map(|it| &it.path).chain(left_out),
            );
            self.storage
                .record
                .reset_borrowed(|borrowed| paths.iter().any(|path| path.starts_with(&borrowed.path)));
            self.reconfine()?;
        }
        Ok(())
    }

    /// Moves the original's refs as the worker moved the view's, as far as that takes nothing from a person.
    /// Returns a sentence for each ref that was not moved.
    pub async fn move_refs(&mut self, work: GitWork, conditions: &RefConditions<'_>) -> Result<Vec<String>> {
        git_work::move_refs(&mut self.storage, work, conditions).await
    }

    /// Call this after the checks, so that what they did with git is not taken for the worker's doing.
    pub fn discard_git_changes(&mut self) -> Result<()> {
        git_copy::discard_changes(&mut self.storage)
    }
}

impl Drop for View {
    fn drop(&mut self) {
        if self.storage.record.is_worktree && self.outer.is_some() {
            self.show_overlays_as_links();
        }
    }
}
