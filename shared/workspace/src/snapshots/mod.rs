//! The snapshot store of a home. It holds the snapshots of every project, and needs no working tree.

mod compare;
pub mod edit;
mod file_kinds;
pub mod files;
pub mod nodes;
pub mod object_set;
pub mod objects;
mod pack;
pub mod patch;
pub mod prune;
pub mod renames;
pub mod tree;

use std::collections::{BTreeSet, HashSet};
use std::io::{BufRead, Write};
use std::path::{Path, PathBuf};

use ddc_core::Result;
use ddc_core::evidence::Digest;

use crate::change::{ChangeSet, FileChange, Reversal, Span};
use crate::env_files;
use crate::snapshots::files::SnapshotFiles;
use crate::snapshots::object_set::ObjectSet;
use crate::snapshots::objects::ObjectStore;
use crate::snapshots::objects::encode;
use crate::snapshots::patch::FilePatch;
use crate::snapshots::tree::{Node, Snapshot};

/// Stores and compares snapshots.
///
/// Comparing registers the secrets of both sides' env files, so that a diff of them is masked.
pub struct Snapshots {
    objects: ObjectStore,
    /// Where to read an env file that a snapshot names but does not store, such as the target of a link.
    env_root: Option<PathBuf>,
}

impl Snapshots {
    /// Opens or creates the store in the existing folder `home`.
    pub fn open(home: &Path) -> Result<Self> {
        Ok(Self { objects: ObjectStore::open(home)?, env_root: None })
    }

    /// Opens the store without creating or changing anything. Every method that would save something fails.
    pub fn open_read_only(home: &Path) -> Result<Self> {
        Ok(Self { objects: ObjectStore::open_read_only(home)?, env_root: None })
    }

    /// Also masks the secrets that only the tree at `root` has: those of its present `.env`, and those of env
    /// files that are links or lie outside it. The tree is only read, and need not exist.
    pub fn masking_secrets_of(self, root: &Path) -> Self {
        env_files::register_secrets(root, ".env".as_ref());
        Self { env_root: Some(root.to_owned()), ..self }
    }

    pub(crate) fn objects(&self) -> &ObjectStore {
        &self.objects
    }

