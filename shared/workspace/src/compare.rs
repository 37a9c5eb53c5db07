//! What differs between two snapshots.

use std::collections::BTreeMap;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use ddc_core::Result;
use ddc_core::evidence::{Change, ChangeKind, Digest};

use crate::objects::encode;
use crate::patch::{canonical, git_mode};
use crate::tree::{Entry, Id, Node};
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
        self.involves_unkept() && rules::has_tool_folder_name(&self.path)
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

    /// Whether this is a change of permissions that git would not see.
    pub(crate) fn is_below_gits_notice(&self) -> bool {
        let as_git_sees = |node: &Option<Node>| {
            node.as_ref().and_then(|node| Some((node.content()?, canonical(git_mode(node)))))
        };
        self.from.is_none()
            && as_git_sees(&self.old).is_some()
            && as_git_sees(&self.old) == as_git_sees(&self.new)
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

    /// Paths that are gone or cut short, and that no snapshot can bring back. Python's bytecode is no loss.
    pub fn lost(&self) -> impl Iterator<Item = &Path> {
        let is_lost = |change: &&FileChange| match &change.old {
            Some(old) if old.is_unkept() => change.new.as_ref().is_none_or(|new| new.size() < old.size()),
            _ => false,
        };
        let lost = self.files.iter().chain(&self.ignored).filter(is_lost);
        lost.map(|change| change.path.as_path()).filter(|path| !path.ends_with("__pycache__"))
    }
}

impl Workspace {
    pub fn compare(&self, span: Span) -> Result<Comparison> {
        self.compare_work(&[span])
    }

    /// The net change over several turns of a worker. What changed only between the turns was done by
    /// a check or by a person, and is left out.
    pub fn compare_work(&self, turns: &[Span]) -> Result<Comparison> {
        let mut by_path = BTreeMap::new();
        for (position, turn) in turns.iter().enumerate() {
            if let Some(previous) = position.checked_sub(1) {
                for delta in self.deltas(Span { before: turns[previous].after, after: turn.before })? {
                    by_path.entry(delta.path).and_modify(|earlier: &mut FileChange| earlier.new = delta.new);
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
        let is_file = |delta: &FileChange| !delta.old.iter().chain(&delta.new).all(Node::is_folder);
        let touched: Vec<_> =
            self.deltas(turn)?.into_iter().filter(is_file).map(|delta| delta.path).collect();
        let is_touched = |path: &Path| {
            path.ancestors().any(|path| touched.binary_search_by(|it| it.as_path().cmp(path)).is_ok())
        };
        let others = self.deltas(Span { before: turn.after, after: now })?.into_iter().filter(is_file);
        Ok(Span {
            before: self.edited(turn.before, others.filter(|delta| !is_touched(&delta.path)).collect())?,
            after: now,
        })
    }

    /// Every path that differs, folders too, each folder ahead of what is in it.
    pub(crate) fn deltas(&self, span: Span) -> Result<Vec<FileChange>> {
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
