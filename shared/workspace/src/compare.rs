//! What differs between two snapshots.

use std::collections::{BTreeMap, HashSet};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use ddc_core::Result;
use ddc_core::evidence::{Change, ChangeKind, Digest};

use crate::objects::encode;
use crate::tree::{Entry, Id, Node, Snapshot};
use crate::{Workspace, rules};

/// The snapshots before and after something happened.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Span {
    pub before: Digest,
    pub after: Digest,
}

#[derive(Debug, Clone, Default)]
pub struct Comparison {
    pub files: Vec<FileChange>,
    /// Ignored files that changed. Their content is for `restore` alone.
    pub ignored: Vec<FileChange>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct FileChange {
    pub path: PathBuf,
    /// The former path of a renamed file.
    pub from: Option<PathBuf>,
    pub(crate) old: Option<Node>,
    pub(crate) new: Option<Node>,
    pub(crate) ignored: bool,
}

impl FileChange {
    pub fn kind(&self) -> ChangeKind {
        match (&self.from, &self.old, &self.new) {
            (Some(_), ..) => ChangeKind::Renamed,
            (_, None, _) => ChangeKind::Added,
            (_, _, None) => ChangeKind::Deleted,
            _ => ChangeKind::Modified,
        }
    }

    pub fn summary(&self) -> Change {
        let text = |path: &PathBuf| path.to_string_lossy().into_owned();
        Change { path: text(&self.path), change: self.kind(), from: self.from.as_ref().map(text) }
    }

    /// A cache or a folder of dependencies, which tools make and remove as they please.
    pub fn is_tool_folder(&self) -> bool {
        self.involves_unkept() && rules::has_tool_folder_name(&self.path)
    }

    /// Whether either side was too large to keep, or unreadable.
    pub fn involves_unkept(&self) -> bool {
        self.old.iter().chain(&self.new).any(Node::is_unkept)
    }
}

impl Comparison {
    pub fn summary(&self) -> Vec<Change> {
        self.files.iter().map(FileChange::summary).collect()
    }

    /// Ignored files count only when nothing else changed, since every build rewrites some of them.
    pub fn fingerprint(&self) -> Digest {
        let changes = if self.files.is_empty() { &self.ignored } else { &self.files };
        let parts =
            changes.iter().map(|change| (change.path.as_os_str().as_bytes(), &change.old, &change.new));
        Digest::of(encode(&Vec::from_iter(parts)))
    }

    /// Paths that are gone and that no snapshot can bring back. Python's bytecode is no loss.
    pub fn lost(&self) -> impl Iterator<Item = &Path> {
        let is_lost = |change: &&FileChange| change.new.is_none() && change.involves_unkept();
        let lost = self.files.iter().chain(&self.ignored).filter(is_lost);
        lost.map(|change| change.path.as_path()).filter(|path| !path.ends_with("__pycache__"))
    }
}

impl Workspace {
    pub fn compare(&self, span: Span) -> Result<Comparison> {
        self.compare_work(&[span])
    }

    /// The net change over several turns of a worker. Files that changed only between the turns were
    /// written by a check or by a person, and are left out.
    pub fn compare_work(&self, turns: &[Span]) -> Result<Comparison> {
        let (Some(first), Some(last)) = (turns.first(), turns.last()) else {
            return Ok(Comparison::default());
        };
        let mut deltas = self.deltas(Span { before: first.before, after: last.after })?;
        if turns.len() > 1 {
            let mut touched = HashSet::new();
            for turn in turns {
                touched.extend(self.deltas(*turn)?.into_iter().map(|delta| delta.path));
            }
            deltas.retain(|delta| touched.contains(&delta.path));
        }
        let without_folders = |delta: FileChange| {
            let (old, new) =
                (delta.old.filter(|node| !node.is_folder()), delta.new.filter(|node| !node.is_folder()));
            (old != new).then_some(FileChange { old, new, ..delta })
        };
        // A folder that merely grew past the size that is kept, or shrank below it, was not added or lost.
        deltas.retain(|delta| {
            !(delta.ignored && delta.old.is_some() && delta.new.is_some() && delta.involves_unkept())
        });
        let (ignored, files) =
            deltas.into_iter().filter_map(without_folders).partition(|change| change.ignored);
        Ok(Comparison { files: self.pair_renames(files)?, ignored })
    }

    /// Every path that differs, folders too, each folder ahead of what is in it.
    pub(crate) fn deltas(&self, span: Span) -> Result<Vec<FileChange>> {
        let root = |id: Digest| self.objects.get_value::<Snapshot>(&id.0).map(|snapshot| Some(snapshot.root));
        let mut deltas = Vec::new();
        self.descend(Path::new(""), [root(span.before)?, root(span.after)?], &mut deltas)?;
        Ok(deltas)
    }

    fn descend(&self, folder: &Path, sides: [Option<Id>; 2], deltas: &mut Vec<FileChange>) -> Result<()> {
        if sides[0] == sides[1] {
            return Ok(());
        }
        let mut by_name: BTreeMap<PathBuf, [Option<Entry>; 2]> = BTreeMap::new();
        for (side, id) in sides.iter().enumerate() {
            for entry in id.map_or(Ok(vec![]), |id| self.objects.get_value::<Vec<Entry>>(&id))? {
                let pair = by_name.entry(entry.name().into()).or_default();
                pair[side] = Some(entry);
            }
        }
        for (name, pair) in by_name {
            let ignored = pair.iter().flatten().all(|entry| entry.ignored);
            let [old, new] = pair.map(|entry| entry.map(|entry| entry.node));
            if old == new {
                continue;
            }
            let folder_id =
                |node: &Option<Node>| if let Some(Node::Folder { id, .. }) = node { Some(*id) } else { None };
            let (path, inner) = (folder.join(name), [folder_id(&old), folder_id(&new)]);
            let delta = FileChange { path: path.clone(), from: None, old, new, ignored };
            let is_opaque = delta.involves_unkept();
            deltas.push(delta);
            if !is_opaque {
                self.descend(&path, inner, deltas)?;
            }
        }
        Ok(())
    }
}