    pub fn files(&self, snapshot: Digest) -> Result<SnapshotFiles<'_>> {
        SnapshotFiles::open(&self.objects, snapshot)
    }

    /// A hash of a snapshot for use in stored keys. A snapshot's own id changes whenever ddc learns of another kind of
    /// env file, since it lists them. This one lists them by a rule that is fixed: an ignored `.env` or `.env.*`
    /// anywhere, and a tracked `.env` at the top.
    pub fn stable_id(&self, snapshot: Digest) -> Result<Digest> {
        let mut env_files = BTreeSet::new();
        self.files(snapshot)?.walk(&mut |path, entry| {
            let is_so_named = entry.name == b".env" || entry.name.starts_with(b".env.");
            let is_listed = if entry.ignored { is_so_named } else { path == Path::new(".env") };
            if is_listed && matches!(entry.node, Node::File { .. }) {
                env_files.insert(path.into_os_string().into_encoded_bytes());
            }
            Ok(true)
        })?;
        Ok(Digest::of(encode(&Snapshot { env_files, ..self.objects.get_value(&snapshot.0)? })))
    }

    /// Registers the secrets of a snapshot's env files, so that they are masked from now on.
    pub fn register_secrets_of(&self, snapshot: Digest) -> Result<()> {
        let texts = self.files(snapshot)?.env_texts(self.env_root.as_deref())?;
        texts.iter().for_each(|text| ddc_redact::register_env_file(text));
        Ok(())
    }

    fn register_secrets_of_all(&self, snapshots: impl IntoIterator<Item = Digest>) -> Result<()> {
        HashSet::<_>::from_iter(snapshots)
            .into_iter()
            .try_for_each(|snapshot| self.register_secrets_of(snapshot))
    }

    /// Returns every path that differs, folders included. Each folder comes before its contents.
    pub fn deltas(&self, span: Span) -> Result<Vec<FileChange>> {
        self.register_secrets_of_all([span.before, span.after])?;
        compare::deltas(&self.objects, span)
    }

    pub fn compare(&self, span: Span) -> Result<ChangeSet> {
        self.compare_work(&[span])
    }

    /// Returns the net change over several turns of a worker. What changed only between the turns was done by a
    /// check or by a person, and is left out.
    pub fn compare_work(&self, turns: &[Span]) -> Result<ChangeSet> {
        self.register_secrets_of_all(turns.iter().flat_map(|turn| [turn.before, turn.after]))?;
        compare::compare_work(&self.objects, turns)
    }

    /// Returns a span that ends at `now` and holds only the turn's changes. All that others have changed since the
    /// turn is moved to before its start.
    pub fn rebase(&self, turn: Span, now: Digest) -> Result<Span> {
        self.register_secrets_of_all([turn.before, turn.after, now])?;
        compare::rebase(&self.objects, turn, now)
    }

    /// Splits the worker's ignored files into those that the `.gitignore` files of `now` no longer ignore, and
    /// those that a commit would lack. Env files, and files that only a tool writes, are in neither list.
    pub fn ignored_work(&self, work: &ChangeSet, now: Digest) -> Result<(Vec<FileChange>, Vec<FileChange>)> {
        compare::ignored_work(&self.objects, work, now)
    }

    /// Whether these changes would overwrite a version of a file that none of these snapshots has.
    pub fn overwrites_unsaved(&self, snapshots: &[Digest], changes: &[FileChange]) -> Result<bool> {
        let snapshots = snapshots.iter().map(|snapshot| self.files(*snapshot)).collect::<Result<Vec<_>>>()?;
        for change in changes
            .iter()
            .filter(|it| it.old.as_ref().is_some_and(|old| old.content().is_some()) && !it.is_by_product())
        {
            let versions =
                snapshots.iter().map(|files| files.node(&change.path)).collect::<Result<Vec<_>>>()?;
            if !versions.contains(&change.old) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Returns the file before and after the change. A side that is not text is `None`.
    pub fn texts(&self, change: &FileChange) -> Result<[Option<String>; 2]> {
        Ok([
            nodes::read_text(&self.objects, change.old.as_ref())?,
            nodes::read_text(&self.objects, change.new.as_ref())?,
        ])
    }

    /// Like [`texts`](Self::texts), except that source code with NUL bytes in it is text too.
    pub fn sources(&self, change: &FileChange) -> Result<[Option<String>; 2]> {
        let source = |node: &Option<Node>| {
            let bytes = nodes::read_bytes(&self.objects, node.as_ref())?.filter(|_| node.is_some());
            Result::<_>::Ok(bytes.and_then(|bytes| file_kinds::as_text(&change.path, &bytes)))
        };
        Ok([source(&change.old)?, source(&change.new)?])
    }

    /// Whether the change leaves a file that could be run or loaded as code.
    pub fn can_run(&self, change: &FileChange) -> Result<bool> {
        let start = change.new.as_ref().and_then(Node::content).map(|it| self.objects.first_chunk(it));
        Ok(change.new.is_some() && file_kinds::can_run(&change.path, &start.transpose()?.unwrap_or_default()))
    }

    pub fn patch(&self, change: &FileChange) -> Result<FilePatch> {
        patch::patch(&self.objects, change)
    }

    /// Returns a patch that is exact to the byte, also for a binary file. It fails if the patch would reveal a
    /// known secret.
    pub fn exact_patch(&self, change: &FileChange) -> Result<Vec<u8>> {
        patch::exact_patch(&self.objects, change)
    }

    /// Saves a copy of the snapshot in which these changes have been made.
    pub fn with_changes(&self, snapshot: Digest, changes: Vec<FileChange>) -> Result<Digest> {
        edit::with_changes(&self.objects, snapshot, changes)
    }

    /// Saves a copy of the snapshot in which these changes have been undone.
    pub fn with_reversals<'a>(
        &self,
        snapshot: Digest,
        reversals: impl IntoIterator<Item = &'a Reversal>,
    ) -> Result<Digest> {
        edit::with_reversals(&self.objects, snapshot, reversals)
    }

    /// Saves a copy of the snapshot without its ignored files, which may hold keys. Also returns the removed paths
    /// that no tool could make again.
    pub fn without_ignored(&self, snapshot: Digest) -> Result<(Digest, Vec<PathBuf>)> {
        edit::without_ignored(&self.objects, snapshot)
    }

    /// Saves bytes that are too large or too secret for the goal's record.
    pub fn save_private(&self, bytes: Vec<u8>) -> Result<Digest> {
        let id = self.objects.put(bytes)?;
        self.objects.flush().map(|()| Digest(id))
    }

    pub fn read_private(&self, id: Digest) -> Result<Vec<u8>> {
        self.objects.get(&id.0)
    }

    /// Saves a list of the changes that were written to a tree, so that they can be undone.
    pub fn save_changes(&self, changes: &[FileChange]) -> Result<Digest> {
        self.save_private(objects::encode(&changes))
    }

    pub fn read_changes(&self, id: Digest) -> Result<Vec<FileChange>> {
        self.objects.get_value(&id.0)
    }

    /// Writes the objects of these snapshots, and these private objects, unless `sent` has them. Returns whether
    /// it wrote any.
    pub fn pack(
        &self,
        snapshots: &[Digest],
        private: &[Digest],
        sent: &mut ObjectSet,
        to: &mut impl Write,
    ) -> Result<bool> {
        pack::pack(&self.objects, snapshots, private, sent, to)
    }

    pub fn unpack(&self, pack: impl BufRead) -> Result<()> {
        pack::unpack(&self.objects, pack)
    }

    /// Checks that unpacked snapshots have all their folders and name no file outside their tree. Returns their
    /// objects, and the private ones.
    pub fn verify(&self, snapshots: &[Digest], private: &[Digest]) -> Result<ObjectSet> {
        let mut set = ObjectSet::default();
        pack::add_all(&self.objects, snapshots, private, &mut set).map(|_| set)
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::PermissionsExt;

    use super::*;
    use crate::ignore_rules::IgnoreRules;
    use crate::workspace::Workspace;

    #[test]
    fn a_stable_id_lists_only_the_env_files_of_its_fixed_rule() {
        let (tree, home) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let workspace = Workspace::open(tree.path(), home.path()).unwrap();
        let add = |name| {
            fs::write(tree.path().join(name), "A=1").unwrap();
            let id = workspace.snapshot_recording_rules(IgnoreRules::default(), |_| None).unwrap();
            (id, workspace.snapshots().stable_id(id).unwrap())
        };
        let (id, stable) = add(".env");
        assert_eq!(id, stable);

        let (id, stable) = add("compose.yml");
        let mut snapshot: Snapshot = workspace.snapshots().objects.get_value(&id.0).unwrap();
        assert!(snapshot.env_files.remove(&b"compose.yml"[..]));
        assert_eq!(stable, Digest::of(encode(&snapshot)));
    }

    #[test]
    fn a_reader_compares_turns_around_a_persons_edit_and_saves_nothing() {
        let (tree, home) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let workspace = Workspace::open(tree.path(), home.path()).unwrap();
        let [start, worked, edited, end] =
            ["a\nb\nc\nd\ne\n", "A\nb\nc\nd\ne\n", "A\nb\nc\nd\nE\n", "A\nB\nc\nd\nE\n"].map(|text| {
                fs::write(tree.path().join("list"), text).unwrap();
                workspace.snapshot_recording_rules(IgnoreRules::default(), |_| None).unwrap()
            });
        let private = workspace.snapshots().save_private(b"case".to_vec()).unwrap();
        let changes = workspace.snapshots().compare(Span { before: start, after: worked }).unwrap().files;
        let saved_changes = workspace.snapshots().save_changes(&changes).unwrap();
        drop((workspace, tree));
        fs::remove_file(home.path().join("snapshots.lock")).unwrap();
        let stored = || fs::read(home.path().join("snapshots.db")).unwrap();
        let set_mode = |mode| fs::set_permissions(home.path(), fs::Permissions::from_mode(mode)).unwrap();
        let before = stored();
        set_mode(0o500);

        let reader = Snapshots::open_read_only(home.path()).unwrap();
        let turns = [Span { before: start, after: worked }, Span { before: edited, after: end }];
        let work = reader.compare_work(&turns).unwrap().files;
        let patch = reader.patch(&work[0]).unwrap().text;
        assert!(patch.ends_with("-a\n-b\n+A\n+B\n c\n d\n E\n"), "{patch}");
        assert_eq!(reader.exact_patch(&work[0]).unwrap(), patch.as_bytes());
        assert_eq!(reader.read_private(private).unwrap(), b"case");
        assert_eq!(reader.read_changes(saved_changes).unwrap(), changes);
        assert!(reader.save_private(b"more".to_vec()).is_err());
        drop(reader);

        set_mode(0o700);
        assert!(stored() == before && !home.path().join("snapshots.lock").exists());
    }
}
