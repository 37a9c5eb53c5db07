//! What differs between two snapshots.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use ddc_core::Result;
use ddc_core::evidence::{Change, ChangeKind, Digest};
use serde::{Deserialize, Serialize};
use serde_with::{As, FromInto};

use crate::objects::encode;
use crate::tree::{Entry, Id, Node};
use crate::{Workspace, is_env_file, rules};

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

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct FileChange {
    #[serde(with = "As::<FromInto<OsString>>")]
    pub path: PathBuf,
    /// The former path of a renamed file.
    #[serde(with = "As::<Option<FromInto<OsString>>>")]
    pub from: Option<PathBuf>,
    pub(crate) old: Option<Node>,
    pub(crate) new: Option<Node>,
    pub(crate) ignored: bool,
}

impl FileChange {
    pub(crate) fn of(path: PathBuf, old: Option<Node>, new: Option<Node>, ignored: bool) -> Self {
        Self { path, from: None, old, new, ignored }
    }

    pub fn is_ignored(&self) -> bool {
        self.ignored
    }

    /// Whether there is nothing to it but a folder.
    pub fn is_folder(&self) -> bool {
        self.old.iter().chain(&self.new).all(Node::is_folder)
    }

    /// An ignored file that builds and test runs write anew.
    pub fn is_by_product(&self) -> bool {
        self.ignored && (rules::is_by_product(&self.path) || self.is_tool_folder())
    }

    pub fn is_addition(&self) -> bool {
        self.old.is_none()
    }

    /// A file of the project's, or its local settings.
    pub fn is_written_by_hand(&self) -> bool {
        !self.is_folder() && (!self.ignored || is_env_file(&self.path, true) && !self.is_tool_folder())
    }

    /// The change that takes this one back.
    pub fn reversed(&self) -> Self {
        Self { old: self.new.clone(), new: self.old.clone(), ..self.clone() }
    }

    pub fn keeps_its_mode(&self) -> bool {
        matches!((&self.old, &self.new), (Some(Node::File { mode: old, .. }), Some(Node::File { mode: new, .. })) if old == new)
    }

    pub fn kind(&self) -> ChangeKind {
        match (&self.from, &self.old, &self.new) {
            (Some(_), ..) => ChangeKind::Renamed,
            (_, None, _) => ChangeKind::Added,
            (_, _, None) => ChangeKind::Deleted,
            _ => ChangeKind::Modified,
        }
    }

    /// A rename as the deletion and the addition that it is made of; any other change as it is.
    pub fn unpaired(&self) -> Vec<Self> {
        let Some(from) = &self.from else { return vec![self.clone()] };
        vec![
            Self { path: from.clone(), from: None, new: None, ..self.clone() },
            Self { from: None, old: None, ..self.clone() },
        ]
    }

    /// Of the larger side.
    pub fn size(&self) -> u64 {
        self.old.iter().chain(&self.new).map(Node::size).max().unwrap_or_default()
    }

    pub fn summary(&self) -> Change {
        let text = |path: &PathBuf| path.to_string_lossy().into_owned();
        Change { path: text(&self.path), change: self.kind(), from: self.from.as_ref().map(text) }
    }

    /// A cache or a folder of dependencies, which tools make and remove as they please.
    pub fn is_tool_folder(&self) -> bool {
        let is_unkept_folder = |node: &Node| matches!(node, Node::Unkept { stamp: 0, .. });
        self.old.iter().chain(&self.new).any(is_unkept_folder) && rules::has_tool_folder_name(&self.path)
    }

    /// Whether either side was too large to keep, or unreadable.
    pub fn involves_unkept(&self) -> bool {
        self.old.iter().chain(&self.new).any(Node::is_unkept)
    }

    /// Whether an ignored path is kept on one side only because its folder grew or shrank.
    pub(crate) fn only_crossed_a_limit(&self) -> bool {
        let is_one_side_kept =
            |(old, new): (&Node, &Node)| old.is_unkept() != new.is_unkept() && old.size() == new.size();
        self.ignored && self.old.as_ref().zip(self.new.as_ref()).is_some_and(is_one_side_kept)
    }
}

