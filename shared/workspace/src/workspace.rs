//! A working tree, with the snapshot store and the repository that belong to it.

use std::path::{Path, PathBuf};
use std::sync::Mutex;

use ddc_core::evidence::Digest;
use ddc_core::{Context, Result};
use ddc_document::read_regular_file;

use crate::change::{FileChange, Span};
use crate::git::repository::Repository;
use crate::ignore_rules::IgnoreRules;
use crate::snapshots::objects::lock;
use crate::snapshots::tree::{Node, Snapshot};
use crate::snapshots::{Snapshots, edit, nodes};
use crate::view::pool::Slot;
use crate::view::record::ViewRecord;
use crate::working_tree::merge::{MergePlan, MergePlanner};
use crate::working_tree::scan::{PinnedEntries, Scanner};
use crate::working_tree::write::TreeWriter;

/// A working tree. It takes snapshots of its files, and merges and writes changes into them.
pub struct Workspace {
    home: PathBuf,
    snapshots: Snapshots,
    scanner: Scanner,
    /// This is a view in which no person works.
    is_private: bool,
}

impl Workspace {
    /// Opens the tree at `root`, whose snapshots are stored in the existing folder `home`. `root` may be the link
    /// that holds a view.
    pub fn open(root: &Path, home: &Path) -> Result<Self> {
        let snapshots = Snapshots::open(home)?.masking_secrets_of(root);
        let home = home.canonicalize().unwrap_or_else(|_| home.to_owned());
        let scanner = Scanner::new(root.to_owned(), home.clone());
        let mut workspace = Self { home, snapshots, scanner, is_private: false };
        if let Some((slot, tree)) = Slot::held_by(root).zip(root.canonicalize().ok()) {
            workspace.scanner.root = tree;
            workspace.configure_as_view(&ViewRecord::read(&slot));
        }
        Ok(workspace)
    }

    /// Makes scans of a view show what scans of its source would: no ddc home, and borrowed paths as the source
    /// has them.
    pub(crate) fn configure_as_view(&mut self, record: &ViewRecord) {
        let home_inside =
            self.home.strip_prefix(&record.original).ok().filter(|_| !record.original.is_empty());
        self.scanner.excluded = home_inside.map_or(self.home.clone(), |inside| self.root().join(inside));
        self.is_private = !record.is_worktree;
        self.pin_entries(record.pinned_entries());
    }

    pub(crate) fn pin_entries(&mut self, pinned: PinnedEntries) {
        self.scanner.pinned = pinned;
    }

    pub fn root(&self) -> &Path {
        &self.scanner.root
    }

    pub fn snapshots(&self) -> &Snapshots {
        &self.snapshots
    }

