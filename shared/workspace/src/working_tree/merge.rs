//! Plans a three-way merge of work that was done elsewhere into a tree in which a person may be working.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use ddc_core::Result;

use crate::change::FileChange;
use crate::path_kinds;
use crate::snapshots::nodes;
use crate::snapshots::objects::ObjectStore;
use crate::snapshots::tree::Node;

/// What a merge would write, and where it conflicts. Planning it writes nothing to the tree.
#[derive(Default)]
pub struct MergePlan {
    /// The planned changes by path. Their old side is what the tree has now.
    changes: BTreeMap<PathBuf, FileChange>,
    pub conflicts: Vec<PathBuf>,
}

impl MergePlan {
    /// Returns the changes to write. Each folder comes before its contents.
    pub fn changes(&self) -> Vec<FileChange> {
        self.changes.values().filter(|change| change.old != change.new).cloned().collect()
    }
}

enum Resolution {
    KeepOurs,
    Become(Option<Node>),
    Conflict,
}

pub struct MergePlanner<'a> {
    pub root: &'a Path,
    pub objects: &'a ObjectStore,
    /// No person works in the tree, so a by-product that both sides changed can be replaced.
    pub is_private: bool,
}

impl MergePlanner<'_> {
    pub fn extend(&self, merge: &mut MergePlan, theirs: &[FileChange]) -> Result<()> {
        let mut theirs = Vec::from_iter(theirs);
        theirs.sort_by_key(|change| &change.path);
        for change in theirs {
            let Some(ours) = self.ours(merge, &change.path)? else {
                merge.conflicts.extend(change.new.is_some().then(|| change.path.clone()));
                continue;
            };
            match self.resolve(change, &ours)? {
                Resolution::KeepOurs => {}
                Resolution::Conflict => merge.conflicts.push(change.path.clone()),
                Resolution::Become(new) => {
                    self.add_missing_folders(merge, &change.path, change.ignored)?;
                    let planned = merge.changes.entry(change.path.clone());
                    planned.or_insert(FileChange { old: ours, ..change.clone() }).new = new;
                }
            }
        }
        self.objects.flush_lazily()
    }

    /// Returns what the tree would have at this path once the plan so far is written. The outer `None` means that
    /// a file or a link stands where the path needs a folder.
    fn ours(&self, merge: &MergePlan, path: &Path) -> Result<Option<Option<Node>>> {
        let (mut so_far, mut is_on_disk) = (PathBuf::new(), true);
        for name in path.parent().unwrap_or(path) {
            so_far.push(name);
            let found = self.root.join(&so_far).symlink_metadata().ok().filter(|_| is_on_disk);
            is_on_disk = found.as_ref().is_some_and(|found| found.is_dir());
            let is_in_the_way = match merge.changes.get(&so_far) {
                Some(planned) => planned.new.as_ref().is_some_and(|node| !node.is_folder()) && !is_on_disk,
                None => found.is_some() && !is_on_disk,
            };
            if is_in_the_way {
                return Ok(None);
            }
        }
        Ok(Some(match merge.changes.get(path) {
            Some(planned) => planned.new.clone(),
            None if is_on_disk => nodes::store_path(self.objects, &self.root.join(path))?,
            None => None,
        }))
    }

    fn add_missing_folders(&self, merge: &mut MergePlan, path: &Path, ignored: bool) -> Result<()> {
        for folder in path.ancestors().skip(1) {
            if merge.changes.contains_key(folder) || self.root.join(folder).is_dir() {
                break;
            }
            let new = Some(Node::Folder { id: Default::default(), mode: 0o755 });
            merge.changes.insert(folder.to_owned(), FileChange::of(folder.to_owned(), None, new, ignored));
        }
        Ok(())
    }

    fn resolve(&self, change: &FileChange, ours: &Option<Node>) -> Result<Resolution> {
        let (base, theirs) = (&change.old, &change.new);
        let [base_mode, our_mode, their_mode] = [base, ours, theirs].map(Node::folder_mode);
        let is_unstored = |node: &Option<Node>| node.as_ref().is_some_and(Node::is_unstored);
        Ok(match () {
            () if is_unstored(ours) || is_unstored(theirs) => Resolution::Conflict,
            () if our_mode.is_some()
                && their_mode.is_some()
                && (base_mode != our_mode || our_mode == their_mode) =>
            {
                Resolution::KeepOurs
            }
            () if ours == theirs || ours.is_none() && base_mode.is_some() && their_mode.is_some() => {
                Resolution::KeepOurs
            }
            // A folder's contents are resolved one by one, and a folder that is not empty is never removed.
            () if ours == base || base_mode.is_some() && our_mode.is_some() => {
                Resolution::Become(theirs.clone())
            }
            () if ours.is_none() && their_mode.is_some() => Resolution::Become(theirs.clone()),
            () if change.ignored
                && path_kinds::is_by_product(&change.path)
                && our_mode.or(their_mode).is_none() =>
            {
                if self.is_private {
                    Resolution::Become(theirs.clone())
                } else {
                    Resolution::KeepOurs
                }
            }
            () => nodes::merge_files(self.objects, [base, ours, theirs])?
                .map_or(Resolution::Conflict, |file| Resolution::Become(Some(file))),
        })
    }
}
