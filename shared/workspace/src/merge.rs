//! Bringing in work that was done elsewhere, three-way, into a tree in which a person may be at work.

use std::collections::BTreeMap;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use ddc_core::evidence::Digest;
use ddc_core::{Context, Result};
use similar::TextMerge;

use crate::tree::Node;
use crate::{FileChange, Span, Workspace, rules};

/// What merging would do. Nothing has been written yet.
#[derive(Default)]
pub struct Merge {
    /// From the tree as it is, by path.
    changes: BTreeMap<PathBuf, FileChange>,
    pub conflicts: Vec<PathBuf>,
}

impl Merge {
    /// Each folder comes ahead of what is in it.
    pub fn changes(&self) -> Vec<FileChange> {
        self.changes.values().filter(|change| change.old != change.new).cloned().collect()
    }
}

enum Resolution {
    KeepOurs,
    Become(Option<Node>),
    Conflict,
}

impl Workspace {
    pub fn merge(&self, theirs: &[FileChange]) -> Result<Merge> {
        let mut merge = Merge::default();
        self.merge_more(&mut merge, theirs).map(|()| merge)
    }

    /// Adds to a merge, as if that had been written already. Only the paths in question are read.
    pub fn merge_more(&self, merge: &mut Merge, theirs: &[FileChange]) -> Result<()> {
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

    /// Puts back the tests that a killed ddc 0.1 left as they were before the work. The caller holds the folder's lease.
    pub fn finish_interrupted_rerun(&self) -> Result<()> {
        let Some((own, tried)) = self.objects.interrupted_rerun(&self.root)? else { return Ok(()) };
        let way_back = self.deltas(Span { before: Digest(tried), after: Digest(own) })?;
        self.write(&self.merge(&way_back)?.changes())?;
        self.objects.forget_rerun(&self.root)
    }

    /// `None` if a file or a link stands where the path needs a folder.
    fn ours(&self, merge: &Merge, path: &Path) -> Result<Option<Option<Node>>> {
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
            None if is_on_disk => self.read_node(&self.root.join(path))?,
            None => None,
        }))
    }

    fn add_missing_folders(&self, merge: &mut Merge, path: &Path, ignored: bool) -> Result<()> {
        for folder in path.ancestors().skip(1) {
            if merge.changes.contains_key(folder) || self.root.join(folder).is_dir() {
                break;
            }
            let new = Some(Node::Folder { id: Default::default(), mode: 0o755 });
            merge.changes.insert(folder.to_owned(), FileChange::of(folder.to_owned(), None, new, ignored));
        }
        Ok(())
    }

    /// What is on the disk at this full path. A file is kept whatever its size; of a folder there is only the mode.
    pub(crate) fn read_node(&self, path: &Path) -> Result<Option<Node>> {
        let read = || {
            let metadata = path.symlink_metadata()?;
            let mode = metadata.permissions().mode() & 0o7777;
            Ok(Ok(if metadata.is_dir() {
                Node::Folder { id: Default::default(), mode }
            } else if metadata.is_symlink() {
                Node::Link { target: fs::read_link(path)?.into_os_string().into_vec() }
            } else if metadata.is_file() {
                match self.objects.put_file(fs::File::open(path)?, metadata.len()) {
                    Ok(content) => Node::File { content: content?, mode },
                    Err(error) => return Ok(Err(error)),
                }
            } else {
                Node::Unkept { size: 0, stamp: 0 }
            }))
        };
        match read() {
            Err::<_, io::Error>(error)
                if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) =>
            {
                Ok(None)
            }
            node => node.with_context(|| format!("cannot read {}", path.display()))?.map(Some),
        }
    }

    fn resolve(&self, change: &FileChange, ours: &Option<Node>) -> Result<Resolution> {
        let (base, theirs) = (&change.old, &change.new);
        let [base_mode, our_mode, their_mode] = [base, ours, theirs].map(Node::folder_mode);
        let is_unkept = |node: &Option<Node>| node.as_ref().is_some_and(Node::is_unkept);
        Ok(match () {
            () if is_unkept(ours) || is_unkept(theirs) => Resolution::Conflict,
            () if our_mode.is_some()
                && their_mode.is_some()
                && (base_mode != our_mode || our_mode == their_mode) =>
            {
                Resolution::KeepOurs
            }
            () if ours == theirs || ours.is_none() && base_mode.is_some() && their_mode.is_some() => {
                Resolution::KeepOurs
            }
            // What is inside a folder is resolved by itself, and a folder that is not empty is not removed.
            () if ours == base || base_mode.is_some() && our_mode.is_some() => {
                Resolution::Become(theirs.clone())
            }
            () if ours.is_none() && their_mode.is_some() => Resolution::Become(theirs.clone()),
            () if change.ignored
                && rules::is_by_product(&change.path)
                && our_mode.or(their_mode).is_none() =>
            {
                if self.is_private {
                    Resolution::Become(theirs.clone())
                } else {
                    Resolution::KeepOurs
                }
            }
            () => self
                .merge_files([base, ours, theirs])?
                .map_or(Resolution::Conflict, |file| Resolution::Become(Some(file))),
        })
    }

    /// From the base, ours and theirs. `None` unless all are files and the changes to them do not conflict.
    pub(crate) fn merge_files(&self, sides: [&Option<Node>; 3]) -> Result<Option<Node>> {
        let [
            Some(Node::File { content: base, mode: old }),
            Some(Node::File { content: ours, mode: our }),
            Some(Node::File { content: theirs, mode: their }),
        ] = sides
        else {
            return Ok(None);
        };
        let mode = if their == old { *our } else { *their };
        if base == ours || base == theirs || ours == theirs {
            return Ok(Some(Node::File { content: if base == ours { *theirs } else { *ours }, mode }));
        }
        self.objects.flush_lazily()?;
        let [base, ours, theirs] = sides.map(|side| self.bytes(side.as_ref()));
        let is_text = |bytes: &Vec<u8>| !bytes.contains(&0);
        let [Some(base), Some(ours), Some(theirs)] =
            [base?, ours?, theirs?].map(|bytes| bytes.filter(is_text))
        else {
            return Ok(None);
        };
        let (merge, mut merged) = (TextMerge::from_lines(&base[..], &ours[..], &theirs[..]), Vec::new());
        if merge.is_conflicted() {
            return Ok(None);
        }
        merge.to_writer(&mut merged).context("cannot merge")?;
        self.file_of(&merged, mode).map(Some)
    }

    pub(crate) fn file_of(&self, bytes: &[u8], mode: u32) -> Result<Node> {
        let content = self.objects.put_file(bytes, bytes.len() as u64)?.context("cannot save a file")?;
        self.objects.flush_lazily().map(|()| Node::File { content, mode })
    }
}