impl Comparison {
    pub fn summary(&self) -> Vec<Change> {
        self.files.iter().map(FileChange::summary).collect()
    }

    /// Ignored files count only when nothing else changed, since every build rewrites some of them.
    pub fn fingerprint(&self) -> Digest {
        let changes = if self.files.is_empty() { &self.ignored } else { &self.files };
        let parts = changes
            .iter()
            .filter(|change| !change.is_tool_folder())
            .map(|change| (change.path.as_os_str().as_bytes(), &change.old, &change.new));
        Digest::of(encode(&Vec::from_iter(parts)))
    }
}

impl Workspace {
    pub fn compare(&self, span: Span) -> Result<Comparison> {
        self.compare_work(&[span])
    }

    /// The net change over several turns of a worker. What changed only between the turns was done by
    /// a check or by a person, and is left out.
    pub fn compare_work(&self, turns: &[Span]) -> Result<Comparison> {
        let mut by_path = BTreeMap::<PathBuf, FileChange>::new();
        for (position, turn) in turns.iter().enumerate() {
            if let Some(previous) = position.checked_sub(1) {
                for delta in self.deltas(Span { before: turns[previous].after, after: turn.before })? {
                    if let Some(earlier) = by_path.get_mut(&delta.path) {
                        (earlier.old, earlier.new) = (self.as_if_first(&delta, &earlier.old)?, delta.new);
                    }
                }
            }
            for delta in self.deltas(*turn)? {
                by_path
                    .entry(delta.path.clone())
                    .and_modify(|earlier| earlier.new = delta.new.clone())
                    .or_insert(delta);
            }
        }
        let without_folders = |delta: FileChange| {
            let (old, new) =
                (delta.old.filter(|node| !node.is_folder()), delta.new.filter(|node| !node.is_folder()));
            (old != new).then_some(FileChange { old, new, ..delta })
        };
        let changes =
            by_path.into_values().filter(|delta| !delta.only_crossed_a_limit()).filter_map(without_folders);
        let (ignored, files) = changes.partition(|change| change.ignored);
        Ok(Comparison { files: self.pair_renames(files)?, ignored })
    }

    /// The same turn, ending at `now`, as if whatever else has changed since it ended had been so before it began.
    pub fn rebase(&self, turn: Span, now: Digest) -> Result<Span> {
        let files_in =
            |span| self.deltas(span).map(|deltas| deltas.into_iter().filter(|delta| !delta.is_folder()));
        let touched = BTreeMap::from_iter(files_in(turn)?.map(|delta| (delta.path, delta.old)));
        let mut others = Vec::new();
        for delta in files_in(Span { before: turn.after, after: now })? {
            if let Some(old) = touched.get(&delta.path) {
                others.push(FileChange { new: self.as_if_first(&delta, old)?, ..delta });
            } else if !delta.path.ancestors().any(|path| touched.contains_key(path)) {
                others.push(delta);
            }
        }
        Ok(Span { before: self.edited(turn.before, others)?, after: now })
    }

    /// The version that the worker started from, had somebody's later edit to that file come first. An edit to the
    /// worker's own lines cannot have, and becomes part of its change.
    fn as_if_first(&self, later: &FileChange, old: &Option<Node>) -> Result<Option<Node>> {
        let merged = self.merge_files([&later.old, old, &later.new])?;
        Ok(merged.or(old.clone()))
    }

    /// Every path that differs, folders too, each folder ahead of what is in it.
    pub fn deltas(&self, span: Span) -> Result<Vec<FileChange>> {
        let root = |snapshot| self.root_to_show(snapshot).map(Some);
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
            let delta = FileChange::of(path.clone(), old, new, ignored);
            let is_opaque = delta.involves_unkept();
            deltas.push(delta);
            if !is_opaque {
                self.descend(&path, inner, deltas)?;
            }
        }
        Ok(())
    }
}