    pub fn repository(&self) -> Repository<'_> {
        Repository::at(self.root())
    }

    pub(crate) fn home(&self) -> &Path {
        &self.home
    }

    pub(crate) fn scanner(&self) -> &Scanner {
        &self.scanner
    }

    /// Takes the first snapshot of a goal, which fixes the ignore rules for all that follow it.
    pub async fn first_snapshot(&self) -> Result<Digest> {
        self.snapshot_recording_rules(IgnoreRules::of_repository(self.root()).await, |file| {
            read_regular_file(&self.root().join(file))
        })
    }

    /// Takes a snapshot under `rules` and the `.gitignore` files whose text `read` gives.
    pub(crate) fn snapshot_recording_rules(
        &self,
        rules: IgnoreRules,
        read: impl Fn(&Path) -> Option<String> + Sync,
    ) -> Result<Digest> {
        let (objects, rules) = (self.snapshots.objects(), Mutex::new(rules));
        let (root, env_files) =
            self.scanner.scan(objects, &IgnoreRules::recording_matcher(&rules, &read), None)?;
        let rules = objects.put_value(&*lock(&rules))?;
        self.scanner.set_rules_id(rules);
        edit::save(objects, &Snapshot { rules, root, env_files })
    }

    /// Takes a snapshot of the tree as it is now, under the ignore rules of an earlier snapshot.
    pub fn snapshot(&self, earlier: Digest) -> Result<Digest> {
        let objects = self.snapshots.objects();
        let Snapshot { rules, .. } = objects.get_value(&earlier.0)?;
        let stored_rules: IgnoreRules = objects.get_value(&rules)?;
        let (root, env_files) = self.scanner.scan(objects, &stored_rules.stored_matcher(), Some(rules))?;
        edit::save(objects, &Snapshot { rules, root, env_files })
    }

    /// Takes a snapshot that also stores every file, whatever its size, that restoring `target` would overwrite.
    pub fn snapshot_before_restoring(&self, target: Digest) -> Result<Digest> {
        let now = self.snapshot(target)?;
        let mut rescued = Vec::new();
        for delta in self.snapshots.deltas(Span { before: now, after: target })? {
            if delta.old.as_ref().is_some_and(Node::is_unstored)
                && delta.new.as_ref().is_some_and(|node| node.content().is_some())
                && let Ok(new) = nodes::store_path(self.snapshots.objects(), &self.root().join(&delta.path))
            {
                rescued.push(FileChange { new, ..delta });
            }
        }
        self.snapshots.with_changes(now, rescued)
    }

    /// Plans a three-way merge of these changes into the tree.
    pub fn merge(&self, theirs: &[FileChange]) -> Result<MergePlan> {
        let mut merge = MergePlan::default();
        self.merge_more(&mut merge, theirs).map(|()| merge)
    }

    /// Adds changes to a plan, as if the plan had been written already. Only the paths that they name are read.
    pub fn merge_more(&self, merge: &mut MergePlan, theirs: &[FileChange]) -> Result<()> {
        MergePlanner { root: self.root(), objects: self.snapshots.objects(), is_private: self.is_private }
            .extend(merge, theirs)
    }

    /// Returns the change that an edit would make to a text file as it is on the disk now.
    pub fn edit_text(
        &self,
        path: &Path,
        edit: &dyn Fn(&str) -> Option<String>,
    ) -> Result<Option<FileChange>> {
        let objects = self.snapshots.objects();
        let old = nodes::store_path(objects, &self.root().join(path))?;
        objects.flush_lazily()?;
        nodes::edit_text(objects, path, old, edit)
    }

    /// Makes these changes, in which each folder must come before its contents. A path that no longer has the old
    /// side of its change has been saved by a person, and is left alone. Returns those paths.
    pub fn write(&self, changes: &[FileChange]) -> Result<Vec<PathBuf>> {
        TreeWriter { root: self.root(), objects: self.snapshots.objects(), is_private: self.is_private }
            .write(changes)
    }

    /// Takes the tree from `span.before`, which must be its present state, to `span.after`. Only what
    /// `span.before` stores is overwritten or removed, so this can be undone. Returns the paths that still differ,
    /// because one side is not stored or they were edited meanwhile.
    pub fn restore(&self, span: Span) -> Result<Vec<PathBuf>> {
        let (unstored, deltas): (Vec<_>, Vec<_>) =
            self.snapshots.deltas(span)?.into_iter().partition(FileChange::involves_unstored);
        let edited = self.write(&deltas)?;
        let matters = |delta: &FileChange| {
            !(delta.only_crossed_a_size_limit() || delta.is_tool_folder() && delta.old.is_some())
        };
        Ok(unstored.into_iter().filter(matters).map(|delta| delta.path).chain(edited).collect())
    }

    /// Makes the tree equal to the snapshot, and creates its folder if need be. Returns the paths that the
    /// snapshot does not store.
    pub fn check_out(&self, snapshot: Digest) -> Result<Vec<PathBuf>> {
        std::fs::create_dir_all(self.root())
            .with_context(|| format!("cannot create {}", self.root().display()))?;
        self.restore(Span { before: self.snapshot(snapshot)?, after: snapshot })
    }

    /// ddc 0.1 ran old tests in the tree itself, and left them there if it was killed. This puts the newer tests
    /// back. The caller must hold the folder's lease.
    pub fn finish_interrupted_rerun(&self) -> Result<()> {
        let Some((own, tried)) = self.snapshots.objects().interrupted_rerun(self.root())? else {
            return Ok(());
        };
        let undo = self.snapshots.deltas(Span { before: Digest(tried), after: Digest(own) })?;
        self.write(&self.merge(&undo)?.changes())?;
        self.snapshots.objects().forget_rerun(self.root())
    }
}
