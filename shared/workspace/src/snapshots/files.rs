//! Reads the files of one snapshot.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use ddc_core::Result;
use ddc_core::evidence::Digest;

use crate::env_files;
use crate::snapshots::nodes;
use crate::snapshots::objects::ObjectStore;
use crate::snapshots::tree::{Node, ObjectId, Snapshot, TreeEntry};

/// The files of one snapshot.
pub struct SnapshotFiles<'a> {
    objects: &'a ObjectStore,
    root: ObjectId,
    env_files: BTreeSet<Vec<u8>>,
    /// The folders that have been read so far.
    folders: RefCell<HashMap<ObjectId, Rc<Vec<TreeEntry>>>>,
}

impl<'a> SnapshotFiles<'a> {
    pub(crate) fn open(objects: &'a ObjectStore, snapshot: Digest) -> Result<Self> {
        let Snapshot { root, env_files, .. } = objects.get_value(&snapshot.0)?;
        Ok(Self { objects, root, env_files, folders: RefCell::default() })
    }

    pub fn has(&self, path: &Path) -> Result<bool> {
        Ok(self.node(path)?.is_some())
    }

    /// Returns `None` unless the path is a stored text file.
    pub fn text(&self, path: &Path) -> Result<Option<String>> {
        nodes::read_text(self.objects, self.node(path)?.as_ref())
    }

    pub(crate) fn node(&self, path: &Path) -> Result<Option<Node>> {
        let mut node = Node::Folder { id: self.root, mode: 0 };
        for name in path {
            let Node::Folder { id, .. } = node else { return Ok(None) };
            let entries = self.folder(id)?;
            let Ok(position) = entries.binary_search_by(|entry| entry.name().cmp(name)) else {
                return Ok(None);
            };
            node = entries[position].node.clone();
        }
        Ok(Some(node))
    }

    fn folder(&self, id: ObjectId) -> Result<Rc<Vec<TreeEntry>>> {
        if let Some(entries) = self.folders.borrow().get(&id) {
            return Ok(Rc::clone(entries));
        }
        let entries: Rc<Vec<TreeEntry>> = Rc::new(self.objects.get_value(&id)?);
        self.folders.borrow_mut().insert(id, Rc::clone(&entries));
        Ok(entries)
    }

    /// Calls `each` for every entry, and goes into the folders for which it returns true.
    pub(crate) fn walk(&self, each: &mut impl FnMut(PathBuf, &TreeEntry) -> Result<bool>) -> Result<()> {
        self.walk_below(Path::new(""), self.root, each)
    }

    pub(crate) fn walk_below(
        &self,
        path: &Path,
        folder: ObjectId,
        each: &mut impl FnMut(PathBuf, &TreeEntry) -> Result<bool>,
    ) -> Result<()> {
        for entry in self.objects.get_value::<Vec<TreeEntry>>(&folder)? {
            if each(path.join(entry.name()), &entry)?
                && let Node::Folder { id, .. } = entry.node
            {
                self.walk_below(&path.join(entry.name()), id, each)?;
            }
        }
        Ok(())
    }

    /// The size of the text files below a folder, without the ignored ones. Only larger files are opened to see if
    /// they are text.
    pub fn text_bytes(&self, below: &Path) -> Result<u64> {
        const ASSUMED_TO_BE_TEXT: u64 = 16 << 10;
        let Some(Node::Folder { id, .. }) = self.node(below)? else { return Ok(0) };
        let mut total = 0;
        self.walk_below(below, id, &mut |_, entry| {
            if let Some(content) = entry.node.content().filter(|_| !entry.ignored)
                && (content.size <= ASSUMED_TO_BE_TEXT || !self.objects.first_chunk(content)?.contains(&0))
            {
                total += content.size;
            }
            Ok(!entry.ignored)
        })?;
        Ok(total)
    }

    /// The paths of the files that are not ignored, and that are wanted.
    pub fn paths(&self, is_wanted: impl Fn(&Path) -> bool) -> Result<Vec<PathBuf>> {
        let mut paths = Vec::new();
        self.walk(&mut |path, entry| {
            if !entry.ignored && entry.node.content().is_some() && is_wanted(&path) {
                paths.push(path);
            }
            Ok(!entry.ignored)
        })?;
        Ok(paths)
    }

    /// Calls `each` with every text that is not ignored, until it returns false. Large files are data, and are
    /// left out.
    pub(crate) fn each_text(&self, mut each: impl FnMut(&str) -> bool) -> Result<()> {
        const LARGEST: u64 = 256 << 10;
        let mut continues = true;
        self.walk(&mut |_, entry| {
            if continues && !entry.ignored && entry.node.size() <= LARGEST {
                continues = nodes::read_text(self.objects, Some(&entry.node))?.is_none_or(|text| each(&text));
            }
            Ok(continues && !entry.ignored)
        })
    }

    /// Returns the texts of the env files. A file that the snapshot does not store, such as a link's target, is
    /// read from `tree`.
    pub(crate) fn env_texts(&self, tree: Option<&Path>) -> Result<Vec<String>> {
        let read = |path: &Path| {
            Ok(match self.node(path)? {
                Some(file @ Node::File { .. }) => {
                    nodes::read_bytes(self.objects, Some(&file))?.map(|bytes| ddc_document::decode(&bytes))
                }
                None if path.is_relative() && !path.starts_with("..") => None,
                _ => tree.and_then(|tree| ddc_document::read_regular_file(&tree.join(path))),
            })
        };
        let mut texts = Vec::new();
        for path in &self.env_files {
            texts.extend(env_files::texts(Path::new(OsStr::from_bytes(path)), read)?);
        }
        Ok(texts)
    }
}
